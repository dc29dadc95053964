"""Authenticates requests: the operator's by its key, and a runner's by its pod's service account token."""

from __future__ import annotations

import hmac
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import jwt

from batchline.protocol import server_api
from batchline_operator.server.key_digest import digest

CLOCK_SECONDS = 300


class Trust:
    def __init__(
        self, namespace: str, operator_digest: Callable[[], str], token_keys: Callable[[], str]
    ) -> None:
        """The two functions are called each time, since a new leader or signing key changes their values."""
        self._namespace, self._operator_digest, self._token_keys = namespace, operator_digest, token_keys
        self._verified = lru_cache(maxsize=4096)(self._verify)

    def is_operator(self, key: str) -> bool:
        return hmac.compare_digest(digest(key).encode(), self._operator_digest().encode())

    def pod_uid_from_token(self, token: str) -> str | None:
        """The UID of the pod that the token was issued to. None unless it is valid for this namespace."""
        with suppress(jwt.PyJWTError, KeyError, RecursionError, TypeError, ValueError):
            uid, expiry = self._verified(token)
            return uid if time.time() < expiry + CLOCK_SECONDS else None
        return None

    def _verify(self, token: str) -> tuple[str, float]:
        key = jwt.PyJWKSet.from_json(self._token_keys())[jwt.get_unverified_header(token)["kid"]]
        claims = jwt.decode(
            token, key, [key.algorithm_name], audience=server_api.HOST_NAME, leeway=CLOCK_SECONDS
        )
        if claims["kubernetes.io"]["namespace"] != self._namespace:
            raise ValueError("it is from another namespace")
        return str(claims["kubernetes.io"]["pod"]["uid"]), float(claims["exp"])
