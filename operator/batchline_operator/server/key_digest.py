"""The form in which a key is shown to the server in advance, by the operator or a command."""

import hashlib


def digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
