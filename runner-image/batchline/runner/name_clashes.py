"""Finds a job's files that are named like a module of Python's own, or like `batchline`."""

from __future__ import annotations

import ast
import sys
from collections.abc import Collection, Iterator
from importlib.machinery import FrozenImporter
from pathlib import Path

TAKEN = sys.stdlib_module_names | {"batchline"}


def clashing_names(sources: Collection[str]) -> list[str]:
    """The top-level files and folders of `source` whose names are taken."""
    tops = {"".join(name.partition("/")[:2]) for name in sources if name.endswith(".py")}
    return sorted(top for top in tops if top.removesuffix(".py").removesuffix("/") in TAKEN)


def failure_hint(sources: Collection[str]) -> str:
    """A sentence about any clashes for a failed step's message, since they break imports far away."""
    clashes = clashing_names(sources)
    if not clashes:
        return ""
    return (
        f"(If an import went wrong, rename {', '.join(clashes[:5])} in the job's source: "
        "Python or Batchline has a module of that name.)"
    )


def reason_to_refuse(module: str, source: Path) -> str | None:
    """A message if a `run` step must not begin: it would import another module in place of its own."""
    top_module = module.partition(".")[0]
    for folder in (source, Path.cwd()):
        if file := _hidden_file(top_module, folder):
            return (
                f"Rename {file}: Python has another module named {top_module}, which would run in its place."
            )
    for name in {path.stem for path in source.iterdir()} & sys.stdlib_module_names:
        if (file := _hidden_file(name, source)) and (importer := next(_importers(name, source), None)):
            return f"Rename {file}: `import {name}` in {importer} would get Python's own module of that name."
    return None


def _hidden_file(name: str, folder: Path) -> str | None:
    """The folder's file for this module, if an import would ignore it in favour of another."""
    if name in TAKEN and (
        name in sys.modules or name in sys.builtin_module_names or FrozenImporter.find_spec(name)
    ):
        return next(
            (file for file in (f"{name}.py", f"{name}/__init__.py") if (folder / file).exists()), None
        )
    return None


def _importers(name: str, source: Path) -> Iterator[Path]:
    for path in sorted(source.rglob("*.py")):
        if path != source / f"{name}.py" and name in _imported_by(path):
            yield path.relative_to(source)


def _imported_by(path: Path) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError):  # Importing the file will say so.
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {name.partition(".")[0] for name in names}
