import json
from itertools import chain

import pytest
import yaml
from lupa.lua51 import LuaRuntime

from tests.support import ROOT, manifest, printed, until
from tests.support.cluster import JOBS, held

ARGO = yaml.safe_load((ROOT / "integrations/argocd/argocd-cm.yaml").read_text())["data"]
TRUE = {"command": ["true"]}


def apply(ns, document):
    """As Flux and Argo CD do."""
    path = f"{JOBS}/namespaces/{ns.name}/batchjobs/{document['metadata']['name']}?fieldManager=git&force=true"
    return ns.cluster.call("APPLY", path, document)


def test_applying_a_finished_job_again_or_removing_its_stop_runs_nothing_and_shows_no_drift(ns):
    done, halted = manifest(TRUE, "done"), manifest(held(), "halted")
    for document in (done, halted):
        apply(ns, document)
    ns.running("halted")
    apply(ns, halted | {"metadata": {"name": "halted", "annotations": {"batchline.dev/stop": "true"}}})
    before = {name: ns.finished(name) for name in ("done", "halted")}
    for _ in range(10):
        answers = [apply(ns, document) for document in (done, halted)]
    ns.run("afterwards", TRUE)  # The operator has seen all that came before this.
    assert {name: ns.status(name) for name in before} == before
    assert [len(ns.pods(name)) for name in before] == [1, 1]
    assert [(each["spec"], each["metadata"]["generation"]) for each in answers] == [
        (done["spec"], 1),
        (halted["spec"], 1),
    ]
    assert (
        ns.kubectl("diff", "--server-side", "--field-manager=git", "-f-", stdin=json.dumps(done)).stdout == ""
    )


def test_with_rerun_on_change_a_new_commit_runs_a_new_instance(ns):
    def commit(text):
        script = 'ls "$BATCHLINE_WORK_DIR"; touch "$BATCHLINE_WORK_DIR/file"; echo "$0"'
        spec = {"command": ["sh", "-c", script], "args": [text], "rerunOnChange": True}
        job = apply(ns, manifest(spec, "migrate"))
        path, metadata = f"{JOBS}/namespaces/{ns.name}/batchjobs", job["metadata"]
        # Every version, as Flux may see any of them.
        versions = chain([job], ns.cluster.watch(path, metadata["resourceVersion"], seconds=300))
        own = (each for each in versions if each["metadata"]["uid"] == metadata["uid"])
        settled = next(each for each in own if health(each) != "Progressing")
        assert health(settled) == "Healthy", settled["status"]
        return settled["status"]

    first, second = commit("one"), commit("two")
    assert [printed(ns.joblog(status)) for status in (first, second)] == [["one"], ["two"]]
    assert first["instance"] != second["instance"]
    assert second["execution"] == 1
    assert commit("two") == second
    until(lambda: first["instance"] not in ns.on_volume("ls ../state"), "the old instance's records to go")
    assert second["instance"] in ns.on_volume("ls ../state")


def test_a_job_with_a_ttl_goes_and_a_wait_still_gets_its_result(ns):
    ns.submit("brief", held("exit 5", ttlSecondsAfterFinished=0, queue="gate"))
    waiter = ns.start_batchline("logs", "-f", "brief"), ns.start_batchline("wait", "brief")
    until(lambda: "gate" in waiter[1].stderr.readline(), "the wait to have found the job")
    ns.queues.submit("gate", {})
    until(lambda: "| up" in waiter[0].stdout.readline(), "the first line")
    ns.release("brief")
    assert [each.communicate() and each.returncode for each in waiter] == [0, 5]
    until(lambda: not ns.get("batchjobs", "brief"), "the job to go")


@pytest.mark.parametrize(("code", "passes"), [(0, True), (3, False)])
def test_helm_waits_for_a_job_and_passes_only_if_it_completes(ns, tmp_path, code, passes):
    name = f"helmed{code}"
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": name, "version": "1.0.0"}))
    (tmp_path / "templates/job.yaml").write_text(
        yaml.safe_dump(manifest({"command": ["sh", "-c", f"sleep 3; exit {code}"]}, name))
    )
    helm = ns.cluster.helm(
        "install",
        name,
        tmp_path,
        f"--namespace={ns.name}",
        "--wait",
        f"--timeout={180 if passes else 20}s",
        check=False,
    )
    assert (helm.returncode == 0) == passes, helm.stderr
    assert (ns.status(name) if passes else ns.finished(name))["endCode"] == code
    assert passes or name in helm.stderr


def lua(script, resource):
    """As Argo CD runs it: Lua 5.1, with the resource as `obj`, and without the string library."""
    runtime = LuaRuntime()
    runtime.globals().obj = runtime.table_from(resource, recursive=True)
    runtime.execute("string = nil; getmetatable('').__index = nil; io = nil; math = nil")
    return runtime.execute(script)


def health(resource):
    verdict = lua(ARGO[f"resource.customizations.health.batchline.dev_{resource['kind']}"], resource)
    assert isinstance(verdict.message, str)
    return verdict.status


def actions(resource):
    return yaml.safe_load(ARGO[f"resource.customizations.actions.batchline.dev_{resource['kind']}"])


def act(view, name, action):
    resource = view.get(view.plural, name)
    offered = [
        key for key, value in lua(actions(resource)["discovery.lua"], resource).items() if not value.disabled
    ]
    (script,) = (each["action.lua"] for each in actions(resource)["definitions"] if each["name"] == action)
    view.patch(
        view.plural, name, {"metadata": {"annotations": dict(lua(script, resource).metadata.annotations)}}
    )
    return sorted(offered)


@pytest.mark.parametrize("kind", ["job", "chain"])
@pytest.mark.exhaustive
def test_argo_cds_health_check_and_actions_for_a_run(ns, kind):
    view, name = ns.chains if kind == "chain" else ns, f"argo-{kind}"
    job = {"command": ["sh", "-c", "case $BATCHLINE_EXECUTION in 1) sleep 600;; 2) exit 3;; esac"]}
    seen = [health(view.submit(name, {"jobs": [{"name": "a", "job": job}]} if kind == "chain" else job))]
    view.running(name)
    seen.append(health(view.get(view.plural, name)))
    assert act(view, name, "stop") == ["force-stop", "stop"]
    for execution in (1, 2, 3):
        view.wait(name, lambda status, n=execution: status["execution"] == n and "completionTime" in status)
        seen.append(health(view.get(view.plural, name)))
        assert execution == 3 or act(view, name, "restart") == ["restart"]
    seen.append(health(view.patch(view.plural, name, {"spec": {"parameters": {"a": "b"}}})))
    view.wait(name, lambda status: status["observedGeneration"] == 2)
    seen.append(health(view.get(view.plural, name)))
    assert seen == [
        "Progressing",
        "Progressing",
        "Degraded",
        "Degraded",
        "Healthy",
        "Progressing",
        "Degraded",
    ]


def test_argo_cds_health_checks_for_schedules_and_queues(ns):
    def after(view, change):
        generation = view.patch(view.plural, "argo", {"spec": change})["metadata"]["generation"]
        view.wait("argo", lambda status: status["observedGeneration"] == generation)
        return health(view.get(view.plural, "argo"))

    made = [
        ns.queues.submit("argo", {}),
        ns.schedules.submit("argo", {"schedule": "0 0 29 2 *", "job": {"command": ["false"]}}),
    ]
    assert list(map(health, made)) == ["Progressing"] * 2
    assert [after(ns.queues, change) for change in ({}, {"hold": True})] == ["Healthy", "Suspended"]
    changes = [
        {},
        {"suspend": True},
        {"timeZone": "Mars"},
        {"timeZone": None, "schedule": None, "suspend": None},
    ]
    assert [after(ns.schedules, change) for change in changes] == [
        "Healthy",
        "Suspended",
        "Degraded",
        "Healthy",
    ]
    ns.batchline("submit", "--from", "argo")
    ns.schedules.wait("argo", lambda status: "lastRun" in status)
    assert after(ns.schedules, {}) == "Degraded"


def test_argo_cds_health_check_for_a_pool(ns):
    def once(condition):
        ns.kubectl("wait", f"--for=condition={condition}", "batchpool/argo", "--timeout=300s")
        return health(ns.get("batchpools", "argo"))

    assert [health(ns.pools.submit("argo", {"runners": {"min": 0}})), once("Ready")] == [
        "Progressing",
        "Healthy",
    ]
    edited = ns.patch("batchpools", "argo", {"spec": {"podTemplate": {"spec": {"activeDeadlineSeconds": 1}}}})
    assert [health(edited), once("Stalled")] == ["Progressing", "Degraded"]


def test_the_kustomize_example_builds_and_runs(own_ns):
    ns = own_ns
    built = ns.kubectl("kustomize", "integrations/kustomize/production").stdout
    assert "image: docker.io/library/python:3.13-slim" in built
    built = built.replace("docker.io/library/python:3.13-slim", ns.cluster.python_image)
    namespace, inside = built.split("---", 1)
    assert "kind: Namespace" in namespace
    ns.kubectl("apply", "-f-", stdin=inside.replace("namespace: billing", f"namespace: {ns.name}"))
    ns.batchline("submit", "--from", "billing", "--wait")
    ns.server()
    assert "| Billing europe for " in ns.batchline("logs", "billing").stdout
