"""What one attempt's result means for its poll. The operator, the store and the joblog all go by this."""

from __future__ import annotations

from dataclasses import dataclass

from batchline.flow.results import Result
from batchline.protocol import file_wait


@dataclass(frozen=True)
class Polling:
    """An attempt's place in its poll."""

    not_yet: str
    """The exit status that means "not yet"."""
    is_last: bool = False
    """Whether the poll's timeoutSeconds had run out when the attempt became due."""
    may_confirm: bool = False
    """Whether a file that this look finds gets its stableSeconds, even if the look is the last."""

    def is_not_yet(self, result: Result) -> bool:
        return result.returned and result.exit_status == self.not_yet

    def has_run_out(self, result: Result) -> bool:
        """Whether the result ends the poll with TIMEOUT."""
        has_file_to_confirm = self.may_confirm and file_wait.VERSION in result.outputs
        return self.is_last and self.is_not_yet(result) and not has_file_to_confirm
