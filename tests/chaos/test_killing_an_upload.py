"""`submit --file` is interrupted in the middle of its upload."""

import hashlib
import json
import os
import signal

import pytest

from tests.support import app, manifest, until
from tests.support.cluster import CLAIM

CODE = """
    import batchline, hashlib
    def main():
        print("digest", hashlib.sha256((batchline.context().work_dir / "large").read_bytes()).hexdigest())
"""


@pytest.fixture
def words(tmp_path):
    """The arguments that submit a schedule's job, which runs in a pool, with a large file."""
    (large := tmp_path / "large").write_bytes(os.urandom(60 << 20))
    return ["submit", "--from", "intake", "--file", str(large)]


def interrupt(ns, words, number):
    ns.start_pool("p")
    ns.kubectl(
        "apply",
        "-f",
        "-",
        stdin=json.dumps(manifest({"job": app(CODE, pool="p")}, "intake", "BatchSchedule")),
    )
    submitting = ns.start_batchline(*words)
    look = "ls /batchline/volume/uploads/*/*/0.part"  # `on_volume` needs a joblog, and no job has run.
    until(lambda: ns.run_in(CLAIM, "server", "sh", "-c", look)[0], "the first piece")
    submitting.send_signal(number)
    return submitting.communicate()[1]


def test_a_killed_submit_starts_nothing_and_its_id_sends_the_rest(own_ns, words, tmp_path):
    interrupt(own_ns, [*words, "--id", "1"], signal.SIGKILL)
    (job,) = own_ns.items("batchjobs")
    assert (job["status"]["phase"], job["status"].get("steps")) == ("Pending", None)
    own_ns.kill_server()
    name = own_ns.batchline(*words, "--id", "1", "--wait").stdout.strip()
    digest = hashlib.sha256((tmp_path / "large").read_bytes()).hexdigest()
    assert f"digest {digest}" in own_ns.batchline("logs", name).stdout


def test_ctrl_c_deletes_the_run(own_ns, words):
    assert "had not begun, and has been deleted" in interrupt(own_ns, words, signal.SIGINT)
    assert not own_ns.items("batchjobs")
