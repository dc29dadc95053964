"""Finds and merges kubeconfig files by kubectl's rules, and picks one context's cluster and user.

A kubeconfig holds credentials, so no error here quotes a user's or a cluster's values.
"""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import yaml
from pydantic import ValidationError

from batchline.flow.checks import suggestion
from batchline_operator.kube.login.kubeconfig_fields import Cluster, Config, Context, User
from batchline_operator.manifest_files import yaml11

T = TypeVar("T")

DEFAULT_FILE = ".kube/config"


class KubeconfigError(Exception):
    def __init__(self, cause: str) -> None:
        super().__init__(f"The kubeconfig cannot be used: {cause}{'' if cause.endswith(('?', '.')) else '.'}")


@dataclass(frozen=True)
class Named(Generic[T]):
    """A cluster, user or context, with its name and the file that it is from."""

    name: str
    file: Path
    fields: T = field(repr=False)

    def path(self, value: str) -> Path:
        """A path that a field gives. A relative one counts from the folder of the file."""
        return Path(os.path.abspath(self.file.parent / value))

    def content(self, key: str, path: str, data: str = "") -> bytes:
        """What the field `key` gives as a path, or `key`-data in base64. It is empty if neither is set."""
        if path and data:
            raise KubeconfigError(f"in {self.file}, {self.name} has both {key} and {key}-data; remove one")
        try:
            return self.path(path).read_bytes() if path else base64.b64decode(data)
        except (OSError, ValueError):  # The value may be a key or token in the wrong field.
            key, fault = (key, "names no file that can be read") if path else (f"{key}-data", "is not base64")
            raise KubeconfigError(f"in {self.file}, the {key} of {self.name} {fault}") from None


@dataclass(frozen=True)
class ChosenContext:
    """A context, with the cluster and the user that it names."""

    context: str
    namespace: str
    cluster: Named[Cluster]
    user: Named[User]


def files_to_read(explicit: str | None) -> list[Path]:
    """The kubeconfig files: `--kubeconfig`, which must exist, or those in KUBECONFIG, or the default."""
    if explicit:
        if not (path := Path(explicit).expanduser()).exists():
            raise KubeconfigError(f"there is no file {path}")
        return [path]
    if listed := os.getenv("KUBECONFIG"):
        return list(dict.fromkeys(map(Path, filter(None, listed.split(os.pathsep)))))
    return [(os.name == "nt" and file_in_windows_home(os.environ)) or Path.home() / DEFAULT_FILE]


def file_in_windows_home(environ: Mapping[str, str]) -> Path | None:
    """The default file in the first of Windows' three home folders that has one."""
    drive, path = environ.get("HOMEDRIVE"), environ.get("HOMEPATH")
    homes = environ.get("HOME"), drive and path and drive + path, environ.get("USERPROFILE")
    return next((file for home in homes if home and os.path.exists(file := Path(home, DEFAULT_FILE))), None)


def choose_context(files: Sequence[Path], context: str | None) -> ChosenContext | None:
    """Merge the files, and return the given or the current context. None if there is neither.

    The first file to set current-context wins. So does the first cluster, user or context of a name, whole.
    """
    clusters: dict[str, Named[Cluster]] = {}
    users: dict[str, Named[User]] = {}
    contexts: dict[str, Named[Context]] = {}
    for file in files:
        config = read(file)
        context = context or config.current_context
        clusters = {each.name: Named(each.name, file, each.cluster) for each in config.clusters} | clusters
        users = {each.name: Named(each.name, file, each.user) for each in config.users} | users
        contexts = {each.name: Named(each.name, file, each.context) for each in config.contexts} | contexts
    if not context:
        return None
    chosen = _named(contexts, "context", context)
    user = users.get(chosen.fields.user) or Named(chosen.fields.user, chosen.file, User())
    return ChosenContext(
        context, chosen.fields.namespace, _named(clusters, "cluster", chosen.fields.cluster), user
    )


def read(file: Path) -> Config:
    """Read and check one kubeconfig file."""
    try:
        config = Config.model_validate(read_unchecked(file))
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"])) or "its top level"
        raise KubeconfigError(f"in {file}, {place} has the wrong type of value") from None
    for section in ("clusters", "users", "contexts"):
        names = [each.name for each in getattr(config, section)]
        if len(set(names)) < len(names):
            raise KubeconfigError(f"{file} has two {section} named {max(names, key=names.count)}")
    return config


def read_unchecked(file: Path) -> Any:
    """A kubeconfig file as plain data. A missing or empty file gives an empty dict."""
    try:
        document = next(yaml11.load_all(file.read_bytes()), None)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise KubeconfigError(f"{file} cannot be read: {error.strerror}") from None
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise KubeconfigError(f"{file} is not valid YAML{place}") from None
    return {} if document is None else document


def _named(found: dict[str, Named[T]], kind: str, name: str) -> Named[T]:
    if name not in found:
        raise KubeconfigError(f"it has no {kind} {name!r}{suggestion(name, found)}")
    return found[name]
