"""The program of a `wait: {file: PATTERN}` step. It looks once, and the operator compares its looks."""

from __future__ import annotations

import glob
import os
import stat
from contextlib import suppress
from pathlib import Path

from batchline.protocol import file_wait, report
from batchline.sdk.current import context


def main(args: list[str]) -> str:
    """Set the outputs to the first file that matches the pattern, by name, or to why there is none."""
    job = context()
    pattern = os.path.join(glob.escape(str(job.work_dir)), args[0])
    for path in sorted(glob.glob(pattern, recursive=True)):
        with suppress(FileNotFoundError):  # A sender may rename its file just now.
            if stat.S_ISREG(os.stat(path).st_mode):
                job.outputs[file_wait.PATH], job.outputs[file_wait.VERSION] = path, _version(path)
                break
    else:
        job.outputs[file_wait.NOTE] = report.shorten(_trouble_with_folder(pattern), 500)
    return file_wait.LOOKED


def _version(path: str) -> str:
    """Text that changes when the file does. It is opened, so that NFS does not answer from its cache."""
    with open(path, "rb") as file:
        facts = os.fstat(file.fileno())
    # A copy of work_dir is made anew for each look, which changes every file's ctime.
    is_work_file = Path(path).is_relative_to(context().work_dir)
    return f"{facts.st_size}/{facts.st_mtime_ns}/{0 if is_work_file else facts.st_ctime_ns}"


def _trouble_with_folder(pattern: str) -> str:
    """Why the pattern's folder cannot be listed, which `glob` would pass over in silence, or ""."""
    folder = next(each for each in Path(pattern).parents if not glob.has_magic(str(each)))
    try:
        os.scandir(folder).close()
    except OSError as error:
        return f"The folder {folder} cannot be read: {error.strerror}."
    return ""
