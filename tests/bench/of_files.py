"""Loads of fixed-width and gzip files: time beside a plain loop's, and memory at ten times the size."""

import filecmp
import gzip
import os
import subprocess
from datetime import date, timedelta

from tests.bench.measuring import Line, medians, timed, within
from tests.bench.on_this_machine import python_in, run, with_a_server
from tests.support import app, printed

RECORDS, FLAT_KIB = 1_000_000, 4096
LOAD = """
import batchline
from batchline import Field

FIELDS = [
    Field.constant("D"),
    Field.integer("id", 9),
    Field.text("name", 24),
    Field.text("city", 16),
    Field.date("day"),
    Field.decimal("amount", 11, places=2),
    Field.filler(11),
]
TRAILER = [Field.constant("T"), Field.count("records", 9), Field.total("total", 15, of="amount")]

def main(args):
    source, output = args
    if source.endswith(".dat"):
        reader = batchline.FixedWidthReader(source, FIELDS, trailer=TRAILER)
    else:
        reader = batchline.CsvReader(source)
    writer = batchline.JsonLinesWriter(batchline.context().work_dir / output)
    batchline.process(reader, lambda row: row, writer)
    print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""
PLAIN_FIXED_WIDTH = """
import json, sys
from datetime import date
from decimal import Decimal
encode = json.JSONEncoder(default=str).encode
with open(sys.argv[1]) as records, open(sys.argv[2], "w") as lines:
    for record in records:
        if record[0] == "D":
            row = {
                "id": int(record[1:10]),
                "name": record[10:34].rstrip(),
                "city": record[34:50].rstrip(),
                "day": date.fromisoformat(record[50:58]),
                "amount": Decimal(record[58:69]).scaleb(-2),
            }
            lines.write(encode(row) + "\\n")
"""
PLAIN_GZIP = """
import csv, gzip, json, sys
name = sys.argv[2]
output = gzip.open(name, "wt", compresslevel=6) if name.endswith(".gz") else open(name, "w")
with gzip.open(sys.argv[1], "rt", newline="") as rows, output as lines:
    for row in csv.DictReader(rows):
        lines.write(json.dumps(row) + "\\n")
"""
DAYS = [date(2020, 1, 1) + timedelta(days) for days in range(3000)]


def save_fixed_width(folder, count):
    days = [f"{day:%Y%m%d}" for day in DAYS]
    with (path := folder / "records.dat").open("w") as file:
        file.writelines(
            f"D{n:09}Customer {n:<15}{'Berlin, DE':16}{days[n % 3000]}{n % 99733:011}{'':11}\n"
            for n in range(count)
        )
        file.write(f"T{count:09}{sum(n % 99733 for n in range(count)):015}\n")
    return path


def save_gzip(folder, count):
    with gzip.open(path := folder / "rows.csv.gz", "wt", compresslevel=6) as file:
        file.write("id,name,city,amount,day\n")
        file.writelines(
            f'{n},Customer {n},"Berlin, DE",{n % 9973}.50,{DAYS[n % 3000]}\n' for n in range(count)
        )
    return path


def _take_output(server, name, expected=None):
    [output] = server.volume.glob(f"work/*/{name}")
    if expected and name.endswith(".gz"):
        assert gzip.decompress(output.read_bytes()) == gzip.decompress(expected.read_bytes())
    elif expected:
        assert filecmp.cmp(output, expected, shallow=False)
    output.unlink()


def _loads(server, what, save, plain_loop, outputs):
    """`outputs` maps each output's name to its description. Memory is measured with the last."""
    folder, peaks = server.folder, []
    source = save(folder, RECORDS)

    def load(output):
        task, _ = run(app(LOAD, args=[str(source), output]), server)
        peaks.append(int(printed(server.joblog(task))[0]))

    def compare(output):
        def ours():
            seconds = timed(lambda: load(output))()
            _take_output(server, output, folder / output)
            return seconds

        os.sync()
        plain = [python_in(folder), "-c", plain_loop, source, folder / output]
        return reversed(medians(5, timed(lambda: subprocess.run(plain, check=True)), ours))

    for output, description in outputs.items():
        yield within(f"A million {what} to {description}", *compare(output), 1.5)
    save(folder, 10 * RECORDS)
    load(output)
    small, large = peaks[-2:]
    yield Line(
        f"Peak memory for ten million {what}, beside one million",
        f"{large / 1024:.1f} MiB",
        f"{small / 1024:.1f} MiB",
        f"{large / small:.2f} times",
        "flat",
        large <= small + FLAT_KIB,
    )


def fixed_width(server):
    outputs = {"out.jsonl": "JSON Lines, with their total checked first"}
    return _loads(server, "fixed-width records", save_fixed_width, PLAIN_FIXED_WIDTH, outputs)


def compressed(server):
    outputs = {"out.jsonl": "JSON Lines", "out.jsonl.gz": "gzip JSON Lines"}
    return _loads(server, "gzip CSV rows", save_gzip, PLAIN_GZIP, outputs)


BENCHMARKS = {each.__name__: with_a_server(each) for each in (fixed_width, compressed)}
