"""Jobs in a pool that note each of their attempts, so that a verdict does not rest on Batchline's records."""

from tests.support import app
from tests.support.faults import LEDGERS, make_ledgers

CODE = """
    import batchline, os, time
    job = batchline.context()
    def note(what):
        with open(f"/ledgers/{job.name}.{what}", "a") as ledger:
            print(f"{job.step}.{job.partition}", file=ledger)
    def main():
        note("began")
        print(job.step, job.partition)
        time.sleep(0.05)
        while os.path.exists(f"/ledgers/{job.name}.held"):
            time.sleep(0.05)
        note("ended")
"""
POOL = {"podTemplate": {"spec": LEDGERS}}


class Ledgers:
    def __init__(self, ns):
        self.folder = make_ledgers(ns)

    def began(self, job):
        """`STEP.PARTITION` for each attempt that began."""
        return self._read(f"{job}.began")

    def ended(self, job):
        return self._read(f"{job}.ended")

    def hold(self, job):
        """Keep the job's attempts from ending."""
        (self.folder / f"{job}.held").touch()

    def release(self, job):
        (self.folder / f"{job}.held").unlink()

    def _read(self, name):
        return (self.folder / name).read_text().split() if (self.folder / name).exists() else []


def noting(pool, steps=1, partitions=None, **fields):
    """A job of the steps s0, s1 and so on."""
    shape = {"partitions": {"count": partitions, "parallelism": 3}} if partitions else {}
    listed = [{"name": f"s{number}", "run": "app", **shape} for number in range(steps)]
    return {"pool": pool, "source": app(CODE)["source"], "steps": listed, **fields}


def all_of(spec):
    """What a ledger has once each step and partition has run, sorted."""
    return sorted(
        f"{step['name']}.{number}"
        for step in spec["steps"]
        for number in range(step.get("partitions", {}).get("count", 1))
    )
