"""examples/premiums, as its README runs it."""

import shutil

from tests.support import ROOT, tutorial

FOLDER = ROOT / "examples/premiums"


def copy_to(folder):
    for name in ("make_input.py", "premiums.yaml"):
        shutil.copy(FOLDER / name, folder)


def commands(heading):
    section = (FOLDER / "README.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    found = tutorial.commands(section)
    assert [command.words[0] for command in found].count("batchline") == 4
    return found
