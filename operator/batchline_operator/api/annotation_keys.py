"""The annotations by which users request a stop, a restart, an abandon or a backfill."""

from __future__ import annotations

from typing import Annotated

from pydantic import BeforeValidator, Field

from batchline_operator.api import GROUP
from batchline_operator.api.base import Model
from batchline_operator.api.flow import Parameters

STOP = f"{GROUP}/stop"
RESTART = f"{GROUP}/restart"
RESTART_WITH = f"{GROUP}/restart-with"
ABANDON = f"{GROUP}/abandon"
INSTANCE = f"{GROUP}/instance"
"""The run's instance. It is no request: the operator sets it, and recognises a restored copy by it."""
KNOWN_ANNOTATIONS = (STOP, RESTART, RESTART_WITH, ABANDON, INSTANCE)
"""The annotations of a job or chain."""
BACKFILL = f"{GROUP}/backfill"


class RestartWith(Model):
    """A restart's options: the JSON in the `restart-with` annotation."""

    parameters: Parameters = {}
    skip: Annotated[
        list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
    ] = []
    from_: str | None = Field(None, alias="from", min_length=1)
