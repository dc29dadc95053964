"""What the command does differently on Windows."""

from __future__ import annotations

import errno
import io
import sys
from typing import Any

import click

from batchline.system import IS_WINDOWS


def refuse_local_runs(what: str) -> None:
    """On Windows, raise an error that says where to use `what` instead."""
    if IS_WINDOWS:
        raise click.ClickException(
            f"{what} needs Linux or macOS. On Windows, "
            "install Batchline in WSL (`wsl --install`) and use it there."
        )


def redirect_as_on_linux() -> None:
    """Have redirected output be UTF-8 with plain line feeds, and not in the machine's code page."""
    for name in ("stdout", "stderr") if IS_WINDOWS else ():
        stream = getattr(sys, name)
        if stream and not stream.isatty():
            buffer = io.BufferedWriter(_Redirected(stream.fileno(), "wb", closefd=False))
            text = io.TextIOWrapper(
                buffer, "utf-8", "backslashreplace", "\n", line_buffering=name == "stderr"
            )
            setattr(sys, name, text)


class _Redirected(io.FileIO):
    """A file or pipe that raises BrokenPipeError if its reader has gone, for which Windows gives EINVAL."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, "Broken pipe") from None
            raise
