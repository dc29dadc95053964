"""Packs the runner as a zip, which any supported Python can run and import from."""

from __future__ import annotations

import base64
import hashlib
import io
import marshal
import zipfile
from functools import cache
from importlib.util import MAGIC_NUMBER, source_hash
from pathlib import Path
from typing import Any

import batchline
from batchline.protocol.runner_paths import POD_PATHS
from batchline_operator.control.names import MANAGED

# Modules that a step imports as it starts also come compiled. Another version of Python ignores those files.
NOT_PRECOMPILED = (
    "batchline/sdk/chunks/",
    "batchline/sdk/counts",
    "batchline/sdk/testing/",
    "batchline/system/macos",
    "batchline/runner/session_tree",
    "batchline/flow/engine",
    "batchline/flow/checks",
    "batchline/flow/graphs",
    "batchline/flow/outcome",
    "batchline/flow/splits",
)
# The zip must fit a ConfigMap's 1 MiB, and each node fetches it, so it is compressed. What any tool's Python
# loads is stored plain, since that may lack zlib.
UNCOMPRESSED = "batchline/runner/startup/"
UNCHECKED_HASH = b"\1\0\0\0"


@cache
def runner_zip() -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, source in _sources().items():
            method = zipfile.ZIP_STORED if name.startswith(UNCOMPRESSED) else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), source, method)
            if not name.startswith(NOT_PRECOMPILED):
                code = compile(source, str(POD_PATHS.bundle / name), "exec", dont_inherit=True)
                header = MAGIC_NUMBER + UNCHECKED_HASH + source_hash(source)
                archive.writestr(zipfile.ZipInfo(f"{name}c"), header + marshal.dumps(code), method)
    return buffer.getvalue()


@cache
def runner_config_map() -> dict[str, Any]:
    """The manifest of the ConfigMap that holds the zip.

    Its name has a hash of the sources, since compiling them need not give the same bytes twice.
    """
    digest = hashlib.sha256(repr([MAGIC_NUMBER, _sources()]).encode()).hexdigest()
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": f"batchline-runner-{digest[:10]}", "labels": MANAGED},
        "immutable": True,
        "binaryData": {POD_PATHS.bundle.name: base64.b64encode(runner_zip()).decode()},
    }


def _sources() -> dict[str, bytes]:
    package = Path(batchline.__file__).parent
    files = {path.relative_to(package.parent).as_posix(): path for path in package.rglob("*.py")}
    files["__main__.py"] = files.pop("batchline/runner/bundle_main.py")
    return {name: path.read_bytes() for name, path in sorted(files.items())}
