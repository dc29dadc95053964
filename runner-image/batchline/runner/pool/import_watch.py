"""Notes what the preloaded modules ask for as they are imported: variables, arguments and other modules."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from batchline.runner.pool.import_inputs import ImportInputs
from batchline.system import linux

MARK = "BATCHLINE_PRELOADING"
"""A variable that is set only during the imports, by which a copy of the environment is recognised."""


class ImportWatch:
    def __init__(self, give_up: Callable[[str], object]) -> None:
        """`give_up` ends the process, before a module can act on an attempt that is not there."""
        self._give_up, self._inputs = give_up, ImportInputs()
        self._variables: set[str] = set()
        self._modules: set[str] = set()
        self._known = set(sys.modules)
        self._data: dict[bytes, bytes] = os.environ._data  # type: ignore[attr-defined]
        self._watched = _Variables(self._data, self)
        self._watched.update({os.fsencode(MARK): b""})
        _set_environment_data(self._watched)
        sys.argv = _Arguments(sys.argv[:1], self._inputs)
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        """Note a module, even one that is not found: a job's `source` might have it."""
        self._modules.add(name.partition(".")[0])

    def note_variable(self, name: str) -> None:
        # A module that goes through all the variables comes by ours too.
        if name.startswith("BATCHLINE_") and os.fsencode(name) not in self._watched:
            self._give_up(f"calls batchline.context(), or uses {name}, as it is imported")
        self._variables.add(name)

    def note_listing(self) -> None:
        self._inputs.lists_variables = True

    def hazard(self) -> str | None:
        """What the imports have kept that would be out of date in every attempt, if anything."""
        if self._inputs.lists_variables:
            gc.collect()
            if any(type(each) is dict and MARK in each for each in gc.get_referents(*gc.get_objects())):
                return "keeps a copy of the environment"
        return None

    def close(self) -> ImportInputs:
        sys.meta_path[:] = [each for each in sys.meta_path if each is not self]
        self._data.clear()
        self._data.update(self._watched.items())
        _set_environment_data(self._data)
        os.environ.pop(MARK, None)
        inputs = self._inputs
        # A finder that is ahead of this one may have found a module.
        inputs.variables, inputs.modules = (
            sorted(self._variables),
            sorted(self._modules | self._new_modules()),
        )
        code = (each.path for each in linux.mappings(os.getpid(), " /") if b"x" in each.access)
        inputs.libraries = sorted({path for path in code if path.startswith("/")})
        return inputs

    def _new_modules(self) -> set[str]:
        return {name.partition(".")[0] for name in sys.modules.keys() - self._known}


def _set_environment_data(data: dict[bytes, bytes]) -> None:
    os.environ._data = os.environb._data = data  # type: ignore[attr-defined]


class _Variables(dict[bytes, bytes]):
    """The contents of `os.environ`. To set a variable counts as a use, since the job's value would lose."""

    def __init__(self, data: dict[bytes, bytes], watch: ImportWatch) -> None:
        super().__init__(data)
        self._watch = watch

    def __getitem__(self, name: bytes) -> bytes:
        self._watch.note_variable(os.fsdecode(name))
        return super().__getitem__(name)

    def __setitem__(self, name: bytes, value: bytes) -> None:
        self._watch.note_variable(os.fsdecode(name))
        super().__setitem__(name, value)

    def __iter__(self) -> Iterator[bytes]:
        self._watch.note_listing()
        return super().__iter__()


class _Arguments(list[str]):
    """`sys.argv`. It stays in place, since a module may hold it. Many read only the program's name."""

    def __init__(self, words: list[str], inputs: ImportInputs) -> None:
        super().__init__(words)
        self._inputs = inputs

    def __getitem__(self, index: Any) -> Any:
        self._inputs.reads_arguments |= index != 0
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[str]:
        self._inputs.reads_arguments = True
        return super().__iter__()

    def __contains__(self, word: object) -> bool:
        self._inputs.reads_arguments = True
        return super().__contains__(word)

    def __len__(self) -> int:
        self._inputs.reads_arguments = True
        return super().__len__()

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self[:],)  # `multiprocessing` sends it to the children that it spawns.
