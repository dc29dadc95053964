"""Ordinary programs behave as in a terminal."""

import json
import subprocess
from pathlib import Path

import click
import pytest

from tests.support import app
from tests.support.endings import DONE
from tests.support.runners import Runner

AWKWARD = ["", "$$", "$(HOME)", "a b", "'\"", "é😀", "two\nlines", "--"]


def test_arguments_arrive_as_typed(run):
    code = "import json, sys\ndef main(args): print(json.dumps([args, sys.argv]))"
    assert json.loads(run(app(code, args=AWKWARD)).lines[0]) == [AWKWARD, ["app", *AWKWARD]]


def test_a_command_gets_its_arguments_as_typed_and_the_facts_as_variables(run):
    script = "import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ)]))"
    spec = {"command": ["python3", "-c", script], "args": AWKWARD, "parameters": {"pay-day": "25"}}
    arguments, environment = json.loads(run(spec).lines[0])
    assert arguments == AWKWARD
    assert environment["BATCHLINE_PARAM_PAY_DAY"] == "25"
    assert environment["BATCHLINE_JOB"] == "job"
    assert environment["BATCHLINE_STEP"] == "main"


def test_argparse(run):
    code = """
        import argparse
        def main():
            parser = argparse.ArgumentParser()
            parser.add_argument("--month", required=True)
            parser.parse_args()
    """
    runner = run(app(code))
    assert runner.outcome == ("Failed", "EndCode", 2, "2")
    # From Python 3.14, argparse names the interpreter too.
    assert runner.lines[0].replace("python3.14 ", "") == "usage: app [-h] --month MONTH"


def test_click(run, tmp_path):
    (tmp_path / "libraries").mkdir()
    (tmp_path / "libraries" / "click").symlink_to(Path(click.__file__).parent)
    code = """
        import click
        @click.command()
        @click.option("--month")
        def main(month):
            click.echo(month)
    """
    runner = run(app(code, args=["--month", "12"]), env={"PYTHONPATH": str(tmp_path / "libraries")})
    assert runner.outcome == ("Completed", None, 0, "0")
    assert runner.lines == ["12"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing(run, method):
    code = """
        import batchline, multiprocessing
        def scale(n):
            return n * int(batchline.context().parameters["factor"])
        def main(args):
            with multiprocessing.get_context(args[0]).Pool(2) as pool:
                print(sum(pool.map(scale, range(10))))
    """
    runner = run(app(code, args=[method], parameters={"factor": "2"}))
    assert runner.outcome == DONE
    assert runner.result.message == ""
    assert runner.lines == ["90"]


def test_forked_workers_do_not_mix_their_lines(run):
    code = """
        import multiprocessing
        def shout(n):
            for _ in range(2000):
                print("worker", n)
        def main():
            with multiprocessing.get_context("fork").Pool(4) as pool:
                pool.map(shout, range(4))
    """
    assert sorted(run(app(code)).lines) == [f"worker {n}" for n in range(4) for _ in range(2000)]


def test_logging_is_the_applications_to_set_up_and_is_flushed_at_exit(run):
    code = """
        import logging, logging.handlers
        def main():
            assert not logging.getLogger().handlers
            held = logging.handlers.MemoryHandler(100, target=logging.StreamHandler())
            logging.basicConfig(level=logging.INFO, handlers=[held])
            logging.info("held until exit")
    """
    assert run(app(code)).lines == ["held until exit"]


def test_an_error_trackers_hook_hears_of_a_crash(run):
    code = "import sys\nsys.excepthook = lambda kind, *_: print('tracked', kind.__name__)\ndef main(): 1 / 0"
    assert run(app(code)).lines[0] == "tracked ZeroDivisionError"


def test_a_fork_that_returns_does_not_give_the_steps_result(run):
    code = "import os\ndef main():\n    if os.fork() == 0: return 0\n    os.wait()\n    os._exit(8)"
    assert run(app(code)).outcome == ("Failed", "EndCode", 8, "8")


def test_input_ends_at_once(run):
    assert "EOFError" in run(app("def main(): input()")).result.message


def test_modules_come_from_source_source_from_and_the_working_directory(run, tmp_path):
    (tmp_path / "baked.py").write_text("NAME = 'image'")
    source = {
        "pkg/load.py": "import baked, both, shared\ndef go(): print(baked.NAME, both.NAME, shared.NAME)"
    }
    spec = {"run": "pkg.load:go", "source": {**source, "both.py": "NAME = 'source'"}}
    runner = run(spec, files={"shared.py": b"NAME = 'map'", "both.py": b"NAME = 'map'"})
    assert runner.lines == ["image source map"]


def test_source_named_like_the_standard_library_does_not_break_the_runner(run):
    runner = run(app("def main(): 1 / 0", source={"json.py": "", "token.py": "", "traceback.py": ""}))
    assert runner.result.message.startswith("ZeroDivisionError: division by zero")


def test_a_command_finds_its_script_in_source_and_keeps_the_working_directory(run, tmp_path):
    source = {"go.sh": "#!/bin/sh\npwd; cat $BATCHLINE_SOURCE_DIR/data.txt", "data.txt": "found"}
    assert run({"command": ["./go.sh"], "source": source}).lines == [str(tmp_path), "found"]


def test_a_parameter_with_a_default_gets_the_arguments_only_if_it_is_named_for_them(run):
    assert run(app("def main(dry_run=False): return str(dry_run)", args=["x"])).result.exit_status == "False"
    assert (
        run(app("def main(argv=None): return argv[0]", args=["x"]), instance="other").result.exit_status
        == "x"
    )


def test_a_command_hands_on_outputs_through_a_file(run):
    assert run({"command": ["sh", "-c", "echo 'a=1=2' >>$BATCHLINE_OUTPUTS"]}).result.outputs == {"a": "1=2"}


AS_STARTED = """
    import json, os, signal, site, sys
    def facts():
        streams = [(s.name, s.mode, s.encoding, s.errors, s.write_through) for s in (sys.stdout, sys.stderr)]
        handlers = [str(signal.getsignal(each)) for each in (signal.SIGTERM, signal.SIGCHLD)]
        blocked = list(signal.pthread_sigmask(signal.SIG_BLOCK, []))
        return [sys.prefix, sys.path[-1], "exit" in dir(sys.modules["builtins"]), streams, handlers, blocked]
    def main():
        import multiprocessing
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(json.dumps([facts(), sys.exc_info()[0], pool.apply(facts)[:3]]))
    if __name__ == "__main__":
        main()
"""


def test_a_function_finds_the_interpreter_as_a_command_does(python, tmp_path):
    subprocess.run([python, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    specs = {
        "function": app(AS_STARTED),
        "command": {"command": ["python", "app.py"], "source": app(AS_STARTED)["source"]},
    }
    lines = []
    for name, spec in specs.items():
        (tmp_path / name).mkdir()
        lines.append(Runner(spec, tmp_path / "venv/bin/python", tmp_path / name).wait().lines)
    assert lines[0] == lines[1]
    assert str(tmp_path / "venv/lib") in lines[0][0]


def test_a_file_left_open_is_flushed_though_a_cache_of_the_standard_library_holds_its_module(run, tmp_path):
    code = """
        from typing import Optional
        out = open("rows.txt", "w")
        class Row:
            def method(self): pass
        last: Optional[Row] = None
        def main(): out.write("row")
    """
    assert run(app(code)).outcome[0] == "Completed"
    assert (tmp_path / "rows.txt").read_text() == "row"
