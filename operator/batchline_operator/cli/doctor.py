"""`batchline doctor`."""

from __future__ import annotations

import click

from batchline_operator.cli import options, text
from batchline_operator.cli.connected import on_cluster
from batchline_operator.remote.doctor import Verdict, examine
from batchline_operator.remote.session import Session

COLOURS = {Verdict.OK: "green", Verdict.WARNING: "yellow", Verdict.PROBLEM: "red"}


@click.command()
@options.output
@on_cluster
async def doctor(session: Session, output: str | None) -> int:
    """Check the CRDs, the operator, storage and your rights. Exits with 1 if there is a problem."""
    findings = [each async for each in examine(session)]
    if output:
        text.dump(
            [{"check": subject, **vars(each), "verdict": each.verdict.value} for subject, each in findings],
            output,
        )
    else:
        rows = []
        for subject, each in findings:
            rows.append(
                [text.coloured(each.verdict.value, COLOURS.get(each.verdict)), subject, text.plain(each.text)]
            )
            rows += [["", "", text.plain(each.cure)]] if each.cure else []
        click.echo("\n".join(text.table(rows)))
    return int(any(each.verdict is Verdict.PROBLEM for _, each in findings))
