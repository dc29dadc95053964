"""Builds a run's outline: a tree of its steps or jobs, reached or not, and the routes between them."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice

from batchline.flow.plan import END, ONWARD, Node, Plan, Transition
from batchline.flow.results import Phase
from batchline.flow.routing import route
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.job import JobTemplate
from batchline_operator.api.status import FlowNodeStatus, StepStatus
from batchline_operator.control import step_progress
from batchline_operator.control.flow_status import is_refused_approval
from batchline_operator.control.resource import Job, Run
from batchline_operator.control.step_progress import StepProgress
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.remote.not_started import NotStarted, explain
from batchline_operator.remote.session import Session

PROGRESS_SECONDS = 3


@dataclass(frozen=True)
class Edge:
    """A route from an item to the next one, or to the run's end. `taken` is whether the run followed it."""

    label: str
    to: str | None
    finish: Phase | None
    taken: bool


@dataclass
class OutlineItem:
    """A step, a split or a chain's entry. Its status is None if the run has not reached it."""

    name: str
    status: FlowNodeStatus | None
    edges: list[Edge] = field(default_factory=list)
    flows: dict[str, list[OutlineItem]] = field(default_factory=dict)
    steps: Outline | None = None
    """For a chain's entry, the outline of its job."""
    progress: StepProgress = field(default_factory=StepProgress)
    after: Sequence[str] = ()
    """In a graph, the items that it comes after."""
    only_waits: bool = False
    """Whether it is a wait that runs nothing, and so has no joblog."""
    not_started: NotStarted | None = None
    """Why it has not started, if `after` or `parallelism` is the cause."""
    pool: str | None = None
    """The pool in which a step runs."""


@dataclass
class Outline:
    """The items of a run's main flow and of its `finally`."""

    run: Run
    main: list[OutlineItem]
    final: list[OutlineItem]

    def walk(self) -> Iterator[tuple[Run, OutlineItem]]:
        """Yield every item with its run, including those in splits and in a chain's jobs."""
        waiting = [*self.main, *self.final]
        for item in waiting:
            yield self.run, item
            waiting += [inner for flow in item.flows.values() for inner in flow]
            yield from item.steps.walk() if item.steps else ()


def build_outline(run: Run, jobs: Mapping[str, Job]) -> Outline:
    """The outline of a run. For a chain, `jobs` has its jobs by entry name."""
    spec, reached = run.spec.parsed, run.status.reached
    plan = spec.plan if isinstance(spec, FlowSpec) else Plan([])
    unstarted = explain(run.status, spec) if isinstance(spec, FlowSpec) else {}
    # After an edit, the spec no longer says where the steps ran.
    is_as_run = run.status.work_hash in (None, run.spec.work_hash)
    pools = spec.pools if isinstance(spec, JobTemplate) and is_as_run else {}

    def status_of(name: str) -> FlowNodeStatus | None:
        """None also for what has only an earlier execution's result, and is now held up or passed over."""
        is_blocked = name in unstarted and unstarted[name].state
        return reached[name] if name in reached and reached[name].phase and not is_blocked else None

    def items(nodes: Sequence[Node]) -> list[OutlineItem]:
        return [
            _with_counts(
                OutlineItem(
                    node.name,
                    status_of(node.name),
                    _edges(run, plan, node, reached),
                    {flow: items(plan.flows[flow]) for flow in node.split},
                    build_outline(jobs[node.name], {}) if node.name in jobs else None,
                    after=node.after or (),
                    only_waits=node.only_waits,
                    not_started=unstarted.get(node.name),
                    pool=pools.get(node.name),
                )
            )
            for node in nodes
        ]

    # An edit to the spec may have removed steps that this execution ran.
    gone = [OutlineItem(name, status) for name, status in reached.items() if name not in plan.nodes]
    return Outline(run, items(plan.main) + gone, items(plan.finally_))


async def add_progress(session: Session, run_outline: Outline) -> None:
    """Add how far running steps have come, and how fast, if the store server can be reached."""
    running = [
        (item, step, questions)
        for run, item in run_outline.walk()
        if isinstance(step := item.status, StepStatus) and not item.flows
        if (questions := step_progress.questions(run.instance, step))
    ]
    if not running:
        return
    with suppress(ServerError, TimeoutError):
        async with asyncio.timeout(PROGRESS_SECONDS):
            asked = [each for _, _, questions in running for each in questions]
            answers = iter(await session.servers[run_outline.run.namespace].post("progress", asked))
        for item, step, questions in running:
            own = list(islice(answers, len(questions)))
            item.progress = step_progress.of_step(step, own, datetime.now(UTC))


def _with_counts(item: OutlineItem) -> OutlineItem:
    if isinstance(item.status, StepStatus):
        item.progress = step_progress.of_step(item.status, [], datetime.now(UTC))
    return item


def _edges(run: Run, plan: Plan, node: Node, reached: Mapping[str, FlowNodeStatus]) -> list[Edge]:
    following, status = plan.following[node.name], reached.get(node.name)
    result = status.result if status and not status.again else None
    if node.name in plan.finally_names:
        return [Edge("", following, None, result is not None)]
    is_routed = not (node.is_approval and is_refused_approval(status, plan))
    way = route(node, result, following) if result and is_routed else None

    def went_to(target: str | None) -> bool:
        onward = reached.get(target or END)
        return target in (None, END) or bool(onward and onward.phase and not onward.again)

    if node.after is not None:
        goes_on = bool(way and (way.next == ONWARD or node.name in run.status.fired_stops))
        endings = [
            Edge(_label(each), each.next, each.finish, bool(way and way.transition is each))
            for each in node.transitions
            if each.next or each.finish
        ]
        return [
            *endings,
            *(Edge("", name, None, goes_on and went_to(name)) for name in plan.dependents[node.name]),
        ]
    edges = [
        Edge(
            _label(each), each.next, each.finish, bool(way and way.transition is each and went_to(each.next))
        )
        for each in node.transitions
    ]
    if node.next or not node.routes_by_result:
        target = node.next or following
        resumed = node.name in run.status.fired_stops
        default_taken = bool(
            way and (resumed or (way.transition is None and way.next == target)) and went_to(target)
        )
        edges.append(Edge("", target, None, default_taken))
    return edges


def _label(transition: Transition) -> str:
    return transition.when if transition.when is not None else f"code {transition.when_end_code}"
