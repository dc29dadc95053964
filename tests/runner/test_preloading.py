"""What a pool's runner makes of the modules that it is to preload."""

import pytest

from batchline.protocol import pools
from batchline.runner.pool.import_inputs import ImportInputs
from tests.support import app, is_alive, until
from tests.support.endings import DONE, body
from tests.support.pool_runners import PoolRunner
from tests.support.store_server import task_for

SECRET = {"PASSWORD": "hunter2-pool", "BATCHLINE_SECRET_0_PASSWORD": "hunter2-pool"}
FAILURES = {
    "raises": (
        "import os\nraise OSError('é' * 5000 + os.environ['PASSWORD'])",
        ['broken.py", line 2', "OSError: é", "é[secret]"],
    ),
    "exits": ("import os\nos._exit(0)", ["Python exited with 0 while it imported broken."]),
    "crashes": (
        "import os\nprint('noise\\n' * 50_000)\nos.abort()",
        ['broken.py", line 3', "killed by SIGABRT while it imported broken."],
    ),
}


@pytest.mark.parametrize(("code", "parts"), FAILURES.values(), ids=FAILURES)
def test_a_failed_import_ends_the_runner_with_its_traceback(shared_server, code, parts):
    with PoolRunner(shared_server, {"broken": code}, env=SECRET) as runner:
        assert runner.process.wait(120) == pools.PRELOAD_FAILED
        message = runner.paths.report.read_text()
    assert len(message.encode()) < 2048
    assert [part for part in parts if part not in message] == []


def test_sigterm_ends_a_runner_whose_import_hangs(shared_server):
    code = "import os, signal\nsignal.signal(15, signal.SIG_IGN)\nprint(os.getpid(), 'hangs')\nsignal.pause()"
    with PoolRunner(shared_server, {"stuck": code}) as runner:
        until(lambda: "hangs" in runner.log, "the import")
        runner.process.terminate()
        assert runner.process.wait(120) == 0
        assert not is_alive(runner.log.split()[0])


UNFIT = {
    "threaded": (
        "from concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(1)\npool.submit(int)",
        "starts a thread",
    ),
    "parent": ("import os\nos.system('sleep 600 &')", "starts a process"),
    "writer": ("file = open('written', 'a')", "written open"),
    "caller": ("import socket\nends = socket.socketpair()", "keeps a socket or pipe open"),
    "sharer": ("import mmap\nshared = mmap.mmap(-1, 10)", "holds shared memory"),
    "holder": ("import random, time\ngenerator = random.Random(time.time())", "generator"),
    "seeder": ("import random\nrandom.seed(1)", "seeds a random generator"),
    "asker": ("import batchline\nNAME = batchline.context().name", "calls batchline.context()"),
    "copier": ("import os\nENV = dict(os.environ)", "keeps a copy of the environment"),
}
PLAIN = """
    import importlib.metadata, random, tempfile
    importlib.metadata.entry_points()
    tempfile.TemporaryDirectory().cleanup()
    generator, file = random.Random(), open(__file__, "rb", 0)
    file.read(1)
"""


def test_a_module_that_forks_cannot_share_is_left_to_each_step(shared_server):
    modules = {name: code for name, (code, _) in UNFIT.items()} | {"plain": PLAIN}
    code = """
        import sys
        def main():
            assert "plain" in sys.modules
            import asker, holder, plain, random, threaded
            print(asker.NAME, threaded.pool.submit(int, "7").result(), plain.file.read(6).decode())
            print(random.random(), holder.generator.random(), plain.generator.random())
            import seeder
            print(random.random())
    """
    with PoolRunner(shared_server, modules) as runner:
        first, second = runner.run(app(code), "first"), runner.run(app(code), "second")
    assert [first.lines[0], second.lines[0]] == ["first 7 import", "second 7 import"]
    assert len({*first.lines[1].split(), *second.lines[1].split()}) == 6
    assert first.lines[2] == second.lines[2]  # As the module asked, and as outside a pool.
    said = {line.split()[0]: line for line in runner.log.splitlines() if "is not preloaded" in line}
    assert said.keys() == UNFIT.keys()
    assert [name for name, (_, why) in UNFIT.items() if why not in said[name]] == []


def test_pandas_is_preloaded_with_its_threads_and_no_two_steps_draw_the_same_numbers(shared_server):
    code = """
        import sys
        def main():
            assert "pandas" in sys.modules
            import numpy, random
            assert (numpy.ones((300, 300)) @ numpy.ones((300, 300)))[0, 0] == 300
            import holder
            print(numpy.random.random(), random.random(), holder.generator.random())
    """
    modules = {"holder": "import numpy\ngenerator = numpy.random.default_rng()"}
    env = {"OPENBLAS_NUM_THREADS": "2"}
    with PoolRunner(shared_server, modules, preload=["holder", "pandas"], env=env) as runner:
        attempts = [runner.run(app(code)) for _ in range(2)]
        native = runner.run(body("assert 'numpy' not in sys.modules"), env={"NPY_DISABLE_CPU_FEATURES": ""})
    assert [each.outcome for each in (*attempts, native)] == [DONE] * 3
    assert len({number for each in attempts for number in each.lines[0].split()}) == 6


def test_a_preloaded_modules_exit_handlers_and_finalizers_run_in_each_step(shared_server):
    module = """
        import atexit, os, sys
        ARGUMENTS, rows = sys.argv[1:], []
        atexit.register(lambda: print("handler", *ARGUMENTS))
        class Buffer:
            def __del__(self, write=os.write, rows=rows): write(1, b"".join(rows))
        buffer = Buffer()
    """
    with PoolRunner(shared_server, {"buffered": module}) as runner:
        spec = body("import buffered; buffered.rows.append(b'row')")
        assert runner.run(spec).lines == ["handler", "row"]
        assert runner.run(spec | {"args": ["given"]}).lines == ["handler given", "row"]


@pytest.mark.parametrize(
    ("variables", "sources", "differs"),
    [
        (["DAY", "REGION"], ["app.py", "pandas.csv", "mine/pandas.py"], False),
        (["LC_ALL"], [], True),
        (["WORKER_COUNT"], [], True),
        ([], ["pandas/extra.py"], True),
    ],
)
def test_which_jobs_can_use_the_imports(tmp_path, variables, sources, differs):
    library = tmp_path / "native.so"
    library.write_bytes(b"\0DAY\0".ljust(2**20 - 3) + b"WORKER_COUNTand more")
    inputs = ImportInputs(modules=["pandas"], libraries=[str(library)])
    assert bool(inputs.difference(task_for(body("pass")), variables, sources)) == differs
