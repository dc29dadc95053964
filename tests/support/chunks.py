import json
from pathlib import Path


class Crash(BaseException):
    """Stands for a kill: nothing in the loop catches it."""


def crashing_at(number, processor=lambda item: item):
    """A processor that crashes on its nth call."""
    calls = iter(range(1, 10**9))

    def process(item):
        if next(calls) == number:
            raise Crash
        return processor(item)

    return process


def json_lines(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").split("\n")[:-1]]
