"""Argo CD itself syncs Batchline's kinds from a Git server, with the settings in integrations/argocd."""

import shutil

import pytest

from tests.support import ROOT, argo_cd, manifest, printed, until
from tests.support.cluster import held
from tests.support.gitops_tools import annotated

TRUE, FALSE = {"command": ["true"]}, {"command": ["false"]}


@pytest.fixture
def app(argo, own_ns):
    app = argo_cd.Application(argo, own_ns.name, "application.yaml")
    app.manifest["spec"]["source"]["path"] = "batch"
    app.manifest["spec"]["destination"]["namespace"] = own_ns.name
    yield app
    app.delete()


def chain_of(job, name):
    return manifest({"jobs": [{"name": "a", "job": job}]}, name, "BatchChain")


def runs(ns):
    """What would differ if a run had been made or started again, or its spec had been edited."""
    return {
        run["metadata"]["name"]: {key: run["metadata"][key] for key in ("uid", "generation")}
        | {key: run["status"].get(key) for key in ("instance", "execution", "phase", "completionTime")}
        for run in ns.items("batchjobs") + ns.items("batchchains")
    }


def test_a_runs_health_follows_it_and_no_sync_runs_it_twice(app, own_ns):
    ns = own_ns
    job, chain = manifest(held(ttlSecondsAfterFinished=0), "job"), chain_of(held(), "chain")
    app.deploy(job, chain)
    for name in ("job", "chain-a"):
        until(lambda name=name: ns.get("batchjobs", name), name)
        ns.wait_for_output(name, "up")
    app.sync()
    app.shows("Progressing", job="Progressing", chain="Progressing")
    ns.release("job")
    app.shows("Progressing", job="Healthy", chain="Progressing")
    ns.release("chain-a")
    app.shows("Healthy", job="Healthy", chain="Healthy")
    assert ns.status("job")["keptFor"] == "Argo CD"

    failing = manifest(FALSE, "bad"), chain_of(FALSE, "worse")
    app.deploy(job, chain, *failing)
    app.shows("Degraded", job="Healthy", chain="Healthy", bad="Degraded", worse="Degraded")
    before = runs(ns)
    for options in ([], ["--prune"], ["--replace", "--assumeYes"]):
        app.sync(*options)
    ns.run("afterwards", TRUE)  # The operator has seen all that came before this.
    assert before.items() <= runs(ns).items()
    assert printed(ns.joblog(ns.status("job"))) == ["up"]

    app.deploy(job | {"spec": TRUE})
    shown = app.shows("Degraded", job="Degraded", chain=None, bad=None)
    assert shown["resources"][0]["health"]["message"].startswith("SpecChanged: ")
    assert runs(ns).keys() == {"job", "afterwards"}


def test_a_stop_survives_syncs_and_self_healing_until_a_restart(app, own_ns):
    ns = own_ns
    # Empty objects and lists look alike in Lua, so an action could change this spec.
    spec = {
        "command": ["sh", "-c", "echo up; [ $BATCHLINE_EXECUTION = 2 ] || sleep 600"],
        "parameters": {},
        "podTemplate": {"spec": {"tolerations": [], "securityContext": {}}},
    }
    names = ["command", "kubectl", "action"]
    documents = [*(manifest(spec, name) for name in names), chain_of(spec, "chain")]
    app.deploy(*(annotated(each, {"team": "a"}) for each in documents))
    for name in [*names, "chain-a"]:
        until(lambda name=name: ns.get("batchjobs", name), name)
        ns.wait_for_output(name, "up")
    assert app.offered("BatchJob", "action") == ["force-stop", "stop"]
    ns.batchline("stop", "command")
    ns.kubectl("annotate", "batchjob", "kubectl", "batchline.dev/stop=true")
    app.act("BatchJob", "action", "stop")
    app.act("BatchChain", "chain", "force-stop")
    app.shows("Degraded", **dict.fromkeys([*names, "chain"], "Degraded"))

    def annotations():
        found = [*(ns.get("batchjobs", name) for name in names), ns.get("batchchains", "chain")]
        return [run["metadata"]["annotations"] for run in found]

    before = runs(ns)
    app.deploy(*(annotated(each, {"team": "b"}) for each in documents))
    app.sync()
    ns.patch("batchjobs", "command", {"metadata": {"annotations": {"team": "c"}}})
    until(lambda: [each["team"] for each in annotations()] == ["b"] * 4, "Argo CD to undo the edit")
    assert [each["batchline.dev/stop"] for each in annotations()] == ["true", "true", "true", "force"]
    assert runs(ns) == before
    assert {(run["generation"], run["phase"]) for run in before.values()} == {(1, "Stopped")}

    assert app.offered("BatchChain", "chain") == ["restart"]
    for name in names:
        app.act("BatchJob", name, "restart")
    app.act("BatchChain", "chain", "restart")
    app.shows("Healthy")
    app.sync()
    assert [ns.status(name)["execution"] for name in [*names, "chain-a"]] == [2] * 4


def test_schedules_queues_and_pools_have_a_health_and_what_they_make_is_not_pruned(app, own_ns):
    ns = own_ns

    def deploy(schedule=(), queue=(), pool=()):
        job = {"command": ["sh", "-c", "[ $BATCHLINE_EXECUTION = 2 ]"], "queue": "queue"}
        app.deploy(
            manifest({"schedule": "0 0 29 2 *", "job": job, **dict(schedule)}, "schedule", "BatchSchedule"),
            manifest({"maxRunning": 2, **dict(queue)}, "queue", "BatchQueue"),
            manifest({"runners": {"min": 1, "max": 1}, **dict(pool)}, "pool", "BatchPool"),
        )

    deploy()
    app.shows("Healthy", schedule="Healthy", queue="Healthy", pool="Healthy")
    (runner,) = ns.runners("pool")
    ns.batchline("submit", "--from", "schedule")
    app.shows("Degraded", schedule="Degraded")
    (run,) = runs(ns)
    app.sync("--prune")
    assert (list(runs(ns)), list(ns.runners("pool"))) == ([run], [runner])
    ns.batchline("restart", run)
    app.shows("Healthy", schedule="Healthy")

    deploy({"suspend": True}, {"hold": True})
    app.shows("Suspended", schedule="Suspended", queue="Suspended", pool="Healthy")
    deploy({"timeZone": "Mars"}, pool={"podTemplate": {"spec": {"activeDeadlineSeconds": 1}}})
    app.shows("Degraded", schedule="Degraded", queue="Healthy", pool="Degraded")


def test_a_later_wave_waits_for_a_migration_and_not_for_its_last_result(app, own_ns):
    ns = own_ns

    def push(version, then):
        settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "shop"}}
        commit = app.push(
            manifest(held(then, rerunOnChange=True, parameters={"version": version}), "migrate"),
            annotated(settings | {"data": {"version": version}}, {"argocd.argoproj.io/sync-wave": "1"}),
        )
        until(lambda: ns.get("batchjobs", "migrate"), "the job")
        status = ns.wait("migrate", lambda status: status.get("phase") == "Running")
        until(lambda: [pod for pod in ns.pods("migrate") if pod["status"]["phase"] == "Running"], "its pod")
        meanwhile = deployed()
        ns.release("migrate")
        return status["instance"], meanwhile, app.outcome(commit)["phase"], deployed()

    def deployed():
        return (ns.get("configmaps", "shop") or {}).get("data", {}).get("version")

    seen = [push("1", "exit 0"), push("2", "exit 3"), push("3", "exit 0")]
    assert [each[1:] for each in seen] == [
        (None, "Succeeded", "1"),
        ("1", "Failed", "1"),
        ("1", "Succeeded", "3"),
    ]
    assert len({each[0] for each in seen}) == 3


def test_a_hook_that_fails_runs_once_and_holds_back_the_rest(app, own_ns):
    ns = own_ns
    hook = annotated(manifest(FALSE, "check"), {"argocd.argoproj.io/hook": "PreSync"})
    outcome = app.outcome(app.push(hook, manifest(TRUE, "job")))
    assert (outcome["phase"], outcome.get("retryCount", 0)) == ("Failed", 0)
    assert list(runs(ns)) == ["check"]
    assert len(ns.on_volume("ls -d check/*/instance.*").split()) == 1
    app.deploy(hook | {"spec": TRUE}, manifest(TRUE, "job"))
    app.shows("Healthy", job="Healthy")


def test_a_run_with_not_submitter_needs_the_controllers_name(app, argo, own_ns):
    ns, name = own_ns, argo.user("argocd-application-controller")
    steps = [{"name": "sign-off", "wait": {"approval": {"notSubmitter": True}}}, {"name": "refund", **TRUE}]
    job = manifest({"steps": steps}, "refund")
    outcome = app.outcome(app.push(job))
    assert outcome["phase"] == "Failed"
    assert f"batchline.dev/submitted-by: {name}" in outcome["message"]
    app.deploy(annotated(job, {"batchline.dev/submitted-by": name}))
    ns.wait("refund", lambda status: status.get("approvals"))
    app.act("BatchJob", "refund", "stop")
    app.shows("Degraded")
    app.act("BatchJob", "refund", "restart")  # Argo CD's server does this, and it may not approve.
    ns.wait("refund", lambda status: status["execution"] == 2 and status.get("reason") == "Awaiting")
    ns.batchline("approve", "refund", "--yes")
    app.shows("Healthy")


def test_the_example_application_syncs_the_kustomize_example(argo, own_ns):
    ns, app = own_ns, argo_cd.Application(argo, "example", "application.yaml")
    copy = shutil.copytree(ROOT / "integrations/kustomize", app.repository.folder / "integrations/kustomize")
    repository, tag = ns.cluster.python_image.rsplit(":", 1)
    for path in (copy / "production").iterdir():
        text = path.read_text().replace("newTag: 3.13-slim", f"newName: {repository}, newTag: '{tag}'")
        path.write_text(text.replace(": billing\n", f": {ns.name}\n"))
    try:
        app.deploy()
        app.shows("Healthy", billing="Healthy")
        ns.batchline("submit", "--from", "billing", "--wait")
        assert "| Billing europe for " in ns.batchline("logs", "billing").stdout
        assert app.refresh()["sync"]["status"] == "Synced"
    finally:
        app.delete()
