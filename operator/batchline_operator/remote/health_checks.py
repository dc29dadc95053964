"""The checks of `batchline doctor`: what Batchline needs of a cluster and of its user."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any, cast
from uuid import uuid4

from batchline.protocol import server_api
from batchline_operator.api import API_VERSION, GROUP
from batchline_operator.api.kinds import KINDS, POOL, RUN_KINDS, SCHEDULE
from batchline_operator.api.notice_messages import SECRET, ChannelReport
from batchline_operator.api.validation import InvalidError, parse
from batchline_operator.control import names
from batchline_operator.control.notices.handover import channels_of, needs_server
from batchline_operator.control.notices.recording import Notifying
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.resource import AnyResource, Pool, canonical
from batchline_operator.control.settings import Settings
from batchline_operator.control.store_server import absence, network_policy, server_spec
from batchline_operator.control.store_server.objects import Claim, ServerPod, Service
from batchline_operator.control.store_server.removals import NEARLY_FULL_CURE, nearly_full_warning
from batchline_operator.kube import admission_policy
from batchline_operator.kube.client import CLAIMS, EVENTS, PODS, SERVICES, ApiError, Collection
from batchline_operator.kube.pod_admission import NAMESPACES
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.remote.findings import Finding, Severity
from batchline_operator.remote.lookup import list_manifests
from batchline_operator.remote.not_started import listed
from batchline_operator.remote.platform_checks import examine_nodes, try_pods, with_nfs_advice
from batchline_operator.remote.pool_checks import examine_pools
from batchline_operator.remote.session import EXPECTED_ERRORS, Session, describe_error, resource_of

DEPLOYMENTS = Collection("/apis/apps/v1", "deployments")
STORAGE_CLASSES = Collection("/apis/storage.k8s.io/v1", "storageclasses")
POLICIES = Collection("/apis/networking.k8s.io/v1", "networkpolicies")
NODES = Collection("/api/v1", "nodes")
VOLUMES = Collection("/api/v1", "persistentvolumes")
REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
OPERATOR_SELECTOR = "app.kubernetes.io/name=batchline"
NO_NOTIFY = "No schedule or active run has `notify`."
INSTALL = "helm upgrade --install batchline charts/batchline -n batchline --create-namespace"

# What a user may want to do, an API request that it needs, and the role that allows it.
RIGHTS = [
    ("see jobs and chains", {"verb": "list", "group": GROUP, "resource": "batchjobs"}, "view"),
    ("submit", {"verb": "create", "group": GROUP, "resource": "batchjobs"}, "edit"),
    ("stop and restart", {"verb": "patch", "group": GROUP, "resource": "batchjobs"}, "edit"),
    (
        "read joblogs",
        {"verb": "get", "resource": "pods", "subresource": "portforward", "name": names.SERVER},
        "batchline-log-reader",
    ),
    ("purge", {"verb": "patch", "resource": "pods", "name": names.SERVER}, "edit"),
]


async def run_checks(session: Session) -> AsyncIterator[tuple[str, Finding]]:
    """Run each check, and yield its subject and finding. Stops at once if the cluster cannot be reached."""
    try:
        version = (await session.client.request("GET", "/version"))["gitVersion"]
        await session.client.request("GET", "/api")
    except EXPECTED_ERRORS as error:
        cure = f"Check the context {session.context} with `kubectl cluster-info`."
        yield "cluster", Finding(Severity.PROBLEM, describe_error(error), cure)
        return
    yield (
        "cluster",
        Finding(
            Severity.OK, f"Kubernetes {version}, context {session.context}, namespace {session.namespace}"
        ),
    )
    checks = _Checks(session)
    for subject, check in (
        ("CRDs", checks.kinds),
        ("operator", checks.operator),
        ("policy", checks.policy),
        ("storage", checks.storage),
        ("nodes", checks.nodes),
        ("pods", checks.pods),
        ("store server", checks.server),
        ("its Service", checks.service),
        ("network", checks.network),
        ("notices", checks.notices),
        ("pools", checks.pools),
        ("your rights", checks.rights),
    ):
        try:
            yield subject, await check()
        except (ApiError, ServerError) as error:
            forbidden = error.code == HTTPStatus.FORBIDDEN
            text = "You lack the right to check this." if forbidden else describe_error(error)
            yield subject, Finding(Severity.UNKNOWN if forbidden else Severity.PROBLEM, text)


class _Checks:
    """One method for each check. `operator` reads the settings, so it runs before those that use them."""

    def __init__(self, session: Session) -> None:
        self._session, self._client, self._namespace = session, session.client, session.namespace
        self._settings: dict[str, Any] = {}
        self._listed: dict[str, list[AnyResource]] = {}

    async def kinds(self) -> Finding:
        groups = (await self._client.request("GET", "/apis"))["groups"]
        served = []
        if any(group["name"] == GROUP for group in groups):
            served = [
                each["kind"]
                for each in (await self._client.request("GET", f"/apis/{API_VERSION}"))["resources"]
            ]
        if missing := [kind for kind in KINDS if kind not in served]:
            return Finding(
                Severity.PROBLEM, f"Missing: {', '.join(missing)}.", f"Install the chart: {INSTALL}"
            )
        return Finding(Severity.OK, ", ".join(KINDS))

    async def operator(self) -> Finding:
        found = await self._list(DEPLOYMENTS, None, labelSelector=OPERATOR_SELECTOR)
        if not found:
            return Finding(Severity.PROBLEM, "It is not installed.", f"Install the chart: {INSTALL}")
        for deployment in found:
            self._settings, metadata = _settings_of(deployment), deployment["metadata"]
            if self._namespace in (self._settings.get("watchNamespaces") or [self._namespace]):
                ready, wanted = deployment["status"].get("readyReplicas", 0), deployment["spec"]["replicas"]
                text = f"{metadata['namespace']}/{metadata['name']} has {ready} of {wanted} replicas ready."
                describe = f"See why: kubectl -n {metadata['namespace']} describe pods -l {OPERATOR_SELECTOR}"
                if ready and ready >= wanted:
                    return Finding(Severity.OK, text)
                cure = describe if wanted else "Set the chart's value replicas to 2."
                return Finding(Severity.WARNING if ready else Severity.PROBLEM, text, cure)
        cure = "Add it to the chart's value watchNamespaces, or pass -n."
        return Finding(Severity.PROBLEM, f"It does not watch the namespace {self._namespace}.", cure)

    async def policy(self) -> Finding:
        try:
            is_in_force = await admission_policy.refuses_false_names(self._client, self._namespace)
        except ApiError as error:
            text = (
                f"It is tried with a dry run of a new job, which failed. {describe_error(error, hint=False)}"
            )
            return Finding(Severity.UNKNOWN, text)
        if is_in_force:
            return Finding(Severity.OK, "The admission policy is in force, and checks names and approvals.")
        text = "The admission policy is not in force, so nothing can be approved, and names are only claims."
        return Finding(Severity.WARNING, text, "Set the chart's value admissionPolicy to true.")

    async def storage(self) -> Finding:
        claim = await self._client.get(CLAIMS, self._namespace, names.CLAIM)
        if claim and claim["status"].get("phase") == "Bound":
            size, modes = claim["status"]["capacity"]["storage"], ", ".join(claim["spec"]["accessModes"])
            bound = Finding(Severity.OK, f"The claim {names.CLAIM} is bound: {size}, {modes}.")
            with suppress(ApiError):  # Few users may read volumes.
                volume = await self._client.request("GET", VOLUMES.path(None, claim["spec"]["volumeName"]))
                return with_nfs_advice(bound, volume["spec"])
            return bound
        wanted = (claim["spec"] if claim else self._settings.get("joblogs", {})).get("storageClassName")
        classes = {each["metadata"]["name"]: each for each in await self._list(STORAGE_CLASSES, None)}
        notes = {name: each["metadata"].get("annotations", {}) for name, each in classes.items()}
        default = next((name for name in classes if notes[name].get(DEFAULT_CLASS) == "true"), None)
        cure = (
            f"Set the chart's value joblogs.storageClassName to one of: {', '.join(classes) or 'none exist'}."
        )
        cure += f" Then delete the claim {names.CLAIM}." if claim else ""
        if (wanted or default) not in classes:
            text = (
                f"The storage class {wanted} does not exist."
                if wanted
                else "There is no default storage class."
            )
            return Finding(Severity.PROBLEM, text, cure)
        if claim:
            describe = f"See why: kubectl -n {self._namespace} describe pvc {names.CLAIM}"
            return Finding(Severity.WARNING, f"The claim {names.CLAIM} has no volume yet.", describe)
        text = f"The first job will claim a volume of the storage class {wanted or default}."
        return with_nfs_advice(Finding(Severity.OK, text), classes[wanted or default])

    async def nodes(self) -> Finding:
        selector = self._settings.get("placement", {}).get("default", {}).get("nodeSelector", {})
        return examine_nodes(await self._list(NODES, None), selector)

    async def pods(self) -> Finding:
        if not self._settings:
            return Finding(Severity.UNKNOWN, "They cannot be tried without the operator's settings.")
        try:
            settings = parse(Settings, self._settings, "")
        except InvalidError as error:
            cure = "Correct the chart's values, or use the command of the operator's release."
            return Finding(Severity.PROBLEM, f"The operator's settings cannot be used: {error}.", cure)
        found = await self._client.get(CLAIMS, self._namespace, names.CLAIM)
        future = Claim(self._namespace, str(uuid4()), pinned=settings.joblogs.access_mode == "ReadWriteOnce")
        return await try_pods(self._client, Claim.from_manifest(found) if found else future, settings)

    async def server(self) -> Finding:
        try:
            usage = await self._session.servers[self._namespace].get("usage")
        except ServerError as error:
            if error.code == HTTPStatus.FORBIDDEN:
                raise
            return await self._explain_absent_server()
        server, image = (
            await self._server_pod(),
            self._settings.get("joblogs", {}).get("server", {}).get("image"),
        )
        if server and not server.is_up:
            return await self._explain_absent_server()
        if warning := nearly_full_warning(usage):
            return Finding(Severity.WARNING, warning, NEARLY_FULL_CURE)
        if server and image and server.image != image:
            text = f"It answers, and is replaced once its node has pulled {image}."
            return Finding(Severity.WARNING, text, self._describe_pod_advice)
        return Finding(
            Severity.OK,
            f"It answers, and its volume is {usage['usedBytes'] / max(usage['bytes'], 1):.0%} full.",
        )

    async def service(self) -> Finding:
        found = await self._client.get(SERVICES, self._namespace, names.SERVER)
        if service := found and Service.from_manifest(found):
            return Finding(
                Severity.OK, f"Runners connect to {service.address}, port {server_api.RUNNER_PORT}."
            )
        if found:
            return Finding(
                Severity.PROBLEM, f"Another Service has the name {names.SERVER}.", "Rename that one."
            )
        if not await self._client.get(CLAIMS, self._namespace, names.CLAIM):
            return Finding(Severity.OK, "It is made for the namespace's first job.")
        return Finding(Severity.PROBLEM, "There is none, so no step starts.", await self._operators_warning())

    async def network(self) -> Finding:
        namespace, policies = self._namespace, await self._list(POLICIES, self._namespace)
        if not policies:
            return Finding(Severity.OK, "The namespace has no NetworkPolicy.")
        labels = (await self._client.request("GET", NAMESPACES.path(None, namespace)))["metadata"]["labels"]
        common = self._settings.get("podDefaults", {}).get("labels", {})
        runners = {"runners": {names.JOB_LABEL: "", names.STEP_LABEL: ""}}
        with suppress(ApiError):  # The check of the pools says why.
            for pool in await self._resources(POOL.name):
                runners[f"the runners of the pool {pool.name}"] = {names.POOL_LABEL: pool.name}
        cut_off = {
            who: directions
            for who, own in runners.items()
            if (
                directions := network_policy.blocked_directions(
                    policies, labels, common | names.MANAGED | own, common | server_spec.LABELS
                )
            )
        }
        if not cut_off:
            return Finding(Severity.OK, "Its NetworkPolicies let runners reach the store server.")
        blocked = list(dict.fromkeys(each for directions in cut_off.values() for each in directions))
        whom = "runners" if "runners" in cut_off else listed(list(cut_off))
        text = f"NetworkPolicies keep {whom} from the store server ({' and '.join(blocked).lower()})."
        cures = [
            f"echo '{canonical(network_policy.allow_policy(direction))}' | kubectl -n {namespace} apply -f -"
            for direction in blocked
        ]
        # Only the network knows whether an ipBlock includes these pods.
        verdict = (
            Severity.WARNING
            if '"ipBlock"' in canonical([each["spec"] for each in policies])
            else Severity.PROBLEM
        )
        return Finding(verdict, text, f"Add: {'; '.join(cures)}")

    async def notices(self) -> Finding:
        found = await self._resources(*RUN_KINDS, SCHEDULE.name)
        channels = sorted(
            {
                channel
                for each in cast(list[Notifying], found)
                if needs_server(each)
                for channel in channels_of(each)
            }
        )
        try:
            answer = await self._session.servers[self._namespace].get("channels", name=channels)
        except ServerError as error:
            if not channels:
                return Finding(Severity.OK, NO_NOTIFY)
            if error.code == HTTPStatus.FORBIDDEN:
                raise
            return Finding(
                Severity.PROBLEM, "None is sent while the store server is away.", "Mend that first."
            )
        report = ChannelReport.model_validate(answer)
        if report.unusable:
            cure = f"Edit the Secret, or: kubectl -n {self._namespace} create secret generic {SECRET}"
            keys = "".join(f" --from-literal={channel}=URL" for channel in report.unusable)
            return Finding(Severity.PROBLEM, " ".join(report.unusable.values()), cure + keys)
        if report.failing:
            causes = " ".join(f"{channel}: {cause}" for channel, cause in report.failing.items())
            cure = "Check the URL, the receiver, and any NetworkPolicy on the store server's egress."
            return Finding(Severity.PROBLEM, f"{report.waiting} not sent yet. {causes}", cure)
        return Finding(Severity.OK, f"Usable channels: {', '.join(channels)}." if channels else NO_NOTIFY)

    async def pools(self) -> Finding:
        pools = cast(list[Pool], await self._resources(POOL.name))
        return examine_pools(pools, await self._resources(*RUN_KINDS, SCHEDULE.name))

    async def rights(self) -> Finding:
        denied = {}
        for purpose, request, role in RIGHTS:
            review = {"spec": {"resourceAttributes": {**request, "namespace": self._namespace}}}
            if not (await self._client.request("POST", REVIEWS, review))["status"]["allowed"]:
                denied[purpose] = role
        if not denied:
            return Finding(Severity.OK, f"You may {', '.join(purpose for purpose, _, _ in RIGHTS)}.")
        cures = [
            f"kubectl -n {self._namespace} create rolebinding YOU-{role} --clusterrole={role} --user=YOU"
            for role in dict.fromkeys(denied.values())
        ]
        verdict = Severity.PROBLEM if RIGHTS[0][0] in denied else Severity.WARNING
        return Finding(verdict, f"You may not {', '.join(denied)}.", f"Ask for: {'; '.join(cures)}")

    @property
    def _describe_pod_advice(self) -> str:
        return f"See why: kubectl -n {self._namespace} describe pod {names.SERVER}"

    async def _server_pod(self) -> ServerPod | None:
        try:
            found = await self._client.get(PODS, self._namespace, names.SERVER)
        except ApiError as error:
            if error.code != HTTPStatus.FORBIDDEN:  # A log reader may reach the pod without seeing it.
                raise
            return None
        return ServerPod.from_manifest(found) if found else None

    async def _explain_absent_server(self) -> Finding:
        claim = await self._client.get(CLAIMS, self._namespace, names.CLAIM)
        if claim is None:
            return Finding(Severity.OK, "It starts with the namespace's first job.")
        if (server := await self._server_pod()) is None:
            return Finding(
                Severity.PROBLEM, "It has no pod, so no step starts.", await self._operators_warning()
            )
        cause = absence.explain_pod(Claim.from_manifest(claim), server, "", datetime.now(UTC)).namespace_cause
        if server.running and not server.is_up:
            return Finding(Severity.PROBLEM, "It cannot accept runners.", await self._operators_warning())
        if server.starting and not cause:
            return Finding(Severity.WARNING, "It has not started yet.", self._describe_pod_advice)
        text = cause or "Its pod does not answer, so no step starts."
        return Finding(Severity.PROBLEM, text, self._describe_pod_advice)

    async def _operators_warning(self) -> str:
        """The message of the operator's latest Event about the missing server, or else general advice."""
        events = await self._list(EVENTS, self._namespace, fieldSelector=f"reason={absence.EVENT}")
        latest = max(events, key=lambda event: event["lastTimestamp"], default=None)
        return str(latest["message"]) if latest else "The operator makes it. Read the operator's log."

    async def _resources(self, *kinds: str) -> list[AnyResource]:
        """The namespace's objects of these kinds. Each kind is listed once for all the checks."""
        for kind in kinds:
            try:
                if kind not in self._listed:
                    found = await list_manifests(self._session, [kind], self._namespace)
                    self._listed[kind] = list(map(resource_of, found))
            except ApiError as error:
                if error.code != HTTPStatus.NOT_FOUND:  # The check of the CRDs has said so.
                    raise
        return [each for kind in kinds for each in self._listed.get(kind, [])]

    async def _list(self, kind: Collection, namespace: str | None, **query: str) -> list[Manifest]:
        return [item async for page in self._client.pages(kind, namespace, **query) for item in page["items"]]


def _settings_of(deployment: Manifest) -> Any:
    containers = deployment["spec"]["template"]["spec"]["containers"]
    variables = {
        each["name"]: each.get("value") for container in containers for each in container.get("env", [])
    }
    return json.loads(
        (variables.get("BATCHLINE_SETTINGS") or "{}").replace("$$", "$")
    )  # As the kubelet does.
