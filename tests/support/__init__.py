import re
import sys
import threading
import time
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).resolve().parents[2]
BATCHLINE = Path(sys.executable).with_name("batchline")
# Held while a test replaces os.environ, which the thread that starts the cluster reads proxies from.
ENVIRONMENT_LOCK = threading.Lock()


def until(condition, what, seconds=240, pause=0.1):
    """Wait for a condition, and return its value. `what` may be a function, to describe the latest state."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(pause)
        pause = max(pause, min(pause * 1.2, 0.8))  # Asking an emulated API server takes from what is awaited.
    return value


def app(code, **spec):
    """The spec of a job that runs this module."""
    return {"run": "app", **spec, "source": {"app.py": dedent(code), **spec.get("source", {})}}


def manifest(spec, name="job", kind="BatchJob"):
    return {"apiVersion": "batchline.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def outcome(status):
    return status["phase"], status.get("reason"), status.get("endCode"), status.get("exitStatus")


def printed(joblog):
    """The application's lines, without their prefixes."""
    rows = [re.sub(r"^\[\S+\] +", "", line).split(" ", 3) for line in joblog.split("\n") if line]
    return [row[3] for row in rows if row[2] == "|"]


def message_ids(joblog):
    return [mark for line in joblog.split("\n") if line and (mark := line.split(" ", 3)[2]).startswith("BLN")]


def is_alive(pid):
    return Path(f"/proc/{pid}").exists()
