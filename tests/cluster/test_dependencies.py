from tests.support import printed


def test_a_failure_holds_up_one_branch_and_steps_that_run_at_once_keep_their_output(ns):
    def step(name, after, code=0):
        return {"name": name, "after": after, "command": ["sh", "-c", f"echo {name}; exit {code}"]}

    steps = [step("a", [], 8), step("b", []), step("c", ["a", "b"]), step("d", ["b"])]
    status = ns.run("n-shape", {"steps": steps})
    assert (status["phase"], status["failedStep"], status["heldUp"]) == ("Failed", "a", ["c"])
    assert sorted(printed(ns.batchline("logs", "n-shape").stdout)) == ["a", "b", "d"]
