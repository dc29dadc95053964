"""`job.result`, `job.result_of` and fan-out over a list, in `batchline run`."""

import re

from click.testing import CliRunner

from batchline_operator.cli.commands.without_a_cluster import validate_command
from tests.support import ROOT, manifest, printed
from tests.support.fan_outs import branches


def test_a_fan_out_keeps_its_list_and_results_until_from_clears_them(batchline, save):
    file = save(manifest(branches()))
    first = batchline("run", file, "--volume=volume")
    assert "Step add-up: Partition 1 (south): ValueError: no rates" in first.stderr
    assert 'item "south", arguments ["<south>"]' in first.stdout

    mended = batchline(
        "run", file, "--volume=volume", "--restart", "--param=broken=", "--param=branches=east"
    )
    assert printed(mended.stdout) == ["[{'north': 1}, {'south': 2}, {'west': 1}] ['east']"]

    fewer = batchline("run", file, "--volume=volume", "--restart", "--from=add-up")
    assert printed(fewer.stdout) == ["[{'east': 3}] ['east']"]


def test_the_example_in_the_manual(batchline, tmp_path):
    section = (ROOT / "docs/flow.md").read_text().partition("### Over a list")[2]
    (tmp_path / "job.yaml").write_text(re.search(r"```yaml\n(.*?)```", section, re.DOTALL)[1])
    ran = batchline("run", "job.yaml")
    assert (ran.returncode, printed(ran.stdout)) == (0, ["north is closed", "total 2000"])


def test_validate_notes_an_item_that_stays_as_typed(save, tmp_path):
    save(manifest({"steps": [{"name": "a", "run": "app", "args": ["$(item)"], "partitions": {"count": 2}}]}))
    checked = CliRunner().invoke(validate_command, [str(tmp_path / "job.yaml")])
    assert "Note: $(item) stays as typed in step a" in checked.stderr
    assert "Problems: 0" in checked.stderr
