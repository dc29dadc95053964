"""Scripted runs whose attempts real runners carry out, and the parts of a run's page."""

from dataclasses import replace

from batchline_operator.local.audit_recorder import AuditRecorder
from tests.support import until


def show(console, scripted):
    """Store the run's audit trail, as the operator would, and put its objects in the stand-in cluster."""
    AuditRecorder(console.store.volume, "default", print).record(scripted.state)
    return console.cluster.show(scripted)


def start(console, task):
    return console.store.run(replace(task, is_last=True))


def carry_out(console, scripted):
    """Run each attempt of a ScriptedRun with a real runner, until the run has ended. Then show it."""
    while scripted.running:
        task = scripted.running[0]
        start(console, task).process.wait(240)
        stored = until(lambda task=task: console.store.inspect(task).result, "the attempt's result")
        scripted.wait(1).end(task, stored)
    return show(console, scripted)


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def row_of(page, name):
    """The row of a step or job in the timeline."""
    return card(page, "Timeline").get_by_role("row").filter(has=page.get_by_text(name, exact=True))


def box_of(page, name):
    """The box of a step or job in the graph."""
    graph = page.get_by_role("group", name="The flow")
    return graph.get_by_role("button").filter(has=page.get_by_text(name, exact=True))


def phase_of(page):
    return page.locator("#phase")
