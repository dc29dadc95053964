"""Reads a runner's memory limit from its pod, for an attempt whose runner was itself killed for memory."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from batchline.flow.usage import LARGEST
from batchline_operator.api.pod_settings import QUANTITY, RUNNER_CONTAINER

POWERS = {"n": -3, "u": -2, "m": -1, "": 0, "k": 1, "K": 1, "M": 2, "G": 3, "T": 4, "P": 5, "E": 6}


def memory_limit_of(pod_spec: Mapping[str, Any]) -> int | None:
    """The limit in bytes. The API server has already added a LimitRange's default."""
    runners = (each for each in pod_spec.get("containers", ()) if each["name"] == RUNNER_CONTAINER)
    runner: Mapping[str, Any] = next(runners, {})
    limit = runner.get("resources", {}).get("limits", {}).get("memory")
    if not (match := re.fullmatch(QUANTITY, str(limit))):
        return None
    suffix = match[3] or ""
    if suffix[:1] in POWERS and not suffix[-1:].isdigit():
        size = Decimal(match[1]) * Decimal(1024 if suffix.endswith("i") else 1000) ** POWERS[suffix[:1]]
    else:
        size = Decimal(match[0])
    return math.ceil(min(size, Decimal(LARGEST))) or None
