"""A kubeconfig user's credentials: which of them kubectl would send, and when they are renewed."""

from __future__ import annotations

import asyncio
import base64
import math
import ssl
import time
from dataclasses import dataclass, field, replace
from functools import lru_cache

from aiohttp import ClientError

from batchline_operator.kube.login.exec_plugin import ExecPlugin
from batchline_operator.kube.login.kubeconfig import ChosenContext, KubeconfigError, Named
from batchline_operator.kube.login.kubeconfig_fields import Cluster
from batchline_operator.kube.login.oidc import OidcProvider, renewal_time
from batchline_operator.kube.login.tls import tls_context

# How often files are read again, and how soon a renewal that failed is tried again.
RECHECK_SECONDS = 60
REPLACED_PROVIDERS = {"gcp": "gke-gcloud-auth-plugin", "azure": "kubelogin"}


@dataclass(frozen=True)
class Credential:
    """What one request carries. The default is for a server without TLS, to which kubectl sends nothing."""

    authorization: str = field(default="", repr=False)
    tls: ssl.SSLContext | bool = True
    """It has the client's certificate. aiohttp opens new connections for a new context."""
    expires: float = field(default=math.inf, compare=False)


class Credentials:
    """Holds the latest credential. Requests that need a new one at the same time share one renewal."""

    def __init__(self, source: CredentialSource | None) -> None:
        self._source, self._held = source, None if source else Credential()
        self._renewal: asyncio.Task[Credential] | None = None

    async def current(self) -> Credential:
        if self._held is None:
            return await self._renew()
        if time.time() >= self._held.expires:
            try:
                return await self._renew()
            except (KubeconfigError, ClientError, OSError):
                # The network may be down, which must not end a long wait. The cluster judges the old one.
                self._held = replace(self._held, expires=time.time() + RECHECK_SECONDS)
        return self._held

    async def other_than(self, refused: Credential) -> Credential | None:
        """A credential to try after a 401, if renewing gives a different one."""
        if self._source and self._held == refused:
            await self._renew()
        return None if self._held == refused else self._held

    async def close(self) -> None:
        if self._renewal:
            self._renewal.cancel()
            await asyncio.gather(self._renewal, return_exceptions=True)

    async def _renew(self) -> Credential:
        async def fetch() -> Credential:
            assert self._source
            self._held = await self._source.fetch()
            return self._held

        if self._renewal is None or self._renewal.done():
            self._renewal = asyncio.create_task(fetch())
        return await asyncio.shield(self._renewal)  # A request's timeout must not end a login at a prompt.


class CredentialSource:
    """Reads a user's credentials for a cluster with TLS. It raises KubeconfigError if there are none."""

    def __init__(self, target: ChosenContext, *, attended: bool) -> None:
        self._user, self._cluster = target.user, target.cluster
        user = target.user.fields
        self._authority, self._tls = _authority_of(target.cluster), lru_cache(1)(self._new_tls_context)
        has_header = bool(user.token or user.token_file or user.username)
        has_certificate = bool(user.client_certificate or user.client_certificate_data)
        if not (has_header or has_certificate or user.exec or user.auth_provider):
            named = f"the user {target.user.name!r} of the context {target.context}"
            raise KubeconfigError(f"{named} is missing, or has no credentials")
        self._check_user()
        self._oidc = OidcProvider(target.user) if user.auth_provider and not has_header else None
        self._plugin = None
        if user.exec and not (has_header or has_certificate):
            self._plugin = ExecPlugin(user.exec, target, self._authority, attended=attended)

    async def fetch(self) -> Credential:
        user, expires = self._user.fields, time.time() + RECHECK_SECONDS
        if self._plugin:
            given = await self._plugin.run()
            pair = (
                f"{given.client_certificate_data}\n{given.client_key_data}" if given.client_key_data else ""
            )
            expires = given.expiration_timestamp.timestamp() if given.expiration_timestamp else math.inf
            return Credential(self._bearer(given.token or ""), self._tls(pair.encode()), expires)
        if self._oidc:
            token = await self._oidc.id_token()
            authorization, expires = self._bearer(token), min(expires, renewal_time(token))
        elif user.username:
            authorization = f"Basic {base64.b64encode(f'{user.username}:{user.password}'.encode()).decode()}"
        else:
            authorization = self._bearer(self._token())
        return Credential(authorization, self._tls(self._certificate()), expires)

    def _check_user(self) -> None:
        user, place = self._user.fields, f"the user {self._user.name}"
        if (user.token or user.token_file) and (user.username or user.password):
            raise KubeconfigError(f"{place} has both a token and a username or password; remove one")
        if user.exec and user.auth_provider:
            raise KubeconfigError(f"{place} has both exec and auth-provider; remove one")
        if user.auth_provider and (name := user.auth_provider.name) != "oidc":
            cure = f"Use {REPLACED_PROVIDERS.get(name, 'an exec plugin')}"
            raise KubeconfigError(f"{place} has the auth provider {name!r}, which kubectl lacks too. {cure}")

    def _token(self) -> str:
        """The token in `tokenFile`, or failing that `token`."""
        user = self._user.fields
        try:
            token = self._user.content("tokenFile", user.token_file).decode(errors="replace").strip()
            if user.token_file and not token:
                raise KubeconfigError(f"the tokenFile of {self._user.name} is empty")
        except KubeconfigError:
            if not user.token:
                raise
            return user.token
        return token or user.token

    def _bearer(self, token: str) -> str:
        if not token.isprintable():
            raise KubeconfigError(f"the token of {self._user.name} has a line break or the like")
        return token and f"Bearer {token}"

    def _certificate(self) -> bytes:
        user, content = self._user.fields, self._user.content
        if not (user.client_certificate or user.client_certificate_data):
            return b""
        certificate = content("client-certificate", user.client_certificate, user.client_certificate_data)
        return certificate + b"\n" + content("client-key", user.client_key, user.client_key_data)

    def _new_tls_context(self, certificate: bytes) -> ssl.SSLContext:
        verify = not self._cluster.fields.insecure_skip_tls_verify
        try:
            return tls_context(self._authority, certificate, verify=verify)
        except ssl.SSLError:
            pair = f"the client certificate and key of {self._user.name}"
            raise KubeconfigError(f"{pair} are not a matching pair in PEM, without a passphrase") from None


def _authority_of(cluster: Named[Cluster]) -> bytes | None:
    path, data = cluster.fields.certificate_authority, cluster.fields.certificate_authority_data
    if not (path or data):
        return None
    if cluster.fields.insecure_skip_tls_verify:
        both = "both an authority and insecure-skip-tls-verify"
        raise KubeconfigError(f"the cluster {cluster.name} has {both}; remove one")
    try:
        tls_context(authority := cluster.content("certificate-authority", path, data))
    except ssl.SSLError:
        raise KubeconfigError(f"the authority of the cluster {cluster.name} is not a certificate") from None
    return authority
