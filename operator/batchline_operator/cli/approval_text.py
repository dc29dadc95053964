"""Shows what is to be approved, and who has answered. Each name, value and reason stays on its own line."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from batchline_operator.api.audit import ApprovalStatus, Requester
from batchline_operator.cli import text


def as_line(value: str) -> str:
    """The text with all that is not printable escaped, such as a line break or a change of direction."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in value)


def question_lines(title: str, approval: ApprovalStatus) -> Iterator[str]:
    """What is to be approved. `title` names the step or entry."""
    yield text.coloured(f"{title} waits for approval. Digest: {approval.digest}", "yellow")
    yield from _section("Parameters", approval.parameters)
    yield from _section("Outputs before it", approval.outputs)
    for name, how in approval.bypassed.items():
        yield text.coloured(f"  Before it, {name} was {how}, and the flow went on.", "yellow")
    if approval.is_cut:
        note = (
            "  Some values are cut or left out, as there is no room for them. The digest covers them whole."
        )
        yield text.coloured(note, "yellow")


def answer_line(name: str, approval: ApprovalStatus) -> str:
    assert approval.by
    return f"{name} was {'approved' if approval.approved else 'rejected'} by {who_and_why(approval.by)}"


def who_and_why(by: Requester) -> str:
    return as_line(f"{by.name}: {by.reason}" if by.reason else by.name)


def _section(heading: str, values: Mapping[str, str]) -> Iterator[str]:
    yield f"  {heading}:" if values else f"  {heading}: none"
    yield from (f"    {as_line(name)} = {as_line(value)}" for name, value in values.items())
