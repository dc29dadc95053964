"""Crashes at chosen points, for the tests of `batchline.process`."""

import json
from contextlib import nullcontext
from pathlib import Path

import pytest

import batchline
from tests.support import ROOT


class Crash(BaseException):
    """Simulates a kill. It is not an Exception, so nothing in the loop catches it."""

    count = 0
    """How many have been created, which tells the `attempt` fixture whether its attempt crashed."""

    def __init__(self):
        Crash.count += 1


class CrashCounter:
    """Catches and counts the crashes in its `with` blocks, for a test that crashes at random."""

    caught = 0

    def __enter__(self):
        pass

    def __exit__(self, kind, *_):
        self.caught += kind is Crash
        return kind is Crash


also_copied = pytest.mark.parametrize("mode", ["Shared", "Copied"])
"""Runs a test with each `workDirMode`."""


def expect_crash_if(condition):
    """Assert that the `with` block crashes if the condition holds, and does not otherwise."""
    return pytest.raises(Crash) if condition else nullcontext()


def crashing_at(number, processor=lambda item: item):
    """A processor that crashes on its nth call, or never for 0."""
    calls = iter(range(1, 10**9))

    def process(item):
        if next(calls) == number:
            raise Crash
        return processor(item)

    return process


def json_lines(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").split("\n")[:-1]]


def example_under(heading):
    """The names that the first example under a heading of docs/chunks.md defines."""
    section = (ROOT / "docs/chunks.md").read_text().split(f"# {heading}\n")[1]
    names = {"batchline": batchline}
    exec(section.split("```python\n")[1].split("```")[0], names)
    return names
