"""The service account of the pod that this process runs in, as a context."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from batchline_operator.kube.login.kubeconfig import ChosenContext, Named
from batchline_operator.kube.login.kubeconfig_fields import Cluster, User

FOLDER = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def pod_context() -> ChosenContext | None:
    """None outside a pod, and in a pod that has no token."""
    host, port = os.getenv("KUBERNETES_SERVICE_HOST"), os.getenv("KUBERNETES_SERVICE_PORT")
    if not (host and port and os.path.isfile(token := FOLDER / "token")):
        return None
    namespace = os.getenv("POD_NAMESPACE", "")
    with suppress(OSError):
        namespace = namespace or (FOLDER / "namespace").read_text().strip()
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = Cluster.model_validate({"server": server, "certificate-authority": str(FOLDER / "ca.crt")})
    user = User.model_validate({"tokenFile": str(token)})
    return ChosenContext(
        "in-cluster", namespace, Named("this pod", token, cluster), Named("this pod", token, user)
    )
