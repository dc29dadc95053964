"""YAML with the types that kubectl gives it. PyYAML alone reads `12:30` as 750, and `1e3` as a string."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.constructor import SafeConstructor
from yaml.cyaml import CParser  # type: ignore[attr-defined]
from yaml.resolver import BaseResolver

PLAIN = "tag:batchline.dev,2026:plain"
MERGE = "tag:yaml.org,2002:merge"
WORDS: dict[str, object] = {
    **dict.fromkeys(["y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"], True),
    **dict.fromkeys(["n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"], False),
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **{sign + word: math.inf for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
    **dict.fromkeys([".nan", ".NaN", ".NAN"], math.nan),
}
INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|0[oO][0-7]{1,22}|[1-9][0-9]{0,18})")
OCTAL = re.compile(r"[-+]?0[0-7]{0,22}")
FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


def plain_value(text: str) -> object:
    """What an unquoted scalar means."""
    if text in WORDS:
        return WORDS[text]
    digits = text if text.startswith("_") else text.replace("_", "")
    if OCTAL.fullmatch(digits):
        return int(digits, 8)
    if INTEGER.fullmatch(digits):
        return int(digits, 0)
    if FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return text


# libyaml parses as kubectl's port of it does. Python composes, so that deep nesting is an error and no crash.
class _Loader(Composer, CParser, SafeConstructor, BaseResolver):
    def __init__(self, data: bytes) -> None:
        CParser.__init__(self, data)
        for base in (Composer, SafeConstructor, BaseResolver):
            base.__init__(self)

    def resolve(self, kind: type[yaml.Node], value: Any, implicit: Any) -> Any:
        if kind is yaml.ScalarNode and implicit[0]:
            return MERGE if value == "<<" else PLAIN
        return super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()
        if isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent) and event.anchor:
            self.anchors.pop(event.anchor, None)  # An anchor may be defined again.
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Keys become strings here, before Python can take `1` and `yes` for the same key."""
        self.flatten_mapping(node)
        return {self._key(key): self.construct_object(value, deep) for key, value in node.value}

    def _key(self, node: yaml.Node) -> str:
        key = self.construct_object(node)
        if not isinstance(key, str | int | float):
            problem = "a key must be a plain value; is this an unrendered {{ template }}?"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
        return key if isinstance(key, str) else json.dumps(key)

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Keys and merges apply in the order written, so a merge overrides the keys before it."""
        pairs = []
        for key, value in node.value:
            if key.tag != MERGE:
                pairs.append((key, value))
                continue
            for source in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(source, yaml.MappingNode):
                    raise yaml.MarkedYAMLError(
                        problem="<< merges mappings only", problem_mark=source.start_mark
                    )
                self.flatten_mapping(source)
                pairs += source.value
        # Repeats go, or merges of merges would double at each level.
        node.value = list(reversed(dict.fromkeys(reversed(pairs))))


_Loader.add_constructor(PLAIN, lambda _, node: plain_value(node.value))
_Loader.add_constructor(MERGE, SafeConstructor.construct_yaml_str)  # type: ignore[type-var]


def load_all(data: bytes) -> Iterator[object]:
    return yaml.load_all(data, _Loader)  # type: ignore[arg-type]
