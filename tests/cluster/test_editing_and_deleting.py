"""What happens to a run when it, or what it refers to, changes or goes while it runs."""

import json

import pytest

from tests.support import manifest, outcome, printed, until
from tests.support.cluster import AWAIT_RELEASE, held
from tests.support.cluster_pools import only_chaos_uses_a_pool

# It outlives a SIGTERM, as a step does that finishes the work in hand.
LINGERING = {"command": ["sh", "-c", f"trap '' TERM; echo up; {AWAIT_RELEASE}"]}
TRUE = {"command": ["true"]}


def as_chain(**jobs):
    return {"jobs": [{"name": name, "job": spec} for name, spec in jobs.items()]}


def lingering_pod(ns, job):
    until(lambda: ns.get("batchjobs", job), f"the job {job}")
    ns.wait_for_output(job, "| up")
    return ns.pod_name(job)


@pytest.mark.parametrize("kind", ["job", "chain"])
@only_chaos_uses_a_pool
def test_a_run_that_is_deleted_and_applied_again_waits_for_the_old_pod(either, kind):
    ns = either
    view, name = ns.chains if kind == "chain" else ns, f"again-{kind}"
    view.submit(name, as_chain(old=LINGERING) if kind == "chain" else LINGERING)
    pod = lingering_pod(ns, f"{name}-old" if kind == "chain" else name)
    view.delete(view.plural, name)
    view.submit(name, as_chain(new=TRUE) if kind == "chain" else TRUE)
    status = view.wait(name, lambda status: "phase" in status)
    assert status["phase"] == "Pending"
    assert status.get("reason") == "Waiting"
    assert pod in status["message"]
    assert [
        each["metadata"]["name"] for each in ns.items("pods", f"?labelSelector=batchline.dev/{kind}={name}")
    ] == ([] if ns.is_pooled else [pod])
    ns.run_in(pod, "runner", "touch", "/tmp/go")
    assert view.finished(name)["phase"] == "Completed"


@only_chaos_uses_a_pool
@pytest.mark.exhaustive
def test_a_schedule_starts_nothing_while_a_deleted_run_of_its_own_is_ending(either):
    ns = either
    job = LINGERING | {"stopGracePeriodSeconds": 600}
    ns.schedules.submit("minutely", {"overlap": "Wait", "chain": as_chain(only=job)})
    ns.batchline("submit", "--from", "minutely")
    (run,) = ns.items("batchchains", "?labelSelector=batchline.dev/schedule=minutely")
    pod = lingering_pod(ns, f"{run['metadata']['name']}-only")
    ns.delete("batchchains", run["metadata"]["name"])
    ns.patch("batchschedules", "minutely", {"spec": {"schedule": "* * * * *", "chain": as_chain(only=TRUE)}})
    status = ns.schedules.wait("minutely", lambda status: "pending" in status or "lastTime" in status)
    assert "lastTime" not in status
    ns.run_in(pod, "runner", "touch", "/tmp/go")
    ns.schedules.wait("minutely", lambda status: "lastTime" in status)
    ns.delete("batchschedules", "minutely")


@only_chaos_uses_a_pool
def test_an_edit_to_source_from_reaches_only_the_next_execution(either):
    ns = either
    ns.create("configmaps", "code", data={"say.sh": "echo first"})
    source = {"sourceFrom": {"configMap": "code"}}
    saying = {"command": ["sh", "-c", 'sh "$BATCHLINE_SOURCE_DIR/say.sh"; [ "$BATCHLINE_EXECUTION" = 2 ]']}
    ns.submit(
        "edited", {**source, "reusePods": False, "steps": [{"name": "a", **held()}, {"name": "b", **saying}]}
    )
    ns.chains.submit("edited", as_chain(a=held(**source), b=saying | source))
    for job in ("edited", "edited-a"):
        lingering_pod(ns, job)
    ns.patch("configmaps", "code", {"data": {"say.sh": "echo second"}})
    for job in ("edited", "edited-a"):
        ns.release(job)
    for view, job in ((ns, "edited"), (ns.chains, "edited-b")):
        view.finished("edited")
        said = printed(ns.joblog(ns.status(job)))[-1:]
        view.restart("edited")
        view.finished("edited")
        assert said + printed(ns.joblog(ns.status(job))) == ["first", "second"]


@only_chaos_uses_a_pool
def test_a_chains_job_that_is_deleted_as_it_runs_is_made_again_only_by_from(either):
    ns = either
    ns.chains.submit(
        "holed", as_chain(load={"command": ["sh", "-c", 'echo up; sleep "$0"'], "args": ["600"]})
    )
    lingering_pod(ns, "holed-load")
    ns.delete("batchjobs", "holed-load")
    assert outcome(ns.chains.finished("holed"))[:2] == ("Failed", "Lost")
    ns.patch("batchchains", "holed", {"spec": as_chain(load=TRUE)})
    refused = ns.batchline("restart", "holed", check=False)
    assert refused.returncode == 252, refused.stderr
    assert "name load in `from`" in refused.stderr, refused.stderr
    ns.batchline("restart", "holed", "--from", "load", "--wait")


@only_chaos_uses_a_pool
def test_a_forced_stop_wins_over_a_restart_that_was_asked_while_stopping(either):
    ns = either
    ns.submit("bounced", LINGERING)
    lingering_pod(ns, "bounced")
    ns.batchline("stop", "bounced")
    restart = ns.start_batchline("restart", "bounced")
    until(
        lambda: "batchline.dev/restart" in ns.get("batchjobs", "bounced")["metadata"]["annotations"],
        "the request",
    )
    assert "Its restart is withdrawn" in ns.batchline("stop", "--force", "bounced").stdout
    assert "withdrawn" in restart.communicate(timeout=120)[1]
    assert restart.returncode == 252
    status = ns.wait("bounced", lambda status: "completionTime" in status)
    finished = [each["status"] for each in status["conditions"] if each["type"] == "Finished"]
    assert (outcome(status)[:2], status["execution"], finished) == (("Stopped", "Killed"), 1, ["True"])


@pytest.mark.exhaustive
def test_a_ttl_keeps_a_job_that_helm_manages_and_says_so(ns, tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": "kept", "version": "1.0.0"}))
    spec = TRUE | {"ttlSecondsAfterFinished": 0}
    (tmp_path / "templates/job.yaml").write_text(json.dumps(manifest(spec, "kept")))
    ns.cluster.helm("install", "kept", tmp_path, f"--namespace={ns.name}")
    first = ns.finished("kept")
    ns.submit("unmanaged", spec)
    until(lambda: not ns.get("batchjobs", "unmanaged"), "a job that ended later to go")
    ns.cluster.helm("upgrade", "kept", tmp_path, f"--namespace={ns.name}")
    assert (ns.status("kept"), first["keptFor"]) == (first, "Helm")
    assert "since Helm would create it again" in ns.batchline("status", "kept").stdout
    assert "Kept" in [event["reason"] for event in ns.events("kept")]
