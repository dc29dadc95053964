"""Command lines that run on this macOS or Windows machine, or on Linux as if it were one."""

import subprocess
import sys

import pytest

from tests.support import ROOT

IS_SIMULATED = sys.platform == "linux"
SYSTEMS = ["macos", "windows"] if IS_SIMULATED else ["windows" if sys.platform == "win32" else "macos"]
# Of what these tests use, macOS lacks nothing that Windows has, so `make test` leaves macOS to `make chaos`.
EACH_SYSTEM = [pytest.param(each, marks=[pytest.mark.exhaustive] * (each == "macos")) for each in SYSTEMS]


def python_on(system):
    return [sys.executable, *([str(ROOT / "tests/support/other_systems.py"), system] * IS_SIMULATED)]


def batchline_on(system):
    return [*python_on(system), "-m", "batchline_operator.cli"]


def call(*words, **options):
    return subprocess.run(words, capture_output=True, encoding="utf-8", timeout=300, **options)
