"""The random generators that preloaded modules hold. Each fork would draw the same numbers from them.

One that the system seeded, and that nothing has drawn from, is seeded anew in each step. Any other keeps its
module from being preloaded, since a seed that is meant to repeat looks like one from the clock.
"""

from __future__ import annotations

import gc
import os
import sys
from typing import Any

from batchline.runner.lost_work.detector import after_import

CLASSES = {"random": "Random", "numpy.random": "BitGenerator", "torch": "Generator"}
"""The base class of each library's generators."""


class Generators:
    """Make it before the imports."""

    def __init__(self) -> None:
        self._unseeded: dict[int, object] = {}
        """By ID, the state that the system gave each generator. Another at the same ID has another state."""
        self._held: list[Any] = []
        """The instances of `random.Random` to seed in each step. `random` seeds its global one by itself."""
        self._seed: Any = None
        self._is_watching = True
        after_import("random", self._watch_random)
        after_import("numpy.random", self._watch_numpy)

    def hazard(self) -> str | None:
        self._held = []
        gc.collect()
        classes = tuple(filter(None, (getattr(sys.modules.get(m), c, None) for m, c in CLASSES.items())))
        random = sys.modules.get("random")
        stateless = getattr(random, "SystemRandom", ())
        objects = gc.get_objects() if classes else []
        found = {id(each): each for each in gc.get_referents(*objects) if issubclass(type(each), classes)}
        own = _numpy_global(), getattr(random, "_inst", None)
        # tempfile's name makers replace their generators in a fork.
        name_maker = getattr(sys.modules.get("tempfile"), "_RandomNameSequence", None)
        for_names = {id(vars(each).get("_rng")) for each in objects if type(each) is name_maker}
        for key, each in found.items():
            if isinstance(each, stateless) or key in for_names:
                continue
            if key not in self._unseeded:
                return "holds a random generator that Batchline cannot seed anew"
            if self._unseeded[key] != _state(each):
                return "seeds a random generator, or draws from one, as it is imported"
            self._held += [] if any(each is other for other in own) else [each]
        return None

    def stop_watching(self) -> None:
        self._is_watching = False
        self._unseeded.clear()
        if self._seed:
            sys.modules["random"].Random.seed = self._seed

    def seed_anew(self) -> None:
        """Call this in a step's process."""
        for generator in self._held:
            self._seed(generator)
        if module := sys.modules.get("numpy.random"):
            module.seed(memoryview(os.urandom(32)).cast("I").tolist())

    def _watch_random(self) -> None:
        if not self._is_watching:
            return
        random = sys.modules["random"]
        self._seed = random.Random.seed

        def seed(generator: Any, a: object = None, version: int = 2) -> None:
            self._seed(generator, a, version)
            if a is None and self._is_watching:
                self._note(generator)

        random.Random.seed = seed
        self._note(random._inst)

    def _watch_numpy(self) -> None:
        if self._is_watching:
            self._note(_numpy_global())

    def _note(self, generator: Any) -> None:
        self._unseeded[id(generator)] = _state(generator)


def _numpy_global() -> object:
    module = sys.modules.get("numpy.random")
    return module and module.mtrand._rand._bit_generator


def _state(generator: Any) -> object:
    if generator is _numpy_global():
        _, key, *rest = sys.modules["numpy.random"].get_state()
        return key.tobytes(), rest
    return generator.getstate() if isinstance(generator, sys.modules["random"].Random) else None
