"""Acting as another user, by `--as` or a kubeconfig user's `as`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from batchline_operator.kube.login.kubeconfig import KubeconfigError
from batchline_operator.kube.login.kubeconfig_fields import User

HEADER_PUNCTUATION = "!#$&'*+-.^_`|~"


@dataclass(frozen=True)
class Impersonation:
    """What `--as`, `--as-uid` and `--as-group` say. Each replaces only its own field of the kubeconfig."""

    user: str | None = None
    uid: str | None = None
    groups: Sequence[str] = ()

    def headers(self, configured: User) -> list[tuple[str, str]]:
        name, uid = self.user or configured.as_user, self.uid or configured.as_uid
        details = [
            *([("Impersonate-Uid", uid)] if uid else []),
            *(("Impersonate-Group", group) for group in self.groups or configured.as_groups),
            *(
                (f"Impersonate-Extra-{quote(key, safe=HEADER_PUNCTUATION)}", value)
                for key, values in configured.as_user_extra.items()
                for value in values
            ),
        ]
        if details and not name:
            raise KubeconfigError("acting as a group or UID needs a user too. Pass --as, or set `as`")
        headers = [("Impersonate-User", name), *details] if name else []
        for _, value in headers:
            if not value.isprintable():
                raise KubeconfigError(f"nobody can act as {value!r}, which has an unprintable character")
        return headers
