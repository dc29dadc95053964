"""One pass over one BatchQueue: store which jobs are admitted, then wake those whose positions changed."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from batchline.flow.results import Reason
from batchline_operator.api.kinds import JOB, QUEUE
from batchline_operator.control.queue import decide
from batchline_operator.control.queue.decide import AdmissionState
from batchline_operator.control.resource import Job, Queue
from batchline_operator.kube.cache import Key, key_of
from batchline_operator.kube.client import Client
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.status_writer import StatusWriter, fetch_by_identity

LOOK_AGAIN = timedelta(seconds=1)


class QueueReconciler:
    def __init__(self, client: Client, informers: Informers) -> None:
        self._client, self._informers, self._writer = (
            client,
            informers,
            StatusWriter(client, informers.queues),
        )
        self._positions: dict[Key, dict[str, int]] = {}

    def admission_state(self, job: Job, name: str) -> AdmissionState:
        """Whether the named queue has admitted the job, and if not, why the job waits."""
        key = Key(QUEUE.name, job.namespace, name)
        position = self._positions.get(key, {}).get(job.uid)
        return decide.admission_state(job, name, self._informers.queues.cache.get(key), position)

    async def reconcile(self, key: Key) -> datetime | None:
        queue, wake_at = self._informers.queues.cache.get(key), None
        if queue:
            wake_at = await self._admit(key, queue)
        else:
            self._positions.pop(key, None)
        for job in self._informers.jobs.cache.in_namespace(key.namespace):
            status = job.status
            waits = status.reason is Reason.QUEUED and status.queue and status.queue.name == key.name
            if waits and self.admission_state(job, key.name).message != status.message:
                self._informers.jobs.queue.add(key_of(job))
        return wake_at

    async def _admit(self, key: Key, queue: Queue) -> datetime | None:
        informers, winding_down = self._informers, set[str]()
        for place in queue.status.admitted:
            job = await fetch_by_identity(
                self._client, informers.jobs, key.namespace, place.name, instance=place.instance
            )
            if job is None:
                pods = informers.pods_of_job(Key(JOB.name, key.namespace, place.name))
                winding_down.update(pod.instance for pod in pods if pod.may_run_at(datetime.now(UTC)))
        now = datetime.now(UTC)
        decision = decide.decide(queue, informers.jobs.cache.in_namespace(key.namespace), winding_down, now)
        await self._writer.write_status(queue, decision.status, acting=False, events=())
        self._positions[key] = {job.uid: number for number, job in enumerate(decision.waiting, 1)}
        return now + LOOK_AGAIN if winding_down else None
