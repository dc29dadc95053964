"""The process that calls Apprise: it reads a request on stdin, and answers with a line of JSON for each step.

Apprise and its libraries may log a URL, may hang, and take 50 MiB. So they run in a process of their own,
which ends with its work, and of whose output only these answers are read.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import apprise

QUOTES = "\"'"
SEPARATOR = re.compile(r"""[\s,;]+(?=["']?[A-Za-z0-9]+://)""")
TYPES = {
    "Failed": apprise.NotifyType.FAILURE,
    "Completed": apprise.NotifyType.SUCCESS,
}


def urls_in(value: str) -> list[str]:
    """The URLs in a channel's value, without the quotes, comments and white space that people save too."""
    lines = (line.strip() for line in value.removeprefix("\ufeff").splitlines())
    parts = (part for line in lines if not line.startswith("#") for part in SEPARATOR.split(line))
    return [url for part in parts if (url := part.strip(",; \t").strip(QUOTES))]


def services_in(value: str) -> list[apprise.Apprise | None]:
    """A sender for each of the value's URLs, or None for one that Apprise does not accept."""
    return [_service(url) for url in urls_in(value)]


def _service(url: str) -> apprise.Apprise | None:
    try:
        plugin = apprise.Apprise.instantiate(
            url, apprise.AppriseAsset(app_id="Batchline", app_desc="Batchline")
        )
    except Exception:  # Each plugin parses for itself, and they raise all kinds.
        return None
    return None if plugin is None else apprise.Apprise(plugin)


def send(
    services: Sequence[apprise.Apprise | None], notices: Sequence[Mapping[str, Any]]
) -> Iterator[object]:
    """Send the notices to each URL that lacks them, and yield each outcome. A URL that fails gets no more."""
    for position, service in sorted(enumerate(services), key=lambda each: _backlog(each[0], notices)):
        for notice in notices:
            if service is None or position in notice["reached"]:
                continue
            kind = TYPES.get(notice["event"], apprise.NotifyType.WARNING)
            # Told that it is text, Apprise escapes it for a service that takes HTML or markup.
            sent = bool(service.notify(notice["text"], notice["title"], kind, apprise.NotifyFormat.TEXT))
            yield {"key": notice["key"], "position": position, "sent": sent}
            if not sent:
                break


def _backlog(position: int, notices: Sequence[Mapping[str, Any]]) -> int:
    """How many of the notices a URL lacks. One that is behind is tried last, since it may well hang."""
    return sum(position not in notice["reached"] for notice in notices)


def main() -> None:
    request, answers = json.load(sys.stdin), os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a plugin prints is no answer.
    services = services_in(request["value"])
    print(json.dumps([service is not None for service in services]), file=answers, flush=True)
    for outcome in send(services, request["notices"]):
        print(json.dumps(outcome), file=answers, flush=True)


if __name__ == "__main__":
    main()
