"""Runs a kubeconfig user's `exec` plugin, as kubectl runs it.

What a plugin prints is a credential, so no error quotes it. Its stderr is the command's own, for prompts.
"""

from __future__ import annotations

import asyncio
import base64
import json
import os
import shutil
import subprocess
from contextlib import suppress
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from batchline_operator.kube.login.kubeconfig import ChosenContext, KubeconfigError
from batchline_operator.kube.login.kubeconfig_fields import Exec

V1, V1BETA1 = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"
GRACE_SECONDS = 1
CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"


class PluginCredential(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: AwareDatetime | None = None


class _Output(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    api_version: str
    kind: Literal["ExecCredential"] = "ExecCredential"
    status: PluginCredential


class ExecPlugin:
    """Unless `attended`, as in shell completion, the plugin can neither read from the terminal nor print."""

    def __init__(
        self, settings: Exec, target: ChosenContext, authority: bytes | None, *, attended: bool
    ) -> None:
        self._settings, self._target, self._authority, self._attended = settings, target, authority, attended
        if not settings.command:
            raise self._error("has no command")
        if settings.api_version not in (V1, V1BETA1):
            raise self._error(f"must have the apiVersion {V1} or {V1BETA1}")
        self._mode = settings.interactive_mode or ("IfAvailable" if settings.api_version == V1BETA1 else "")
        if self._mode not in ("Never", "IfAvailable", "Always"):
            raise self._error("must have the interactiveMode Never, IfAvailable or Always")

    async def run(self) -> PluginCredential:
        interactive = self._attended and self._mode != "Never" and os.isatty(0)
        if self._mode == "Always" and not interactive:
            raise self._error("needs a terminal on standard input, since its interactiveMode is Always")
        variables = {each.name: each.value for each in self._settings.env}
        try:
            code, output = await _output_of(
                [self._program(), *self._settings.args],
                env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": self._request(interactive)},
                stdin=None if interactive else subprocess.DEVNULL,
                stderr=None if self._attended else subprocess.DEVNULL,
            )
        except (OSError, ValueError) as error:
            raise self._error(f"cannot be started: {getattr(error, 'strerror', error)}") from None
        if code:
            raise self._error(f"failed with exit code {code}")
        return self._parse(output)

    def _program(self) -> str:
        """The command's path. `which` also finds a .cmd file on Windows, such as gcloud's or az's."""
        command = self._settings.command
        if os.path.dirname(command):
            path = self._target.user.path(command)
            found = shutil.which(path) or (str(path) if os.path.exists(path) else None)
        else:
            found = shutil.which(command)
        if not (found and os.path.isabs(found)):  # Like kubectl, run nothing for being in the working folder.
            raise self._error(f"is not installed. {self._settings.install_hint}".strip())
        return found

    def _request(self, interactive: bool) -> str:
        spec: dict[str, object] = {"interactive": interactive}
        if self._settings.provide_cluster_info:
            cluster = self._target.cluster.fields
            told = cluster.model_dump(
                by_alias=True, exclude_defaults=True, exclude={"certificate_authority", "extensions"}
            )
            if self._authority:
                told["certificate-authority-data"] = base64.b64encode(self._authority).decode()
            config = {each.name: each.extension for each in cluster.extensions}.get(CLUSTER_EXTENSION)
            spec["cluster"] = told | {"config": config}
        return json.dumps({"kind": "ExecCredential", "apiVersion": self._settings.api_version, "spec": spec})

    def _parse(self, output: bytes) -> PluginCredential:
        try:
            parsed = _Output.model_validate_json(output)
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            cause = f"its {place} is missing or wrong" if place else "its output is not a JSON object"
            raise self._error(f"gave no ExecCredential: {cause}") from None
        status = parsed.status
        if parsed.api_version != self._settings.api_version:
            raise self._error(f"did not answer in its apiVersion, {self._settings.api_version}")
        if bool(status.client_certificate_data) != bool(status.client_key_data):
            raise self._error("gave only one of a certificate and its key")
        if not (status.token or status.client_certificate_data):
            raise self._error("gave neither a token nor a certificate")
        return status

    def _error(self, cause: str) -> KubeconfigError:
        plugin = f"the exec plugin {self._settings.command}".strip()
        return KubeconfigError(f"{plugin} of the user {self._target.user.name} {cause}")


class _Collector(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.output, self.ended = bytearray(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.output += data

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()


async def _output_of(words: list[str], **settings: Any) -> tuple[int | None, bytes]:
    """A program's exit code and output. Cancelling kills it, and does not wait for its children."""
    process, collector = await asyncio.get_running_loop().subprocess_exec(_Collector, *words, **settings)
    try:
        await collector.ended.wait()
    except asyncio.CancelledError:
        with suppress(TimeoutError):  # Ctrl+C reaches it too, and it may have to restore the terminal.
            await asyncio.wait_for(collector.ended.wait(), GRACE_SECONDS)
        raise
    finally:
        process.close()
        await collector.ended.wait()
    return process.get_returncode(), bytes(collector.output)
