"""Runners that make the store's calls and write the real report, around applications that are seeded scripts.

What may begin, resume, commit or end is for the store alone to say.
"""

import random
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from batchline.flow.results import Reason, completed, failed, stopped
from batchline.protocol import report
from batchline.protocol.stop import Stop
from batchline.volume.checkpoint import Checkpoint, with_progress
from batchline_operator.store.fencing import FencedError, NotHolderError
from tests.simulation.store_server import AwayError
from tests.support.random_flows import NOT_YET, random_result
from tests.support.scripted_run import label

ITEMS = 2
IDLE = timedelta(seconds=30)
REFUSALS = (FencedError, NotHolderError)


class Runner:
    """A simulated runner. `resume` runs it to its next request, so that anything can happen between two."""

    def __init__(self, pod, history):
        self.pod, self._history, self._store = pod, history, history.store
        self.message, self.exit_code = "", None
        self.stop, self.terminated, self.is_frozen, self.is_idle, self.idle_timed_out = None, *[False] * 4
        self.wake_at, self._awaited, self._life = None, None, self._live()

    @property
    def is_ready(self):
        is_due = self.wake_at is not None and self._history.now >= self.wake_at
        return not self.is_frozen and (is_due or self._awaited != self._wake_conditions())

    def resume(self):
        self.wake_at = self._awaited = None
        try:
            next(self._life)
        except StopIteration as end:
            self.exit_code = end.value

    def _wake_conditions(self):
        return self._store.change_count, self.stop, self.terminated, self.idle_timed_out

    def _wait(self, until):
        self.wake_at, self._awaited = until, self._wake_conditions()
        yield

    def _live(self):
        assignment, code = (yield from self._take(None)), 0
        self._report(None)
        while assignment:
            self._report(assignment.record)
            if (result := (yield from self._attempt(assignment))) is None:
                return report.NOT_RECORDED
            code, goes_on = report.exit_code(result), result.returned and not assignment.task.is_last
            assignment = (yield from self._take(self._history.now + IDLE)) if goes_on else None
        return code

    def _take(self, until):
        uid, history = self.pod.uid, self._history

        async def take(dispatcher):
            if assignment := await dispatcher.take(uid, "process", 0):
                history.audit.note_begun(assignment.task, uid)
            return assignment, dispatcher.is_dismissed(uid)

        while not (self.stop or self.terminated or self.idle_timed_out or (until and history.now >= until)):
            self.is_idle = until is not None
            with suppress(AwayError):
                assignment, leave = self._send(take)
                if assignment or leave:
                    self.is_idle = False
                    return assignment
            yield from self._wait(history.now if self._is_resending else until)
        return None

    def _attempt(self, assignment):
        """Run one attempt. Returns its result if the store has that, and otherwise None."""
        task, self._logged, self._checkpoint = assignment.task, 0, assignment.checkpoint
        result = assignment.adopted.result if assignment.adopted else assignment.failure
        run = None if result else self._history.audit.note_run(task, self.pod)
        result = with_progress(result or (yield from self._application(task)), self._checkpoint)
        record = replace(assignment.record, ended=self._history.now, result=result)
        self._report(record)
        if run:
            run.result = result
        if result.reason is Reason.SYSTEM_ERROR:
            return None
        try:
            with suppress(*REFUSALS):
                yield from self._log(task, "ended", finished=result.returned)
            finish = lambda dispatcher: dispatcher.finish(task.key, self.pod.uid, record)  # noqa: E731
            yield from self._call(task, finish, finished=result.returned)
        except (AwayError, *REFUSALS):
            return None
        return result

    def _application(self, task):
        """A scripted application, which depends only on which attempt it is. It goes on when fenced."""
        dice, is_fenced = random.Random(f"{self._history.seed}/{label(task)}/{task.attempt.rank}"), False
        while (result := random_result(dice)).resumable:
            pass
        if "poll" in self._history.steps[label(task).partition(".")[0]][0] and dice.random() < 0.6:
            result = completed(NOT_YET)
        done = self._checkpoint.value if self._checkpoint else []
        for item in range(len(done), ITEMS if result.returned else dice.randint(0, ITEMS)):
            yield
            if self.stop:
                return stopped(Reason.KILLED if self.stop == Stop.FORCE else Reason.REQUESTED, "stop")
            if self.terminated:
                return replace(failed(Reason.EVICTED, "evicted"), resumable=bool(self._checkpoint))
            done = [*done, [item, *task.attempt.rank]]
            try:
                with suppress(*REFUSALS):
                    yield from self._log(task, f"item {item}")
                yield from self._commit(task, Checkpoint(done))
            except AwayError:
                return stopped(Reason.SYSTEM_ERROR, "The server is away.")
            except REFUSALS:
                is_fenced = True
        return failed(Reason.LOST, "fenced") if is_fenced and result.reason else result

    def _log(self, task, text, *, finished=False):
        offset, line = self._logged, f"{task.instance} {task.name} {task.attempt.rank} {text}\n".encode()
        yield from self._within(task, lambda attempt: attempt.log(offset, line), finished=finished)
        self._logged += len(line)
        self._history.audit.lines.append(line)

    def _commit(self, task, checkpoint):
        yield from self._within(task, lambda attempt: attempt.commit(len(checkpoint.value), checkpoint))
        self._checkpoint = checkpoint

    def _within(self, task, work, *, finished=False):
        request = lambda dispatcher: dispatcher.run_on_attempt(task.key, self.pod.uid, work)  # noqa: E731
        yield from self._call(task, request, finished=finished)

    def _call(self, task, request, *, finished):
        """Send a request until it is answered. A step that has finished waits as long as its pod lets it."""

        async def audited(dispatcher):
            with self._history.audit.watching(task):
                return await request(dispatcher)

        until = None if finished else self._history.now + timedelta(seconds=task.outage_seconds)
        yield
        while True:
            try:
                return self._send(audited)
            except AwayError:
                is_told_to_go = self.terminated or self.stop == Stop.FORCE
                if self._store.dispatcher is None and (
                    is_told_to_go or (until and self._history.now >= until)
                ):
                    raise
            yield from self._wait(self._history.now if self._is_resending else until)

    def _send(self, request):
        history, store, self._is_resending = self._history, self._store, False
        if history.replies_to_lose and store.dispatcher:
            history.replies_to_lose -= 1
            if history.dice.random() < 0.5:  # The second copy overtakes the first.
                store.delayed_requests.append(request)
            else:
                with suppress(*REFUSALS):
                    store.answer(request)
                self._is_resending = True
                raise AwayError
        return store.answer(request)

    def _report(self, record):
        self.message = report.encode(report.Report(record)).decode()
