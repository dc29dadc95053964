"""One pass over one chain: gather its jobs, decide, store the status, then act."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from http import HTTPStatus

from batchline_operator.api.annotation_keys import STOP, by_key
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.kinds import JOB
from batchline_operator.control import owned_objects
from batchline_operator.control.chain import status_writes
from batchline_operator.control.chain.decide import Decision, Observation, decide
from batchline_operator.control.chain.job_actions import Launch
from batchline_operator.control.job.status_writes import LONGEST_DELAY
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.resource import Chain, Job, Spec
from batchline_operator.kube.admission_policy import AdmissionPolicy
from batchline_operator.kube.audit_trail import TrailCopier
from batchline_operator.kube.cache import Key
from batchline_operator.kube.client import CONFIG_MAPS, JOBS, ApiError, Client
from batchline_operator.kube.execution_specs import spec_of_execution
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.pod_admission import as_refusal
from batchline_operator.kube.schedule.lookups import ScheduleLookups
from batchline_operator.kube.status_writer import (
    StatusWriter,
    annotation_removal,
    fetch_by_identity,
)
from batchline_operator.kube.work_access import WorkAccess


class ChainReconciler:
    def __init__(
        self,
        client: Client,
        informers: Informers,
        schedules: ScheduleLookups,
        trail: TrailCopier,
        work_access: WorkAccess,
    ) -> None:
        self._client, self._informers, self._schedules = client, informers, schedules
        self._policy, self._trail, self._work_access = AdmissionPolicy(client), trail, work_access
        self._chains, self._jobs = (
            StatusWriter(client, informers.chains),
            StatusWriter(client, informers.jobs),
        )
        self._write_by: dict[Key, datetime] = {}

    async def reconcile(self, key: Key) -> datetime | None:
        write_by = self._write_by.pop(key, None) or datetime.now(UTC) + LONGEST_DELAY
        for chain in self._informers.chains.cache.get_all(key):
            observed = await self._observe(chain)
            while True:
                decision = await self._decide(observed)
                if decision.unannotate:
                    await self._chains.unannotate(chain, decision.unannotate)
                    return None
                if datetime.now(UTC) < write_by and status_writes.may_wait(chain.status, decision):
                    self._write_by[key] = write_by
                    return min(write_by, decision.wake_at or write_by)
                if decision.spec and decision.status.spec_hash != chain.status.spec_hash:
                    await self._keep_large_spec(chain, decision.spec)
                chain = await self._chains.write_status(
                    chain, decision.status, acting=bool(decision.stops or decision.launches)
                )
                if decision.expired and self._trail.may_delete(chain, key):
                    await self._chains.delete(chain)
                observed = replace(observed, chain=chain, spec=decision.spec or observed.spec)
                for job, stop in decision.stops:
                    if answer := await self._client.annotate(
                        self._jobs.path(job), job.uid, {STOP: stop.value, by_key(STOP): None}
                    ):
                        self._informers.jobs.update(answer)
                refusals = {
                    each.name: refusal
                    for each in decision.launches
                    if (refusal := await self._launch(observed, each))
                }
                if not refusals:
                    return decision.wake_at
                observed = replace(await self._observe(chain), refusals={**observed.refusals, **refusals})
        return None

    async def _decide(self, observed: Observation) -> Decision:
        async def decide_now(has_policy: bool) -> Decision:
            return decide(replace(observed, has_policy=has_policy), datetime.now(UTC))

        return await self._policy.decide(observed.chain, decide_now)

    async def _keep_large_spec(self, chain: Chain, spec: Spec[ChainSpec]) -> None:
        """Store a spec that is too large for the status, before the status says that the execution runs it.

        Afterwards no edit reaches the execution, even if it only waits, or the operator dies.
        """
        if spec.inline_text is None:
            with suppress(ApiError):  # The first job needs it too, and then the refusal is shown.
                await self._client.create_or_find(
                    CONFIG_MAPS, chain.namespace, owned_objects.snapshot(chain, spec)
                )

    async def _observe(self, chain: Chain) -> Observation:
        jobs: list[Job] = []
        pods = self._informers.pool_pods_at_work(chain.namespace)
        for entry in chain.status.jobs:
            if entry.job is None:
                continue
            key = Key(JOB.name, chain.namespace, entry.job)
            if entry.uid:  # A job that seems gone becomes Lost, so do not trust the cache alone.
                await fetch_by_identity(
                    self._client, self._informers.jobs, chain.namespace, entry.job, uid=entry.uid
                )
            jobs += self._informers.jobs.cache.get_all(key)
            pods += self._informers.pods.cache.get_all(key)
        winding_down = [pod.job_uid for pod in pods if pod.may_run_at(datetime.now(UTC))]
        spec = await spec_of_execution(self._client, chain)
        pods = [] if chain.status.execution else self._informers.pods_of_jobs(chain.namespace)
        named = [pod for pod in pods if pod.chain == chain.name]
        return Observation(
            chain,
            spec,
            jobs,
            winding_down,
            {},
            self._informers.schedule_of(chain),
            named,
            self._schedules.dates_for(chain),
            self._schedules.stored_jobs_for(chain),
            self._schedules.existence_for(chain),
            arrival=await self._work_access.arrival(chain, spec),
        )

    async def _launch(self, observed: Observation, launch: Launch) -> Refusal | None:
        """Create an entry's job, or restart it by replacing its spec. Returns the refusal, if any."""
        chain, job = observed.chain, launch.job
        try:
            if not chain.status.spec:
                await self._client.ensure(
                    CONFIG_MAPS, chain.namespace, owned_objects.snapshot(chain, observed.spec)
                )
            if job:
                unstop = [annotation_removal(STOP)] if STOP in job.annotations else []
                await self._jobs.json_patch(
                    job, {"op": "replace", "path": "/spec", "value": launch.spec}, *unstop
                )
                return None
            manifest = owned_objects.chain_job(chain, launch.entry, launch.name, launch.spec)
            job = self._informers.jobs.update_from_response(
                await self._client.create_or_find(JOBS, chain.namespace, manifest)
            )
        except ApiError as error:
            return as_refusal(error)
        if job.owner != (chain.name, chain.uid, launch.entry) or job.deleting:
            return Refusal(HTTPStatus.CONFLICT, f"the name {launch.name} is taken by another job")
        return None
