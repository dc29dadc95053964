"""`batchline history --step`, from the operator's copier through a real server, once the runs are gone."""

import asyncio
import csv
import io
import json
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from batchline.flow.results import completed
from batchline.flow.usage import Usage
from batchline_operator.api.trail import TrailQuery
from batchline_operator.cli import step_history
from batchline_operator.control.resource import ScheduleOrigin
from batchline_operator.kube import claim_copier
from batchline_operator.remote import history, lookup
from tests.store.test_the_audit_trail import Operator
from tests.support.scripted_run import CRASH, ScriptedRun, job, step

MI = 2**20


def costing(result, mebibytes, limit, seconds=10, items=5000):
    return replace(result, usage=Usage(mebibytes * MI, 1.5, seconds, limit * MI, items))


@pytest.fixture
def shown(server, capsys, monkeypatch):
    async def nothing(*_):
        return []

    async def read(route, **query):
        yield server.ask(route, **query)[1]

    async def show(query, name, output):
        servers = {"default": SimpleNamespace(read=read)}
        session = SimpleNamespace(namespace="default", client=SimpleNamespace(get=nothing), servers=servers)
        with closing(history.History(query)) as runs:
            await history._add_trail(session, query, runs)
            assert await step_history.show(session, query, runs, name, output) == []
        return capsys.readouterr().out

    monkeypatch.setattr(claim_copier, "COPY_AFTER", timedelta())
    monkeypatch.setattr(lookup, "runs_from", nothing)
    return lambda name, step, output=None: asyncio.run(show(TrailQuery(name=name), step, output))


def test_each_execution_has_its_own_figures_and_limit_even_if_a_restart_came_before_the_copy(server, shown):
    def run():
        return replace(scripted.state.root, schedule=ScheduleOrigin("night", None, None))

    scripted, operator = ScriptedRun(job("a", "load")), Operator(server)
    scripted.end("a").reconcile().wait(10).end("load", costing(CRASH, 120, 128))
    operator.see(run())
    scripted.restart().reconcile().wait(4).end("load", costing(completed(), 300, 2048, 3.5, 700))
    operator.see(run()).copy().delete(run())
    assert [" ".join(line.split()) for line in shown("night", "load").splitlines()] == [
        "INSTANCE EXECUTION PHASE STARTED TOOK ITEMS ITEMS/S CPU PEAK MEMORY",
        "job-01234567 1 Failed (Exception) 2026-12-31 23:59:00Z 10s 5,000 500 1.50s 120Mi of 128Mi (93%)",
        "job-01234567 2 Completed 2026-12-31 23:59:10Z 3.50s 700 200 1.50s 300Mi of 2Gi (14%)",
    ]
    rows = list(csv.DictReader(io.StringIO(shown("job", "load", "csv"))))
    assert [(row["cause"], row["itemsPerSecond"], row["memoryLimitBytes"]) for row in rows] == [
        ("Exception", "500.0", str(128 * MI)),
        ("", "200.0", str(2048 * MI)),
    ]
    assert [each["execution"] for each in json.loads(shown("job", "a", "json"))] == [1]
    with pytest.raises(lookup.NotFoundError, match=r"step lod; did you mean load\? These have run: a, load"):
        shown("job", "lod")


def test_a_chains_step_is_named_with_its_job_and_partitions_share_their_duration(server, shown):
    pay = job(step("p", partitions={"count": 2, "parallelism": 2}))
    scripted = ScriptedRun({"jobs": [{"name": "pay", "job": pay}, {"name": "send", "job": {"run": "app"}}]})
    scripted.reconcile().wait(10).end("p.0", costing(completed(), 50, 256))
    scripted.end("p.1", costing(completed(), 70, 256)).run_to_end()
    other = scripted.state.jobs["job-pay"]
    other = replace(other, name="other-pay", uid="9876543210", owner=other.owner._replace(name="other"))
    other = other.with_status(other.status.with_changes(instance="other-pay-1", work_dir="other-1", audit=[]))
    Operator(server).see(scripted.state.root, *scripted.state.jobs.values(), other).copy()
    (row,) = json.loads(shown("job", "pay.p", "json"))
    figures = ("partitions", "seconds", "items", "itemsPerSecond", "cpuSeconds", "peakMemoryBytes")
    assert [row[key] for key in figures] == [2, 10, 10_000, 1000, 3, 70 * MI]
    assert [each["step"] for each in json.loads(shown("job", "send", "json"))] == ["main"]
    with pytest.raises(lookup.NotFoundError, match=r"as JOB\.STEP"):
        shown("job", "p")


def test_a_step_whose_run_was_deleted_under_it_is_lost(server, shown):
    running = ScriptedRun(job("a")).reconcile().state.root
    Operator(server).see(running).delete(running).copy()
    (row,) = json.loads(shown("job", "a", "json"))
    assert (row["phase"], row["cause"], "seconds" in row) == ("Failed", "Lost", False)
