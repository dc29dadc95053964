"""Recognises an asyncio task that was never meant to finish, such as a heartbeat or an idle worker."""

from __future__ import annotations

import ast
import linecache
from functools import cache
from types import FrameType
from typing import Any

from batchline.runner.application_code import module_of

# A task that is only one of these, such as `event.wait()`, has no work of its own.
PLAIN_WAITS = ("wait", "sleep", "get", "join", "acquire", "serve_forever")


def is_endless(task: Any) -> bool:
    frames, awaited = [], task.get_coro()
    while frame := getattr(awaited, "cr_frame", None):
        frames.append(frame)
        awaited = awaited.cr_await
    if not frames:
        return False
    if (module_of(frames[-1]), frames[-1].f_code.co_name) == ("asyncio.queues", "get"):
        queue = frames[-1].f_locals["self"]
        if not queue.empty():
            return False
        if not queue._unfinished_tasks:
            return True
    if module_of(frames[0]).startswith("asyncio."):
        return frames[0].f_code.co_name in PLAIN_WAITS
    loops = [(frame, loop) for frame in frames for loop in _endless_loops_around(frame)]
    in_a_get = frames[-1].f_code.co_name in ("get", "wait_for")
    for frame, loop in loops:
        gets = [
            node for node in ast.walk(loop) if isinstance(node, ast.Await) and _calls(node, "get", bare=True)
        ]
        if gets and not (in_a_get and any(_is_in(frame, get) for get in gets)):
            return False  # It has an item of a queue in hand.
    return bool(loops)


def _endless_loops_around(frame: FrameType) -> list[ast.stmt]:
    code = frame.f_code
    linecache.lazycache(code.co_filename, frame.f_globals)
    loops = _endless_loops(code.co_filename)
    return [loop for loop in loops if loop.lineno >= code.co_firstlineno and _is_in(frame, loop)]


@cache
def _endless_loops(file: str) -> list[ast.stmt]:
    """The loops in a source file that end only when told to."""
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:  # The file has changed since it was imported.
        return []
    return [loop for loop in ast.walk(tree) if isinstance(loop, ast.While | ast.For) and _never_ends(loop)]


def _never_ends(loop: ast.While | ast.For) -> bool:
    if isinstance(loop, ast.For):
        return _calls(loop.iter, "count", bare=True) and not _has_an_exit(loop)
    if isinstance(loop.test, ast.Constant):
        return not _has_an_exit(loop)
    return _calls(loop.test, "is_set") or _sleeps_until_a_flag_changes(loop)


def _sleeps_until_a_flag_changes(loop: ast.While) -> bool:
    """Whether the loop tests a flag, as in `while self.running`, sleeps, and never mentions it again."""
    flag = loop.test.operand if isinstance(loop.test, ast.UnaryOp) else loop.test
    if not (isinstance(flag, ast.Name | ast.Attribute) and _calls(loop, "sleep")):
        return False
    same = [node for node in ast.walk(loop) if type(node) is type(flag)]
    return list(map(ast.unparse, same)).count(ast.unparse(flag)) == 1


def _has_an_exit(loop: ast.stmt) -> bool:
    """Whether the loop has a `break` or `return`, other than in answer to being cancelled."""
    handlers = [node for node in ast.walk(loop) if isinstance(node, ast.ExceptHandler)]
    on_cancel = {
        node
        for handler in handlers
        if handler.type and "CancelledError" in ast.unparse(handler.type)
        for node in ast.walk(handler)
    }
    return any(isinstance(node, ast.Break | ast.Return) and node not in on_cancel for node in ast.walk(loop))


def _is_in(frame: FrameType, node: ast.stmt | ast.expr) -> bool:
    return node.lineno <= frame.f_lineno <= (node.end_lineno or 0)


def _calls(tree: ast.AST, name: str, *, bare: bool = False) -> bool:
    """Whether the code calls a function or method of this name. `bare` means with no positional argument."""
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and not (bare and node.args)]
    return any(ast.unparse(call.func).rpartition(".")[2] == name for call in calls)
