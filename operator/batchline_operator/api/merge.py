"""Merges a podTemplate over a pod or over another podTemplate, much as `kubectl patch` would."""

from __future__ import annotations

from typing import Any

# The lists that the generated pod fills, by the field that identifies an item. Any other list is replaced.
MERGE_KEYS = {"containers": "name", "volumes": "name", "volumeMounts": "mountPath"}


def merge(base: Any, patch: Any, field: str = "") -> Any:
    if isinstance(base, dict) and isinstance(patch, dict):
        merged = {**base, **{key: merge(base.get(key), value, key) for key, value in patch.items()}}
        return {key: value for key, value in merged.items() if value is not None}
    if isinstance(base, list) and isinstance(patch, list):
        if field in ("env", "envFrom", "tolerations"):
            return base + patch  # Of two variables with one name, Kubernetes takes the last.
        if field in MERGE_KEYS:
            return _merge_items(base, patch, MERGE_KEYS[field])
    return patch


def _merge_items(base: list[Any], patch: list[Any], key: str) -> list[Any]:
    """Merge two lists by `key`. The template's order wins, so that a sidecar can come first."""
    rest = {item[key]: item for item in base}
    merged = [
        merge(rest.pop(str(item.get(key)), None), item) if isinstance(item, dict) else item for item in patch
    ]
    return merged + list(rest.values())
