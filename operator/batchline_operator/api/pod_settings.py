"""The spec's fields that shape a runner's pod."""

from __future__ import annotations

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import AfterValidator, ConfigDict, Field, WithJsonSchema, model_validator

from batchline.flow.expansion import OPENINGS
from batchline_operator.api import GROUP
from batchline_operator.api.base import Model, ObjectName, Rule, Text, excludes, field_error, one_of

RUNNER_CONTAINER = "runner"
QUANTITY = r"^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$"
POWERS = {"n": -3, "u": -2, "m": -1, "": 0, "k": 1, "K": 1, "M": 2, "G": 3, "T": 4, "P": 5, "E": 6}
PRESERVE = {"x-kubernetes-preserve-unknown-fields": True}

LiteralText = Annotated[
    Text,
    Rule(
        "$(params...) and the like expand only in args, since here a value could become code; "
        "pass it in args, or read a BATCHLINE_* variable",
        " && ".join(f"!self.contains('{opening}')" for opening in OPENINGS),
        lambda text: not any(opening in text for opening in OPENINGS),
        cost=79_000,
        plain_schema={"not": {"pattern": "|".join(map(re.escape, OPENINGS))}},
    ),
]


def parse_quantity(value: object) -> Decimal | None:
    """The number that a quantity such as 500m or 1Gi stands for. None for anything else."""
    if not (match := re.fullmatch(QUANTITY, str(value))):
        return None
    suffix = match[3] or ""
    try:
        if suffix[-1:].isdigit():
            return Decimal(match[0])
        return Decimal(match[1]) * Decimal(1024 if suffix.endswith("i") else 1000) ** POWERS[suffix[:1]]
    except ArithmeticError:  # Its exponent is enormous.
        return None


def _check_quantity(value: object) -> object:
    if isinstance(value, bool) or not re.fullmatch(QUANTITY, str(value)):
        raise field_error("must be a quantity, such as 500m, 2 or 256Mi")
    return value


# Untyped, because Kubernetes' int-or-string would refuse `cpu: 0.5`, which a pod accepts.
Quantity = Annotated[
    Any,
    AfterValidator(_check_quantity),
    WithJsonSchema({**PRESERVE, "pattern": QUANTITY, "minimum": 0, "maxProperties": 0, "maxItems": 0}),
]


class Resources(Model):
    requests: dict[str, Quantity] = Field({}, max_length=32)
    """What the scheduler reserves, such as cpu and memory."""
    limits: dict[str, Quantity] = Field({}, max_length=32)
    """The most that the step may use, with the runner's own few megabytes."""


class Reference(Model):
    name: ObjectName
    """The object's name, in the job's namespace."""
    optional: bool = False
    """Whether the step may start without it."""


class KeyReference(Reference):
    key: str = Field(min_length=1, max_length=253)
    """The key to read."""


class FieldReference(Model):
    api_version: str = Field("v1", max_length=63)
    """The schema version in which fieldPath is written. Default: v1."""
    field_path: str = Field(min_length=1, max_length=512)
    """The pod's field, such as spec.nodeName."""


class ResourceReference(Model):
    container_name: str | None = Field(None, max_length=63)
    """The container. Default: runner."""
    resource: str = Field(min_length=1, max_length=253)
    """The resource, such as limits.memory."""
    divisor: Quantity = None
    """The unit of the value. Default: 1."""


class ValueSource(Model):
    rules = (one_of("secret_key_ref", "config_map_key_ref", "field_ref", "resource_field_ref"),)

    secret_key_ref: KeyReference | None = None
    """A key of a Secret."""
    config_map_key_ref: KeyReference | None = None
    """A key of a ConfigMap."""
    field_ref: FieldReference | None = None
    """A field of the pod."""
    resource_field_ref: ResourceReference | None = None
    """One of a container's requests or limits."""


class EnvVar(Model):
    rules = (excludes("value", "value_from", why="a variable has one value"),)

    name: str = Field(max_length=253, pattern=r"^[ -<>-~]+$")
    """The variable's name."""
    value: LiteralText | None = None
    """The value, which arrives as typed: $(OTHER) is not expanded."""
    value_from: ValueSource | None = None
    """Where the value comes from."""


class EnvFromSource(Model):
    rules = (one_of("secret_ref", "config_map_ref"),)

    prefix: str = Field("", max_length=253, pattern=r"^[ -<>-~]*$")
    """Put before each key to make the variable's name."""
    secret_ref: Reference | None = None
    """A Secret whose keys all become variables."""
    config_map_ref: Reference | None = None
    """A ConfigMap whose keys all become variables."""


class Unpruned(Model):
    """Base of models whose unknown fields the API server keeps, so that the operator can report a typo."""

    model_config = ConfigDict(json_schema_extra=dict(PRESERVE))


class PodMetadata(Unpruned):
    labels: dict[str, str] = {}
    """Labels for the pod."""
    annotations: dict[str, str] = {}
    """Annotations for the pod."""


class PodTemplate(Unpruned):
    metadata: PodMetadata = PodMetadata()
    """The pod's labels and annotations."""
    spec: Annotated[dict[str, Any], WithJsonSchema({"type": "object", **PRESERVE})] = {}
    """Any part of a pod's spec. The step's container is named runner."""

    @model_validator(mode="after")
    def _leaves_the_runner_intact(self) -> Self:
        for part in ("labels", "annotations"):
            for key in getattr(self.metadata, part):
                if key.startswith(f"{GROUP}/"):
                    raise field_error(
                        f"keys that start with {GROUP}/ are Batchline's own", "metadata", part, key
                    )
        if self.spec.get("restartPolicy", "Never") != "Never":
            raise field_error("must be Never, or work could be repeated unasked", "spec", "restartPolicy")
        for index, volume in enumerate(self._named("volumes")):
            if volume["name"].startswith("batchline-"):
                raise field_error(
                    "names that start with batchline- are Batchline's own", "spec", "volumes", index
                )
        return self

    @model_validator(mode="after")
    def _check_containers(self) -> Self:
        for index, container in enumerate(self._named("containers")):
            if container["name"] == RUNNER_CONTAINER:
                for field in RESERVED_CONTAINER_FIELDS & container.keys():
                    raise field_error(
                        "Batchline sets this for the runner", "spec", "containers", index, field
                    )
            elif "image" not in container:
                message = f"{container['name']} has no image; the step's container is {RUNNER_CONTAINER}"
                raise field_error(message, "spec", "containers", index, "name")
        return self

    def _named(self, field: str) -> list[Mapping[str, Any]]:
        items = self.spec.get(field, [])
        if not isinstance(items, list):
            raise field_error("must be a list", "spec", field)
        for index, item in enumerate(items):
            if not isinstance(item, dict) or not isinstance(item.get("name"), str):
                raise field_error(
                    f"needs a name; the step's container is {RUNNER_CONTAINER}", "spec", field, index
                )
        return items


class PodSettings(Model):
    """The settings of a runner's pod, which a step, a job and a pool have."""

    image: str | None = Field(None, max_length=512, pattern=r"^\S+$")
    """Any image with Python 3.10 or later. Default: the chart's runner.image."""
    python: str | None = Field(None, max_length=512, pattern=r"^[^\x00]+$")
    """The image's Python interpreter. Default: python3, on the image's PATH."""
    env: list[EnvVar] = Field([], max_length=100)
    """Environment variables, as in a container. A step's add to its job's."""
    env_from: list[EnvFromSource] = Field([], max_length=50)
    """Secrets and ConfigMaps to turn into variables. A step's add to its job's."""
    resources: Resources | None = None
    """Requests and limits, as in a container."""
    node_selector: dict[str, str] = Field({}, max_length=50)
    """Labels that the node must have. It wins over the chart's placement."""
    service_account_name: ObjectName | None = None
    """The pod's service account. Without it, the pod gets no API token."""
    pod_template: PodTemplate | None = None
    """Merged over the generated pod: the job's first, then the step's."""


RESERVED_CONTAINER_FIELDS = {
    "command",
    "args",
    "restartPolicy",
    "restartPolicyRules",
    "terminationMessagePath",
}
