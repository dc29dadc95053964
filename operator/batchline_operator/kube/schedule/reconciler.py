"""One pass over one BatchSchedule: gather its runs, decide, store the status, then act."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from http import HTTPStatus

from batchline_operator.api.calendar import texts_in
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.resource import Run, Schedule
from batchline_operator.control.schedule.decide import Decision, Observation, decide
from batchline_operator.kube.admission_policy import AdmissionPolicy
from batchline_operator.kube.audit_trail import TrailCopier
from batchline_operator.kube.cache import Key, key_of
from batchline_operator.kube.client import CONFIG_MAPS, ApiError, Client
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.pod_admission import as_refusal
from batchline_operator.kube.schedule.lookups import ScheduleLookups
from batchline_operator.kube.schedule.saved_dates import DateSaver
from batchline_operator.kube.status_writer import StatusWriter, fetch_by_identity


class ScheduleReconciler:
    def __init__(
        self,
        client: Client,
        informers: Informers,
        lookups: ScheduleLookups,
        saver: DateSaver,
        trail: TrailCopier,
    ) -> None:
        self._client, self._informers, self._lookups, self._saver = client, informers, lookups, saver
        self._writer, self._policy = StatusWriter(client, informers.schedules), AdmissionPolicy(client)
        self._trail = trail

    async def reconcile(self, key: Key) -> datetime | None:
        schedule, refusals = self._informers.schedules.cache.get(key), dict[str, Refusal]()
        while schedule:
            date_list, runs = await self._date_list(schedule), await self._runs(schedule)
            pods = self._informers.pods_of_jobs(key.namespace)
            saved, exists = self._saver.saved(schedule), self._lookups.existence_for(schedule)
            decision = await self._decide(
                Observation(schedule, runs, refusals, pods, date_list, saved, exists)
            )
            self._lookups.note_timetable(schedule, decision.timetable, date_list)
            prune = [run for run in decision.prune if self._trail.may_delete(run, key)]
            schedule = await self._writer.write_status(
                schedule,
                decision.status,
                acting=bool(decision.create or prune),
                events=decision.events,
            )
            self._saver.wake(key.namespace)
            for run in prune:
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
        return self._lookups.runs_of(key_of(schedule))

    async def _decide(self, observed: Observation) -> Decision:
        async def decide_now(has_policy: bool) -> Decision:
            return decide(replace(observed, has_policy=has_policy), datetime.now(UTC))

        return await self._policy.decide(observed.schedule, decide_now)

    async def _date_list(self, schedule: Schedule) -> Mapping[str, str] | None:
        """The data of the calendar's ConfigMap, if the schedule names one that exists."""
        spec = schedule.spec.parsed
        if not (isinstance(spec, ScheduleSpec) and spec.date_list_name):
            return None
        found = await self._client.get(CONFIG_MAPS, schedule.namespace, spec.date_list_name)
        return texts_in(found) if found else None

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
