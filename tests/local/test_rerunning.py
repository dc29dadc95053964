import re
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support import ROOT, printed

PRICE = """
import pathlib, sqlite3, batchline

def main():
    job, database = batchline.context(), sqlite3.connect("shop.db")
    rate = int(pathlib.Path("rate").read_text())

    def clear():
        database.executescript("DROP TABLE IF EXISTS prices; CREATE TABLE prices (cents INTEGER)")

    job.once("clear", clear)
    amounts = [int(each) for each in (job.work_dir / "amounts").read_text().split()]
    batchline.process(amounts, lambda n: n * rate, batchline.JsonLinesWriter(job.work_dir / "prices"))
    batchline.process(
        amounts, lambda n: (n * rate,), batchline.DatabaseWriter(database, "INSERT INTO prices VALUES (?)")
    )
    print("price")
"""
OTHERS = {
    "fetch": "(work / 'amounts').write_text('1 2 3'); print('fetch')",
    "report": "print('report', *(work / 'prices').read_text().split())",
}


def test_the_manuals_job_runs_a_step_again_from_zero_and_says_so_first(batchline):
    section = (ROOT / "docs/stop-and-restart.md").read_text().partition("## Run a Completed job again")[2]
    Path("job.yaml").write_text(re.search(r"```yaml\n(.*?)```", section, re.DOTALL)[1])
    Path("billing").mkdir()
    Path("billing/price.py").write_text(PRICE)
    for name, line in OTHERS.items():
        code = f"import batchline\ndef main(): work = batchline.context().work_dir; {line}"
        Path(f"billing/{name}.py").write_text(code)

    def run(rate, *options):
        Path("rate").write_text(str(rate))
        done = batchline("run", "job.yaml", *options)
        assert done.returncode == 0, done.stderr
        with closing(sqlite3.connect("shop.db")) as database:
            rows = [cents for (cents,) in database.execute("SELECT cents FROM prices")]
        return printed(done.stdout), rows, done.stderr

    assert run(1)[:2] == (["fetch", "price", "report 1 2 3"], [1, 2, 3])
    expected = {10: (["price"], [10, 20, 30]), 100: (["price", "report 100 200 300"], [100, 200, 300])}
    commands = re.findall(r"\$ batchline restart billing (.*)\n((?:billing: .*\n)+)", section)
    for rate, (options, preview) in zip(expected, commands, strict=True):
        *outcome, said = run(rate, "--restart", *options.split())
        assert tuple(outcome) == expected[rate]
        assert all(line.removeprefix("billing: ") in said for line in preview.splitlines())
        assert ("Stale, since an earlier step has run again: report." in said) == ("--only" in options)
