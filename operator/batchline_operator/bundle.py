"""The runner as a zip, which any Python can run and import from."""

from __future__ import annotations

import io
import zipfile
from functools import cache
from pathlib import Path

import batchline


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
