import json

import pytest
from jsonschema import Draft202012Validator

from batchline_operator.api import editors
from batchline_operator.manifest_files import documents, object_checks
from tests.support import ROOT, manifest
from tests.support.invalid import REFUSED_AT_APPLY

FOLDER = ROOT / "integrations/schemas"


def validator(kind):
    schema = json.loads((FOLDER / f"{kind.lower()}.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_schemas_are_what_the_models_generate():
    assert {path.name: path.read_text() for path in FOLDER.iterdir()} == editors.files(), (
        "run `make generate`"
    )


def test_they_accept_every_example():
    kinds = set()
    for path in (ROOT / "examples").rglob("*.yaml"):
        with path.open("rb") as file:
            for document in filter(object_checks.is_batchline_object, documents.read(file)):
                validator(document["kind"]).validate(document)
                kinds.add(document["kind"])
    assert len(kinds) == len(editors.files())


@pytest.mark.parametrize(
    "name",
    [
        "misspelt-field",
        "number-in-args",
        "run-and-command",
        "retention",
        "when-is-boolean",
        "too-many-partitions",
    ],
)
def test_they_mark_a_mistake(name):
    assert not validator("BatchJob").is_valid(manifest(REFUSED_AT_APPLY[name][0]))
