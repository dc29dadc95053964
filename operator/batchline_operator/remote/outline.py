"""Builds a run's outline: a tree of its steps or jobs, reached or not, and the routes between them."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice

from batchline.flow.plan import END, ONWARD, Node, Plan, Transition
from batchline.flow.results import Phase, Reason
from batchline.flow.routing import route
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.job import JobTemplate
from batchline_operator.api.step_status import EntryStatus, FlowNodeStatus, StepStatus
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
    implied: bool = False
    """In a graph: whether a longer way leads to the same item, so that this edge changes no order."""


@dataclass
class OutlineItem:
    """A step, a split or a chain's entry. Its status is None if the run has not reached it."""

    name: str
    status: FlowNodeStatus | None
    edges: list[Edge] = field(default_factory=list)
    flows: dict[str, list[OutlineItem]] = field(default_factory=dict)
    steps: Outline | None = None
    """For a chain's entry, the outline of its job, if `job_of_entry` gives one."""
    progress: StepProgress = field(default_factory=StepProgress)
    after: Sequence[str] = ()
    """In a graph, the items that it comes after."""
    only_waits: bool = False
    """Whether it is a wait that runs nothing, and so has no joblog."""
    not_started: NotStarted | None = None
    """Why it has not started, if `after` or `parallelism` is the cause."""
    pool: str | None = None
    """The pool in which a step runs."""

    @property
    def inner(self) -> list[OutlineItem]:
        """The items of a split's flows, or the steps of an entry's job."""
        steps = [*self.steps.main, *self.steps.final] if self.steps else []
        return [*(each for flow in self.flows.values() for each in flow), *steps]

    @property
    def is_skipped(self) -> bool:
        return bool(self.status and self.status.reason is Reason.SKIPPED)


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

    def item(node: Node) -> OutlineItem:
        status = status_of(node.name)
        job = job_of_entry(status, jobs.get(node.name))
        found = OutlineItem(
            node.name,
            status,
            _edges(run, plan, node, reached),
            {flow: list(map(item, plan.flows[flow])) for flow in node.split},
            build_outline(job, {}) if job else None,
            after=node.after or (),
            only_waits=node.only_waits,
            not_started=unstarted.get(node.name),
            pool=pools.get(node.name),
        )
        return _skipped_if_all_in_it_is(_with_counts(found))

    # An edit to the spec may have removed steps that this execution ran.
    gone = [OutlineItem(name, status_of(name)) for name in reached if name not in plan.nodes]
    return Outline(run, [*map(item, plan.main), *gone], list(map(item, plan.finally_)))


def job_of_entry(entry: FlowNodeStatus | None, job: Job | None) -> Job | None:
    """The entry's job, if the entry's phase and result are that job's.

    A BatchJob keeps its old steps while its entry is skipped, cleared, or has yet to restart it.
    """
    if not (job and isinstance(entry, EntryStatus) and entry.phase) or entry.reason is Reason.SKIPPED:
        return None
    is_behind = job.status.phase and job.status.chain_execution != entry.execution
    return None if is_behind or job.status.chain_refusal else job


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


def _skipped_if_all_in_it_is(item: OutlineItem) -> OutlineItem:
    """The item, shown as skipped if it is a split or a job that has completed with only skipped steps."""
    reached = [each for each in item.inner if each.status]
    is_empty = reached and all(each.is_skipped for each in reached)
    if is_empty and item.status and item.status.phase is Phase.COMPLETED:
        item.status = item.status.with_changes(reason=Reason.SKIPPED)
    return item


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
        dependents = plan.dependents[node.name]
        further = set[str]().union(*map(plan.nodes_after, dependents))
        onward = (Edge("", name, None, goes_on and went_to(name), name in further) for name in dependents)
        return [*endings, *onward]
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
