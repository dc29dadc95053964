"""The annotations by which users ask for something."""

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
"""Not a request. The operator sets it, and tells a restored copy by it."""
KNOWN_ANNOTATIONS = (STOP, RESTART, RESTART_WITH, ABANDON, INSTANCE)


class RestartWith(Model):
    parameters: Parameters = {}
    skip: Annotated[
        list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
    ] = []
    from_: str | None = Field(None, alias="from", min_length=1)
