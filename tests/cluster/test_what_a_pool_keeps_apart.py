"""Nothing that an attempt leaves in a pool's runner, or that a preloaded module holds, reaches the next."""

import json

import pytest

from tests.support import app, outcome, printed
from tests.support.cluster_pools import preloading, said
from tests.support.endings import crash
from tests.support.memory import HOG, run_until_the_runner_is_spared

COMMON = "SEEN = []"
DICE = "import random\nDICE = random.Random()"
THREADED = """
    import threading, time
    LOCK = threading.Lock()
    def work():
        while True:
            with LOCK:
                time.sleep(0.05)
            time.sleep(0.001)
    threading.Thread(target=work).start()
"""
LITTER = """
    import common, os, pathlib, subprocess, sys
    def main(args):
        common.SEEN.append("litter")
        sys.modules["planted"], os.environ["PLANTED"] = common, "1"
        for folder in ("/tmp", "$HOME", "$BATCHLINE_SOURCE_DIR", "$BATCHLINE_WORK_DIR", *args):
            pathlib.Path(os.path.expandvars(folder), "litter").touch()
        if not args:
            subprocess.Popen(["setsid", "--fork", "sleep", "6000"])
"""
LOOK = """
    import json, os, pathlib, subprocess, sys
    is_preloaded = "common" in sys.modules
    import common
    def main():
        folders = ["/tmp", "/var/tmp", "/dev/shm", "/batchline", os.environ["HOME"], os.getcwd()]
        found = subprocess.run(["find", *folders, "-name", "litter"], capture_output=True, text=True)
        commands = [path.read_bytes() for path in pathlib.Path("/proc").glob("[0-9]*/cmdline")]
        print(json.dumps({
            "preloaded": is_preloaded,
            "files": found.stdout.split(),
            "children": sum(b"6000" in command for command in commands),
            "modules": [common.SEEN, "planted" in sys.modules, "PLANTED" in os.environ],
        }))
"""
CLEAN = {"preloaded": True, "files": [], "children": 0, "modules": [[], False, False]}


@pytest.fixture(scope="module", autouse=True)
def pool(ns):
    modules = preloading(ns, "modules", common=COMMON, dice=DICE, threaded=THREADED)
    ns.pools.submit("one", modules | {"runners": {"max": 1}, "resources": {"limits": {"memory": "128Mi"}}})


def pod_of(status):
    return status["steps"][0]["pod"]


def test_files_children_and_changed_modules_are_gone_and_the_runner_stays(ns):
    messy = ns.run("messy", app(LITTER, pool="one", stopGracePeriodSeconds=1))
    after = ns.run("after-messy", app(LOOK, pool="one"))
    assert outcome(messy) == crash("Timeout")  # For the child that it left.
    assert json.loads(*said(ns, "after-messy")) == CLEAN
    assert pod_of(after) == pod_of(messy)


def test_no_two_attempts_draw_the_same_numbers(ns):
    code = "import dice, random\ndef main(): print(random.random()); print(dice.DICE.random())"
    step = {"name": "draw", "run": "app", "partitions": {"count": 10}}
    status = ns.run("dice", {"pool": "one", "source": app(code)["source"], "steps": [step]})
    assert len(set(printed(ns.on_volume(f"cat {status['joblog']}/draw/*/part.1.log")))) == 20


def test_a_lock_that_a_preloaded_modules_thread_holds_hangs_no_attempt(ns):
    code = (
        "import os, threaded\ndef main():\n    with threaded.LOCK: print('got it', flush=True); os._exit(0)"
    )
    steps = [{"name": name, "run": "app"} for name in "abc"]
    ns.submit("locks", {"pool": "one", "source": app(code)["source"], "steps": steps, "timeoutSeconds": 60})
    assert said(ns, "locks") == ["got it"] * 3


def test_files_in_the_pods_other_folders_are_gone_too(ns):
    ns.run("messier", app(LITTER, pool="one", args=["/var/tmp", "/dev/shm"]))
    ns.submit("after-messier", app(LOOK, pool="one"))
    assert (said(ns, "messier"), json.loads(*said(ns, "after-messier"))) == ([], CLEAN)


def test_a_kill_for_memory_is_charged_to_the_attempt_in_hand_alone(ns):
    """The others already wait as it happens."""
    specs = {
        "hog": app(f"def main(): exec({HOG!r})"),
        "after-hog": app(LOOK),
        "fails-by-itself": app("def main(): raise ValueError('its own')"),
    }
    for place, (name, spec) in enumerate(specs.items()):
        ns.submit(name, spec | {"pool": "one", "priority": -place})
    assert outcome(ns.finished("hog")) == crash("OOMKilled")
    assert json.loads(*said(ns, "after-hog")) == CLEAN
    assert "message" not in ns.status("after-hog")
    assert outcome(ns.finished("fails-by-itself")) == crash("Exception")


@pytest.mark.exhaustive
def test_nor_is_the_next_attempt_charged_for_a_child_that_was_killed_for_memory(ns, packaged):
    """On cgroup v2, as under kind, the kernel kills the whole container instead."""
    handled = app(f"import subprocess\ndef main(): subprocess.run(['python3', '-c', {HOG!r}])", pool="one")
    assert "killed for memory" in run_until_the_runner_is_spared(ns, "handled", handled)["message"]
    status = ns.run("killed", app("import os\ndef main(): os.kill(os.getpid(), 9)", pool="one"))
    assert outcome(status) == crash("Signal")
    assert "memory" not in status["message"]
