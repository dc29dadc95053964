"""A step's rate, time left and cost, in a pool whose memory limit a LimitRange gives."""

import json
import re

from tests.support import app, until

MI = 2**20
CODE = """
    import batchline, time
    def large():
        held = b"x" * (100 << 20)
    def count():
        job = batchline.context()
        for done in range(10**6):
            job.progress(done, 10**6)
            if job.stop_requested:
                return
            time.sleep(0.01)
"""


def test_status_shows_the_pace_and_history_the_cost_of_a_deleted_chain(own_ns):
    default = {"type": "Container", "default": {"memory": "512Mi"}, "defaultRequest": {"memory": "32Mi"}}
    own_ns.create("limitranges", "memory", apiVersion="v1", kind="LimitRange", spec={"limits": [default]})
    own_ns.start_pool("p")
    (runner,) = own_ns.runners("p").values()
    assert runner["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "10m", "memory": "32Mi"}
    steps = [{"name": name, "run": f"app:{name}"} for name in ("large", "count")]
    job = {"pool": "p", "source": app(CODE)["source"], "steps": steps}
    own_ns.chains.submit("night", {"jobs": [{"name": "load", "job": job}]})
    page = until(lambda: " left" in (shown := own_ns.batchline("status", "night").stdout) and shown, "a rate")
    assert re.search(r"large .* peak 1\d\dMi of 512Mi \(\d+%\), CPU \d", page)
    assert re.search(r"count .* of 1,000,000, [\d.]+ items/s, \w+ left", page)

    own_ns.chains.annotate("night", stop="true")
    own_ns.chains.finished("night")
    large, count = (step["usage"] for step in own_ns.status("night-load")["steps"])
    assert count["peakMemoryBytes"] < 60 * MI < 100 * MI < large["peakMemoryBytes"]
    own_ns.delete("batchchains", "night")
    until(lambda: not own_ns.items("batchjobs"), "the chain's job to go")

    def rows():
        found = own_ns.batchline("history", "night", "--step", "load.count", "-o", "json", check=False)
        return found.returncode == 0 and json.loads(found.stdout)

    (row,) = until(rows, "the step's record")
    assert (row["phase"], row["items"], row["memoryLimitBytes"]) == ("Stopped", count["items"], 512 * MI)
    assert row["itemsPerSecond"] > 0
