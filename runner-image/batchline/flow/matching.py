"""Finds the transition that a result matches, by its exit status or end code."""

from __future__ import annotations

import operator
import re
from fnmatch import fnmatchcase

from batchline.flow.plan import Node, Transition
from batchline.flow.results import WAIT_FAILURES, Phase, Result, says_failed

_NUMBER = "-?[0-9]{1,18}"
_TERM = f" *(([<>!]?=|[<>])? *{_NUMBER}|{_NUMBER} *- *{_NUMBER}) *"
END_CODES = f"^{_TERM}(,{_TERM})*$"

_COMPARISONS = {
    "": operator.eq,
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def matching_transition(node: Node, result: Result) -> Transition | None:
    """The node's first transition that matches what the application returned. A crash matches none.

    A wait that has run out of time or been rejected matches only a literal `when: TIMEOUT` or `REJECTED`.
    """
    is_completed = result.phase is Phase.COMPLETED
    # A failure among a split's flows or a step's partitions could hide others, so it counts as a crash.
    if not is_completed and (node.split or node.partitioned):
        return None
    if result.reason in WAIT_FAILURES:
        return next((each for each in node.transitions if each.when == WAIT_FAILURES[result.reason]), None)
    if not result.returned:
        return None
    return next(
        (each for each in node.transitions if _matches(each, result, is_completed=is_completed)), None
    )


def _matches(transition: Transition, result: Result, *, is_completed: bool) -> bool:
    if transition.when is None:
        return end_code_matches(transition.when_end_code or "", result.end_code or 0)
    # A wildcard must not hide a failure, unless the pattern asks for one, as FAIL* does.
    asks_for_it = says_failed(result.exit_status) and transition.when.upper().startswith("FAIL")
    if not is_completed and (
        transition.catches_failure or ({"*", "?"} & set(transition.when) and not asks_for_it)
    ):
        return False
    return fnmatchcase(result.exit_status, transition.when.replace("[", "[[]"))


def end_code_matches(expression: str, code: int) -> bool:
    """Whether an end code matches a `whenEndCode` expression, such as `0,4-8,>100`."""
    return any(
        _COMPARISONS[sign](code, low) if high is None else low <= code <= high
        for sign, low, high in _terms(expression)
    )


def has_empty_range(expression: str) -> bool:
    """Whether a `whenEndCode` expression has a range that runs backwards, such as `8-4`."""
    return any(high is not None and high < low for _, low, high in _terms(expression))


def _terms(expression: str) -> list[tuple[str, int, int | None]]:
    found = re.findall(f"([<>!=]*)({_NUMBER})(?:-({_NUMBER}))?", expression.replace(" ", ""))
    return [(sign, int(low), int(high) if high else None) for sign, low, high in found]
