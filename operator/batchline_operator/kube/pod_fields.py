"""Finds misspelt fields in a podTemplate without a cluster, using the client library's models."""

from __future__ import annotations

import re
from collections.abc import Iterator

from batchline.flow.checks import suggestion


def unknown_fields(value: object, place: str, model: str = "V1PodSpec") -> Iterator[str]:
    from kubernetes.client import models  # It is slow to import, and few manifests need it.

    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from unknown_fields(item, f"{place}[{index}]", model)
    elif isinstance(value, dict):
        kind = getattr(models, model)
        types = {key: kind.openapi_types[attribute] for attribute, key in kind.attribute_map.items()}
        for key, item in value.items():
            if key not in types:
                yield f"{place}.{key}: unknown field{suggestion(key, types)}"
            elif inner := re.fullmatch(r"(?:[Ll]ist\[)?(V1\w+)\]?", types[key]):
                yield from unknown_fields(item, f"{place}.{key}", inner[1])
