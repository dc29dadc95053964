"""A run's status on the claim, on a real folder."""

import json

import pytest

from batchline_operator.api.saved_runs import SavedRun, StepRecords
from batchline_operator.server.reading.catalogue import Catalogue
from batchline_operator.server.reading.tree import Tree
from batchline_operator.store.saved_runs import SavedRuns

CHAIN = SavedRun(
    kind="BatchChain", name="c", instance="c-00000000", work="c-00000000", status={"execution": 1}
)
JOB = SavedRun(
    kind="BatchJob",
    name="c-a",
    instance="c-a-11111111",
    work=CHAIN.instance,
    entry="a",
    status={"execution": 2},
)


@pytest.fixture
def runs(tmp_path):
    runs = SavedRuns(tmp_path, "ours", "claim")
    for run in (CHAIN, JOB, JOB.with_changes(instance="c-a-22222222", work="c-99999999")):
        runs.save(run)
    return runs


def test_a_job_comes_with_what_its_records_show(runs, tmp_path):
    steps = tmp_path / "state" / JOB.instance / "steps"
    for name in (
        "plain/execution.1.attempt.1.json",
        "plain/execution.4.attempt.1.drafts/holder.json",
        "parts/0/checkpoint.1.json",
        "parts/7/checkpoint.2.json",
        "parts/7/execution.3.attempt.1.json",
        "parts/files.1/checkpoint.9.json",
    ):
        (steps / name).parent.mkdir(parents=True, exist_ok=True)
        (steps / name).touch()
    found = runs.find("BatchJob", JOB.instance)
    assert found.saved == JOB
    assert found.steps == {"plain": StepRecords(execution=1), "parts": StepRecords(execution=3, since=2)}


def test_a_chain_comes_with_its_own_jobs_even_if_its_status_was_never_saved(runs):
    found = runs.find("BatchChain", CHAIN.instance)
    assert (found.saved, found.jobs) == (CHAIN, [JOB])
    found = runs.find("BatchChain", "c-99999999")
    assert (found.saved.status, [job.instance for job in found.jobs]) == (None, ["c-a-22222222"])


def test_a_damaged_status_does_not_hide_the_run(runs, tmp_path):
    (tmp_path / "state" / JOB.instance / "status.json").write_text("{")
    assert runs.find("BatchJob", JOB.instance).saved == JOB.with_changes(status=None, entry=None)
    runs.save(JOB)
    assert runs.find("BatchJob", JOB.instance).saved == JOB


def test_nothing_is_found_of_another_kind_instance_or_namespace(runs, tmp_path):
    theirs = SavedRuns(tmp_path, "theirs", "claim")
    assert runs.find("BatchChain", JOB.instance) is runs.find("BatchJob", "c-a-33333333") is None
    assert theirs.find("BatchJob", JOB.instance) is theirs.find("BatchChain", CHAIN.instance) is None
    with pytest.raises(PermissionError):
        theirs.save(JOB)
    with pytest.raises(ValueError, match="not the name"):
        runs.save(JOB.with_changes(instance="../up"))


def test_a_restored_claims_folders_can_be_removed_only_once_a_run_has_taken_them_up(runs, tmp_path):
    restored, catalogue = SavedRuns(tmp_path, "ours", "new"), Catalogue(Tree(tmp_path), "ours", "new")
    assert (restored.find("BatchJob", JOB.instance).saved, catalogue.instances()) == (JOB, {})
    restored.save(JOB)
    restored.save(CHAIN)
    assert catalogue.instances() == {JOB.instance: CHAIN.instance, CHAIN.instance: CHAIN.instance}
    assert json.loads((tmp_path / "state" / JOB.instance / "status.json").read_text())["format"] == 1
    catalogue.remove_instance(CHAIN.instance)
    assert not (tmp_path / "state" / CHAIN.instance).exists()
