"""The base of the models that the operator writes."""

from __future__ import annotations

from typing import Any, Self

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class StatusModel(BaseModel):
    """Base of the models that the operator writes. Unknown fields are ignored."""

    model_config = ConfigDict(
        alias_generator=to_camel, frozen=True, populate_by_name=True, use_attribute_docstrings=True
    )

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)

    def with_changes(self, **changes: object) -> Self:
        return self.model_copy(update=changes)
