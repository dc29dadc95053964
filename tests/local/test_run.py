import json
from pathlib import Path

import pytest

from tests.support import ROOT, manifest, outcome, printed
from tests.support.endings import body


def test_hello(batchline):
    ran = batchline("run", ROOT / "examples/hello.yaml", "--volume", "volume", "-o", "json")
    job = json.loads(ran.stdout)
    assert (ran.returncode, outcome(job["status"])) == (0, ("Completed", None, 0, "COMPLETED"))
    day, uid = job["status"]["startTime"][:10], job["metadata"]["uid"]
    joblog = Path(f"volume/joblogs/hello/{day}/instance.hello-{uid[:8]}/execution.1/part.1.log").read_text()
    assert printed(joblog) == ["hello world"]
    assert ran.stderr.startswith(joblog)


@pytest.mark.parametrize(
    ("parameters", "code", "summary"),
    [
        ([], 4, "Completed, end code 4, exit status REJECTS"),
        (["--param", "tolerance=0"], 8, "Failed (EndCode)"),
    ],
)
def test_invoices(batchline, parameters, code, summary):
    ran = batchline("run", ROOT / "examples/invoices.yaml", *parameters)
    assert ran.returncode == code
    assert summary in ran.stderr
    assert printed(ran.stdout)[-1] == "INFO 996 of 1000 invoices passed"


@pytest.mark.parametrize(("end_code", "exit_code"), [(249, 249), (251, 250), (256, 250), (-1, 250)])
def test_exit_codes(batchline, save, end_code, exit_code):
    assert batchline("run", save(manifest(body(f"return {end_code}")))).returncode == exit_code


@pytest.mark.parametrize(
    ("documents", "options", "cause"),
    [
        ([manifest({"run": "app", "args": [1.1]})], [], "job.yaml: spec.args[0]: must be a string"),
        ([manifest({"run": "app"}, name="../up")], [], "metadata.name"),
        ([manifest({"run": "app"})] * 2, [], "holds 2"),
        (
            [manifest({"run": "app", "parameters": {"month": ""}})],
            ["--param", "moth=1"],
            "did you mean month?",
        ),
        ([manifest({"run": "app", "sourceFrom": {"configMap": "code"}})], [], "ConfigMap code"),
        ([manifest({"run": "app"})], ["--bogus"], "--bogus"),
        ([manifest({"run": "app"})], ["--volume", "job.yaml/below"], "Not a directory"),
    ],
)
def test_its_own_errors_exit_252_without_a_traceback(batchline, save, documents, options, cause):
    ran = batchline("run", save(*documents), *options)
    assert ran.returncode == 252
    assert cause in ran.stderr
    assert "Traceback" not in ran.stderr


def test_a_missing_interpreter_is_a_failure_to_start(batchline, save):
    ran = batchline("run", save(manifest({"run": "app", "python": "/absent/python"})), "-o", "json")
    assert outcome(json.loads(ran.stdout)["status"]) == ("Failed", "StartFailed", 1, "FAILED")


def test_config_maps_and_secrets_come_from_the_same_file(batchline, save, monkeypatch):
    code = "import os\ndef main(): print(*(os.environ[name] for name in ['DB_USER', 'PIN', 'OWN']))"
    spec = {
        "run": "app",
        "sourceFrom": {"configMap": "code"},
        "envFrom": [{"prefix": "DB_", "secretRef": {"name": "db"}}],
        "env": [
            {"name": "PIN", "valueFrom": {"secretKeyRef": {"name": "db", "key": "pin"}}},
            {"name": "OWN", "valueFrom": {"secretKeyRef": {"name": "elsewhere", "key": "own"}}},
        ],
    }
    file = save(
        {"kind": "ConfigMap", "metadata": {"name": "code"}, "data": {"app.py": code}},
        {
            "kind": "Secret",
            "metadata": {"name": "db"},
            "data": {"pin": "MTIz"},
            "stringData": {"USER": "ann"},
        },
        manifest(spec),
    )
    assert "set OWN in your environment" in batchline("run", file).stderr
    monkeypatch.setenv("OWN", "mine")
    assert printed(batchline("run", file).stdout) == ["ann 123 mine"]
