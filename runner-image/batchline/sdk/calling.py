"""Calls the application's entry point and listeners, which may take an argument and may be async."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable


def arguments_for(function: Callable[..., object], argument: object, *names: str) -> tuple[object, ...]:
    """The arguments to call the function with: `(argument,)` if it takes one, or else `()`.

    A parameter with a default gets the argument only if its name is in `names`, so `main(dry_run=False)` gets
    nothing. Raises TypeError if the function needs anything else.
    """
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some functions written in C have no signature.
        return ()
    try:
        (name,) = signature.bind(argument).arguments
    except TypeError:
        try:
            signature.bind()
        except TypeError:
            raise TypeError(f"its signature is {signature}, but it must take one argument or none") from None
        return ()
    return (argument,) if name in names or signature.parameters[name].default is signature.empty else ()


def call(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    """Call the function, await its result if that is awaitable, and return it. Refuses a generator."""
    value = function(*arguments)
    if (inspect.isgenerator(value) or inspect.isasyncgen(value)) and not inspect.isawaitable(value):
        raise TypeError(
            f"the function returned a generator, so the code of {value.__name__} did not run; "
            "remove its `yield`, or loop over it in another function"
        )
    if not inspect.isawaitable(value):
        return value
    import asyncio  # asyncio is slow to import, and most steps never need it.

    async def wait(awaitable: Awaitable[object]) -> object:
        return await awaitable

    return asyncio.run(wait(value))
