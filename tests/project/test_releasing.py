import re
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.support import ROOT
from tests.support.gitops_tools import program

VERSION = yaml.safe_load((ROOT / "charts/batchline/Chart.yaml").read_text())["version"]
CHART = "charts/batchline/Chart.yaml"
VERSIONED = ["pyproject.toml", "runner-image/pyproject.toml", CHART]


def prepare(folder, version):
    """Copy the files that a maintainer edits for a release, and edit them."""
    for name in [*VERSIONED, ".github/release.py"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        lines = rf'^((?:version|appVersion)(?: =|:) "?){re.escape(VERSION)}'
        (folder / name).write_text(re.sub(lines, rf"\g<1>{version}", (ROOT / name).read_text(), flags=re.M))
    (folder / "CHANGELOG.md").write_text(f"# Changelog\n\n## {version}\n\n## 0.0.1\n")


def release(folder, *words, env=None):
    command = [sys.executable, folder / ".github/release.py", *words]
    return subprocess.run(command, capture_output=True, text=True, env=env)


@pytest.mark.parametrize("version", ["7.10.0", "7.10.0-rc.1"])
def test_a_tag_that_agrees_with_the_repository_gives_its_version(tmp_path, version):
    prepare(tmp_path, version)
    done = release(tmp_path, "check", f"v{version}")
    assert (done.returncode, done.stdout) == (0, f"{version}\n"), done.stderr


@pytest.mark.parametrize(
    ("name", "line", "edited", "complaint"),
    [
        ("pyproject.toml", '"7.1.0"', '"7.0.0"', "version in pyproject.toml is 7.0.0"),
        (VERSIONED[1], '"7.1.0"', '"7.0.0"', "version in runner-image/pyproject.toml is 7.0.0"),
        (CHART, "version: 7.1.0", "version: 7.1.01", f"version in {CHART} is 7.1.01"),
        (CHART, 'appVersion: "7.1.0"', "", f"appVersion in {CHART} is nothing"),
        ("CHANGELOG.md", "## 7", "## Unreleased\n## 7", "the first section of CHANGELOG.md is Unreleased"),
    ],
)
def test_nothing_is_built_if_one_place_has_another_version(tmp_path, name, line, edited, complaint):
    prepare(tmp_path, "7.1.0")
    (tmp_path / name).write_text((tmp_path / name).read_text().replace(line, edited))
    done = release(tmp_path, "build", "v7.1.0", "registry.example.com/team", tmp_path / "dist")
    assert (done.returncode, done.stderr.splitlines()[1:-1]) == (1, [f"  {complaint}"])
    assert not (tmp_path / "dist").exists()


@pytest.mark.parametrize("tag", ["7.1.0", "v7.1", "v7.01.0", "v7.1.0rc1", "v7.1.0+build"])
def test_a_tag_must_be_a_version_for_pip_helm_and_images_alike(tmp_path, tag):
    prepare(tmp_path, tag.removeprefix("v"))
    done = release(tmp_path, "check", tag)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"The tag {tag} is not a version" in done.stderr


@pytest.mark.exhaustive
def test_a_release_has_both_wheels_and_a_chart_that_names_its_images(cluster, tmp_path):
    source, dist, registry = tmp_path / "source", tmp_path / "dist", "registry.example.com:5000/team"
    for name in ("operator/batchline_operator", "runner-image", "charts"):
        shutil.copytree(ROOT / name, source / name)
    for path in filter(lambda path: path.is_file(), ROOT.iterdir()):
        shutil.copy(path, source)
    prepare(source, "7.1.0-rc.1")
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}  # To pip, this 0 means no isolation.
    done = release(source, "build", "v7.1.0-rc.1", registry, dist, env=cluster.env | offline)
    assert done.returncode == 0, done.stderr
    assert sorted(path.name for path in dist.iterdir()) == [
        "batchline-7.1.0-rc.1.tgz",
        "batchline-7.1.0rc1-py3-none-any.whl",
        "batchline_sdk-7.1.0rc1-py3-none-any.whl",
    ]
    chart = dist / "batchline-7.1.0-rc.1.tgz"
    deployment = cluster.helm("template", chart, "--show-only=templates/deployment.yaml").stdout
    assert set(re.findall(r"[\w.:/-]+/batchline-\w+:[\w.-]+", deployment)) == {
        f"{registry}/batchline-{name}:7.1.0-rc.1" for name in ("operator", "runner")
    }


@pytest.mark.exhaustive
def test_the_workflows_pass_actionlint():
    done = subprocess.run([program("actionlint")], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
