"""What `totals` and `skip` add to a loop, in this process's CPU time."""

import csv
import tempfile
import time
from pathlib import Path

import batchline
from tests.bench.measuring import medians, within

ROWS = 300_000


def totals(_cluster):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "rows.csv"
        with source.open("w", newline="") as file:
            rows = ([n, f"Customer {n}", "Berlin, DE", n % 9973, "2026-12-31"] for n in range(ROWS))
            csv.writer(file).writerows([["id", "name", "city", "cents", "day"], *rows])

        def loop(**options):
            with batchline.stand_in():
                began, writer = time.process_time(), batchline.JsonLinesWriter(Path(folder) / "out")
                counts = batchline.process(batchline.CsvReader(source), lambda row: row, writer, **options)
                assert counts.written == ROWS
                return time.process_time() - began

        cents = {"cents": lambda row: int(row["cents"])}
        plain, summed, skipping = medians(5, loop, lambda: loop(totals=cents), lambda: loop(skip=ValueError))
    yield within(f"{ROWS:,} CSV rows with a total, against none", summed, plain, 1.25)
    yield within(f"{ROWS:,} CSV rows with `skip`, against none", skipping, plain, 1.25)


BENCHMARKS = {"totals": totals}
