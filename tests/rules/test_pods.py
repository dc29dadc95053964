import random
import re

import pytest

from batchline.flow.attempts import Attempt
from batchline_operator.control import names
from batchline_operator.control.pods.platform import Platform
from batchline_operator.control.pods.pod_spec import CLAIM_AFFINITY, REQUIRED, runner_pod
from batchline_operator.control.settings import Settings
from tests.support.decisions import ADDRESS, SETTINGS, new_job, run_pass


def pod_spec(pinned=True, settings=SETTINGS, **spec):
    job, decision = run_pass(new_job(spec if spec.keys() & {"steps", "command"} else {"run": "app", **spec}))
    task = decision.pods.create[0]
    return runner_pod(
        job, job.spec.parsed, task, settings, Platform(), bundle="b", server=ADDRESS, pinned=pinned
    )["spec"]


def test_a_steps_settings_win_and_its_variables_and_template_add_to_the_jobs():
    step = {
        "name": "a",
        "run": "app",
        "image": "own",
        "env": [{"name": "B", "value": "step"}],
        "podTemplate": {"spec": {"hostname": "step"}},
    }
    spec = pod_spec(
        steps=[step],
        image="shared",
        serviceAccountName="shared",
        env=[{"name": "A", "value": "job"}, {"name": "B", "value": "job"}],
        podTemplate={"spec": {"hostname": "job", "subdomain": "job"}},
    )
    (runner,) = spec["containers"]
    assert (runner["image"], spec["serviceAccountName"]) == ("own", "shared")
    assert [variable["value"] for variable in runner["env"]] == ["job", "step", "/batchline/runner/token"]
    assert (spec["hostname"], spec["subdomain"]) == ("step", "job")


@pytest.mark.parametrize(
    ("spec", "pool", "tolerated"),
    [
        ({"run": "billing"}, "batch", "batch"),
        ({"command": ["payroll.pay"]}, "batch", "batch"),
        ({"run": "payroll.pay"}, "pay", None),
        ({"run": "payroll.pay:late"}, "pay", None),
        ({"run": "payroll.bank"}, "payroll", None),
        ({"run": "billing", "nodeSelector": {"pool": "own"}}, "own", "batch"),
        ({"run": "payroll.pay", "podTemplate": {"spec": {"nodeSelector": {"pool": "own"}}}}, "own", None),
    ],
)
def test_placement(spec, pool, tolerated):
    placement = {
        "default": {"nodeSelector": {"pool": "batch"}, "tolerations": [{"key": "batch"}]},
        "programs": [
            {"match": "payroll.pay", "nodeSelector": {"pool": "pay"}},
            {"match": "payroll.*", "nodeSelector": {"pool": "payroll"}},
        ],
    }
    built = pod_spec(settings=Settings.model_validate({**SETTINGS.to_json(), "placement": placement}), **spec)
    assert built["nodeSelector"] == {"pool": pool, "kubernetes.io/os": "linux"}
    assert built["tolerations"] == ([{"key": tolerated}] if tolerated else [])


def test_a_template_adds_to_the_pod_and_keeps_its_order():
    runner = {
        "name": "runner",
        "env": [{"name": "A", "value": "1"}],
        "volumeMounts": [{"name": "big", "mountPath": "/tmp"}],
    }
    template = {
        "containers": [{"name": "proxy", "image": "proxy"}, runner],
        "securityContext": {"runAsUser": 7, "fsGroup": None},
    }
    spec = pod_spec(podTemplate={"spec": template})
    assert [container["name"] for container in spec["containers"]] == ["proxy", "runner"]
    merged = spec["containers"][1]
    assert [variable["name"] for variable in merged["env"]] == ["A", "BATCHLINE_SECRETS_IN"]
    assert [mount["name"] for mount in merged["volumeMounts"] if mount["mountPath"] == "/tmp"] == ["big"]
    assert spec["securityContext"]["runAsUser"] == 7
    assert spec["securityContext"]["runAsNonRoot"]
    assert "fsGroup" not in spec["securityContext"]


def test_a_template_cannot_undo_pinning():
    template = {"spec": {"affinity": {"podAffinity": {REQUIRED: [{"topologyKey": "zone"}]}}}}
    assert pod_spec(podTemplate=template, workDirMode="Shared")["affinity"]["podAffinity"][REQUIRED] == [
        {"topologyKey": "zone"},
        CLAIM_AFFINITY,
    ]
    assert "affinity" not in pod_spec(pinned=False, workDirMode="Shared")
    assert "affinity" not in pod_spec(workDirMode="Copied")


def test_a_token_is_mounted_only_for_a_named_service_account():
    assert pod_spec()["automountServiceAccountToken"] is False
    assert "automountServiceAccountToken" not in pod_spec(serviceAccountName="loader")


def test_pod_names_are_valid_and_never_collide():
    dice, seen = random.Random(1), set()
    for number in range(2000):
        name = "a" + "".join(dice.choices(["a", "-a", ".a"], k=dice.randint(0, 31)))
        attempt = Attempt("s" * dice.choice([1, 63]), 1, number % 2, dice.choice([None, 9999]))
        pod = names.pod(new_job(name=name, uid=f"uid{number // 2}"), attempt)
        assert re.fullmatch(r"[a-z0-9][-a-z0-9]{0,61}[a-z0-9]", pod)
        seen.add(pod)
    assert len(seen) == 2000
