"""The flow engine: given a plan and the results so far, says what runs next or how the run ended.

It serves jobs and chains. `routing.py` decides where one node leads, `splits.py` makes a split's result, and
`graphs.py` follows a list that uses `after`.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from batchline.flow import graphs, splits
from batchline.flow.graphs import Exit
from batchline.flow.outcome import Outcome
from batchline.flow.plan import END, Node, Plan
from batchline.flow.results import SEVERITY, Phase, Reason, Result, stopped, worst_end_code
from batchline.flow.routing import Route, route

SUCCESSES = ("COMPLETED", "0")
FAILURES_NAMED = 10
OUTSIDE_ONLY = stopped(
    Reason.REQUESTED, "The flow has come to it, but the restart's `only` does not name it. Restart to run it."
)


@dataclass(frozen=True)
class StopRequest:
    forced: bool = False
    late: bool = False
    """Whether the stop came when only `finally` was left. Such a stop must not cover up a failure."""


@dataclass(frozen=True)
class State:
    """What has happened so far in an execution. Nodes are given by name."""

    results: Mapping[str, Result]
    underway: Collection[str] = ()
    """The nodes that have started and have no result yet."""
    unroutable: Collection[str] = ()
    """The nodes whose failure no transition may catch, such as a failure at the deadline."""
    fired_stops: Collection[str] = ()
    """The nodes whose `finish: Stopped` has stopped the run once already, so that a restart goes on."""
    stop: StopRequest | None = None
    overdue: Result | None = None
    """The run's result if it has more to start. Set only once the deadline has passed."""
    parallelism: int | None = None
    """How many nodes may be under way, not counting those that only wait."""
    only: Collection[str] = ()
    """If there are any: the only nodes that may start, apart from waits. Coming to another stops the run."""


@dataclass(frozen=True)
class RunResult:
    """How a whole run ended."""

    result: Result
    node: str | None = None
    """The node that made the run fail or stop, if one did."""


@dataclass
class FlowPosition:
    """How far an execution has come through its plan."""

    due: list[str] = field(default_factory=list)
    """The nodes to start now."""
    judged: dict[str, Result] = field(default_factory=dict)
    """The results of the nodes passed, splits included, with the phases that their transitions give them."""
    open_splits: list[str] = field(default_factory=list)
    """The splits with a flow that has not ended."""
    handled: set[str] = field(default_factory=set)
    """The failed nodes that a transition has routed around. A restart lets their results stand."""
    passed_over: list[str] = field(default_factory=list)
    """The nodes of graphs that come after a `next: end` or a `finish`."""
    held_up: list[str] = field(default_factory=list)
    """The nodes of graphs that come after a failure or a stop."""
    result_before_finally: RunResult | None = None
    """The run's result without its `finally` nodes, once all other nodes have ended."""
    run_result: RunResult | None = None
    """The run's result, once `finally` has ended too."""


def evaluate(plan: Plan, state: State) -> FlowPosition:
    """Follow the plan from the top, as far as the results reach."""
    return _Evaluation(plan, state).run()


class _Evaluation:
    def __init__(self, plan: Plan, state: State) -> None:
        self._plan, self._state, self._position = plan, state, FlowPosition()

    def run(self) -> FlowPosition:
        position, outcome = self._position, self._evaluate_list(self._plan.main)
        if outcome is None:
            position.due = self._within_parallelism(position.due)
            return position
        position.result_before_finally = run_result = self._result_before_finally(outcome)
        for node in self._plan.finally_:
            if not self._evaluate_finally(node):
                return position
            result = position.judged.get(node.name)
            if result is None or result.phase is Phase.COMPLETED:
                continue
            if run_result.result.phase is Phase.COMPLETED:
                run_result = self._ended_by(result, node.name)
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

    def _within_parallelism(self, due: list[str]) -> list[str]:
        """The due nodes that there is room for. Those first in the spec go first."""
        nodes, limit = self._plan.nodes, self._state.parallelism
        if limit is None:
            return due
        room = max(0, limit - sum(not nodes[name].only_waits for name in self._state.underway))
        runners = {name for name in due if not nodes[name].only_waits}
        admitted = [name for name in nodes if name in runners][:room]
        return [name for name in due if name in admitted or name not in runners]

    def _evaluate_list(self, nodes: Sequence[Node]) -> Outcome | None:
        """Follow a list from its start. Returns None while a node in it is under way or due."""
        if nodes[0].after is not None:
            return self._evaluate_graph(nodes)
        left = self._leave(nodes[0], ())
        while left and left.next and left.next != END:
            left = self._leave(self._plan.nodes[left.next], left.outcome.handled)
        return left.outcome if left else None

    def _evaluate_graph(self, nodes: Sequence[Node]) -> Outcome | None:
        found, nested = graphs.follow(self._plan, nodes, self._leave), self._plan.with_nested_nodes
        self._position.passed_over += [each for name in found.passed_over for each in nested(name)]
        self._position.held_up += [each for name in found.held_up for each in nested(name)]
        return found.outcome

    def _leave(self, node: Node, handled: tuple[str, ...]) -> Exit | None:
        """Evaluate and route a node. `handled` has the failures that were routed around on the way to it."""
        outcome = self._evaluate_split(node) if node.split else self._evaluate_leaf(node)
        if outcome is None:
            return None
        handled += outcome.handled
        if outcome.finishes:
            return Exit(replace(outcome, handled=handled))
        fired = node.name in self._state.fired_stops
        routed = route(node, outcome.result, self._plan.following[node.name], stop_has_fired=fired)
        self._position.judged[node.name] = routed.judged
        if _handles_failure(routed):
            self._position.handled.update(outcome.failures)
            handled += outcome.failures
        if routed.finish:
            return Exit(self._finish(node, outcome, routed, handled), by_transition=bool(routed.transition))
        passed = replace(routed.judged, phase=Phase.COMPLETED)
        return Exit(Outcome(passed, node.name, handled=handled), routed.next)

    def _finish(self, node: Node, outcome: Outcome, routed: Route, handled: tuple[str, ...]) -> Outcome:
        assert routed.finish
        if routed.transition is None and routed.judged.phase is Phase.FAILED:
            return replace(outcome, result=routed.finish, handled=handled)
        if routed.transition and routed.finish.phase is Phase.FAILED:
            self._position.handled.difference_update(handled)
        return Outcome(routed.finish, node.name, finishes=True, handled=handled)

    def _evaluate_leaf(self, node: Node) -> Outcome | None:
        state, name = self._state, node.name
        if result := state.results.get(name):
            if name in state.unroutable:
                self._position.judged[name] = result
            return Outcome(result, name, finishes=name in state.unroutable, failures=(name,))
        if name in state.underway:
            return None
        if halt := (stopped(Reason.REQUESTED, "") if state.stop and not state.stop.late else state.overdue):
            return Outcome(halt, name, finishes=True)
        if state.only and name not in state.only and not node.only_waits:
            return Outcome(OUTSIDE_ONLY, name, finishes=True)
        self._position.due.append(name)
        return None

    def _evaluate_split(self, node: Node) -> Outcome | None:
        evaluated = [self._evaluate_list(self._plan.flows[flow]) for flow in node.split]
        outcomes = [outcome for outcome in evaluated if outcome]
        if len(outcomes) < len(evaluated):
            self._position.open_splits.append(node.name)
            return None
        nested, judged = self._plan.with_nested_nodes(node.name), self._position.judged
        combined = splits.combine_flows(
            node.name, outcomes, [judged[name] for name in nested if name in judged]
        )
        if combined.finishes and any(name in self._state.results for name in nested):
            judged[node.name] = combined.result
        return combined

    def _evaluate_finally(self, node: Node) -> bool:
        """Mark a `finally` node as due if need be, and return whether to go on to the next one.

        Each runs whatever the result of the one before. Only a forced stop skips them.
        """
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

    def _result_before_finally(self, outcome: Outcome) -> RunResult:
        stop, result = self._state.stop, outcome.result
        if stop and (not stop.late or result.phase is Phase.COMPLETED):
            return RunResult(self._stopped())
        if result.phase is not Phase.COMPLETED:
            return self._naming_all_failures(self._ended_by(result, outcome.node))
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

    def _failures(self) -> list[str]:
        """The unhandled failures, in the spec's order. A split counts only if nothing in it has failed."""
        plan, position = self._plan, self._position
        failed = {name for name, result in position.judged.items() if result.phase is Phase.FAILED}
        return [
            name
            for name in plan.nodes
            if name in failed and name not in position.handled
            if failed.isdisjoint(plan.with_nested_nodes(name)[1:])
        ]

    def _naming_all_failures(self, ended: RunResult) -> RunResult:
        """The result with a graph's failures listed first, unless it is itself the only one."""
        failures = self._failures() if self._plan.has_graph else []
        if not failures or (len(failures) == 1 and ended.node in self._plan.with_nested_nodes(failures[0])):
            return ended
        message = f"{describe_failures(self._plan, failures)} {ended.result.message}"
        return replace(ended, result=replace(ended.result, message=message))

    def _stopped(self) -> Result:
        judged = self._position.judged
        cut = [name for name in judged if judged[name].phase is not Phase.COMPLETED and judged[name].message]
        cut.sort(key=lambda name: SEVERITY.index(judged[name].phase))
        killed = any(result.reason is Reason.KILLED for result in judged.values())
        message = (
            prefix_with_node(self._plan, cut[0], judged[cut[0]].message) if cut else "A stop was requested."
        )
        return stopped(Reason.KILLED if killed else Reason.REQUESTED, message)

    def _ended_by(self, result: Result, name: str) -> RunResult:
        """The run's result when the named node has made it fail or stop."""
        end_code = (result.end_code or 1) if result.phase is Phase.FAILED else None
        message = prefix_with_node(self._plan, name, result.message)
        # A step can succeed and still end the run in this way, by a transition or by matching none.
        exit_status = result.phase.name if result.exit_status in SUCCESSES else result.exit_status
        return RunResult(Result(result.phase, end_code, exit_status, result.reason, message), name)

    def _worst_end_code(self) -> int:
        results = self._position.judged.values()
        return worst_end_code(result.end_code for result in results if result.phase is Phase.COMPLETED)


def _handles_failure(routed: Route) -> bool:
    """Whether a transition routes around a failure, so that a restart lets the failure stand.

    A transition that only stops the run does not, unless `restartAt` says where to go on.
    """
    transition = routed.transition
    if transition is None or routed.judged.phase is not Phase.FAILED:
        return False
    return transition.finish in (None, Phase.COMPLETED) or bool(transition.restart_at)


def describe_failures(plan: Plan, names: Sequence[str]) -> str:
    """A sentence that names the nodes that have failed."""
    if len(names) == 1:
        return f"{plan.noun.capitalize()} {names[0]} failed."
    more = f" and {len(names) - FAILURES_NAMED} more" if len(names) > FAILURES_NAMED else ""
    return f"{len(names)} {plan.noun}s failed: {', '.join(names[:FAILURES_NAMED])}{more}."


def prefix_with_node(plan: Plan, name: str, message: str) -> str:
    """Begin a message with the node that it is about, unless that is a job's only step."""
    return (
        message
        if len(plan.nodes) == 1 and plan.noun == "step"
        else f"{plan.noun.capitalize()} {name}: {message}"
    )
