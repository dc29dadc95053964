"""Random graphs, results, stops and restarts, checked against a model of docs/dependencies.md.

The model knows only the spec, the results that the test gave, and what it saw start.
"""

import random
from collections import Counter
from datetime import timedelta
from graphlib import TopologicalSorter

import pytest

from batchline.flow.results import Phase, completed, ended_with
from tests.support.decisions import START
from tests.support.random_flows import NOT_YET, all_steps, predecessors, random_graph
from tests.support.scripted_run import CRASH, STOPPED, ScriptedRun, as_chain, label

RESULTS = {"OK": completed(), "A": completed("A"), 4: ended_with(4, [0]), "CRASH": CRASH, "STOP": STOPPED}
RESULTS[NOT_YET] = completed(NOT_YET)
PASSING_OVER = ("end", "Completed", "Failed", "Stopped")


def verdict_of(step, answer):
    """What an answer leads to: on, end, a `finish` phase, failure or stop. Also whether FAILED caught it."""
    named = {each.get("when", each.get("whenEndCode")): each for each in step["transitions"]}
    is_failure = answer in (4, "CRASH", "TIMEOUT")
    transition = named.get(answer) or (named.get("FAILED") if is_failure else None)
    if transition is None:
        return "failure" if is_failure else "stop" if answer == "STOP" else "on", False
    return transition.get("finish", transition.get("next", "on")), answer not in named


class Model:
    def __init__(self, spec, parallelism):
        self.steps = {name: step for name, (step, _) in all_steps(spec).items()}
        self.before, self.parallelism = predecessors(spec), parallelism
        self.ancestors = {}
        for name in TopologicalSorter(self.before).static_order():
            self.ancestors[name] = {n for each in self.before[name] for n in (each, *self.ancestors[each])}
        self.leaves = [name for name in self.steps if "split" not in self.steps[name]]
        self.verdicts, self.caught, self.started, self.paused = {}, set(), {}, set()
        self.arrived, self.is_last_poll, self.is_stopping, self.now = set(), {}, False, START

    def is_reached(self, name):
        return all(self.verdicts.get(n) == "on" for n in self.ancestors[name] if n in self.leaves)

    def reached_with(self, *verdicts):
        return [n for n in self.leaves if self.verdicts.get(n) in verdicts and self.is_reached(n)]

    @property
    def active(self):
        return self.started.keys() - self.verdicts.keys()

    def note_start(self, name):
        self.is_last_poll[name] = name in self.paused and self.is_out_of_time(name, "poll")
        if name in self.paused:
            return self.paused.remove(name)
        assert name not in {*self.started, *self.verdicts}, f"{name} ran twice"
        assert self.is_reached(name), f"{name} started before what it comes after"
        assert not self.is_stopping, f"{name} started after a stop"
        self.started[name] = self.now
        return None

    def note_answer(self, name, answer):
        if answer == NOT_YET and not (self.is_stopping or self.is_last_poll[name]):
            return self.paused.add(name)
        if answer == NOT_YET:
            answer = "STOP" if self.is_stopping else "TIMEOUT"
        verdict, is_caught = verdict_of(self.steps[name], answer)
        self.verdicts[name] = "failure" if is_caught and self.is_stopping else verdict
        self.caught |= {name} if is_caught else set()
        return None

    def look_up(self, awaited):
        """Each wait is for a schedule that has the wait's name."""
        name = awaited.schedule
        if name not in self.started:
            self.note_start(name)
        if name in self.arrived and name in self.active:
            self.note_answer(name, "OK")
        return completed() if name in self.arrived else ""

    def is_out_of_time(self, name, kind):
        return self.now >= self.started[name] + timedelta(seconds=self.steps[name][kind]["timeoutSeconds"])

    @property
    def waits(self):
        return sorted(name for name in self.active if "wait" in self.steps[name])

    def note_time(self, now):
        self.now = now
        for name in self.waits:
            if self.is_out_of_time(name, "wait"):
                self.note_answer(name, "TIMEOUT")

    def note_stop(self):
        self.is_stopping = True
        for name in (*self.waits, *self.paused):
            self.note_answer(name, "STOP")
        self.paused.clear()

    def check_progress(self, status):
        assert bool(status.result) != bool(self.active), "it has ended if and only if nothing is under way"
        jobs = len(self.active) - len(self.waits)
        assert jobs <= self.parallelism, "too many jobs are active"
        for name in set() if self.is_stopping else set(self.reached_with(None)) - self.active:
            assert jobs == self.parallelism, f"{name} is held up without cause"
            assert "wait" not in self.steps[name], f"{name} is held up without cause"

    def check_ending(self, status):
        if self.is_stopping:
            assert status.phase is Phase.STOPPED
            return
        failures, stops = self.reached_with("failure", "Failed"), self.reached_with("stop", "Stopped")
        assert status.phase is (Phase.FAILED if failures else Phase.STOPPED if stops else Phase.COMPLETED)
        assert [name for name in failures if name not in status.message] == []
        unreached = {name for name in self.leaves if name not in self.verdicts}
        enders = self.reached_with(*PASSING_OVER)
        passed_over = {name for name in unreached if not self.ancestors[name].isdisjoint(enders)}
        assert set(status.passed_over) & set(self.leaves) == passed_over
        assert set(status.held_up) & set(self.leaves) == unreached - passed_over

    def restart(self, status, start=None, skip=()):
        again = {name for name, verdict in self.verdicts.items() if verdict in ("failure", "Failed", "stop")}
        again |= {n for name in self.reached_with("Failed") for n in self.ancestors[name] & self.caught}
        if start:
            again |= {name for name in self.leaves if start in (name, *self.ancestors[name])}
        if status.phase is Phase.STOPPED and not self.is_stopping:
            self.verdicts[self.reached_with("Stopped")[0]] = "on"
        self.verdicts = {n: v for n, v in self.verdicts.items() if n not in again} | dict.fromkeys(skip, "on")
        self.caught -= again
        self.started, self.is_stopping = {}, False


class Game:
    def __init__(self, seed, is_chain):
        self.dice = dice = random.Random(seed)

        def wait(name):
            return {"schedule": name, "date": "2026-12-31", "timeoutSeconds": dice.choice([30, 600])}

        spec = random_graph(dice, dice.randint(2, 7), wait)
        parallelism = dice.choice([1, 2, 100]) if is_chain else 100
        self.model, self.tally, self.seen = Model(spec, parallelism), Counter(), 0
        spec = as_chain(spec) | {"parallelism": parallelism} if is_chain else spec
        self.run = ScriptedRun(spec, self.model.look_up)

    def play(self):
        for _ in range(4):
            stop_chance = self.dice.choice([0, 0, 0.15])
            while self.goes_on():
                self.take_turn(stop_chance)
            status = self.run.status
            self.model.check_ending(status)
            self.tally.update(
                [status.phase.value], passed_over=len(status.passed_over), held=len(status.held_up)
            )
            if status.phase is Phase.COMPLETED:
                break
            self.restart()
        return self.tally

    def goes_on(self):
        for _, task in self.run.tasks[self.seen :]:
            self.model.note_start(label(task))
        self.seen = len(self.run.tasks)
        self.model.check_progress(self.run.status)
        return not self.run.status.result

    def take_turn(self, stop_chance):
        dice, model, run = self.dice, self.model, self.run
        if not model.is_stopping and dice.random() < stop_chance:
            model.note_stop()
            run.annotate(stop="true")
        elif model.waits and dice.random() < 0.2:
            model.arrived.add(dice.choice(model.waits))
            run.reconcile()
        elif run.running and dice.random() < 0.85:
            task = dice.choice(run.running)
            answers = ["OK", "CRASH", "STOP"] if model.is_stopping else ["OK"] * 4 + ["A", "A", 4, "CRASH"]
            answer = dice.choice(answers + [NOT_YET] * 8 * ("poll" in model.steps[label(task)]))
            model.note_answer(label(task), answer)
            run.end(task, RESULTS[answer])
        elif run.decision.wake_at or not run.running:
            assert run.decision.wake_at, "nothing runs, and nothing is awaited"
            model.note_time(run.decision.wake_at)
            run.wait()

    def restart(self):
        dice, model, run, options = self.dice, self.model, self.run, {}
        failed = model.reached_with("failure")
        # `from` is refused for a step that comes after an unfinished one, as is any job that a stop reached.
        starts = [
            n for n in model.leaves if model.is_reached(n) and model.caught.isdisjoint(model.ancestors[n])
        ]
        if failed and dice.random() < 0.2:
            options = {"skip": [dice.choice(failed)]}
        elif dice.random() < 0.25 and not model.is_stopping:
            options = {"from_": dice.choice(starts)}
        self.tally.update(options.keys())
        model.restart(run.status, options.get("from_"), options.get("skip", ()))
        assert not run.restart(**options).refusal, run.refusal


@pytest.mark.parametrize("is_chain", [False, True], ids=["job", "chain"])
@pytest.mark.parametrize("seeds", [range(100), pytest.param(range(100, 1000), marks=pytest.mark.exhaustive)])
def test_nothing_starts_early_runs_twice_or_is_held_up_without_cause_and_no_failure_ends_green(
    is_chain, seeds
):
    tally = Counter()
    for seed in seeds:
        try:
            tally += Game(seed, is_chain).play()
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {error}") from error
    assert tally.keys() == {"Completed", "Failed", "Stopped", "passed_over", "held", "skip", "from_"}
    assert min(tally.values()) >= 5, tally
