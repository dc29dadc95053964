"""Shows what is to be approved. Each value stays on its own line, whatever characters it has."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from batchline_operator.api.audit import ApprovalStatus
from batchline_operator.cli import text
from batchline_operator.control.audit.wording import printable


def question_lines(title: str, approval: ApprovalStatus) -> Iterator[str]:
    """What is to be approved. `title` names the step or entry."""
    yield text.coloured(f"{title} waits for approval. Digest: {approval.digest}", "yellow")
    yield from _section("Parameters", approval.parameters)
    yield from _section("Outputs before it", approval.outputs)
    if approval.bypassed:
        bypassed = ", ".join(f"{name} ({how})" for name, how in approval.bypassed.items())
        yield text.coloured(f"  Not successful before it: {bypassed}", "yellow")
    if approval.is_cut:
        note = (
            "  Some values are cut or left out, as there is no room for them. The digest covers them whole."
        )
        yield text.coloured(note, "yellow")


def _section(heading: str, values: Mapping[str, str]) -> Iterator[str]:
    yield f"  {heading}:" if values else f"  {heading}: none"
    yield from (f"    {printable(name)} = {printable(value)}" for name, value in values.items())
