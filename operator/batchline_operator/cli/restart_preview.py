"""The text that says, before a restart, which results it clears and which it leaves stale."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime

from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.control.resource import Job, Run
from batchline_operator.control.restart.effects import effects_of


def preview_lines(run: Run, options: RestartWith, jobs: Iterable[Job] = ()) -> list[str]:
    """A line for each effect that a restart of the run would have. Raises RefusedError.

    `run` has the spec that the restart would run, with any stored jobs in it. `jobs` are a chain's.
    """
    effects = effects_of(run, options, list(jobs), datetime.now(UTC))
    names = {
        "Cleared, to run again from the start": effects.cleared,
        "Run again, as at every restart": effects.routine,
        "Resumed": effects.resumed,
        "To be approved again": effects.asked_again,
        "Left stale, with the old result": effects.stale,
    }
    return [f"{label}: {', '.join(each)}" for label, each in names.items() if each]
