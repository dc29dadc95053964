"""Reads the progress of running steps from their checkpoints."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from batchline.flow.attempts import MALFORMED
from batchline.volume import checkpoint, layout
from batchline.volume.checkpoint import Checkpoint
from batchline_operator.server.reading.tree import Tree, UnreadableError
from batchline_operator.store import records


def progress(tree: Tree, instance: str, step: str, partition: int | None, since: int) -> dict[str, Any]:
    """The item counts at the last commit, and the fraction of the input done, if that is known."""
    path = layout.step_folder(instance, step, partition) / layout.checkpoint_name(since)
    with suppress(UnreadableError, *MALFORMED):
        saved = records.decode(tree.head(str(path), checkpoint.BYTES), Checkpoint.from_json)
        if saved.items:
            return {"items": vars(saved.items), "fraction": saved.loops[-1].get("fraction")}
    return {}
