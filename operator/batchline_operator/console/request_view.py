"""Turns what can be asked of a run into the JSON for its buttons and its restart dialog."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self, cast

from batchline.flow.results import Reason
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.step_status import FlowNodeStatus
from batchline_operator.console.resource_cache import ResourceCache
from batchline_operator.control.resource import Job, Run
from batchline_operator.control.restart.refusals import RESTARTABLE
from batchline_operator.remote.offered_requests import pending_requests, restart_offer
from batchline_operator.remote.outline import job_of_entry
from batchline_operator.remote.restart_preview import next_parameters, with_stored_jobs


def version_of(run: Run, target: Run | None) -> str:
    """Names what a restart's confirmation is for: the executions and the specs of the run and its target.

    The target is the run that the restart goes to, with any stored jobs in its spec.
    """
    return " ".join(
        f"{each.instance}/{each.status.execution or 1}/{each.spec.hash}" for each in (run, target) if each
    )


@dataclass(frozen=True)
class RunInCache:
    """A run with the objects around it."""

    run: Run
    chain: Run | None
    jobs: dict[str, Job]
    target: Run | None
    """The run that a restart goes to, with the spec that this would give it."""

    @classmethod
    def of(cls, run: Run, cache: ResourceCache) -> Self:
        chain = cast(Run | None, cache.resources.get(run.owner.uid)) if run.owner else None
        target = chain if run.owner else run
        return cls(
            run, chain, cache.jobs_of(run), target and with_stored_jobs(target, cache.resources.values())
        )

    def offers(self) -> dict[str, Any]:
        run, chain = self.run, self.chain
        restart, pending = restart_offer(run, self.target), pending_requests(run, chain)
        entry = chain.status.reached.get(run.owner.entry) if chain and run.owner else None
        return {
            "version": version_of(run, self.target),
            "chainInstance": chain and chain.instance,
            "isSkippedByChain": bool(entry and entry.reason is Reason.SKIPPED),
            "pending": pending,
            "canStop": not run.status.result or "restart" in pending,
            "canAbandon": run.status.phase in RESTARTABLE and not pending,
            "restart": restart and {"refusal": restart.refusal, "repeatsWork": restart.repeats_work},
        }

    def restart_form(self) -> dict[str, Any]:
        """The choices of the restart dialog. They are from the spec that a restart would run."""
        run = self.run if self.run.owner or self.target is None else self.target
        spec = run.spec.parsed
        return {
            "parameters": next_parameters(run),
            "choices": list(self._choices(run, spec)) if isinstance(spec, FlowSpec) else [],
        }

    def _choices(self, run: Run, spec: FlowSpec) -> Iterator[dict[str, Any]]:
        reached = run.status.reached
        # What an edit has removed may have to be skipped, to tell it from a step that was renamed.
        for name in dict.fromkeys([*spec.plan.nodes, *reached]):
            yield _choice(name, reached.get(name), is_gone=name not in spec.plan.nodes)
            template = spec.templates.get(name) if isinstance(spec, ChainSpec) else None
            if template and len(template.plan.nodes) > 1:
                job = job_of_entry(reached.get(name), self.jobs.get(name))
                steps = job.status.reached if job else {}
                yield from (_choice(f"{name}.{step}", steps.get(step)) for step in template.plan.nodes)


def _choice(name: str, status: FlowNodeStatus | None, *, is_gone: bool = False) -> dict[str, Any]:
    phase = status.model_dump(mode="json", include={"phase", "reason"}) if status else {}
    return {**phase, "name": name, "isGone": is_gone}
