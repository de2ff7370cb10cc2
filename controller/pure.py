"""Functions that run both as plain Python and inside compiled training kernels.

Marking one costs nothing, so a deployed policy neither imports numba nor stalls to compile.
"""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_unregistered: list[Callable[..., Any]] = []


def pure(function: F) -> F:
    """Let compiled code call this function. It must keep to the Python that numba knows."""
    _unregistered.append(function)
    return function


def compiled(kernel: F) -> F:
    """The kernel as machine code, with every pure function that it calls."""
    return cast(F, _compile(kernel))


@cache
def _compile(kernel: Callable[..., Any]) -> Any:
    import numba

    _register()
    # No disk cache: numba would not notice a change to a pure function in another file.
    return numba.njit(kernel, error_model="numpy")


def compilable(function: F) -> F:
    """A user's plain function for compiled code to call, with the helpers that it calls in turn.

    It is a copy, which holds the values that its globals have now.
    """
    import numba

    known: dict[Callable[..., Any], Any] = {}

    def convert(plain: Any) -> Any:
        if plain not in known:
            names = dict(plain.__globals__)
            copy = FunctionType(plain.__code__, names, None, plain.__defaults__, plain.__closure__)
            known[plain] = numba.njit(copy, error_model="numpy")
            for name in names.keys() & plain.__code__.co_names:
                if (
                    isinstance(names[name], FunctionType)
                    and names[name].__globals__ is plain.__globals__
                ):
                    names[name] = convert(names[name])
        return known[plain]

    _register()
    return cast(F, convert(function))


def _register() -> None:
    from numba.extending import register_jitable

    while _unregistered:
        register_jitable(error_model="numpy", forceinline=True)(_unregistered.pop())
