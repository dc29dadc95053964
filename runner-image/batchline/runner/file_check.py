"""The program of a `wait: {file: PATTERN}` step. It looks once, and the operator runs it again."""

from __future__ import annotations

import glob
import hashlib
import os
import stat
from pathlib import Path
from typing import NamedTuple

from batchline.protocol import file_wait, outputs, report
from batchline.sdk.current import context

NOTE_BYTES = 600


class _Found(NamedTuple):
    path: str
    size: int
    version: str


def main(args: list[str]) -> str | None:
    """Complete with the output `path` if the file is as the last look saw it, or need not be stable."""
    (pattern, stable_seconds, seen_version), job = args, context()
    print(report.shorten(f"Looking for a file that matches {pattern}"))
    found = _first_match(os.path.join(glob.escape(str(job.work_dir)), pattern))
    if isinstance(found, str):
        return _not_yet(found)
    facts = f"{found.path} has {found.size:,} bytes"
    if int(stable_seconds) and found.version != seen_version:
        job.outputs[file_wait.VERSION] = found.version
        return _not_yet(f"{facts}, and has yet to stay unchanged for {stable_seconds} s.")
    print(report.shorten(f"{facts}{', as at the last look' if seen_version else ''}. The wait is over."))
    job.outputs[file_wait.PATH] = found.path
    return None


def _not_yet(note: str) -> str:
    context().outputs[file_wait.NOTE] = note = report.shorten(note, NOTE_BYTES)
    print(note)
    return file_wait.NOT_YET


def _first_match(pattern: str) -> _Found | str:
    """The first file by name that matches and that a later step could use, or a sentence on why none does."""
    trouble = ""
    for path in sorted(glob.iglob(pattern, recursive=True)):
        try:
            if stat.S_ISREG(os.stat(path).st_mode):
                outputs.check({file_wait.PATH: path}, partitioned=False)
                return _examined(path)
        except FileNotFoundError:  # A sender may rename its file just now.
            continue
        except OSError as error:  # It may set the file's mode last.
            trouble = trouble or f"{path} cannot be read: {error.strerror}."
        except ValueError:
            trouble = trouble or f"{path} is passed over, since its path is too long or is not UTF-8."
    return trouble or _trouble_with_folder(pattern) or "There is none."


def _examined(path: str) -> _Found:
    with open(path, "rb") as file:  # Opened, so that NFS does not answer from its cache.
        facts = os.fstat(file.fileno())
    # A copy of work_dir is made anew for each look, which changes every file's ctime.
    changed = 0 if Path(path).is_relative_to(context().work_dir) else facts.st_ctime_ns
    version = hashlib.sha256(f"{path}/{facts.st_size}/{facts.st_mtime_ns}/{changed}".encode())
    return _Found(path, facts.st_size, version.hexdigest()[:16])


def _trouble_with_folder(pattern: str) -> str:
    """Why the pattern's folder cannot be listed, which `glob` passes over in silence, or ""."""
    folder = next((each for each in Path(pattern).parents if not glob.has_magic(str(each))), Path("/"))
    try:
        os.scandir(folder).close()
    except OSError as error:
        return f"The folder {folder} cannot be read: {error.strerror}."
    return ""
