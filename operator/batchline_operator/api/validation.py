"""Turns pydantic's errors into sentences that name the field."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from batchline.flow.checks import suggestion
from batchline_operator.api.base import DNS_LABEL
from batchline_operator.api.schema import structural

M = TypeVar("M", bound=BaseModel)


class InvalidError(Exception):
    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(problems)
        super().__init__("; ".join(self.problems))


def parse(model: type[M], data: object, place: str) -> M:
    """Validate data as a model, or raise InvalidError. `place` starts each field's path in the messages."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InvalidError(_describe(details, place, model) for details in error.errors()) from None


def _describe(error: ErrorDetails, place: str, model: type[BaseModel]) -> str:
    path = [*error["loc"], *error.get("ctx", {}).get("path", ())]
    field = place + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    hint = _suggest_field(error, model) if error["type"] == "extra_forbidden" else ""
    return f"{field.lstrip('.')}: {_explain(error)}{hint}"


def _suggest_field(error: ErrorDetails, model: type[BaseModel]) -> str:
    *path, name = error["loc"]
    schema = structural(model)
    for part in path:
        schema = schema.get("properties", {}).get(part) or schema.get("items", {})
    return suggestion(str(name), schema.get("properties", ()))


def _explain(error: ErrorDetails) -> str:
    match error["type"]:
        case "extra_forbidden":
            return "unknown field"
        case "missing":
            return "is required"
        case "string_type" if isinstance(error["input"], int | float):
            kind = "a boolean" if isinstance(error["input"], bool) else "a number"
            return f"must be a string, but YAML reads it as {kind}; put it in quotes"
        case "model_type" | "dict_type":
            return "must be a mapping"
        case "string_pattern_mismatch" if error["ctx"]["pattern"].startswith(f"^{DNS_LABEL}"):
            return f"{error['input'][:80]!r} is not a DNS name: use lower-case letters, digits and -"
        case "string_pattern_mismatch":
            return f"{error['input'][:80]!r} does not match {error['ctx']['pattern']}"
    return error["msg"].replace("Input should be", "must be")
