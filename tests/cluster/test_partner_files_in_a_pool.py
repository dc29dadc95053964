"""Compressed and fixed-width files in a pool, whose work files are copied, with real kills."""

import pytest

from tests.support.partner_files import RECONCILED, killed_load


@pytest.mark.exhaustive
def test_a_killed_load_adds_up_to_its_trailer(own_ns):
    own_ns.start_pool("p")
    status = own_ns.run("load", killed_load(pool="p"))
    assert (status["phase"], status["steps"][-1]["exitStatus"]) == ("Completed", RECONCILED)
