import json
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import ROOT, outcome, payroll, printed, until
from tests.support.chunks import json_lines


def test_payroll(batchline):
    ran = batchline("run", payroll.FILE, "--volume", "v")
    assert ran.returncode == 4
    assert printed(ran.stdout)[-1] == "To the payroll office: the run for 2026-12 is Completed (end code 4)."
    logs = Path("v/joblogs/payroll")
    assert (
        len(
            json_lines(
                next(logs.glob("*/instance.payroll-validate-*/execution.1/print.files/main.rejects.jsonl"))
            )
        )
        == 6
    )
    assert len(next(logs.glob("*/*/*/print.files/transfers.csv")).read_text().splitlines()) == 1 + 3994
    assert sorted(path.parent.name for path in logs.glob("*/*/execution.1/pay/*/part.1.log")) == [*"0123"]


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        (["faulty=0"], ("Completed", None, 0, "COMPLETED")),
        (["faulty=0", "employees=0"], ("Completed", None, 0, "NOTHING_TO_PAY")),
    ],
)
def test_payroll_by_other_routes(batchline, parameters, expected):
    ran = batchline("run", payroll.FILE, "-o", "json", *(f"--param={each}" for each in parameters))
    assert outcome(json.loads(ran.stdout)["status"]) == expected


def test_payroll_fails_and_goes_on_with_a_corrected_parameter(batchline):
    failed = batchline("run", payroll.FILE, "--param", "faulty=40")
    assert failed.returncode == 8
    assert "validate failed with BAD_TIMESHEETS" in failed.stdout
    again = batchline("run", payroll.FILE, "--restart", "--param", "tolerance=50")
    assert again.returncode == 4
    assert "timesheets for" not in again.stdout
    assert "3960 transfers for the bank" in printed(again.stdout)
    assert '"faulty": "40"' in again.stdout


def test_payroll_stopped_by_ctrl_c_and_restarted_gives_the_same_files(batchline, tmp_path):
    process = batchline("run", payroll.FILE, "--volume", "v", "--param", "pause=0.01", wait=False)
    until(
        lambda: any(path.stat().st_size for path in Path("v").glob("work/*/payslips.*")), "the first payslips"
    )
    process.send_signal(signal.SIGINT)
    assert "is Stopped" in process.communicate(timeout=60)[0]
    assert process.returncode == 251
    again = batchline("run", payroll.FILE, "--volume", "v", "--restart", "--param", "pause=0", "-o", "json")
    status = json.loads(again.stdout)["status"]
    assert "Resuming from the checkpoint" in again.stderr
    files = subprocess.check_output(payroll.checksums(status["instance"]), shell=True, cwd="v", text=True)
    assert (payroll.entries(status), files) == payroll.undisturbed(tmp_path / "other")


def test_load(batchline):
    ran = batchline(
        "run", ROOT / "examples/load.yaml", "--volume", "v", "--param", "rows=20000", "-o", "json"
    )
    items = json.loads(ran.stdout)["status"]["steps"][1]["items"]
    assert items == {"read": 20000, "written": 19999, "filtered": 0, "skipped": 1, "committed": 20000}
    with closing(sqlite3.connect(next(Path("v").glob("work/*/shop.db")))) as database:
        count, cents = database.execute("SELECT count(*), sum(cents) FROM orders").fetchone()
    (reports,) = Path("v").glob("joblogs/load/*/*/execution.1/print.files")
    assert (count, (reports / "loaded.txt").read_text()) == (19999, f"19999 orders, {cents} cents\n")
    assert min(order["cents"] for order in json_lines(reports / "large-orders.jsonl")) >= 99_000
