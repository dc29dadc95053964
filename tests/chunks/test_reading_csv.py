"""CSV files as people and programs really save them."""

import bz2
import csv
import gzip
import io
import lzma
import random
import tarfile
import zipfile
from pathlib import Path

import pytest

from batchline import CsvReader, DataError, JsonLinesReader, process, stand_in

CLEAN = 'name,note\nZoë,"two\nlines"\nAl,"a, ""b"""\n'
ROWS = [{"name": "Zoë", "note": "two\nlines"}, {"name": "Al", "note": 'a, "b"'}]
STOCK = [["sku", "item", "price"], ["7", "Desk lamp", "19.90"], ["8", "Chair", "45.00"]]


def separated_by(separator):
    return CLEAN.replace("name,", f"name{separator}").replace(',"', f'{separator}"')


@pytest.fixture
def read(tmp_path):
    def read(data, reader=CsvReader, skip=(), **options):
        Path(tmp_path, "in").write_bytes(data.encode() if isinstance(data, str) else data)
        items = []
        with stand_in():
            process(reader(tmp_path / "in", **options), None, items.extend, size=1, skip=skip)
        return items

    return read


FORMS = {
    "clean": (CLEAN, {}),
    "bom and crlf": ("\ufeff" + CLEAN.replace('"\n', '"\r\n').replace("note\n", "note\r\n"), {}),
    "cr": (CLEAN.replace('"\n', '"\r').replace("note\n", "note\r"), {}),
    "blank lines": ("\n" + CLEAN.replace('"\nAl', '"\n\n  \nAl') + "\n\n", {}),
    "separators below": (CLEAN + ",\n , \n\n", {}),
    "no last newline": (CLEAN.rstrip(), {}),
    "padded": (CLEAN.replace("note\n", "note,,\n").replace('"\n', '",,\n'), {}),
    "spaced header": (CLEAN.replace("name,note", " name, note "), {}),
    **{repr(each): (separated_by(each), {}) for each in (";", "\t", "|", ", ", "; ")},
    "told": (separated_by("~"), {"delimiter": "~"}),
    "sep line": ("sep=~\n" + separated_by("~"), {}),
    "quoted sep line": ('"sep=;"\r\n' + separated_by(";"), {}),
    "told against sep line": ("sep=;\n" + CLEAN, {"delimiter": ","}),
    "padded title": ("Payroll,\nExported today,\n" + CLEAN, {}),
    "told the header": ("a,b\nc,d\n" + CLEAN, {"header_line": 3}),
    "cp1252": (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
    "utf-16": (separated_by("\t").encode("utf-16"), {"encoding": "utf-16"}),
    "no header": (CLEAN.partition("\n")[2], {"columns": ["name", "note"]}),
    "no header, spaced": (separated_by("; ").partition("\n")[2], {"columns": ["name", "note"]}),
}


@pytest.mark.parametrize(("data", "options"), FORMS.values(), ids=FORMS)
def test_each_form_reads_as_the_clean_file(read, data, options):
    assert read(data, **options) == ROWS


@pytest.mark.parametrize("separator", [",", ";", "\t", ", "])
@pytest.mark.parametrize(
    "preamble",
    [
        "Stock\n",
        "Stock list\n\n",
        "Stock list~~\n~~\n",
        "~Stock list~\n",
        "Stock list~~2026-12-31\n~~\n",
        "Stock, north\n",
        "Stock in Leeds, York, Hull and Bath, 2026\n\n",
        '"Best" stock of the year\n',
        "# Exported: 2026-12-31\n# By: ann, bob, cy\n",
        "Report~Stock\nShop~12\nDate~2026-12-31\nCurrency~EUR\n\n",
        "Stock report\nShop~Leeds~\nCurrency~EUR~\n",
        "Shop:~Leeds~North\n\n",
        "".join(f"Remark number {number}\n" for number in range(300)),
    ],
    ids=lambda preamble: preamble[:30],
)
def test_a_preamble_is_passed_over(read, preamble, separator):
    text = preamble.replace("~", separator) + "".join(separator.join(row) + "\n" for row in STOCK)
    assert read(text) == [dict(zip(STOCK[0], row, strict=True)) for row in STOCK[1:]]


@pytest.mark.parametrize(
    ("data", "options", "rows"),
    [
        ("Our shops\nName,City\nAl,Rome\n", {}, [{"Name": "Al", "City": "Rome"}]),
        ("Our shops\nAs today\nName;City\nAl;Rome\n", {}, [{"Name": "Al", "City": "Rome"}]),
        ("Our shops\n\nName;City\nAl;Rome\n", {}, [{"Name": "Al", "City": "Rome"}]),
        ("Our shops, in 2026\n\nName,City\nAl,Rome\n", {}, [{"Name": "Al", "City": "Rome"}]),
        ("Our shops\n\nemail\nal@example.com\n", {}, [{"email": "al@example.com"}]),
        ("Our shops\n\nName,City\n", {}, []),
        ("Sales\nshop,2025,2026\nAl,1,2\n", {"delimiter": ","}, [{"shop": "Al", "2025": "1", "2026": "2"}]),
        (",a\n0,x\n", {}, [{"": "0", "a": "x"}]),
        (",0,1\n0,5,6\n", {}, [{"": "0", "0": "5", "1": "6"}]),
        ("shop,08:00,09:00\nAl,5,6\n", {}, [{"shop": "Al", "08:00": "5", "09:00": "6"}]),
        ('a,b\nx,"Hi,\nyes,\nbye,\nAl"\n', {}, [{"a": "x", "b": "Hi,\nyes,\nbye,\nAl"}]),
        ('a,b\nx,"[\n""c"",d\ne,f]"\n', {}, [{"a": "x", "b": '[\n"c",d\ne,f]'}]),
        ("shoe,38,39\nboot,5,6\n", {}, [{"shoe": "boot", "38": "5", "39": "6"}]),
        ("name;amount, EUR\nAl;2,50\n", {}, [{"name": "Al", "amount, EUR": "2,50"}]),
        ('"Name, first";"Sum, EUR"\nAl;2,50\n', {}, [{"Name, first": "Al", "Sum, EUR": "2,50"}]),
        ("id,tags\n1,a|b|c\n2,d|e|f\n", {}, [{"id": "1", "tags": "a|b|c"}, {"id": "2", "tags": "d|e|f"}]),
        ("a,b;c\n1,2;3\n", {"delimiter": ";"}, [{"a,b": "1,2", "c": "3"}]),
        ("a;b\n1;2\n", {"delimiter": ","}, [{"a;b": "1;2"}]),
        ("1,a;b;c\n", {"delimiter": ",", "columns": "xy"}, [{"x": "1", "y": "a;b;c"}]),
        ("note\na;b\nc\nd\n", {}, [{"note": "a;b"}, {"note": "c"}, {"note": "d"}]),
        ("id,note\nnew,\n2,\n", {}, [{"id": "new", "note": ""}, {"id": "2", "note": ""}]),
        ("a,b\nx, y\n", {}, [{"a": "x", "b": " y"}]),
        ("who,n\nAl,none\nBo,2\n", {}, [{"who": "Al", "n": "none"}, {"who": "Bo", "n": "2"}]),
        ('a,b\n,\n1,2\n"",""\n', {}, [{"a": "", "b": ""}, {"a": "1", "b": "2"}, {"a": "", "b": ""}]),
        ("a,b\n1,2\n,\n\n", {}, [{"a": "1", "b": "2"}, {"a": "", "b": ""}]),
        ("a,b\n,\n,\n", {"keep_padding": True}, [{"a": "", "b": ""}] * 2),
        ("Sales,March\n\nid,cents\n1,2\n", {}, [{"id": "1", "cents": "2"}]),
        ("Sales, March 2026\nname,city\nAl,Rome\n", {}, [{"name": "Al", "city": "Rome"}]),
        ("Report,Sales\nBy,Al\nname,a,b\nx,y,z\n", {}, [{"name": "x", "a": "y", "b": "z"}]),
        ("Sales\nshop,25%,50%\nAl,5,6\n", {}, [{"shop": "Al", "25%": "5", "50%": "6"}]),
        ('a\n""\n\n1\n', {}, [{"a": ""}, {"a": "1"}]),
        ('id,size\n1,5"\n2,7"\n', {}, [{"id": "1", "size": '5"'}, {"id": "2", "size": '7"'}]),
        ('id,to\n1,"Quay 9\nUpton,Kent"\n', {}, [{"id": "1", "to": "Quay 9\nUpton,Kent"}]),
        ('id,to\n1,"Flat 2\n14, Quay"\n', {}, [{"id": "1", "to": "Flat 2\n14, Quay"}]),
        ('id,xy\n1,"2\n3,4"\n', {"trust_quotes": True}, [{"id": "1", "xy": "2\n3,4"}]),
        ("a,b\n'=1,'tis\n", {}, [{"a": "'=1", "b": "'tis"}]),
        ('a\n"\'=1"\n', {"unescape_formulas": False}, [{"a": "'=1"}]),
    ],
)
def test_values_arrive_as_they_are(read, data, options, rows):
    assert read(data, **options) == rows


@pytest.mark.parametrize(
    "text",
    [
        "remark\nAll went well\nToo slow; sent back\n",
        "remark\nAll went well\nFine\nGood\nToo slow; sent back\nBad; 2 stars\n",
        "remark\n" + "All went well\n" * 998 + "Too slow; sent back\n" + "Fine\n" * 5,
        "tags\nred\nblue\ngreen\nred;big\nblue;big\nred\n",
        "Customer email\nnone\nal@example.com\n",
        "Product code\nXYZ\nA1\n",
        "who, town of birth\nAl,Rome\nBo,Oslo\n",
        "Full name,Town of birth\n\nAl,Rome\nBo,Oslo\n",
        "shop,town,1,2,3\nAl,Rome,5,6,7\n",
        "shop,1/22/20,2/22/20\nAl,1/23/20,2/23/20\n",
        'note,city\n"Hi,\nthanks,\nAl",Oslo\n',
        'tags,who,to\nred,Li,"1 Main St,Apt 4\nSalem,OR,97301"\n',
    ],
    ids=lambda text: text[:40],
)
def test_a_clean_file_loses_no_row_to_a_supposed_title(read, text):
    header, *rows = filter(None, csv.reader(io.StringIO(text)))
    assert read(text) == [dict(zip(map(str.strip, header), row, strict=True)) for row in rows]


COLUMNS = {
    "id": ["1", "27", "305"],
    "Full name": ["Al", "Mora, Ines", "Tomas Berg"],
    "Amount (EUR)": ["2.50", "1,200.00", "-3", "n/a"],
    "Date of the order": ["2026-03-01", "01/02/2026"],
    "2025": ["7", "120"],
    "email": ["al@example.com", "none"],
    "address": ["Quay 9", "4 Mill Lane\nUpton, Kent", "Flat 2, 14 High St\nLeeds, LS1 4AB"],
    "note": ["ok", "late; sent back", 'said "hi"', "One\n\nTwo", "Hi,\nthanks,\nAl", "#1"],
}


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("title", ["", "Orders of March\n\n"])
def test_ordinary_tables_read_as_they_were_written(read, delimiter, title):
    rng = random.Random(delimiter + title)
    for _ in range(40):
        names = sorted(rng.sample(list(COLUMNS), rng.randint(2, 5)), key=str.isdigit)
        rows = [{name: rng.choice([*COLUMNS[name], ""]) for name in names} for _ in range(rng.randint(1, 6))]
        writer = csv.DictWriter(text := io.StringIO(), names, delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
        assert read(title + text.getvalue()) == rows, text.getvalue()


@pytest.mark.parametrize("bad", ["x,y,z", "x", "x,y,z,"])
@pytest.mark.parametrize("place", range(4))
def test_a_row_of_another_width_is_one_bad_row_and_no_header(read, bad, place):
    lines = ["1,Al", "2,Bo", "3,Cy"]
    lines.insert(place, bad)
    assert [row["id"] for row in read("\n".join(["id,name", *lines]), skip=DataError)] == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ("a,b;c\n1,2;3\n", {}, "delimiter=';', or ','"),
        ("1;a;2,50\n", {"columns": ["id", "amount"]}, "delimiter=';'"),
        ("tags\nred;big\nblue;small\n", {}, "header_line=2.*delimiter=','"),
        ("Full name\nMora, Ines\nBerg, Al\n", {}, "header_line=2.*delimiter=';'"),
        ("a,b\n1,2,3\n4,5,6\n", {}, "line 1: the rows are wider"),
        ("Sales,March\n\nshop,sum\n1,2\n", {}, "header_line=3.*header_line=1"),
        ("Sales,March\nid,cents\n1,2\n", {}, "header_line=2.*header_line=1"),
        ("Report,Sales\nDay,2026-03-01\nsku,n\n1,2\n", {}, "header_line=3"),
        ("Account,123\nPeriod,March\n\nwho,where\nAl,Rome\n", {}, "header_line=4"),
        ("Report,Sales\nBy,Al\nwho,how,where\na,b,c\nd,e,f\n", {}, "rows are wider.*header_line=3"),
        ("Mail goes to\na@x.org;b@x.org\nc@x.org;d@x.org\n", {}, "delimiter=','"),
        ('id, item, n\n1, "Big, 4\n2, Bolt 5", 6\n', {}, "line 2: a quote here"),
        ('id,to,item\n1,"Upton, Kent","Big\n2,Rome,Bolt 5"\n', {}, "line 2: a quote here"),
        ("Report,Sales\nMonth,3\n\nshop,cents\nAl,2\n", {}, "header_line=4"),
        ("1,Al,2.50\n2,Bo,3.00\n", {}, "line 1: .*not a header.*`columns`"),
        (CLEAN.encode("cp1252"), {}, "line 2: this is not utf-8 text"),
        (CLEAN, {"encoding": "latin-1"}, "is UTF-8 text"),
        (CLEAN.encode("utf-16"), {}, 'encoding="utf-16"'),
        (CLEAN.encode("utf-16"), {"encoding": "cp1252"}, 'encoding="utf-16"'),
        ("a,b\n".encode("utf-16-le"), {}, "NUL"),
        (CLEAN, {"encoding": "utf-16"}, "not utf-16 text"),
        ("price\n€5\n".encode("cp1252"), {"encoding": "latin-1"}, "cp1252"),
        (("\ufeff" + CLEAN).encode("utf-16-le"), {"encoding": "utf-16-le"}, 'encoding="utf-16"'),
        ('a,b\n1,"open\n2,3\n', {}, "line 2.*quote"),
        ('id,item,n\n1,"Big,4\n2,Nut,5\n3,Bolt 5",6\n', {}, "line 2: a quote here runs on to line 4"),
        ('id,item\n1,"Big\n2,Bolt 5"\n', {}, "line 2: a quote here runs on to line 3"),
        ('who,what,where\nAl,",Rome\nBo,",Oslo\n', {}, "line 2: a quote here"),
        ('id,item,n\n1,"Big,4\n2,Nut,5"\n', {}, "line 2: a quote here"),
        ("a,a\n1,2\n", {}, "twice"),
        ("a,,b\n1,2,3\n", {}, "column 2 has no name"),
        ("", {}, "empty"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause_and_is_never_skipped(read, data, options, cause):
    with pytest.raises(DataError, match=cause):
        read(data, skip=DataError, **options)


def test_a_bad_row_after_a_blank_line_is_not_taken_for_the_header(read):
    assert [row["n"] for row in read("who,n\nAl,1\n\nBo,none\nCy,3\n")] == ["1", "none", "3"]


def test_a_footer_does_not_hide_the_header(read):
    assert read("Stock list\nid;n\n1;2\nEnd of list\nPage 1\n", skip=DataError) == [{"id": "1", "n": "2"}]


def test_the_joblog_says_when_padding_is_passed_over(read, capsys):
    assert read("a,b\n1,\n,\n,\n") == [{"a": "1", "b": ""}]
    assert "below line 2" in capsys.readouterr().err


def test_a_short_row_is_named_by_its_line(read):
    with pytest.raises(DataError, match="line 5: this row has 1 fields"):
        read("Stock list\n\nid;n\n1;2\n3\n")


def zipped(*names):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name in names:
            archive.writestr(name, CLEAN)
    return data.getvalue()


PACKED = {
    "zip archive of 2 files": zipped("in.csv", "other.csv"),
    "holds a gzip file in turn": bz2.compress(gzip.compress(CLEAN.encode())),
    "tar archive": lzma.compress(tarfile.TarInfo("in.csv").tobuf()),
    "Zstandard": bytes.fromhex("28b52ffd") + bytes(20),
    "Excel workbook .xlsx": zipped("docProps/app.xml", "xl/workbook.xml"),
    "Excel workbook .xls": bytes.fromhex("d0cf11e0a1b11ae1") + bytes(500),
}


@pytest.mark.parametrize("reader", [CsvReader, JsonLinesReader])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("kind", PACKED)
def test_a_workbook_or_an_archive_that_cannot_be_read_is_named_as_that(read, reader, encoding, kind):
    with pytest.raises(DataError, match=kind):
        read(PACKED[kind], reader, encoding=encoding)
