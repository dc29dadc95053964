"""Specs that must be refused, each with the field to name."""

RUN = {"run": "app"}


def steps(*given, **spec):
    """Steps a, b, c and so on, each with the given fields."""
    named = [
        {"name": chr(97 + n), **({} if each.keys() & {"split", "wait"} else RUN), **each}
        for n, each in enumerate(given)
    ]
    return {"steps": named, **spec}


def route(**transition):
    return {"transitions": [transition]}


def flows(*names):
    return [{"name": name, "steps": [{"name": f"in-{name}", **RUN}]} for name in names]


# The API server refuses these at apply, and the models do too.
REFUSED_AT_APPLY = {
    "nothing-to-run": ({"args": ["a"]}, "spec"),
    "run-and-command": ({**RUN, "command": ["true"]}, "spec"),
    "empty-command": ({"command": []}, "spec.command"),
    "path-as-module": ({"run": "jobs/load.py"}, "spec.run"),
    "number-in-args": ({**RUN, "args": ["a", 668]}, "spec.args[1]"),
    "nul-in-args": ({**RUN, "args": ["a\0"]}, "spec.args[0]"),
    "number-as-parameter": ({**RUN, "parameters": {"rate": 1.1}}, "spec.parameters.rate"),
    "parameter-name": ({**RUN, "parameters": {"a b": "c"}}, "spec.parameters"),
    "misspelt-field": ({**RUN, "timeoutSecond": 5}, "spec.timeoutSecond"),
    "zero-timeout": ({**RUN, "timeoutSeconds": 0}, "spec.timeoutSeconds"),
    "no-success-codes": ({**RUN, "successCodes": []}, "spec.successCodes"),
    "retention": ({**RUN, "podRetention": "always"}, "spec.podRetention"),
    "application-path": ({**RUN, "application": "../other"}, "spec.application"),
    "source-above": ({**RUN, "source": {"../app.py": ""}}, "spec.source"),
    "source-absolute": ({**RUN, "source": {"/app.py": ""}}, "spec.source"),
    "reference-in-command": ({"command": ["sh", "-c", "echo $(params.a)"]}, "spec.command[2]"),
    "reference-in-env": ({**RUN, "env": [{"name": "A", "value": "$(params.a)"}]}, "spec.env[0].value"),
    "empty-value-from": ({**RUN, "env": [{"name": "A", "valueFrom": {}}]}, "spec.env[0].valueFrom"),
    "steps-and-run": (steps({}, **RUN), "spec"),
    "steps-and-args": (steps({}, args=["a"]), "spec"),
    "step-name": (steps({"name": "Load_Data"}), "spec.steps[0].name"),
    "step-named-end": (steps({"name": "end"}), "spec.steps[0].name"),
    "step-twice": (steps({}, {"name": "a"}), "spec.steps[1]"),
    "too-many-steps": ({"steps": [{"name": f"s{n}", **RUN} for n in range(251)]}, "spec.steps"),
    "run-and-split": (steps({**RUN, "split": ["f"]}, flows=flows("f")), "spec.steps[0]"),
    "retry-on-split": (steps({"split": ["f"], "retry": {"limit": 1}}, flows=flows("f")), "spec.steps[0]"),
    "unknown-next": (steps({"next": "bb"}, {}), "spec.steps"),
    "no-condition": (steps(route(next="end")), "spec.steps[0].transitions[0]"),
    "next-and-finish": (steps(route(when="A", next="end", finish="Failed")), "spec.steps[0].transitions[0]"),
    "when-is-boolean": (steps(route(when=True, next="end")), "spec.steps[0].transitions[0].when"),
    "end-code-words": (
        steps(route(whenEndCode="4 or 8", next="end")),
        "spec.steps[0].transitions[0].whenEndCode",
    ),
    "restart-at": (
        steps(route(when="A", finish="Failed", restartAt="b"), {}),
        "spec.steps[0].transitions[0].restartAt",
    ),
    "too-many-partitions": (steps({"partitions": {"count": 10_001}}), "spec.steps[0].partitions.count"),
    "count-and-values": (steps({"partitions": {"count": 1, "values": ["a"]}}), "spec.steps[0].partitions"),
    "only-parallelism": (steps({"partitions": {"parallelism": 1}}), "spec.steps[0].partitions"),
    "number-in-values": (steps({"partitions": {"values": ["a", 7]}}), "spec.steps[0].partitions.values[1]"),
    "too-many-values": (steps({"partitions": {"values": ["a"] * 10_001}}), "spec.steps[0].partitions.values"),
    "count-in-words": (steps({"partitions": {"count": "ten"}}), "spec.steps[0].partitions.count"),
    "finally-routes": ({**RUN, "finally": [{"name": "z", **RUN, "next": "end"}]}, "spec.finally[0].next"),
    "reference-deep-in-command": (
        steps({"split": ["f"]}, flows=[{"name": "f", "steps": [{"name": "x", "command": ["$(partition)"]}]}]),
        "spec.flows[0].steps[0].command[0]",
    ),
    "after-is-no-list": (steps({}, {"after": "a"}), "spec.steps[1].after"),
    "after-in-finally": ({**RUN, "finally": [{"name": "z", **RUN, "after": []}]}, "spec.finally[0].after"),
    "pool-name": ({**RUN, "pool": "Fast_Pool"}, "spec.pool"),
    "quantity": ({**RUN, "resources": {"limits": {"memory": "1GB"}}}, "spec.resources.limits.memory"),
}

# These are beyond the API server's rules. They end Failed, InvalidSpec, before any pod starts.
REFUSED_BY_THE_OPERATOR = {
    "absolute-work-files": ({**RUN, "workFiles": ["/in/*"]}, "spec.workFiles[0]"),
    "work-files-above": (steps({"workFiles": ["in", "../in"]}), "spec.steps[0].workFiles[1]"),
    "stars-in-a-name": ({**RUN, "workFiles": ["**.csv"]}, "spec.workFiles[0]"),
    "reference-in-work-files": ({**RUN, "workFiles": ["in.$(partition)"]}, "spec.workFiles[0]"),
    "unknown-parameter": ({**RUN, "args": ["$(params.moth)"], "parameters": {"month": "1"}}, "spec.args[0]"),
    "unknown-target": (steps(route(when="A", next="bb"), {}), "spec.steps[0].transitions[0].next"),
    "other-list": (
        steps({"split": ["f"], **route(when="A", next="in-f")}, flows=flows("f")),
        "spec.steps[0].transitions[0].next",
    ),
    "cycle": (steps({}, route(when="AGAIN", next="a")), "spec.steps[1]"),
    "restart-backwards": (steps({}, route(when="A", finish="Stopped", restartAt="a")), "spec.steps[1]"),
    "no-target": (steps(route(when="A"), {}), "spec.steps[0].transitions[0]"),
    "after-unknown": (steps({}, {"after": ["a", "aa"]}), "spec.steps[1].after[1]"),
    "after-cycle": (steps({"after": []}, {"after": ["d"]}, {}, {}), "spec.steps[1].after"),
    "after-with-target": (
        steps(route(when="A", next="b"), {"after": ["a"]}),
        "spec.steps[0].transitions[0].next",
    ),
    "unreachable": (steps({"next": "c"}, {}, {}), "spec.steps[1]"),
    "unknown-flow": (steps({"split": ["g"]}, flows=flows("f")), "spec.steps[0].split[0]"),
    "flow-twice": (steps({"split": ["f"]}, {"split": ["f"]}, flows=flows("f")), "spec.steps[1].split[0]"),
    "unused-flow": (steps({}, flows=flows("f")), "spec.flows[0]"),
    "name-in-two-lists": (steps({}, **{"finally": [{"name": "a", **RUN}]}), "spec.finally[0].name"),
    "setting-on-split": (steps({"split": ["f"], "image": "x"}, flows=flows("f")), "spec.steps[0].image"),
    "empty-range": (steps(route(whenEndCode="7-1", next="end")), "spec.steps[0].transitions[0].whenEndCode"),
    "later-output": (steps({"args": ["$(steps.b.x)"]}, {}), "spec.steps[0].args[0]"),
    "over-unknown": (steps({"partitions": {"over": "x"}}), "spec.steps[0].partitions.over"),
    "over-itself": (steps({"partitions": {"over": "a"}}), "spec.steps[0].partitions.over"),
    "over-later": (steps({"partitions": {"over": "b"}}, {}), "spec.steps[0].partitions.over"),
    "over-beside": (
        steps({"after": []}, {"after": [], "partitions": {"over": "a"}}),
        "spec.steps[1].partitions.over",
    ),
    "over-split": (
        steps({"split": ["f"]}, {"partitions": {"over": "a"}}, flows=flows("f")),
        "spec.steps[1].partitions.over",
    ),
    "over-wait": (
        steps({"wait": {"file": "x"}}, {"partitions": {"over": "a"}}),
        "spec.steps[1].partitions.over",
    ),
    "reference-in-values": (
        steps({"partitions": {"values": ["$(params.x)"]}}, parameters={"x": ""}),
        "spec.steps[0].partitions.values[0]",
    ),
    "item-without-list": (
        steps({"partitions": {"values": ["a"]}}, {"args": ["$(item)"]}),
        "spec.steps[1].args[0]",
    ),
    "item-in-command": (
        {"steps": [{"name": "a", "command": ["sh", "-c", "ls $(item)"], "partitions": {"values": ["a"]}}]},
        "spec.steps[0].command[2]",
    ),
    "item-in-the-jobs-env": (
        steps({"partitions": {"values": ["a"]}}, env=[{"name": "A", "value": "$(item)"}]),
        "spec.env[0].value",
    ),
    "items-too-long-for-args": (
        steps({"partitions": {"values": ["x" * 30_000]}, "args": ["$(item)"] * 4}),
        "spec.steps[0].args",
    ),
    "partitions-output": (
        steps({"partitions": {"count": 2}}, {"args": ["$(steps.a.x)"]}),
        "spec.steps[1].args[0]",
    ),
    "partition-outside": (steps({"args": ["$(partition)"]}), "spec.steps[0].args[0]"),
    "job-outside-finally": (steps({"args": ["$(job.phase)"]}), "spec.steps[0].args[0]"),
    "jobs-outside-chain": ({**RUN, "args": ["$(jobs.a.main.x)"]}, "spec.args[0]"),
    "same-variable": ({**RUN, "parameters": {"a-b": "", "a_b": ""}}, "spec.parameters.a_b"),
    "inputs-too-large": (
        {**RUN, "args": ["$(params.a)" * 2000], "parameters": {"a": "x" * 30000}},
        "spec.args",
    ),
    "image-in-a-pool": ({**RUN, "pool": "p", "image": "x"}, "spec.image"),
    "limits-of-a-step-in-a-pool": (
        steps({"pool": ""}, {"resources": {"limits": {"cpu": 1}}}, pool="p"),
        "spec.steps[1].resources",
    ),
    "secret-in-a-pool": (
        {
            **RUN,
            "pool": "p",
            "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}],
        },
        "spec.env[0].valueFrom",
    ),
    "shared-in-a-pool": (steps({"pool": "p"}, workDirMode="Shared"), "spec.workDirMode"),
    "pool-on-split": (steps({"split": ["f"], "pool": "p"}, flows=flows("f")), "spec.steps[0].pool"),
    "template-level": ({**RUN, "podTemplate": {"containers": []}}, "spec.podTemplate.containers"),
    "template-restarts": (
        {**RUN, "podTemplate": {"spec": {"restartPolicy": "OnFailure"}}},
        "spec.podTemplate.spec.restartPolicy",
    ),
    "template-command": (
        {**RUN, "podTemplate": {"spec": {"containers": [{"name": "runner", "command": ["true"]}]}}},
        "spec.podTemplate.spec.containers[0].command",
    ),
    "template-container": (
        {**RUN, "podTemplate": {"spec": {"containers": [{"name": "runer"}]}}},
        "spec.podTemplate.spec.containers[0].name",
    ),
    "template-label": (
        {**RUN, "podTemplate": {"metadata": {"labels": {"batchline.dev/job": "other"}}}},
        "spec.podTemplate.metadata.labels.batchline.dev/job",
    ),
}


# The operator refuses these as it does the ones above, so the cluster's tests leave them out.
BAD_GRAPHS = {
    "after-itself": (steps({}, {"after": ["b"]}), "spec.steps[1].after"),
    "after-end": (steps({"after": ["end"]}), "spec.steps[0].after[0]"),
    "after-other-list": (
        steps({"split": ["f"]}, {"after": ["in-f"]}, flows=flows("f")),
        "spec.steps[1].after[0]",
    ),
    "after-with-next": (steps({"next": "b"}, {"after": ["a"]}), "spec.steps[0].next"),
    "after-with-restart-at": (
        steps(route(when="A", finish="Stopped", restartAt="b"), {"after": ["a"]}),
        "spec.steps[0].transitions[0].restartAt",
    ),
    "after-an-end": (steps({"next": "end"}, {"after": ["a"]}), "spec.steps[1]"),
    "output-of-another-branch": (steps({}, {"after": [], "args": ["$(steps.a.x)"]}), "spec.steps[1].args[0]"),
    "output-of-a-wait": (
        steps({"wait": {"until": "06:00"}}, {"args": ["$(steps.a.x)"]}),
        "spec.steps[1].args[0]",
    ),
}


def jobs(*given, **spec):
    """Entries a, b, c and so on, each with the given fields."""
    named = [
        {"name": chr(97 + n), **({} if each.keys() & {"jobFrom", "wait"} else {"job": RUN}), **each}
        for n, each in enumerate(given)
    ]
    return {"jobs": named, **spec}


def variables(count):
    return [{"name": f"V{n}", "value": ""} for n in range(count)]


CHAINS_REFUSED_AT_APPLY = {
    "no-jobs": ({"jobs": []}, "spec.jobs"),
    "too-many-jobs": ({"jobs": [{"name": f"j{n}", "job": RUN} for n in range(101)]}, "spec.jobs"),
    "empty-entry": ({"jobs": [{"name": "a"}]}, "spec.jobs[0]"),
    "job-and-command": (jobs({"job": {**RUN, "command": ["true"]}}), "spec.jobs[0].job"),
    "deep-transition": (jobs({"job": steps(route(next="end"))}), "spec.jobs[0].job.steps[0].transitions[0]"),
    "job-and-job-from": (jobs({"job": RUN, "jobFrom": "load"}), "spec.jobs[0]"),
    "parameters-of-a-job": (jobs({"parameters": {"a": "b"}}), "spec.jobs[0].parameters"),
    "no-parallelism": (jobs({}, parallelism=0), "spec.parallelism"),
    "program-in-defaults": (jobs({}, defaults=RUN), "spec.defaults.run"),
    "wait-in-finally": (
        jobs({}, **{"finally": [{"name": "z", "job": RUN, "wait": {"until": "06:00"}}]}),
        "spec.finally[0].wait",
    ),
    "misspelt": (jobs({"job": {**RUN, "arg": []}}), "spec.jobs[0].job.arg"),
}

CHAINS_REFUSED_BY_THE_OPERATOR = {
    "unknown-parameter": (jobs({"job": {**RUN, "args": ["$(params.x)"]}}), "spec.jobs[0].job.args[0]"),
    "later-job": (jobs({"job": {**RUN, "args": ["$(jobs.b.main.x)"]}}, {}), "spec.jobs[0].job.args[0]"),
    "unknown-step": (jobs({}, {"job": {**RUN, "args": ["$(jobs.a.mian.x)"]}}), "spec.jobs[1].job.args[0]"),
    "cycle": (jobs({}, {"next": "a"}), "spec.jobs[1]"),
    "no-target": (jobs({"job": steps(route(when="A"))}), "spec.jobs[0].job.steps[0].transitions[0]"),
    "after-cycle": (jobs({"after": ["b"]}, {}), "spec.jobs[0].after"),
    "after-unknown": (jobs({}, {"after": ["z"]}), "spec.jobs[1].after[0]"),
    "output-of-another-branch": (
        jobs({}, {"after": [], "jobFrom": "load", "parameters": {"p": "$(jobs.a.main.x)"}}),
        "spec.jobs[1].parameters.p",
    ),
    "wait-without-a-date": (jobs({"wait": {"schedule": "other"}}), "spec.jobs[0].wait.date"),
    "wait-for-a-later-output": (
        jobs({"wait": {"schedule": "other", "date": "$(jobs.b.main.day)"}}, {}),
        "spec.jobs[0].wait.date",
    ),
    "too-many-variables": (
        jobs({"job": {**RUN, "env": variables(50)}}, defaults={"env": variables(51)}),
        "spec.jobs[0].job.env",
    ),
    "image-in-the-default-pool": (
        jobs({"job": {**RUN, "image": "x"}}, defaults={"pool": "p"}),
        "spec.jobs[0].job.image",
    ),
    "default-image-in-a-pool": (jobs({}, defaults={"pool": "p", "image": "x"}), "spec.defaults.image"),
    "cycle-in-job": (jobs({"job": steps({"next": "a"})}), "spec.jobs[0].job.steps[0]"),
}

POOLS_REFUSED = {
    "misspelt": ({"idleSecond": 5}, "spec.idleSecond"),
    "program": (RUN, "spec.run"),
    "path-as-module": ({"preload": ["billing/common.py"]}, "spec.preload[0]"),
    "min-above-max": ({"runners": {"min": 3, "max": 2}}, "spec.runners"),
    "no-runners": ({"runners": {"min": 0, "max": 0}}, "spec.runners.max"),
    "too-many-runners": ({"runners": {"max": 251}}, "spec.runners.max"),
    "template-deadline": (
        {"podTemplate": {"spec": {"activeDeadlineSeconds": 60}}},
        "spec.podTemplate.spec.activeDeadlineSeconds",
    ),
    "template-misspelt": ({"podTemplate": {"spec": {"volume": []}}}, "spec.podTemplate.spec.volume"),
}
