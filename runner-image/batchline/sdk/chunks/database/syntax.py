"""Parses just enough of the user's SQL: names, and what a statement does to which table."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

QUOTED = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|\[[^\]]+\]'
TOKEN = re.compile(
    rf"(?P<comment>--[^\n]*|/\*.*?\*/)|'(?:[^']|'')*'|{QUOTED}|::|%%|%\(\w+\)s|%s|[:$?]\w+|[\w$]+|\S",
    re.DOTALL,
)
PLACEHOLDER = re.compile(r"%s|\?|%\((\w+)\)s|[:$?](\w+)")
VERBS = {
    "INSERT": "INSERT",
    "REPLACE": "INSERT",
    "MERGE": "MERGE",
    "UPDATE": "UPDATE",
    "DELETE": "DELETE",
}
BEFORE_THE_TABLE = {
    *("INTO", "FROM", "ONLY", "OR", "REPLACE", "IGNORE", "ABORT", "FAIL", "ROLLBACK"),
    *("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK"),
}


def is_quoted(name: str) -> bool:
    return bool(re.fullmatch(QUOTED, name))


def unquoted(name: str) -> str:
    return name[1:-1].replace(name[-1] * 2, name[-1]) if is_quoted(name) else name


def name_parts(name: str) -> list[str]:
    """The parts of a dotted name, each with its quotes. Empty if the text is not a name."""
    part = rf"{QUOTED}|\w[\w$ -]*"
    return re.findall(part, name) if re.fullmatch(rf"(?:{part})(?:\.(?:{part}))*", name) else []


def find_name(wanted: str, names: Sequence[str]) -> str | None:
    """Find `wanted` in `names`, even if it has quotes, a table's name or another case. None if absent."""
    for spelling in (wanted, unquoted(wanted), *map(unquoted, name_parts(wanted)[-1:])):
        if spelling in names:
            return spelling
        if len(alike := [name for name in names if name.lower() == spelling.lower()]) == 1:
            return alike[0]
    return None


def words(sql: str) -> list[str]:
    """The tokens of a statement, without its layout and comments."""
    return [match[0] for match in TOKEN.finditer(sql) if not match["comment"]]


def without_ending(sql: str) -> str:
    """The statement without its last semicolon, and the comments around that."""
    ends = [match.end() for match in TOKEN.finditer(sql) if not match["comment"] and match[0] != ";"]
    return sql[: ends[-1]] if ends and ";" in words(sql[ends[-1] :]) else sql


@dataclass(frozen=True)
class Statement:
    """A statement that changes one table."""

    verb: str
    """INSERT, UPDATE or DELETE. An upsert or a MERGE is an INSERT, unless it can delete or cannot insert."""
    table: tuple[str, ...]
    """The parts of the table's name, as they were typed."""
    updates: tuple[str, ...] = ()
    """The columns that the statement sets in rows that are already there."""
    columns: tuple[str, ...] = ()
    """The columns that an INSERT lists."""
    values: tuple[Value, ...] = ()
    """An INSERT's first row of VALUES."""
    text: str = ""
    """An INSERT's SQL, up to any RETURNING. Empty for a MERGE, which few databases let return rows."""
    replaces: bool = False
    """Whether the statement is a REPLACE, or an INSERT OR REPLACE."""


class Value(NamedTuple):
    """One expression in an INSERT's VALUES."""

    is_default: bool
    parameter: int | str | None
    """For a bare or cast placeholder, the index or key of its value in an item."""


class _Token(NamedTuple):
    text: str
    depth: int
    start: int
    placeholders_before: int

    @property
    def keyword(self) -> str:
        return "" if self.depth else self.text.upper()


@lru_cache(maxsize=16)
def parse(sql: str) -> Statement | None:
    """Parse a statement that changes one table. None for other SQL, such as a call or several statements."""
    sql = without_ending(sql)
    tokens = _tokens(sql)
    keywords = [token.keyword for token in tokens]
    at = next((at for at, word in enumerate(keywords) if word in VERBS), None)
    if at is None or ";" in keywords or (at and keywords[0] != "WITH"):
        return None
    verb, rest = VERBS[keywords[at]], tokens[at + 1 :]
    while rest and rest[0].keyword in BEFORE_THE_TABLE:
        rest = rest[1:]
    length = 1
    while length + 1 < len(rest) and rest[length].text == ".":
        length += 2
    table, rest = tuple(token.text for token in rest[:length:2]), rest[length:]
    if not name_parts(".".join(table)):
        return None
    if verb == "MERGE":
        return _merge(table, rest)
    if verb != "INSERT":
        return Statement(verb, table, _assigned(rest) if verb == "UPDATE" else ())
    rest = rest[2:] if rest and rest[0].keyword == "AS" else rest
    columns, values = _first_words(_list_at(rest, 0)), _list_at(_after(rest, "VALUES", "VALUE"), 0)
    columns = _assigned(rest) if rest and rest[0].keyword == "SET" else columns
    end = next((token.start for token in rest if token.keyword == "RETURNING"), None)
    updates, replaces = _assigned(_after(rest, "UPDATE")), "REPLACE" in keywords[at : at + 3]
    return Statement(verb, table, updates, columns, tuple(map(_value, values)), sql[:end], replaces)


def _merge(table: tuple[str, ...], tokens: Sequence[_Token]) -> Statement:
    keywords, updates = {token.keyword for token in tokens}, _assigned(_after(tokens, "UPDATE"))
    if "DELETE" in keywords or "INSERT" not in keywords:
        return Statement("DELETE" if "DELETE" in keywords else "UPDATE", table, updates)
    source, insert = _source_values(_after(tokens, "USING")), _after(tokens, "INSERT")
    columns = tuple(member[-1].text for member in _list_at(insert, 0))
    values = tuple(
        source.get(unquoted(member[-1].text).lower()) or _value(member)
        for member in _list_at(_after(insert, "VALUES"), 0)
    )
    if not values:  # DuckDB takes the source's columns.
        columns, values = (
            tuple(source) if insert[:1] and insert[0].keyword == "BY" else (),
            tuple(source.values()),
        )
    if "UPDATE" in keywords and not updates:  # There, a bare UPDATE sets every column.
        matched = {
            unquoted(token.text).lower()
            for token in _before(_after(tokens, "USING"), "WHEN")
            if not token.depth
        }
        updates = tuple(name for name in source if name not in matched)
    return Statement("INSERT", table, updates, columns, values)


def _source_values(tokens: Sequence[_Token]) -> dict[str, Value]:
    """The columns of `(SELECT ? AS a, ? AS b) s`, or of `(VALUES (?, ?)) s (a, b)`."""
    tokens = _before(tokens, "ON", "USING")
    members = _list_at(tokens, 0)
    if not members:
        return {}
    first, *rest = members[0]
    members = _list_at(rest, 0) if first.text.upper() == "VALUES" else [rest, *members[1:]]
    members = [list(takewhile(lambda token: token.text.upper() != "FROM", member)) for member in members]
    opening = next((at for at, token in enumerate(tokens) if at and token.keyword == "("), len(tokens))
    if names := _first_words(_list_at(tokens, opening)):
        return {unquoted(name).lower(): _value(member) for name, member in zip(names, members, strict=False)}
    return {
        unquoted(member[-1].text).lower(): _value(member[: -2 if member[-2].text.upper() == "AS" else -1])
        for member in members
        if len(member) > 1
    }


def _after(tokens: Sequence[_Token], *keywords: str) -> Sequence[_Token]:
    return tokens[len(_before(tokens, *keywords)) + 1 :]


def _before(tokens: Sequence[_Token], *keywords: str) -> Sequence[_Token]:
    return list(takewhile(lambda token: token.keyword not in keywords, tokens))


def _first_words(members: Sequence[Sequence[_Token]]) -> tuple[str, ...]:
    return tuple(member[0].text for member in members)


def _tokens(sql: str) -> list[_Token]:
    tokens, depth, placeholders = [], 0, 0
    for match in TOKEN.finditer(sql):
        if not match["comment"]:
            depth -= match[0] == ")"
            tokens.append(_Token(match[0], depth, match.start(), placeholders))
            depth += match[0] == "("
            placeholders += bool(PLACEHOLDER.fullmatch(match[0]))
    return tokens


def _list_at(tokens: Sequence[_Token], at: int) -> list[list[_Token]]:
    """The members of the bracketed list that opens at this index. Empty if none does."""
    if at >= len(tokens) or tokens[at].text != "(":
        return []
    members: list[list[_Token]] = [[]]
    depth = tokens[at].depth
    for token in tokens[at + 1 :]:
        if token.depth == depth:
            break
        if (token.text, token.depth) == (",", depth + 1):
            members.append([])
        else:
            members[-1].append(token)
    return members if all(members) else []


def _value(tokens: Sequence[_Token]) -> Value:
    texts = [token.text.upper() for token in tokens]
    if texts[:2] == ["CAST", "("] and texts[3:4] == ["AS"]:
        tokens = tokens[2:3]
    match = PLACEHOLDER.fullmatch(tokens[0].text) if len(tokens) == 1 or texts[1:2] == ["::"] else None
    if not match:
        return Value(texts in (["NULL"], ["DEFAULT"]), None)
    name = match[1] or match[2]
    if not name:
        return Value(False, tokens[0].placeholders_before)
    return Value(False, int(name) - 1 if name.isdecimal() else name)


def _assigned(tokens: Sequence[_Token]) -> tuple[str, ...]:
    """The columns before each `=`, as in `a = 1, (b, c) = (2, 3)`."""
    columns: list[str] = []
    tokens, opening = _before(tokens, "WHERE", "FROM", "ON", "INSERT"), 0
    for at, token in enumerate(tokens):
        if token.keyword == "(":
            opening = at
        elif at and token.keyword == "=":
            before = tokens[at - 1].text
            columns += _first_words(_list_at(tokens, opening)) if before == ")" else [before]
    return tuple(columns)
