"""The flow engine: what runs next, given a plan and the results so far. It serves jobs and chains."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from batchline.flow.plan import END, Node, Plan
from batchline.flow.results import Phase, Reason, Result, common_exit_status, stopped, worst_end_code
from batchline.flow.routing import Route, route

SEVERITY = (Phase.FAILED, Phase.STOPPED, Phase.COMPLETED)
SUCCESSES = ("COMPLETED", "0")


@dataclass(frozen=True)
class StopRequest:
    forced: bool = False
    late: bool = False
    """It came when only `finally` was left, so it must not cover up a failure."""


@dataclass(frozen=True)
class State:
    results: Mapping[str, Result]
    underway: Collection[str] = ()
    unroutable: Collection[str] = ()
    """Failures that no transition may catch, such as one at the deadline."""
    fired_stops: Collection[str] = ()
    stop: StopRequest | None = None
    overdue: Result | None = None
    """Once the deadline has passed: how the run ends if it has more to start."""


@dataclass(frozen=True)
class RunResult:
    result: Result
    node: str | None = None
    """The one that ended the run in this way."""


@dataclass
class FlowPosition:
    due: list[str] = field(default_factory=list)
    """Nodes to start now."""
    judged: dict[str, Result] = field(default_factory=dict)
    """The nodes passed, splits included, with the phases that their transitions give them."""
    open_splits: list[str] = field(default_factory=list)
    handled: set[str] = field(default_factory=set)
    """Failures that the flow has gone around, which a restart lets stand."""
    result_before_finally: RunResult | None = None
    """How the run ended but for `finally`."""
    run_result: RunResult | None = None


@dataclass(frozen=True)
class _Outcome:
    """How a node or a list ended."""

    result: Result
    node: str
    finishes: bool = False
    """It ends the whole run, whatever surrounds it. A mere failure can still be caught by its split."""
    failures: tuple[str, ...] = ()
    detours: tuple[str, ...] = ()
    """Failures that were gone around on the way here."""


def evaluate(plan: Plan, state: State) -> FlowPosition:
    """Follow the plan from the top, as far as the results reach."""
    return _Evaluation(plan, state).run()


class _Evaluation:
    def __init__(self, plan: Plan, state: State) -> None:
        self._plan, self._state, self._position = plan, state, FlowPosition()

    def run(self) -> FlowPosition:
        position, outcome = self._position, self._list(self._plan.main)
        if outcome is None:
            return position
        position.result_before_finally = run_result = self._verdict(outcome)
        for node in self._plan.finally_:
            if not self._finally(node):
                return position
            result = position.judged.get(node.name)
            if result is None or result.phase is Phase.COMPLETED:
                continue
            if run_result.result.phase is Phase.COMPLETED:
                run_result = self._blame(result, node.name)
            else:
                run_result = replace(
                    run_result,
                    result=run_result.result.noting(prefix_with_node(self._plan, node.name, result.message)),
                )
        if run_result.result.phase is Phase.COMPLETED:
            run_result = replace(
                run_result, result=replace(run_result.result, end_code=self._worst_end_code())
            )
        position.run_result = run_result
        return position

    def _list(self, nodes: Sequence[Node]) -> _Outcome | None:
        """None while anything in it is under way or due."""
        node, detours = nodes[0], tuple[str, ...]()
        while True:
            outcome = self._split(node) if node.split else self._leaf(node)
            if outcome is None:
                return None
            detours += outcome.detours
            if outcome.finishes:
                return replace(outcome, detours=detours)
            fired = node.name in self._state.fired_stops
            way = route(node, outcome.result, self._plan.following[node.name], stop_has_fired=fired)
            self._position.judged[node.name] = way.judged
            if _goes_around(way):
                self._position.handled.update(outcome.failures)
                detours += outcome.failures
            if way.finish:
                return self._finish(node, outcome, way, detours)
            if way.next == END:
                return _Outcome(replace(way.judged, phase=Phase.COMPLETED), node.name, detours=detours)
            node = self._plan.nodes[way.next or ""]

    def _finish(self, node: Node, outcome: _Outcome, way: Route, detours: tuple[str, ...]) -> _Outcome:
        assert way.finish
        if way.transition is None and way.judged.phase is Phase.FAILED:
            return replace(outcome, result=way.finish, detours=detours)
        if way.transition and way.finish.phase is Phase.FAILED:
            self._position.handled.difference_update(detours)
        return _Outcome(way.finish, node.name, finishes=True, detours=detours)

    def _leaf(self, node: Node) -> _Outcome | None:
        state, name = self._state, node.name
        if result := state.results.get(name):
            if name in state.unroutable:
                self._position.judged[name] = result
            return _Outcome(result, name, finishes=name in state.unroutable, failures=(name,))
        if name in state.underway:
            return None
        if halt := (stopped(Reason.REQUESTED, "") if state.stop and not state.stop.late else state.overdue):
            return _Outcome(halt, name, finishes=True)
        self._position.due.append(name)
        return None

    def _split(self, node: Node) -> _Outcome | None:
        walked = [self._list(self._plan.flows[flow]) for flow in node.split]
        outcomes = [outcome for outcome in walked if outcome]
        if len(outcomes) < len(walked):
            self._position.open_splits.append(node.name)
            return None
        detours = tuple(name for outcome in outcomes for name in outcome.detours)
        endings = [outcome for outcome in outcomes if outcome.finishes or outcome.failures]
        inside = self._plan.with_nested_nodes(node.name)
        if not endings:
            exit_status = common_exit_status(outcome.result.exit_status for outcome in outcomes)
            result = Result(Phase.COMPLETED, self._worst_end_code(inside), exit_status)
            return _Outcome(result, node.name, detours=detours)
        decisive = min(endings, key=lambda outcome: SEVERITY.index(outcome.result.phase))
        finishes = any(outcome.finishes for outcome in endings)
        if finishes and any(name in self._state.results for name in inside):
            self._position.judged[node.name] = decisive.result
        failures = tuple(name for outcome in endings for name in outcome.failures)
        return _Outcome(decisive.result, decisive.node, finishes, failures, detours)

    def _finally(self, node: Node) -> bool:
        """Tell whether the node is behind us. Each runs whatever became of the one before."""
        state = self._state
        if result := state.results.get(node.name):
            self._position.judged[node.name] = result
            return True
        if node.name in state.underway:
            return False
        if state.stop and state.stop.forced:
            return True
        self._position.due.append(node.name)
        return False

    def _verdict(self, outcome: _Outcome) -> RunResult:
        stop, result = self._state.stop, outcome.result
        if stop and (not stop.late or result.phase is Phase.COMPLETED):
            return RunResult(self._stopped())
        if result.phase is not Phase.COMPLETED:
            return self._blame(result, outcome.node)
        notes = [
            prefix_with_node(
                self._plan,
                name,
                f"It failed, and the flow went on. {each.message}" if failed else each.message,
            )
            for name, each in self._position.judged.items()
            if (failed := each.phase is Phase.FAILED) or (each.message and each.reason is None)
        ]
        return RunResult(
            Result(Phase.COMPLETED, self._worst_end_code(), result.exit_status, None, " ".join(notes))
        )

    def _stopped(self) -> Result:
        judged = self._position.judged
        cut = [name for name in judged if judged[name].phase is not Phase.COMPLETED and judged[name].message]
        cut.sort(key=lambda name: SEVERITY.index(judged[name].phase))
        killed = any(result.reason is Reason.KILLED for result in judged.values())
        message = (
            prefix_with_node(self._plan, cut[0], judged[cut[0]].message) if cut else "A stop was requested."
        )
        return stopped(Reason.KILLED if killed else Reason.REQUESTED, message)

    def _blame(self, result: Result, name: str) -> RunResult:
        end_code = (result.end_code or 1) if result.phase is Phase.FAILED else None
        message = prefix_with_node(self._plan, name, result.message)
        # A step can succeed and still end the run in this way, by a transition or by matching none.
        exit_status = result.phase.name if result.exit_status in SUCCESSES else result.exit_status
        return RunResult(Result(result.phase, end_code, exit_status, result.reason, message), name)

    def _worst_end_code(self, names: Collection[str] | None = None) -> int:
        judged = self._position.judged
        results = [judged[name] for name in judged if names is None or name in names]
        return worst_end_code(result.end_code for result in results if result.phase is Phase.COMPLETED)


def _goes_around(way: Route) -> bool:
    """A failure that only pauses the run is not gone around, unless `restartAt` says where to go on."""
    transition = way.transition
    if transition is None or way.judged.phase is not Phase.FAILED:
        return False
    return bool(transition.next or transition.restart_at or transition.finish is Phase.COMPLETED)


def prefix_with_node(plan: Plan, name: str, message: str) -> str:
    """Say which node a message is about, unless a job has only the one."""
    return (
        message
        if len(plan.nodes) == 1 and plan.noun == "step"
        else f"{plan.noun.capitalize()} {name}: {message}"
    )
