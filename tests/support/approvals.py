"""Approvals in scripted runs, and random flows that have them."""

import copy
from itertools import count

from batchline_operator.api import requesters
from batchline_operator.api.job import JobSpec
from batchline_operator.control.approvals import open_questions
from tests.support.decisions import spec_of

ASK = {"approval": {}}
APPROVAL_PATTERNS = ["REJECTED", "TIMEOUT", "FAILED", "*"]


def approval(*transitions, name="ok", wait=ASK, **fields):
    return {"name": name, "wait": wait, "transitions": [*transitions], **fields}


def answer_to(question, *, approved=True, user="bob", reason=""):
    """The value of the answer annotation."""
    return str(requesters.Statement(user, reason, requesters.answer_subject(question.key, approved=approved)))


def answer(run, name="ok", **how):
    """Answer the open question of a ScriptedRun's step or entry."""
    question = next(each for each in open_questions(run.status) if each.name == name)
    return run.annotate(answer=answer_to(question, **how))


def asks(run):
    return " ".join(each.name for each in open_questions(run.status))


def is_valid(spec):
    return isinstance(spec_of(spec).parsed, JobSpec)


def random_flow(dice, size):
    """A valid job of at most `size` steps in lists, graphs and splits, with the approval `ok` among them."""
    while True:
        spec = _attempt(dice)
        leaves = [each for steps in lists_of(spec) for each in steps if "split" not in each]
        if not 1 < len(leaves) <= size:
            continue
        names = dict(zip((each["name"] for each in dice.sample(leaves, 2)), ["ok", "ok2"], strict=True))
        for old, new in list(names.items())[: dice.choice([1, 1, 2])]:
            rename(spec, old, new)
        for steps in lists_of(spec):
            for index, step in enumerate(steps):
                if step["name"].startswith("ok"):
                    del step["run"]
                    step["wait"] = {"approval": {}, "timeoutSeconds": 600}
                _route(dice, steps, index)
        if is_valid(spec):
            return spec


def lists_of(spec):
    return [spec["steps"], *(flow["steps"] for flow in spec["flows"])]


def _attempt(dice):
    numbers, flows = count(), []

    def steps(depth):
        made, is_graph = [], dice.random() < 0.4
        for _ in range(dice.randint(1 if depth else 2, 4 - depth)):
            step, earlier = {"name": f"s{next(numbers)}"}, [each["name"] for each in made]
            if is_graph:
                step["after"] = dice.sample(earlier, min(len(earlier), dice.choice([0, 1, 1, 1, 2])))
            if depth < 2 and dice.random() < 0.25:
                own = [
                    {"name": f"f{next(numbers)}", "steps": steps(depth + 1)}
                    for _ in range(dice.randint(1, 2))
                ]
                flows.extend(own)
                made.append({**step, "split": [flow["name"] for flow in own]})
            else:
                made.append({**step, "run": "app"})
        return made

    return {"steps": steps(0), "flows": flows, "finally": []}


def _route(dice, steps, index):
    """Give a step new transitions, each with a pattern of its own."""
    step, later = steps[index], [*(each["name"] for each in steps[index + 1 :]), "end"]
    patterns = APPROVAL_PATTERNS if "wait" in step else ["FAILED"] if "split" in step else ["A", "FAILED"]
    ways = [{"finish": phase} for phase in ("Completed", "Failed", "Stopped")]
    if "after" in step:
        ways += [{}, {"next": "end"}] * 2
    else:
        ways += [{"next": dice.choice(later)}] * 4 + [{"finish": "Stopped", "restartAt": dice.choice(later)}]
        step.pop("next", None)
        step |= {"next": dice.choice(later)} if dice.random() < 0.2 else {}
    chosen = [pattern for pattern in patterns if dice.random() < 0.3]
    step["transitions"] = [{"when": pattern, **dice.choice(ways)} for pattern in chosen]


def rename(spec, old, new):
    for step in (each for steps in lists_of(spec) for each in steps):
        for holder in (step, *step.get("transitions", [])):
            holder |= {key: new for key in ("name", "next", "restartAt") if holder.get(key) == old}
        if "after" in step:
            step["after"] = [new if each == old else each for each in step["after"]]


def random_edit(dice, spec):
    """A valid copy of the spec, with a step dropped, renamed, moved, rerouted or made no approval."""
    while True:
        edited = copy.deepcopy(spec)
        steps = dice.choice(lists_of(edited))
        step = steps[index := dice.randrange(len(steps))]
        match dice.choice(["drop", "rename", "move", "move", "route", "route", "route", "finally", "kind"]):
            case "drop":
                steps.remove(step)
            case "rename":
                rename(edited, step["name"], step["name"] + "x")
            case "move" if "after" in step:
                step["after"] = [each["name"] for each in dice.sample(steps, dice.randint(0, 1))]
            case "move":
                dice.choice(lists_of(edited)).insert(0, steps.pop(index))
            case "route":
                _route(dice, steps, index)
            case "finally" if "run" in step:
                edited["finally"].append({"name": steps.pop(index)["name"], "run": "app"})
            case "kind" if "split" not in step:
                step |= {"run": "app"} if step.pop("wait", None) else {"wait": step.pop("run") and ASK}
        if is_valid(edited):
            return edited
