"""Runs the programs in the manual's pages on files, as they are printed there."""

import re
import zipfile
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

import batchline
from tests.support import ROOT
from tests.support.chunks import Crash, crashing_at, json_lines

NUMBERS = range(2500)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def run(program, path):
    exec(program, scope := {})
    scope["main"]([path])


def test_the_fixed_width_example(tmp_path, capsys):
    (path := tmp_path / "in").write_text(blocks("fixed-width.md", "text")[0])
    with batchline.stand_in() as job:
        run(blocks("fixed-width.md", "python")[0], path)
    accepted = "H20261231DNRTH000012342027011500001050{T000000100000010500"
    assert (job.print_dir / "accepted.dat").read_text("cp037") == accepted
    assert capsys.readouterr().out == "The partner sent 102.45\n"


def test_the_csv_example(tmp_path):
    (path := tmp_path / "in").write_text(blocks("fixed-width.md", "text")[1])
    with batchline.stand_in() as job:
        run(blocks("fixed-width.md", "python")[1], path)
    assert [row["amount"] for row in json_lines(job.print_dir / "premiums.jsonl")] == ["105.00", "-2.55"]


def test_the_table_of_signs():
    page = (ROOT / "docs/fixed-width.md").read_text()
    rows = re.findall(r'^\| `"([\w ]+)"` \|.*\| `(.{5})` \| `(.{5})` \|$', page, re.MULTILINE)
    assert len(rows) == 6
    for sign, *texts in rows:
        reader = batchline.FixedWidthReader("in", [batchline.Field.integer("n", 5, sign=sign)])
        assert [reader.parse(text)["n"] for text in texts] == [123, -123]


def save_workbook(numbers):
    import openpyxl

    workbook = openpyxl.Workbook()
    for row in [[], ["id", "note"], *([n, "odd"] if n % 2 else [n] for n in numbers)]:
        workbook.active.append(row)
    workbook.save("whole.xlsx")
    with zipfile.ZipFile("whole.xlsx") as whole, zipfile.ZipFile("in.xlsx", "w") as understated:
        for name in whole.namelist():
            understated.writestr(
                name, re.sub(rb'dimension ref="[^"]*"', b'dimension ref="A1"', whole.read(name))
            )
    return "in.xlsx", [{"id": n, "note": "odd" if n % 2 else None} for n in numbers]


def save_parquet(numbers):
    import pyarrow.parquet

    rows = [{"id": n, "price": Decimal("1.10"), "day": date(2026, 12, 31)} for n in numbers]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "in.parquet", row_group_size=700)
    return "in.parquet", [{"id": n, "price": "1.10", "day": "2026-12-31"} for n in numbers]


def save_xml(numbers):
    orders = "".join(f'<order id="{n}"><name>Zoë</name></order><other/>' for n in numbers)
    Path("in.xml").write_text(f'<export xmlns="urn:shop"><orders>{orders}</orders></export>', "utf-8")
    return "in.xml", [{"id": str(n), "name": "Zoë"} for n in numbers]


@pytest.mark.parametrize(
    ("program", "save"),
    list(zip(blocks("other-formats.md", "python"), [save_workbook, save_parquet, save_xml], strict=True)),
    ids=["xlsx", "parquet", "xml"],
)
def test_a_recipe_resumes_and_refuses_a_file_that_is_cut_off_or_changed(attempt, monkeypatch, program, save):
    process, seen = batchline.process, []

    def load(processor):
        monkeypatch.setattr(
            batchline, "process", lambda reader, _, writer: process(reader, processor, writer)
        )
        with attempt() as step:
            run(program, path)
        return json_lines(step.job.print_dir / "orders.jsonl")

    def noting(item):
        seen.append(item)
        return item

    path, rows = save(NUMBERS)
    whole = Path(path).read_bytes()
    Path(path).write_bytes(whole[:-30])
    with pytest.raises((zipfile.BadZipFile, ValueError, SyntaxError)):
        load(noting)
    Path(path).write_bytes(whole)
    with pytest.raises(Crash):
        load(crashing_at(1500))
    save(range(1, 1002))
    with pytest.raises(batchline.DataError, match="The input has changed"):
        load(noting)
    Path(path).write_bytes(whole)
    assert (load(noting), len(seen)) == (rows, 1500)
