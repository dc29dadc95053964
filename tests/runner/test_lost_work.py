"""Work that a step began and that was not done fails it. Work that was never meant to finish does not."""

import pytest

from tests.support import app
from tests.support.endings import DONE, crash

PRELUDE = """
import asyncio, atexit, batchline, multiprocessing, sys, threading, time, warnings
from concurrent.futures import ThreadPoolExecutor
job, kept = batchline.context(), []
warnings.simplefilter("ignore")
def fail(*_):
    raise OSError("disk full")
def rows():
    yield 1
def joined(worker):
    worker.start()
    worker.join()
async def upload():
    await asyncio.sleep(600)
async def broken():
    fail()
async def heartbeat():
    while True:
        await asyncio.sleep(600)
async def until_set(event):
    while not event.is_set():
        await asyncio.sleep(600)
async def consume(items):
    while True:
        await asyncio.sleep(await items.get())
async def start(coroutine):
    kept.append(asyncio.create_task(coroutine))
    for _ in range(5):
        await asyncio.sleep(0)
    return kept[-1]
async def enqueue(seconds, worker=consume):
    items = asyncio.Queue()
    items.put_nowait(seconds)
    await start(worker(items))
async def poll(items):
    while True:
        seconds = await asyncio.wait_for(items.get(), 600)
        await asyncio.sleep(seconds)
async def until_none(items):
    while await items.get() is not None:
        items.task_done()
async def until_told():
    while not job.exit_status:
        await asyncio.sleep(600)
async def drain(items):
    while items:
        await asyncio.sleep(items.pop())
async def limited(coroutine):
    await upload()
    await coroutine
async def race(*tasks):
    await asyncio.wait([*tasks, await start(asyncio.sleep(0))], return_when=asyncio.FIRST_COMPLETED)
"""


def step(*lines):
    kind = "async def" if any("await " in line for line in lines) else "def"
    return app(f"{PRELUDE}{kind} main():\n" + "".join(f"    {line}\n" for line in lines))


def script(line):
    return {"command": ["python3", "job.py"], "source": {"job.py": PRELUDE + line}}


UNAWAITED, UNFINISHED, RAISED = (
    "was called but never awaited",
    "had not finished",
    "raised OSError: disk full",
)
LOST = {
    "no await": (step("upload()"), UNAWAITED),
    "no await of a library's": (step("asyncio.sleep(1)"), UNAWAITED),
    "kept until exit": (step("kept.append(upload())"), UNAWAITED),
    "in a listener": (step("job.after_step(lambda: [upload()])"), UNAWAITED),
    "as an exit handler": (step("atexit.register(upload)"), UNAWAITED),
    "as a thread": (step("joined(threading.Thread(target=upload))"), UNAWAITED),
    "as a process": (step("joined(multiprocessing.Process(target=upload))"), UNAWAITED),
    "as a spawned process": (
        step("joined(multiprocessing.get_context('spawn').Process(target=upload))"),
        UNAWAITED,
    ),
    "as a fork server's process": (
        step("joined(multiprocessing.get_context('forkserver').Process(target=upload))"),
        UNAWAITED,
    ),
    "as a script's process": (
        script("if __name__ == '__main__': joined(multiprocessing.Process(target=upload))"),
        UNAWAITED,
    ),
    "generator listener": (step("job.after_step(rows)"), "the code of rows did not run"),
    "thread dies": (step("joined(threading.Thread(target=fail))"), RAISED),
    "thread dies after the return": (step("threading.Timer(0.2, fail).start()"), RAISED),
    "daemon dies": (step("joined(threading.Thread(target=fail, daemon=True))"), RAISED),
    "thread exits": (step("joined(threading.Thread(target=sys.exit, args=[2]))"), "SystemExit: 2"),
    "own hook": (step("threading.excepthook = id", "joined(threading.Thread(target=fail))"), RAISED),
    "exit handler raises": (step("atexit.register(fail)"), RAISED),
    "process dies": (step("multiprocessing.Process(target=fail).start()"), "exited with 1"),
    "process dies before the function returns": (
        step("multiprocessing.Process(target=fail).start()", "while multiprocessing.active_children(): pass"),
        "exited with 1",
    ),
    "process dies before another starts": (
        step(
            "(child := multiprocessing.Process(target=fail)).start()",
            "while child.is_alive(): pass",
            "joined(multiprocessing.Process(target=int))",
        ),
        "exited with 1",
    ),
    "process dies, and is joined": (step("joined(multiprocessing.Process(target=fail))"), "exited with 1"),
    "future unread": (step("with ThreadPoolExecutor() as pool: pool.submit(fail)"), RAISED),
    "map unread": (step("with ThreadPoolExecutor() as pool: pool.map(fail, [1])"), RAISED),
    "task cancelled by the loop": (step("await start(upload())"), UNFINISHED),
    "gather fails unread": (step("asyncio.gather(broken())", "await start(heartbeat())"), RAISED),
    "executor fails unread": (
        step("await start(heartbeat())", "asyncio.get_running_loop().run_in_executor(None, fail)"),
        RAISED,
    ),
    "task left while handling an error": (
        step("try: fail()", "except OSError: asyncio.run(start(upload()))"),
        UNFINISHED,
    ),
    "pool's call unread": (
        step("pool = multiprocessing.Pool(1)", "pool.apply_async(fail)", "pool.close(); pool.join()"),
        RAISED,
    ),
    "script with no await": (script("upload()"), UNAWAITED),
    "script whose thread dies": (script("threading.Timer(0.1, fail).start()"), RAISED),
    "script that leaves a task": (script("asyncio.run(start(upload()))"), UNFINISHED),
    "task never begun": (step("asyncio.new_event_loop().create_task(upload())"), UNFINISHED),
    "task fails unread": (step("await start(broken())"), RAISED),
    "pool left by its block": (
        step("with multiprocessing.Pool(1) as pool: pool.apply_async(time.sleep, [600])"),
        "cut off by the end of the `with` block",
    ),
    "imap unread": (
        step("pool = multiprocessing.Pool(1)", "pool.imap_unordered(fail, [1])", "pool.close(); pool.join()"),
        RAISED,
    ),
    "callback raises": (
        step("with ThreadPoolExecutor() as pool: pool.submit(fail).add_done_callback(lambda f: f.result())"),
        RAISED,
    ),
    "last of a window of tasks": (
        step("task = await start(upload())", "await race(task); await race(task)"),
        UNFINISHED,
    ),
    "list not drained": (step("await start(drain([600]))"), UNFINISHED),
    "poller in the middle of an item": (step("await enqueue(600, poll)"), UNFINISHED),
    "consumer in the middle of an item": (step("await enqueue(600)"), UNFINISHED),
}
SOUND = {
    "closed coroutine": step("upload().close()"),
    "heartbeats": step("await start(heartbeat())", "await start(until_set(asyncio.Event()))"),
    "idle consumer": step("await enqueue(0)"),
    "idle consumers of other shapes": step("await enqueue(0, poll)", "await enqueue(0, until_none)"),
    "heartbeat with a flag": step("await start(until_told())"),
    "loser of a race": step("await race(await start(upload()))"),
    "first answer is enough": step("await next(iter(asyncio.as_completed([upload(), asyncio.sleep(0)])))"),
    "gather's failure handled": step("try: await asyncio.gather(broken(), upload())", "except OSError: pass"),
    "first of several failures handled": step(
        "try: [await task for task in [asyncio.create_task(broken()) for _ in range(3)]]",
        "except OSError: pass",
    ),
    "cancelled while it waits its turn": step("(await start(limited(upload()))).cancel()"),
    "pool's call timed out": step(
        "kept.append(multiprocessing.Pool(1))",
        "try: kept[0].apply_async(time.sleep, [600]).get(0)",
        "except multiprocessing.TimeoutError: pass",
    ),
    "pool's first result is enough": step(
        "with multiprocessing.Pool(1) as pool: [pool.apply_async(time.sleep, [s]) for s in (0, 600)][0].get()"
    ),
    "plain wait": step("await start(asyncio.Event().wait())"),
    "task cancelled by its owner": step("(await start(upload())).cancel()"),
    "task failure handled": step("await asyncio.gather(broken(), broken(), return_exceptions=True)"),
    "timeout handled": step(
        "try: await asyncio.wait_for(upload(), 0.01)", "except asyncio.TimeoutError: pass"
    ),
    "future failure handled": step(
        "try: list(ThreadPoolExecutor().map(fail, range(9)))", "except OSError: pass"
    ),
    "pool's failure handled": step("try: multiprocessing.Pool(1).map(fail, [1, 2])", "except OSError: pass"),
    "thread exits with 0": step("joined(threading.Thread(target=sys.exit))"),
    "process failure seen": step("joined(child := multiprocessing.Process(target=fail))", "child.exitcode"),
    "spawned pool": step(
        "with multiprocessing.get_context('spawn').Pool(1) as pool: assert pool.map(abs, [-1]) == [1]"
    ),
    "process killed by its owner": step(
        "(child := multiprocessing.Process(target=time.sleep, args=[600])).start()", "child.kill()"
    ),
    "loop on a daemon thread": step(
        "loop = asyncio.new_event_loop()",
        "threading.Thread(target=loop.run_forever, daemon=True).start()",
        "asyncio.run_coroutine_threadsafe(start(upload()), loop).result()",
    ),
}


@pytest.mark.parametrize(("spec", "cause"), LOST.values(), ids=LOST)
def test_lost_work_fails_the_step(run, spec, cause):
    runner = run(spec)
    assert runner.outcome == crash("Exception")
    assert cause in runner.result.message


@pytest.mark.parametrize("spec", SOUND.values(), ids=SOUND)
def test_a_sound_program_completes(run, spec):
    runner = run(spec)
    assert runner.outcome == DONE
    assert runner.result.message == ""


def test_a_library_is_left_to_itself_wherever_it_is_installed(run, tmp_path):
    (tmp_path / "vendor/probe-1.dist-info").mkdir(parents=True)
    (tmp_path / "vendor/probe.py").write_text("def ping(pool, call): pool.submit(call)")
    spec = step("import probe", "with ThreadPoolExecutor() as pool: probe.ping(pool, fail)")
    assert run(spec, env={"PYTHONPATH": str(tmp_path / "vendor")}).outcome == DONE


def test_a_script_that_crashes_keeps_its_end_code(run):
    assert run(script("kept.append(upload()); fail()")).outcome == ("Failed", "EndCode", 1, "1")


def test_no_checkpoint_passes_lost_work_by(run):
    runner = run(step("upload()", "job.commit(1)"))
    assert runner.outcome == crash("Exception")
    assert not runner.result.checkpointed


def test_listeners_see_the_loss_as_a_failure(run):
    assert run(step("job.after_step(lambda: print(job.end_code))", "upload()")).lines == ["1"]
