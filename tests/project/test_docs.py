import io
import re

import pytest

from batchline.protocol.messages import Message
from batchline_operator.manifests import documents
from batchline_operator.manifests.objects import check, is_ours
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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


def test_the_manifests_in_the_docs_are_valid():
    text = "".join(page.read_text() for page in PAGES)
    blocks = re.findall(r"```yaml\n(apiVersion:.*?)```", text, re.DOTALL)
    jobs = [
        check(found)
        for block in blocks
        for found in documents.read(io.BytesIO(block.encode()))
        if is_ours(found)
    ]
    assert jobs
