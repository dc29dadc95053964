"""The base of the spec models: strict parsing, and validation rules that the API server enforces too."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler, GetJsonSchemaHandler, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from batchline.flow.checks import Problem

DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
DNS_NAME = rf"^{DNS_LABEL}(\.{DNS_LABEL})*$"
NO_NUL = r"^[^\x00]*$"

ObjectName = Annotated[str, Field(max_length=253, pattern=DNS_NAME)]
Name = Annotated[str, Field(max_length=63, pattern=f"^{DNS_LABEL}$")]
Text = Annotated[str, Field(max_length=32768, pattern=NO_NUL)]
Seconds = Annotated[int, Field(ge=1, le=2**31 - 1)]
Lifetime = Annotated[int, Field(ge=0, le=2**31 - 1)]
Priority = Annotated[int, Field(ge=-(2**31), le=2**31 - 1)]


def field_error(message: str, *path: str | int) -> PydanticCustomError:
    """An error for a validator to raise. `path` leads from the value that it checks to the field at fault."""
    return PydanticCustomError("rule", "{message}", {"message": message, "path": path})


def raise_problem(problem: Problem | None, *path: str | int) -> None:
    """Raise the problem, if there is one, as an error of the field at `path`."""
    if problem:
        raise field_error(problem.message, *path, *problem.place)


@dataclass(frozen=True, eq=False)
class Rule:
    """A validation rule, in CEL for the API server and in Python for pydantic.

    Annotate a type with it, or list it in a model's `rules`.
    """

    message: str
    cel: str
    holds: Callable[[Any], object]
    field: str | None = None
    cost: int = 30
    """Roughly the cost that the API server estimates for one evaluation of the CEL."""
    plain_schema: Mapping[str, Any] | None = None
    """The rule as a plain schema, used deep in lists, where CEL is over budget. Its message is poorer."""

    def check(self, value: Any) -> Any:
        if not self.holds(value):
            raise field_error(self.message, *filter(None, [self.field]))
        return value

    def add_to(self, schema: dict[str, Any]) -> dict[str, Any]:
        rule = {"rule": self.cel, "message": self.message}
        if self.field:
            rule["fieldPath"] = f".{self.field}"
        entry = {"cel": rule, "cost": self.cost, "plain_schema": self.plain_schema}
        return {**schema, "x-rules": [*schema.get("x-rules", []), entry]}

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self.check, handler(source))

    def __get_pydantic_json_schema__(self, core: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return self.add_to(handler(core))


@dataclass(frozen=True)
class UniqueNames:
    """Marks a list whose items' names must differ."""

    def check(self, items: list[Any]) -> list[Any]:
        seen = set()
        for index, item in enumerate(items):
            if item.name in seen:
                raise field_error(f"the name {item.name} is used twice", index, "name")
            seen.add(item.name)
        return items

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self.check, handler(source))

    def __get_pydantic_json_schema__(self, core: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {**handler(core), "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}


def _add_rules(schema: dict[str, Any], model: type[Model]) -> None:
    for rule in model.rules:
        schema.update(rule.add_to(schema))


class Model(BaseModel):
    """Base of the models that users write. A field's docstring is its text in `kubectl explain`."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        frozen=True,
        strict=True,
        use_attribute_docstrings=True,
        json_schema_extra=_add_rules,
    )
    rules: ClassVar[tuple[Rule, ...]] = ()

    @model_validator(mode="after")
    def _check_rules(self) -> Self:
        for rule in self.rules:
            rule.check(self)
        return self

    def to_json(self) -> dict[str, Any]:
        """The fields that the user set."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)


def one_of(*fields: str) -> Rule:
    """The rule that exactly one of the fields is set."""
    names = [to_camel(field) for field in fields]
    return Rule(
        f"set exactly one of {', '.join(names[:-1])} and {names[-1]}",
        " + ".join(f"(has(self.{name}) ? 1 : 0)" for name in names) + " == 1",
        lambda model: sum(getattr(model, field) is not None for field in fields) == 1,
        plain_schema={"oneOf": [{"required": [name]} for name in names]},
    )


def excludes(field: str, *others: str, why: str) -> Rule:
    """The rule that `field` is not set together with any of the others."""
    name, names = to_camel(field), [to_camel(other) for other in others]
    return Rule(
        f"{name} cannot go with {' or '.join(names)}: {why}",
        f"!has(self.{name}) || !({' || '.join(f'has(self.{other})' for other in names)})",
        lambda model: field not in model.model_fields_set or model.model_fields_set.isdisjoint(others),
        plain_schema={"not": {"required": [name], "anyOf": [{"required": [other]} for other in names]}},
    )


def keys_match(pattern: str, message: str) -> Rule:
    return Rule(
        message,
        f"self.all(key, key.matches(r'{pattern}'))",
        lambda mapping: all(re.fullmatch(pattern, key) for key in mapping),
        cost=1_000_000,
    )


def json_size(value: object) -> int:
    """The value's size in bytes as compact JSON."""
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())
