"""Runs jobs and chains through the real decisions, with scripted results in place of runners."""

import json
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta

from batchline.flow.results import Reason, Result, completed, ended_with, failed, stopped
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.control.job.attempt_states import Ended, Running
from batchline_operator.control.job.item_lists import no_store
from batchline_operator.control.waits import no_schedules
from batchline_operator.local.reconciler import reconcile_state
from batchline_operator.local.state import LocalState
from tests.support import outcome
from tests.support.decisions import START, new_job, spec_of

CRASH = failed(Reason.EXCEPTION, "boom")
STOPPED = stopped(Reason.REQUESTED, "A stop was requested.")


def label(task):
    """A task's short name: its step's or, for a chain's one-step job, that job's, with any partition."""
    name = task.job.removeprefix("job-") if task.attempt.step == "main" else task.attempt.step
    return name if task.attempt.partition is None else f"{name}.{task.attempt.partition}"


class ScriptedRun:
    """A job or chain whose attempts end when the test says so.

    `script` gives each step's result: an end code, an exit status, a Result, or a list of those for
    successive attempts. A step that is not in it completes. `a_0` is partition 0 of step `a`.
    `root` is the run, if it is not to be a new one named `job`.
    """

    def __init__(self, spec, look_up_date=no_schedules, look_up_list=no_store, root=None, **script):
        self.kind = CHAIN if "jobs" in spec else JOB
        self.state, self.now, self.script = (
            LocalState(),
            START,
            {k.replace("_", "."): v for k, v in script.items()},
        )
        self.state.put(root or new_job(spec, kind=self.kind))
        self.attempt_states, self.running, self.tasks, self.events = defaultdict(dict), [], [], []
        self.tokens, self.look_up_date = 0, look_up_date
        self.look_up_list = look_up_list
        self.reconcile()

    @property
    def status(self):
        return self.state.root.status

    @property
    def outcome(self):
        return outcome(self.status.to_json())

    @property
    def ran(self):
        """The labels of the attempts that this execution started, in order."""
        return " ".join(label(task) for execution, task in self.tasks if execution == self.status.execution)

    def node(self, name):
        return self.status.reached[name]

    def task(self, name):
        return next(task for _, task in reversed(self.tasks) if label(task) == name)

    def reconcile(self):
        """Reconcile, and start each attempt that is due, until no more are."""
        while True:
            self.decision = reconcile_state(
                self.state, self.attempt_states, self.now, self.look_up_date, self.look_up_list
            )
            self.events += [event for name, event in self.decision.events if name == "job"]
            due = [task for advance in self.decision.advances.values() for task in advance.due]
            fresh = [task for task in due if task.attempt not in self.attempt_states[task.job]]
            for task in fresh:
                self.attempt_states[task.job][task.attempt] = Running(self.now, "node")
                self.running.append(task)
                self.tasks.append((self.status.execution, task))
            if not fresh:
                return self

    def stop_for(self, task):
        return self.decision.advances[task.job].active[task.attempt]

    def end(self, task, given=None):
        """End an attempt with the given result or its scripted one, and reconcile."""
        task = self.task(task) if isinstance(task, str) else task
        if given is None:
            given = self.script.get(label(task), completed())
            if isinstance(given, list):
                given = given.pop(0) if len(given) > 1 else given[0]
        if not isinstance(given, Result):
            given = completed(given) if isinstance(given, str) else ended_with(given, task.success_codes)
        self.running.remove(task)
        states = self.attempt_states[task.job]
        states[task.attempt] = Ended(
            given, getattr(states.get(task.attempt), "since", self.now), self.now, "node"
        )
        return self.reconcile()

    def wait(self, seconds=None):
        """Advance the clock by these seconds, or to the next time that a job waits for, and reconcile."""
        assert seconds or self.decision.wake_at, f"nothing runs, and nothing is awaited: {self.status}"
        self.now = self.now + timedelta(seconds=seconds) if seconds else self.decision.wake_at
        return self.reconcile()

    def run_to_end(self):
        """End each attempt as scripted, until the run has a result."""
        while not self.status.result:
            self.end(self.running[0]) if self.running else self.wait()
        assert not self.running
        return self

    def annotate(self, run=None, **requests):
        changes = {f"batchline.dev/{key.replace('_', '-')}": value for key, value in requests.items()}
        self.state.annotate(run or self.state.root, changes)
        return self.reconcile()

    def restart(self, **options):
        self.tokens += 1
        options = {key.rstrip("_"): value for key, value in options.items()}
        return self.annotate(restart=str(self.tokens), restart_with=json.dumps(options) if options else None)

    def edit(self, spec):
        root = self.state.root
        self.state.put(replace(root, spec=spec_of(spec, self.kind), generation=root.generation + 1))
        return self

    @property
    def refusal(self):
        return " ".join(each.message for each in self.status.requests.refused)


def as_chain(spec):
    """The same flow, with a one-step job for each step."""

    def entry(step):
        routing = {
            key: step[key] for key in ("name", "after", "next", "transitions", "split", "wait") if key in step
        }
        own = {key: value for key, value in step.items() if key not in routing}
        if own.pop("rerunIfCompleted", False):  # Only a step can have it.
            own = {"steps": [{"name": "main", "rerunIfCompleted": True, **own}]}
        return routing if "split" in step or "wait" in step else {**routing, "job": own}

    return {
        "jobs": [entry(step) for step in spec["steps"]],
        "flows": [
            {"name": f["name"], "jobs": [entry(step) for step in f["steps"]]} for f in spec.get("flows", [])
        ],
        "finally": [entry(step) for step in spec.get("finally", [])],
    }


def step(name, *transitions, **fields):
    return {
        "name": name,
        **({} if "split" in fields or "wait" in fields else {"run": "app"}),
        "transitions": [*transitions],
        **fields,
    }


def job(*steps, last=(), **fields):
    """A job's spec. Steps may be bare names. A keyword with a list is a flow, and `last` is `finally`."""

    def listed(items):
        return [{"name": item, "run": "app"} if isinstance(item, str) else item for item in items]

    flows = [
        {"name": name, "steps": listed(fields.pop(name))}
        for name in list(fields)
        if type(fields[name]) is list
    ]
    return {"steps": listed(steps), "flows": flows, "finally": listed(last), **fields}


def when(pattern, next=None, **fields):
    """A transition on the exit status."""
    return {"when": pattern, **({"next": next} if next else {}), **fields}


def code(codes, next=None, **fields):
    """A transition on the end code."""
    return {"whenEndCode": codes, **({"next": next} if next else {}), **fields}
