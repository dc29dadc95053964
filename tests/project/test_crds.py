import json
import re

import pytest
import yaml

from batchline_operator.api import crd
from batchline_operator.api.kinds import KINDS
from tests.support import ROOT


@pytest.mark.parametrize("folder", ["crds", "charts/batchline/files"])
def test_the_crds_are_what_the_models_generate(folder):
    assert {path.name: path.read_text() for path in (ROOT / folder).iterdir()} == crd.files(), (
        "run `make generate`"
    )


def fields(schema, path=""):
    for name, child in schema.get("properties", {}).items():
        yield f"{path}.{name}", child
        yield from fields(child, f"{path}.{name}")
    for key in schema.keys() & {"items", "additionalProperties"}:
        yield from fields(schema[key], path)


@pytest.mark.parametrize("name", crd.files())
def test_every_field_has_a_description_and_a_place_in_the_docs(name):
    schema = yaml.safe_load(crd.files()[name])["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    del schema["properties"]["metadata"]
    repeated = re.compile(r"\.(flows\.jobs|finally)\.job\.")  # A chain describes a job under `jobs` alone.
    assert [
        path for path, field in fields(schema) if not (field.get("description") or repeated.search(path))
    ] == []
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    top = [path.rpartition(".")[2] for path, _ in fields(schema) if path.count(".") == 2]
    assert [field for field in top if f"`{field}`" not in manual] == []


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_crd_fits_the_annotation_in_which_kubectl_apply_keeps_it(kind):
    text = json.dumps(crd.definition(kind), separators=(",", ":"))
    escaped = len(text) + 5 * sum(map(text.count, "<>&"))  # Go writes these as \u003c and the like.
    assert escaped < 250 * 1024
