"""Creates runner pods, and first the ConfigMaps that they mount."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from http import HTTPStatus

from batchline.flow.attempts import Attempt
from batchline.protocol.task import Task
from batchline_operator.api.job import JobSpec
from batchline_operator.api.kinds import CHAIN
from batchline_operator.bundle import runner_config_map
from batchline_operator.control import names, owned_objects, source_from
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.pods.pod_spec import runner_pod
from batchline_operator.control.resource import Job, Spec
from batchline_operator.control.settings import Settings
from batchline_operator.kube.cache import SERVER, Key
from batchline_operator.kube.client import CONFIG_MAPS, PODS, ApiError, Client
from batchline_operator.kube.informers import Informers

RECHECK_SECONDS = 300
REFUSALS = {
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.FORBIDDEN,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
}


def as_refusal(error: ApiError) -> Refusal:
    """Turn an API error that refuses an object into a Refusal.

    Raises any other error, which says nothing about the object. It may even have been created.
    """
    if error.code in REFUSALS or "failed calling webhook" in error.message:
        return Refusal(error.code, error.message)
    raise error


class PodCreator:
    def __init__(self, client: Client, informers: Informers, settings: Settings) -> None:
        self._client, self._pods, self._claims, self._settings = (
            client,
            informers.pods,
            informers.claims,
            settings,
        )
        self._chains, self._runner = informers.chains, runner_config_map()
        self._supplied: set[str] = set()  # The claims of the namespaces that are known to have the runner.

    async def create_pods(
        self, job: Job, spec: Spec[JobSpec], tasks: Sequence[Task], server: str
    ) -> dict[Attempt, Refusal]:
        """Create a pod for each task, and return the refusals.

        `server` is the store server's address and certificate.
        """
        assert isinstance(spec.parsed, JobSpec)
        ensure, namespace = self._client.ensure, job.namespace
        claim = self._claims.cache.get(Key(SERVER, namespace))
        if claim is None:
            gone = Refusal(HTTPStatus.NOT_FOUND, f"The claim {names.CLAIM} has been deleted.")
            return dict.fromkeys((task.attempt for task in tasks), gone)
        try:
            if claim.uid not in self._supplied:
                await ensure(CONFIG_MAPS, namespace, self._runner)
                self._supplied.add(claim.uid)
                asyncio.get_running_loop().call_later(RECHECK_SECONDS, self._supplied.discard, claim.uid)
            if not job.status.spec:
                await ensure(CONFIG_MAPS, namespace, owned_objects.snapshot(job, spec))
            refusal = await self._copy_source(job, spec.parsed)
        except ApiError as error:
            refusal = as_refusal(error)
        if refusal:
            return dict.fromkeys((task.attempt for task in tasks), refusal)
        bundle, pinned = self._runner["metadata"]["name"], claim.pinned
        refusals: dict[str, Refusal | None] = {}
        refused = {}
        for task in tasks:
            step = task.attempt.step
            if not refusals.get(step):  # Partitions are alike, so one refusal stands for the rest.
                pod = runner_pod(
                    job,
                    spec.parsed,
                    task,
                    self._settings,
                    bundle=bundle,
                    server=server,
                    pinned=pinned,
                    schedule=self._schedule_of(job),
                )
                refusals[step] = await self._create(job, task, pod)
            if refusal := refusals[step]:
                refused[task.attempt] = refusal
        return refused

    async def _copy_source(self, job: Job, spec: JobSpec) -> Refusal | None:
        """Copy the `sourceFrom` ConfigMap, unless this execution has its copy already."""
        if spec.source_from is None:
            return None
        client, name = self._client, spec.source_from.config_map
        if await client.get(CONFIG_MAPS, job.namespace, source_from.copy_name(job, name)):
            return None
        original = await client.get(CONFIG_MAPS, job.namespace, name)
        if original is None:
            return Refusal(HTTPStatus.NOT_FOUND, f'sourceFrom: configmap "{name}" not found')
        await client.create_or_find(CONFIG_MAPS, job.namespace, source_from.copy_of(job, original))
        return None

    def _schedule_of(self, job: Job) -> str | None:
        run = self._chains.cache.get(Key(CHAIN.name, job.namespace, job.owner.name)) if job.owner else job
        return run.schedule.name if run and run.schedule else None

    async def _create(self, job: Job, task: Task, pod: owned_objects.Manifest) -> Refusal | None:
        try:
            manifest = await self._client.create_or_find(PODS, job.namespace, pod)
        except ApiError as error:
            return as_refusal(error)
        made = Pod.from_manifest(manifest)
        if made is None or (made.job_uid, made.attempt) != (job.uid, task.attempt):
            name = names.pod(job, task.attempt)
            return Refusal(HTTPStatus.CONFLICT, f"a pod named {name} exists, but is not marked as this job's")
        self._pods.update(manifest)
        return None
