"""A million rows to a file and to PostgreSQL, through 50 stops and kills at random points."""

import hashlib
import json
import os
import random
import signal
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from tests.support import app, manifest, until

ROWS, INTERRUPTIONS = 1_000_000, 50

LOAD = """
    import batchline, os, pathlib, psycopg

    def write_pids():
        pathlib.Path("pids.new").write_text(f"{os.getpid()} {os.getppid()}")
        os.rename("pids.new", "pids")

    def to_file():
        write_pids()
        batchline.process(batchline.CsvReader("in.csv"), None, batchline.JsonLinesWriter("out.jsonl"))

    def to_database(args):
        writer = batchline.DatabaseWriter(psycopg.connect(args[0]), "INSERT INTO t VALUES (%(id)s, %(note)s)")
        write_pids()
        batchline.process(batchline.CsvReader("in.csv"), None, writer)
"""


@pytest.mark.exhaustive
def test_a_million_rows(batchline, save, postgresql):
    rng, expected = random.Random(1), hashlib.sha256()
    with open("in.csv", "w", encoding="utf-8", newline="") as file:
        file.write("id,note\n")
        for number in range(ROWS):
            note = "é\n" if number % 9 == 0 else "plain"
            file.write(f'{number},"{note}"\n')
            expected.update(
                json.dumps({"id": str(number), "note": note}, ensure_ascii=False).encode() + b"\n"
            )
    database = psycopg.connect(postgresql, autocommit=True)
    database.execute("CREATE TABLE t (id INTEGER, note TEXT)")  # No key, so that a repeat would show.

    def progress(step):
        """Roughly how many rows the step has written."""
        if step == "file":
            return Path("out.jsonl").stat().st_size // 34 if Path("out.jsonl").exists() else 0
        return database.execute("SELECT pg_relation_size('t')").fetchone()[0] // 45

    steps = [
        {"name": "file", "run": "app:to_file"},
        {"name": "database", "run": "app:to_database", "args": [postgresql]},
    ]
    spec = {"source": app(LOAD)["source"], "steps": steps}
    file, options, interrupted = save(manifest(spec)), [], 0
    for step in ("file", "database"):
        for point in sorted(
            rng.sample(range(int(ROWS * (0.55 if step == "file" else 0.9))), INTERRUPTIONS // 2)
        ):
            Path("pids").unlink(missing_ok=True)
            process, options = batchline("run", file, *options, wait=False), ["--restart"]
            until(
                lambda s=step, p=point: Path("pids").exists() and progress(s) > p,
                f"{step} to pass {point}",
                pause=0.002,
            )
            application, runner = map(int, Path("pids").read_text().split())
            interruptions = [
                (process.pid, signal.SIGINT),
                *[(pid, signal.SIGKILL) for pid in (application, runner, process.pid)],
            ]
            with suppress(ProcessLookupError):
                os.kill(*rng.choice(interruptions))
            process.communicate(timeout=120)
            interrupted += process.returncode != 0
    last = batchline("run", file, "--restart", "-o", "json")
    assert interrupted == INTERRUPTIONS
    assert last.returncode == 0, last.stderr
    assert hashlib.sha256(Path("out.jsonl").read_bytes()).hexdigest() == expected.hexdigest()
    assert database.execute("SELECT count(*), count(DISTINCT id), max(id) FROM t").fetchone() == (
        ROWS,
        ROWS,
        ROWS - 1,
    )
    assert [step["items"]["written"] for step in json.loads(last.stdout)["status"]["steps"]] == [ROWS, ROWS]
