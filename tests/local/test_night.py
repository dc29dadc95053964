"""examples/night, as its README runs it."""

import re

from tests.support import night, printed


def read_until(lines, text):
    """The lines up to the first that has the text."""
    seen = []
    for line in lines:
        seen.append(line)
        if text in line:
            return "".join(seen)
    raise AssertionError(f"{text!r} is not in {seen}")


def ran(output):
    return re.findall(r"^\[(\S+)\] .* BLN1000I ", output, re.MULTILINE)


def test_a_late_file_a_failed_branch_a_restart_and_month_end(batchline, tmp_path):
    def run(name, *words, **options):
        exchange = f"--param=exchange={tmp_path / 'exchange'}"
        return batchline("run", night.FILE, name, "--date", night.DATE, exchange, *words, **options)

    month_end, first = run("month-end", wait=False), run("night", "--param=claimLimit=1000", wait=False)
    try:
        read_until(month_end.stderr, f"It waits for the schedule night to complete {night.DATE}.")
        told = read_until(first.stderr, "It waits for a file")
        output = read_until(first.stdout, "is over the limit of 1000")
        assert run("bank").returncode == 0
        output, told = output + first.stdout.read(), told + first.stderr.read()
        assert first.wait() == 1
        assert re.search(r"^\[rates\] +Step arrival: It waits for a file", told, re.MULTILINE)
        assert re.findall(r"^(\w+) +Held up +held up by reserves$", told, re.MULTILINE) == [
            "reinsurance",
            "ledger",
        ]
        assert re.search(r"Notice for night-desk.* has failed", told)
        assert f"add --date {night.DATE} --restart" in told
        assert " arrival " not in output
        order = ran(output)
        assert len(order) == len(set(order)) == 9
        assert (
            order.index("rates") < order.index("premiums") < order.index("arrears") < order.index("reminders")
        )

        read_until(
            month_end.stderr, f"That date is Failed. To go on with it: batchline run {night.FILE} night"
        )
        again = run("night", "--restart", "--param=claimLimit=50000")
        assert (again.returncode, ran(again.stdout)) == (0, ["reserves", "reinsurance", "ledger"])
        assert printed(month_end.communicate(timeout=60)[0]) == [night.CLOSED]
        assert month_end.returncode == 0
    finally:
        for process in (month_end, first):
            process.kill()
            process.communicate()
