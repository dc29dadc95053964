"""Which Pythons find the job's modules, and what happens when one is named like Python's own."""

import subprocess
from pathlib import Path

import pytest

from tests.support import app

JOB = "import batchline, config; print(batchline.context().step, config.OWNER)"
SOURCE = {"job.py": JOB, "config.py": "OWNER = 'job'"}


@pytest.fixture
def tool(python, tmp_path):
    """The site-packages of an environment of its own, in ./tool."""
    subprocess.run([python, "-m", "venv", "--without-pip", tmp_path / "tool"], check=True)
    (packages,) = tmp_path.glob("tool/lib/*/site-packages")
    (packages / "config.py").write_text("OWNER = 'tool'")
    (packages / "export.py").write_text(JOB)
    return packages


def starting(script):
    return app(f"import os, sys\ndef main(): return os.system({script!r})", source=SOURCE)


def command(*words):
    return {"command": list(words), "source": SOURCE}


PROGRAMS = {
    "a function's tool": (starting("tool/bin/python -m export"), "tool"),
    "a shell's tool": (command("sh", "-c", "tool/bin/python -m export"), "tool"),
    "a tool as the command": (command("tool/bin/python", "-m", "export"), "tool"),
    "a function's child": (starting("python3 -c 'import job'"), "job"),
    "a script": (command("python3", "job.py"), "job"),
    "a module": (command("python3", "-m", "job"), "job"),
    "a module in another Python": (command("sh", "-c", "tool/bin/python -um job now"), "job"),
}


@pytest.mark.parametrize(("spec", "owner"), PROGRAMS.values(), ids=PROGRAMS)
def test_each_program_gets_its_own_modules_and_the_context(run, tool, spec, owner):
    assert run(spec).lines == [f"main {owner}"]


def test_a_tool_finds_nothing_of_the_job_and_keeps_its_sitecustomize(run, tool):
    (tool / "sitecustomize.py").write_text("print('customised')")
    (tool / "export.py").write_text("import importlib.util; print(importlib.util.find_spec('job'))")
    assert run(starting("tool/bin/python -m export")).lines == ["customised", "None"]


def test_a_tool_that_is_installed_beside_the_application_gets_its_own_modules(run, tmp_path):
    Path("libraries").mkdir()
    Path("libraries/config.py").write_text("OWNER = 'tool'")
    Path("libraries/export.py").write_text(JOB)
    runner = run(starting("python3 -m export"), env={"PYTHONPATH": str(tmp_path / "libraries")})
    assert runner.lines == ["main tool"]


CLASHES = {
    "loaded already": (app("import copy\ndef main(): copy.copy(1)", source={"copy.py": ""}), "copy.py"),
    "built in": (app("def main(): import time", source={"time/__init__.py": ""}), "time/__init__.py"),
    "needed by a library": (app("import smtplib\nmain = int", source={"email.py": ""}), "email.py"),
    "a bare folder": ({"run": "email.send", "source": {"email/send.py": "main = int"}}, "email/"),
    "batchline": (app("from batchline import mine", source={"batchline.py": "mine = 1"}), "batchline.py"),
    "beside a script": (
        {"command": ["python3", "go.py"], "source": {"go.py": "import logging", "string.py": ""}},
        "string.py",
    ),
}


@pytest.mark.parametrize(("spec", "file"), CLASHES.values(), ids=CLASHES)
def test_a_file_named_like_another_module_is_named_as_the_cause(run, spec, file):
    result = run(spec).result
    assert result.phase.value == "Failed"
    assert f"rename {file}" in result.message.lower()


def test_a_clashing_file_from_a_config_map_is_named_as_the_cause(run):
    runner = run(app("import json\ndef main(): pass"), files={"json.py": b""})
    assert "Rename json.py: `import json` in app.py" in runner.result.message


def test_a_name_that_nothing_else_needs_is_the_jobs_to_use(run):
    spec = app("import wave\ndef main(): return wave.OWNER", source={"wave.py": "OWNER = 'job'", "os.py": ""})
    result = run(spec).result
    assert result.exit_status == "job"
    assert result.message == ""
