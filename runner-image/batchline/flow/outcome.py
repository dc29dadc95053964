"""How a node or a list of nodes ended, as the engine passes it outwards through the plan."""

from __future__ import annotations

from dataclasses import dataclass

from batchline.flow.results import Result


@dataclass(frozen=True)
class Outcome:
    result: Result
    node: str
    """The node that the result comes from."""
    finishes: bool = False
    """Whether it ends the whole run, even from inside a split. A mere failure can still be caught there."""
    failures: tuple[str, ...] = ()
    """The nodes that count as handled if a transition routes around this outcome. A list that ran to its
    end has none."""
    handled: tuple[str, ...] = ()
    """The failed nodes that transitions routed around on the way here."""
