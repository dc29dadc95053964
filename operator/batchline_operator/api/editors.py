"""Generates JSON Schemas for editors. Run as `python -m batchline_operator.api.editors FOLDER`."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from batchline_operator.api import API_VERSION
from batchline_operator.api.kinds import KINDS
from batchline_operator.api.schema import Schema

# Patterns with these classes work in Kubernetes and in pydantic, but not in every editor.
UNICODE_CLASS = r"\p"


def files() -> dict[str, str]:
    schemas = {}
    for kind in KINDS.values():
        spec = _portable(kind.spec.model_json_schema())
        schemas[f"{kind.name.lower()}.json"] = {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": kind.name,
            "description": kind.description,
            "type": "object",
            "required": ["apiVersion", "kind", "metadata", "spec"],
            "additionalProperties": False,
            "$defs": spec.pop("$defs", {}),
            "properties": {
                "apiVersion": {"const": API_VERSION},
                "kind": {"const": kind.name},
                "metadata": {"type": "object"},
                "spec": spec,
                "status": {"type": "object"},
            },
        }
    return {name: json.dumps(schema, indent=1) + "\n" for name, schema in schemas.items()}


def _portable(node: Schema) -> Schema:
    """The schema without Kubernetes' extensions, and with each rule that a plain schema can state."""
    plain: dict[str, Any] = {
        key: value for key, value in node.items() if not key.startswith("x-") and key != "title"
    }
    if plain.get("default", 0) is None:
        del plain["default"]
    if UNICODE_CLASS in plain.get("pattern", ""):
        del plain["pattern"]
    if node.get("x-kubernetes-int-or-string"):
        plain["type"] = ["integer", "string"]
    if rules := [rule["plain_schema"] for rule in node.get("x-rules", []) if rule["plain_schema"]]:
        plain["allOf"] = rules
    for key in ("properties", "$defs"):
        if key in plain:
            plain[key] = {name: _portable(child) for name, child in plain[key].items()}
    for key in ("items", "additionalProperties"):
        if isinstance(plain.get(key), dict):
            plain[key] = _portable(plain[key])
    if "anyOf" in plain:
        plain["anyOf"] = list(map(_portable, plain["anyOf"]))
    return plain


if __name__ == "__main__":
    for name, text in files().items():
        Path(sys.argv[1], name).write_text(text, encoding="utf-8")
