"""Which errors the chunk loop retries or skips, and how often."""

from __future__ import annotations

import sys
import time
from dataclasses import dataclass

from batchline.sdk.errors import DataError

Errors = type[Exception] | tuple[type[Exception], ...]


@dataclass(frozen=True)
class ErrorPolicy:
    """The `skip` and `retry` arguments of `process`."""

    skip: Errors
    skip_limit: int | None
    retry: Errors
    retry_limit: int
    retry_seconds: float

    def __post_init__(self) -> None:
        for name, errors in (("skip", self.skip), ("retry", self.retry)):
            classes = errors if isinstance(errors, tuple) else (errors,)
            if not all(isinstance(each, type) and issubclass(each, Exception) for each in classes):
                raise TypeError(f"{name} takes an exception class or a tuple of them, not {errors!r}")

    def wait_for_retry(self, error: Exception, retries: int) -> bool:
        """If the error may be retried once more, sleep for the back-off and return True."""
        if not isinstance(error, self.retry) or retries >= self.retry_limit:
            return False
        seconds = self.retry_seconds * 2**retries
        print(f"Retrying in {seconds:g} s after {error!r}", file=sys.stderr)
        time.sleep(seconds)
        return True

    def check_skip(self, error: Exception, skipped: int, where: object) -> None:
        """Raise unless one more item may be skipped for this error."""
        if not isinstance(error, self.skip):
            print(f"The item at fault is at {where}.", file=sys.stderr)
            raise error
        if self.skip_limit is not None and skipped >= self.skip_limit:
            message = (
                f"More than skip_limit ({self.skip_limit}) items were bad. The last, at {where}: {error!r}"
            )
            raise DataError(message) from error
