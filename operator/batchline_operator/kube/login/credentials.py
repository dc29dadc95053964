"""Loads one kubeconfig context's address, certificates and credentials into a client's configuration."""

from __future__ import annotations

import asyncio

from kubernetes.aio.client import Configuration
from kubernetes.aio.config.kube_config import KubeConfigLoader

from batchline_operator.kube.login.kubeconfig import ChosenContext, KubeconfigError, with_absolute_paths
from batchline_operator.kube.login.oidc import OidcProvider


class Credentials:
    """One context's credentials. The Kubernetes library is given nothing to merge, and no OIDC to refresh."""

    def __init__(self, target: ChosenContext) -> None:
        self._lock, self._oidc = asyncio.Lock(), None
        cluster, place = with_absolute_paths(target.cluster), f"the cluster {target.cluster.name}"
        if "server" not in cluster:
            raise KubeconfigError(f"{place} has no server")
        has_authority = cluster.keys() & {"certificate-authority", "certificate-authority-data"}
        if has_authority and "insecure-skip-tls-verify" in cluster:
            raise KubeconfigError(f"{place} has both an authority and insecure-skip-tls-verify; remove one")
        user = {}
        if target.user and cluster["server"].startswith("https://"):  # kubectl sends none in the clear.
            user = with_absolute_paths(target.user)
            if user.get("auth-provider", {}).get("name") == "oidc":
                del user["auth-provider"]
                self._oidc = None if user.keys() & {"token", "tokenFile"} else OidcProvider(target.user)
        self._loader = KubeConfigLoader(
            {
                "current-context": "chosen",
                "contexts": [{"name": "chosen", "context": {"cluster": "chosen", "user": "chosen"}}],
                "clusters": [{"name": "chosen", "cluster": cluster}],
                "users": [{"name": "chosen", "user": user}],
            }
        )

    async def load_into(self, configuration: Configuration) -> None:
        """Put current credentials in the configuration. Call it again when a token has expired."""
        async with self._lock:  # A refresh token may work only once.
            try:
                await self._loader.load_and_set(configuration)
            except Exception as error:  # The library passes on whatever it meets, which may quote a value.
                cause = f"its certificates or credentials cannot be loaded ({type(error).__name__})"
                raise KubeconfigError(f"{cause}. `kubectl auth whoami` may tell more") from None
            if self._oidc:
                configuration.api_key["BearerToken"] = f"Bearer {await self._oidc.id_token()}"
            elif token := configuration.api_key.get("BearerToken"):
                configuration.api_key["BearerToken"] = token.strip()  # A token file may end in a newline.
