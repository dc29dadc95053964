"""Chooses which of a file's objects `batchline run` and `batchline submit` start."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from batchline.flow.checks import suggestion
from batchline_operator.api.kinds import POOL, QUEUE, SCHEDULE
from batchline_operator.api.validation import InvalidError
from batchline_operator.manifest_files.documents import Document
from batchline_operator.manifest_files.object_checks import is_batchline_object, namespace_of

NAMES_SHOWN = 20


def to_submit(found: Sequence[Document]) -> Document:
    """The file's one BatchJob or BatchChain. Raises InvalidError unless there is exactly one."""
    runs, schedules = _runs_and_schedules(found)
    if schedules and not runs:
        listed = _listed([plain_name(each) for each in schedules])
        start = f"--from {listed}`" if len(schedules) == 1 else f"--from NAME`, where NAME is one of {listed}"
        raise InvalidError(
            [f"it holds a BatchSchedule; apply it with kubectl, and then use `batchline submit {start}"]
        )
    if len(runs) != 1:
        raise InvalidError([f"it must hold one BatchJob or BatchChain, but holds {len(runs)}"])
    return runs[0]


def to_run(found: Sequence[Document], wanted: str | None) -> Document:
    """The job, chain or schedule with this NAME or KIND/NAME. Raises InvalidError unless there is one.

    With no name it is the file's job or chain, or else its schedule that has times, or else its schedule
    that no `jobFrom` names.
    """
    runs, schedules = _runs_and_schedules(found)
    every = [*runs, *schedules]
    if not every:
        raise InvalidError(["it holds no BatchJob, BatchChain or BatchSchedule"])
    if wanted is None:
        stored = {name for each in schedules for name in _stored_jobs(each)}
        timed = [each for each in schedules if "schedule" in _mapping(each.get("spec"))]
        chosen = runs or timed or [each for each in schedules if plain_name(each) not in stored] or schedules
    else:
        chosen = [each for each in every if wanted in (plain_name(each), _reference(each))]
    if not chosen:
        names = [plain_name(each) for each in every]
        hint = suggestion(wanted or "", names) or f"; it has {_listed(names)}"
        raise InvalidError([f"it has no job, chain or schedule {wanted}{hint}"])
    if len(chosen) > 1:
        listed = _listed([_reference(each) for each in chosen])
        raise InvalidError(
            [f"it holds {len(chosen)} that could be run; after the file, name one of {listed}"]
        )
    return chosen[0]


def plain_name(document: Document) -> str:
    """The document's metadata.name, which may not have been checked. Empty if it has none."""
    return str(_mapping(document.get("metadata")).get("name", ""))


def by_name(found: Iterable[Document], kind: str) -> dict[tuple[str, str], Document]:
    """One kind's documents, by namespace and name. As with `kubectl apply`, the last of a name counts."""
    return {(namespace_of(each), plain_name(each)): each for each in found if each["kind"] == kind}


def _runs_and_schedules(found: Sequence[Document]) -> tuple[list[Document], list[Document]]:
    ours = [
        each for each in found if is_batchline_object(each) and each["kind"] not in (QUEUE.name, POOL.name)
    ]
    return (
        [each for each in ours if each["kind"] != SCHEDULE.name],
        [each for each in ours if each["kind"] == SCHEDULE.name],
    )


def _stored_jobs(value: object) -> set[str]:
    """The values of every `jobFrom` in a document that may not have been checked."""
    if isinstance(value, dict):
        own = {str(value["jobFrom"])} if "jobFrom" in value else set()
        return own | _stored_jobs(list(value.values()))
    return set().union(*map(_stored_jobs, value)) if isinstance(value, list) else set()


def _reference(document: Document) -> str:
    return f"{document['kind'].lower().removeprefix('batch')}/{plain_name(document)}"


def _mapping(value: object) -> Document:
    return value if isinstance(value, dict) else {}


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:NAMES_SHOWN]) + (", ..." if len(names) > NAMES_SHOWN else "")
