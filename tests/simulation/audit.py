"""Checks the invariants of a history, from what runners did and what is on the volume."""

from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from batchline.flow.results import Phase, Reason
from batchline.protocol import report
from batchline.protocol.task import Task
from batchline_operator.control.job.steps import work_by_attempt
from batchline_operator.control.pods.pod import Pod
from batchline_operator.store.repository import Repository
from tests.simulation.runners import ITEMS
from tests.support.decisions import START
from tests.support.random_flows import NOT_YET, catches, takes, takes_timeout
from tests.support.scripted_run import label

AWAITED_TIME = START + timedelta(minutes=2)


@dataclass
class ApplicationRun:
    """One real run of an application."""

    task: Task
    pod: Pod
    asked: int
    """How many restarts the user had asked for when it was offered."""
    result: object = None
    is_stored: bool = False
    was_awaited: bool = False
    """Its result was stored while the status still had the attempt."""
    was_reported: bool = False
    """The operator saw its pod say that it had finished."""

    @property
    def says_not_yet(self):
        """Whether it asked its poll for another look."""
        return bool(self.result) and self.result.exit_status == NOT_YET


class Audit:
    def __init__(self, history):
        self._history, self.runs, self.lines = history, {}, []
        self._asked, self._runners, self._fenced, self._committed = {}, {}, set(), {}

    def note_offered(self, offers):
        for task in offers.tasks.values():
            self._asked.setdefault(task.key, self._history.restarts)

    def note_begun(self, task, runner):
        assert self._runners.setdefault(task.key, runner) == runner, (
            f"an attempt started twice: {label(task)}"
        )
        self._fenced.update(
            key
            for key in self._runners
            if _step_key(key) == _step_key(task.key) and key.attempt.rank < task.attempt.rank
        )

    def note_inspected(self, keys, live):
        self._fenced.update(key for key in keys if key in self._runners and self._runners[key] not in live)

    def note_run(self, task, pod):
        assert task.key not in self.runs, f"an attempt started twice: {label(task)}"
        self._history.tally.update(attempts=1, reuses=task.attempt != pod.attempt)
        self._check_order(label(task))
        return self.runs.setdefault(task.key, ApplicationRun(task, pod, self._asked[task.key]))

    def _check_order(self, name):
        """Check that all that a step or job of a graph comes after has ended in a way that lets it start."""
        history = self._history
        for before in history.predecessors.get(name, ()):
            step, runs = history.steps[before][0], self._by_label()[before]
            if "wait" in step:
                history.tally["starts after a wait"] += 1
                has_ended, may_time_out = history.now >= AWAITED_TIME, history.now > START
            else:
                history.tally["starts after a poll" if "poll" in step else "starts after a program"] += 1
                results = [run.result for run in runs if run.is_stored and not run.says_not_yet]
                has_ended = any(each.phase is Phase.COMPLETED or takes(step, each) for each in results)
                may_time_out = any(run.says_not_yet for run in runs)
            assert has_ended or (may_time_out and takes_timeout(step)) or catches(step), (
                f"{name} started before {before} had completed"
            )
            self._check_order(before)

    def note_seen(self, job, pods):
        for told in filter(None, (pod.exit and report.decode(pod.exit.message) for pod in pods)):
            run = told.record and self.runs.get((job.instance, told.record.attempt))
            if run and run.result and told.record.result and run.task.attempt in work_by_attempt(job.status):
                run.was_reported = True

    @contextmanager
    def watching(self, task):
        """Check the volume around a request, whether the server answers it, refuses it or dies."""
        store, run = self._history.store, self.runs.get(task.key)
        before = store.files() if task.key in self._fenced else None
        try:
            yield
        finally:
            if before is not None:
                self._history.tally["requests of fenced attempts"] += 1
                assert store.files() == before, f"a fenced attempt changed the volume: {label(task)}"
            repository = Repository(store.volume, task.key, task.since)
            self._check_items(task, repository)
            if run and run.result and not run.is_stored and repository.find()[0].result:
                job = self._history.api.objects.get(task.job)
                run.is_stored, run.was_awaited = True, job and task.attempt in work_by_attempt(job.status)

    def _check_items(self, task, repository):
        """Check that a checkpoint only grows. It lists each item with the attempt that committed it."""
        place, now = (
            (*_step_key(task.key), task.since),
            found.value if (found := repository.load_checkpoint()) else [],
        )
        before = self._committed.get(place, [])
        assert now[: len(before)] == before, f"an item was committed twice: {label(task)}"
        self._history.tally["commits"] += len(now) - len(before)
        self._committed[place] = now

    def _by_label(self):
        by_label = defaultdict(list)
        for run in sorted(self.runs.values(), key=lambda run: (run.asked, run.task.attempt.rank)):
            by_label[label(run.task)].append(run)
        return by_label

    def check_ending(self, status, steps):
        if status.phase is Phase.COMPLETED:
            left_out = self._history.predecessors.keys() - status.reached.keys() - set(status.passed_over)
            assert not left_out, f"it completed without running {left_out}"
        for name, (*_, last) in self._by_label().items():
            step, around = steps[name.partition(".")[0]]
            node, result = status.reached.get(step["name"]), last.result if last.is_stored else None
            if not (node and node.result) or node.again:
                continue
            if status.phase is Phase.COMPLETED:
                good = result and result.phase is Phase.COMPLETED
                good = good and (takes_timeout(step) or not last.says_not_yet)
                handled = (result and takes(step, result)) or any(map(catches, [step, *around]))
                assert good or handled, f"a failure ended green: {name}"
                assert not getattr(node, "unrecorded", False), f"a failure ended green: {name}"
            if result and result.returned:
                items = [item for item, *_ in self._committed[*_step_key(last.task.key), last.task.since]]
                assert items == [*range(ITEMS)], f"an item was not committed once: {name}"
            if last.says_not_yet:
                continue
            if "partitions" in step or not last.was_awaited or last.pod.job_uid in self._history.deleted_jobs:
                continue
            if (node.execution, getattr(node, "attempts", None)) == last.task.attempt.rank:
                assert node.reason is not Reason.OOM_KILLED, f"a kill was charged to the wrong step: {name}"
            if result.returned and not status.stop and node.execution <= last.asked + 1:
                same = (node.end_code, node.exit_status) == (result.end_code, result.exit_status)
                assert same or self._is_overtaken(last, node), f"a result was lost: {name}"

    def _is_overtaken(self, run, node):
        """Whether a later attempt became due, and ended before its application began."""
        later = (key.attempt.rank for key in self._runners if _step_key(key) == _step_key(run.task.key))
        return max(later) > run.task.attempt.rank or getattr(node, "attempts", 0) > run.task.attempt.number

    def check_work(self, steps):
        for name, runs in self._by_label().items():
            step, _ = steps[name.partition(".")[0]]
            for asked in {run.asked for run in runs}:
                unasked = [run for run in runs if run.asked == asked][:-1]
                retried = [
                    run for run in unasked if not (run.says_not_yet or (run.result and run.result.resumable))
                ]
                assert len(retried) <= step.get("retry", {}).get("limit", 0), (
                    f"work was repeated unasked: {name}"
                )
            may_fail_it = "partitions" not in step and any(
                t.get("finish") == "Failed" for t in step.get("transitions", [])
            )
            for run in runs[:-1] if name != "last" and not may_fail_it else ():
                if run.result and run.result.phase is Phase.COMPLETED and not run.says_not_yet:
                    assert not run.is_stored, f"a result was lost, and its work repeated: {name}"
                    assert not run.was_reported, f"finished work was repeated: {name}"
        logs = self._history.store.volume.glob("joblogs/**/part.*.log")
        found = Counter(line for path in logs for line in path.read_bytes().splitlines(keepends=True))
        assert {found[line] for line in self.lines} <= {1}, "a line of the joblog was lost or doubled"


def _step_key(key):
    return key.instance, key.attempt.step, key.attempt.partition
