"""Certificates for stand-in servers and their clients."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)


class Pair(NamedTuple):
    certificate: Path
    key: Path


def make_certificate(folder, name="server", hosts=("127.0.0.1",), issuer=None, authority=False):
    """Make NAME.crt and NAME.key. Like an older cluster's, it has no key usage and no key identifiers."""
    key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={name}")
    signer, signer_key = subject, key
    if issuer:
        signer = x509.load_pem_x509_certificate(issuer.certificate.read_bytes()).subject
        signer_key = load_pem_private_key(issuer.key.read_bytes(), None)
    now, days = datetime.now(UTC), timedelta(days=2)
    names = [x509.IPAddress(ip_address(host)) if host[0].isdigit() else x509.DNSName(host) for host in hosts]
    certificate = (
        x509.CertificateBuilder(
            signer, subject, key.public_key(), x509.random_serial_number(), now - days, now + days
        )
        .add_extension(x509.BasicConstraints(authority or not issuer, None), critical=False)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .sign(signer_key, hashes.SHA256())
    )
    pair = Pair(folder / f"{name}.crt", folder / f"{name}.key")
    pair.certificate.write_bytes(certificate.public_bytes(Encoding.PEM))
    pair.key.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()))
    return pair
