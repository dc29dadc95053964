import ast
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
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


PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]
WHERE = "import batchline; print(batchline.__file__)"
UNIT_TEST = """
import batchline
def main():
    batchline.process(range(3), None, batchline.JsonLinesWriter(batchline.context().work_dir / "out"))
print(batchline.assert_resumable(main).files)
"""


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository with the checkout's files, as they are now."""
    copy = tmp_path_factory.mktemp("clone")
    for name in call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        call(*git, *words, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheels(clone, tmp_path_factory):
    """The command's wheel, and the SDK's."""
    folder = tmp_path_factory.mktemp("wheels")
    call(sys.executable, *PIP, "wheel", *OFFLINE, clone, clone / "runner-image", cwd=folder)
    return next(folder.glob("batchline-*.whl")), next(folder.glob("batchline_sdk-*.whl"))


class Environment:
    """A new virtual environment. It borrows pip and the dependencies, but not the checkout's .pth file."""

    def __init__(self, folder):
        venv.create(folder / "environment", symlinks=True)
        self._folder, self.bin = folder, folder / "environment/bin"
        (self.packages,) = folder.glob("environment/lib/*/site-packages")
        self.borrowed = self.packages / "borrowed.pth"
        self.borrowed.write_text(sysconfig.get_path("purelib"))

    def python(self, *words):
        return call(self.bin / "python", *words, cwd=self._folder)

    def install(self, *targets):
        self.python(*PIP, "install", "--ignore-installed", "--no-compile", *OFFLINE, *targets)

    def hello(self, command="batchline"):
        return printed(call(self.bin / command, "run", ROOT / "examples/hello.yaml", cwd=self._folder))


def test_the_command_works_when_installed_from_a_git_url(clone, tmp_path):
    environment = Environment(tmp_path)
    environment.install(f"git+{clone.as_uri()}")
    assert str(environment.packages) in environment.python("-c", WHERE)
    static = "batchline_operator/console/static"
    assert files_in(environment.packages / static) == files_in(ROOT / "operator" / static)
    assert "vendor/preact/LICENSE" in files_in(environment.packages / static)
    assert environment.hello() == environment.hello("kubectl-batchline") == ["hello world"]


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_sdk_works_alone(clone, wheels, tmp_path, origin):
    environment = Environment(tmp_path)
    environment.install(wheels[1] if origin == "wheel" else f"git+{clone.as_uri()}#subdirectory=runner-image")
    environment.borrowed.unlink()
    (sdk,) = metadata.distributions(path=[str(environment.packages)])
    assert (sdk.name, sdk.requires, len(sdk.entry_points)) == ("batchline-sdk", None, 0)
    assert (environment.packages / "batchline/py.typed").exists()
    assert environment.python("-c", UNIT_TEST) == "{'work_dir/out': b'0\\n1\\n2\\n'}\n"


def test_the_wheels_share_no_file_so_removing_either_leaves_the_other_whole(wheels):
    command, sdk = (set(zipfile.ZipFile(each).namelist()) for each in wheels)
    assert {name.split("/")[0] for name in command} & {name.split("/")[0] for name in sdk} == set()


def test_the_command_keeps_to_its_own_copy_of_the_sdk_and_lends_it_once_the_sdk_is_removed(wheels, tmp_path):
    environment = Environment(tmp_path)
    environment.install(*wheels)
    assert environment.python("-c", WHERE).strip() == str(environment.packages / "batchline/__init__.py")
    (environment.packages / "batchline/__init__.py").write_text("raise ImportError('of another version')")
    assert environment.hello() == ["hello world"]
    environment.python(*PIP, "uninstall", "--yes", "batchline-sdk")
    assert "work_dir/out" in environment.python("-c", UNIT_TEST)


def test_the_sdk_has_the_projects_version_and_licence():
    sdk = tomllib.loads((ROOT / "runner-image/pyproject.toml").read_text())["project"]
    assert sdk["version"] == PROJECT["version"]
    assert (ROOT / "runner-image/LICENSE").read_text() == (ROOT / "LICENSE").read_text()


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
