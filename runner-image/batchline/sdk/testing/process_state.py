"""Undoes what an attempt has changed in the test's process, as the end of a fork would."""

from __future__ import annotations

import gc
import logging
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

PYTHONS_FOLDER = os.path.dirname(os.__file__) + os.sep


@contextmanager
def changes_undone(function: Callable[..., object] | str) -> Iterator[None]:
    """Put back the application's variables, the environment, the working directory and the log handlers.

    The application is the function's package, and each module that is not Python's or an installed library's.
    """
    name = function if isinstance(function, str) else getattr(function, "__module__", None) or ""
    package = name.partition(":")[0].partition(".")[0]
    modules = _application_modules(package)
    with ExitStack() as undo:
        undo.callback(gc.collect)  # It closes the connections that the attempt has left.
        undo.callback(os.chdir, os.getcwd())
        undo.callback(_put_back, os.environ, dict(os.environ))
        undo.callback(_remove_log_handlers, {each: [*each.handlers] for each in _loggers()})
        undo.callback(_put_back_modules, package, modules)
        for restore in _restorers([function, sys.argv, sys.path, *modules.values()], modules):
            undo.callback(restore)
        yield


def _application_modules(package: str) -> dict[str, ModuleType]:
    found = {}
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if file and top != "batchline" and not (file.startswith("<") or top in sys.stdlib_module_names):
            is_installed = file.startswith(PYTHONS_FOLDER) or f"-packages{os.sep}" in file
            if file.endswith(".py") and (top == package or not is_installed):
                found[name] = module
    return found


def _put_back_modules(package: str, modules: Mapping[str, ModuleType]) -> None:
    for name in _application_modules(package).keys() - modules.keys():
        del sys.modules[name]
    sys.modules.update(modules)


def _restorers(roots: list[Any], modules: Mapping[str, ModuleType]) -> Iterator[Callable[[], object]]:
    """A function for each container and object that the roots lead to, which gives it its present content.

    A library's objects are not looked into.
    """
    seen: set[int] = set()
    for each in roots:  # The list grows.
        if id(each) not in seen:
            seen.add(id(each))
            yield from _content_restorers(each, roots)
            if _is_defined_in(each, modules):
                yield from _attribute_restorers(each, roots)


def _content_restorers(value: Any, reached: list[Any]) -> Iterator[Callable[[], object]]:
    kind = type(value)
    if issubclass(kind, dict):
        reached += value.values()
        yield partial(_put_back, value, dict(value))
    elif issubclass(kind, list | set | deque):
        reached += value
        yield partial(_refill, value, list(value))
    elif issubclass(kind, tuple):
        reached += value
    elif kind is CellType:
        with suppress(ValueError):  # It is empty.
            reached.append(value.cell_contents)
            yield partial(setattr, value, "cell_contents", value.cell_contents)
    elif kind is MethodType:
        reached += [value.__self__, value.__func__]
    elif kind is partial:
        reached += [value.func, value.args, value.keywords]


def _is_defined_in(value: Any, modules: Mapping[str, ModuleType]) -> bool:
    """Whether it is one of the modules, a function or class of theirs, or an instance of such a class."""
    kind = type(value)
    if kind is ModuleType:
        return value.__name__ in modules
    is_definition = kind is FunctionType or issubclass(kind, type) or hasattr(kind, "cache_clear")
    return getattr(value if is_definition else kind, "__module__", None) in modules


def _attribute_restorers(value: Any, reached: list[Any]) -> Iterator[Callable[[], object]]:
    if type(value) is FunctionType:
        reached += [value.__closure__, value.__defaults__, value.__kwdefaults__]
    elif hasattr(type(value), "cache_clear"):  # A function with `functools.cache`.
        yield value.cache_clear
    attributes = _attributes(value)
    reached += attributes.values()
    yield partial(_put_back_attributes, value, attributes)


def _attributes(value: Any) -> dict[str, Any]:
    own = dict(getattr(value, "__dict__", {}))
    for kind in type(value).__mro__:
        slots = vars(kind).get("__slots__", ())
        own |= {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return {name: each for name, each in own.items() if not name.startswith("__")}


def _put_back_attributes(value: Any, saved: Mapping[str, Any]) -> None:
    now = _attributes(value)
    with suppress(AttributeError, TypeError):  # It is frozen, and has only cached something.
        for name in now.keys() - saved.keys():
            delattr(value, name)
        for name, each in saved.items():
            if name not in now or now[name] is not each:
                setattr(value, name, each)


def _put_back(mapping: MutableMapping[Any, Any], saved: Mapping[Any, Any]) -> None:
    is_environment = isinstance(mapping, type(os.environ))  # It gives a new string each time.
    for key in mapping.keys() - saved.keys():
        del mapping[key]
    for key, value in saved.items():
        is_same = key in mapping and (mapping[key] == value if is_environment else mapping[key] is value)
        if not is_same:
            mapping[key] = value


def _refill(container: Any, items: list[Any]) -> None:
    if len(container) != len(items) or any(
        one is not other for one, other in zip(container, items, strict=True)
    ):
        container.clear()
        (container.update if isinstance(container, set) else container.extend)(items)


def _loggers() -> list[logging.Logger]:
    named = logging.root.manager.loggerDict.values()
    return [logging.root, *(each for each in named if isinstance(each, logging.Logger))]


def _remove_log_handlers(kept: Mapping[logging.Logger, list[logging.Handler]]) -> None:
    """Close the handlers that were added, or later attempts would write to this one's files."""
    for logger in _loggers():
        for handler in [each for each in logger.handlers if each not in kept.get(logger, ())]:
            logger.removeHandler(handler)
            handler.close()
