import csv
import io
import json
import re

from tests.support import ROOT, tutorial, until

PAGE = ROOT / "docs/audit.md"


def test_the_manuals_example_leaves_a_record_that_outlasts_the_run_and_its_schedule(
    ns, tmp_path, monkeypatch
):
    monkeypatch.setattr(tutorial, "PAGE", PAGE)
    (tmp_path / "payments.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE.read_text(), re.DOTALL)[1])
    user = json.loads(ns.kubectl("auth", "whoami", "-o", "json").stdout)["status"]["userInfo"]["username"]
    apply, submit, *commands = tutorial.commands()
    apply.check("-n", ns.name, env=ns.cluster.env, cwd=tmp_path)
    name = ns.batchline(*submit.words[1:]).stdout.strip().removeprefix("job/")
    ns.wait_for_output(name, "reconciling")
    for command in commands:
        command.words[:] = [word.replace("payments-5d41402abc", name) for word in command.words]
        if command.words[1] == "purge":
            requests = f"cat */*/instance.{name}-*/execution.2/requests.log || true"
            until(lambda requests=requests: "BLN1102I" in ns.on_volume(requests), "the restart's message")
            until(
                lambda: all(pod["status"]["phase"] != "Running" for pod in ns.pods(name)), "its pods to end"
            )
            viewer = ns.kubeconfig_for("view", tmp_path)
            partial = ns.batchline("history", name, KUBECONFIG=viewer)
            assert "This history is partial" in partial.stderr
            assert "Agreed with the bank" in partial.stdout
        command.check("-n", ns.name, env=ns.cluster.env, names={name: "payments-5d41402abc", user: "ana"})

    found = json.loads(ns.batchline("history", "--user", user, "--since", "1h", "-o", "json").stdout)
    first, second = (each for each in found if each.get("schedule") == "payments")
    assert [(each["phase"], each["parameters"]["tolerance"]) for each in (first, second)] == [
        ("Stopped", "0"),
        ("Completed", "50"),
    ]
    assert second["requests"][0]["changes"] == {"parameters": {"tolerance": "50"}, "skip": ["reconcile"]}
    rows = csv.DictReader(io.StringIO(ns.batchline("history", "schedule/payments", "-o", "csv").stdout))
    assert [(row["execution"], row["action"], row["user"], row["reason"]) for row in rows] == [
        ("1", "Submit", user, "December"),
        ("1", "Stop", user, "The bank's file is late"),
        ("1", "Purge", user, "It has account numbers"),
        ("2", "Restart", user, "Agreed with the bank"),
    ]


def test_a_ttl_keeps_the_record_of_a_run_that_never_needed_a_claim(own_ns):
    wait = {"name": "wait", "wait": {"schedule": "missing", "date": "2026-12-31", "timeoutSeconds": 1}}
    own_ns.chains.submit("brief", {"jobs": [wait], "ttlSecondsAfterFinished": 0})
    until(lambda: own_ns.get("batchchains", "brief") is None, "the TTL to delete it")
    (execution,) = json.loads(own_ns.batchline("history", "brief", "-o", "json").stdout)
    assert (execution["phase"], execution["requests"][0]["action"]) == ("Failed", "Submit")
