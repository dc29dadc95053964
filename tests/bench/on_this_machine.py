"""The runner and the chunk loop, with real processes, the store server over TLS, and no cluster."""

import csv
import filecmp
import itertools
import os
import subprocess
import tempfile
import venv
from pathlib import Path

from tests.bench.measuring import Line, medians, show, timed, within
from tests.support import app, printed, until
from tests.support.pool_runners import PoolRunner
from tests.support.store_server import StoreServer, task_for

NUMBERS = itertools.count()
CLOCK = "import time\ndef main(): print(time.time())"
ATTEMPTS, WARM_UP = 5000, 200
FLAT_KIB, FLAT_DESCRIPTORS = 1024, 2  # A runner may be between two attempts' sockets.
CHATTY = """
    def main():
        for number in range(1_000_000):
            print("this is line", number)
"""
CHUNKED = """
    import batchline
    def main(args):
        output = batchline.context().work_dir / "chunked.jsonl"
        reader, writer = batchline.CsvReader(args[0]), batchline.JsonLinesWriter(output)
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


def run(spec, server):
    """As a new job, whose files are Copied. Returns its task, and when its runner was launched."""
    task = task_for(spec | {"workDirMode": "Copied"}, f"job{next(NUMBERS)}")
    runner = server.run(task, python_in(server.folder))
    assert runner.process.wait() == 0, server.joblog(task)
    return task, runner.launched.timestamp()


def starting(server):
    folder = server.folder

    def first_step():
        task, launched = run(app(CLOCK), server)
        return float(printed(server.joblog(task))[0]) - launched

    def bare():
        return (
            timed(
                lambda: [subprocess.run([python_in(folder), "-c", "pass"], check=True) for _ in range(10)]
            )()
            / 10
        )

    yield within("Starting one step, with its runner", *medians(15, first_step, bare), 5)


def logging(server):
    folder = server.folder
    (folder / "chatty.py").write_text(app(CHATTY)["source"]["app.py"] + "main()")
    piped = f"{python_in(folder)} -u chatty.py 2>&1 | tee copy.log >stdout.log"
    ours, theirs = medians(
        5,
        timed(lambda: run(app(CHATTY), server)),
        timed(lambda: subprocess.run(piped, shell=True, cwd=folder, check=True)),
    )
    yield within("A million log lines", ours, theirs, 1.5)


def chunks(server):
    folder = server.folder
    source, plain = folder / "rows.csv", folder / "plain.jsonl"
    with source.open("w", newline="") as file:
        rows = ([n, f"Customer {n}", "Berlin, DE", f"{n % 9973}.50", "2026-12-31"] for n in range(1_000_000))
        csv.writer(file).writerows([["id", "name", "city", "amount", "day"], *rows])
    os.sync()
    ours, theirs = medians(
        5,
        timed(lambda: run(app(CHUNKED, args=[str(source)]), server)),
        timed(lambda: subprocess.run([python_in(folder), "-c", PLAIN, source, plain], check=True)),
    )
    assert [filecmp.cmp(each, plain, shallow=False) for each in server.volume.glob("work/*/*")] == [True] * 5
    yield within("A million CSV rows to JSON Lines", ours, theirs, 1.5)


def _usage(pid):
    """A process's memory in KiB, and how many descriptors it has."""
    resident = Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]
    return int(resident), len(os.listdir(f"/proc/{pid}/fd"))


def _cpu_seconds(*pids):
    """With that of the children that they have reaped."""
    rows = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return sum(int(ticks) for row in rows for ticks in row[11:15]) / os.sysconf("SC_CLK_TCK")


def pool_memory(server):
    """Each attempt is of a new job, which is the most that a runner could hold on to."""
    with PoolRunner(server, python=python_in(server.folder)) as runner:

        def run_jobs(count):
            for _ in range(count):
                assert runner.run(app(CLOCK)).result.returned
            until(lambda: not any(runner.paths.scratch.iterdir()), "the runner to clean up")

        run_jobs(WARM_UP)
        pids = {"A pool's supervisor": runner.process.pid, "Its preloading process": runner.preloading_pid}
        watched = {**pids, "The store server": server.process.pid}
        before, began = {name: _usage(pid) for name, pid in watched.items()}, _cpu_seconds(*pids.values())
        run_jobs(ATTEMPTS)
        for name, pid in watched.items():
            (first, had), (last, has) = before[name], _usage(pid)
            yield Line(
                f"{name}, after {ATTEMPTS:,} attempts",
                f"{last / 1024:.1f} MiB, {has} descriptors",
                f"{first / 1024:.1f} MiB, {had} descriptors",
                f"{last / first:.2f} times",
                "flat" if name in pids else "none",
                name not in pids or (last <= first + FLAT_KIB and has <= had + FLAT_DESCRIPTORS),
            )
        each = (_cpu_seconds(*pids.values()) - began) / ATTEMPTS
        yield Line("A pool's runner's CPU time for a trivial attempt", show(each), "", "", "none", True)


def with_a_server(benchmark):
    def lines(_cluster):
        with tempfile.TemporaryDirectory() as folder, StoreServer(Path(folder)) as server:
            yield from benchmark(server)

    return lines


BENCHMARKS = {each.__name__: with_a_server(each) for each in (starting, logging, chunks, pool_memory)}
