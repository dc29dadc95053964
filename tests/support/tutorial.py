"""Runs the commands of the tutorial or a README, and compares their output with what the page shows."""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass

from tests.support import BATCHLINE, ROOT

PAGE = ROOT / "docs/tutorial.md"
PROGRAMS = {"batchline": BATCHLINE, "python": sys.executable}
# What differs from run to run: dates, times of day, durations, the suffix of an instance, and costs.
VARYING = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d:\d\d:[\d.]+Z|\b(\d+[hms])+\b|-[0-9a-f]{8}\b|\b\d+Mi\b|(?<=CPU )[\d.]+ ?s"
)


@dataclass
class Command:
    words: list[str]
    shown: str
    exit_code: int = 0

    @property
    def needs_cluster(self):
        return self.words[:2] != ["batchline", "run"]

    def check(self, *options, env=None, cwd=None, names=None):
        """Run it with these options first. `names` maps names in the real output to those on the page."""
        program, *arguments = self.words
        done = subprocess.run(
            [
                PROGRAMS.get(program, program),
                *(options if program in ("batchline", "kubectl") else ()),
                *arguments,
            ],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=env,
            cwd=cwd,
            timeout=360,
        )
        output = done.stdout
        for real, on_page in (names or {}).items():
            output = re.sub(rf"\b{re.escape(real)}\b", on_page, output)
        report = f"$ {shlex.join(self.words)}\n{done.stdout}\nThe page shows:\n{self.shown}"
        assert self.matches(output), report
        assert done.returncode == self.exit_code, report

    def matches(self, output):
        """On the page, `...` alone stands for any lines, and within a line for any text."""
        pattern = "".join(
            r"(.*\n)*" if line == "...\n" else ".*".join(map(re.escape, line.split("...")))
            for line in _normalised(self.shown).splitlines(keepends=True)
        )
        return re.fullmatch(pattern, _normalised(output)) is not None


def commands(page=None):
    """The commands in a page's console blocks. `echo $?` gives the previous command's exit code."""
    text = "".join(re.findall(r"```console\n(.*?)```", page or PAGE.read_text(), re.DOTALL))
    found = []
    for part in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        line, _, shown = part.partition("\n")
        if line == "echo $?":
            found[-1].exit_code = int(shown)
        else:
            found.append(Command(shlex.split(line), shown))
    return found


def _normalised(text):
    return re.sub(" +", " ", VARYING.sub("~", text))
