"""One seeded history of a job or a chain. Run many with `python -m tests.simulation.history COUNT`."""

import random
import sys
import time
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from functools import cache

from batchline.flow.results import Phase
from batchline_operator.api.annotation_keys import RESTART, STOP
from batchline_operator.api.kinds import CHAIN, JOB
from tests.simulation.audit import AWAITED_TIME, Audit
from tests.simulation.cluster import ApiServer, Nodes
from tests.simulation.reconcilers import OUTAGE_SECONDS, Operator
from tests.simulation.runners import REFUSALS
from tests.simulation.store_server import AwayError, store_server
from tests.support.decisions import START, new_job
from tests.support.random_flows import all_steps, predecessors, random_graph, random_job
from tests.support.scripted_run import as_chain

FLOWS = 200
TURNS = 10_000
WEIGHTS = {
    "cut-off nodes": 3,
    "runners that leave idle": 3,
    "server outages": 2,
    "stops": 0.6,
    "forced stops": 0.6,
}


@cache
def flow(number, reuse):
    """A random job or chain, with its steps and, for a graph, what each comes after.

    Cached, since parsing one takes longer than playing it.
    """
    dice, is_chain = random.Random(number), number % 4 == 0
    if number % 5 == 1:
        return graph(dice, is_chain, reuse)
    while (
        not 1 <= len(all_steps(spec := random_job(dice, partitions=not is_chain))) <= (2 if is_chain else 4)
    ):
        pass
    return all_steps(spec), {}, as_run(spec, is_chain, reuse)


def graph(dice, is_chain, reuse):
    """As `flow`, for a job or chain that uses `after`, `wait` and `poll`."""

    def wait(name):
        return {"until": f"{AWAITED_TIME:%H:%M}", "timeoutSeconds": dice.choice([30, 600])}

    spec = random_graph(dice, dice.randint(3, 4), wait, split_chance=0)
    limit = dice.choice([{}, {"parallelism": 1}])
    return all_steps(spec), predecessors(spec), as_run(spec, is_chain, reuse, **limit)


def as_run(spec, is_chain, reuse, **of_chain):
    if is_chain:
        return new_job(as_chain(spec) | of_chain, kind=CHAIN)
    return new_job(spec | {"reusePods": reuse}, kind=JOB)


class History:
    """One simulated run. The operator, nodes and server take turns at random, with faults in between."""

    def __init__(self, seed, *, reuse=None, only=None):
        """`only` names the kinds of fault to choose from."""
        self.seed, self.dice, self.now, self.tally = seed, random.Random(seed), START, Counter()
        reuse = self.dice.random() < 0.75 if reuse is None else reuse
        self.steps, self.predecessors, root = flow(seed % FLOWS, reuse)
        self.faults, self.only, self.restarts, self.replies_to_lose = self.dice.randint(2, 8), only, 0, 0
        self.api, self.audit, self.passes, self.deleted_jobs = ApiServer(), Audit(self), {}, set()
        self.nodes = Nodes(self)
        self.api.put(root)

    @property
    def status(self):
        return self.api.objects["job"].status

    def play(self):
        with store_server(self) as self.store:
            self.operator = Operator(self)
            for _ in range(TURNS):
                if self.is_over():
                    return self.audit.check_work(self.steps)
                self.take_turn()
        raise AssertionError("it never ends")

    def is_over(self):
        """Whether the history is over. First restarts an incomplete run once, and wakes frozen runners."""
        status, runners = self.status, self.nodes.runners.values()
        if not status.result or self.passes or any(not runner.is_frozen for runner in runners):
            return False
        if status.execution > self.restarts:
            self.audit.check_ending(status, self.steps)
            if status.phase is not Phase.COMPLETED and not self.restarts:
                self.restarts += 1
                self.api.annotate("job", {RESTART: "again"})
                return False
        elif refused := [each.message for each in status.requests.refused if each.annotation == RESTART]:
            has_cause = self.deleted_jobs or STOP in self.api.objects["job"].annotations
            assert has_cause or "had finished" in refused[0], (
                f"a restart was refused without cause: {refused}"
            )
        else:
            return False
        for runner in runners:
            self.nodes.wake(runner)
        return not runners

    def take_turn(self):
        dice, frozen = self.dice, [runner for runner in self.nodes.runners.values() if runner.is_frozen]
        if self.faults and dice.random() < (0.06 if self.nodes.runners else 0.015):
            self.faults -= 1
            self.fault()
        elif frozen and dice.random() < 0.015:
            self.nodes.wake(dice.choice(frozen))
        elif self.store.delayed_requests and dice.random() < 0.04:
            with suppress(AwayError, *REFUSALS):
                self.store.answer(
                    self.store.delayed_requests.pop(dice.randrange(len(self.store.delayed_requests)))
                )
        else:
            dice.choice(self.moves() or [self.let_time_pass])()

    def moves(self):
        operator, store = self.operator, self.store
        moves = [lambda name=name: self.resume(name) for name in self.passes] * 3
        moves += [lambda name=name: self.begin(name) for name in operator.dirty if name not in self.passes]
        moves += [lambda: operator.hear(*self.api.events.pop(0))] * (3 if self.api.events else 0)
        moves += [store.start] if store.back_at and self.now >= store.back_at else []
        return [*moves, *operator.store_connection.moves(), *self.nodes.moves()]

    def begin(self, name):
        self.passes[name] = self.operator.begin_pass(name)
        self.resume(name)

    def resume(self, name):
        if next(self.passes[name], "done") == "done":
            del self.passes[name]

    def let_time_pass(self):
        """Nothing else can happen, so a timer fires, or the sweep finds what a lost event would have told."""
        operator = self.operator
        self.collect_garbage()
        if operator.cache != self.api.objects:
            return operator.relist()
        if self.nodes.end_orphans():
            return None
        wakes = {name: wake for name, wake in operator.wakes.items() if wake}
        others = [
            self.store.back_at,
            operator.store_connection.broken_until,
            *(r.wake_at for r in self.nodes.runners.values()),
        ]
        times = [*wakes.values(), *(time for time in others if time and time > self.now)]
        assert times, "it never ends: nothing is under way, and nothing is awaited"
        self.now = max(self.now + timedelta(seconds=1), min(times))
        for name in (name for name, wake in wakes.items() if wake <= self.now):
            operator.wakes[name] = operator.dirty[name] = None
        return None

    def fault(self):
        dice, api, nodes, store, store_connection = (
            self.dice,
            self.api,
            self.nodes,
            self.store,
            self.operator.store_connection,
        )
        pod = dice.choice(pods) if (pods := [pod for pod in nodes.pods if not pod.out_of_touch]) else None
        busy = dice.choice(busy) if (busy := [pod for pod in pods if pod.uid in nodes.runners]) else None
        idle = [runner for runner in nodes.runners.values() if runner.is_idle]
        children = [item for item in api.objects.values() if getattr(item, "owner", None)]
        away = timedelta(seconds=dice.choice([10, 40, 2 * OUTAGE_SECONDS]))
        faults = {
            "operator crashes": self.crash,
            "stops": lambda: api.annotate("job", {STOP: "true"}),
            "forced stops": lambda: api.annotate("job", {STOP: "force"}),
            "conflicts": lambda: api.annotate("job", {}),
            "lost events": api.events and (lambda: api.events.pop(0)),
            "repeated events": api.events and (lambda: api.events.append(dice.choice(api.events))),
            "evictions": pod and (lambda: nodes.evict(pod)),
            "vanished pods": pod and (lambda: nodes.vanish(pod)),
            "cut-off nodes": busy and (lambda: nodes.cut_off(busy)),
            "killed containers": busy and (lambda: nodes.kill(busy)),
            "garbled reports": busy and (lambda: nodes.garble(busy)),
            "runners that leave idle": idle and (lambda: setattr(dice.choice(idle), "idle_timed_out", True)),
            "deleted jobs": children and (lambda: self.delete(dice.choice(children))),
            "server restarts": lambda: store.kill(self.now),
            "server kills at a write": lambda: setattr(store, "writes_left", dice.randrange(20)),
            "server outages": lambda: store.kill(self.now + away),
            "lost notices": store_connection.connection
            and (lambda: store_connection.lose(dice.choice([0, away.seconds]))),
            "spells of lost replies": lambda: setattr(self, "replies_to_lose", dice.randint(1, 8)),
        }
        if kinds := [kind for kind in (faults if self.only is None else self.only) if faults[kind]]:
            (kind,) = dice.choices(kinds, [WEIGHTS.get(kind, 1) for kind in kinds])
            self.tally[kind] += 1
            faults[kind]()

    def crash(self):
        self.passes.clear()
        self.operator = Operator(self)

    def delete(self, job):
        self.deleted_jobs.add(job.uid)
        self.api.remove(job.name)
        self.collect_garbage()

    def collect_garbage(self):
        for pod in self.nodes.pods:
            if pod.job_uid in self.deleted_jobs:
                self.nodes.delete(pod)


def play(seeds, only=None):
    """Play a history for each seed. Returns how many of each event there were."""
    tally = Counter()
    for seed in seeds:
        history = History(seed, only=only)
        try:
            history.play()
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {error}") from error
        tally += history.tally + Counter(restarts=history.restarts)
    return tally


if __name__ == "__main__":
    began, counts = time.monotonic(), play(range(int(sys.argv[1])))
    print(f"{sys.argv[1]} histories held, in {time.monotonic() - began:.0f} s:", dict(sorted(counts.items())))
