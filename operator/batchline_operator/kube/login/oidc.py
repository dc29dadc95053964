"""The ID token of a kubeconfig user with the `oidc` auth provider, refreshed and saved as kubectl does it."""

from __future__ import annotations

import base64
import json
import logging
import os
import ssl
import tempfile
import time
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

from aiohttp import ClientSSLError, ClientTimeout
from yarl import URL

from batchline_operator.kube.login import kubeconfig
from batchline_operator.kube.login.kubeconfig import KubeconfigError, Named
from batchline_operator.kube.login.kubeconfig_fields import User
from batchline_operator.kube.login.proxies import proxy_from_environment, session_through
from batchline_operator.kube.login.tls import tls_context
from batchline_operator.manifest_files import yaml11

Fields = dict[str, Any]

EXPIRY_MARGIN_SECONDS = 10
ISSUER_SECONDS = 30
# Only these codes of an issuer's refusal are shown, since its own text may repeat the token.
OAUTH_ERRORS = ("invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "invalid_scope")

log = logging.getLogger(__name__)


class OidcProvider:
    def __init__(self, user: Named[User]) -> None:
        self._user, self._config = user, _config_of(user.fields)
        self._on_disk = self._config

    async def id_token(self) -> str:
        if time.time() >= renewal_time(self._config.get("id-token")):
            self._reread()
        if time.time() >= renewal_time(self._config.get("id-token")):
            tokens = await self._refresh()
            self._config = self._config | tokens
            self._save(tokens)
        return str(self._config["id-token"])

    def _reread(self) -> None:
        """Read the tokens from the kubeconfig again. During a long wait, kubectl may have replaced them."""
        user = {each.name: each.user for each in kubeconfig.read(self._user.file).users}.get(self._user.name)
        if user and (config := _config_of(user)) and config != self._on_disk:
            self._config = self._on_disk = config

    async def _refresh(self) -> Fields:
        for key in ("idp-issuer-url", "client-id", "refresh-token"):
            if not self._config.get(key):
                raise self._error(f"there is no {key}. Log in again")
        issuer = self._config["idp-issuer-url"].rstrip("/")
        status, answer = await self._request_json("GET", f"{issuer}/.well-known/openid-configuration")
        if not isinstance(endpoint := answer.get("token_endpoint"), str):
            raise self._error(f"its issuer names no token endpoint (HTTP {status})")
        for request in self._token_requests():
            status, answer = await self._request_json("POST", endpoint, **request)
            if status == HTTPStatus.OK:
                break
        else:
            code = f", {answer['error']}" if answer.get("error") in OAUTH_ERRORS else ""
            raise self._error(f"its issuer refused (HTTP {status}{code}). Log in again")
        if not isinstance(answer.get("id_token"), str):
            raise self._error("its issuer gave no id_token. Log in again, with the scope openid")
        refresh_token = answer.get("refresh_token") or self._config["refresh-token"]
        return {"id-token": answer["id_token"], "refresh-token": refresh_token}

    def _token_requests(self) -> list[dict[str, Any]]:
        """The two forms of a refresh request. Issuers take the client's secret in a header or the form."""
        name, secret = self._config["client-id"], self._config.get("client-secret") or ""
        form = {"grant_type": "refresh_token", "refresh_token": self._config["refresh-token"]}
        basic = base64.b64encode(f"{quote_plus(name)}:{quote_plus(secret)}".encode()).decode()
        return [
            {"data": form, "headers": {"Authorization": f"Basic {basic}"}},
            {"data": form | {"client_id": name} | ({"client_secret": secret} if secret else {})},
        ]

    async def _request_json(self, method: str, url: str, **request: Any) -> tuple[int, Fields]:
        if not url.startswith("https://"):
            raise self._error("its issuer and token endpoint must use https")
        try:
            proxy = proxy_from_environment(URL(url), os.environ)
        except ValueError:
            raise self._error("its issuer or token endpoint is not a URL") from None
        try:
            async with (
                session_through(proxy, timeout=ClientTimeout(ISSUER_SECONDS)) as session,
                session.request(method, url, ssl=self._tls(), allow_redirects=False, **request) as reply,
            ):
                with suppress(ValueError):
                    if isinstance(answer := json.loads(await reply.read()), dict):
                        return reply.status, answer
                return reply.status, {}
        except ClientSSLError:
            cure = "If a private authority signed it, set idp-certificate-authority"
            raise self._error(f"its issuer's certificate cannot be verified. {cure}") from None

    def _tls(self) -> ssl.SSLContext:
        try:
            if data := self._config.get("idp-certificate-authority-data"):
                return tls_context(base64.b64decode(data))
            file = self._config.get("idp-certificate-authority")
            return tls_context(Path(file).read_bytes() if file else None)
        except (OSError, ValueError):
            raise self._error("its idp-certificate-authority cannot be read") from None

    def _save(self, tokens: Fields) -> None:
        """Write the new tokens to the kubeconfig.

        An issuer may accept each refresh token only once, so kubectl needs the new one too.
        """
        file = self._user.file
        try:
            (lock := Path(f"{file}.lock")).touch(exist_ok=False)  # kubectl's own lock.
            try:
                config = kubeconfig.read_unchecked(file)
                for index, each in enumerate(kubeconfig.read(file).users):
                    if each.name == self._user.name and _config_of(each.user):
                        config["users"][index]["user"]["auth-provider"]["config"].update(tokens)
                        _replace(file.resolve(), yaml11.dump(config))
            finally:
                lock.unlink()
        except OSError as error:
            log.warning("Warning: the new oidc tokens cannot be saved in %s: %s.", file, error.strerror)

    def _error(self, cause: str) -> KubeconfigError:
        return KubeconfigError(f"the oidc token of the user {self._user.name} cannot be refreshed: {cause}")


def renewal_time(token: str | None) -> float:
    """When an ID token is about to expire. That is long ago for one that cannot be read."""
    with suppress(ValueError, LookupError, TypeError):
        claims = json.loads(base64.urlsafe_b64decode((token or "").split(".")[1] + "=="))
        return float(claims["exp"]) - EXPIRY_MARGIN_SECONDS
    return 0


def _config_of(user: User) -> Fields:
    return dict(user.auth_provider.config) if user.auth_provider else {}


def _replace(file: Path, text: str) -> None:
    """Replace a file's text atomically. It is at no moment readable by more users than before."""
    with tempfile.TemporaryDirectory(dir=file.parent) as private:
        stats, draft = file.stat(), Path(private, file.name)
        draft.write_text(text, encoding="utf-8")
        draft.chmod(stats.st_mode)
        if draft.stat().st_uid != stats.st_uid:  # As under sudo.
            os.chown(draft, stats.st_uid, stats.st_gid)
        draft.replace(file)
