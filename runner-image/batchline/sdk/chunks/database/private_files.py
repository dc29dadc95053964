"""Files kept beside the checkpoint until the step completes: key lists, and the secret for samples."""

from __future__ import annotations

import base64
import hashlib
import secrets
from functools import lru_cache
from pathlib import Path

from batchline.sdk.context import Context, internals_of
from batchline.sdk.current import context
from batchline.volume import durable, layout

NONCE_BYTES = 16
MARK = b"batchline"
"""The start of each text before masking, which shows whether the right secret unmasked it."""


def private_path(name: str) -> Path:
    """The path of the private file with this name."""
    return (
        internals_of(context(), "A database reader or writer").store.folder() / layout.UNTIL_COMPLETED / name
    )


def masked(text: str) -> str:
    """Encrypt the text with the step's secret."""
    nonce = secrets.token_bytes(NONCE_BYTES)
    return base64.b64encode(nonce + _xor(MARK + text.encode(), nonce)).decode()


def unmasked(text: str) -> str | None:
    """Decrypt a masked text. Returns None if the secret that masked it is gone."""
    data = base64.b64decode(text)
    plain = _xor(data[NONCE_BYTES:], data[:NONCE_BYTES])
    return plain.removeprefix(MARK).decode() if plain.startswith(MARK) else None


def _xor(data: bytes, nonce: bytes) -> bytes:
    """Encrypt or decrypt with SHAKE as a stream cipher, since the standard library has no other cipher."""
    stream = hashlib.shake_256(_secret(context()) + nonce).digest(len(data))
    return (int.from_bytes(data, "big") ^ int.from_bytes(stream, "big")).to_bytes(len(data), "big")


@lru_cache(maxsize=1)
def _secret(job: Context) -> bytes:
    """The step's secret, created on first use."""
    path = private_path("secret")
    if not path.exists():
        durable.make_folder(path.parent)
        durable.replace(path, secrets.token_bytes(32), path.with_suffix(".new"))
        internals_of(job, "A database writer").store.publish_files()  # The database is about to depend on it.
    return path.read_bytes()
