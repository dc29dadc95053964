"""The released commit, and runs that it leaves in every state that an upgrade can meet."""

import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from tests.support import ROOT, app, manifest, until
from tests.support.scripted_run import job, step

COMMIT = "fe412b3"
CODE = """
    import batchline, time
    job = batchline.context()

    def main():
        print("ran", job.step, job.partition)
        with open(job.work_dir / f"{job.step}.{job.partition}.txt", "a") as file:
            file.write("once")

    def hold():
        main()
        while (job.partition or job.step != "parts") and not (job.work_dir / "go").exists():
            time.sleep(0.1)

    def fail():
        main()
        assert job.execution > 1, "the first time"

    def report():
        main()
        (job.print_dir / "report.txt").write_text("balanced")

    def check():
        print("found", *sorted(f"{path.stem}={path.read_text()}" for path in job.work_dir.glob("*.txt")))

    def load():
        def convert(number):
            print("item", number)
            while number == 4 and job.execution == 1 and not job.stop_requested:
                time.sleep(0.1)
            if number % 5 == 1:
                raise ValueError("rejected")
            return number
        writer = batchline.JsonLinesWriter(job.work_dir / "numbers.jsonl")
        batchline.process(range(9), convert, writer, size=3, skip=ValueError)
"""
SOURCE = {"source": app(CODE)["source"]}
# Its own variable keeps it out of the pod of the steps before it.
CHECK = step("check", run="app:check", env=[{"name": "LAST", "value": "yes"}])
JOBS = {
    "completed": job(step("parts", partitions={"count": 2}), step("report", run="app:report")) | SOURCE,
    "failed": job("a", step("b", run="app:fail"), CHECK) | SOURCE,
    "stopped": job("a", step("load", run="app:load"), CHECK) | SOURCE,
    "stretch": job("a", step("b", run="app:hold"), "c", CHECK) | SOURCE,
    "shares": job(step("parts", run="app:hold", partitions={"count": 8, "parallelism": 2}), CHECK) | SOURCE,
}


def chain(second):
    runs = {"first": "app", "second": second, "third": "app:check"}
    return {"jobs": [{"name": name, "job": job(step(name, run=run)) | SOURCE} for name, run in runs.items()]}


LOCAL = {
    "stopped": manifest(JOBS["stopped"], "stopped"),
    "chain": manifest(chain("app:fail"), "chain", "BatchChain"),
}


def unpack(folder):
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
    assert not archive.returncode, f"This needs a clone with the commit {COMMIT}: {archive.stderr}"
    subprocess.run(["tar", "-xC", folder], input=archive.stdout, check=True)


@contextmanager
def installed(cluster, tree):
    """Installs the release from its unpacked tree, and on leaving today's chart, whatever happens."""
    cluster.script(
        "build", f"localhost/batchline-operator:{COMMIT}", "-f", tree / "operator/Dockerfile", tree
    )
    try:
        cluster.install(f"--set-string=image.tag={COMMIT}", chart=tree / "charts/batchline")
        yield
    finally:
        cluster.install()


def start_runs(ns):
    """Returns when each is in the state that it is named for. Those that run wait for `go` in work_dir."""
    due = datetime.now(UTC) + timedelta(seconds=65)
    timing = {"schedule": f"{due.minute} {due.hour} * * *", "timeZone": "UTC", "catchUp": 1}
    ns.schedules.submit("daily", {**timing, "job": {"command": ["true"]}})
    ns.chains.submit("chain", chain("app:hold"))
    for name, spec in JOBS.items():
        ns.submit(name, spec)

    ns.wait_for_output("stopped", "item 4")
    ns.annotate("stopped", stop="true")
    for name in ("completed", "failed", "stopped"):
        assert ns.finished(name)["phase"].lower() == name, ns.status(name)
    ns.wait(
        "stretch", lambda status: [s["phase"] for s in status.get("steps", [])] == ["Completed", "Running"]
    )
    ns.wait("shares", lambda status: running_partitions(status) == [1, 2])
    until(lambda: ns.get("batchjobs", "chain-second"), "the chain's second job")
    ns.wait_for_output("chain-second", "ran second")
    ns.schedules.wait("daily", lambda status: "lastSuccessTime" in status)


def running_partitions(status):
    active = [each for step in status.get("steps", []) for each in step["partitions"].get("active", [])]
    return sorted(each["index"] for each in active if each["phase"] == "Running")
