"""The audit trail, from the operator's copier through a real server to `batchline history`."""

import asyncio
import csv
import errno
import io
import json
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count
from types import SimpleNamespace

import pytest
import yaml

from batchline.protocol import server_api
from batchline_operator.api.audit import Requester
from batchline_operator.api.status import Notice
from batchline_operator.api.trail import PurgeRequest, TrailBatch, TrailQuery, TrailRecord
from batchline_operator.cli.history import PRINTERS, parse_since
from batchline_operator.control.audit import trail
from batchline_operator.control.resource import ScheduleOrigin
from batchline_operator.kube import claim_copier
from batchline_operator.kube.audit_trail import TrailCopier
from batchline_operator.kube.cache import Caches, Key, key_of
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.remote.history import History
from batchline_operator.store.audit_trail import RESERVE, AuditTrail
from tests.store.steps import at_work
from tests.support.decisions import START
from tests.support.scripted_run import CRASH, ScriptedRun, as_chain, job
from tests.support.store_server import KEY

ASKER = Key("BatchSchedule", "default", "night")


class Operator:
    """A TrailCopier, with caches that the test fills. Its server is away while `is_away`."""

    def __init__(self, server):
        self.server, self.is_away, self.woken, self.claims_asked = server, False, set(), set()
        self._informers, self._versions = Informers(Caches(), self.woken), count(1)
        requests = SimpleNamespace(
            server_of=lambda _: None if self.is_away else server.process.pid, post=self._post
        )
        servers = SimpleNamespace(request_claim=self.claims_asked.add)
        self.copier = TrailCopier(
            SimpleNamespace(check_leading=lambda: None), self._informers, requests, servers
        )

    def see(self, *runs):
        for run in runs:
            cache = self._informers.for_kind(run.kind.name).cache
            before = cache.get(key_of(run))
            cache.put(replace(run, version=next(self._versions)))
            self.copier.note_pass(key_of(run), before, run)
        return self

    def delete(self, run):
        self._informers.for_kind(run.kind.name).cache.remove(replace(run, version=next(self._versions)))
        self.copier.note_gone(run)
        self.copier.note_pass(key_of(run), None, None)
        return self

    def copy(self):
        """Run the copier's passes that are due now."""
        key = Key(TrailCopier.work, "default")
        while (due := asyncio.run(self.copier.reconcile(key))) and due <= datetime.now(UTC):
            pass
        return self

    async def _post(self, _namespace, route, body):
        status, data = self.server.ask(f"operator/{route}", body, {server_api.KEY_HEADER: KEY})
        if status != 200:
            raise ServerError(data.decode(), status)
        return json.loads(data)


@pytest.fixture(autouse=True)
def _no_delay(monkeypatch):
    monkeypatch.setattr(claim_copier, "COPY_AFTER", timedelta())


def history(server, **query):
    """The executions and the defects that `batchline history` finds on the claim."""
    query = TrailQuery(**query)
    status, data = server.ask("audit", **query.to_json())
    assert status == 200, data
    with closing(History(query)) as found:
        for line in filter(None, data.split(b"\n")):
            found.add_line(line)
        return list(found.executions()), list(found.defects())


def stored(volume):
    return [
        line
        for path in sorted(volume.glob("audit/default/*.jsonl"))
        for line in path.read_text().splitlines()
    ]


def record(number, action, day=0, name="pay", execution=1, user=None, reason="", **fields):
    by = Requester(user=user, reason=reason) if user else None
    time, names = (
        START + timedelta(days=day),
        {"kind": "BatchJob", "name": name, "instance": f"{name}-00000000"},
    )
    return TrailRecord(
        id=f"{number}-0", time=time, action=action, execution=execution, by=by, **names, **fields
    )


def send(server, *records, **lines):
    return server.operator("audit", **TrailBatch(records=records, lines=lines).to_json())


def test_each_entry_is_stored_once_through_restarts_a_long_outage_and_a_deletion(server):
    run, operator = ScriptedRun(job("a"), a=CRASH), Operator(server)
    operator.see(run.state.root).copy().is_away = True
    for _ in range(20):
        operator.see(run.run_to_end().state.root).see(run.restart().state.root).copy()
    assert (len(run.status.audit), len(stored(server.volume))) == (30, 1)
    server.kill()
    Operator(server.start()).see(run.state.root).copy()
    assert history(server, name="job")[1] == ["The audit trail of job-01234567 lacks the entries #2 to #11."]
    operator.delete(run.state.root).is_away = False
    operator.copy()
    executions, defects = history(server, name="job")
    assert (len(stored(server.volume)), defects) == (42, [])
    assert [each.outcome.reason for each in executions] == ["Exception"] * 20 + ["Lost"]


def test_a_chain_is_not_deleted_until_the_claim_has_its_jobs_entries_and_their_notices_are_taken(server):
    run, operator = ScriptedRun(as_chain(job("a"))).run_to_end(), Operator(server)
    chain, child = run.state.chain, run.state.jobs["job-a"]
    notice = Notice.model_construct(id="1")
    operator.see(chain, child.with_status(child.status.with_changes(notices=[notice])))
    (blocker := server.volume / "audit").touch()
    assert not operator.copy().copier.may_delete(chain, ASKER)
    assert (operator.claims_asked, operator.copier.holds_up_deletions("default")) == ({"default"}, True)
    blocker.unlink()
    server.kill()
    server.start()
    assert ASKER in operator.copy().woken
    assert (len(stored(server.volume)), operator.copier.may_delete(chain, ASKER)) == (4, False)
    operator.woken.clear()
    assert (ASKER in operator.see(child).woken, operator.copier.may_delete(chain, ASKER)) == (True, True)
    assert not operator.copier.holds_up_deletions("default")


def test_a_torn_line_is_mended_a_damaged_one_is_reported_and_two_writers_do_no_harm(server):
    send(server, record(1, "Submit"))
    (path,) = server.volume.glob("audit/default/*.jsonl")
    path.write_bytes(path.read_bytes() + b'damaged\n{"id": "2-0", "action": "Stop", "inst')
    assert history(server)[1] == ["Lines of the audit trail that are damaged, and left out: 1."]
    records, other = [record(number, "Stop") for number in range(1, 30)], AuditTrail(server.volume, "default")
    with ThreadPoolExecutor() as threads:
        theirs = threads.submit(lambda: [other.store(TrailBatch(records=[each])) for each in records])
        assert [send(server, each) for each in records] == theirs.result() == [{}] * 29
    assert (len(stored(server.volume)), len(history(server)[0][0].requests)) == (30, 29)


def test_a_query_gives_whole_executions_of_only_this_namespace(serve):
    ours, theirs = serve(), serve("theirs")
    send(theirs, record(1, "Submit", name="secret", user="ana"))
    send(
        ours,
        record(1, "Submit", 0, user="bo", schedule="night"),
        record(2, "Stop", 2, user="ana", schedule="night"),
        record(3, "Restart", 5, execution=2, user="bo", schedule="night"),
        record("p", "Purge", 9, user="cy"),
        record(1, "Submit", 6, name="other", user="anabel", reason="ana", submitted_as="file"),
    )

    def found(**query):
        executions, defects = history(ours, **query)
        assert not defects
        return [" ".join([each.subject.name, *(r.action for r in each.requests)]) for each in executions]

    first, second, other = "pay Submit Stop Purge", "pay Restart", "other Submit"
    assert found() == [first, second, other]
    assert (
        found(name="night")
        == found(name="night", kind="BatchSchedule")
        == found(user="bo")
        == [first, second]
    )
    assert found(user="ana") == found(name="night", since=START + timedelta(days=8)) == [first]
    assert found(user="bo", since=START + timedelta(seconds=1)) == [second]
    assert found(name="file") == found(name="other-00000000", kind="BatchJob") == [other]
    assert found(name="secret") == found(name="pay", kind="BatchChain") == found(name="file", user="bo") == []
    assert [ours.ask("audit", since=bad)[0] for bad in ("yesterday", "2026-12-31T00:00:00")] == [400, 400]
    assert ours.ask("operator/audit", {})[0] == 403


def test_a_joblog_gets_each_message_once_and_a_purge_is_recorded_and_final(server):
    pod = at_work(server, chain="night", chain_execution=3, work="night-00000000")
    joblog = pod.task.joblog
    lines = [f"2026-12-31T23:59:0{n}.000Z (job) BLN1101I #{n} Stop asked for by ana." for n in (1, 2)]
    pod.log(0, "one\n")
    send(server, **{joblog: lines[1:]})
    send(server, **{joblog: [lines[0], lines[1].replace("asked for", "requested")]})
    pod.log(4, "two\n")
    assert (server.json("requests", joblog=joblog), server.joblog(pod.task)) == (lines, "one\ntwo\n")
    assert server.json("contents", joblog=joblog)["parts"] == {"": [8]}
    assert (
        f"{joblog}/requests.log"
        in zipfile.ZipFile(io.BytesIO(server.ask("zip", joblog=joblog)[1])).namelist()
    )

    by, never = Requester(user="cy", reason="full"), joblog.replace("execution.1", "execution.2")
    for _ in range(2):
        server.operator(
            "purging", **PurgeRequest(id="p", time=START, by=by, joblogs=[joblog, never]).to_json()
        )
    assert server.operator("remove", joblogs=[joblog]) == {}
    send(server, **{joblog: lines, never: lines})
    assert (server.json("executions"), list(server.volume.rglob("requests.log"))) == ([], [])
    assert len(stored(server.volume)) == 2
    for name, number in (("job", 1), ("night", 3)):
        (purge,) = history(server, name=name)[0][0].requests
        assert (purge.action, purge.execution, purge.joblog, purge.by) == ("Purge", number, joblog, by)


def test_on_a_full_volume_only_a_purge_may_use_the_reserve(server, monkeypatch):
    joblog, own = at_work(server).task.joblog, AuditTrail(server.volume, "default")
    send(server)

    def fsync(_):
        if (server.volume / "audit/default" / RESERVE).exists():
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    assert "No space" in own.store(TrailBatch(records=[record(1, "Submit")]))["pay-00000000"]
    own.record_purge(PurgeRequest(id="p", time=START, by=Requester(), joblogs=[joblog]))
    assert sum('"Purge"' in line for line in stored(server.volume)) == 1


def test_a_name_a_reason_and_a_parameter_stay_text_in_each_form(capsys):
    run = ScriptedRun(job("a", parameters={"p": "1\n\x1b[2J"}), a=CRASH).run_to_end().annotate(abandon="true")
    root, name, reason = (
        replace(run.state.root, schedule=ScheduleOrigin("night", "1", None)),
        "@SUM(A1)",
        '=1+1,"x"',
    )
    records = trail.records_of(root)
    records[0] = records[0].with_changes(by=Requester(user=name, reason=reason))

    def printed(form):
        with closing(History(TrailQuery(name="night"))) as found:
            for each in records:
                found.add_line(each.model_dump_json().encode())
            PRINTERS[form](found.executions())
        return capsys.readouterr().out

    (data,) = json.loads(printed("json"))
    assert [data] == yaml.safe_load(printed("yaml"))
    assert (data["phase"], data["reason"], data["parameters"]) == (
        "Abandoned",
        "Exception",
        {"p": "1\n\x1b[2J"},
    )
    assert data["requests"][0] == {
        "joblog": root.status.joblog,
        "time": "2026-12-31T23:59:00Z",
        "action": "Submit",
        "user": name,
        "reason": reason,
    }
    rows = list(csv.DictReader(io.StringIO(printed("csv"))))
    assert [(row["action"], row["cause"], row["user"], row["reason"]) for row in rows] == [
        ("Submit", "Exception", f"'{name}", f"'{reason}"),
        ("Abandon", "Exception", "", ""),
    ]
    assert printed(None).splitlines()[2:] == [
        r'    2026-12-31 23:59:00Z  Submitted by @SUM(A1). Reason: "=1+1,\"x\""',
        "    2026-12-31 23:59:00Z  Abandoned by an unknown user.",
        r'    Parameters: p="1\n\u001b[2J"',
    ]
    records.clear()
    assert json.loads(printed("json")) == yaml.safe_load(printed("yaml")) == []


def test_since_takes_a_date_a_time_or_a_duration():
    midnight = datetime(2026, 12, 31, tzinfo=UTC)
    assert {parse_since(each, START) for each in ("2026-12-31", "2026-12-31T01:00+01:00", "23h59m")} == {
        midnight
    }
