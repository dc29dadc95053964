"""`breakpoint()`, `--pdb` and the progress bar of `batchline run`, on a pseudo-terminal."""

import re
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.support import ROOT, app, manifest, printed, until
from tests.support.approvals import approval
from tests.support.scripted_run import job, step
from tests.support.terminal import Terminal

PROMPT = "(Pdb) "
CODE = """
    import batchline, os, time
    job = batchline.context()
    def main():
        own = 40 + job.partition
        breakpoint()
        own += 100
        print("went on with", own)
    def crash():
        for amount in ["1", "two"]:
            int(amount)
    def chatty():
        wait_for("talk")
        print("meanwhile")
        open("talked", "w").close()
    def wait_for(name):
        while not os.path.exists(name):
            time.sleep(0.01)
    def load():
        def handle(n):
            if n in (25, 50):
                wait_for(f"pass{n}")
                print("item", n)
            if n == 50:
                breakpoint()
            return n
        batchline.process(range(100), handle, list, size=25)
    def in_worker():
        import multiprocessing
        with multiprocessing.Pool(1) as pool:
            pool.apply(main)
    if __name__ == "__main__":
        main()
        crash()
"""
SOURCE = app(CODE)["source"]


@pytest.fixture
def on_terminal(batchline, save):
    with ExitStack() as stack:
        yield lambda spec, *options: stack.enter_context(
            closing(Terminal("run", save(manifest({**spec, "source": SOURCE})), *options))
        )


def test_partitions_take_turns_and_keep_the_terminal_while_they_step(on_terminal):
    terminal = on_terminal(job(step("load", partitions={"count": 2, "parallelism": 2})))
    for _ in range(2):
        partition = int(re.search(r"Debugging step load\.(\d) of job job", terminal.read_to(PROMPT))[1])
        assert f"\n{40 + partition}\r" in terminal.ask("p own")
        assert 'print("went on with", own)' in terminal.ask("n")
        terminal.ask("own += 1000")
        terminal.type("c\n")
    assert terminal.wait() == 0
    assert sorted(re.findall(r"\| went on with (\d+)", "\n".join(terminal.lines))) == ["1140", "1141"]


@pytest.mark.exhaustive
def test_another_flows_lines_and_question_wait_for_the_prompt_and_quit_fails_the_step(on_terminal):
    flows = [step("a", after=[]), step("b", run="app:chatty", after=[]), approval(name="ok", after=["b"])]
    terminal = on_terminal(job(*flows))
    terminal.read_to(PROMPT)
    Path("talk").touch()
    state = Path(".batchline/local/batchjob.job/run.json")
    until(lambda: "waits for approval" in state.read_text(), "the question")
    assert "meanwhile" not in terminal.ask("p own")
    stepped = terminal.ask("n")  # To the question, that would be a no.
    assert ("meanwhile" in stepped, "Type yes" in stepped) == (True, False)
    terminal.type("q\n")
    terminal.read_to("Type yes to approve")
    terminal.type("yes\n")
    assert terminal.wait() == 1
    shown = "\n".join(terminal.lines)
    assert "the debugger was quit" in shown
    assert "| went on" not in shown
    assert re.search(r"^ok +Completed", shown, re.MULTILINE)


def test_ctrl_c_stops_every_step_at_its_breakpoint(on_terminal):
    terminal = on_terminal(job(step("load", partitions={"count": 2, "parallelism": 2})))
    terminal.read_to(PROMPT)
    terminal.type("\x03")
    assert terminal.wait() == 251
    shown = "\n".join(terminal.lines)
    assert "| went on" not in shown
    assert "Traceback" not in shown


def test_pdb_opens_at_the_exception_and_the_step_still_fails(on_terminal):
    terminal = on_terminal({"run": "app:crash"}, "--pdb")
    assert "ValueError: invalid literal" in terminal.read_to(PROMPT)
    assert "'TWO'" in terminal.ask("amount.upper()")
    terminal.type("c\n")
    assert terminal.wait() == 1
    assert "job: Failed (Exception), end code 1, exit status FAILED" in terminal.lines


@pytest.mark.exhaustive
def test_a_command_has_both(on_terminal):
    terminal = on_terminal({"command": ["python", "app.py"]}, "--pdb")
    terminal.read_to(PROMPT)
    assert "-> int(amount)" in terminal.ask("c")
    terminal.type("\x04")
    assert terminal.wait() == 1


@pytest.mark.exhaustive
@pytest.mark.parametrize("version", ["3.10", "3.13", "3.14"])
def test_stepping_past_the_functions_end_never_stops_in_the_runner(on_terminal, version):
    terminal = on_terminal({"run": "app"}, "--python", ROOT / f".tools/python{version}")
    terminal.read_to(PROMPT)
    while "--Return--" not in terminal.ask("n"):
        pass
    terminal.type("n\n")
    assert terminal.wait() == 0


@pytest.mark.exhaustive
def test_quitting_in_a_worker_process_fails_the_step(on_terminal):
    terminal = on_terminal({"run": "app:in_worker"})
    terminal.read_to(PROMPT)
    terminal.type("q\n")
    assert terminal.wait() == 1


def test_with_no_terminal_a_breakpoint_is_ignored_with_a_message(batchline, save):
    ran = batchline("run", save(manifest(app(CODE))), "--pdb")
    assert ran.returncode == 0
    ignored, went_on = printed(ran.stdout)
    assert re.fullmatch(
        r"breakpoint\(\) at \S+app.py:6 is ignored: .* `batchline run` on a terminal.", ignored
    )
    assert went_on == "went on with 140"
    assert "--pdb does nothing" in ran.stderr


def test_the_progress_bar_leaves_no_trace_in_the_joblog_or_the_debugger(on_terminal):
    terminal = on_terminal({"run": "app:load"})
    terminal.read_to("25%")
    assert re.match(r"main +\[#+-+\] 25%", terminal.lines[-1])
    Path("pass25").touch()
    terminal.read_to("50%")
    Path("pass50").touch()
    terminal.read_to(PROMPT)
    assert "%" not in terminal.ask("p time.sleep(0.6)")
    terminal.type("c\n")
    assert terminal.wait() == 0
    (joblog,) = Path(".batchline").glob("joblogs/**/part.1.log")
    assert [line for line in terminal.lines if re.match(r"\d{4}-", line)] == joblog.read_text().splitlines()
    assert not [line for line in terminal.lines if "%" in line or not line]
