"""Copies the files of `batchline run --file` into a local run's work folder."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from batchline.volume import durable, layout
from batchline_operator.manifest_files.given_files import GivenFile


def put_in_work_folder(files: Sequence[GivenFile], volume: Path, instance: str, drafts: Path) -> None:
    """Copy the files, and only then move them in, so that a kill leaves none half there.

    `drafts` is a folder on the volume that is this run's alone. What a killed command left there is removed.
    """
    shutil.rmtree(drafts, ignore_errors=True)
    if not files:
        return
    work = volume / layout.work_folder(instance)
    drafts.mkdir()
    try:
        for file in files:
            with (drafts / file.name).open("wb") as copy:
                copy.writelines(file.blocks())
                copy.flush()
                os.fsync(copy.fileno())
        durable.make_folder(work)
        for file in files:
            (drafts / file.name).replace(work / file.name)
        durable.sync_folder(work)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
