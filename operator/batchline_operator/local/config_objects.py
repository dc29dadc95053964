"""Resolves a local job's references to ConfigMaps and Secrets, from those in the job's own file."""

from __future__ import annotations

import base64
import binascii
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from batchline_operator.api.job import JobTemplate
from batchline_operator.api.pod_settings import EnvVar
from batchline_operator.api.step import StepSettings
from batchline_operator.api.validation import InvalidError
from batchline_operator.manifest_files.documents import Document


class ConfigObjects:
    """The ConfigMaps and Secrets in a manifest file, and the environment that steps inherit."""

    def __init__(self, documents: Sequence[Document], inherited: Mapping[str, str]) -> None:
        self._documents, self._inherited = documents, inherited

    def source_files(self, spec: JobTemplate) -> dict[str, bytes]:
        """The files of the job's `sourceFrom`, by name. Raises InvalidError if its ConfigMap is missing."""
        if spec.source_from is None:
            return {}
        name = spec.source_from.config_map
        files = self._data("ConfigMap", name)
        if files is None:
            raise InvalidError([f"sourceFrom: to run here, the file must also hold ConfigMap {name}"])
        for key in files:
            if PurePath(key).name != key or key.startswith(".."):
                raise InvalidError([f"ConfigMap {name}: {key!r} is not a valid key"])
        return files

    def environment(self, spec: StepSettings) -> dict[str, str]:
        """A step's environment: the inherited variables, overridden by its `envFrom` and then its `env`."""
        environment = dict(self._inherited)
        for source in spec.env_from:
            for kind, reference in (("ConfigMap", source.config_map_ref), ("Secret", source.secret_ref)):
                for key, value in ((reference and self._data(kind, reference.name)) or {}).items():
                    environment[source.prefix + key] = value.decode(errors="surrogateescape")
        for variable in {each.name: each for each in spec.env}.values():
            if (text := self._value(variable)) is not None:
                environment[variable.name] = text
        return environment

    def missing_env_sources(self, spec: StepSettings) -> list[str]:
        """The objects in `envFrom` that the file does not hold."""
        return [
            f"{kind} {reference.name}"
            for source in spec.env_from
            for kind, reference in (("ConfigMap", source.config_map_ref), ("Secret", source.secret_ref))
            if reference and not reference.optional and self._data(kind, reference.name) is None
        ]

    def _value(self, variable: EnvVar) -> str | None:
        source = variable.value_from
        if source is None:
            return variable.value or ""
        reference = source.secret_key_ref or source.config_map_key_ref
        if reference:
            data = self._data("Secret" if source.secret_key_ref else "ConfigMap", reference.name) or {}
            if reference.key in data:
                return data[reference.key].decode(errors="surrogateescape")
        if variable.name in self._inherited or (reference and reference.optional):
            return None
        raise InvalidError(
            [f"env {variable.name} has a valueFrom: to run here, set {variable.name} in your environment"]
        )

    def _data(self, kind: str, name: str) -> dict[str, bytes] | None:
        plain, encoded = ("stringData", "data") if kind == "Secret" else ("data", "binaryData")
        for document in self._documents:
            match document:
                case {"kind": found, "metadata": {"name": named}} if (found, named) == (kind, name):
                    try:
                        return {
                            **{
                                key: base64.b64decode(text) for key, text in document.get(encoded, {}).items()
                            },
                            **{key: text.encode() for key, text in document.get(plain, {}).items()},
                        }
                    except (AttributeError, TypeError, binascii.Error):
                        problem = f"{kind} {name}: {plain} takes strings, and {encoded} takes base64"
                        raise InvalidError([problem]) from None
        return None
