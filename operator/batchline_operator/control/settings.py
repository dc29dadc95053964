"""The operator's settings, which come from the chart's values."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import Any, Literal, Self

from pydantic import model_validator

from batchline_operator.api.base import Model, field_error
from batchline_operator.api.pod_settings import Resources, parse_quantity

PART_BYTES = 10 * 2**20
OUTAGE_SECONDS = 900


class RunnerSettings(Model):
    image: str


class ServerSettings(Model):
    image: str = ""
    """The store server's image. The chart sets it to the operator's."""
    image_pull_policy: str = "IfNotPresent"
    image_pull_secrets: list[dict[str, str]] = []
    priority_class_name: str = ""
    tolerations: list[dict[str, Any]] = []
    resources: dict[str, Any] = {}
    outage_seconds: int = OUTAGE_SECONDS


class JoblogSettings(Model):
    access_mode: Literal["ReadWriteOnce", "ReadWriteMany"]
    size: str
    storage_class_name: str | None = None
    part_bytes: int = PART_BYTES
    retention_days: int | None = None
    server: ServerSettings = ServerSettings()


class Nodes(Model):
    """The nodes on which a pod may run."""

    node_selector: dict[str, str] = {}
    tolerations: list[dict[str, Any]] = []


class ProgramNodes(Nodes):
    match: str


class Placement(Model):
    default: Nodes = Nodes()
    programs: list[ProgramNodes] = []

    def nodes_for(self, run: str | None) -> Nodes:
        """The nodes of the first program whose pattern matches `run`, with or without its function."""
        forms = [run, run.partition(":")[0], run if ":" in run else f"{run}:main"] if run else []
        matches = (each for each in self.programs if any(fnmatchcase(form, each.match) for form in forms))
        return next(matches, self.default)


class PodDefaults(Model):
    """What every runner's and store server's pod gets, unless it has its own."""

    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    image_pull_secrets: list[dict[str, str]] = []
    resources: Resources = Resources.model_validate({})
    priority_class_name: str = ""
    tolerations: list[dict[str, Any]] = []
    security_context: dict[str, Any] = {}

    @model_validator(mode="after")
    def _check_requests(self) -> Self:
        for name, limit in self.resources.limits.items():
            if (parse_quantity(self.resources.requests.get(name)) or 0) > (parse_quantity(limit) or 0):
                raise field_error(f"is more than the limit, {limit}", "resources", "requests", name)
        return self


class Settings(Model):
    log_format: Literal["text", "json"] = "text"
    watch_namespaces: list[str] = []
    placement: Placement = Placement()
    pod_defaults: PodDefaults = PodDefaults()
    runner: RunnerSettings
    joblogs: JoblogSettings
