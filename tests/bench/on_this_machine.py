"""The runner and the chunk loop, with real processes and no cluster."""

import csv
import filecmp
import os
import subprocess
import tempfile
import venv
from pathlib import Path

from tests.bench.measuring import medians, timed, within
from tests.support import app
from tests.support.runners import Runner

CLOCK = "import time\ndef main(): print(time.time())"
CHATTY = """
    def main():
        for number in range(1_000_000):
            print("this is line", number)
"""
CHUNKED = """
    import batchline
    def main(args):
        reader, writer = batchline.CsvReader(args[0]), batchline.JsonLinesWriter(args[1])
        batchline.process(reader, lambda row: row, writer, size=1000)
"""
PLAIN = """
import csv, json, sys
with open(sys.argv[1], newline="") as rows, open(sys.argv[2], "w") as lines:
    for row in csv.DictReader(rows):
        lines.write(json.dumps(row) + "\\n")
"""


def python_in(folder):
    """A bare environment. Whatever else is installed slows every start, and so flatters the ratios."""
    if not (folder / "bare").exists():
        venv.create(folder / "bare", symlinks=True)
    return folder / "bare/bin/python"


def run(spec, folder, **options):
    runner = Runner(spec, python_in(folder), Path(tempfile.mkdtemp(dir=folder)), **options)
    assert runner.process.wait() == 0, runner.joblog
    return runner


def starting(folder):
    steps = {"steps": [{"name": f"s{n}", "run": "app"} for n in range(11)], "source": app(CLOCK)["source"]}

    def next_step():
        """From one function to the next: ending a step, recording it, and starting another."""
        times = list(map(float, run(steps, folder, reuse=True).lines))
        return (times[-1] - times[0]) / 10

    def first_step():
        runner = run(app(CLOCK), folder)
        return float(runner.lines[0]) - runner.launched

    def bare():
        return (
            timed(
                lambda: [subprocess.run([python_in(folder), "-c", "pass"], check=True) for _ in range(10)]
            )()
            / 10
        )

    later, first, baseline = medians(15, next_step, first_step, bare)
    yield within("Starting one step, in a stretch", later, baseline, 5)
    yield within("Starting one step, with its runner", first, baseline, 5)


def logging(folder):
    (folder / "chatty.py").write_text(app(CHATTY)["source"]["app.py"] + "main()")
    piped = f"{python_in(folder)} -u chatty.py 2>&1 | tee copy.log >stdout.log"
    ours, theirs = medians(
        5,
        timed(lambda: run(app(CHATTY), folder)),
        timed(lambda: subprocess.run(piped, shell=True, cwd=folder, check=True)),
    )
    yield within("A million log lines", ours, theirs, 1.5)


def chunks(folder):
    source, outputs = folder / "rows.csv", [folder / "chunked.jsonl", folder / "plain.jsonl"]
    with source.open("w", newline="") as file:
        rows = ([n, f"Customer {n}", "Berlin, DE", f"{n % 9973}.50", "2026-12-31"] for n in range(1_000_000))
        csv.writer(file).writerows([["id", "name", "city", "amount", "day"], *rows])
    os.sync()
    ours, theirs = medians(
        5,
        timed(lambda: run(app(CHUNKED, args=[str(source), str(outputs[0])]), folder)),
        timed(lambda: subprocess.run([python_in(folder), "-c", PLAIN, source, outputs[1]], check=True)),
    )
    assert filecmp.cmp(*outputs, shallow=False)
    yield within("A million CSV rows to JSON Lines", ours, theirs, 1.25)


def in_a_folder(benchmark):
    def lines(_cluster):
        with tempfile.TemporaryDirectory() as folder:
            yield from benchmark(Path(folder))

    return lines


BENCHMARKS = {each.__name__: in_a_folder(each) for each in (starting, logging, chunks)}
