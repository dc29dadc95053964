"""When a step cannot use the preloaded modules: when its job would have had them imported differently."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from batchline.protocol.task import Task

# What Python, the loader and the C library read as a process starts, and what sets the size of thread pools.
READ_AT_START = (
    r"(_?PYTHON|LD_|LC_|MALLOC_|GLIBC_|OPENSSL_|OMP_).*|.*_THREADS|LANG(UAGE)?|TZ(DIR)?|HOME|USER|TMPDIR"
)
BLOCK_BYTES = 1 << 20


@dataclass
class ImportInputs:
    """What the imports depended on."""

    variables: Sequence[str] = ()
    lists_variables: bool = False
    reads_arguments: bool = False
    modules: Sequence[str] = ()
    """The top-level modules that were imported, or looked for."""
    libraries: Sequence[str] = ()
    """The files of native code, whose use of variables cannot be watched."""

    def difference(self, task: Task, variables: Collection[str], sources: Collection[str]) -> str | None:
        """Why the imports may not hold for this task. `variables` are those that its job adds or changes."""
        for name in sources:
            top, slash, _ = name.partition("/")
            if (slash or top.endswith((".py", ".pyc", ".so"))) and top.partition(".")[0] in self.modules:
                return f"its source has {top}, and a module of that name was looked for in preloading"
        if self.reads_arguments and task.args:
            return "it has args, and a preloaded module reads sys.argv"
        if self.lists_variables and (variables or task.parameters):
            return "it has env or parameters, and a preloaded module reads all the variables"
        for name in variables:
            if name in self.variables or re.fullmatch(READ_AT_START, name):
                return f"it sets {name}, which Python or a preloaded module reads as it loads"
            # A library's own variables have a prefix, and any large file has most single words somewhere.
            if "_" in name and (library := _library_that_names(name, tuple(self.libraries))):
                return f"it sets {name}, which {os.path.basename(library)} may read as it loads"
        return None


@lru_cache(maxsize=1024)
def _library_that_names(variable: str, libraries: tuple[str, ...]) -> str | None:
    """The first library whose file holds the variable's name."""
    text = os.fsencode(variable)
    for library in libraries:
        with suppress(OSError), open(library, "rb", 0) as file:
            before = b""
            while block := file.read(BLOCK_BYTES):
                if text in block or text in before + block[: len(text)]:
                    return library
                before = block[-len(text) :]
    return None
