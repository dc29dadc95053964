import io
import json
import re
import shlex

import click
import jsonschema
import pytest
import yaml

from batchline.protocol.messages import Message
from batchline_operator.cli.main import batchline
from batchline_operator.manifest_files import documents
from batchline_operator.manifest_files.object_checks import check, is_batchline_object
from tests.support import ROOT, manifest

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_catalogue_lists_every_message():
    listed = re.findall(r"^\| `(BLN\w+)`", (ROOT / "docs/joblogs.md").read_text(), re.MULTILINE)
    assert listed == [message.value for message in Message]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_each_rule_is_in_the_file_that_the_architecture_page_names():
    section = (ROOT / "docs/architecture.md").read_text().split("## Where each rule is")[1].split("\n## ")[0]
    packages = (ROOT / "operator/batchline_operator", ROOT / "runner-image/batchline")
    named = re.findall(r"`(\S+\.py)`", section)
    assert named
    assert [name for name in named if not any((package / name).exists() for package in packages)] == []


def test_the_manifests_in_the_docs_are_valid():
    text = "".join(page.read_text() for page in PAGES)
    blocks = re.findall(r"```yaml\n(apiVersion:.*?)```", text, re.DOTALL)
    jobs = [
        check(found)
        for block in blocks
        for found in documents.read(io.BytesIO(block.encode()))
        if is_batchline_object(found)
    ]
    assert len(jobs) >= 7


def test_every_option_of_every_command_is_in_the_manual():
    manual = (ROOT / "docs/command-line.md").read_text() + (ROOT / "docs/console.md").read_text()
    context = click.Context(batchline)
    for name in batchline.list_commands(context):
        options = [
            each.opts + each.secondary_opts
            for each in batchline.get_command(context, name).params
            if isinstance(each, click.Option)
        ]
        assert name in manual
        assert [opts for opts in options if not any(opt in manual for opt in opts)] == []


def test_every_command_line_in_the_docs_parses():
    lines = re.findall(
        r"^(?:\$ )?batchline (.*?)(?: +#.*)?$", "".join(page.read_text() for page in PAGES), re.MULTILINE
    )
    context = click.Context(batchline)
    for name, *words in map(shlex.split, lines):
        batchline.get_command(context, name).make_parser(context).parse_args(words)
    assert len(lines) > 10


def test_the_fragments_in_the_docs_are_valid_too():
    text = "".join(page.read_text() for page in PAGES)
    chart = ROOT / "charts/batchline"
    values, schema = (
        yaml.safe_load((chart / "values.yaml").read_text()),
        json.loads((chart / "values.schema.json").read_text()),
    )
    for fragment in map(yaml.safe_load, re.findall(r"```yaml\n(?!apiVersion:)(.*?)```", text, re.DOTALL)):
        if fragment.keys() <= values.keys():
            jsonschema.validate(values | fragment, schema)
        else:
            check(manifest({"run": "app", **fragment}))
