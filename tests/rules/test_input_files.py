"""A run that is submitted with files begins only once they are in its work_dir."""

from dataclasses import replace

import pytest

from batchline.flow.results import Phase
from batchline_operator.api.input_files import InputFile, fingerprint
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.control.chain import decide as chains
from batchline_operator.control.input_files import Arrival
from batchline_operator.remote.session import UserError
from batchline_operator.remote.uploading import check_same_files
from tests.support import outcome
from tests.support.decisions import START, asked, new_job, run_pass, spec_of
from tests.support.scripted_run import as_chain, job

FILE = InputFile(name="claims.gz", size=3, sha256="a" * 64)
OTHER = InputFile(name="claims.gz", size=3, sha256="b" * 64)
RECEIVED = Arrival(fingerprint([FILE]))


def spec_with(kind, file):
    flow = job("load", last=["tidy"])
    return {**(as_chain(flow) if kind is CHAIN else flow), "inputFiles": [file.to_json()]}


@pytest.fixture(params=[JOB, CHAIN], ids=["job", "chain"])
def run(request):
    return new_job(spec_with(request.param, FILE), kind=request.param)


def after_pass(run, arrival=None):
    arrival = arrival or Arrival()
    if run.kind is JOB:
        return run_pass(run, arrival=arrival)[0]
    return run.with_status(chains.decide(chains.Observation(run, run.spec, arrival=arrival), START).status)


@pytest.mark.parametrize("arrival", [Arrival(), Arrival(quiet_seconds=599), Arrival(fingerprint([OTHER]))])
def test_it_waits_for_its_own_files(run, arrival):
    run = after_pass(run, arrival)
    assert (run.status.phase, run.status.reached) == (Phase.PENDING, {})
    assert run.status.message == "It waits for `batchline submit` to send claims.gz."
    assert list(after_pass(run, RECEIVED).status.reached) == ["load"]


def test_it_says_why_the_server_cannot_take_them(run):
    assert after_pass(run, Arrival(trouble="It has no node.")).status.message.endswith("gz. It has no node.")


@pytest.mark.parametrize(
    ("requests", "arrival", "ending"),
    [
        ({"stop": "true"}, Arrival(), ("Stopped", "Requested")),
        ({}, Arrival(quiet_seconds=600), ("Failed", "StartFailed")),
    ],
)
def test_nothing_runs_without_them_not_even_finally_or_a_restart(run, requests, arrival, ending):
    run = after_pass(asked(after_pass(run), **requests), arrival)
    assert (outcome(run.status.to_json())[:2], run.status.reached) == (ending, {})
    assert [entry.action for entry in run.status.audit][-1] == "End"
    run = after_pass(asked(run, restart="1"))
    assert (run.status.execution, run.status.phase, run.status.reached) == (2, Phase.PENDING, {})
    assert list(after_pass(run, RECEIVED).status.reached) == ["load"]


def test_a_running_execution_does_not_wait_again_even_after_an_edit():
    run = after_pass(new_job(spec_with(JOB, FILE)), RECEIVED)
    edited = replace(run, spec=spec_of(spec_with(JOB, OTHER)))
    assert run_pass(edited, spec=run.spec)[0].status.reached == run.status.reached


@pytest.mark.parametrize("name", ["", ".", "..", "../x", "a/b", "/a", "a\n", "a\0b"])
def test_a_name_cannot_leave_work_dir(name):
    spec = {"run": "app", "inputFiles": [{**FILE.to_json(), "name": name}]}
    assert "spec.inputFiles[0].name" in str(spec_of(spec).parsed)


@pytest.mark.parametrize("name", ["a", ".env", "..a", "...", "März 2026 (1).csv", "-x"])
def test_any_other_name_will_do(name):
    spec = {"run": "app", "inputFiles": [{**FILE.to_json(), "name": name}]}
    assert spec_of(spec).parsed.input_files[0].name == name


def test_rerun_on_change_is_refused():
    assert "rerunOnChange: cannot go with --file" in str(
        spec_of({**spec_with(JOB, FILE), "rerunOnChange": True}).parsed
    )


@pytest.mark.parametrize("files", [[], [OTHER]])
def test_an_id_is_not_reattached_with_other_files(run, files):
    check_same_files(run, [FILE])
    with pytest.raises(UserError, match=r"submitted with other files. They differ in: claims.gz"):
        check_same_files(run, files)
