"""The server's TLS key and certificate. They are on the volume, so that runners trust the next server too."""

from __future__ import annotations

import os
import shutil
import ssl
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from batchline.protocol import server_api
from batchline.volume import durable

CERTIFICATE_HEADER = "-----BEGIN CERTIFICATE-----"


def load(path: Path) -> tuple[ssl.SSLContext, str]:
    """Return the server's TLS context, and the certificate for runners. The first call makes the file."""
    try:
        return _load(path)
    except ssl.SSLError:  # It is damaged. The operator gives runners the new certificate.
        shutil.rmtree(path.parent)
        return _load(path)


def _load(path: Path) -> tuple[ssl.SSLContext, str]:
    if not path.exists():
        durable.make_folder(path.parent.parent)
        draft = path.parent.with_name(f"{path.parent.name}.{os.urandom(4).hex()}")
        try:
            draft.mkdir(mode=0o770)
            durable.publish(path, _new_identity(), draft)
        except OSError as error:  # Statuses quote the error, so leave out the draft's random name.
            raise OSError(error.errno, error.strerror, str(path)) from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context, CERTIFICATE_HEADER + path.read_text().partition(CERTIFICATE_HEADER)[2]


def _new_identity() -> bytes:
    """A new key and self-signed certificate, as PEM.

    A runner trusts this one certificate and no authority, so it need never expire.
    """
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, server_api.HOST_NAME)])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(datetime(2000, 1, 1, tzinfo=UTC))
        .not_valid_after(datetime(9999, 12, 31, tzinfo=UTC))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(server_api.HOST_NAME)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + certificate.public_bytes(pem)
