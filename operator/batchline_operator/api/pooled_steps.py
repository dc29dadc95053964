"""How `pool` and the pod settings go together.

A step in a pool runs in the pool's pod, so pod settings apply only to the steps outside pools. A setting that
would apply to no step is refused.
"""

from __future__ import annotations

from typing import Any, TypeVar, cast

from pydantic.alias_generators import to_camel

from batchline_operator.api.base import field_error
from batchline_operator.api.pod_settings import PodSettings
from batchline_operator.api.step import StepSettings

S = TypeVar("S", bound=StepSettings)


def pod_settings_in(settings: StepSettings) -> list[tuple[str | int, ...]]:
    """The places of the settings that need a pod of the step's own."""
    fields = [name for name in PodSettings.model_fields if name != "env" and getattr(settings, name)]
    return [
        *((to_camel(name),) for name in fields),
        *(("env", index, "valueFrom") for index, each in enumerate(settings.env) if each.value_from),
        *([("workDirMode",)] if settings.work_dir_mode == "Shared" else []),
    ]


def without_pod_settings(settings: S) -> S:
    """The settings as they apply in a pool."""
    kept: dict[str, Any] = {
        name: getattr(settings, name)
        for name in settings.model_fields_set - PodSettings.model_fields.keys() - {"work_dir_mode"}
    }
    if plain := [each for each in settings.env if not each.value_from]:
        kept["env"] = plain
    return cast("S", type(settings).model_construct(**kept))


def refuse_pod_settings(settings: StepSettings, pool: str, *path: str | int) -> None:
    """Raise a field error for the first pod setting, of a step or job that runs wholly in pools."""
    for place in pod_settings_in(settings):
        cure = "Copied is the only mode there" if place == ("workDirMode",) else "set it on the BatchPool"
        message = f'does nothing in the pool {pool}: {cure}, or leave the pool with pool: ""'
        raise field_error(message, *path, *place)
