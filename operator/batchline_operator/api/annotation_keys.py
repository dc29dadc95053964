"""The annotations by which users request a stop, a restart, an abandon or a backfill."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from batchline_operator.api import GROUP
from batchline_operator.api.base import Model, field_error
from batchline_operator.api.flow import Parameters

STOP = f"{GROUP}/stop"
RESTART = f"{GROUP}/restart"
RESTART_WITH = f"{GROUP}/restart-with"
ABANDON = f"{GROUP}/abandon"
INSTANCE = f"{GROUP}/instance"
"""The run's instance. It is no request: the operator sets it, and recognises a restored copy by it."""
ANSWER = f"{GROUP}/answer"
"""The answer to an approval. requesters.py has its form, and that of the annotations that name a user."""
SUBMITTED_BY = f"{GROUP}/submitted-by"
WORK_KEY = f"{GROUP}/work-key"
"""The digest of a key that is to open the run's work_dir. The operator passes it on, and removes it."""


def by_key(request: str) -> str:
    """The key of the annotation that says who made a request."""
    return f"{request}-by"


def noted_instance(name: str, annotations: Mapping[str, str]) -> str | None:
    """The instance in the annotations, if it fits this name. A run that is created with one is a copy."""
    noted = annotations.get(INSTANCE, "")
    return noted if re.fullmatch(rf"{re.escape(name)}-[0-9a-f]{{8}}", noted) else None


NAMING_ANNOTATIONS = (SUBMITTED_BY, ANSWER, *map(by_key, (STOP, RESTART, ABANDON)))
"""The annotations of a job or chain that name a user."""
KNOWN_ANNOTATIONS = (STOP, RESTART, RESTART_WITH, ABANDON, INSTANCE, WORK_KEY, *NAMING_ANNOTATIONS)
"""The annotations of a job or chain."""
BACKFILL = f"{GROUP}/backfill"


Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class RestartWith(Model):
    """A restart's options: the JSON in the `restart-with` annotation."""

    parameters: Parameters = {}
    skip: Names = []
    from_: str | None = Field(None, alias="from", min_length=1)
    only: Names = []

    @model_validator(mode="after")
    def _only_stands_alone(self) -> Self:
        if self.only and (self.skip or self.from_):
            raise field_error("cannot go with `skip` or `from`", "only")
        return self
