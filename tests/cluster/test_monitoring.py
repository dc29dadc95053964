import json
import re
import subprocess

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support import ROOT, until

FOLDER = ROOT / "charts/batchline/monitoring"
PANELS = json.loads((FOLDER / "dashboard.json").read_text())["panels"]
QUERIES = [target["expr"].replace("$namespace", ".*") for panel in PANELS for target in panel["targets"]]
ALERTS = yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"][0]["rules"]


@pytest.fixture
def promtool():
    if not (ROOT / ".tools/promtool").exists():
        pytest.skip("promtool is not installed")

    def promtool(*words, stdin=None):
        done = subprocess.run([ROOT / ".tools/promtool", *words], input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return promtool


@pytest.fixture(scope="module")
def samples(ns):
    ns.queues.submit("line", {})
    ns.pools.submit("invalid", {"podTemplate": {"spec": {"activeDeadlineSeconds": 1}}})
    ns.schedules.submit("stored", {"schedule": "0 0 29 2 *", "job": {"command": ["true"], "queue": "line"}})
    ns.submit("unlucky-name", {"command": ["false"]})
    ns.submit("stranded", {"command": ["true"], "queue": "absent", "lateAfterSeconds": 1})
    ns.batchline("submit", "--from", "stored", "--wait")
    ns.finished("unlucky-name")
    ns.pools.wait("invalid", lambda status: status.get("conditions"))
    ns.schedules.wait("stored", lambda status: "lastRun" in status)
    until(
        lambda: f'batchline_claim_used_bytes{{namespace="{ns.name}"}}' in ns.cluster.metrics(),
        "the claim's usage",
    )
    return [
        sample for family in text_string_to_metric_families(ns.cluster.metrics()) for sample in family.samples
    ]


def test_the_metrics_say_what_happened_and_name_no_run(ns, samples, promtool):
    def value(name, **labels):
        wanted = {"namespace": ns.name, **labels}.items()
        return sum(
            each.value
            for each in samples
            if each.name == f"batchline_{name}" and wanted <= each.labels.items()
        )

    assert value("runs", phase="Failed", reason="EndCode") == value("executions_total", phase="Failed") == 1
    assert value("execution_duration_seconds_count") == 2
    assert value("queue_wait_seconds_count", queue="line") == 1
    assert (value("queue_waiting", queue="absent"), value("queue_waiting", queue="line")) == (1, 0)
    assert (value("runs_late"), value("notices_unsent"), value("schedule_failed_dates")) == (1, 0, 0)
    assert (value("pool_stalled", pool="invalid"), value("pool_runners")) == (1, 0)
    assert 0 < value("claim_used_bytes") < value("claim_size_bytes")
    assert (value("store_server_up"), value("store_server_outdated")) == (1, 0)
    assert "unlucky-name" not in str(samples)
    promtool("check", "metrics", stdin=ns.cluster.metrics())


@pytest.mark.parametrize("query", [*QUERIES, *(alert["expr"] for alert in ALERTS)])
def test_a_query_uses_only_metrics_and_labels_that_exist(samples, query):
    names = set(re.findall(r"batchline_\w+", query))
    assert names <= {each.name for each in samples}
    used = {
        *re.findall(r"(\w+)=~?\"", query),
        *re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query))),
    }
    assert names
    assert used - {label for each in samples if each.name in names for label in each.labels} == set()


def test_the_chart_adds_a_monitor_alerts_and_a_dashboard_that_promtool_accepts(cluster, promtool, tmp_path):
    values = {
        "monitoring": {
            "serviceMonitor": True,
            "alerts": True,
            "dashboard": True,
            "labels": {"release": "stack"},
        }
    }
    rendered = cluster.helm(
        "template",
        "batchline",
        "charts/batchline",
        "-s",
        "templates/monitoring.yaml",
        f"--set-json={json.dumps(values)}",
    )
    dashboard, rules, service, monitor = sorted(
        yaml.safe_load_all(rendered.stdout), key=lambda each: each["kind"]
    )
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["spec"]["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    assert rules["metadata"]["labels"]["release"] == "stack"
    assert json.loads(dashboard["data"]["batchline.json"])["panels"] == PANELS

    rules["spec"]["groups"].append(
        {
            "name": "panels",
            "rules": [{"record": f"panel:q{n}", "expr": query} for n, query in enumerate(QUERIES)],
        }
    )
    (tmp_path / "rules.yaml").write_text(json.dumps(rules["spec"]))
    assert f"{len(ALERTS) + len(QUERIES)} rules found" in promtool("check", "rules", tmp_path / "rules.yaml")
    series = {
        'batchline_runs{namespace="a",kind="BatchJob",phase="Failed",reason="Lost"}': "1x10",
        "batchline_leader": "0x10",
        'batchline_store_server_up{namespace="down"}': "0x10",
        'batchline_store_server_up{namespace="replaced"}': "1x7 0 0 1",
        'batchline_store_server_outdated{namespace="pulling"}': "1x10",
        'batchline_schedule_failed_dates{namespace="a",schedule="night"}': "2x10",
        'batchline_schedule_failed_dates{namespace="a",schedule="mended"}': "1x7 0x2",
        'batchline_runs_late{namespace="a",kind="BatchChain"}': "0x7 1x2",
        'batchline_notices_unsent{namespace="dead"}': "1x10",
        'batchline_notices_unsent{namespace="busy"}': "1 0 3 0 2 0 1 0 1 1 1",
        'batchline_pool_stalled{namespace="a",pool="broken"}': "1x10",
        'batchline_pool_stalled{namespace="a",pool="mended"}': "1x7 0x2",
        'batchline_pool_waiting{namespace="a",pool="busy"}': "5x10",
        'batchline_notice_channel_troubles{namespace="a"}': "1x10",
    }
    firing = [
        {"labels": f'{{alertname="{name}"}}', "value": 1}
        for name in (
            "BatchlineRunFailed",
            "BatchlineNoLeader",
            "BatchlineStoreServerDown",
            "BatchlineScheduleDateFailed",
            "BatchlineRunLate",
            "BatchlinePoolStalled",
            "BatchlineNoticesUnsent",
            "BatchlineNoticeChannelUnusable",
        )
    ]
    case = {
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [
            {
                "expr": 'sum by (alertname) (ALERTS{alertstate="firing"})',
                "eval_time": "9m",
                "exp_samples": firing,
            }
        ],
    }
    (tmp_path / "test.yaml").write_text(
        json.dumps({"rule_files": ["rules.yaml"], "tests": [{"interval": "1m", **case}]})
    )
    promtool("test", "rules", tmp_path / "test.yaml")


def test_the_operator_logs_json(ns, samples):
    records = [json.loads(line) for line in ns.cluster.operator_log().splitlines()]
    told = next(each for each in records if f"{ns.name}/unlucky-name: EndCode" in each["message"])
    assert told["level"] == "INFO"
    assert told.keys() >= {"time", "logger"}
