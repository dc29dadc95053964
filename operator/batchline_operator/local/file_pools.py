"""The BatchPools in a manifest file, which stand in for a namespace's in `run` and `validate`."""

from __future__ import annotations

from collections.abc import Sequence

from batchline_operator.api.kinds import POOL
from batchline_operator.api.pool import PoolSpec
from batchline_operator.api.step import Step
from batchline_operator.api.validation import InvalidError
from batchline_operator.manifest_files import object_checks
from batchline_operator.manifest_files.choosing import by_name
from batchline_operator.manifest_files.documents import Document


class FilePools:
    """The pools of one file."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._documents = by_name(filter(object_checks.is_batchline_object, documents), POOL.name)
        self._checked: dict[tuple[str, str], PoolSpec] = {}

    def has(self, namespace: str, name: str) -> bool:
        return (namespace, name) in self._documents

    def with_pool_settings(self, namespace: str, step: Step) -> Step:
        """The step with its pool's variables and interpreter, if the file has that pool.

        The step's own variables win. Raises InvalidError if the pool is invalid.
        """
        if not (step.pool and self.has(namespace, step.pool)):
            return step
        pool = self._spec(namespace, step.pool)
        settings = {"env": pool.env + step.env, "env_from": pool.env_from, "python": pool.python}
        return step.model_copy(update=settings)

    def _spec(self, namespace: str, name: str) -> PoolSpec:
        if (key := (namespace, name)) not in self._checked:
            try:
                _, spec = object_checks.check(self._documents[key])
            except InvalidError as error:
                raise InvalidError(f"{POOL.name} {name}: {each}" for each in error.problems) from None
            assert isinstance(spec, PoolSpec)
            self._checked[key] = spec
        return self._checked[key]
