"""A pool's runner: one job after another, each as if it had a pod of its own."""

import base64
import os
import signal
from textwrap import dedent

import pytest

from batchline.protocol import pools, report
from batchline.protocol.stop import Stop
from tests.runner.test_stopping import CASES, KILLED, POLL, REQUESTED, step
from tests.support import app, is_alive, message_ids, until
from tests.support.endings import DONE, ENDINGS, FINER_ENDINGS, body, crash
from tests.support.pool_runners import Pool, PoolRunner

ALL = ENDINGS | FINER_ENDINGS
COMMON = """
    import asyncio, logging, multiprocessing.pool, os, socket, sys
    from asyncio import gather
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    socket.setdefaulttimeout(60)
    os.environ["SET_ON_IMPORT"] = "yes"
    PID, STAGE, held = os.getpid(), os.getenv("STAGE"), []
    try:
        import optional
    except ImportError:
        optional = None
"""


@pytest.fixture(scope="module")
def pool(shared_server):
    env = {"PASSWORD": "hunter2-pool", "BATCHLINE_SECRET_0_PASSWORD": "hunter2-pool"}
    with Pool(shared_server, {"common": COMMON}, env=env) as pool:
        yield pool


@pytest.mark.parametrize(("spec", "expected", "cause"), ALL.values(), ids=ALL)
def test_ending(pool, spec, expected, cause):
    attempt = pool.run(spec)
    assert attempt.outcome == expected
    assert cause in attempt.result.message
    assert attempt.runner.report.of == report.instance_mark(attempt.task.instance)
    if not pools.may_stay(attempt.result):
        assert attempt.runner.process.wait(120) == report.REPORTED_FAILURE


@pytest.mark.parametrize(("spec", "stopped"), [case[:2] for case in CASES.values()], ids=CASES)
def test_a_stop_ends_its_attempt_and_no_other(pool, spec, stopped):
    first = pool.start(spec).wait_for_line("up").stop().wait()
    assert first.outcome == stopped
    second = pool.run(body("assert not batchline.context().stop_requested"))
    assert second.outcome == DONE
    assert second.runner is first.runner


def test_a_forced_stop_spares_the_preloading_process(pool):
    first = pool.start(step("print('up')", "time.sleep(600)")).wait_for_line("up").stop(Stop.FORCE).wait()
    assert first.outcome == KILLED
    second = pool.run(body("assert 'common' in sys.modules"))
    assert (second.outcome, second.runner) == (DONE, first.runner)


def test_an_evicted_step_resumes_and_its_runner_ends(pool):
    attempt = pool.start(step("job.commit(1)", *POLL)).wait_for_line("up").evict().wait()
    assert (attempt.outcome, attempt.result.resumable) == (crash("Evicted"), True)
    assert attempt.runner.process.wait(120) == report.REPORTED_FAILURE


@pytest.mark.parametrize("is_stopped_first", [False, True])
def test_after_sigterm_the_pools_grace_period_limits_the_steps(shared_server, is_stopped_first):
    with PoolRunner(shared_server, grace=0) as runner:
        attempt = runner.start(step("print('up')", "time.sleep(600)", stopGracePeriodSeconds=600))
        attempt.wait_for_line("up")
        if is_stopped_first:
            attempt.stop()
            until(lambda: "The step has 600 s" in attempt.joblog, "the stop to arrive")
        assert attempt.evict().wait().outcome == (KILLED if is_stopped_first else crash("Evicted"))


def test_a_job_brings_its_variables_and_files_and_takes_them_away(pool):
    show = (
        "print(os.getenv('GREETING_TEXT'), os.getenv('BATCHLINE_POOL'), 'common' in sys.modules, "
        "os.listdir(os.path.dirname(__file__)).count('data'))"
    )
    given = {"env": {"GREETING_TEXT": "é $X"}, "source_from": {"data": base64.b64encode(b"\xff").decode()}}
    assert pool.run(body(show), **given).lines == ["é $X None True 1"]
    assert pool.run(body(show)).lines == ["None None True 0"]
    script = 'echo "$GREETING_TEXT"; od -An -tx1 "$BATCHLINE_SOURCE_DIR/data"'
    assert pool.run({"command": ["sh", "-c", script]}, **given).lines == ["é $X", " ff"]


def test_the_joblog_and_the_hiding_of_secrets_are_as_outside_a_pool(pool):
    attempt = pool.run(body("import logging; logging.info('logged'); raise OSError(os.environ['PASSWORD'])"))
    assert message_ids(attempt.joblog) == ["BLN1000I", "BLN1001I", "BLN3001E", "BLN1003I"]
    assert attempt.lines[:2] == ["logged", "Traceback (most recent call last):"]
    assert attempt.result.message == "OSError: [secret]"
    assert pool.run(body("assert not [n for n in os.environ if 'BATCHLINE_SECRET' in n]")).outcome == DONE


def test_nothing_of_one_attempt_reaches_the_next(pool):
    litter = """
        import batchline, common, os, socket
        def main():
            job = batchline.context()
            common.held.append(1)
            os.environ["LEFT"] = "behind"
            for folder in (job.work_dir, job.print_dir, job.work_dir.parent.parent.parent / "scratch"):
                (folder / "litter").write_text("x")
            print(common.PID)
            if not (child := os.fork()):
                os.execvp("sleep", ["sleep", "600"])
            print(child, "\\nup")
            os.waitpid(child, 0)
    """
    look = """
        import batchline, common, os
        def main():
            root = batchline.context().work_dir.parent.parent.parent
            print(common.PID)
            print(common.held, os.getenv("LEFT"), os.getenv("SET_ON_IMPORT"), list(root.rglob("litter")))
            print(*(len(os.listdir(root / "volume" / name)) for name in ("work", "state", "joblogs")))
    """
    first = pool.start(app(litter)).wait_for_line("up").stop(Stop.FORCE).wait()
    assert not is_alive(int(first.lines[1]))
    assert pool.run(app(look)).lines == [first.lines[0], "[] None yes []", "1 1 1"]


@pytest.mark.parametrize(
    ("statement", "changes", "printed"),
    [
        ("import common; print(common.STAGE)", {"env": {"STAGE": "live"}}, "live"),
        ("print(time.strftime('%z'))", {"env": {"TZ": "XYZ-3"}}, "+0300"),
        ("print(sys.flags.optimize)", {"env": {"PYTHONOPTIMIZE": "1"}}, "1"),
        ("print('/given' in sys.path)", {"env": {"PYTHONPATH": "/given"}}, "True"),
        ("import common; print(common.WHOSE)", {"source": {"common.py": "WHOSE = 'job'"}}, "job"),
        ("import common; print(common.optional.X)", {"source": {"optional/__init__.py": "X = 1"}}, "1"),
    ],
    ids=["variable", "zone", "flag", "path", "same-name", "optional-import"],
)
def test_a_job_that_would_change_the_imports_does_them_afresh(pool, statement, changes, printed):
    attempt = pool.run(body(statement, source=changes.get("source", {})), env=changes.get("env", {}))
    assert (attempt.outcome, attempt.lines) == (DONE, [printed])
    assert f"of job {attempt.task.job} starts with nothing preloaded" in attempt.runner.log


LOST_WORK = {
    "gather": "async def go():\n  asyncio.gather(fail())\n  await asyncio.sleep(0.01)\nasyncio.run(go())",
    "coroutine": "common.held.append(fail())",
    "pool": "multiprocessing.pool.ThreadPool(1).apply_async(int, ['x'])",
    "thread": "threading.Thread(target=int, args=['x']).start()",
}


@pytest.mark.parametrize("code", LOST_WORK.values(), ids=LOST_WORK)
def test_lost_work_is_found_in_modules_that_were_preloaded(pool, code):
    head = "import asyncio, common, multiprocessing, threading\nasync def fail(): 1 / 0\ndef main():\n"
    attempt = pool.run(app(head + "".join(f" {line}\n" for line in code.splitlines())))
    assert attempt.outcome == crash("Exception")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(pool, method):
    code = f"""
        import batchline, multiprocessing
        def name(_): return batchline.context().step
        def main():
            with multiprocessing.get_context({method!r}).Pool(1) as workers:
                print(*workers.map(name, [0]))
    """
    attempt = pool.run(app(code))
    assert (attempt.outcome, attempt.lines, attempt.result.message) == (DONE, ["main"], "")


UNFLUSHED = {
    "a global": "out = open(PATH, 'w'); out.write('row')",
    "a cache of Python's": """
        out = open(PATH, 'w'); out.write('row')
        class Row:
            def method(self): pass
        typing.Optional[Row]
    """,
    "a preloaded module": "common.held.append(open(PATH, 'w')); common.held[0].write('row')",
    "a finalizer": """
        class Buffer:
            def __del__(self, path=str(PATH), open=open):
                with open(path, 'w') as file: file.write('row')
        held = Buffer()
    """,
    "a generator": """
        def rows(path=str(PATH), open=open):
            try: yield
            finally:
                with open(path, 'w') as file: file.write('row')
        next(held := rows())
    """,
    "an exit handler": "atexit.register(PATH.write_text, 'row')",
    "the C library": """
        libc = ctypes.CDLL(None)
        libc.fopen.restype = ctypes.c_void_p
        libc.fputs(b'row', ctypes.c_void_p(libc.fopen(bytes(PATH), b'w')))
    """,
}


@pytest.mark.parametrize("code", UNFLUSHED.values(), ids=UNFLUSHED)
def test_what_a_step_left_unflushed_is_written_as_it_exits(pool, code):
    head = "import atexit, batchline, common, ctypes, typing\nPATH = batchline.context().work_dir / 'rows'\n"
    attempt = pool.run(app(f"{head}{dedent(code)}\ndef main(): pass"))
    assert attempt.outcome == DONE
    assert (pool.server.volume / "work" / attempt.task.work / "rows").read_text() == "row"


def test_an_attempt_is_not_charged_for_the_end_of_the_preloading_process(pool):
    kill = "import common; os.kill(common.PID, signal.SIGKILL)"
    attempt = pool.run(body(kill))
    assert (attempt.outcome, attempt.result.message) == (DONE, "")
    assert attempt.runner.process.wait(120) == 0
    assert "its preloading process has ended" in attempt.runner.log


def test_an_attempt_that_finds_the_preloading_process_gone_still_runs_once(shared_server):
    with PoolRunner(shared_server, {"fragile": "import os\nos.register_at_fork(before=os.abort)"}) as runner:
        attempt = runner.run(body("print('fragile' in sys.modules)"))
        assert (attempt.outcome, attempt.lines) == (DONE, ["False"])
        assert runner.process.wait(120) == 0


def test_an_idle_runner_ends_on_sigterm(pool):
    runner = pool.run(body("pass")).runner
    os.kill(runner.process.pid, signal.SIGTERM)
    assert runner.process.wait(120) == 0


def test_each_python_preloads_forks_and_stops(shared_server, python):
    with PoolRunner(shared_server, {"common": COMMON}, python=python) as runner:
        assert runner.run(body("assert sys.modules['common'].PID != os.getpid()")).outcome == DONE
        assert runner.start(step(*POLL)).wait_for_line("up").stop().wait().outcome == REQUESTED
        assert "not preloaded" not in runner.log
