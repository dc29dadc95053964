"""Finds and removes what one namespace has on the volume: executions' joblogs, and instances' records."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from batchline.volume import layout
from batchline.volume.layout import JOBLOG
from batchline_operator.server.reading.tree import Omissions, Tree, UnreadableError, names_in
from batchline_operator.store import labels

PART = re.compile(r"(?:(.*)/)?part\.(\d+)\.log")
# A chain's jobs have at least this much of its name at the start of theirs.
SHARED_PREFIX = 24
INSTANCE_SUFFIX = re.compile(r"-[0-9a-f]{8}$")
DAY_SECONDS = 86400


def day_of(seconds: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))


def folder_of(joblog: str) -> str:
    if not re.fullmatch(JOBLOG, joblog):
        raise ValueError(f"{joblog!r} is not the path of an execution")
    return "/".join(["joblogs", *names_in(joblog)])


class UnlabelledError(Exception):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"An execution of a job named {name} has lost its {labels.NAME}, "
            "so there is no telling which namespace it belongs to."
        )


class Catalogue:
    """One namespace's folders. Namespaces may share an export, so each uses only those with its label."""

    def __init__(self, tree: Tree, namespace: str, claim: str) -> None:
        self._tree, self._namespace, self._claim = tree, namespace, claim

    def executions(
        self, name: str = "", quiet_since: float | None = None, *, unlabelled: bool = False
    ) -> list[dict[str, Any]]:
        """List the executions of the job, chain, instance or application with this name.

        `quiet_since` leaves out those written to since then. `unlabelled` adds the job's executions that have
        lost their label. An unreadable folder, or an unlabelled one that may be this namespace's, hides no
        other. But if a name then matches nothing, that is an error and not an empty list.
        """
        before = "9" if quiet_since is None else day_of(quiet_since + DAY_SECONDS)
        found, errors = [], list[Exception]()
        for match in self._execution_folders(name, before, errors):
            joblog, instance = match[0], match[1]
            with _collecting(errors):
                label = self._any_label(f"joblogs/{joblog}")
                names = ("", joblog.partition("/")[0], instance, *map(label.get, ("job", "chain", "work")))
                if label:
                    wanted = label.get("namespace") == self._namespace and name in names
                elif wanted := unlabelled and INSTANCE_SUFFIX.sub("", instance) == name:
                    if (owner := self._owner(joblog)) is None:
                        errors.append(UnlabelledError(name))
                    wanted = owner == self._namespace
                if wanted and (quiet_since is None or self._is_quiet(joblog, quiet_since)):
                    found.append(
                        {**label, "joblog": joblog, "instance": instance, "execution": int(match[2])}
                    )
        if name and errors and not found:
            raise errors[0]
        return found

    def _execution_folders(self, name: str, before: str, errors: list[Exception]) -> Iterator[re.Match[str]]:
        def folders(path: str) -> list[str]:
            with _collecting(errors):
                return self._tree.folders(f"joblogs/{path}")
            return []

        prefix = f"instance.{INSTANCE_SUFFIX.sub('', name)[:SHARED_PREFIX]}".replace(".", "-")
        for application in self._tree.folders("joblogs"):
            for day in filter(before.__gt__, folders(application)):
                for instance in folders(f"{application}/{day}"):
                    if name == application or instance.replace(".", "-").startswith(prefix):
                        path = f"{application}/{day}/{instance}"
                        yield from filter(None, (re.fullmatch(JOBLOG, f"{path}/{n}") for n in folders(path)))

    def own_folder(self, joblog: str) -> str:
        """The folder of one of this namespace's joblogs. Every read of a joblog goes through here.

        Another namespace's joblog raises the same error as a missing one.
        """
        folder = folder_of(joblog)
        if self._owner(joblog) != self._namespace:
            raise FileNotFoundError(f"{self._namespace} has no joblog {joblog}")
        with self._tree.folder(folder):
            return folder

    def has_records(self, instance: str) -> bool:
        return len(names_in(instance)) == 1 and bool(self._label(f"state/{instance}"))

    def parts(self, folder: str, omissions: Omissions) -> dict[str, list[int]]:
        """The sizes of each branch's parts."""
        sizes = dict[str, dict[int, int]]()
        for found in self._tree.files(folder, omissions, skip=layout.PRINT_FILES):
            if part := PART.fullmatch(found.path):
                sizes.setdefault(part[1] or "", {})[int(part[2])] = found.stats.st_size
        return {branch: [size for _, size in sorted(sizes[branch].items())] for branch in sorted(sizes)}

    def _is_quiet(self, joblog: str, since: float) -> bool:
        return all(found.stats.st_mtime < since for found in self._tree.files(folder_of(joblog), Omissions()))

    def _owner(self, joblog: str) -> str | None:
        """The namespace in an execution's label or, if that is lost, in another label of its instance."""

        def folders() -> Iterator[str]:
            yield (folder := folder_of(joblog))
            instance = folder.rpartition("/")[0]
            yield f"state/{instance.rpartition('/')[2].removeprefix('instance.')}"
            yield from (f"{instance}/{name}" for name in self._tree.folders(instance))

        return next(filter(None, (self._any_label(each).get("namespace") for each in folders())), None)

    def instances(self) -> dict[str, str]:
        """Map each instance that has records on this claim to the instance whose work folder it uses."""
        found = {}
        for name in self._tree.folders("state"):
            with suppress(UnreadableError):  # That instance stays, and the others are removed when due.
                if label := self._own_label(name):
                    found[name] = label.get("work", name)
        return found

    def purge(self, joblog: str) -> None:
        """Remove an execution's joblog and print files, if they are this namespace's."""
        folder = folder_of(joblog)
        if self._label(folder):
            self._tree.remove(folder, last=labels.NAME)
            self._tree.remove_if_empty(folder.rpartition("/")[0])

    def remove_instance(self, instance: str) -> None:
        """Remove an instance's records and its work folder, if they are this claim's."""
        (name,) = names_in(instance)
        if label := self._own_label(name):
            (work,) = names_in(label.get("work", name))
            self._tree.remove(f"work/{work}")
            self._tree.remove(f"state/{name}", last=labels.NAME)

    def remove_empty_days(self) -> None:
        """Remove the empty folders of past days, once no job could still begin in them."""
        before = day_of(time.time() - 2 * DAY_SECONDS)
        for application in self._tree.folders("joblogs"):
            with suppress(UnreadableError):
                for day in filter(before.__gt__, self._tree.folders(f"joblogs/{application}")):
                    self._tree.remove_if_empty(f"joblogs/{application}/{day}")

    def usage(self) -> dict[str, int]:
        stats = os.statvfs(self._tree.root)
        used = stats.f_blocks - stats.f_bfree
        return {
            "usedBytes": used * stats.f_frsize,
            "bytes": (used + stats.f_bavail) * stats.f_frsize,
            "usedInodes": stats.f_files - stats.f_ffree,
            "inodes": stats.f_files,
        }

    def _own_label(self, instance: str) -> dict[str, str]:
        """An instance's label if it names this claim, or else an empty one.

        Another cluster may have a namespace of the same name, whose live jobs would look deleted here.
        """
        label = self._label(f"state/{instance}")
        return label if label.get("claim") == self._claim else {}

    def _label(self, folder: str) -> dict[str, str]:
        label = self._any_label(folder)
        return label if label.get("namespace") == self._namespace else {}

    def _any_label(self, folder: str) -> dict[str, str]:
        return labels.parse(self._tree.head(f"{folder}/{labels.NAME}", labels.BYTES))


@contextmanager
def _collecting(errors: list[Exception]) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        errors.append(error)
