"""What pods get from the chart and from their namespace, and what the doctor says of a platform."""

import asyncio
from types import SimpleNamespace

import pytest

from batchline_operator.api.kinds import POOL
from batchline_operator.api.validation import InvalidError, parse
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.pods.platform import GROUP_RANGES, USER_RANGE, Platform
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.pods.pod_spec import (
    SAFE_TO_EVICT,
    pool_pod,
    pool_settings_hash,
    runner_pod,
    trial_pod,
)
from batchline_operator.control.settings import Settings
from batchline_operator.control.store_server import server_spec
from batchline_operator.control.store_server.objects import Claim
from batchline_operator.kube.client import ApiError
from batchline_operator.kube.pod_admission import PodAdmission
from batchline_operator.remote.findings import Finding, Severity
from batchline_operator.remote.platform_checks import (
    RUNNER,
    SERVER,
    SHARED,
    examine_nodes,
    examine_pods,
    with_nfs_advice,
)
from tests.support.decisions import (
    ADDRESS,
    SETTINGS,
    START,
    begun,
    exited,
    new_job,
    pod_of,
    run_pass,
    spec_of,
)

CLAIM, PLAIN, LINUX = Claim("default", "claim"), Platform(), {"kubernetes.io/os": "linux"}
BUILT_IN = {"cpu": "10m", "memory": "128Mi"}
DEFAULTS = {
    "labels": {"team": "pay"},
    "annotations": {"owner": "ana"},
    "imagePullSecrets": [{"name": "registry"}],
    "resources": {"limits": {"cpu": 2}},
    "priorityClassName": "batch",
    "tolerations": [{"key": "batch", "operator": "Exists"}],
    "securityContext": {"runAsUser": 7, "runAsGroup": None},
}


def chart(defaults, **server):
    joblogs = SETTINGS.joblogs.to_json() | {"server": server}
    return parse(Settings, SETTINGS.to_json() | {"podDefaults": defaults, "joblogs": joblogs}, "")


def runner(settings=SETTINGS, platform=PLAIN, **spec):
    job, decision = run_pass(new_job({"run": "app", **spec}))
    task = decision.pods.create[0]
    return runner_pod(job, job.spec.parsed, task, settings, platform, bundle="b", server=ADDRESS, pinned=True)


def pools_runner(settings=SETTINGS, platform=PLAIN):
    spec, labels = spec_of({}, POOL).parsed, {"batchline.dev/pool": "p"}
    return pool_pod(spec, labels, CLAIM.reference, settings, platform, bundle="b", server=ADDRESS)


def server(settings=SETTINGS, platform=PLAIN):
    return server_spec.server_pod(CLAIM, settings, platform, "release", {}, [])


def trial(settings=SETTINGS, platform=PLAIN):
    return trial_pod(CLAIM, settings, platform, is_shared=True)


def resources(pod):
    return pod["spec"]["containers"][0]["resources"]


def platform_of(annotations=None, limits=(), quota=None):
    namespace = {"metadata": {"annotations": annotations or {}}}
    ranges, quotas = [{"spec": {"limits": list(limits)}}], [{"spec": quota or {}}]
    return Platform.of(namespace, ranges, quotas)


every_pod = pytest.mark.parametrize("build", [runner, pools_runner, server, trial])


@every_pod
@pytest.mark.parametrize(
    ("annotations", "ids"),
    [
        ({}, [65532, 65532, 65532]),
        ({USER_RANGE: "1000680000/10000"}, [1000680000, None, 1000680000]),
        ({USER_RANGE: "5000-5999", GROUP_RANGES: "7000/10,9000/10"}, [5000, None, 7000]),
        ({USER_RANGE: "0/10"}, [65532, 65532, 65532]),
        ({USER_RANGE: "many"}, [65532, 65532, 65532]),
    ],
)
def test_a_pod_runs_on_linux_as_the_user_that_its_namespace_assigns(build, annotations, ids):
    spec = build(platform=platform_of(annotations))["spec"]
    assert [spec["securityContext"].get(key) for key in ("runAsUser", "runAsGroup", "fsGroup")] == ids
    assert spec["nodeSelector"] == LINUX


@every_pod
def test_pod_defaults_reach_every_pod(build):
    pod = build(chart(DEFAULTS), platform_of({USER_RANGE: "5000/10"}))
    metadata, spec = pod["metadata"], pod["spec"]
    assert (metadata["labels"]["team"], metadata["annotations"]["owner"]) == ("pay", "ana")
    assert (spec["imagePullSecrets"], spec["priorityClassName"]) == ([{"name": "registry"}], "batch")
    assert DEFAULTS["tolerations"][0] in spec["tolerations"]
    assert resources(pod)["limits"] == {"cpu": 2}
    assert {"runAsUser": 7, "fsGroup": 5000, "runAsNonRoot": True}.items() <= spec["securityContext"].items()


def test_what_a_job_or_the_server_has_of_its_own_wins_and_lists_add_up():
    own = {"imagePullSecrets": [{"name": "own"}, {"name": "registry"}], "priorityClassName": "urgent"}
    template = {
        "metadata": {"labels": {"team": "own"}, "annotations": {SAFE_TO_EVICT: "true"}},
        "spec": {**own, "securityContext": {"runAsUser": 8}},
    }
    job = runner(chart(DEFAULTS), podTemplate=template)
    for spec in (job["spec"], server(chart(DEFAULTS, **own))["spec"]):
        assert own.items() <= spec.items()
    assert (job["metadata"]["labels"]["team"], job["spec"]["securityContext"]["runAsUser"]) == ("own", 8)
    assert job["metadata"]["annotations"][SAFE_TO_EVICT] == "true"
    meshed = chart({"labels": {"sidecar.istio.io/inject": "true"}})
    assert server(meshed)["metadata"]["labels"]["sidecar.istio.io/inject"] == "false"


def test_new_pod_defaults_outdate_the_server_and_the_pools_runners():
    def hashes(settings):
        return {
            server_spec.spec_hash(CLAIM, settings, ""),
            pool_settings_hash(spec_of({}, POOL), settings, ""),
        }

    assert not hashes(chart({"labels": {"team": "a"}})) & hashes(chart({"labels": {"team": "b"}}))


@pytest.mark.parametrize(
    ("own", "defaults", "requests", "limits"),
    [
        ({}, {}, BUILT_IN, None),
        ({"requests": {"cpu": 4}}, {}, {"cpu": 4, "memory": "128Mi"}, None),
        ({"limits": {"memory": "64Mi"}}, {}, {"cpu": "10m"}, {"memory": "64Mi"}),
        ({"limits": {"memory": "8Gi"}}, {"requests": {"memory": "1Gi"}}, {"cpu": "10m"}, {"memory": "8Gi"}),
        (
            {},
            {"limits": {"memory": "0.1G", "cpu": 2}},
            BUILT_IN | {"memory": "0.1G"},
            {"memory": "0.1G", "cpu": 2},
        ),
        ({"requests": {"cpu": 3}}, {"limits": {"cpu": "500m"}}, BUILT_IN | {"cpu": 3}, {"cpu": 3}),
        ({}, {"requests": {"cpu": 0, "memory": 0}}, {"cpu": 0, "memory": 0}, None),
    ],
)
def test_default_resources_never_contradict_a_steps_own(own, defaults, requests, limits):
    settings = chart({"resources": defaults})
    template = {"spec": {"containers": [{"name": "runner", "resources": own}]}}
    for found in map(resources, (runner(settings, resources=own), runner(settings, podTemplate=template))):
        assert (found["requests"], found.get("limits")) == (requests, limits)


def test_resources_for_the_whole_pod_or_malformed_ones_get_no_defaults():
    assert resources(runner(podTemplate={"spec": {"resources": {"limits": {"memory": "64Mi"}}}})) == {}
    malformed = {"containers": [{"name": "runner", "resources": {"limits": "1"}}], "tolerations": "all"}
    pod = runner(chart(DEFAULTS), podTemplate={"spec": malformed})
    assert (resources(pod), pod["spec"]["tolerations"]) == ({"limits": "1"}, "all")


def test_a_default_request_above_its_limit_is_refused():
    with pytest.raises(
        InvalidError, match=r"podDefaults.resources.requests.memory: is more than the limit, 1G"
    ):
        chart({"resources": {"requests": {"memory": "1Gi"}, "limits": {"memory": "1G"}}})


@pytest.mark.parametrize(
    ("facts", "kept"),
    [
        ({"limits": [{"type": "PersistentVolumeClaim", "max": {"storage": "1Ti"}}]}, "cpu memory"),
        ({"limits": [{"type": "Container", "default": {"memory": "64Mi"}}]}, "cpu"),
        ({"limits": [{"type": "Container", "maxLimitRequestRatio": {"cpu": 2}}]}, "memory"),
        ({"limits": [{"type": "Pod", "min": {"cpu": 1, "memory": "1Gi"}}]}, ""),
        ({"quota": {"hard": {"requests.cpu": 1}}}, "cpu memory"),
        ({"quota": {"scopes": ["NotBestEffort"]}}, ""),
        ({"quota": {"scopeSelector": {"matchExpressions": [{"scopeName": "NotBestEffort"}]}}}, ""),
    ],
)
def test_built_in_requests_give_way_to_the_namespaces_rules(facts, kept):
    assert list(resources(runner(platform=platform_of(**facts))).get("requests", {})) == kept.split()


def test_a_refused_runner_gives_up_as_little_as_it_can():
    pods = [runner(platform=each) for each in (PLAIN, *PLAIN.concessions())]
    assert [(SAFE_TO_EVICT in pod["metadata"]["annotations"], bool(resources(pod))) for pod in pods] == [
        (True, True),
        (False, True),
        (True, False),
        (False, False),
    ]


def admitted(send, answer_trial=lambda pod: pod):
    """The runner that `send` accepts, where GKE's group is served and a dry run gets that answer."""

    async def request(method, path, body=None, query=None):
        return answer_trial(body) if method == "POST" else {"metadata": {}, "items": []}

    async def sending(pod):
        return send(pod)

    admission = PodAdmission(SimpleNamespace(request=request), SETTINGS)
    return asyncio.run(admission.admit("default", lambda platform: runner(platform=platform), sending))


def refuse(pod):
    raise ApiError(403, "not with that")


def given_requests(pod):
    return {"spec": {"containers": [{"resources": {"requests": {"cpu": "500m", "memory": "2Gi"}}}]}}


@pytest.mark.parametrize(
    ("answer", "found"), [(lambda pod: pod, {"requests": BUILT_IN}), (given_requests, {}), (refuse, {})]
)
def test_on_gke_a_runner_gets_requests_only_if_a_dry_run_shows_that_the_cluster_gives_none(answer, found):
    assert resources(admitted(lambda pod: pod, answer)) == found


@pytest.mark.parametrize(
    ("is_refused", "lacking"),
    [
        (lambda pod: SAFE_TO_EVICT in pod["metadata"]["annotations"], "its safe-to-evict annotation"),
        (resources, "its default requests"),
    ],
)
def test_a_concession_is_logged_with_the_refusal(caplog, is_refused, lacking):
    name = admitted(lambda pod: refuse(pod) if is_refused(pod) else pod)["metadata"]["name"]
    assert caplog.messages == [f"default/{name} runs without {lacking}, after this refusal: not with that"]


def test_a_pod_that_its_kubelet_has_no_room_for_is_replaced():
    made = runner()
    made["metadata"] |= {"namespace": "default", "uid": "u", "resourceVersion": "1"}
    made["metadata"]["creationTimestamp"] = START.isoformat()
    pod = Pod.from_manifest(made | {"status": {"phase": "Failed", "reason": "OutOfmemory"}})
    job, decision = run_pass(begun(), pod)
    assert (job.status.result, decision.pods.delete) == (None, [pod])


@pytest.mark.parametrize(("retry", "attempts"), [({}, 1), ({"retry": {"limit": 1, "backoffSeconds": 0}}, 2)])
def test_a_step_that_node_pressure_kills_runs_again_only_if_asked(retry, attempts):
    job = begun({"run": "app", **retry})
    pod = pod_of(job, exit=exited(137), evicted=True, over=True, obstacle="The node was low on memory.")
    status = run_pass(job, pod)[0].status
    assert status.steps[0].attempts == attempts
    if not retry:
        assert "The node was low on memory. It was killed before it could stop" in status.message


def test_the_doctor_names_each_refusal_once_and_a_full_quota_is_only_a_warning():
    accepted = {RUNNER: runner(), SHARED: runner(platform=PLAIN.concessions()[0]), SERVER: server()}
    policy, quota = Refusal(422, "needs a\nteam"), Refusal(403, "exceeded quota: q")
    assert examine_pods(accepted).text == (
        "Runners and the store server are accepted, as user 65532. An autoscaler may evict a runner with "
        "workDirMode: Shared. By default a runner requests cpu 10m, memory 128Mi."
    )
    refused = examine_pods({SERVER: policy, RUNNER: policy, SHARED: quota})
    assert refused.text == "Kubernetes refuses the store server, a runner: needs a team."
    changes = [
        {},
        {RUNNER: policy},
        {SHARED: policy},
        {RUNNER: quota},
        {RUNNER: runner(platform=Platform(requests={}))},
    ]
    verdicts = [examine_pods(accepted | each).verdict.value for each in changes]
    assert verdicts == ["ok", "problem", "warning", "warning", "warning"]


def test_the_doctor_counts_the_linux_nodes_and_finds_pressure():
    def node(system, pressure="False"):
        metadata = {"name": system, "labels": {"kubernetes.io/os": system}}
        return {
            "metadata": metadata,
            "status": {"conditions": [{"type": "DiskPressure", "status": pressure}]},
        }

    assert examine_nodes([node("linux"), node("windows", "True")], {}) == Finding(
        Severity.OK, "Runners select kubernetes.io/os=linux, which is true of 1 of 2."
    )
    assert "No node has kubernetes.io/os=linux, pool=a" in examine_nodes([node("linux")], {"pool": "a"}).text
    assert examine_nodes([node("linux", "True")], {}).text.startswith("linux has DiskPressure.")


@pytest.mark.parametrize(
    ("source", "is_nfs", "cure"),
    [
        ({"provisioner": "ebs.csi.aws.com", "mountOptions": ["soft"]}, False, ""),
        ({"nfs": {}, "mountOptions": ["hard,lookupcache=positive"]}, True, ""),
        ({"provisioner": "efs.csi.aws.com"}, True, "storage class, add lookupcache=positive."),
        (
            {"provisioner": "file.csi.azure.com", "parameters": {"protocol": "nfs"}},
            True,
            "add lookupcache=positive.",
        ),
        (
            {"csi": {"driver": "nfs.csi.k8s.io"}, "mountOptions": ["noac", "soft,nolock"]},
            True,
            "remove soft, nolock.",
        ),
    ],
)
def test_the_doctor_reads_the_mount_options_of_nfs(source, is_nfs, cure):
    found = with_nfs_advice(Finding(Severity.OK, "Bound."), source)
    assert ("root_squash" in found.text, found.verdict is Severity.WARNING) == (is_nfs, bool(cure))
    assert found.cure.endswith(cure)
