"""The exception that describes lost work."""

from __future__ import annotations


class Loss(RuntimeError):  # noqa: N818
    """Work that was not done. The text is the step's message, and the cause is an exception not yet shown."""

    @classmethod
    def raised(cls, who: str, error: BaseException, cure: str = "") -> Loss:
        """A loss from an exception whose traceback Python has shown already."""
        import traceback  # It is slow to import, and a script may not have done so.

        last_line = "".join(traceback.format_exception_only(error)).strip()
        return cls(f"{who} raised {last_line} {cure}".strip())

    @classmethod
    def unread(cls, who: str, error: BaseException, cure: str) -> Loss:
        """A loss from an exception that nobody asked for, and whose traceback is still to be shown."""
        loss = cls.raised(who, error, f"(Nobody asked for its result. {cure})")
        loss.__cause__ = error
        return loss
