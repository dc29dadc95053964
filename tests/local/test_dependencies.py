import json
import re
import shlex
from pathlib import Path

from tests.support import ROOT, app, manifest, printed


def test_the_example_in_the_manual(batchline):
    page = (ROOT / "docs/dependencies.md").read_text()
    Path("books.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    failed, restarted = (
        json.loads(batchline(*shlex.split(line), "-o", "json").stdout)["status"]
        for line in re.findall(r"^batchline (.*)", page, re.MULTILINE)
    )
    assert (failed["phase"], failed["failedStep"]) == ("Failed", "rates")
    assert (failed["passedOver"], failed["heldUp"]) == (["reserve"], ["bill", "pay"])
    assert (restarted["phase"], restarted["passedOver"]) == ("Completed", ["reserve"])
    assert {entry["name"]: entry["execution"] for entry in restarted["jobs"]} == {
        **dict.fromkeys(["policies", "claims", "report"], 1),
        **dict.fromkeys(["rates", "bill", "pay"], 2),
    }


def test_steps_that_run_at_once_each_keep_their_whole_joblog(batchline, save):
    code = """
        import sys
        def main():
            for number in range(100):
                print(sys.argv[1], number)
    """
    steps = [{"name": name, "after": [], "run": "app", "args": [name]} for name in "ab"]
    ran = batchline("run", save(manifest({"source": app(code)["source"], "steps": steps})), "--volume", "v")
    assert (ran.returncode, len(printed(ran.stdout))) == (0, 200)
    for name in "ab":
        (joblog,) = Path("v/joblogs").glob(f"*/*/*/execution.1/{name}/part.1.log")
        assert printed(joblog.read_text()) == [f"{name} {number}" for number in range(100)]
