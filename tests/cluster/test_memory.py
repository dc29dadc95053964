"""The application, or only a child of it, exceeds its memory."""

import pytest

from tests.support import app, outcome
from tests.support.cluster_pools import only_chaos_uses_a_pool
from tests.support.endings import DONE, crash
from tests.support.memory import HOG, run_until_the_runner_is_spared

pytestmark = only_chaos_uses_a_pool

LIMITED = {"resources": {"limits": {"memory": "96Mi"}}}
PRELUDE = f"import multiprocessing, os, subprocess\nHOG = {HOG!r}\ndef hog(_=None): exec(HOG)\n"

SPECS = {
    "itself": app(PRELUDE + "def main(): hog()"),
    "child-raises": app(PRELUDE + "def main(): subprocess.run(['python3', '-c', HOG], check=True)"),
    "pool-waits-for-ever": app(PRELUDE + "def main(): multiprocessing.Pool(1).map(hog, [1])"),
    "shell-exits-0": {"command": ["sh", "-c", f'python3 -c "{HOG}" | cat']},
    "much-output": app(PRELUDE + "def main():\n for _ in range(3000): os.write(1, b'x' * 100_000)"),
}


@pytest.fixture(scope="module")
def jobs(either):
    """In a pool, they follow one another in one runner, or in its replacement."""
    ns = either
    for name, spec in SPECS.items():
        ns.submit(name, spec | LIMITED)
    return ns


@pytest.mark.parametrize("name", ["itself", "child-raises", "pool-waits-for-ever", "shell-exits-0"])
def test_it_never_hangs_or_passes_by_accident(jobs, name):
    status = jobs.finished(name)
    assert outcome(status) == crash("OOMKilled")
    assert "resources.limits.memory" in status["message"]
    usage = status["steps"][0]["usage"]
    assert usage["peakMemoryBytes"] >= usage["memoryLimitBytes"] == 96 * 2**20


def test_an_application_that_handled_it_keeps_its_result(jobs, packaged):
    """On cgroup v2, as under kind, the kernel kills the whole container instead."""
    code = "def main():\n if subprocess.run(['python3', '-c', HOG]).returncode: return 'SMALLER'"
    status = run_until_the_runner_is_spared(jobs, "handled", app(PRELUDE + code, **LIMITED))
    assert outcome(status) == ("Completed", None, 0, "SMALLER")
    assert "killed for memory" in status["message"]


def test_a_log_far_larger_than_the_limit_fits(jobs):
    assert outcome(jobs.finished("much-output")) == DONE
