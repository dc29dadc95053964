"""The CPU time that the command takes to start, beside that of importing click."""

import compileall
import os
import resource
import subprocess
import sys

from tests.bench.measuring import medians, within
from tests.support import BATCHLINE, ROOT

ROUNDS = 21


def cpu_of(*command, **variables):
    def measure():
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, env=os.environ | variables, capture_output=True, check=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    return measure


def completing(line):
    words = {"COMP_WORDS": f"batchline {line}", "COMP_CWORD": str(len(line.split()))}
    return cpu_of(BATCHLINE, _BATCHLINE_COMPLETE="bash_complete", **words)


def command_start(_cluster):
    for package in ("runner-image/batchline", "operator/batchline_operator"):  # As pip does on installing.
        compileall.compile_dir(ROOT / package, quiet=1)
    work = {
        "`batchline --help`": cpu_of(BATCHLINE, "--help"),
        "`batchline completion bash`": cpu_of(BATCHLINE, "completion", "bash"),
        "Completing a command": completing("lo"),
        "Completing an option": completing("logs --f"),
    }
    baseline, *figures = medians(ROUNDS, cpu_of(sys.executable, "-c", "import click"), *work.values())
    for name, figure in zip(work, figures, strict=True):
        yield within(f"{name}, in CPU time", figure, baseline, 2)


BENCHMARKS = {"command_start": command_start}
