"""Recognises a resource that a GitOps tool manages, and would create again if it were deleted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

# For each tool: the labels and annotations that it sets, and its field managers.
MARKS = {
    "Flux": (
        {"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"},
        {"kustomize-controller", "helm-controller"},
    ),
    "Argo CD": (
        {"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"},
        {"argocd-controller", "argocd-application-controller"},
    ),
    "Helm": ({"meta.helm.sh/release-name"}, {"helm"}),
}
# A hook runs at each release whether or not the last one is there, and is not missed in between.
HOOKS = {"helm.sh/hook", "argocd.argoproj.io/hook"}


def managing_tool(metadata: Mapping[str, Any]) -> str | None:
    """The name of the tool that manages an object with this metadata. None for a hook."""
    labels = metadata.get("labels", {})
    keys = {*labels, *metadata.get("annotations", {})}
    managers = {each.get("manager") for each in metadata.get("managedFields", [])}
    if keys & HOOKS:
        return None
    by_label = "Helm" if labels.get("app.kubernetes.io/managed-by") == "Helm" else None
    return next((tool for tool, (marks, own) in MARKS.items() if keys & marks or managers & own), by_label)
