"""Objects this large take an emulated API server seconds to write, so they get all of it."""

import pytest

pytestmark = pytest.mark.alone


@pytest.mark.exhaustive
def test_a_job_at_the_limits_runs(ns):
    spec = {"command": ["true"], "args": ["x" * 95] * 1000, "source": {"large.py": "#" * 800_000}}
    assert ns.run("large", spec)["phase"] == "Completed"


@pytest.mark.exhaustive
def test_specs_at_the_limits_are_accepted_and_started(ns):
    routes = [{"when": f"R{n}", "next": "end"} for n in range(20)]
    idle = {"run": "app", "nodeSelector": {"no": "node"}}
    steps = [
        {"name": f"step-{n}", "run": "app", "next": f"step-{n + 1}", "transitions": routes}
        for n in range(250)
    ]
    steps[-1]["next"] = "end"
    jobs = [
        {"name": f"job-{n}", "job": idle, "next": f"job-{n + 1}" if n < 99 else "end"} for n in range(100)
    ]
    ns.submit("steps", {"steps": steps, "nodeSelector": idle["nodeSelector"]})
    ns.submit("copies", {"steps": [{"name": "a", **idle, "partitions": {"count": 10_000}}]})
    ns.chains.submit("jobs", {"jobs": jobs})
    for view, name in ((ns, "steps"), (ns, "copies"), (ns.chains, "jobs")):
        assert view.wait(name, lambda status: status.get("reason"))["reason"] == "Waiting"
    assert len(ns.pods("copies")) == 10
