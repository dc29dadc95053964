"""The files in integrations/, as far as they can be checked with plain values."""

import pytest
import yaml

from batchline_operator.api.kinds import KINDS
from batchline_operator.api.schema import structural
from tests.support import ROOT, manifest
from tests.support.argo_scripts import health


def paths_to(name, schema, path="spec"):
    for key, child in schema.get("properties", {}).items():
        yield from [f"{path}/{key}"] if key == name else paths_to(name, child, f"{path}/{key}")
    if "items" in schema:
        yield from paths_to(name, schema["items"], path)


def test_kustomize_is_told_of_every_image_and_config_map():
    told = yaml.safe_load((ROOT / "integrations/kustomize/base/batchline-fields.yaml").read_text())
    for name, listed in [("image", told["images"]), ("configMap", told["nameReference"][0]["fieldSpecs"])]:
        assert {(each["kind"], each["path"]) for each in listed} == {
            (kind.name, path) for kind in KINDS.values() for path in paths_to(name, structural(kind.spec))
        }


@pytest.mark.parametrize(
    ("status", "verdict"),
    [
        ({"reason": "Awaiting", "message": "It waits for the backfill of earlier dates."}, "Healthy"),
        ({"reason": "Awaiting", "message": "It waits for the date before it.", "failed": 1}, "Degraded"),
        ({"reason": "Waiting", "message": "Its run cannot be created."}, "Degraded"),
        ({"lastRun": {"name": "today", "phase": "Completed"}, "failed": 0}, "Healthy"),
        ({"lastRun": {"name": "today", "phase": "Completed"}, "failed": 2}, "Degraded"),
    ],
)
def test_to_argo_cd_a_schedule_is_degraded_by_a_failed_date_and_not_by_waiting_its_turn(status, verdict):
    schedule = manifest({}, kind="BatchSchedule") | {"metadata": {"generation": 1}}
    assert health(schedule | {"status": {"observedGeneration": 1, **status}}) == verdict
