"""Jobs on a real cluster, beside Kubernetes' own. Both run an empty Python program in the same image."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from tests.bench.measuring import Line, faster, medians, show, timed, within
from tests.support import app, printed, until
from tests.support.cluster import CLAIM, JOBS, RUNNER_IMAGE, held, new_namespace
from tests.support.cluster_writes import writes_so_far

ROUNDS = int(os.environ.get("BENCH_ROUNDS", 3))  # For those that take minutes.
TRIVIAL = app("def main(): pass")
SECURITY = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}
HEEDING = """
    import batchline, time
    def main():
        print("up")
        while not batchline.context().stop_requested:
            time.sleep(0.005)
        print(time.time())
"""
WATCHING = """
import time
print("up", flush=True)
while not open("/facts/stop").read():
    time.sleep(0.005)
print(time.time())
"""
LARGE_FILE = """
    import batchline, os, time
    path = batchline.context().work_dir / "large"
    def write():
        with path.open("wb") as file:
            file.writelines([os.urandom(10**6)] * 1000)
        print(time.time())
    def other():
        print(time.time())
    def read():
        print(time.time())
        assert path.stat().st_size == 10**9
"""
# From a file to a file, between the server's pod and a runner's. The server's copy is synced, as ours is.
PLAIN_SERVER = """
import glob, os, shutil, socket, ssl, sys
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(*glob.glob("/batchline/volume/server/*/identity.pem"))
peer = context.wrap_socket(socket.create_server(("", 9000)).accept()[0], server_side=True)
if sys.argv[1] == "up":
    with open("/batchline/volume/plain", "wb") as file:
        while file.tell() < 10**9:
            file.write(peer.recv(1 << 20))
        file.flush()
        os.fsync(file.fileno())
    peer.send(b".")
else:
    shutil.copyfileobj(open("/batchline/volume/plain", "rb"), peer.makefile("wb", 0), 1 << 20)
    os.unlink("/batchline/volume/plain")
peer.recv(1)
"""
PLAIN_CLIENT = """
import os, shutil, socket, ssl, sys, time
context = ssl.create_default_context(cadata=open("/batchline/runner/server").read().partition("\\n")[2])
if sys.argv[1] == "up":
    with open("/tmp/plain", "wb") as file:
        file.writelines([os.urandom(10**6)] * 1000)
while (plain := socket.socket()).connect_ex((sys.argv[2], 9000)):
    time.sleep(0.1)
began, peer = time.monotonic(), context.wrap_socket(plain, server_hostname="batchline-joblogs")
if sys.argv[1] == "up":
    shutil.copyfileobj(open("/tmp/plain", "rb"), peer.makefile("wb", 0), 1 << 20)
    peer.recv(1)
else:
    with open("/tmp/plain", "wb") as file:
        while file.tell() < 10**9:
            file.write(peer.recv(1 << 20))
print(time.monotonic() - began)
peer.send(b".")
os.unlink("/tmp/plain")
"""


def pod_spec(code="pass", **container):
    main = {
        "name": "main",
        "image": RUNNER_IMAGE,
        "command": ["python3", "-c", code],
        "securityContext": SECURITY,
    }
    return {"restartPolicy": "Never", "automountServiceAccountToken": False, "containers": [main | container]}


@contextmanager
def warm(cluster):
    """A namespace that has run a job, and so has its claim and its store server."""
    ns = new_namespace(cluster)
    ns.run("warm", TRIVIAL)
    ns.server()
    yield ns
    cluster.call("DELETE", f"/api/v1/namespaces/{ns.name}")

    def is_emptied():
        """Kubernetes removes the namespace itself only after half of its pods' grace period."""
        found = cluster.call("GET", f"/api/v1/namespaces/{ns.name}")
        return not found or (found["status"].get("conditions") and not ns.items("pods"))

    until(is_emptied, "the namespace to be emptied", 900, pause=2)


def see_through(ns, root, kind, condition, specs):
    """Create them, and watch until all have the condition. Polling would take a share of the two cores.

    Returns the seconds from the first request to create one until the last of those watch events.
    """
    path = f"{root}/namespaces/{ns.name}/{kind.lower()}s"
    changes = ns.cluster.watch(path, ns.cluster.call("GET", f"{path}?limit=1")["metadata"]["resourceVersion"])
    ns.cluster.call("GET", "/version")  # The watch has taken the connection. This opens another.
    head = {"apiVersion": root.removeprefix("/apis/"), "kind": kind}
    bodies = [{**head, "metadata": {"generateName": "bench-"}, "spec": spec} for spec in specs]
    began = time.perf_counter()
    with ThreadPoolExecutor(8) as pool:
        left = {made["metadata"]["name"] for made in pool.map(partial(ns.cluster.call, "POST", path), bodies)}
    while left:
        item = next(changes)
        holding = {each["type"] for each in item["status"].get("conditions", []) if each["status"] == "True"}
        assert not holding & {"Failed", "Stalled"}, item["status"]
        if condition in holding:
            left.discard(item["metadata"]["name"])
    return time.perf_counter() - began


def batch_jobs(ns, *specs):
    return see_through(ns, JOBS, "BatchJob", "Ready", specs)


def plain_jobs(ns, count=1, **spec):
    specs = [{"template": {"spec": pod_spec()}, **spec}] * count
    return see_through(ns, "/apis/batch/v1", "Job", "Complete", specs)


def alone(cluster, work):
    """In a namespace of its own, so that neither side's leftovers slow the other."""

    def measure():
        with warm(cluster) as ns:
            return timed(partial(work, ns))()

    return measure


def ten_steps(cluster):
    spec = {"steps": [{"name": f"s{n}", "run": "app"} for n in range(10)], "source": TRIVIAL["source"]}

    def settled(work):
        until(
            lambda: all(
                pod["status"]["phase"] == "Succeeded"
                for pod in ns.items("pods", "?labelSelector=!batchline.dev/server")
            ),
            "quiet",
        )
        return timed(work)()

    with warm(cluster) as ns:
        shared, apart, baseline = medians(
            3,
            partial(settled, lambda: batch_jobs(ns, spec)),
            partial(settled, lambda: batch_jobs(ns, spec | {"reusePods": False})),
            partial(settled, lambda: [plain_jobs(ns) for _ in range(10)]),
        )
    yield faster("Ten trivial steps, from apply to Ready", shared, baseline, 15)
    yield faster("The same with `reusePods: false`", apart, baseline, 1.7)


def hundred_jobs(cluster):
    ours, theirs = medians(
        ROUNDS,
        alone(cluster, lambda ns: batch_jobs(ns, *[TRIVIAL] * 100)),
        alone(cluster, lambda ns: plain_jobs(ns, 100)),
    )
    yield faster("100 one-step jobs at once", ours, theirs, 1)


def partitions(cluster):
    step = {"name": "part", "run": "app", "partitions": {"count": 200, "parallelism": 10}}
    ours, theirs = medians(
        ROUNDS,
        alone(cluster, lambda ns: batch_jobs(ns, {"steps": [step], "source": TRIVIAL["source"]})),
        alone(cluster, lambda ns: plain_jobs(ns, completions=200, parallelism=10, completionMode="Indexed")),
    )
    yield faster("200 trivial partitions, 10 at a time", ours, theirs, 10)


def large_file(cluster):
    """Each is timed by the steps' own clocks, so it includes ending one step or starting another."""
    steps = [{"name": name, "run": f"app:{name}"} for name in ("write", "other", "read")]
    spec = {"source": app(LARGE_FILE)["source"], "steps": steps}
    # In a pod of their own, these must fetch what they see.
    steps[1] |= {"env": [{"name": "APART", "value": "1"}], "workFiles": []}
    steps[2] |= {"env": steps[1]["env"]}
    steps.insert(1, {"name": "after", "run": "app:other", "workFiles": []})
    numbers, times = iter(range(100)), {}

    def publish():
        name = f"large{next(numbers)}"
        times["last"] = list(map(float, printed(ns.joblog(ns.run(name, spec)))))
        ns.delete("batchjobs", name)
        return times["last"][1] - times["last"][0]

    def plain(direction):
        address = ns.server()["status"]["podIP"]
        with ThreadPoolExecutor(1) as pool:
            pool.submit(ns.run_in, CLAIM, "server", "python3", "-c", PLAIN_SERVER, direction)
            passed, output, errors = ns.run_in(
                ns.pod_name("peer"), "runner", "python3", "-c", PLAIN_CLIENT, direction, address
            )
        assert passed, errors
        return float(output)

    with warm(cluster) as ns:
        ns.submit("peer", held())
        ns.running("peer")
        fetch = lambda: times["last"][3] - times["last"][2]  # noqa: E731
        sent, fetched, up, down = medians(3, publish, fetch, partial(plain, "up"), partial(plain, "down"))
    yield within("Publishing a 1 GB work file", sent, up, 2)
    yield within("Fetching it", fetched, down, 2)


def stopping(cluster):
    """The nodes share this machine's clock."""
    numbers = iter(range(100))

    def job():
        name = f"job{next(numbers)}"
        ns.submit(name, app(HEEDING))
        ns.wait_for_output(name, "| up")
        asked = time.time()
        ns.annotate(name, stop="true")
        return float(printed(ns.joblog(ns.finished(name)))[-1]) - asked

    def pod():
        name = f"pod{next(numbers)}"
        file = {"path": "stop", "fieldRef": {"fieldPath": "metadata.annotations['stop']"}}
        spec = pod_spec(WATCHING, volumeMounts=[{"name": "facts", "mountPath": "/facts"}])
        ns.create(
            "pods", name, spec=spec | {"volumes": [{"name": "facts", "downwardAPI": {"items": [file]}}]}
        )
        until(lambda: "up" in ns.kubectl("logs", name, check=False).stdout, "the pod")
        asked = time.time()
        ns.patch("pods", name, {"metadata": {"annotations": {"stop": "true"}}})
        until(lambda: ns.get("pods", name)["status"]["phase"] == "Succeeded", "the pod to end", pause=0.2)
        return float(ns.kubectl("logs", name).stdout.split()[-1]) - asked

    with warm(cluster) as ns:
        yield within("From the stop annotation until the application sees it", *medians(15, job, pod), 2)


def step_in_hand(cluster):
    """From each step's own clock as it begins, until a watch of the job shows it Running."""
    code = "import time\ndef main(): print(time.time()); time.sleep(3.3)"
    spec = {"steps": [{"name": f"s{n}", "run": "app"} for n in range(8)], "source": app(code)["source"]}
    with warm(cluster) as ns:
        version, shown = ns.submit("steps", spec)["metadata"]["resourceVersion"], {}
        for item in cluster.watch(f"{JOBS}/namespaces/{ns.name}/batchjobs", version):
            for step in item["status"].get("steps", []):
                if step["phase"] != "Pending":
                    shown.setdefault(step["name"], time.time())
            if "completionTime" in item["status"]:
                break
        began = map(float, printed(ns.joblog(item["status"])))
        slowest = max([seen - start for seen, start in zip(shown.values(), began, strict=True)][1:])
        yield Line(
            "The status shows the step in hand: the slowest of 7",
            show(slowest),
            "",
            "",
            "within 2 s",
            slowest <= 2,
        )


def writes(cluster):
    sent = partial(writes_so_far, cluster)
    with warm(cluster) as ns:
        counts = [sent()]
        ns.submit("counted", app("import time\ndef main(): time.sleep(3)"))  # Long enough to be seen Running.
        until(lambda: len(ns.events("counted")) == 2, "its last Event")
        counts.append(sent())
        time.sleep(330)  # The thing measured: past one full list.
        busy, idle = counts[1] - counts[0], sent() - counts[1]
    yield Line("API writes for a one-step job, Events included", str(busy), "", "", "at most 8", busy <= 8)
    yield Line("API writes in 5.5 idle minutes, the Lease aside", str(idle), "", "", "none", idle == 0)


def many_finished(cluster):
    def add(numbers):
        def one(number):
            job = ns.submit(f"old{number}", spec)
            status = model | {"instance": f"old{number}-{job['metadata']['uid'][:8]}"}
            cluster.call(
                "PUT", f"{JOBS}/namespaces/{ns.name}/batchjobs/old{number}/status", job | {"status": status}
            )

        cluster.scale_operator(0)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(one, numbers))

    def start_up():
        cluster.scale_operator(0)
        cluster.scale_operator(1)
        lines = until(
            lambda: (log := cluster.operator_log()) and "is ready to act" in log and log, "the lead", pause=1
        )
        return float(re.search(r"is ready to act, ([\d.]+) s", lines)[1])

    figures = []
    with warm(cluster) as ns:
        spec = TRIVIAL | {"podRetention": "Never"}
        model = ns.run("model", spec)
        for numbers in (range(500), range(500, 5000)):
            add(numbers)
            (started,) = medians(3, start_up)
            (new_job,) = medians(9, timed(lambda: batch_jobs(ns, spec)))
            (pod,) = cluster.operators()
            facts = cluster.kubectl("-n", "batchline", "exec", pod, "--", "cat", "/proc/1/status").stdout
            figures.append((started, new_job, int(re.search(r"VmHWM:\s*(\d+)", facts)[1]) / 1024))
        cluster.scale_operator(2)
        (small_start, small_job, small_peak), (start, job, peak) = figures
        yield Line(
            "Start-up with 5,000 finished jobs, beside 500",
            show(start),
            show(small_start),
            f"{start / small_start:.2f} times",
            "within 10",
            start <= 10 * small_start,
        )
        yield within("A new job with 5,000 finished jobs, beside 500", job, small_job, 1.2)
        yield Line(
            "Peak memory with 5,000 finished jobs, beside 500",
            f"{peak:.0f} MiB",
            f"{small_peak:.0f} MiB",
            "",
            "at most 200 MiB",
            peak <= 200,
        )


BENCHMARKS = {
    each.__name__: each
    for each in (
        ten_steps,
        hundred_jobs,
        partitions,
        large_file,
        stopping,
        step_in_hand,
        writes,
        many_finished,
    )
}
