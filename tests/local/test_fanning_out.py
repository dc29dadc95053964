"""`job.result`, `job.result_of` and fan-out over a list, in `batchline run`."""

from tests.support import app, manifest, printed

CODE = """
    import batchline, os
    job = batchline.context()

    def find():
        job.result = job.parameters["branches"].split()

    def add_up(args):
        assert args == [f"<{job.item}>"] and os.environ["BATCHLINE_ITEM"] == job.item
        if job.item == job.parameters["broken"]:
            raise ValueError("no rates")
        job.result = {job.item: job.execution}

    def report():
        print(job.result_of("add-up"), job.result_of("find"))
"""


def branches(**find):
    steps = [
        {"name": "find", "run": "app:find", **find},
        {"name": "add-up", "run": "app:add_up", "args": ["<$(item)>"], "partitions": {"over": "find"}},
        {"name": "report", "run": "app:report"},
    ]
    parameters = {"branches": "north south west", "broken": "south"}
    return manifest({"steps": steps, "parameters": parameters, "source": app(CODE)["source"]})


def test_a_fan_out_keeps_its_list_and_results_until_from_clears_them(batchline, save):
    file = save(branches(rerunIfCompleted=True))
    first = batchline("run", file, "--volume=volume")
    assert "Step add-up: Partition 1 (south): ValueError: no rates" in first.stderr
    assert 'item "south", arguments ["<south>"]' in first.stdout

    mended = batchline(
        "run", file, "--volume=volume", "--restart", "--param=broken=", "--param=branches=east"
    )
    assert printed(mended.stdout) == ["[{'north': 1}, {'south': 2}, {'west': 1}] ['east']"]

    fewer = batchline("run", file, "--volume=volume", "--restart", "--from=add-up")
    assert printed(fewer.stdout) == ["[{'east': 3}] ['east']"]
