import subprocess
import sys

from tests.support import ROOT


def test_the_benchmarks_load_and_one_prints_its_line():
    command = [sys.executable, "-m", "tests.bench", "starting"]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert output.splitlines()[2].startswith("| Starting one step")
