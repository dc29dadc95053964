"""The base classes of the readers and writers that `batchline.process` takes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Unreadable:
    """What a reader yields in place of a bad item that it can read past.

    `process` skips the item if `skip` covers the error, and otherwise raises the error.
    """

    error: Exception
    """What is wrong with the item."""
    raw: object = None
    """The item as it was found, such as its line of text, for the rejects file."""


class CommitRefusedError(Exception):
    """Raise this from `Writer.commit` if the target refused the items and certainly committed nothing.

    `process` treats `error` as if `write` had raised it, so `retry` and `skip` apply. A deferred constraint
    fails in this way.
    """

    def __init__(self, error: Exception) -> None:
        super().__init__(str(error))
        self.error = error


class ReaderOrWriter:
    """What readers and writers have in common."""

    @property
    def name(self) -> str:
        """The name of the input or output, such as a path.

        By default it is the class's name. A loop resumes only if its reader and writer have the same names as
        before.
        """
        return type(self).__name__

    def close(self) -> None:
        """Release any resources. Called when the loop ends, even after an error or without an `open`."""


class Reader(ReaderOrWriter, ABC):
    """The base class for an input of `batchline.process` that can resume from a saved position.

    Implement `open` and `position`. The other methods are optional.
    """

    @abstractmethod
    def open(self, position: Any) -> Iterable[Any]:
        """Return the items that follow a position from `position()`, or all items if it is None.

        For a bad item that can be read past, yield an `Unreadable`.
        """

    @abstractmethod
    def position(self) -> Any:
        """Return a JSON value that says where the last item yielded ends.

        Each commit saves it. It is also called before the first item.
        """

    def verify(self, position: Any) -> None:
        """Raise if the input has changed. Called in place of `open` if an earlier attempt read to the end."""

    def after_last_commit(self) -> None:
        """Do any final work, once every item has been committed.

        If the step dies before this call, the next attempt calls `verify` instead.
        """

    def _reading_connections(self) -> int:
        """How many network connections the reader holds only for reading. They are not side effects."""
        return 0

    def where(self) -> object:
        """Return where a person would find the last item yielded, such as its line number.

        It is called for every item, and appears in error messages and the rejects file.
        """
        return None

    def fraction(self) -> float | None:
        """Return how much of the input has been read, from 0 to 1, or None if that is unknown.

        It is called at each commit, for progress bars.
        """
        return None

    def duplicate(self) -> Reader | None:
        """Return a second, unopened reader of the same items.

        Implement this if `position` is slow. It is called before `open`. Without a second reader, a loop that
        may skip items as it writes them calls `position` after every item.
        """
        return None


class Writer(ReaderOrWriter, ABC):
    """The base class for an output of `batchline.process`.

    Only `write` is required. With `commit`, `rollback` and an `open` that undoes uncommitted writes, each
    item is written exactly once. Without them, a crash or a retry can repeat the current chunk.
    """

    def open(self, state: Any) -> None:
        """Prepare to write, and undo anything that was written after `state`.

        `state` is what the last `commit` returned, or None at the start.
        """

    @abstractmethod
    def write(self, items: list[Any]) -> object:
        """Write the items.

        It may be called several times before a commit. If it returns a coroutine or a future, `process` waits
        for that.
        """

    def verify(self, state: Any) -> None:
        """Raise if the output has been lost. Called in place of `open` if an earlier attempt finished it."""

    def rollback(self) -> None:
        """Undo everything written since the last commit.

        `process` needs this to find the item to skip when writing a chunk of several items fails.
        """

    def commit(self, progress: Mapping[str, Any]) -> Any:
        """Make what was written durable, and return a JSON value to pass to `open` on a resume.

        A writer with transactions can store `progress` in the same transaction, and return it from `recover`.
        Raise `CommitRefusedError` if the items were refused and nothing was committed.
        """

    def only_file(self) -> str | None:
        """Return the path of the one file that gets everything written, or None if there is no such file.

        If the file is in the pod's copy of `work_dir`, several chunks may then be published together.
        """
        return None

    def recover(self, key: str, rank: int) -> Mapping[str, Any] | None:
        """Return the `progress` that `commit` last stored under this key, or None.

        Implement this only in a writer with transactions. Its progress then overrides the step's checkpoint.
        `rank` grows with each attempt: refuse to commit once a higher rank has been seen for the key.
        """
        return None


def is_built_in(writer: Writer) -> bool:
    """Whether the writer's `write` is Batchline's, so that no application code handles the items."""
    return not isinstance(writer, FunctionWriter) and type(writer).write.__module__.startswith("batchline.")


class FunctionWriter(Writer):
    """Wraps a function that is passed as the writer. The class's name is stored in checkpoints."""

    def __init__(self, function: Callable[[list[Any]], object]) -> None:
        self._function = function

    def write(self, items: list[Any]) -> Any:
        return self._function(items)
