"""Asks the user of `batchline run` for each approval, on the terminal, while other branches go on."""

from __future__ import annotations

import os
import pwd
import threading
from collections.abc import Callable, Iterable
from functools import partial

from batchline.flow.results import Reason
from batchline.protocol.stop import Stop
from batchline_operator.api import requesters
from batchline_operator.api.annotation_keys import ANSWER, STOP
from batchline_operator.api.audit import ApprovalStatus
from batchline_operator.api.flow import FlowSpec
from batchline_operator.control.approvals import Question, open_questions
from batchline_operator.control.flow_status import is_underway
from batchline_operator.local.keyboard import Keyboard
from batchline_operator.local.state import LocalState

WORDS = {"y": True, "yes": True, "n": False, "no": False}
PROMPT = "Type yes to approve or no to reject, and a reason after that if you like. Ctrl+C stops the run."
NOT_SUBMITTER = "On a cluster, notSubmitter would keep you from approving it. Here you are the only user."
NO_TERMINAL = "There is no terminal to ask on, so the run stops. On a terminal, --restart asks again."

Describe = Callable[[str, ApprovalStatus], Iterable[str]]
"""Gives the lines that show the question of the named step or entry."""
Post = Callable[[Callable[[], None]], None]
"""Has the executor's loop make a call. Any thread may use it."""


class Asker:
    """Asks one question at a time, and turns each reply into the annotation that an approver would write."""

    def __init__(
        self, state: LocalState, keyboard: Keyboard, describe: Describe, tell: Callable[[str], None]
    ) -> None:
        self._state, self._keyboard, self._describe, self._tell = state, keyboard, describe, tell
        self._has_terminal, self._is_reading = keyboard.is_there, False
        self._asked: Question | None = None

    @property
    def is_asking(self) -> bool:
        return self._asked is not None

    def attend(self, post: Post) -> bool:
        """Ask the first open question, once. Returns whether it has stopped the run instead."""
        questions = open_questions(self._state.root.status)
        if self._asked and self._asked not in questions:
            self._asked = None
        if not questions:
            return False
        if not self._has_terminal:
            return self._stop_if_idle(questions)
        self._keyboard.on_return = lambda: post(self._forget_question)
        if self._asked is None and not self._keyboard.is_lent:
            self._ask(questions[0], post)
        return False

    def _ask(self, question: Question, post: Post) -> None:
        self._keyboard.forget_typed()  # What was typed before the question is no answer to it.
        self._asked, notes = question, [NOT_SUBMITTER] if question.approval.not_submitter else []
        self._tell("\n".join([*self._describe(question.name, question.approval), *notes, PROMPT]))
        if not self._is_reading:
            self._is_reading = True
            threading.Thread(target=self._read, args=[post], daemon=True).start()

    def _read(self, post: Post) -> None:
        for line in self._keyboard.answers():
            post(partial(self._take, self._asked, line))
        post(self._note_end_of_input)

    def _take(self, question: Question | None, line: str) -> None:
        if question is None or question != self._asked:
            return
        word, reason = [*line.split(None, 1), "", ""][:2]
        if (approved := WORDS.get(word.lower().rstrip(",.:"))) is None:
            self._tell(PROMPT)
            return
        subject = requesters.answer_subject(question.key, approved=approved)
        self._state.annotate(self._state.root, {ANSWER: str(requesters.Statement(_user(), reason, subject))})
        self._asked = None

    def _forget_question(self) -> None:
        """Have the question asked again, after a debugger has had the terminal."""
        self._asked = None

    def _note_end_of_input(self) -> None:
        self._has_terminal = False

    def _stop_if_idle(self, questions: Iterable[Question]) -> bool:
        """Stop the run once it only waits, so that no work on other branches is cut short."""
        root, spec = self._state.root, self._state.root.spec.parsed
        assert isinstance(spec, FlowSpec)
        leaves = (node for node in root.status.reached.values() if node.name not in spec.plan.splits)
        if any(is_underway(node) and node.reason is not Reason.AWAITING for node in leaves):
            return False
        shown = (line for each in questions for line in self._describe(each.name, each.approval))
        self._tell("\n".join([*shown, NO_TERMINAL]))
        self._state.annotate(root, {STOP: Stop.GRACEFUL.value})
        return True


def _user() -> str:
    """The name of the user who runs the command. A container's user may have only a number."""
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid {os.getuid()}"
