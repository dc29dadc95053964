import json

import pytest
from kubernetes.client import ApiException

from tests.support import manifest, outcome, scalars
from tests.support.endings import crash
from tests.support.invalid import CHAINS_REFUSED_AT_APPLY, REFUSED_AT_APPLY, REFUSED_BY_THE_OPERATOR


@pytest.mark.parametrize(("spec", "field"), REFUSED_AT_APPLY.values(), ids=REFUSED_AT_APPLY)
def test_the_api_server_refuses_it_and_names_the_field(ns, spec, field):
    with pytest.raises(ApiException) as raised:
        ns.submit("refused", spec)
    assert f"{field}:" in raised.value.reason or f'"{field}"' in raised.value.reason


@pytest.mark.parametrize("name", REFUSED_BY_THE_OPERATOR)
def test_the_operator_refuses_it_before_any_pod_and_names_the_field(ns, name):
    spec, field = REFUSED_BY_THE_OPERATOR[name]
    status = ns.run(name, spec)
    assert (outcome(status), ns.pods(name)) == (crash("InvalidSpec"), [])
    assert status["message"].startswith(f"{field}: ")


def test_a_name_too_long_for_a_label_is_refused_at_apply(ns):
    applied = ns.kubectl("apply", "-f-", stdin=json.dumps(manifest({"run": "app"}, "a" * 64)), check=False)
    assert "metadata.name" in applied.stderr
    assert "63" in applied.stderr


@pytest.mark.parametrize(("spec", "field"), CHAINS_REFUSED_AT_APPLY.values(), ids=CHAINS_REFUSED_AT_APPLY)
def test_the_api_server_refuses_a_chain_and_names_the_field(ns, spec, field):
    with pytest.raises(ApiException) as raised:
        ns.chains.submit("refused", spec)
    assert field in raised.value.reason


def test_kubectl_explains_a_field(cluster):
    assert "count as success" in cluster.kubectl("explain", "batchjob.spec.successCodes").stdout


def test_kubectl_reads_yaml_as_local_runs_do(cluster):
    read = cluster.kubectl("label", "--local", "-f-", "a=b", "-o=json", stdin=scalars.DOCUMENT)
    assert json.loads(read.stdout)["spec"] == scalars.SPEC
