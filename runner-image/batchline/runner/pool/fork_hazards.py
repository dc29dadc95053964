"""Finds what a module has left in the preloading process that forks would lack, share or repeat."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from batchline.runner import process_tree
from batchline.runner.lost_work.detector import after_import

# The allocator of pyarrow, which pandas imports, does without its thread in a fork.
HARMLESS_THREADS = ("jemalloc_bg_thd",)
HARMLESS_FILES = ("/dev/null", "/dev/random", "/dev/urandom")
GENERATORS = {"random": "Random", "numpy.random": "BitGenerator", "torch": "Generator"}
"""The base class of each library's random generators."""
GLOBAL_GENERATORS: dict[str, tuple[Callable[[Any], object], Callable[[Any], object]]] = {
    "random": (lambda module: module._inst, lambda module: module.getstate()),
    "numpy.random": (lambda module: module.mtrand._rand._bit_generator, lambda module: _numpy_state(module)),
}
"""How to get the generator that each fork seeds anew, and its state."""


class ForkHazards:
    """Make it before the imports, and call `find` after each."""

    def __init__(self) -> None:
        self._descriptors, self._mappings = _descriptors(), _shared_mappings()
        self._first_states: dict[str, tuple[type, object]] = {}
        self._is_closed = False
        for name in GLOBAL_GENERATORS:
            after_import(name, partial(self._note_state, name))

    def find(self) -> str | None:
        """What the last module did that keeps it from being preloaded, as the end of a sentence."""
        gc.collect()
        if process_tree.has_children():
            return "starts a process"
        for _, file in _descriptors() - self._descriptors:
            if file not in HARMLESS_FILES:
                return f"keeps {file if file.startswith('/') else 'a socket or pipe'} open"
        if _shared_mappings() - self._mappings:
            return "holds shared memory"
        if hazard := self._random_hazard():
            return hazard
        return "starts a thread" if _has_threads() else None

    def close(self) -> None:
        self._is_closed = True

    def _note_state(self, name: str) -> None:
        if not self._is_closed:
            generator, state = (get(sys.modules[name]) for get in GLOBAL_GENERATORS[name])
            self._first_states[name] = type(generator), state

    def _random_hazard(self) -> str | None:
        """Any generator counts, since a seed that is meant to repeat looks like one from the clock."""
        own = []
        for name, state in self._first_states.items():
            generator, state_of = GLOBAL_GENERATORS[name]
            if type(generator(sys.modules[name])) is not state[0] or state_of(sys.modules[name]) != state[1]:
                return f"seeds or draws from the generator of {name}"
            own.append(generator(sys.modules[name]))
        if names := getattr(sys.modules.get("tempfile"), "_name_sequence", None):
            own.append(vars(names).get("_rng"))  # It makes another in a fork.
        classes = tuple(filter(None, (getattr(sys.modules.get(m), c, None) for m, c in GENERATORS.items())))
        stateless = getattr(sys.modules.get("random"), "SystemRandom", ())
        objects = gc.get_objects() if classes else []
        for each in (*objects, *gc.get_referents(*objects)):
            is_generator = issubclass(type(each), classes) and not issubclass(type(each), stateless)
            if is_generator and not any(each is other for other in own):
                return "holds a random generator"
        return None


def seed_anew() -> None:
    """Seed NumPy's global generator in a step's process. `random` does that by itself in a fork."""
    if module := sys.modules.get("numpy.random"):
        module.seed(memoryview(os.urandom(32)).cast("I").tolist())


def _numpy_state(module: Any) -> object:
    _, key, *rest = module.get_state()
    return key.tobytes(), rest


def _has_threads() -> bool:
    """Whether other threads run. A BLAS library ends its own before a fork, so this forks first."""
    if len(sys._current_frames()) > 1:
        return True
    if not _other_threads():
        return False
    if not (pid := os.fork()):
        os._exit(0)
    with suppress(ChildProcessError):
        os.waitpid(pid, 0)
    return bool(_other_threads())


def _other_threads() -> list[str]:
    found = []
    for thread in set(os.listdir("/proc/self/task")) - {str(os.getpid())}:
        with suppress(OSError):
            stat = Path("/proc/self/task", thread, "stat").read_text(errors="replace")
            name, _, rest = stat.partition("(")[2].rpartition(")")
            # A thread that has been joined can still be listed for a moment.
            if name not in HARMLESS_THREADS and not int(rest.split()[6]) & process_tree.PF_EXITING:
                found.append(name)
    return found


def _descriptors() -> set[tuple[str, str]]:
    found = set()
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(FileNotFoundError):  # The listing's own.
            found.add((descriptor, os.readlink(f"/proc/self/fd/{descriptor}")))
    return found


def _shared_mappings() -> set[bytes]:
    """The memory that forks would share and could write, as for a `multiprocessing.Lock`."""
    lines = Path("/proc/self/maps").read_bytes().splitlines()
    return {line for line in lines if line.split()[1] in (b"rw-s", b"rwxs")}
