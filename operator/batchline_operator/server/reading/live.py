"""Reads the progress of running steps from their checkpoints and paces."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any

from batchline.flow.attempts import MALFORMED
from batchline.volume import layout
from batchline.volume.checkpoint import Checkpoint
from batchline_operator.server.reading.tree import Tree, UnreadableError
from batchline_operator.server.runner_requests import COMMIT_BYTES
from batchline_operator.store import paces, records


def progress(tree: Tree, instance: str, step: str, partition: int | None, since: int) -> dict[str, Any]:
    """The item counts and the fraction of the input at the last commit, and the pace, where known."""
    folder, found = layout.step_folder(instance, step, partition), dict[str, Any]()
    with suppress(UnreadableError, *MALFORMED):
        data = tree.head(str(folder / layout.checkpoint_name(since)), COMMIT_BYTES)
        saved = records.decode(data, Checkpoint.from_json)
        if saved.items:
            found |= {"items": vars(saved.items), "fraction": saved.loops[-1].get("fraction")}
    with suppress(UnreadableError, *MALFORMED):
        for drafts in tree.folders(str(folder)):
            if drafts.endswith(".drafts"):  # There is at most one.
                data = tree.head(str(folder / drafts / paces.NAME), paces.BYTES)
                found["pace"] = paces.parse(data, time.time())
    return found
