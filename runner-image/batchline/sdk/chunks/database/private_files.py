"""What the reader and the writer keep beside the checkpoint, until their step has completed."""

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
"""Begins each masked text, so that one masked with another secret is known."""


def path_of(name: str) -> Path:
    return (
        internals_of(context(), "A database reader or writer").store.folder() / layout.UNTIL_COMPLETED / name
    )


def masked(text: str) -> str:
    """The text in a form that says nothing to anyone who lacks the step's secret."""
    nonce = secrets.token_bytes(NONCE_BYTES)
    return base64.b64encode(nonce + _xor(MARK + text.encode(), nonce)).decode()


def unmasked(text: str) -> str | None:
    """None if the secret with which it was masked is gone."""
    data = base64.b64decode(text)
    plain = _xor(data[NONCE_BYTES:], data[:NONCE_BYTES])
    return plain.removeprefix(MARK).decode() if plain.startswith(MARK) else None


def _xor(data: bytes, nonce: bytes) -> bytes:
    """SHAKE as a stream cipher, since the standard library has no other."""
    stream = hashlib.shake_256(_secret(context()) + nonce).digest(len(data))
    return (int.from_bytes(data, "big") ^ int.from_bytes(stream, "big")).to_bytes(len(data), "big")


@lru_cache(maxsize=1)
def _secret(job: Context) -> bytes:
    path = path_of("secret")
    if not path.exists():
        durable.make_folder(path.parent)
        durable.replace(path, secrets.token_bytes(32), path.with_suffix(".new"))
        internals_of(job, "A database writer").store.publish_files()  # The database is about to count on it.
    return path.read_bytes()
