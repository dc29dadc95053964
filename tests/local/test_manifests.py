import io
import json
import resource
import subprocess

import pytest

from batchline_operator.api.validation import InvalidError
from batchline_operator.manifest_files import documents, limits
from tests.support import BATCHLINE, ROOT, scalars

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


def test_merges_apply_as_in_kubectl():
    text = "kind: A\na: &a {x: 1, z: 1}\nb: &b {x: 2, w: 2}\nc: {<<: [*a, *b], z: null, '<<': text}"
    assert read(text)[0]["c"] == {"x": 1, "w": 2, "<<": "text"}


def test_tags_give_their_types():
    tagged = read('kind: A\nx: !!seq [!!int "7", !!float 1.5, !!bool yes, !!binary aGk=, !!null ""]')
    assert tagged[0]["x"] == [7, 1.5, True, "hi", None]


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
        ("#" * (limits.FILE_BYTES + 1), "16 MiB"),
    ],
    ids=["tab", "cp1252", "prose", "infinity", "deep", "circular", "aliases", "large"],
)
def test_a_file_that_cannot_be_read_gets_its_cause(data, cause):
    with pytest.raises(InvalidError, match=cause):
        read(data)


MERGES = "m0: &m0 {}\n" + "".join(f"m{n + 1}: &m{n + 1} {{<<: *m{n}, k{n}: 1}}\n" for n in range(4000))
NESTED_ALIASES = "n0: &n0 []\n" + "".join(f"n{n + 1}: &n{n + 1} [*n{n}]\n" for n in range(1000))
PAST_A_LIMIT = {
    "merges": (lambda: MERGES, "anchors expand to more than the limit of 1,000,000"),
    "long aliases": (lambda: f"a: &a {'x' * 2**20}\nb: [{'*a,' * 9999}]", "characters"),
    "nested aliases": (lambda: NESTED_ALIASES, "nested too deeply"),
    "nested blocks": (lambda: "- " * 7_000_000, "nested too deeply"),
    "anchors": (lambda: "".join(f"- &a{n} x\n" for n in range(1_000_000)), "50,000 anchors"),
    "values": (lambda: HELLO + "  args:\n" + "  - {}\n" * 2_200_000, "1,000,000 keys and values"),
    "json": (lambda: "[" + "[]," * 5_000_000 + "[]]", "1,000,000 keys and values"),
    "documents": (lambda: "---\n" * 4_000_000, "50,000 documents"),
    "list items": (
        lambda: json.dumps({"kind": "List", "items": [{"kind": "A"}] * 60_000}),
        "50,000 documents",
    ),
    "wrong fields": (lambda: HELLO + "".join(f"  k{n}: 1\n" for n in range(200_000)), "limit for one object"),
    "one string": (lambda: f"{HELLO}  args: [{'x' * 15_000_000}]", "limit for one object"),
}


def validate_in_little_memory(text):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (200 * 2**20,) * 2)

    words = [BATCHLINE, "validate", "-"]
    return subprocess.run(words, input=text, capture_output=True, text=True, preexec_fn=cap, timeout=120)


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused_before_it_is_loaded(name):
    text, cause = PAST_A_LIMIT[name]
    done = validate_in_little_memory(text())
    assert done.returncode == 1, done.stdout[:200] + done.stderr
    assert cause in done.stdout, done.stdout[:200] + done.stderr


def test_a_sound_file_of_nearly_the_largest_size_validates():
    release = "".join(f"---\n{path.read_text()}" for path in (ROOT / "crds").iterdir()) + f"---\n{HELLO}"
    copies = limits.FILE_BYTES // len(release.encode())
    assert (
        validate_in_little_memory(release * copies).stderr == f"Resources checked: {copies}. Problems: 0.\n"
    )
