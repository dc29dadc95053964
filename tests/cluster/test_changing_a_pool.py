"""A pool grows, shrinks, is edited and is deleted, while it has work."""

import pytest

from tests.support import until
from tests.support.cluster import held
from tests.support.cluster_pools import counts, hold, holding, release, runner_of, said, waiting

SAY = {"command": ["sh", "-c", "echo $VERSION"]}


def version(number):
    return {"env": [{"name": "VERSION", "value": str(number)}]}


def edit(ns, pool, **spec):
    return ns.patch("batchpools", pool, {"spec": spec})["metadata"]["generation"]


@pytest.mark.parametrize("edits", [1, pytest.param(8, marks=pytest.mark.exhaustive)])
def test_an_edit_spares_the_attempt_in_hand_and_no_later_one_has_the_old_settings(ns, edits):
    pool = f"edited{edits}"
    ns.start_pool(pool, 2, **version(0))
    old = hold(ns, f"{pool}-held", held("echo $VERSION", pool=pool))
    for number in range(1, edits + 1):
        edit(ns, pool, **version(number))  # A runner with the old settings is idle.
        ns.submit(f"{pool}-{number}", SAY | {"pool": pool})
        assert said(ns, f"{pool}-{number}") == [str(number)]
    release(ns, old)
    assert said(ns, f"{pool}-held") == ["up", "0"]
    until(lambda: old not in ns.runners(pool), "the old runner to go")
    status = ns.pools.wait(pool, lambda status: counts(status) == (2, 0, 2, 0))
    assert (status["observedGeneration"], [*holding(status)]) == (edits + 1, ["Ready"])


@pytest.mark.exhaustive
def test_it_grows_to_max_while_jobs_wait_and_shrinks_to_min_after_idle_seconds(ns):
    ns.pools.submit("elastic", {"runners": {"min": 1, "max": 2}, "idleSeconds": 3600})
    pods = [hold(ns, name, held(pool="elastic")) for name in ("first", "second")]
    ns.submit("third", {"command": ["true"], "pool": "elastic"})
    ns.pools.wait("elastic", lambda status: counts(status) == (2, 2, 0, 1))
    assert ns.runners("elastic").keys() == {*pods}
    for pod in pods:
        release(ns, pod)
    assert ns.finished("third")["phase"] == "Completed"
    ns.pools.wait("elastic", lambda status: counts(status) == (2, 0, 2, 0))
    edit(ns, "elastic", idleSeconds=3)
    ns.pools.wait("elastic", lambda status: counts(status) == (1, 0, 1, 0))
    until(lambda: ns.runners("elastic").keys() < {*pods}, "one of the two pods to go, with no replacement")


@pytest.mark.exhaustive
def test_shrinking_interrupts_nothing_and_a_pool_of_none_starts_a_runner_for_a_job(ns):
    ns.start_pool("shrunk", 2)
    pods = [hold(ns, name, held(pool="shrunk")) for name in ("left", "right")]
    generation = edit(ns, "shrunk", runners={"min": 0, "max": 1}, idleSeconds=0)
    ns.submit("queued", {"command": ["true"], "pool": "shrunk"})
    ns.pools.wait("shrunk", lambda s: (s["observedGeneration"], counts(s)) == (generation, (2, 2, 0, 1)))
    release(ns, pods[0])
    until(lambda: [*ns.runners("shrunk")] == pods[1:], "the runner above max to go")
    assert waiting(ns, "queued", "shrunk")["phase"] == "Pending"
    release(ns, pods[1])
    assert [said(ns, name) for name in ("left", "right", "queued")] == [["up"], ["up"], []]
    until(lambda: not ns.runners("shrunk"), "the last runner to go")
    assert [*holding(ns.pools.wait("shrunk", lambda status: counts(status) == (0, 0, 0, 0)))] == ["Ready"]
    assert ns.run("later", {"command": ["true"], "pool": "shrunk"})["phase"] == "Completed"


@pytest.mark.exhaustive
def test_deleting_it_spares_the_attempt_in_hand_and_the_next_waits_for_a_new_pool(ns):
    ns.pools.submit("deleted", version(1))
    steps = [{"name": "a", **held("echo $VERSION")}, {"name": "b", **SAY}]
    old = hold(ns, "across", {"pool": "deleted", "steps": steps})
    ns.kubectl("delete", "batchpool", "deleted", "--cascade=foreground")
    release(ns, old)
    status = waiting(ns, "across", "deleted")
    assert [step["phase"] for step in status["steps"]] == ["Completed", "Pending"]
    until(lambda: not ns.runners("deleted"), "its runner to go")
    ns.pools.submit("deleted", version(2))
    assert said(ns, "across") == ["up", "1", "2"]
    assert runner_of(ns, "across") != old
