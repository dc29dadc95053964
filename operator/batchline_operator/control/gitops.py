"""Recognises a resource that a GitOps tool manages, and would create again if it were deleted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

HELM_HOOK, ARGO_HOOK = "helm.sh/hook", "argocd.argoproj.io/hook"


class Tool(NamedTuple):
    name: str
    marks: set[str]
    """The labels and annotations that it sets."""
    field_managers: set[str]
    hooks: set[str]
    """The annotations that make an object a hook for this tool. It applies another tool's hook as usual."""


HELM = Tool("Helm", {"meta.helm.sh/release-name"}, {"helm"}, {HELM_HOOK})
TOOLS = [
    Tool("Flux", {"kustomize.toolkit.fluxcd.io/name"}, {"kustomize-controller"}, set()),
    Tool("Flux", {"helm.toolkit.fluxcd.io/name"}, {"helm-controller"}, {HELM_HOOK}),
    Tool(
        "Argo CD",
        {"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"},
        {"argocd-controller", "argocd-application-controller"},
        {ARGO_HOOK, HELM_HOOK},
    ),
    HELM,
]


def managing_tool(metadata: Mapping[str, Any]) -> str | None:
    """The name of the tool that manages an object with this metadata.

    None for a hook, which runs at each release whether or not the last one is there.
    """
    labels, annotations = metadata.get("labels", {}), metadata.get("annotations", {})
    keys = {*labels, *annotations}
    managers = {each.get("manager") for each in metadata.get("managedFields", [])}
    by_label = HELM if labels.get("app.kubernetes.io/managed-by") == "Helm" else None
    tool = next((each for each in TOOLS if keys & each.marks or managers & each.field_managers), by_label)
    return tool.name if tool and tool.hooks.isdisjoint(annotations) else None
