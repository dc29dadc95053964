"""Compressed and fixed-width files in `batchline run`, with real kills."""

import json

import pytest

from tests.support import manifest
from tests.support.partner_files import RECONCILED, killed_load


@pytest.mark.parametrize("mode", ["Copied", pytest.param("Shared", marks=pytest.mark.exhaustive)])
def test_a_killed_load_adds_up_to_its_trailer(batchline, save, mode):
    ran = batchline("run", save(manifest(killed_load(workDirMode=mode))), "-o", "json")
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout)["status"]["steps"][-1]["exitStatus"] == RECONCILED
