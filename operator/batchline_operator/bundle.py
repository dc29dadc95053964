"""The runner as a zip, which any Python can run and import from."""

from __future__ import annotations

import base64
import hashlib
import io
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import batchline
from batchline.protocol.site import POD_SITE
from batchline_operator.control.names import MANAGED


@cache
def runner_zip() -> bytes:
    """The same code always gives the same bytes, so their hash can name it."""
    package = Path(batchline.__file__).parent
    files = {path.relative_to(package.parent).as_posix(): path for path in package.rglob("*.py")}
    files["__main__.py"] = files.pop("batchline/runner/entry.py")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, path in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes())  # Uncompressed: zlib may be missing.
    return buffer.getvalue()


@cache
def runner_config_map() -> dict[str, Any]:
    name = f"batchline-runner-{hashlib.sha256(runner_zip()).hexdigest()[:10]}"
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "labels": MANAGED},
        "immutable": True,
        "binaryData": {POD_SITE.bundle.name: base64.b64encode(runner_zip()).decode()},
    }
