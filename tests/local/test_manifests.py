import io
import json

import pytest

from batchline_operator.api.problems import InvalidError
from batchline_operator.manifests import documents
from tests.support import ROOT, scalars

HELLO = (ROOT / "examples/hello.yaml").read_text()


def read(data):
    return documents.read(io.BytesIO(data.encode() if isinstance(data, str) else data))


def test_scalars_get_the_types_that_kubectl_gives_them():
    assert json.dumps(read(scalars.DOCUMENT)[0]["spec"], sort_keys=True) == json.dumps(
        scalars.SPEC, sort_keys=True
    )


@pytest.mark.parametrize(
    "form",
    [
        HELLO.replace("\n", "\r\n"),
        "\ufeff" + HELLO,
        HELLO.encode("utf-16"),
        f"# A comment.\n---\n---\n{HELLO}---\n# Nothing.\n",
        HELLO + "  image:\n",
        json.dumps(read(HELLO)[0], indent="\t"),
        "\ufeff" + json.dumps({"kind": "List", "items": read(HELLO)}),
    ],
    ids=["crlf", "bom", "utf-16", "empty documents", "empty field", "json", "list"],
)
def test_a_file_as_people_save_it_reads_the_same(form):
    assert read(form) == read(HELLO)


def test_json_may_escape_an_emoji():
    assert read(json.dumps({"kind": "😀"})) == [{"kind": "😀"}]


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("kind: A\nspec:\n\trun: x\n", "line 3, column 1"),
        ("kind: café\n".encode("cp1252"), "UTF-8"),
        ("apiVersion: v1", "kind: is required"),
        ("kind: A\nx: .inf", "quotes"),
        ("[" * 100_000, "nested too deeply"),
        ("kind: &a [*a]", "refers to itself"),
        (BOMB, "anchors expand"),
        ("#" * (documents.FILE_BYTES + 1), "16 MiB"),
    ],
    ids=["tab", "cp1252", "prose", "infinity", "deep", "circular", "aliases", "large"],
)
def test_a_file_that_cannot_be_read_gets_its_cause(data, cause):
    with pytest.raises(InvalidError, match=cause):
        read(data)
