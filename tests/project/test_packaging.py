import ast
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib import metadata

import pytest
import yaml
from packaging.requirements import Requirement

from tests.support import ROOT, printed

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def call(*words, cwd):
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_works_when_installed_outside_the_checkout(tmp_path, origin):
    copy, environment = tmp_path / "copy", tmp_path / "environment"
    for name in call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    if origin == "wheel":
        call(*pip, "wheel", *offline, copy, cwd=tmp_path)
        (target,) = tmp_path.glob("*.whl")
    else:
        git = [
            "git",
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "commit.gpgSign=false",
        ]
        for words in (["init"], ["add", "."], ["commit", "-m", "Test"]):
            call(*git, *words, cwd=copy)
        target = f"git+{copy.as_uri()}"

    # The new environment borrows the dependencies. It skips the .pth file that points at the checkout.
    venv.create(environment, symlinks=True)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = environment / "bin/python"
    call(python, *pip[1:], "install", "--ignore-installed", *offline, target, cwd=tmp_path)
    shutil.rmtree(copy)

    assert str(packages) in call(python, "-c", "import batchline; print(batchline.__file__)", cwd=tmp_path)
    static = "batchline_operator/console/static"
    assert files_in(packages / static) == files_in(ROOT / "operator" / static)
    assert "vendor/preact/LICENSE" in files_in(packages / static)
    for command in ("batchline", "kubectl-batchline"):
        output = call(environment / "bin" / command, "run", ROOT / "examples/hello.yaml", cwd=tmp_path)
        assert printed(output) == ["hello world"]


def test_the_pods_code_imports_only_the_standard_library():
    imported = set()
    for path in (ROOT / "runner-image/batchline").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
                imported |= {module.partition(".")[0] for module in modules}
    assert imported - sys.stdlib_module_names == {"batchline"}


def test_the_lock_meets_the_requirements_and_is_what_the_tests_run_on():
    locked = dict(
        re.findall(r"^([\w-]+)==(\S+)", (ROOT / "requirements/runtime.txt").read_text(), re.MULTILINE)
    )
    for requirement in map(Requirement, PROJECT["dependencies"]):
        assert locked[requirement.name] in requirement.specifier
        assert locked[requirement.name] == metadata.version(requirement.name)


def test_the_chart_has_the_projects_version():
    chart = yaml.safe_load((ROOT / "charts/batchline/Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == PROJECT["version"]


def test_the_operator_folder_does_not_shadow_the_standard_library():
    assert not (ROOT / "operator/__init__.py").exists()
