"""One pass over one BatchSchedule: gather its runs, decide, store the status, then act."""

from __future__ import annotations

from datetime import UTC, datetime
from http import HTTPStatus

from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.resource import Run, Schedule
from batchline_operator.control.schedule.decide import Observation, decide
from batchline_operator.kube.cache import Key
from batchline_operator.kube.client import ApiError, Client
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.job.pod_creation import as_refusal
from batchline_operator.kube.status_writer import StatusWriter, fetch_by_identity


class ScheduleReconciler:
    def __init__(self, client: Client, informers: Informers) -> None:
        self._client, self._informers, self._writer = (
            client,
            informers,
            StatusWriter(client, informers.schedules),
        )

    async def reconcile(self, key: Key) -> datetime | None:
        schedule, refusals = self._informers.schedules.cache.get(key), dict[str, Refusal]()
        while schedule:
            runs, now = await self._runs(schedule), datetime.now(UTC)
            pods = self._informers.pods.cache.in_namespace(key.namespace)
            decision = decide(Observation(schedule, runs, refusals, pods), now)
            schedule = await self._writer.write_status(
                schedule,
                decision.status,
                acting=bool(decision.create or decision.prune),
                events=decision.events,
            )
            for run in decision.prune:
                await StatusWriter(self._client, self._informers.for_kind(run.kind.name)).delete(run)
            refused = {
                manifest["metadata"]["name"]: refusal
                for manifest in decision.create
                if (refusal := await self._create(schedule, manifest))
            }
            if not refused:
                return decision.wake_at
            refusals |= refused
        return None

    async def _runs(self, schedule: Schedule) -> list[Run]:
        for firing in schedule.status.active:
            if uid := firing.uid:
                informer = self._informers.for_kind(firing.kind)
                await fetch_by_identity(self._client, informer, schedule.namespace, firing.name, uid=uid)
        runs = (
            run
            for informer in self._informers.runs
            for run in informer.cache.in_namespace(schedule.namespace)
        )
        return [run for run in runs if run.schedule and run.schedule.name == schedule.name]

    async def _create(self, schedule: Schedule, manifest: Manifest) -> Refusal | None:
        informer = self._informers.for_kind(manifest["kind"])
        try:
            run = informer.update_from_response(
                await self._client.ensure(informer.kind, schedule.namespace, manifest)
            )
        except ApiError as error:
            return as_refusal(error)
        if not run.schedule or run.schedule.uid != schedule.uid or run.deleting:
            return Refusal(HTTPStatus.CONFLICT, "its name is taken")
        return None
