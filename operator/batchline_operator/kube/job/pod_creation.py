"""Creates runner pods, and first the ConfigMaps that they mount."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from http import HTTPStatus

from batchline.flow.attempts import Attempt
from batchline.protocol.task import Task
from batchline_operator.api.job import JobSpec
from batchline_operator.bundle import runner_config_map
from batchline_operator.control import names, owned_objects, source_from
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.pods.platform import Platform
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.pods.pod_spec import runner_pod
from batchline_operator.control.resource import Job, Spec
from batchline_operator.control.settings import Settings
from batchline_operator.control.store_server.objects import Claim
from batchline_operator.kube.cache import SERVER, Key
from batchline_operator.kube.client import CONFIG_MAPS, PODS, ApiError, Client
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.pod_admission import PodAdmission, as_refusal

RECHECK_SECONDS = 300


class RunnerSupplier:
    """Keeps the ConfigMap with the runner's zip in each namespace that has runners."""

    NO_CLAIM = Refusal(HTTPStatus.NOT_FOUND, f"The claim {names.CLAIM} has been deleted.")

    def __init__(self, client: Client) -> None:
        self._client, self._runner = client, runner_config_map()
        self.bundle: str = self._runner["metadata"]["name"]
        self._supplied: set[str] = set()  # The claims of the namespaces that are known to have the runner.

    async def supply(self, claim: Claim) -> None:
        if claim.uid not in self._supplied:
            await self._client.ensure(CONFIG_MAPS, claim.namespace, self._runner)
            self._supplied.add(claim.uid)
            asyncio.get_running_loop().call_later(RECHECK_SECONDS, self._supplied.discard, claim.uid)


class PodCreator:
    def __init__(
        self, client: Client, informers: Informers, supplier: RunnerSupplier, settings: Settings
    ) -> None:
        self._client, self._informers, self._supplier, self._settings = client, informers, supplier, settings
        self._admission = PodAdmission(client, settings)

    async def create_pods(
        self, job: Job, spec: Spec[JobSpec], tasks: Sequence[Task], server: str
    ) -> dict[Attempt, Refusal]:
        """Create a pod for each task, and return the refusals.

        `server` is the store server's address and certificate.
        """
        assert isinstance(spec.parsed, JobSpec)
        claim = self._informers.claims.cache.get(Key(SERVER, job.namespace))
        if claim is None:
            return dict.fromkeys((task.attempt for task in tasks), self._supplier.NO_CLAIM)
        try:
            await self._supplier.supply(claim)
            copied = await self.copy_spec_and_source(job, spec)
        except ApiError as error:
            copied = as_refusal(error)
        if isinstance(copied, Refusal):
            return dict.fromkeys((task.attempt for task in tasks), copied)
        refusals: dict[str, Refusal | None] = {}
        refused = {}
        for task in tasks:
            step = task.attempt.step
            if not refusals.get(step):  # Partitions are alike, so one refusal stands for the rest.
                build = partial(
                    runner_pod,
                    job,
                    spec.parsed,
                    task,
                    self._settings,
                    bundle=self._supplier.bundle,
                    server=server,
                    pinned=claim.pinned,
                    schedule=self._informers.schedule_name_of(job),
                )
                refusals[step] = await self._create(job, task, build)
            if refusal := refusals[step]:
                refused[task.attempt] = refusal
        return refused

    async def copy_spec_and_source(self, job: Job, spec: Spec[JobSpec]) -> dict[str, str] | Refusal:
        """Make the ConfigMaps that keep edits from an execution. Returns its `sourceFrom`, in base64."""
        assert isinstance(spec.parsed, JobSpec)
        try:
            if not job.status.spec:
                await self._client.ensure(CONFIG_MAPS, job.namespace, owned_objects.snapshot(job, spec))
            source = spec.parsed.source_from
            return await self._copy_source(job, source.config_map) if source else {}
        except ApiError as error:
            return as_refusal(error)

    async def _copy_source(self, job: Job, name: str) -> dict[str, str] | Refusal:
        """Copy the `sourceFrom` ConfigMap, unless this execution has its copy already."""
        copy = await self._client.get(CONFIG_MAPS, job.namespace, source_from.copy_name(job, name))
        if copy is None:
            original = await self._client.get(CONFIG_MAPS, job.namespace, name)
            if original is None:
                return Refusal(HTTPStatus.NOT_FOUND, f'sourceFrom: configmap "{name}" not found')
            copy = await self._client.create_or_find(
                CONFIG_MAPS, job.namespace, source_from.copy_of(job, original)
            )
        return source_from.files_in(copy)

    async def _create(
        self, job: Job, task: Task, build: Callable[[Platform], owned_objects.Manifest]
    ) -> Refusal | None:
        create = partial(self._client.create_or_find, PODS, job.namespace)
        try:
            manifest = await self._admission.admit(job.namespace, build, create)
        except ApiError as error:
            return as_refusal(error)
        made = Pod.from_manifest(manifest)
        if made is None or (made.job_uid, made.attempt) != (job.uid, task.attempt):
            name = names.pod(job, task.attempt)
            return Refusal(HTTPStatus.CONFLICT, f"a pod named {name} exists, but is not marked as this job's")
        self._informers.pods.update(manifest)
        return None
