"""Tells the credentials in a Secret from the plain settings that are kept beside them, such as PGDATABASE."""

from __future__ import annotations

import re
from collections.abc import Collection

# A value this long does not turn up in an output by chance. A shorter word or number does.
DISTINCT_LENGTH = 8
SHORTEST_CREDENTIAL = 4

CREDENTIAL_NAME = (
    r"pass|pwd|pw$|secret|token|key(?!space)|cred|auth(?!or$)|private|salt|signature|cookie|session|(^|_)pin$"
)
# Such a name says where a credential is, as SECRET_NAME and AUTH_HOST do.
ADDRESS_NAME = r"(name|host|endpoint|path|dir|directory|folder)$"
SETTING_NAME = (
    r"(host|server|broker|endpoint|port|database|db|sid|service|name|user|schema|keyspace|catalog|warehouse"
    r"|table|collection|index|role|account|tenant|project|dataset|bucket|container|cluster|region|zone|tz"
    r"|location|topic|queue|namespace|env|environment|stage|dir|directory|folder|path|prefix|mode|driver"
    r"|engine|version|domain|realm|email)s?([-_.]?\d+)?$"
)
WORD = r"([A-Z]?[a-z]{1,15}|[A-Z]{1,15})"
ORDINARY_WORDS = rf"{WORD}([-_ ]{WORD})?"
# A name, address or path. It has no password or query, and no run of characters long enough to be a key.
PLAIN_VALUE = r"(?!.*[^\W_]{24})([\w./:, -]+|[\w.+-]+@[\w.-]+)"
BARE_URL = r"\w+://[\w.-]+(:\d+)?/?"
PASSWORD_IN_ADDRESS = r"(?i)://[^/:@\s]*:([^/@\s]+)@|\b(?:password|pwd)=([^;&\s]+)"


def credentials_in(value: str, names: Collection[str]) -> list[str]:
    """The parts of a Secret's line that must stay out of the status. `names` are its key and variables."""
    if _is_setting(value, [name.lower() for name in names]):
        return []
    return [text for text in (value, *passwords_in(value)) if _is_distinct(text)]


def passwords_in(value: str) -> list[str]:
    """The passwords inside a URL or a connection string."""
    return ["".join(groups) for groups in re.findall(PASSWORD_IN_ADDRESS, value)]


def _is_setting(value: str, names: Collection[str]) -> bool:
    """Whether the value is a plain setting. Its name decides first, so a weak password is a credential."""
    if any(re.search(CREDENTIAL_NAME, name) and not re.search(ADDRESS_NAME, name) for name in names):
        return False
    if any(re.search(SETTING_NAME, name) for name in names) or re.fullmatch(BARE_URL, value):
        return bool(re.fullmatch(PLAIN_VALUE, value))
    return bool(re.fullmatch(ORDINARY_WORDS, value)) and not re.search("(?i)passw|secret|token", value)


def _is_distinct(text: str) -> bool:
    """Whether the text is unlikely to turn up in an output by chance."""
    is_common = re.fullmatch(rf"{ORDINARY_WORDS}|[\d.]+", text)
    return len(text) >= (DISTINCT_LENGTH if is_common else SHORTEST_CREDENTIAL)
