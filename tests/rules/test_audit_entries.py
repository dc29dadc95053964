"""Which entries a run's audit trail gets, and what the claim and the joblogs are to have of them."""

import asyncio
import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from batchline.flow.results import completed
from batchline_operator.api.annotation_keys import RESTART, STOP, by_key
from batchline_operator.api.audit import AuditEntry, Changes, Requester
from batchline_operator.api.requesters import Statement, request_subject
from batchline_operator.api.trail import number_of
from batchline_operator.cli import logs
from batchline_operator.control.audit import entries, trail, wording
from batchline_operator.control.store_server.purges import purges_in
from batchline_operator.remote.execution_logs import Joblog
from batchline_operator.remote.joblog_reader import AttemptSpan
from batchline_operator.store import request_lines
from tests.support.decisions import START, begun, exited, new_job, pod_of, run_pass, spec_of
from tests.support.scripted_run import CRASH, STOPPED, ScriptedRun, as_chain, job

PAY = job("reconcile", "pay", parameters={"tolerance": "0"})


def ask(run, key, value, user, reason="", target=None, **more):
    """Make a request in a user's name, as the command does."""
    target = target or run.state.root
    changes = {key: value, **{f"batchline.dev/{k.replace('_', '-')}": v for k, v in more.items()}}
    subject = request_subject(key, target.uid, target.status.execution, changes)
    run.state.annotate(target, {**changes, by_key(key): str(Statement(user, reason, subject))})
    return run.reconcile()


def told(status):
    return [
        (each.action, each.execution, each.by.name if each.by else each.result.phase) for each in status.audit
    ]


@pytest.mark.parametrize("form", [dict, lambda spec: as_chain(spec) | {"parameters": spec["parameters"]}])
def test_a_stop_a_restart_and_an_abandon_are_each_recorded_once_with_their_changes(form):
    run = ask(ScriptedRun(form(PAY), pay=CRASH), STOP, "true", "ana", "wrong file").end("reconcile", STOPPED)
    options = '{"skip": "reconcile", "parameters": {"tolerance": "50"}}'
    ask(run, RESTART, "1", "bo", "agreed", restart_with=options).run_to_end().annotate(abandon="true").wait(
        60
    )
    assert told(run.status) == [
        ("Submit", 1, "an unknown user"),
        ("Stop", 1, "ana"),
        ("End", 1, "Stopped"),
        ("Restart", 2, "bo"),
        ("End", 2, "Failed"),
        ("Abandon", 2, "an unknown user"),
    ]
    assert run.status.audit[3].changes == Changes(skip=["reconcile"], parameters={"tolerance": "50"})
    assert [each.parameters["tolerance"] for each in run.status.audit if each.result] == ["0", "50"]
    assert len(trail.records_of(run.state.root)) == 6


def test_a_restart_or_abandon_that_waits_for_a_stop_comes_after_the_result():
    for request, action in (({"restart": "1"}, "Restart"), ({"abandon": "true"}, "Abandon")):
        run = ScriptedRun(PAY).annotate(stop="true").annotate(**request).annotate(stop="true")
        assert [each.action for each in run.status.audit] == ["Submit", "Stop"]
        run.end("reconcile", STOPPED)
        assert [each.action for each in run.status.audit] == ["Submit", "Stop", "End", action]
        assert run.status.audit[2].result.phase == "Stopped"


@pytest.mark.parametrize("seed", range(12))
def test_whatever_is_asked_each_execution_has_one_start_and_one_end(seed):
    dice, spec = random.Random(seed), job("a", "b", last=["z"])
    run, seen = ScriptedRun(as_chain(spec) if seed % 2 else spec), {}
    for _ in range(25):
        moves = [lambda: run.restart(), lambda: run.restart(from_="a"), lambda: run.annotate(stop="true")]
        moves += [lambda: run.end(run.running[0], dice.choice([completed(), CRASH]))] * 4 * bool(run.running)
        dice.choice(moves)()
        for each in filter(None, [run.state.chain, *run.state.jobs.values()]):
            seen.setdefault(each.name, {}).update({entry.id: entry for entry in each.status.audit})
    for each in filter(None, [run.state.chain, *run.state.jobs.values()]):
        found, last = list(seen[each.name].values()), each.status.execution or 1
        assert list(map(number_of, found)) == [*range(1, len(found) + 1)]
        assert [e.execution for e in found if e.action in ("Submit", "Restart")] == [*range(1, last + 1)]
        assert [e.execution for e in found if e.result] == [*range(1, last + bool(each.status.result))]


def test_a_chains_stop_is_its_users_in_the_job_too_but_nobody_elses_request_is():
    run = ask(ScriptedRun(as_chain(PAY)), STOP, "true", "ana")
    child = run.state.jobs["job-reconcile"]
    assert child.status.audit[-1].by == Requester(user="ana", through="chain/job")
    run.annotate(replace(child, managers={STOP: "kubectl-annotate"}), stop="force")
    forced = run.state.jobs["job-reconcile"].status.audit[-1]
    assert (forced.changes.force, forced.by) == (True, Requester(manager="kubectl-annotate"))


def test_rerun_on_change_goes_on_with_the_trail_in_a_new_instance():
    first = begun({"run": "app", "rerunOnChange": True, "parameters": {"n": "1"}})
    first = run_pass(first, pod_of(first, exit=exited(0, completed())))[0]
    edit = spec_of({"run": "app", "rerunOnChange": True, "parameters": {"n": "2"}})
    second = run_pass(replace(first, spec=edit, generation=2))[0]
    assert [(each.action, each.instance) for each in trail.records_of(second)] == [
        ("Submit", first.instance),
        ("End", first.instance),
        ("Submit", second.instance),
    ]
    assert second.status.audit[-1].changes == Changes(spec=True, parameters={"n": "2"})


def test_the_results_of_a_run_from_before_the_trail_are_recorded_too():
    run = ScriptedRun(PAY, reconcile=CRASH).run_to_end().restart().run_to_end()
    run.state.put(run.state.root.with_status(run.status.with_changes(audit=[])))
    before = trail.records_of(run.reconcile().state.root)
    assert [(each.execution, each.result.phase) for each in before] == [(1, "Failed"), (2, "Failed")]
    assert (run.status.audit, before[1].parameters) == ([], {"tolerance": "0"})
    after = trail.records_of(run.restart(skip="reconcile").run_to_end().state.root)
    assert [each.id for each in after[:2]] == [each.id for each in before]
    assert [(each.action, each.execution) for each in after[2:]] == [("Restart", 3), ("End", 3)]


def test_only_a_run_that_is_deleted_before_it_ends_is_lost():
    run = ScriptedRun(PAY)
    end = trail.batch_of_deleted(run.state.root, START).records[-1]
    assert (end.result.phase, end.result.reason, end.parameters) == ("Failed", "Lost", {"tolerance": "0"})
    assert trail.batch_of_deleted(run.run_to_end().state.root, START) == trail.batch_of([run.state.root])
    assert (trail.batch_of_deleted(new_job(), START).records, trail.fingerprint(new_job())) == ([], None)


def test_a_status_stays_small_and_keeps_what_later_entries_need():
    wide = {f"{'p' * 50}{number}": "x" * 100 for number in range(100)}
    run = ScriptedRun(job("a", parameters=wide), a=CRASH)
    for _ in range(12):
        run.run_to_end().restart()
    assert sum(len(each.model_dump_json()) for each in run.status.audit) <= entries.BYTES_IN_STATUS
    status, approval = run.status, AuditEntry(id="", time=START, action="Approve", instance="job")
    for _ in range(40):
        status = entries.with_entries(status, status, [approval])
    assert [each.action for each in status.audit] == ["End", "Restart", *["Approve"] * 28]
    assert number_of(status.audit[-1]) == 65


def test_a_restart_that_runs_no_step_is_in_the_joblog_that_failed():
    run = ScriptedRun(job("reconcile"), reconcile=CRASH).run_to_end()
    failed, before = run.status.joblog, trail.fingerprint(run.state.root)
    assert trail.lines_by_joblog(run.state.root) == {}
    ask(run, RESTART, "1", "bo", "agreed", restart_with='{"skip": "reconcile"}')
    assert trail.fingerprint(run.state.root) != before
    assert trail.lines_by_joblog(run.state.root)[failed] == [
        "2026-12-31T23:59:00.000Z (job) BLN1102I #3 Restarted as execution 2 by bo, with skip reconcile. "
        'Reason: "agreed"'
    ]


def test_a_chains_request_is_in_each_of_its_joblogs_once_and_is_sent_again_as_they_begin():
    run = ask(ScriptedRun(as_chain(PAY), reconcile=[CRASH, 0]).run_to_end(), RESTART, "1", "bo")
    before = trail.fingerprint(run.state.root)
    assert trail.fingerprint(run.end("reconcile").state.root) != before
    lines = trail.batch_of([run.state.chain, *run.state.jobs.values()]).lines
    assert {joblog: [line.split()[1:3] for line in own] for joblog, own in lines.items()} == {
        each.status.joblog: [["(chain)", "BLN1102I"]] for each in run.state.jobs.values()
    }


def test_users_text_cannot_leave_its_line_or_pass_for_something_else():
    by = Requester(claimed_user="x\x1b[2J", reason='ok" \u202e\u2028')
    changes = Changes(parameters={"a": "1, b=2\nBLN1104I"})
    entry = AuditEntry(
        id="7-0", time=START, action="Restart", instance="j", execution=2, by=by, changes=changes
    )
    assert wording.describe(entry) == (
        r'Restarted as execution 2 by an unknown user (claims to be x\x1b[2J), with a="1, b=2\nBLN1104I". '
        r'Reason: "ok\" \u202e\u2028"'
    )


def test_a_purge_is_a_users_only_with_the_policy_and_for_the_very_list_that_they_named():
    def requesters(text, *, has_policy=True):
        annotations = {"purge.batchline.dev/1": text, "purge-by.batchline.dev/1": 'ana\nfull\n["a"]'}
        fields = {
            "manager": "tool",
            "fieldsV1": {"f:metadata": {"f:annotations": {"f:purge.batchline.dev/1": {}}}},
        }
        found = purges_in({"annotations": annotations, "managedFields": [fields]})
        return [each.requester(has_policy=has_policy) for each in found]

    assert requesters('["a"]') == [Requester(user="ana", reason="full")]
    assert requesters('["a"]', has_policy=False) == [
        Requester(claimed_user="ana", manager="tool", reason="full")
    ]
    assert (requesters('["b"]'), requesters('{"purged": 1}')) == ([Requester(manager="tool")], [])


def test_a_chain_that_stops_because_its_job_was_stopped_names_who_did_that():
    run = ScriptedRun(as_chain(PAY))
    ask(run, STOP, "true", "ana", "late", run.state.jobs["job-reconcile"]).end("reconcile", STOPPED)
    (stop,) = (each for each in run.status.audit if each.action == "Stop")
    assert stop.by == Requester(user="ana", reason="late", through="job/job-reconcile")


def test_logs_puts_each_request_before_the_first_attempt_that_began_after_it(capsys):
    async def text(joblog, *_):
        yield f"from {joblog.entry}".encode()

    def at(second):
        return f"2026-12-31T23:59:0{second}.000Z"

    spans = [AttemptSpan(Joblog(n, n), "", "main", None, 0, 1, None, at(s)) for n, s in (("a", 1), ("b", 3))]
    submit, approve, abandon = (f"{at(second)} (chain) BLN1100I #{second} text" for second in (1, 2, 9))
    requests = request_lines.merged([abandon, submit], [approve, submit])
    asyncio.run(logs._print_spans(SimpleNamespace(text=text), spans, requests))
    printed = [submit, "==> a <==", "from a", approve, "==> b <==", "from b", abandon]
    assert capsys.readouterr().out.splitlines() == printed
