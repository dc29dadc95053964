"""Runs are saved, deleted and created again, as by a backup tool."""

import json

import pytest

from tests.support import app, outcome, printed, until
from tests.support.loads import rows, steady

INSTANCE = "batchline.dev/instance"
COUNTER = app("""
    import batchline, time
    def main():
        job = batchline.context()
        note = job.work_dir / "note"
        print(job.checkpoint, note.exists() and note.read_text())
        note.write_text(job.step)
        job.commit("half")
        if job.execution == 1:
            raise SystemExit(3)
""")


def saved(view, name):
    def annotated():
        run = view.get(view.plural, name)
        return (
            run if run["metadata"].get("annotations", {}).get(INSTANCE) == run["status"]["instance"] else None
        )

    return until(annotated, f"{name}'s annotation")


def saved_when(ns, name, phase):
    """The job, once it has that phase and the claim knows so."""
    instance = ns.wait(name, lambda status: status["phase"] == phase)["instance"]

    def is_on_the_claim():
        record = ns.on_volume(f"cat ../state/{instance}/status.json || true")
        return record and json.loads(record)["body"]["status"]["phase"] == phase

    until(is_on_the_claim, "the status on the claim")
    return saved(ns, name)


def restore(view, run, name=None, **annotations):
    old = run["metadata"]
    metadata = {
        "name": name or old["name"],
        "labels": old.get("labels", {}),
        "annotations": old["annotations"] | annotations,
    }
    fields = {key: run[key] for key in ("apiVersion", "kind", "spec")}
    view.create(view.plural, metadata["name"], **fields, metadata=metadata)


def test_copies_start_nothing_and_resume_when_asked(own_ns):
    ns, chains = own_ns, own_ns.chains
    read = {"command": ["sh", "-c", 'cat "$BATCHLINE_WORK_DIR/note"']}
    chains.submit("night", {"jobs": [{"name": "load", "job": COUNTER}, {"name": "read", "job": read}]})
    ended = chains.finished("night")
    chain, job = saved(chains, "night"), saved(ns, "night-load")
    for run in (chain, job):
        path = f"../state/{run['status']['instance']}/status.json"
        until(
            lambda path=path: "failedStep" in ns.on_volume(f"cat {path} || true"), "the status on the claim"
        )

    # The folders are put aside, since those of a deleted run are removed.
    ns.on_volume("mkdir ../backup && mv ../state ../work ../backup")
    chains.delete(chains.plural, "night")
    ns.delete(ns.plural, "night-load")
    until(lambda: not ns.pods("night-load"), "the old pod to go")
    restore(ns, job, **{"batchline.dev/restart": "old"})
    restore(chains, chain)
    for status in (ns.finished("night-load"), chains.finished("night")):
        assert outcome(status)[:2] == ("Failed", "Lost")
        assert not status["restored"]["found"]
        assert "Restore the claim" in status["message"]

    ns.on_volume("rm -rf ../state ../work && mv ../backup/* ..")
    uid = ns.get(ns.plural, "night-load")["metadata"]["uid"]
    status = chains.wait("night", lambda status: [each["uid"] for each in status.get("jobs", [])] == [uid])
    assert (outcome(status), status["instance"]) == (outcome(ended), ended["instance"])
    assert (outcome(ns.status("night-load")), ns.pods("night-load")) == (outcome(job["status"]), [])

    chains.restart("night")
    assert chains.finished("night")["phase"] == "Completed"
    logs = [printed(ns.joblog(ns.status(name))) for name in ("night-load", "night-read")]
    assert logs == [["half main"], ["main"]]


@pytest.mark.exhaustive
def test_copies_of_completed_stopped_and_abandoned_jobs_keep_their_results(own_ns):
    ns = own_ns
    for name, spec in {"completed": {"command": ["true"]}, "stopped": steady(), "abandoned": COUNTER}.items():
        ns.submit(name, spec)
    ns.wait_for_output("stopped", "| 3")
    ns.annotate("stopped", stop="true")
    ns.finished("abandoned")
    ns.annotate("abandoned", abandon="true")
    originals = {name: saved_when(ns, name, name.title()) for name in ("completed", "stopped", "abandoned")}

    ns.on_volume("mkdir ../backup && mv ../state ../work ../backup")
    for name in originals:
        ns.delete(ns.plural, name)
    until(lambda: not any(map(ns.pods, originals)), "the old pods to go")
    for original in originals.values():
        restore(ns, original)
    ns.on_volume("rm -rf ../state ../work && mv ../backup/* ..")
    for name, original in originals.items():
        status = ns.wait(name, lambda status: status.get("restored", {}).get("found"))
        assert outcome(status) == outcome(original["status"])
        assert ns.pods(name) == []

    ns.restart("stopped")
    resumed = ns.finished("stopped")
    assert int(resumed["exitStatus"]) > 3
    assert rows(ns, resumed) == [*range(1, int(resumed["exitStatus"]) + 1)]
