"""Chooses the context that kubectl would use."""

from __future__ import annotations

from dataclasses import replace

from batchline_operator.kube.login.kubeconfig import (
    ChosenContext,
    KubeconfigError,
    choose_context,
    files_to_read,
)
from batchline_operator.kube.login.service_account import pod_context


def context_to_use(kubeconfig: str | None, context: str | None) -> ChosenContext:
    """A kubeconfig's context or, failing that, this pod's. The pod's namespace is also the default one."""
    files, pod = files_to_read(kubeconfig), pod_context()
    if chosen := choose_context(files, context) or (None if kubeconfig else pod):
        return replace(chosen, namespace=chosen.namespace or (pod and pod.namespace) or "default")
    if any(file.exists() for file in files):
        raise KubeconfigError(
            "it has no current context. Pass --context, or run `kubectl config use-context`"
        )
    raise KubeconfigError(
        f"there is no file {' or '.join(map(str, files))}. Set KUBECONFIG, or pass --kubeconfig"
    )
