"""TLS settings that accept the certificates that kubectl accepts."""

from __future__ import annotations

import ssl
import tempfile
from pathlib import Path


def tls_context(authority: bytes | None, certificate: bytes = b"", *, verify: bool = True) -> ssl.SSLContext:
    """A context that trusts only the authority, or with none what the system trusts.

    `certificate` is the client's, with its key. All are in PEM. Raises ssl.SSLError for one that is not.
    """
    if verify and authority is None:
        import truststore  # Python's own defaults leave out the keychain of macOS.

        context: ssl.SSLContext = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        # Not create_default_context, which from Python 3.13 on demands extensions that older clusters lack.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The authority need not be a root.
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif authority is not None:
        context.load_verify_locations(cadata=authority.decode("ascii", "ignore") or "\n")
    if certificate:
        with tempfile.TemporaryDirectory() as private:  # The ssl module reads keys only from files.
            (file := Path(private, "client.pem")).write_bytes(certificate)
            context.load_cert_chain(file, password="")  # Or OpenSSL would ask for one.
    return context
