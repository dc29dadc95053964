"""The function that a test runs in forked attempts, and the modules that took a context on import."""

from __future__ import annotations

import operator
import os
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from batchline.sdk.current import install
from batchline.sdk.testing.stand_ins import StandIn


class Application:
    """A function, or its name as in a job's `run`.

    A module with `job = batchline.context()` at its top has the stand-in that was current when the test
    imported it. Each attempt must have its own instead, or its work would be done where nothing compares it.
    """

    def __init__(self, function: Callable[..., object] | str) -> None:
        if not isinstance(function, str) and not callable(function):
            raise TypeError(f'The application must be a function or "module:function", not {function!r}')
        self.function = function
        variables = [
            (module, name, value)
            for module in list(sys.modules.values())
            if type(module) is ModuleType and module.__name__.partition(".")[0] != "batchline"
            for name, value in list(vars(module).items())
        ]
        self._contexts = [each for each in variables if type(each[2]) is StandIn]
        install(current := install(None))
        held = [current, *(job for _, _, job in self._contexts)]
        self._roots = {str(job._stands_for[0].root) for job in held if isinstance(job, StandIn)}
        self._paths = [each for each in variables if self._roots and self._root_of(each[2])]

    def load(self, job: StandIn) -> Callable[..., object]:
        """The function, ready to run under this context. It changes the application's modules."""
        if isinstance(self.function, str):
            module, _, name = self.function.partition(":")
            for each in {module, *(holder.__name__ for holder, _, _ in self._contexts + self._paths)}:
                sys.modules.pop(each, None)
                package, _, last = each.rpartition(".")
                getattr(sys.modules.get(package), "__dict__", {}).pop(last, None)
            function: Callable[..., object] = operator.attrgetter(name or "main")(import_module(module))
            return function
        # Not by importing them again, which would undo the test's patches.
        for holder, name, _ in self._contexts:
            setattr(holder, name, job)
        for holder, name, path in self._paths:
            rest = os.fspath(path).removeprefix(self._root_of(path) or "")
            setattr(holder, name, type(path)(f"{job._stands_for[0].root}{rest}"))
        return self.function

    def files_of_earlier_contexts(self) -> dict[Path, object]:
        """The size and time of each file in the folders of the contexts that modules hold."""
        paths = (path for root in self._roots for path in Path(root).rglob("*") if path.is_file())
        return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in paths}

    def _root_of(self, value: Any) -> str | None:
        text = str(value) if type(value) is str or issubclass(type(value), Path) else ""
        return next((root for root in self._roots if text.startswith(root + os.sep)), None)
