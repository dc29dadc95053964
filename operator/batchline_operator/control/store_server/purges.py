"""Users' purge requests, which are annotations on the store server's pod, and whom each is credited to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from batchline_operator.api.audit import Requester
from batchline_operator.api.requesters import Statement
from batchline_operator.control import names
from batchline_operator.control.audit import attribution


def by_key(key: str) -> str:
    """The key of the annotation that says who asked for the purge in the annotation `key`."""
    return names.PURGE_BY_PREFIX + key.removeprefix(names.PURGE_PREFIX)


@dataclass(frozen=True)
class Purge:
    key: str
    text: str
    """The joblogs, as a JSON list."""
    statement: Statement | None
    """Who asked, if an annotation names both a user and exactly this list."""
    manager: str | None

    def requester(self, *, has_policy: bool) -> Requester:
        return attribution.of_statement(self.statement, self.manager, has_policy=has_policy)


def purges_in(metadata: Mapping[str, Any]) -> list[Purge]:
    annotations, found = metadata.get("annotations", {}), []
    for key, text in annotations.items():
        if key.startswith(names.PURGE_PREFIX) and text.startswith("["):  # An answer is an object.
            stated = Statement.parse(annotations.get(by_key(key), ""))
            managers = (
                each.get("manager")
                for each in metadata.get("managedFields", [])
                if f"f:{key}" in each.get("fieldsV1", {}).get("f:metadata", {}).get("f:annotations", {})
            )
            found.append(Purge(key, text, stated if stated.subject == text else None, next(managers, None)))
    return found
