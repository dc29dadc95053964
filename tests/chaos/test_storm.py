"""100 jobs and chains, while the operator, pods, a node and the API server are killed at random.

A third of them run in a pool.
The verdict rests on what the applications wrote: their output, and a ledger of their own beginnings and ends.
The output is Copied. The ledger is on a claim of its own, so that no kill can take an entry.
"""

import json
import os
import random
import signal
import time
from collections import Counter, defaultdict
from contextlib import suppress

from tests.support import app
from tests.support.cluster import CLAIM, JOBS
from tests.support.cluster_pools import counts
from tests.support.faults import (
    BLOWS,
    IMPATIENT,
    LEDGERS,
    OUTAGE,
    await_api,
    kill_operator,
    make_ledgers,
    strike_pod,
)

RUNS, CHAINS, ITEMS, AT_ONCE = 100, 15, 200, 14
LIMIT_SECONDS = 25 * 60

CODE = f"""
    import batchline, time
    job = batchline.context()

    def note(what):
        with open(f"/ledgers/{{job.name}}.ledger", "a") as ledger:
            print(job.execution, job.attempt, what, file=ledger)

    def brief():
        with open(f"/ledgers/{{job.name}}.brief", "a") as ledger:
            print(job.step, job.execution, job.attempt, file=ledger)
        time.sleep(1)

    def main(args):
        note("began")
        writer = batchline.JsonLinesWriter(job.work_dir / f"{{job.name}}.out")
        batchline.process(range({ITEMS}), lambda item: time.sleep(0.04) or item, writer, size=10)
        note("returned")
        return int(args[0])
"""
POD = {"podTemplate": {"spec": IMPATIENT | LEDGERS}}


def job(end_code=0, *, reused=False, pooled=False, **fields):
    """In a reused pod, two steps that only note that they ran come before the main one."""
    pod = {"pool": "storm"} if pooled else POD | {"workDirMode": "Copied"}
    spec = app(CODE, stopGracePeriodSeconds=5, **pod, **fields)
    main = {"name": "main", "run": spec.pop("run"), "args": [str(end_code)]}
    return spec | {"steps": [*({"name": name, "run": "app:brief"} for name in ("a", "b") if reused), main]}


class Storm:
    def __init__(self, ns, seed):
        self.ns, self.cluster, self.dice, self.tally = ns, ns.cluster, random.Random(seed), Counter()
        self.waiting = [
            (
                ns.chains,
                f"chain{n}",
                {"jobs": [{"name": name, "job": job(pooled=n % 3 == 0)} for name in "ab"]},
            )
            for n in range(CHAINS)
        ]
        for n in range(RUNS - CHAINS):  # Some fail by design, and some retry by themselves.
            fields = {"retry": {"limit": 1, "backoffSeconds": 1}} if n % 10 in (1, 2) else {}
            spec = job(8 if n % 10 == 0 else 0, reused=n % 2 == 0, pooled=n % 3 == 0, **fields)
            self.waiting.append((ns, f"job{n}", spec))
        self.dice.shuffle(self.waiting)
        moments = sorted(self.dice.sample(range(AT_ONCE, RUNS - AT_ONCE), 2))
        self.great = dict(zip(moments, self.dice.sample([self.kill_node, self.kill_api], 2), strict=True))
        self.endings, self.revive, self.asked_again = {}, None, set()

    def listed(self, plural):
        return self.cluster.call("GET", f"{JOBS}/namespaces/{self.ns.name}/{plural}")["items"]

    def turn(self):
        """Tell whether all is done."""
        jobs, chains = self.listed("batchjobs"), self.listed("batchchains")
        for each in jobs:
            if "completionTime" in (status := each["status"]):
                self.endings[each["metadata"]["name"], status["execution"]] = status
        runs = [each for each in jobs if "ownerReferences" not in each["metadata"]] + chains
        active = [each for each in runs if not self.is_over(each)]
        for each in active:
            if "completionTime" in (status := each["status"]):
                view = self.ns.chains if each in chains else self.ns
                options = self.past_unrecorded_steps(each, jobs)
                view.annotate(
                    each["metadata"]["name"], restart=str(status["execution"]), restart_with=options
                )
        for _ in range(min(AT_ONCE - len(active), len(self.waiting), 3)):
            view, name, spec = self.waiting[-1]
            if not view.get(view.plural, name):
                view.submit(name, spec)
            self.waiting.pop()
        if self.revive and (time.monotonic() > self.revive[0]):
            self.cluster.script("start", self.revive[1])
            self.revive = None
        if self.waiting:
            self.strike()
        return not (active or self.waiting or self.revive) and len(runs) == RUNS

    def past_unrecorded_steps(self, run, jobs):
        """A step that had finished when it was lost must be named. These can all run again."""
        entries = {entry.get("job"): f"{entry['name']}." for entry in run["status"].get("jobs", [])}
        for each in (each for each in jobs if each is run or each["metadata"]["name"] in entries):
            for step in each["status"].get("steps", []):
                if step.get("unrecorded"):
                    self.asked_again.add(each["metadata"]["name"])
                    return json.dumps({"from": entries.get(each["metadata"]["name"], "") + step["name"]})
        return None

    @staticmethod
    def is_over(run):
        return run["status"].get("phase") == "Completed" or run["status"].get("reason") == "EndCode"

    def strike(self):
        due = [moment for moment in self.great if moment <= RUNS - len(self.waiting)]
        if due and not self.revive:
            return self.great.pop(due[0])()
        if self.dice.random() < 0.1 or (len(self.waiting) < AT_ONCE and not self.tally["leaders killed"]):
            return self.kill_operator()
        if self.dice.random() < 0.06 and (server := self.ns.get("pods", CLAIM)):
            self.cluster.signal_pod(server, signal.SIGKILL)
            self.tally["servers killed"] += 1
            return None
        pods = [
            pod
            for pod in self.ns.items("pods", "?fieldSelector=status.phase=Running")  # The store server too.
            if "deletionTimestamp" not in pod["metadata"]
        ]
        if pods and self.dice.random() < 0.6:
            pod, how = self.dice.choice(pods), self.dice.choice(BLOWS)
            strike_pod(self.ns, pod, how)
            self.tally[f"pods {how}"] += 1
        return None

    def kill_operator(self):
        if leader := self.cluster.operators().get(self.cluster.leader()):
            kill_operator(self.cluster, leader)
            self.tally["leaders killed"] += 1

    def kill_node(self):
        self.revive = (time.monotonic() + 90, node := self.dice.choice(self.cluster.nodes))
        self.cluster.script("stop", node)
        self.tally["nodes killed"] += 1

    def kill_api(self):
        self.cluster.script("stop", "apiserver")
        self.cluster.script("start", "apiserver")
        await_api(self.cluster)
        self.tally["API servers killed"] += 1


def judge(name, status, endings, files, records):
    """One job, by its own files."""
    ledger = [
        (int(execution), int(attempt), what)
        for execution, attempt, what in map(str.split, files[f"{name}.ledger"].splitlines())
    ]
    began = [entry[:2] for entry in ledger if entry[2] == "began"]
    returned = [entry[:2] for entry in ledger if entry[2] == "returned"]
    assert files[f"{name}.out"].split() == [str(item) for item in range(ITEMS)], (
        f"{name}: an item is lost or doubled"
    )
    assert len(began) == len(set(began)), f"{name}: an attempt started twice"
    fails = name.startswith("job") and name.endswith("0")
    assert (status["phase"], status["endCode"]) == (("Failed", 8) if fails else ("Completed", 0)), name
    assert returned[-1:] == began[-1:], f"{name}: it has a result, but its last attempt never returned"
    for step in status["steps"][:-1]:
        ran = [
            tuple(map(int, line.split()[1:]))
            for line in files[f"{name}.brief"].splitlines()
            if line[0] == step["name"]
        ]
        assert step["phase"] == "Completed", f"{name}: {step['name']} started twice"
        assert len(ran) == len(set(ran)), f"{name}: {step['name']} started twice"
        done = [
            (r["execution"], r["attempt"])
            for r in records
            if r["step"] == step["name"] and (r["result"] or {}).get("phase") == "Completed"
        ]
        assert min(done) == ran[-1], f"{name}: {step['name']} ran again after it had completed"
    # A return can be killed before it is recorded. One that was recorded must have been the last.
    for record in records:
        if record["step"] == "main" and record["result"] and record["result"]["reason"] in (None, "EndCode"):
            assert (record["execution"], record["attempt"]) >= began[-1], f"{name}: finished work ran again"
    for (owner, execution), ending in endings.items():
        if owner == name and execution < status["execution"]:
            assert (ending["phase"], ending["reason"]) in {
                ("Failed", each) for each in ("Lost", "Evicted", "Signal")
            }, ending
    return len(began), len(returned) - 1


def test_every_item_is_committed_once_and_every_status_is_true(shared):
    seed = int(os.environ.get("CHAOS_SEED", random.randrange(10**6)))
    ledgers = make_ledgers(shared)
    shared.pools.submit("storm", POD | {"runners": {"min": 1, "max": 5}, "idleSeconds": 10})
    storm, began, done = Storm(shared, seed), time.monotonic(), False
    print(f"\nCHAOS_SEED={seed}")
    while not done:
        assert time.monotonic() - began < LIMIT_SECONDS, "it has not ended in time"
        with suppress(*OUTAGE, AssertionError):  # A blow can miss, as when its target has just ended.
            done = storm.turn()
        time.sleep(2)  # The storm's pace.
    written = [*ledgers.iterdir(), *shared.volume_folder().glob("work/*/*.out")]
    seconds, files = time.monotonic() - began, {path.name: path.read_text() for path in written}
    records = defaultdict(list)
    for line in shared.on_volume("cd ../state && grep '^{\"step' */steps/*/execution.*.json").splitlines():
        records[line.partition("/")[0]].append(json.loads(line.partition(":")[2][:-1]))
    assert len(records) == RUNS + CHAINS
    jobs = {each["metadata"]["name"]: each["status"] for each in storm.listed("batchjobs")}
    verdicts = [
        judge(name, status, storm.endings, files, records[status["instance"]])
        for name, status in jobs.items()
    ]
    assert len(jobs) == RUNS + CHAINS
    assert {each["status"]["phase"] for each in storm.listed("batchchains")} == {"Completed"}
    assert (storm.tally["nodes killed"], storm.tally["API servers killed"], len(storm.tally)) == (1, 1, 7)
    shared.pools.wait("storm", lambda status: counts(status) == (1, 0, 1, 0))
    interrupted = Counter(status["reason"] for status in storm.endings.values() if status.get("reason"))
    print(f"{seconds:.0f} s; {dict(storm.tally)}; failed executions {dict(interrupted)}")
    attempts, again = map(sum, zip(*verdicts, strict=True))
    print(f"{attempts} attempts ran, and {again} were killed as they returned.")
    print(f"{len(storm.asked_again)} had finished when they were lost, and were restarted with `from`.")
