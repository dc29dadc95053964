"""Tells the application's code from that of Python, of installed libraries and of Batchline."""

from __future__ import annotations

import os
import sys
from functools import cache
from types import FrameType

OWN_CODE = "/batchline.zip/batchline/"
PYTHONS_CODE = (os.path.dirname(os.__file__) + os.sep, "<frozen ")


class ApplicationCode:
    """The application's code: `frame in code` says whether a frame runs it.

    The package that `run` names counts as the application's even if it is installed.
    """

    def __init__(self, module: str) -> None:
        self.package = module.partition(".")[0]

    def __contains__(self, frame: FrameType | None) -> bool:
        if frame is None:
            return False
        if module_of(frame).partition(".")[0] == self.package:
            return True
        return not _is_installed(frame.f_code.co_filename)


@cache
def _is_installed(file: str) -> bool:
    if (
        "/site-packages/" in file
        or "/dist-packages/" in file
        or OWN_CODE in file
        or file.startswith(PYTHONS_CODE)
    ):
        return True
    # `pip install --target` fills a folder of any name.
    folders = [os.path.abspath(entry) for entry in sys.path]
    folder = max((each for each in folders if file.startswith(each + os.sep)), key=len, default="")
    try:
        return any(name.endswith(".dist-info") for name in os.listdir(folder))
    except OSError:
        return False


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
