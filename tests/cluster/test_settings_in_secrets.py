"""A Secret's plain settings may pass from step to step. Its credentials may not."""

import json

from tests.support import app, printed
from tests.support.scripted_run import job, step

CODE = """
    import batchline, os
    def main(args):
        print(*args[1:])
        batchline.context().outputs["value"] = os.environ[args[0]]
"""


def test_a_database_name_reaches_the_next_step_and_a_password_does_not_reach_the_status(ns):
    ns.create("secrets", "db", stringData={"dbname": "sales_2026", "password": "sunshine"})
    env = [
        {"name": name, "valueFrom": {"secretKeyRef": {"name": "db", "key": key}}}
        for name, key in (("TARGET", "dbname"), ("LOGIN", "password"))
    ]
    steps = job(step("a", args=["TARGET"]), step("b", args=["LOGIN", "$(steps.a.value)"]))
    status = ns.run("settings", steps | {"source": app(CODE)["source"], "env": env})
    assert [each["phase"] for each in status["steps"]] == ["Completed", "Failed"]
    assert printed(ns.joblog(status))[-1] == "sales_2026"
    assert "sunshine" not in json.dumps(status)
