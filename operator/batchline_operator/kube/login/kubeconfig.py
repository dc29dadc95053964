"""Finds and merges kubeconfig files by kubectl's rules, and picks one context's cluster and user.

A kubeconfig holds credentials, so no error here quotes a user's or a cluster's values.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from batchline.flow.checks import suggestion
from batchline_operator.manifest_files import yaml11

Fields = dict[str, Any]

SECTIONS = {"cluster": "clusters", "user": "users", "context": "contexts"}
# Each field that names a file, and the field that is used in its place if that is set.
FILES = {
    "certificate-authority": "certificate-authority-data",
    "client-certificate": "client-certificate-data",
    "client-key": "client-key-data",
    "tokenFile": "token",
}


class KubeconfigError(Exception):
    def __init__(self, cause: str) -> None:
        super().__init__(f"The kubeconfig cannot be used: {cause}{'' if cause.endswith('?') else '.'}")


@dataclass(frozen=True)
class NamedConfig:
    """A named cluster, user or context, without its empty fields."""

    name: str
    file: Path
    fields: Fields = field(repr=False)


@dataclass(frozen=True)
class ChosenContext:
    """A context, with the cluster and the user that it names."""

    context: str
    namespace: str | None
    cluster: NamedConfig
    user: NamedConfig | None


def files_to_read(explicit: str | None) -> list[Path]:
    """The kubeconfig files: `--kubeconfig`, which must exist, or those in KUBECONFIG, or the default."""
    if explicit:
        if not (path := Path(explicit).expanduser()).exists():
            raise KubeconfigError(f"there is no file {path}")
        return [path]
    if listed := os.getenv("KUBECONFIG"):
        return list(dict.fromkeys(map(Path, filter(None, listed.split(os.pathsep)))))
    return [Path.home() / ".kube/config"]


def choose_context(files: Sequence[Path], context: str | None) -> ChosenContext | None:
    """Merge the files, and return the given or the current context. None if there is neither.

    The first file to set current-context wins. So does the first cluster, user or context of a name, whole.
    """
    merged: dict[str, dict[str, NamedConfig]] = {kind: {} for kind in SECTIONS}
    for file in files:
        config = read(file)
        context = context or config.get("current-context")
        for kind in SECTIONS:
            merged[kind] = named_configs(config, kind, file) | merged[kind]
    if not context:
        return None
    chosen = _named(merged["context"], "context", context).fields
    cluster = _named(merged["cluster"], "cluster", chosen.get("cluster", ""))
    return ChosenContext(
        context, chosen.get("namespace"), cluster, merged["user"].get(chosen.get("user", ""))
    )


def read(file: Path) -> Fields:
    """Read and check one kubeconfig file. A missing or empty file gives an empty dict."""
    try:
        config: Any = next(yaml11.load_all(file.read_bytes()), None)
        _File.model_validate({} if config is None else config)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise KubeconfigError(f"{file} cannot be read: {error.strerror}") from None
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"])) or "its top level"
        raise KubeconfigError(f"in {file}, {place} has the wrong type of value") from None
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise KubeconfigError(f"{file} is not valid YAML{place}") from None
    return config or {}


def named_configs(config: Fields, kind: str, file: Path) -> dict[str, NamedConfig]:
    """One file's clusters, users or contexts, by name."""
    found = {}
    for each in config.get(SECTIONS[kind]) or []:
        if (name := each.get("name") or "") in found:
            raise KubeconfigError(f"{file} has two {SECTIONS[kind]} named {name}")
        found[name] = NamedConfig(
            name, file, {key: value for key, value in (each.get(kind) or {}).items() if value}
        )
    return found


def with_absolute_paths(config: NamedConfig) -> Fields:
    """A cluster's or user's fields, with paths resolved from the folder of its kubeconfig file.

    A bare command is left as it is, to be looked up on PATH.
    """
    fields, folder = dict(config.fields), config.file.parent
    for key, instead in FILES.items():
        if key in fields and instead not in fields:
            fields[key] = os.path.abspath(folder / fields[key])
            if not os.path.isfile(fields[key]):  # The value may be a key or token in the wrong field.
                raise KubeconfigError(
                    f"in {config.file}, the {key} of {config.name} names no file that exists"
                )
    if os.sep in (command := fields.get("exec", {}).get("command") or ""):
        fields["exec"] = {**fields["exec"], "command": os.path.abspath(folder / command)}
    return fields


def _named(found: dict[str, NamedConfig], kind: str, name: str) -> NamedConfig:
    if name not in found:
        raise KubeconfigError(f"it has no {kind} {name!r}{suggestion(name, found)}")
    return found[name]


# The types of the fields that are read. kubectl refuses a wrong one too, such as "false" for a boolean.
class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, alias_generator=lambda name: name.replace("_", "-"))


class _Cluster(_Strict):
    server: str | None = None
    certificate_authority: str | None = None
    insecure_skip_tls_verify: bool | None = None


class _Exec(_Strict):
    command: str | None = None


class _AuthProvider(_Strict):
    name: str | None = None
    config: dict[str, str | None] | None = None


class _User(_Strict):
    client_certificate: str | None = None
    client_key: str | None = None
    token: str | None = None
    token_file: str | None = Field(None, alias="tokenFile")
    exec: _Exec | None = None
    auth_provider: _AuthProvider | None = None


class _Context(_Strict):
    cluster: str | None = None
    user: str | None = None
    namespace: str | None = None


class _Named(_Strict):
    name: str | None = None
    cluster: _Cluster | None = None
    user: _User | None = None
    context: _Context | None = None


class _File(_Strict):
    current_context: str | None = None
    clusters: list[_Named] | None = None
    users: list[_Named] | None = None
    contexts: list[_Named] | None = None
