"""examples/payroll, placed on two nodes by the chart."""

import pytest

from tests.support import outcome, payroll, printed, until

PAUSE = 'time.sleep(float(batchline.context().parameters["pause"]))'
AWAIT_STOP = (
    'while (job := batchline.context()).parameters["pause"] != "0" and not job.stop_requested: '
    'print("held"); time.sleep(0.2)'
)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return payroll.undisturbed(tmp_path_factory.mktemp("volume"))


def results(ns, status):
    return payroll.entries(status), ns.on_volume(f"cd .. && {payroll.checksums(status['instance'])}")


@pytest.mark.exhaustive
def test_it_runs_on_two_nodes_with_the_results_of_a_local_run(own_ns, packaged, undisturbed):
    ns = own_ns
    ns.claim("ReadWriteMany")
    ns.kubectl("apply", "-f", "examples/payroll/")
    status = ns.chains.finished("payroll")
    assert outcome(status) == payroll.OUTCOME, status
    assert results(ns, status) == undisturbed
    extract, pay = (ns.status(f"payroll-{name}")["steps"][0] for name in ("extract", "calculate"))
    assert (extract["node"], pay["partitions"]["nodes"]) == ("node1", ["node2"])
    assert pay["items"]["written"] == 3994
    assert "Completed" in ns.kubectl("get", "batchchains").stdout
    ns.delete("batchchains", "payroll")
    until(lambda: not ns.items("batchjobs"), "its jobs to go with it")


@pytest.mark.exhaustive
def test_stopped_and_restarted_twice_it_gives_the_same_output(own_ns, packaged, undisturbed):
    ns, chains = own_ns, own_ns.chains
    ns.claim("ReadWriteMany")
    text = payroll.FILE.read_text().replace('pause: "0"', 'pause: "1"')
    ns.kubectl("apply", "-f-", stdin=text.replace(PAUSE, AWAIT_STOP))
    committed = [0]
    for execution in (1, 2):
        until(lambda: ns.get("batchjobs", "payroll-calculate"), "the calculation")
        running = ns.wait(
            "payroll-calculate", lambda s, e=execution: (s.get("execution"), s.get("phase")) == (e, "Running")
        )
        held = f"grep -ls '| held' {running['joblog']}/pay/*/part.1.log | wc -l"
        until(lambda held=held: int(ns.on_volume(held)) == 2, "both partitions to have a chunk in hand")
        ns.kubectl("annotate", "batchchain", "payroll", "batchline.dev/stop=true")
        status = chains.finished("payroll")
        assert outcome(status) == ("Stopped", "Requested", None, "STOPPED")
        assert printed(ns.joblog(ns.status("payroll-notice")))[0].endswith("is Stopped (end code none).")
        committed.append(ns.status("payroll-calculate")["steps"][0]["items"]["committed"])
        assert committed[-2] < committed[-1] < 3994
        faster = ['batchline.dev/restart-with={"parameters": {"pause": "0"}}'] if execution == 2 else []
        ns.kubectl(
            "annotate", "batchchain", "payroll", "--overwrite", f"batchline.dev/restart={execution}", *faster
        )
        chains.wait("payroll", lambda s, e=execution: s["execution"] > e)
    status = chains.finished("payroll")
    assert (outcome(status), results(ns, status)) == (payroll.OUTCOME, undisturbed)
    assert [ns.status(f"payroll-{name}")["execution"] for name in ("validate", "calculate", "notice")] == [
        1,
        3,
        3,
    ]
    assert "ParametersChanged" in [event["reason"] for event in ns.events("payroll")]
    assert "batchline.dev/restart-with" not in ns.get("batchchains", "payroll")["metadata"]["annotations"]
