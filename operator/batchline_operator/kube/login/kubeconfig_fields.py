"""The fields of a kubeconfig file that are read. kubectl too refuses a wrong type, such as "false"."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator


class _Fields(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, alias_generator=lambda name: name.replace("_", "-"))

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given


class Extension(_Fields):
    name: str = ""
    extension: Any = None


class Cluster(_Fields):
    server: str = ""
    tls_server_name: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[Extension] = []


class Variable(_Fields):
    name: str = ""
    value: str = ""


class Exec(_Fields):
    api_version: str = Field("", alias="apiVersion")
    command: str = ""
    args: list[str] = []
    env: list[Variable] = []
    install_hint: str = Field("", alias="installHint")
    provide_cluster_info: bool = Field(False, alias="provideClusterInfo")
    interactive_mode: str = Field("", alias="interactiveMode")


class AuthProvider(_Fields):
    name: str = ""
    config: dict[str, str | None] = {}


class User(_Fields):
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    token: str = ""
    token_file: str = Field("", alias="tokenFile")
    username: str = ""
    password: str = ""
    exec: Exec | None = None
    auth_provider: AuthProvider | None = None
    as_user: str = Field("", alias="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class Context(_Fields):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class ListItem(_Fields):
    """An item of `clusters`, `users` or `contexts`."""

    name: str = ""
    cluster: Cluster = Cluster()
    user: User = User()
    context: Context = Context()


class Config(_Fields):
    current_context: str = ""
    clusters: list[ListItem] = []
    users: list[ListItem] = []
    contexts: list[ListItem] = []
