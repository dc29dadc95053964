"""What fe412b3 wrote opens under today's code. capture.py says how it was made."""

import json
import shutil
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

import jsonschema
import pytest
import yaml

from batchline.flow.results import Phase
from batchline.protocol.task import AttemptKey
from batchline_operator.api import crd
from batchline_operator.api.annotation_keys import BACKFILL, INSTANCE, RESTART
from batchline_operator.api.kinds import JOB, KINDS
from batchline_operator.api.saved_runs import FoundRun
from batchline_operator.api.store_messages import StoredAttempt
from batchline_operator.control import restored_copies
from batchline_operator.control.chain import decide as chains
from batchline_operator.control.job import observing
from batchline_operator.control.job.decide import Observation, decide
from batchline_operator.control.job.observing import StoreView
from batchline_operator.control.resource import Resource
from batchline_operator.control.schedule import decide as schedules
from batchline_operator.store import records
from tests.support import printed, released
from tests.support.decisions import SETTINGS
from tests.support.store_server import StoreServer, task_for

FOLDER = Path(__file__).with_name(released.COMMIT)
MANIFESTS = {each["metadata"]["name"]: each for each in json.loads((FOLDER / "resources.json").read_text())}
RUNS = {name: Resource.from_manifest(KINDS[each["kind"]], each) for name, each in MANIFESTS.items()}
JOBS = {name: run for name, run in RUNS.items() if run.kind is JOB}
NUMBERS, REJECTS = [*"0234578"], [1, 6]


@pytest.fixture
def server(tmp_path):
    shutil.copytree(FOLDER / "volume", tmp_path / "volume")
    with StoreServer(tmp_path, RUNS["chain"].namespace) as server:
        yield server


def played(job, server, mode="Copied"):
    """Take the job to its end with today's decisions, server and runners. Returns it, and what it printed."""
    lines = []
    for _ in range(100):
        now = datetime.now(UTC)
        store = StoreView(address=server.address, since=now, is_shared=mode == "Shared")
        wanted = observing.attempts_to_inspect(job, [], store, now)
        keys = [[AttemptKey(job.instance, attempt).to_json(), since] for attempt, since in wanted.items()]
        changes = server.operator("inspect", live=[], attempts=keys)["changes"]
        attempts = {
            AttemptKey.from_json(key).attempt: StoredAttempt.from_json(data) for _, key, data in changes
        }
        decision = decide(Observation(job, job.spec, store=replace(store, attempts=attempts)), SETTINGS, now)
        left = {key: value for key, value in job.annotations.items() if key not in decision.unannotate}
        job = replace(job, status=decision.status, annotations=left)
        if job.status.result and not decision.unannotate:
            return job, lines
        for task in decision.pods.create:
            lines += printed_by(server, replace(task, is_last=True))
    pytest.fail(f"it does not end: {job.status}")


def printed_by(server, task):
    runner = server.run(task)
    runner.process.wait(120)
    runner.observe()
    return printed((runner.folder / "stdout").read_text())


def move_checkpoint(volume, work_dir):
    """It names its writer's file by the whole path. That stays the same in a pod, but not in a test."""
    (path,) = volume.glob("state/stopped-*/steps/load/checkpoint.1.json")
    body = records.read(path, dict)
    body["loops"][0]["names"][1] = f"{work_dir}/numbers.jsonl"
    path.write_bytes(records.encode(body))


def restarted(job):
    return replace(job, annotations={**job.annotations, RESTART: "again"})


def items_in(rejects):
    return [json.loads(line)["item"] for line in rejects.read_text().splitlines()]


def undeclared(value, schema, path="status"):
    """The fields that the API server would drop."""
    if isinstance(value, list):
        return [field for item in value for field in undeclared(item, schema["items"], path)]
    if not isinstance(value, dict) or "properties" not in schema:
        return []
    known = schema["properties"]
    inner = [field for key in value.keys() & known for field in undeclared(value[key], known[key], key)]
    return inner + [f"{path}.{key}" for key in value.keys() - known.keys()]


@pytest.mark.parametrize("name", MANIFESTS)
def test_a_resource_parses_and_passes_todays_crd(name):
    run, manifest = RUNS[name], MANIFESTS[name]
    (version,) = yaml.safe_load(crd.files()[f"{run.kind.plural}.yaml"])["spec"]["versions"]
    schema = version["schema"]["openAPIV3Schema"]
    jsonschema.validate(manifest["status"], schema["properties"]["status"])
    assert run.unreadable == ""
    assert isinstance(run.spec.parsed, run.kind.spec)
    assert undeclared(manifest["status"], schema["properties"]["status"]) == []


@pytest.mark.parametrize("name", ["completed", "failed", "stopped"])
def test_a_finished_job_stays_as_it_was(name):
    job = JOBS[name]
    decision = decide(Observation(job, job.spec), SETTINGS, datetime.now(UTC))
    assert (decision.status, list(decision.pods.create), job.status.phase.value.lower()) == (
        job.status,
        [],
        name,
    )


def test_every_joblog_and_print_file_opens(server):
    assert {each["joblog"] for each in server.json("executions")} == {j.status.joblog for j in JOBS.values()}
    for job in JOBS.values():
        joblog, folder = job.status.joblog, FOLDER / "volume/joblogs" / job.status.joblog
        branches = server.json("contents", joblog=joblog)["parts"]
        served = [server.ask("text", joblog=joblog, branch=branch)[1] for branch in branches]
        assert sorted(served) == sorted(part.read_bytes() for part in folder.rglob("part.1.log")) != []
    assert server.ask("file", joblog=JOBS["completed"].status.joblog, path="report.txt") == (200, b"balanced")


@pytest.mark.parametrize("mode", ["Copied", "Shared"])
def test_the_stopped_job_resumes_from_its_checkpoint_with_its_files(server, mode):
    instance, ask = JOBS["stopped"].instance, {"command": ["printenv", "BATCHLINE_WORK_DIR"]}
    (work_dir,) = printed_by(server, task_for(ask, instance=instance, work=instance, work_dir_mode=mode))
    move_checkpoint(server.volume, work_dir)
    job, lines = played(restarted(JOBS["stopped"]), server, mode)
    assert (job.status.phase, lines) == (Phase.COMPLETED, ["item 6", "item 7", "item 8", "found a.0=once"])
    assert (server.volume / "work" / job.instance / "numbers.jsonl").read_text().split() == NUMBERS
    assert (
        items_in(server.volume / "joblogs" / job.status.joblog / "print.files/load.rejects.jsonl") == REJECTS
    )


def test_the_failed_job_goes_on_from_its_failure(server):
    job, lines = played(restarted(JOBS["failed"]), server)
    assert (job.status.phase, lines) == (Phase.COMPLETED, ["ran b 0", "found a.0=once b.0=onceonce"])


def test_the_steps_that_a_pod_went_on_to_are_not_run_again(server):
    assert [step.phase for step in JOBS["stretch"].status.steps] == [Phase.COMPLETED, Phase.RUNNING]
    job, lines = played(JOBS["stretch"], server)
    assert (job.status.phase, lines) == (Phase.COMPLETED, ["found a.0=once b.0=once c.0=once"])


def test_the_partitions_that_a_pod_had_reserved_run_once(server):
    before = JOBS["shares"].status.steps[0].partitions
    assert (before.completed_indexes, sorted(each.index for each in before.active)) == ("0", [1, 2])
    ended = {int(path.parent.name) for path in server.volume.glob("state/shares-*/steps/parts/*/*.json")}
    job, lines = played(JOBS["shares"], server)
    assert job.status.phase == Phase.COMPLETED
    assert ended >= {0, 1, 2}
    assert sorted(lines[:-1]) == [f"ran parts {index}" for index in range(8) if index not in ended]
    assert lines[-1] == "found " + " ".join(f"parts.{index}=once" for index in range(8))


def test_partitions_and_steps_of_which_the_status_has_heard_nothing_are_not_run_again(server):
    job, lines = played(replace(JOBS["completed"], status=JOB.status()), server)
    assert (job.status.phase, job.status.steps[0].partitions.completed, lines) == (Phase.COMPLETED, 2, [])


def test_the_chain_goes_on_to_its_next_job(server):
    second, lines = played(JOBS["chain-second"], server)
    seen = chains.Observation(RUNS["chain"], RUNS["chain"].spec, [JOBS["chain-first"], second])
    assert lines == []
    assert [each.entry for each in chains.decide(seen, datetime.now(UTC)).launches] == ["third"]


def test_the_schedule_does_not_fire_again():
    schedule = RUNS["daily"]
    decision = schedules.decide(schedules.Observation(schedule), schedule.status.last_success_time)
    assert schedule.status.to_json().items() <= decision.status.to_json().items()
    assert (decision.create, decision.events) == ([], [])


@pytest.mark.parametrize(("asked", "started"), [("2026-12-30..2026-12-31", []), ("2026-12-30 again", [30])])
def test_the_schedules_earlier_dates_are_backfilled_only_with_again(asked, started):
    schedule = replace(RUNS["daily"], annotations={BACKFILL: asked})
    seen = schedules.Observation(schedule, [RUNS["daily-20261231-2027"]])
    status = schedules.decide(seen, schedule.status.last_success_time).status
    assert [each.scheduled_date.day for each in status.active] == started
    assert (status.backfill.left_out, status.dates.result(date(2026, 12, 31))) == (
        0 if started else 2,
        Phase.COMPLETED,
    )


def test_a_copy_whose_status_never_reached_the_claim_repeats_nothing(server):
    job = JOBS["stretch"]
    copy = replace(job, uid="copy", status=JOB.status(), annotations={INSTANCE: job.instance})
    found = FoundRun.model_validate(server.operator("find", kind=JOB.name, instance=job.instance))
    copy = replace(copy, status=restored_copies.restored_status(copy, found, datetime.now(UTC)))
    copy, lines = played(restarted(copy), server)
    assert (copy.status.phase, lines) == (Phase.COMPLETED, ["found a.0=once b.0=once c.0=once"])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("stopped", ["item 6", "item 7", "item 8", "found a.0=once"]),
        ("chain", ["ran second 0", "found first.0=once second.0=onceonce"]),
    ],
)
def test_a_local_run_restarts(batchline, save, tmp_path, name, expected):
    shutil.copytree(FOLDER / "local", tmp_path / ".batchline")
    move_checkpoint(tmp_path / ".batchline", *tmp_path.glob(".batchline/work/stopped-*"))
    done = batchline("run", save(released.LOCAL[name]), "--restart")
    assert (done.returncode, printed(done.stdout)) == (0, expected), done.stderr
