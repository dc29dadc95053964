"""The examples of docs/waiting.md and docs/approvals.md."""

import re

import yaml

from tests.support import ROOT


def example(name, page="waiting.md", **timing):
    """The named example's spec. `timing` replaces the seconds in its first step's wait or poll."""
    blocks = re.findall(r"```yaml\n(apiVersion:.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    found = (each for block in blocks for each in yaml.safe_load_all(block))
    spec = next(each["spec"] for each in found if each["metadata"]["name"] == name)
    if timing:
        first = spec["steps"][0]
        first.get("wait", first.get("poll")).update(timing)
    return spec
