import json
from itertools import chain

import pytest
import yaml

from tests.support import manifest, printed, until
from tests.support.argo_scripts import health
from tests.support.cluster import JOBS, held
from tests.support.gitops_tools import annotated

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


def chart(folder, *documents):
    (folder / "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": "batch", "version": "1.0.0"}))
    (folder / "templates").mkdir()
    (folder / "templates/resources.yaml").write_text(yaml.safe_dump_all(documents))
    return folder


@pytest.mark.parametrize(("code", "passes"), [(0, True), (3, False)])
def test_helm_waits_for_a_job_and_passes_only_if_it_completes(ns, tmp_path, code, passes):
    name = f"helmed{code}"
    job = manifest({"command": ["sh", "-c", f"sleep 3; exit {code}"]}, name)
    helm = ns.cluster.helm(
        "install",
        name,
        chart(tmp_path, job),
        f"--namespace={ns.name}",
        "--wait",
        f"--timeout={180 if passes else 20}s",
        check=False,
    )
    assert (helm.returncode == 0) == passes, helm.stderr
    assert (ns.status(name) if passes else ns.finished(name))["endCode"] == code
    assert passes or name in helm.stderr


@pytest.mark.exhaustive
def test_helm_waits_for_every_kind_but_not_for_a_hook(ns, tmp_path):
    hook = annotated(manifest(held(), "helmed-hook"), {"helm.sh/hook": "pre-install"})
    documents = [
        manifest({"jobs": [{"name": "a", "job": TRUE}]}, "helmed", "BatchChain"),
        manifest({"job": TRUE}, "helmed", "BatchSchedule"),
        manifest({"hold": True}, "helmed", "BatchQueue"),
        manifest({"runners": {"min": 1}}, "helmed", "BatchPool"),
    ]
    ns.cluster.helm("install", "helmed", chart(tmp_path, hook, *documents), f"-n={ns.name}", "--wait")
    assert ns.chains.status("helmed")["phase"] == "Completed"
    assert ns.pools.status("helmed")["idle"] == 1
    assert "completionTime" not in ns.status("helmed-hook")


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


@pytest.mark.exhaustive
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
