"""Every command but `run`, on macOS and Windows."""

import json
import shutil
from pathlib import Path

import pytest

from batchline_operator.cli.main import batchline
from batchline_operator.cli.saved_names import NOT_UTF_8, REFUSED_BY_WINDOWS, Destination, escaped
from tests.support import ROOT, manifest
from tests.support.api_server import serving
from tests.support.laptops import EACH_SYSTEM, SYSTEMS, batchline_on, call, python_on

ON_A_CLUSTER = [
    *(
        "submit hello.yaml",
        "list",
        "history",
        "doctor",
        "ui --no-browser",
        "backfill night 2026-12-01..2026-12-02",
    ),
    *("wait a", "status a", "logs a", "files a", "stop a", "restart a", "abandon a", "purge a"),
    *("approve a", "reject a"),
]
OTHERS = {"run", "validate", "completion"}


@pytest.fixture(params=EACH_SYSTEM)
def system(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/hello.yaml", tmp_path)
    return request.param


@pytest.fixture
def refusing_server(tmp_path, monkeypatch):
    refusal = {"kind": "Status", "code": 403, "message": "Zoë may not"}
    with serving(lambda _: (403, refusal)) as server:
        config = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": {"server": server.url}}],
            "users": [{"name": "test", "user": {}}],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
        yield server


def test_each_command_gets_as_far_as_the_servers_answer(system, refusing_server):
    assert {line.split()[0] for line in ON_A_CLUSTER} | OTHERS == batchline.commands.keys()
    script = Path(__file__).with_name("every_command.py")
    done = call(*python_on(system), script, "--help", "completion bash", "validate .", *ON_A_CLUSTER)
    assert done.returncode == 0, done.stderr
    usage, completion, validated, *others = json.loads(done.stdout)
    assert ("Commands:" in usage, "_BATCHLINE_COMPLETE" in completion) == (True, True)
    assert validated == "Resources checked: 1. Problems: 0.\n"
    assert [output for output in others if "Zoë may not" not in output] == []


if "windows" in SYSTEMS:

    @pytest.mark.parametrize("line", ["run hello.yaml", "logs hello --volume .batchline"])
    def test_local_runs_name_wsl_on_windows(line):
        done = call(*batchline_on("windows"), *line.split(), cwd=ROOT / "examples")
        assert (done.returncode, "install Batchline in WSL" in done.stderr) == (252, True)

    def test_redirected_output_is_utf_8_on_windows(tmp_path, monkeypatch):
        monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
        (tmp_path / "job.yaml").write_text(json.dumps(manifest({"run": "app", "李": 1})))
        done = call(*batchline_on("windows"), "validate", tmp_path)
        assert (done.returncode, "spec.李" in done.stdout) == (1, True), done.stderr


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("report 12:30.csv", "report 12%3A30.csv"),
        ("..\\..\\up", "..%5C..%5Cup"),
        ("C:", "C%3A"),
        ('a*?"<>|\n', "a%2A%3F%22%3C%3E%7C%0A"),
        ("ends.", "ends%2E"),
        (".. ", "..%20"),
        ("nul", "%6Eul"),
        ("COM1 .tar.gz", "%43OM1 .tar.gz"),
        ("caf\udce9", "caf%E9"),
        ("console.Zoë 100%.txt", "console.Zoë 100%.txt"),
    ],
)
def test_a_name_that_windows_refuses_is_escaped(name, saved):
    assert escaped(name, REFUSED_BY_WINDOWS) == saved


def test_a_name_that_macos_refuses_is_escaped():
    assert escaped("caf\udce9: Zoë", NOT_UTF_8) == "caf%E9: Zoë"


def test_a_saved_file_is_not_replaced_by_another_that_has_the_same_name_here(tmp_path):
    (tmp_path / "a.csv").write_text("of an earlier command")
    destination = Destination(tmp_path)
    # Where case does not count, A.csv and a.csv lead to one file, as these do anywhere.
    for content in "12":
        (place := destination.place_for("a.csv")).write_text(content)
        destination.note_saved(place)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.csv": "1", "a~2.csv": "2"}
    assert destination.place_for("a.csv/inner") == tmp_path / "a~3.csv/inner"
