"""What real steps report of their pace, and what they are found to have cost."""

import os
import re

import pytest
import yaml

from batchline.protocol import report
from batchline.protocol.pace import Pace
from tests.support import ROOT, app, until
from tests.support.endings import DONE, body
from tests.support.pool_runners import Pool
from tests.support.store_server import StoreServer, task_for

MI = 2**20
HOLD = "held = b'x' * (80 << 20)"
BURN = "\nwhile time.process_time() < 0.3: pass"


@pytest.fixture(scope="module")
def pool(shared_server):
    with Pool(shared_server, {"slow": f"import time{BURN}"}) as pool:
        yield pool


def pace_of(server, task):
    (answer,) = server.json("progress", [[task.instance, "main", None, 1]])
    return Pace(*answer.get("pace", ()))


def await_a_sample(server, task):
    """Wait for two heartbeats of a step that has called `job.progress`. Its memory is sampled in between."""
    until(lambda: pace_of(server, task).done, "a heartbeat")
    path = next(server.volume.glob(f"state/{task.instance}/steps/main/*.drafts/pace"))
    seen = path.read_bytes()
    until(lambda: path.read_bytes() != seen, "another heartbeat")


def test_a_peak_and_cpu_time_include_children_and_not_earlier_attempts_or_preloading(pool):
    child = f"import time\n{HOLD}{BURN}"
    first = pool.run(body(f"import subprocess; subprocess.run([sys.executable, '-S', '-c', {child!r}])"))
    assert 80 * MI < first.result.usage.peak_memory_bytes < 140 * MI
    assert first.result.usage.cpu_seconds >= 0.3
    assert re.search(r"BLN1003I .*, peak memory \d+Mi, CPU \d\.\d\d s\n", first.joblog)
    for spec in (body("pass"), {"command": ["true"]}):
        second = pool.run(spec)
        assert second.runner is first.runner
        assert 0 < second.result.usage.peak_memory_bytes < 50 * MI
        assert second.result.usage.cpu_seconds < 0.3


def test_processes_that_run_side_by_side_add_up_but_what_they_share_counts_once(pool):
    code = f"""
        import batchline, os, time
        def main():
            {HOLD}
            job, (ready, tell) = batchline.context(), os.pipe()
            for _ in range(3):
                if not os.fork():
                    own = b'y' * (30 << 20)
                    os.write(tell, b'.')
                    while not job.stop_requested:
                        time.sleep(0.02)
                    os._exit(0)
                os.read(ready, 1)
            print("up")
            while not job.stop_requested:
                time.sleep(0.02)
            for _ in range(3):
                os.wait()
    """
    attempt = pool.start(app(code)).wait_for_line("up")
    assert 170 * MI < attempt.stop().wait().result.usage.peak_memory_bytes < 220 * MI


def test_a_child_that_has_yet_to_start_its_program_does_not_double_the_peak(pool, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    opening = f"[(os.POSIX_SPAWN_OPEN, 0, {str(gate)!r}, os.O_RDONLY, 0)]"
    spawn = f"os.waitpid(os.posix_spawn('/bin/true', ['true'], {{}}, file_actions={opening}), 0)"
    attempt = pool.start(body(f"{HOLD}; batchline.context().progress(1); {spawn}"))
    await_a_sample(pool.server, attempt.task)
    gate.write_text("")
    assert 80 * MI < attempt.wait().result.usage.peak_memory_bytes < 140 * MI
    assert (attempt.result.usage.items, pool.run(body("pass")).result.usage.items) == (1, None)


def test_a_small_command_does_not_inherit_the_runners_memory(pool):
    attempt = pool.start({"command": ["sh", "-c", "sleep 0.2; echo up; exec sleep 600"]}).wait_for_line("up")
    assert attempt.stop().wait().result.usage.peak_memory_bytes < 10 * MI


def test_a_killed_step_has_its_peak(run):
    assert run(body(f"{HOLD}; os.kill(os.getpid(), 9)")).result.usage.peak_memory_bytes > 80 * MI


def test_the_longest_result_fits_the_report_and_the_store_has_its_usage(pool):
    outputs = "batchline.context().outputs.update({f'name{n:02}': 'x' * 26 for n in range(32)})"
    loop = "batchline.process(range(1000), None, lambda items: None)"
    attempt = pool.run(
        {
            "steps": [{"name": "s" * 63, "run": "app"}],
            "source": body(f"{outputs}; {loop}; return 'x' * 200")["source"],
        }
    )
    assert (attempt.result.usage.items, len(attempt.result.outputs)) == (1000, 32)
    assert len(attempt.runner.paths.report.read_bytes()) <= report.REPORT_BYTES


def test_a_step_may_have_a_module_named_resource(shared_server):
    first = task_for(body("pass"), "twice", is_last=False)
    runner = shared_server.run(first)
    until(lambda: shared_server.inspect(first).result, "the first step")
    spec = body("import resource; return resource.OWN", source={"resource.py": "OWN = 'MINE'"})
    second = task_for({"source": spec["source"], "steps": [{"name": "second", "run": "app"}]}, "twice")
    shared_server.offer(runner.uid, second)
    assert until(lambda: shared_server.inspect(second).result, "the second step").exit_status == "MINE"


def test_a_resumed_loop_reports_its_pace_and_counts_only_its_own_items(pool):
    code = """
        import batchline, os, time
        def work(item):
            if item == 90_000 and batchline.context().attempt == 1:
                raise OSError
            if item > 90_000:
                time.sleep(0.01)
            return item
        def main():
            size = 90_000 if batchline.context().attempt == 1 else 10
            batchline.process(range(100_000), work, lambda items: None, size)
    """
    assert pool.run(app(code), name="resumed").result.usage.items >= 90_000
    attempt = pool.start(app(code), name="resumed", attempt=(1, 2))
    pace = until(lambda: (found := pace_of(pool.server, attempt.task)).seconds_left and found, "a rate")
    assert (pace.fraction >= 0.9, pace.rate < 200) == (True, True)
    result = attempt.stop().wait().result
    assert result.usage.items == result.items.read - 90_000
    assert pace_of(pool.server, attempt.task) == Pace()


def test_the_manuals_loop_shows_its_progress_and_goes_on_while_the_server_is_away(tmp_path):
    block = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/progress.md").read_text(), re.DOTALL)
    spec = yaml.safe_load(block[1])["spec"]
    spec["source"]["statements.py"] = (
        spec["source"]["statements.py"]
        .replace("time.sleep(0.01)", f"os.path.exists({str(tmp_path / 'hurry')!r}) or time.sleep(0.01)")
        .replace("import time", "import os, time")
    )
    with StoreServer(tmp_path) as server:
        runner = server.run(task := task_for(spec))
        pace = until(lambda: (found := pace_of(server, task)).seconds_left and found, "a rate")
        assert (pace.total, pace.fraction) == (6000, pytest.approx(pace.done / 6000, abs=1e-5))
        server.kill()
        (tmp_path / "hurry").touch()
        until(lambda: b'"Completed"' in runner._paths.report.read_bytes(), "its end")
        server.start()
        result = until(lambda: server.inspect(task).result, "its result")
    assert (result.phase.value, result.usage.items, result.checkpointed) == (DONE[0], 6000, False)
