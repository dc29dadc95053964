"""When a namespace has its store server, what jobs are explained while it is away, and what it may remove."""

from dataclasses import replace
from datetime import timedelta

import pytest

from batchline.flow.results import Phase
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.api.run_status import RestoredFrom
from batchline_operator.control import names
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.pods.platform import Platform
from batchline_operator.control.resource import OwningChain
from batchline_operator.control.settings import ServerSettings
from batchline_operator.control.store_server import absence, network_policy, server_spec
from batchline_operator.control.store_server.decide import Observation, decide
from batchline_operator.control.store_server.objects import Claim, ServerPod
from batchline_operator.control.store_server.removals import (
    ExistingRuns,
    config_maps_used_by,
    instances_used_by,
    is_earlier_runner,
    nearly_full_warning,
)
from batchline_operator.server import identity
from tests.support.decisions import SETTINGS, START, new_job

CLAIM, THEN = Claim("default", "claim"), START.isoformat()
OWN, NEXT = ServerSettings(image="operator:1"), ServerSettings(image="operator:2")
RUNNING = {"running": {}}
NO_PULL = {"waiting": {"reason": "ImagePullBackOff", "message": "Back-off"}}
TAINTED = "0/1 nodes are available: 1 node(s) had untolerated taint {gpu: }."


def server(state=RUNNING, *, ready=True, deleted=False, unschedulable=None, pulling=None, last=None):
    """The pod that the operator makes, as Kubernetes then shows it."""
    settings = SETTINGS.model_copy(update={"joblogs": SETTINGS.joblogs.model_copy(update={"server": OWN})})
    made = server_spec.server_pod(
        CLAIM, settings, Platform(), "release", {names.TOKEN_KEYS_ANNOTATION: "{}"}, []
    )
    made["metadata"] |= {
        "namespace": "default",
        "uid": "u",
        "resourceVersion": "1",
        "creationTimestamp": THEN,
    }
    if deleted:
        end = START + timedelta(seconds=server_spec.GRACE_SECONDS)
        made["metadata"] |= {
            "deletionTimestamp": end.isoformat(),
            "deletionGracePeriodSeconds": server_spec.GRACE_SECONDS,
        }
    runs = state == RUNNING
    conditions = [
        {"type": "Ready", "status": str(runs and ready), "lastTransitionTime": THEN},
        {"type": "ContainersReady", "status": str(runs)},
    ]
    own = {"name": "server", "state": state, "lastState": {"terminated": last} if last else {}}
    made["status"] = {"phase": "Running" if runs or last else "Pending", "containerStatuses": [own]}
    if unschedulable is None:
        made["spec"]["nodeName"] = "node1"
    else:
        conditions = [{"type": "PodScheduled", "status": "False", "message": unschedulable}]
    if pulling:
        made["spec"]["ephemeralContainers"] = [container := server_spec.pull_container(NEXT)]
        made["status"]["ephemeralContainerStatuses"] = [{"name": container["name"], "state": pulling}]
    made["status"]["conditions"] = conditions
    return replace(ServerPod.from_manifest(made), spec_hash="")


def action(server, claim=CLAIM, settings=OWN, after=60, **observed):
    decision = decide(Observation(claim, server, settings, **observed), START + timedelta(seconds=after))
    return next((name for name in ("create", "pull", "force", "delete") if getattr(decision, name)), None)


def test_the_server_is_the_claims_first_consumer_and_then_stays():
    assert [action(None, replace(CLAIM, bound=False)), action(None), action(server())] == [
        "create",
        "create",
        None,
    ]
    assert action(None, None) is None


def test_the_server_is_not_pid_1_which_would_ignore_a_sigterm_while_it_starts():
    assert (
        server_spec.server_pod(CLAIM, SETTINGS, Platform(), "release", {}, [])["spec"][
            "shareProcessNamespace"
        ]
        is True
    )


@pytest.mark.parametrize("kept", [0, 100, -100])
def test_the_server_keeps_its_certificate_unless_that_is_damaged(tmp_path, kept):
    path = tmp_path / "server" / "default.claim" / "identity.pem"
    first = identity.load(path)[1]
    assert identity.load(path)[1] == first
    path.write_bytes(path.read_bytes()[:kept])
    assert identity.load(path)[1] == identity.load(path)[1] != first


def test_the_reason_that_the_server_cannot_keep_a_certificate_is_the_same_at_each_try(tmp_path):
    (tmp_path / "server").touch()
    path = tmp_path / "server" / "default.claim" / "identity.pem"
    with pytest.raises(NotADirectoryError) as caught:
        identity.load(path)
    assert str(caught.value).endswith(f"Not a directory: '{path}'")


def test_the_server_lets_a_deleted_claim_go_once_nothing_runs():
    going = replace(CLAIM, deleting=True)
    assert [action(server(), going, is_in_use=runs) for runs in (True, False)] == [None, "delete"]
    assert action(server({}, unschedulable=""), going, is_in_use=True) == "delete"
    assert action(None, going) is None


@pytest.mark.parametrize("found", [server(ready=False), server({}, deleted=True)], ids=["ran", "never-ran"])
def test_the_server_is_deleted_by_force_when_its_node_is_dead(found):
    assert [action(found, after=after) for after in (29, 30)] == [None, "force"]
    assert decide(Observation(CLAIM, found, OWN), START).wake_at == START + timedelta(seconds=30)


@pytest.mark.parametrize(
    "found",
    [
        server(deleted=True),
        server(NO_PULL),
        server({}, last={"exitCode": 1}),
        server({}, unschedulable="full"),
    ],
    ids=["draining", "pulling", "restarting", "waiting-for-an-autoscaler"],
)
def test_the_server_is_left_alone_while_kubernetes_works_on_it(found):
    assert action(found, after=3000) is None


def test_a_server_that_has_ended_or_is_tied_to_a_runner_is_made_again():
    tied = server({}, unschedulable="1 node(s) didn't match pod affinity rules")
    assert [action(tied, after=1), action(tied), action(replace(server(), has_ended=True))] == [
        None,
        "delete",
        "delete",
    ]


def test_an_upgrade_keeps_a_working_server_until_the_next_image_is_pulled():
    def upgrade(found, settings=NEXT, **observed):
        return action(found, settings=settings, spec_hash="next", **observed)

    stages = [server(), server(pulling=NO_PULL), server(pulling={"terminated": {"exitCode": 0}})]
    assert [upgrade(each, after=9000, pulling_since=START) for each in stages] == ["pull", None, "delete"]
    assert upgrade(server(), OWN) == upgrade(server(), cannot_pull=True) == "delete"
    assert upgrade(replace(server(), serves_runners=False)) == upgrade(server(NO_PULL)) == "delete"
    private = NEXT.model_copy(update={"image_pull_secrets": [{"name": "new"}]})
    assert [upgrade(stages[1], private, after=after, pulling_since=START) for after in (299, 300)] == [
        None,
        "delete",
    ]


def test_the_server_takes_over_a_jobs_tolerations_but_none_that_would_defeat_a_drain():
    gpu = {"key": "gpu", "operator": "Exists"}
    cordon = {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}
    assert server_spec.inheritable_tolerations([gpu, {"operator": "Exists"}, cordon, gpu]) == [gpu]
    stuck = server({}, unschedulable=TAINTED)
    assert action(stuck, tolerated=["gpu"]) == "delete"
    assert action(replace(stuck, tolerations=[gpu]), tolerated=["gpu"]) is None
    assert action(server(), tolerated=["gpu"]) is None


@pytest.mark.parametrize(
    ("found", "warning", "words", "timed"),
    [
        (None, "", "", False),
        (server(), "", "", False),
        (server({"waiting": {"reason": "ContainerCreating"}}), "", "", False),
        (server({}, unschedulable="pod has unbound immediate PersistentVolumeClaims"), "", "", False),
        (server({}, unschedulable=""), 'storageclass "absent" not found', "delete the unbound claim", True),
        (server({}, unschedulable="1 Insufficient cpu. preemption: 0/1"), "", "Insufficient cpu.", False),
        (server(NO_PULL), "", "operator:1 cannot be pulled", True),
        (server({}), "MountVolume.SetUp failed", "MountVolume", True),
        (server({}), "Multi-Attach error for volume", "Multi-Attach", False),
        (server({}, last={"exitCode": 137, "reason": "OOMKilled"}), "", "memory", False),
        (server(ready=False), "", "node1 is not responding", False),
        (server(deleted=True), "", "being replaced", False),
    ],
)
def test_only_a_fault_is_named_and_only_a_misconfiguration_is_timed(found, warning, words, timed):
    explained = absence.explain_pod(replace(CLAIM, bound=False), found, warning, START + timedelta(seconds=5))
    assert words in explained.cause
    assert bool(explained.cause) == bool(words)
    assert explained.timed == timed


def test_the_message_stays_the_same_while_the_cause_does():
    def quota(used):
        return Refusal(403, f"exceeded quota: q, requested: pods=1, used: pods={used}, limited: pods=2")

    explained = absence.explain_refusal("pod", quota(2))
    assert explained == absence.explain_refusal("pod", quota(3))
    assert "The quota has no room" in explained.cause
    assert not explained.timed
    assert absence.explain_refusal("pod", Refusal(403, "no PriorityClass with name x was found")).timed
    pulls = [server(NO_PULL), server({"waiting": {"reason": "ErrImagePull", "message": "refused"}})]
    assert len({absence.explain_pod(CLAIM, each, "", START) for each in pulls}) == 1


def test_the_namespaces_message_speaks_of_all_its_jobs():
    explained = absence.explain_pod(CLAIM, server(ready=False), "", START)
    rest = f"for the store server, the pod {names.SERVER}, whose node node1 is not responding."
    assert explained.cause == f"It waits {rest}"
    assert explained.namespace_cause == f"Jobs wait {rest}"


def policy(*types, selector=None, **rules):
    return {"spec": {"podSelector": selector or {}, "policyTypes": types, **rules}}


def selecting(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}


@pytest.mark.parametrize(
    ("policies", "expected"),
    [
        ([], []),
        ([policy("Ingress")], ["Ingress"]),
        ([policy("Ingress", "Egress")], ["Ingress", "Egress"]),
        ([policy("Ingress", "Egress", selector={"matchLabels": {"app": "web"}})], []),
        ([policy("Egress", selector=selecting("app", "NotIn", "web"))], ["Egress"]),
        ([policy("Egress", selector=selecting("app", "Exists"))], []),
        ([policy("Ingress", ingress=[{}])], []),
        ([policy("Ingress", ingress=[{"from": [{"podSelector": {}}]}])], []),
        ([policy("Ingress", ingress=[{"from": [{"namespaceSelector": selecting("team", "In", "a")}]}])], []),
        (
            [policy("Ingress", ingress=[{"from": [{"namespaceSelector": selecting("team", "In", "b")}]}])],
            ["Ingress"],
        ),
        (
            [policy("Egress", egress=[{"ports": [{"port": 53}, {"port": 8471, "protocol": "UDP"}]}])],
            ["Egress"],
        ),
        ([policy("Egress", egress=[{"ports": [{"port": 8000, "endPort": 9000}]}])], []),
        ([policy("Egress", egress=[{"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]}])], ["Egress"]),
    ],
)
def test_a_policy_is_suggested_only_for_a_direction_that_is_blocked_and_it_cures_that(policies, expected):
    def blocked(policies):
        return network_policy.blocked_directions(policies, {"team": "a"}, names.MANAGED, server_spec.LABELS)

    assert blocked(policies) == expected
    assert blocked([*policies, *map(network_policy.allow_policy, expected)]) == []


def run(name, phase, kind=JOB, owner=None):
    made = new_job(name=name, uid=f"{name:0<8}", kind=kind)
    return replace(made, status=made.status.with_changes(phase=phase), owner=owner)


def test_records_go_only_when_their_job_its_chain_and_its_pods_have():
    instances = {
        "gone-00000000": "gone-00000000",
        "a-a0000000": "a-a0000000",
        "b-00000000": "c-c0000000",
        "d-0": "d-0",
        "a-01d00000": "a-01d00000",
    }
    existing = ExistingRuns([run("a", Phase.FAILED), run("c", Phase.FAILED, kind=CHAIN)], ["d-0"])
    assert existing.orphans(instances) == ["gone-00000000", "a-01d00000"]


def test_a_work_folder_stays_while_any_job_that_shares_it_is_needed():
    instances = {"a-00000000": "chain-00000000", "b-00000000": "chain-00000000"}
    assert ExistingRuns([], ["a-00000000"]).orphans(instances) == []
    assert ExistingRuns().orphans(instances) == list(instances)


@pytest.mark.parametrize(("kind", "name"), [(JOB, "a"), (CHAIN, "chain")])
def test_a_run_whose_status_cannot_be_read_keeps_every_instance_that_may_be_its(kind, name):
    instances = {
        "a-0e0e0e0e": "chain-0e0e0e0e",
        "b-00000000": "chain-0e0e0e0e",
        "a-b-00000000": "a-b-00000000",
    }
    unreadable = replace(new_job(name=name, kind=kind), unreadable="status.phase: unknown")
    assert ExistingRuns([unreadable]).orphans(instances) == ["a-b-00000000"]
    joblog = f"app/2026-12-31/instance.{name}-0e0e0e0e/execution.1"
    assert ExistingRuns([unreadable]).joblogs_in_use([joblog]) == [joblog]


def test_a_restored_copy_keeps_the_instance_that_it_names():
    copy = replace(new_job(name="a"), annotations={names.INSTANCE_ANNOTATION: "a-01d00000"})
    bare = replace(
        copy,
        annotations={},
        status=copy.status.with_changes(
            restored=RestoredFrom(instance="a-01d00000", generation=1, found=False)
        ),
    )
    for each in (copy, bare):
        assert ExistingRuns([each]).orphans({name: name for name in ("a-01d00000", "a-02d00000")}) == [
            "a-02d00000"
        ]


def test_a_pod_names_its_folders_by_annotations_or_by_mounts():
    annotations = {names.INSTANCE_ANNOTATION: "a-1", names.WORK_ANNOTATION: "chain-1"}
    mounts = [{"subPath": path} for path in ("state/a-1", "work/chain-1", "joblogs/a/execution.1")]
    new = {"metadata": {"annotations": annotations}, "spec": {"containers": [{"volumeMounts": [{}]}]}}
    old = {"metadata": {}, "spec": {"containers": [{"volumeMounts": mounts}]}}
    assert instances_used_by(new) == instances_used_by(old) == {"a-1", "chain-1"}


def test_only_an_earlier_releases_runner_is_removed():
    def is_removed(name, made=-1):
        metadata = {"name": name, "creationTimestamp": (START + timedelta(seconds=made)).isoformat()}
        return is_earlier_runner({"metadata": metadata}, "batchline-runner-1111111111", START)

    assert is_removed("batchline-runner-0000000000")
    assert not is_removed("batchline-runner-2222222222", made=1)
    assert not is_removed("batchline-runner-1111111111")
    assert not is_removed("batchline-runner-spec-0000000000")
    volumes = [{"configMap": {"name": "a"}}, {"projected": {"sources": [{"configMap": {"name": "b"}}]}}, {}]
    assert config_maps_used_by({"spec": {"volumes": volumes}}) == {"a", "b"}


def test_no_joblog_of_an_active_job_or_chain_is_purged():
    runs = [run("a", Phase.RUNNING), run("b", Phase.FAILED), run("c", Phase.RUNNING, kind=CHAIN)]
    runs.append(run("d", Phase.COMPLETED, owner=OwningChain("c", "c0000000", "d")))
    joblogs = {name: f"app/2026-12-31/instance.{name}-{name}0000000/execution.1" for name in "abdef"}
    assert ExistingRuns(runs, ["e-e0000000"]).joblogs_in_use(joblogs.values()) == [
        joblogs[name] for name in "ade"
    ]


@pytest.mark.parametrize(("used", "inodes", "word"), [(89, 0, None), (90, 0, "space"), (1, 95, "inodes")])
def test_nine_tenths_is_nearly_full(used, inodes, word):
    warning = nearly_full_warning(
        {"usedBytes": used, "bytes": 100, "usedInodes": inodes, "inodes": 100 if inodes else 0}
    )
    assert word in warning if word else warning is None
