"""`batchline doctor`."""

from __future__ import annotations

import click

from batchline_operator.cli import text
from batchline_operator.cli.cluster_command import with_session
from batchline_operator.remote.findings import Severity
from batchline_operator.remote.health_checks import run_checks
from batchline_operator.remote.session import Session

COLOURS = {Severity.OK: "green", Severity.WARNING: "yellow", Severity.PROBLEM: "red"}


@with_session
async def doctor(session: Session, output: str | None) -> int:
    findings = [each async for each in run_checks(session)]
    if output:
        text.dump(
            [{"check": subject, **vars(each), "verdict": each.verdict.value} for subject, each in findings],
            output,
        )
    else:
        rows = []
        for subject, each in findings:
            rows.append(
                [
                    text.coloured(each.verdict.value, COLOURS.get(each.verdict)),
                    subject,
                    text.escape_controls(each.text),
                ]
            )
            rows += [["", "", text.escape_controls(each.cure)]] if each.cure else []
        click.echo("\n".join(text.table(rows)))
    return int(any(each.verdict is Severity.PROBLEM for _, each in findings))
