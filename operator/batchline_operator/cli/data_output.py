"""Prints a list of records as JSON, YAML or CSV, one at a time, so that any number fit in memory."""

from __future__ import annotations

import csv
import json
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import click

from batchline.sdk.chunks import formulas
from batchline_operator.cli import text
from batchline_operator.control.audit.wording import printable

Data = Mapping[str, Any]


def print_json(records: Iterable[Data]) -> None:
    opening = "[\n"
    for each in records:
        sys.stdout.write(opening + textwrap.indent(json.dumps(each, indent=2), "  "))
        opening = ",\n"
    click.echo("[]" if opening == "[\n" else "\n]")


def print_yaml(records: Iterator[Data]) -> None:
    text.dump(list(islice(records, 1)), "yaml")
    for each in records:
        text.dump([each], "yaml")


def print_csv(columns: Sequence[str], records: Iterable[Data]) -> None:
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows([_cell(each.get(key)) for key in columns] for each in records)
    sys.stdout.flush()


def _cell(value: object) -> str | float:
    if isinstance(value, int | float):
        return value
    plain = json.dumps(value, ensure_ascii=False) if value and isinstance(value, dict) else str(value or "")
    return formulas.escape(printable(plain) if sys.stdout.isatty() else plain)
