"""Random flows with approvals, under random results, answers, stops, restarts and edits."""

import copy
import random
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace

import pytest

from batchline.flow import engine
from batchline.flow.guards import reached_only_through
from batchline.flow.results import Phase, completed, rejected, timed_out
from batchline_operator.api.annotation_keys import INSTANCE, STOP, RestartWith
from batchline_operator.api.saved_runs import FoundRun
from batchline_operator.control import restored_copies
from batchline_operator.control.approvals import open_questions
from batchline_operator.control.rerun_on_change import rerun_status
from batchline_operator.control.restart.next_execution import restarted_status
from batchline_operator.control.restart.refusals import RefusedError
from tests.support.approvals import answer_to, lists_of, random_edit, random_flow
from tests.support.decisions import spec_of
from tests.support.scripted_run import CRASH, STOPPED, ScriptedRun, as_chain, label

REFUSALS = [rejected("no"), timed_out("late")]


def reachable(plan, own_results):
    """Every node that starts for some choice of results, if the approval `ok` can have only these."""
    started, fired = (
        set(),
        plan.nodes.keys() - {"ok"} if completed("APPROVED") not in own_results else plan.nodes,
    )

    def is_refused(name, result):
        taken = [each.when for each in plan.nodes[name].transitions]
        return result in REFUSALS and result.exit_status not in taken

    def explore(results):
        refused = [name for name, result in results.items() if is_refused(name, result)]
        due = engine.evaluate(plan, engine.State(results, unroutable=refused, fired_stops=fired)).due
        started.update(due)
        for name in [each for each in due if each != "ok" or own_results][:1]:
            is_approval = plan.nodes[name].is_approval
            usual = (
                [completed("APPROVED"), *REFUSALS] if is_approval else [completed(), completed("A"), CRASH]
            )
            for result in own_results if name == "ok" else usual:
                explore(results | {name: result})

    explore({})
    return started


@pytest.mark.parametrize("seeds", [range(100), pytest.param(range(100, 1000), marks=pytest.mark.exhaustive)])
def test_the_guarded_nodes_are_those_that_no_choice_of_results_reaches(seeds):
    exact = guarding = 0
    for seed in seeds:
        plan = spec_of(random_flow(random.Random(seed), 6)).parsed.plan
        usable = reachable(plan, [completed("APPROVED"), *REFUSALS])
        for approved, own_results in ((True, REFUSALS), (False, [])):
            found = reached_only_through(plan, "ok", approved=approved) & usable
            guarded = usable - reachable(plan, own_results)
            assert found <= guarded, seed
            guarding, exact = guarding + bool(guarded), exact + bool(guarded and found == guarded)
    # It misses a node only if the way around is a transition that no result can match.
    assert exact > 0.97 * guarding > len(seeds) / 2


class Auditor:
    """Drives a run, and checks each start of a step by what the approver was shown, and what has run."""

    def __init__(self, dice, shape):
        self.dice, self.shape, self.specs = dice, shape, [random_flow(dice, 7)]
        self.guards, self.grants, self.changes = defaultdict(set), defaultdict(list), Counter()
        self.old_answers, self.checked, self.guarded_starts, self.version = [], 0, 0, 0
        self.retries = dice.choice([0, 1])
        self.run = ScriptedRun(self.versioned())
        self.note_guards()

    def versioned(self):
        """The current spec, in which each step gets the spec's number and the parameter as arguments."""
        spec = copy.deepcopy(self.specs[self.version])
        for step in (each for steps in (*lists_of(spec), spec["finally"]) for each in steps if "run" in each):
            step["args"] = [str(self.version), "$(params.limit)"]
            step["retry"] = {"limit": self.retries, "backoffSeconds": 0}
        own = {"rerunOnChange": True} if self.shape is dict else {}
        return {**self.shape(spec), "parameters": {"limit": "0"}, **own}

    @property
    def plan(self):
        return self.run.state.root.spec.parsed.plan

    def note_guards(self):
        for name in self.plan.approvals:
            self.guards[name] |= reached_only_through(self.plan, name, approved=True)

    def check_starts(self):
        for _, task in self.run.tasks[self.checked :]:
            if task.args[0] == str(self.version):
                self.note_guards()
            self.changes[label(task)] += 1
            for name in (name for name, guarded in self.guards.items() if label(task) in guarded):
                self.guarded_starts += 1
                assert any(
                    shown == list(task.args) and all(self.changes[n] == seen for n, seen in earlier.items())
                    for shown, earlier in self.grants[name]
                ), f"{label(task)} has started without the approval {name}"
        self.checked = len(self.run.tasks)

    def act(self):
        run, dice = self.run, self.dice
        if run.status.result:
            self.end_what_is_left()
            actions = [self.restart] * 5 + [self.edit, self.edit, self.answer_wrongly]
            actions += [self.rerun, self.restore, self.restart_and_edit] if self.shape is dict else []
        else:
            actions = [self.end_attempt] * 12 * bool(run.running) + [self.answer] * 12 * bool(self.questions)
            actions += [self.stop, self.answer_wrongly, self.edit, lambda: run.wait(600), self.restore]
        dice.choice(actions)()
        self.check_starts()

    @property
    def questions(self):
        return open_questions(self.run.status)

    def end_attempt(self):
        task = self.dice.choice(self.run.running)
        given = self.dice.choice([*[completed()] * 4, completed("A"), CRASH, CRASH])
        self.run.end(task, replace(given, outputs={"turn": str(self.changes[label(task)])}))

    def end_what_is_left(self):
        """An edit that fails an execution leaves its runners to be ended."""
        while self.run.running:
            self.run.end(self.run.running[0], STOPPED)

    def answer(self):
        question, approved = self.dice.choice(self.questions), self.dice.random() < 0.75
        earlier = {n: self.changes[n] for n in self.plan.nodes if question.name in self.plan.nodes_after(n)}
        for key, turn in question.approval.outputs.items():
            assert str(earlier[key.partition(".")[0]]) == turn
        if approved:
            self.grants[question.name].append(
                ([str(self.version), question.approval.parameters["limit"]], earlier)
            )
        self.old_answers.append(answer_to(question, user=f"user{len(self.old_answers)}"))
        self.run.annotate(answer=answer_to(question, approved=approved))
        assert question not in self.questions

    def answer_wrongly(self):
        """Approve a question that has had its answer. It is early for any later one."""
        if self.old_answers:
            self.run.annotate(answer=None).annotate(answer=self.dice.choice(self.old_answers))

    def stop(self):
        self.run.annotate(stop="true")

    def edit(self):
        """Edit the spec, or undo edits. It reaches an active run, as after the loss of its snapshot."""
        if self.version and self.dice.random() < 0.6:
            self.version = self.dice.randrange(self.version)
        else:
            self.specs.append(random_edit(self.dice, self.specs[self.version]))
            self.version = len(self.specs) - 1
        self.run.edit(self.versioned()).reconcile()

    def options(self):
        name, is_completed = self.dice.choice([*self.plan.nodes]), self.run.status.phase is Phase.COMPLETED
        ways = (
            [{"from": name}, {"only": [name]}]
            if is_completed
            else [{}, {}, {"from": name}, {"skip": [name]}, {"only": [name]}]
        )
        changed = {"parameters": {"limit": self.dice.choice("01")}} if self.dice.random() < 0.25 else {}
        return self.dice.choice(ways) | changed

    def note_restart(self, options, before):
        """A restart that repeats work after an approval uses that approval up."""
        named = options.get("only", [options["from"]] if "from" in options else [])
        repeated = {each for name in named for each in self.plan.with_nested_nodes(name)}
        for name, guarded in self.guards.items():
            if any(each in before.reached and before.reached[each].start_time for each in repeated & guarded):
                self.grants[name].clear()

    def restart(self):
        options, before = self.options(), self.run.status
        if self.run.restart(**options).status.execution != before.execution:
            self.note_restart(options, before)

    def restart_and_edit(self):
        """The edit comes before anything has begun, as while a job is queued."""
        options, root = self.options(), self.run.state.root
        with suppress(RefusedError):
            status = restarted_status(
                root.status, root.spec, RestartWith.model_validate(options), self.run.now
            )
            self.note_restart(options, root.status)
            self.run.state.annotate(root.with_status(status), {STOP: None})
            self.edit()

    def rerun(self):
        root = self.run.state.root
        if status := rerun_status(root):
            self.grants.clear()
            self.run.attempt_states.clear()
            self.run.state.annotate(root.with_status(status), {STOP: None})
            self.run.reconcile()

    def restore(self):
        """Put a restored copy of a job in its place, with the annotations that its original had."""
        root = self.run.state.root
        if self.shape is dict:
            found = FoundRun(saved=restored_copies.run_to_save(root))
            annotations = {**root.annotations, INSTANCE: root.instance}
            duplicate = replace(root, status=root.kind.status(), annotations=annotations)
            self.run.state.put(
                duplicate.with_status(restored_copies.restored_status(duplicate, found, self.run.now))
            )
            self.run.reconcile()


@pytest.mark.parametrize(
    ("shape", "seeds"),
    [
        (dict, range(30)),
        (as_chain, range(10)),
        pytest.param(dict, range(30, 600), marks=pytest.mark.exhaustive),
        pytest.param(as_chain, range(10, 150), marks=pytest.mark.exhaustive),
    ],
    ids=["jobs", "chains", "many jobs", "many chains"],
)
def test_nothing_that_an_approval_guards_starts_without_an_answer_for_exactly_that(shape, seeds):
    guarded_starts = 0
    for seed in seeds:
        auditor = Auditor(random.Random(seed), shape)
        try:
            auditor.check_starts()
            for _ in range(40):
                auditor.act()
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
        guarded_starts += auditor.guarded_starts
    assert guarded_starts > len(seeds) / 2
