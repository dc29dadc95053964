"""Which jobs use and wait for the runners of one namespace's pools.

This is only in the leader's memory. A new leader learns it again from a pass over each job, and from the
server. No attempt can run twice by a mistake here, since the store gives each to one runner.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from batchline.flow.attempts import Attempt
from batchline.protocol.task import AttemptKey
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Job
from batchline_operator.control.store_server.removals import run_name_of

Rank = tuple[int, float, str]


def rank_of(job: Job, priority: int) -> Rank:
    """A job's place among those that wait: the highest priority goes first, and then the oldest."""
    return -priority, job.created.timestamp() if job.created else 0, job.name


@dataclass(frozen=True)
class Demand:
    """What one job needs of the pools."""

    job: str
    uid: str
    instance: str
    chain: str | None = None
    schedule: str | None = None
    rank: Rank = (0, 0, "")
    attempts: Mapping[Attempt, str | None] = field(default_factory=dict)
    """Its active attempts in pools, each with the name of its runner's pod if it has one."""
    wanted: Mapping[str, int] = field(default_factory=dict)
    """How many more runners it waits for, by pool."""
    is_complete: bool = True
    """False while the store may have later attempts of the job, which the operator has yet to read."""

    @property
    def pods(self) -> set[str]:
        return set(filter(None, self.attempts.values()))


class Assignments:
    def __init__(self) -> None:
        self.runners: Mapping[str, AttemptKey | None] = {}
        """The server's word on each runner, by pod UID: its attempt, or None if it is idle."""
        self.retiring: set[str] = set()
        """The names of the pods that are about to be deleted."""
        self.last_used: dict[str, datetime] = {}
        self._demands: dict[str, Demand] = {}
        self._pods: dict[str, set[str]] = {}  # By job. Has those that it lets go until its status is stored.
        self._offered: dict[str, dict[tuple[Attempt, str | None], datetime]] = {}
        self._left: dict[str, Demand] = {}  # By pod: the deleted job whose attempt it may still run.

    def reserve(self, demand: Demand) -> None:
        """Note a job's decision, before its status is stored. Call it with no `await` since deciding."""
        self._demands[demand.job] = demand
        self._pods[demand.job] = self._pods.get(demand.job, set()) | demand.pods

    def confirm(self, job: str, now: datetime) -> None:
        """Note that the job's last decision has been stored, and its offers sent."""
        demand, offered = self._demands[job], self._offered.get(job, {})
        self.last_used |= dict.fromkeys(self._pods[job], now)
        self._pods[job] = demand.pods
        bindings = demand.attempts.items() if demand.is_complete else ()
        self._offered[job] = {each: offered.get(each, now) for each in bindings}

    def forget(self, job: str) -> None:
        for known in (self._demands, self._pods, self._offered):
            known.pop(job, None)

    def forget_jobs(self) -> None:
        for job in list(self._demands):
            self.forget(job)

    def note_deleted(self, job: str) -> None:
        if demand := self._demands.get(job):
            self._left |= dict.fromkeys(self._pods[job], demand)
        self.forget(job)

    def stop_waiting(self, job: str) -> None:
        """Let others go before a job whose pass has failed."""
        if demand := self._demands.get(job):
            self._demands[job] = replace(demand, wanted={})

    def keep_only(self, pods: Iterable[Pod]) -> None:
        """Forget the pods that are not among these, and that a deleted job had one that is now idle."""
        existing = {pod.name: pod for pod in pods}
        self.last_used = {name: time for name, time in self.last_used.items() if name in existing}
        self._left = {
            name: job
            for name, job in self._left.items()
            if name in existing and not self.is_idle(existing[name])
        }

    def knows(self, job: str) -> bool:
        return job in self._demands

    def is_replaced(self, job: Job) -> bool:
        """Whether what is known under the job's name is of an earlier job."""
        return job.name in self._demands and self._demands[job.name].uid != job.uid

    def knows_all_of(self, job: Job) -> bool:
        demand = self._demands.get(job.name)
        return demand is not None and demand.uid == job.uid and demand.is_complete

    def offered_since(self, job: str, attempt: Attempt, pod: str) -> datetime | None:
        """When this leader offered the attempt to the pod, if it did."""
        return self._offered.get(job, {}).get((attempt, pod))

    def is_idle(self, pod: Pod) -> bool:
        return pod.uid in self.runners and self.runners[pod.uid] is None

    def users(self, pods: Sequence[Pod]) -> dict[str, Demand]:
        """The job that uses each of these pods, by the pod's name."""
        named = {pod: self._demands[job] for job, own in self._pods.items() for pod in own}
        for pod in pods:  # A runner may have taken an offer just as it went to another.
            if pod.name not in named and (key := self.runners.get(pod.uid)):
                demand = self._demands.get(run_name_of(key.instance))
                if demand and demand.instance == key.instance and key.attempt in demand.attempts:
                    named[pod.name] = demand
        return {pod.name: named[pod.name] for pod in pods if pod.name in named}

    def free(self, pods: Sequence[Pod], job: str = "") -> list[Pod]:
        """The idle runners among these pods that no job but `job` uses, oldest first.

        The newest are thus used least, and can leave.
        """
        used = {pod for name, own in self._pods.items() if name != job for pod in own} | self.retiring
        fit = (pod for pod in pods if pod.may_run and not (pod.deleting or pod.out_of_touch))
        idle = (pod for pod in fit if self.is_idle(pod) and pod.name not in used)
        return sorted(idle, key=lambda pod: (pod.created, pod.name))

    def waiting(self, pool: str) -> list[Demand]:
        """The jobs that wait for the pool's runners, in the order in which they get them."""
        return sorted((each for each in self._demands.values() if pool in each.wanted), key=lambda d: d.rank)

    def wanted_before(self, pool: str, rank: Rank) -> int:
        others = (each for each in self._demands.values() if each.rank < rank and each.job != rank[2])
        return sum(each.wanted.get(pool, 0) for each in others)

    def abandoned(self, pods: Sequence[Pod]) -> list[Pod]:
        """The pods that may be running an attempt that no job awaits, each as that attempt's job's."""
        users, found = self.users(pods), []
        for pod in pods:
            if pod.name in users or not pod.may_run or self.is_idle(pod):
                continue
            if demand := self._left.get(pod.name):
                found.append(_as_pod_of(pod, demand))
            elif key := self.runners.get(pod.uid):
                found.append(_as_pod_of(pod, Demand(run_name_of(key.instance), "", key.instance)))
        return found

    def at_work(self, pods: Sequence[Pod], job: str | None = None) -> list[Pod]:
        """The pods that have an attempt, of any job or of that one, each as if it were that job's pod."""
        users = {name: user for name, user in self.users(pods).items() if job in (None, user.job)}
        used = (_as_pod_of(pod, users[pod.name]) for pod in pods if pod.name in users)
        return [*used, *(pod for pod in self.abandoned(pods) if job in (None, pod.job))]


def _as_pod_of(pod: Pod, job: Demand) -> Pod:
    return replace(
        pod, job=job.job, job_uid=job.uid, instance=job.instance, chain=job.chain, schedule=job.schedule
    )
