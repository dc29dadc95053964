"""Sets up what `batchline run` shows and asks on the terminal: lines, approvals, debuggers and progress."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

import click

from batchline_operator.api.audit import ApprovalStatus
from batchline_operator.cli import text
from batchline_operator.cli.approval_text import question_lines
from batchline_operator.control import step_progress
from batchline_operator.local import progress_bar
from batchline_operator.local.asking import Asker
from batchline_operator.local.debuggers import Debuggers
from batchline_operator.local.keyboard import Keyboard
from batchline_operator.local.printing import Printer
from batchline_operator.local.screen import Screen
from batchline_operator.local.state import LocalState
from batchline_operator.local.terminal import Terminal
from batchline_operator.server.reading import live
from batchline_operator.server.reading.tree import Tree

REFRESH_SECONDS = 0.5


@contextmanager
def attached(state: LocalState, volume: Path, log: BinaryIO, *, post_mortem: bool) -> Iterator[Terminal]:
    screen, keyboard = Screen(log), Keyboard()
    printer, debuggers = Printer(state, screen, text.escape_controls), Debuggers(keyboard, screen)
    asker = Asker(state, keyboard, _question_lines, printer.notify)
    if post_mortem and not keyboard.is_there:
        printer.notify("Warning: --pdb does nothing, since the standard input is not a terminal.")

    def refresh() -> None:
        lines = list(_progress_lines(state, Tree(volume)))
        screen.show_progress(() if asker.is_asking or keyboard.is_lent else lines)

    try:
        with (
            debuggers.listening(post_mortem=post_mortem) as variables,
            _repeating(refresh) if progress_bar.fits(log.fileno()) else nullcontext(),
        ):
            yield Terminal(printer, asker, debuggers, variables)
    finally:
        screen.show_progress(())


def _question_lines(name: str, approval: ApprovalStatus) -> Iterable[str]:
    """An approval's question without colours, whose codes the printer would escape."""
    return map(click.unstyle, question_lines(name, approval))


def _progress_lines(state: LocalState, tree: Tree) -> Iterator[str]:
    """A line for each running step that tells of its progress, in the words of `batchline status`."""
    rows, now = [], datetime.now(UTC)
    for job in list(state.jobs.values()):
        for step in job.status.steps:
            if asked := step_progress.questions(job.instance, step):
                progress = step_progress.of_step(step, [_answer(tree, each) for each in asked], now)
                if notes := text.progress_notes(progress):
                    rows.append(
                        [f"{job.owner.entry}.{step.name}" if job.owner else step.name, ", ".join(notes)]
                    )
    return text.table(rows)


def _answer(tree: Tree, question: list[Any]) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return live.progress(tree, *question)
    return {}


@contextmanager
def _repeating(call: Callable[[], None]) -> Iterator[None]:
    """Make the call again and again, in a thread, until the block ends."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(REFRESH_SECONDS):
            call()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
