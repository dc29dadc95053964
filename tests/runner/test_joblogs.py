import os
import random
import re
import resource
import shutil
from pathlib import Path

import pytest

from batchline.protocol.messages import Message
from batchline.runner import joblog
from batchline_operator.store.joblog_parts import JoblogParts
from tests.support import app, message_ids, until
from tests.support.endings import DONE, body, crash


def test_every_source_of_output_is_there_in_order_with_its_time_and_step(run):
    code = """
        import ctypes, os, subprocess, sys
        print("import")
        def main():
            print("stdout")
            print("stderr", file=sys.stderr)
            ctypes.CDLL(None).printf(b"C\\n")
            subprocess.run("echo child >/dev/stderr", shell=True)
            os.write(1, b"bad \\xff byte\\n\\n")
            os.write(1, b"BLN1003I no newline \\xc3")
    """
    runner = run(app(code))
    assert runner.lines == [
        "import",
        "stdout",
        "stderr",
        "C",
        "child",
        r"bad \xff byte",
        "",
        r"BLN1003I no newline \xc3",
    ]
    lines = runner.joblog.splitlines()
    assert all(re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z main ", line) for line in lines)
    assert [line.split()[2] for line in lines[:4]] == ["BLN1000I", "|", "BLN1001I", "|"]
    assert (runner.paths / "stdout").read_text() == runner.joblog


def test_output_just_before_sigkill_is_kept(run):
    runner = run(body("print('a line'); print('half', end=''); os.kill(os.getpid(), signal.SIGKILL)"))
    assert runner.outcome == crash("Signal")
    assert runner.lines == ["a line", "half"]


def test_parts_roll_over_between_lines(run):
    runner = run(body("print(*range(5000), sep='\\n')"), part_bytes=4096)
    assert runner.lines == [str(number) for number in range(5000)]
    assert [part.name for part in runner.parts] == [f"part.{n + 1}.log" for n in range(len(runner.parts))]
    for part in runner.parts[:-1]:
        content = part.read_bytes()
        assert content.endswith(b"\n")
        assert content.rindex(b"\n", 0, -1) < 4096 <= len(content)


@pytest.mark.parametrize("ending", ["\\n", ""], ids=["lines", "one endless line"])
@pytest.mark.exhaustive
def test_a_gigabyte_takes_constant_memory(run, ending):
    code = f"""
        import os
        def main():
            block = (b"x" * 999 + b"{ending}").ljust(1000, b"x") * 1000
            for _ in range(1000):
                os.write(1, block)
            return next(line for line in open(f"/proc/{{os.getppid()}}/status") if "VmHWM" in line).split()[1]
    """
    runner = run(app(code), log=os.devnull, part_bytes=50 * 2**20)
    sizes = [part.stat().st_size for part in runner.parts]
    shutil.rmtree(runner.folder)
    assert int(runner.result.exit_status) < 35_000  # Kilobytes, at the supervisor's peak.
    assert sum(sizes) > 10**9
    assert max(sizes) < 52 * 2**20


@pytest.mark.parametrize("seed", range(50))
def test_no_byte_is_lost_however_the_output_is_cut_up(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(joblog, "LINE_CHARACTERS", 40)
    dice = random.Random(seed)
    pieces = [b"\n", b"\r", b"\xff", "é".encode(), "😀".encode(), b" | ", b"x" * 39, b"y"]
    data = b"".join(dice.choices(pieces, k=300)) + b"\n"
    spooled = bytearray()
    writer, position = joblog.JoblogWriter("main", spooled.extend, echo=None), 0
    while position < len(data):
        size = dice.randint(1, 9)
        writer.output(data[position : position + size])
        position += size
    writer.say(Message.ENDED, "end")
    position = 0
    while position < len(spooled):  # Pieces are sent again, and to a server that has just started.
        start, position = max(0, position - dice.randint(0, 50)), position + dice.randint(1, 300)
        JoblogParts(tmp_path, 200).write(start, bytes(spooled[start:position]))
    parts = [(tmp_path / f"part.{n + 1}.log").read_bytes().decode() for n in range(len(os.listdir(tmp_path)))]
    assert all(part.endswith("\n") for part in parts)
    rows = [line.split(" ", 3)[2:] for line in "".join(parts).split("\n")[:-2]]
    assert max(len(text) for _, text in rows) <= 40
    rebuilt = "".join(text if mark == "+" else "\n" + text for mark, text in rows)[1:] + "\n"
    assert rebuilt == data.decode(errors="backslashreplace")


def test_a_closed_stdout_costs_the_joblog_nothing(start):
    reader, writer = os.pipe()
    runner = start(body("print(*range(50000), sep='\\n')"), log=writer)
    os.close(reader)
    assert runner.wait().outcome == DONE
    assert len(runner.lines) == 50000


def test_a_joblog_that_the_pod_cannot_hold_stops_the_step(start):
    runner = start(
        body("\n    while True: print('x' * 100); time.sleep(0.01)", stopGracePeriodSeconds=1), log=os.devnull
    )
    until(lambda: "BLN1001I" in message_ids(runner.joblog), "the call")
    resource.prlimit(runner.process.pid, resource.RLIMIT_FSIZE, (50, 50))
    assert runner.wait().outcome == ("Stopped", "SystemError", None, "STOPPED")
    assert "File too large" in runner.result.message


def test_nothing_runs_without_a_joblog(run, tmp_path):
    (tmp_path / "volume").mkdir()
    (tmp_path / "volume" / "joblogs").touch()
    runner = run({"command": ["touch", "ran"]})
    assert runner.outcome == crash("StartFailed")
    assert not Path("ran").exists()
