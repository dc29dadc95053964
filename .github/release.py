"""The steps of workflows/release.yaml that publish nothing. They need Python, pip and Helm."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CHART = ROOT / "charts/batchline"
WHEELS = [ROOT, ROOT / "runner-image"]
# The forms that pip, Helm and an image's tag all accept, and that the first two put in the same order.
NUMBER = "(0|[1-9][0-9]*)"
TAG = re.compile(rf"v{NUMBER}\.{NUMBER}\.{NUMBER}(-(alpha|beta|rc)\.{NUMBER})?")


def stated_versions() -> dict[str, str]:
    """The version that each place in the repository gives."""

    def first(pattern: str, path: Path) -> str:
        match = re.search(pattern, path.read_text(encoding="utf-8"), re.MULTILINE)
        return match[1] if match else "nothing"

    versions = {}
    for path in (folder / "pyproject.toml" for folder in WHEELS):
        project = tomllib.loads(path.read_text(encoding="utf-8"))["project"]
        versions[f"version in {path.relative_to(ROOT)}"] = project["version"]
    for key in ("version", "appVersion"):
        versions[f"{key} in charts/batchline/Chart.yaml"] = first(
            rf'^{key}: "?([^"\s]+)', CHART / "Chart.yaml"
        )
    return versions | {"the first section of CHANGELOG.md": first(r"^## (\S+)", ROOT / "CHANGELOG.md")}


def checked_version(tag: str) -> str:
    """The tag's version. Exits unless every place agrees with it."""
    if not TAG.fullmatch(tag):
        sys.exit(f"The tag {tag} is not a version. Use a form such as v1.2.3 or v1.2.3-rc.1.")
    version = tag.removeprefix("v")
    if others := [f"  {place} is {found}" for place, found in stated_versions().items() if found != version]:
        sys.exit(
            "\n".join([f"The tag is {tag}, but:", *others, f"Set each to {version}, and tag that commit."])
        )
    return version


def build_chart(version: str, registry: str, folder: Path) -> None:
    """Package the chart with the release's images as its defaults."""
    images = {
        r"^(image:\n(?: .*\n)*?  repository: )\S+": f"{registry}/batchline-operator",
        r"^(runner:\n(?: .*\n)*?  image: )\S+": f"{registry}/batchline-runner:{version}",
    }
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(CHART, Path(scratch, CHART.name)))
        values = (copy / "values.yaml").read_text(encoding="utf-8")  # As text, to keep its comments.
        for pattern, image in images.items():
            values, count = re.subn(pattern, rf"\g<1>{image}", values, flags=re.MULTILINE)
            if count != 1:
                sys.exit(f"charts/batchline/values.yaml has no place for {image}. Update release.py.")
        (copy / "values.yaml").write_text(values, encoding="utf-8")
        call("helm", "package", copy, "--destination", folder)


def build_wheels(folder: Path) -> None:
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, *WHEELS)


def call(*words: str | Path) -> None:
    if not shutil.which(words[0]):
        sys.exit(f"{words[0]} is not on the PATH.")
    if subprocess.run(words).returncode:
        sys.exit(f"This failed: {' '.join(map(str, words))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    steps = parser.add_subparsers(dest="step", required=True)
    check = steps.add_parser("check", help="print the tag's version, if the repository agrees with it")
    build = steps.add_parser("build", help="check, and then build the chart and the wheels")
    for step in (check, build):
        step.add_argument("tag")
    build.add_argument("registry", help="where the images will be, such as registry.example.com/team")
    build.add_argument("folder", type=Path, help="where to put the files")
    arguments = parser.parse_args()
    version = checked_version(arguments.tag)
    if arguments.step == "check":
        print(version)
    else:
        build_chart(version, arguments.registry, arguments.folder)
        build_wheels(arguments.folder)


if __name__ == "__main__":
    main()
