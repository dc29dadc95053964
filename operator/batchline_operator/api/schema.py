"""Turns a model into the structural schema that a CRD needs."""

from __future__ import annotations

from functools import cache
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

# The API server allows a rule 10 million: its cost, times how often the lists around it could repeat it.
CEL_BUDGET = 8_000_000
CEL_USES = 100_000  # Many cheap rules must also fit the CRD's total.


@cache
def structural(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema()
    return _with_jobs_described_once(_convert(schema, schema.pop("$defs", {}), uses=1))


def _with_jobs_described_once(node: Schema, *, is_repeat: bool = False) -> Schema:
    """The schema with no descriptions inside the jobs of a chain's `flows` and `finally`. `jobs` has them.

    Otherwise a schedule's CRD would outgrow the 256 KiB that `kubectl apply` and Argo CD can keep of it.
    """
    node = dict(node)
    if "items" in node:
        node["items"] = _with_jobs_described_once(node["items"], is_repeat=is_repeat)
    for name, child in node.get("properties", {}).items():
        if is_repeat and name == "job":
            child = {**_undescribed(child), "description": child["description"]}
        else:
            child = _with_jobs_described_once(child, is_repeat=is_repeat or name in ("flows", "finally"))
        node["properties"] = {**node["properties"], name: child}
    return node


def _undescribed(node: Schema) -> Schema:
    plain = {key: value for key, value in node.items() if key != "description"}
    for key in plain.keys() & {"items", "additionalProperties"}:
        plain[key] = _undescribed(plain[key]) if isinstance(plain[key], dict) else plain[key]
    if "properties" in plain:
        plain["properties"] = {name: _undescribed(child) for name, child in plain["properties"].items()}
    return plain


def _convert(node: Schema, definitions: dict[str, Schema], uses: int) -> Schema:
    """Inline references and drop nullable unions, since Kubernetes takes neither.

    Defaults stay out, so that a spec reads as it was written. `uses` is how often the lists around the node
    could repeat it.
    """
    node = dict(node)
    if "$ref" in node:
        definition = definitions[node.pop("$ref").rpartition("/")[2]]
        # An enum in the status may grow, and a newer operator can start before its CRD has been upgraded.
        return _convert({**{k: v for k, v in definition.items() if k != "enum"}, **node}, definitions, uses)
    if "anyOf" in node:
        (only,) = (option for option in node.pop("anyOf") if option.get("type") != "null")
        return _convert({**only, **node}, definitions, uses)
    node = _with_rules(_tidied(node), uses)
    for key, bound in (("items", "maxItems"), ("additionalProperties", "maxProperties")):
        if isinstance(node.get(key), dict):
            node[key] = _convert(node[key], definitions, uses * node.get(bound, CEL_BUDGET))
    if "properties" in node:
        node["properties"] = {
            name: _convert(child, definitions, uses) for name, child in node["properties"].items()
        }
    return dict(sorted(node.items()))


def _tidied(node: Schema) -> Schema:
    node = {
        key: value for key, value in node.items() if key not in ("title", "default") and value is not False
    }
    if "x-default" in node:
        node["default"] = node.pop("x-default")
    if node.get("type") == "integer":
        node["format"] = "int64"
    if "description" in node:
        node["description"] = " ".join(node["description"].split())
    return node


def _with_rules(node: Schema, uses: int) -> Schema:
    """The node with each rule as CEL if that fits the budget, or else as a plain schema if it has one."""
    for rule in node.pop("x-rules", []):
        if uses <= CEL_USES and uses * rule["cost"] <= CEL_BUDGET:
            node.setdefault("x-kubernetes-validations", []).append(rule["cel"])
        elif rule["plain_schema"]:
            node.setdefault("allOf", []).append(rule["plain_schema"])
    return node
