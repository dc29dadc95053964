"""Reads and writes YAML with the types that kubectl gives it.

PyYAML alone reads `12:30` as 750, and `1e3` as a string.
"""

from __future__ import annotations

import base64
import json
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from batchline_operator.manifest_files.limits import ANCHORS, SizeCounter, check_count, check_depth

TAG = "tag:yaml.org,2002:"
MERGE = f"{TAG}merge"
TAGGED: dict[str, tuple[type, ...]] = {
    f"{TAG}null": (type(None),),
    f"{TAG}bool": (bool,),
    f"{TAG}int": (int,),
    f"{TAG}float": (int, float),
}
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
    """The value of an unquoted scalar: a boolean, None, a number, or the text itself."""
    if text in WORDS:
        return WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if OCTAL.fullmatch(digits):
        return int(digits, 8)
    if INTEGER.fullmatch(digits):
        return int(digits, 0)
    if FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return text


def load_all(data: bytes) -> Iterator[object]:
    """Yield each document in the data. An alias gives the same object as its anchor, not a copy."""
    return _Builder(data).documents()


def dump(data: object) -> str:
    """The data as YAML that kubectl reads back unchanged."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False)


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar(f"{TAG}str", text, None if plain_value(text) is text else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


class _Anchored(NamedTuple):
    """An anchor's value, and its size, which each alias counts again."""

    value: object
    values: int
    characters: int


class _Builder:
    """Builds values straight from the events of libyaml, which parses as kubectl's port of it does.

    PyYAML's loaders first make a node for each value, at 500 bytes apiece, with no place to count them.
    """

    def __init__(self, data: bytes) -> None:
        self._next, self._counter = CParser(data).get_event, SizeCounter()
        self._anchors: dict[str, _Anchored | None] = {}  # None while its value is being read.

    def documents(self) -> Iterator[object]:
        while event := self._next():
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                yield self._value(self._next(), 0)

    def _value(self, event: Any, depth: int) -> object:
        if isinstance(event, yaml.AliasEvent):
            return self._aliased(event)
        if not event.anchor:
            return self._literal(event, depth)
        counter, self._anchors[event.anchor] = self._counter, None
        check_count(len(self._anchors), ANCHORS, "anchors")
        values, characters, value = counter.values, counter.characters, self._literal(event, depth)
        if self._anchors[event.anchor] is None:  # Otherwise its value has redefined the anchor.
            self._anchors[event.anchor] = _Anchored(
                value, counter.values - values, counter.characters - characters
            )
        return value

    def _aliased(self, event: Any) -> object:
        if event.anchor not in self._anchors:
            raise _error(event, f"there is no anchor {event.anchor!r}; put text that starts with * in quotes")
        if (anchored := self._anchors[event.anchor]) is None:
            raise _error(event, "an anchor refers to itself")
        self._counter.add(anchored.values, anchored.characters, alias=True)
        return anchored.value

    def _literal(self, event: Any, depth: int) -> object:
        if isinstance(event, yaml.ScalarEvent):
            self._counter.add(1, len(event.value))
            return _scalar(event)
        self._counter.add(1, 0)
        check_depth(depth + 1)
        if event.tag not in (None, "!", f"{TAG}map", f"{TAG}seq"):
            raise _error(event, f"the tag {event.tag} has no place in a manifest")
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(depth + 1)
        items = []
        while not isinstance(item := self._next(), yaml.SequenceEndEvent):
            items.append(self._value(item, depth + 1))
        return items

    def _mapping(self, depth: int) -> dict[str, object]:
        """Read a mapping. Keys and merges apply in the order written, so a merge overrides earlier keys."""
        mapping: dict[str, object] = {}
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            key, value = self._value(event, depth), self._value(self._next(), depth)
            if (
                key == "<<"
                and isinstance(event, yaml.ScalarEvent)
                and (event.implicit[0] or event.tag == MERGE)
            ):
                for source in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise _error(event, "<< merges mappings only")
                    mapping.update(source)
            elif isinstance(key, str | int | float):
                # Keys become strings here, before Python can take `1` and `yes` for the same key.
                mapping[key if isinstance(key, str) else json.dumps(key)] = value
            else:
                raise _error(event, "a key must be a plain value; is this an unrendered {{ template }}?")
        return mapping


def _scalar(event: Any) -> object:
    if event.implicit[0]:
        return plain_value(event.value)
    if event.tag in (None, "!", f"{TAG}str", MERGE):
        return event.value
    if event.tag == f"{TAG}binary":
        return base64.b64decode(event.value).decode()
    if type(value := plain_value(event.value)) in TAGGED.get(event.tag, ()):
        return value
    raise _error(event, f"the tag {event.tag} has no place on this value")


def _error(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
