"""A saved copy of a run is applied with a new UID and no status or owner, as a backup tool does."""

import json
from dataclasses import replace

import pytest

from batchline.flow.results import Phase, Reason
from batchline_operator.api.annotation_keys import ABANDON, INSTANCE, RESTART, RESTART_WITH, STOP
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.api.saved_runs import FoundRun, StepRecords
from batchline_operator.control import restored_copies
from batchline_operator.control.rerun_on_change import will_rerun
from batchline_operator.control.resource import OwningChain
from batchline_operator.local.state import LocalState
from tests.support.decisions import START, new_job, spec_of
from tests.support.scripted_run import CRASH, STOPPED, ScriptedRun, as_chain, job, step

ABC = job("a", "b", "c")


def saved(run):
    return restored_copies.run_to_save(replace(run, entry=run.owner and run.owner.entry))


def copy_of(run, **annotations):
    return replace(
        run,
        uid=f"copy{run.uid}",
        generation=1,
        status=run.kind.status(),
        owner=None,
        entry=run.owner and run.owner.entry,
        annotations={**run.annotations, INSTANCE: run.instance, **annotations},
    )


def restored(copy, original, **more):
    """`original` is the run as the claim has it."""
    status = restored_copies.restored_status(copy, FoundRun(saved=saved(original), **more), START)
    return replace(copy, status=copy.kind.status.model_validate(status.to_json()))


def lost(copy):
    return replace(copy, status=restored_copies.not_found_status(copy, START))


def load_into(scripted, *runs):
    """The same scripted run, holding only these runs and with nothing started so far."""
    scripted.state, scripted.script, scripted.tasks, scripted.running = LocalState(), {}, [], []
    scripted.attempt_states.clear()
    for run in runs:
        scripted.state.put(run)
    return scripted.reconcile()


def restored_job(scripted, original=None, **steps):
    root = scripted.state.root
    records = {name: StepRecords(execution=numbers[0], since=numbers[1]) for name, numbers in steps.items()}
    return load_into(scripted, restored(copy_of(root), original or root, steps=records))


def restored_chain(scripted, original=None, without=()):
    chain, jobs = scripted.state.chain, list(scripted.state.jobs.values())
    chain = restored(copy_of(chain), original or chain, jobs=list(map(saved, jobs)))
    owned = []
    for each in (restored(copy_of(each), each) for each in jobs if each.name not in without):
        chain = replace(chain, status=restored_copies.chain_status_with_job(chain, each, START))
        owned.append(replace(each, owner=OwningChain(chain.name, chain.uid, each.entry)))
    return load_into(scripted, chain, *owned)


def is_ready(status):
    return next(each.status for each in status.conditions if each.type == "Ready") == "True"


ENDINGS = {
    Phase.COMPLETED: lambda spec: ScriptedRun(spec).run_to_end(),
    Phase.FAILED: lambda spec: ScriptedRun(spec, b=CRASH).run_to_end(),
    Phase.ABANDONED: lambda spec: ScriptedRun(spec, b=CRASH).run_to_end().annotate(abandon="true"),
    Phase.STOPPED: lambda spec: ScriptedRun(spec).end("a").annotate(stop="true").end("b", STOPPED),
}
KINDS = pytest.mark.parametrize(
    ("spec", "restore"), [(ABC, restored_job), (as_chain(ABC), restored_chain)], ids=["job", "chain"]
)


@KINDS
@pytest.mark.parametrize("phase", ENDINGS)
def test_a_copy_takes_up_its_result_and_starts_nothing(spec, restore, phase):
    scripted = ENDINGS[phase](spec)
    before, instance = scripted.outcome, scripted.status.instance
    restore(scripted)
    assert (scripted.status.phase, scripted.outcome, scripted.status.instance) == (phase, before, instance)
    assert (scripted.tasks, is_ready(scripted.status), scripted.refusal) == ([], phase is Phase.COMPLETED, "")


@KINDS
@pytest.mark.parametrize("phase", [Phase.FAILED, Phase.STOPPED])
def test_a_restart_goes_on_with_the_old_records_and_work_folder(spec, restore, phase):
    scripted = ENDINGS[phase](spec)
    old = scripted.task("b")
    restore(scripted).restart().run_to_end()
    assert (scripted.ran, scripted.status.phase) == ("b c", Phase.COMPLETED)
    assert (scripted.task("b").instance, scripted.task("b").since) == (old.instance, 1)
    assert scripted.task("b").work == scripted.task("c").work == old.work


@KINDS
def test_a_copy_of_an_active_run_fails_and_a_restart_goes_on(spec, restore):
    scripted = restore(ScriptedRun(spec).end("a"))
    assert (scripted.outcome[:2], scripted.tasks) == (("Failed", "Lost"), [])
    assert "still active" in scripted.status.message
    assert (scripted.restart().run_to_end().ran, scripted.task("b").since) == ("b c", 1)


def test_steps_that_began_after_the_status_was_saved_keep_their_records():
    scripted = ScriptedRun(ABC)
    early = scripted.state.root
    restored_job(scripted.end("a").end("b"), early, a=(1, None), b=(1, None), c=(1, 1)).restart().run_to_end()
    # The store answers an attempt with any earlier result from `since` on that is not accounted for.
    assert [(task.since, list(task.accounted)) for _, task in scripted.tasks] == [(1, [])] * 3


def test_a_restart_that_the_status_missed_gets_no_second_use_of_its_number_or_an_old_checkpoint():
    scripted = ScriptedRun(ABC, b=CRASH).run_to_end()
    early = scripted.state.root
    restored_job(scripted.restart(from_="b"), early, a=(1, None), b=(2, 2))
    assert scripted.status.execution == 2
    assert scripted.tasks == []
    assert "last restart" in scripted.status.message
    task = scripted.restart().task("b")
    assert task.attempt.execution == 3
    assert task.since == 2
    assert task.has_checkpoint


def test_a_completed_step_that_began_again_unseen_takes_a_decision():
    scripted = ScriptedRun(ABC, c=CRASH).run_to_end()
    early = scripted.state.root
    restored_job(scripted.restart(from_="a"), early, a=(2, None), b=(1, None), c=(1, None)).restart()
    assert scripted.tasks == []
    assert "name a in `skip`" in scripted.refusal


def test_records_with_no_readable_status_still_count():
    root = ScriptedRun(ABC).end("a").state.root
    for status in (None, {"phase": "Unheard of"}):
        found = FoundRun(saved=saved(root).with_changes(status=status), steps={"a": StepRecords(execution=1)})
        copy = copy_of(root)
        scripted = load_into(
            ScriptedRun(ABC), replace(copy, status=restored_copies.restored_status(copy, found, START))
        )
        assert (scripted.status.phase, scripted.tasks) == (Phase.FAILED, [])
        assert (scripted.restart().task("a").instance, scripted.task("a").since) == (root.instance, 1)


def test_completed_partitions_stay_completed():
    scripted = ScriptedRun(job(step("p", partitions={"count": 4, "parallelism": 2}))).end("p.0")
    assert restored_job(scripted, p=(1, None)).restart().run_to_end().ran == "p.1 p.2 p.3"


def test_a_chains_job_that_completed_after_the_chain_was_saved_is_not_run_again():
    scripted = ScriptedRun(as_chain(ABC))
    early = scripted.state.chain
    restored_chain(scripted.end("a").end("b"), early).restart().run_to_end()
    assert (scripted.ran, scripted.status.phase) == ("c", Phase.COMPLETED)


def test_a_chain_whose_restart_was_not_saved_goes_on_from_its_jobs():
    scripted = ScriptedRun(as_chain(ABC), b=[CRASH, 0], c=CRASH).run_to_end()
    early = scripted.state.chain
    restored_chain(scripted.restart().run_to_end(), early).restart().run_to_end()
    assert (scripted.ran, scripted.status.execution, scripted.status.phase) == ("c", 3, Phase.COMPLETED)


def test_a_chain_does_not_start_a_job_afresh_whose_copy_is_missing():
    scripted = ScriptedRun(as_chain(ABC))
    early = scripted.state.chain
    restored_chain(scripted.end("a").end("b"), early, without=["job-b"]).restart()
    assert scripted.tasks == []
    assert "name b in `from`" in scripted.refusal


def test_a_job_whose_spec_is_later_than_its_status_is_not_restarted_by_that():
    scripted = ScriptedRun(as_chain(ABC), a=CRASH).run_to_end()
    chain, early = scripted.state.chain, scripted.state.jobs["job-a"]
    copy = restored(copy_of(scripted.restart().state.jobs["job-a"]), early)
    chain = restored(copy_of(chain, **{RESTART: "1"}), chain, jobs=[saved(early)])
    chain = replace(chain, status=restored_copies.chain_status_with_job(chain, copy, START))
    assert (
        load_into(scripted, chain, replace(copy, owner=OwningChain(chain.name, chain.uid, "a"))).tasks == []
    )
    assert scripted.restart().run_to_end().ran == "a b c"


def test_a_chain_takes_no_job_of_another_instance():
    scripted = ScriptedRun(as_chain(ABC)).run_to_end()
    copy = restored(copy_of(scripted.state.jobs["job-a"]), scripted.state.jobs["job-a"])
    other = replace(scripted.state.chain, status=scripted.status.with_changes(instance="job-ffffffff"))
    assert restored_copies.chain_status_with_job(other, copy, START) is None


@pytest.mark.parametrize("on_the_claim", [True, False])
def test_old_requests_on_a_copy_ask_for_nothing(on_the_claim):
    scripted = ScriptedRun(ABC, b=CRASH).run_to_end()
    copy = copy_of(
        scripted.state.root, **{RESTART: "old", RESTART_WITH: json.dumps({"from": "a"}), STOP: "true"}
    )
    load_into(scripted, restored(copy, scripted.state.root) if on_the_claim else lost(copy))
    assert (scripted.status.execution, scripted.tasks) == (1, [])
    assert scripted.annotate(restart="new").run_to_end().ran == ("b c" if on_the_claim else "a b c")


@pytest.mark.parametrize("spec", [ABC, as_chain(ABC)], ids=["job", "chain"])
def test_a_copy_says_when_the_claim_has_nothing_and_goes_on_looking(spec):
    original = ScriptedRun({**spec, "ttlSecondsAfterFinished": 0}).run_to_end().state.root
    copy = copy_of(original)
    copy = replace(copy, status=restored_copies.waiting_status(copy, "No server.", START))
    assert copy.status.reason == Reason.WAITING
    assert not is_ready(copy.status)
    copy = lost(replace(copy, annotations={}))  # As when Git's manifest is applied over it.
    assert copy.status.phase == Phase.FAILED
    assert not is_ready(copy.status)
    assert "Restore the claim" in copy.status.message
    assert (
        restored_copies.not_found_status(copy, START)
        == restored_copies.waiting_status(copy, "No server.", START)
        == copy.status
    )
    assert not restored_copies.is_asked_to_run(copy, START)
    assert restored_copies.run_to_save(copy) is None
    assert (restored_copies.original_to_find(copy), restored_copies.instance_to_annotate(copy)) == (
        original.instance,
        None,
    )
    copy = restored(copy, original)
    assert is_ready(copy.status)
    assert restored_copies.original_to_find(copy) is None
    assert restored_copies.instance_to_annotate(copy) == original.instance


def test_a_copy_that_found_nothing_runs_when_asked_and_shares_no_records():
    scripted = ScriptedRun(ABC).run_to_end()
    instance, copy = scripted.status.instance, lost(copy_of(scripted.state.root))
    assert restored_copies.is_asked_to_run(replace(copy, annotations={RESTART: "now"}), START)
    load_into(scripted, copy).restart()
    assert (restored_copies.original_to_find(scripted.state.root), scripted.task("a").instance) == (
        None,
        "job-copy0123",
    )
    assert restored_copies.instance_to_annotate(scripted.state.root) == "job-copy0123" != instance


def test_an_abandoned_copy_that_found_nothing_stays_abandoned():
    copy = lost(copy_of(ScriptedRun(ABC, b=CRASH).run_to_end().state.root, **{ABANDON: "true"}))
    assert copy.status.phase is Phase.ABANDONED
    assert not restored_copies.is_asked_to_run(replace(copy, annotations={RESTART: "now"}), START)


def test_rerun_on_change_waits_for_an_edit_of_the_copy():
    spec = {"run": "app", "rerunOnChange": True}
    original = ScriptedRun(spec).run_to_end().state.root
    copy = restored(replace(copy_of(original), spec=spec_of({**spec, "args": ["2"]})), original)
    assert not will_rerun(copy, copy.status)
    assert not is_ready(copy.status)
    assert will_rerun(replace(copy, generation=2), copy.status)


@pytest.mark.parametrize("kind", [JOB, CHAIN])
@pytest.mark.parametrize("noted", ["other-01234567", "job-a-01234567", "job", "", "job-../../etc"])
def test_another_names_instance_makes_no_copy(kind, noted):
    assert (
        restored_copies.original_to_find(replace(new_job(kind=kind), annotations={INSTANCE: noted})) is None
    )


def test_the_annotation_follows_the_status_and_is_no_request():
    assert restored_copies.instance_to_annotate(new_job()) is None
    scripted = ScriptedRun(ABC)
    assert restored_copies.instance_to_annotate(scripted.state.root) == "job-01234567"
    scripted.annotate(instance="job-ffffffff")
    assert (restored_copies.original_to_find(scripted.state.root), scripted.refusal) == (None, "")
    assert restored_copies.instance_to_annotate(scripted.state.root) == "job-01234567"
    assert restored_copies.instance_to_annotate(scripted.annotate(instance="job-01234567").state.root) is None
    assert "did you mean" in scripted.annotate(instanse="x").refusal


def test_a_status_is_saved_at_each_step_and_ending_but_not_for_each_partition():
    scripted, seen = ScriptedRun(job(step("p", partitions={"count": 3}), "b"), b=CRASH), []
    for act in ("p.0", "p.1", "p.2", "b"):
        seen.append(restored_copies.save_fingerprint(scripted.state.root))
        scripted.end(act)
    seen.append(restored_copies.save_fingerprint(scripted.state.root))
    seen.append(restored_copies.save_fingerprint(scripted.annotate(abandon="true").state.root))
    assert [seen.index(each) for each in seen] == [0, 0, 0, 3, 4, 5]
