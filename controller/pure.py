"""Functions that run both as plain Python and inside compiled training kernels.

Marking one costs nothing, so a deployed policy neither imports numba nor stalls to compile.
"""

from collections.abc import Callable
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from pickle import UnpicklingError
from types import FunctionType
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_unregistered: list[Callable[..., Any]] = []


def pure(function: F) -> F:
    """Let compiled code call this function. It must keep to the Python that numba knows."""
    _unregistered.append(function)
    return function


def compiled(kernel: F, keep: bool = True) -> F:
    """The kernel as machine code, with every pure function that it calls.

    It takes one signature, and allocates nothing. With `keep` the code is cached on disk, so all
    that it calls has to be polebox's own.
    """
    return cast(F, _compile(kernel, keep))


@cache
def _compile(kernel: Any, keep: bool) -> Any:
    import numba

    _register()
    jit = partial(numba.njit, kernel, error_model="numpy", _nrt=False)  # no counting of references
    plain = jit()
    if not keep:
        return plain
    # numba names its files after the function, and watches no source but that function's. With all
    # in the name, a change anywhere is noticed, and parallel runs never put two codes in one file.
    parts = [
        f"{c.cell_contents.__module__}.{c.cell_contents.__name__}" for c in kernel.__closure__ or ()
    ]
    kernel.__qualname__ = (
        f"{kernel.__name__}_{sha256(f'{_sources()}{parts}'.encode()).hexdigest()[:20]}"
    )
    chosen = None

    def call(*arguments: Any) -> Any:
        nonlocal chosen
        if chosen is None:
            try:
                chosen = jit(cache=True)
                chosen.compile(tuple(map(numba.typeof, arguments)))
            except (EOFError, OSError, RuntimeError, UnpicklingError):  # a damaged or full cache
                chosen = plain
        return chosen(*arguments)

    return call


@cache
def _sources() -> str:
    root, digest = Path(__file__).parents[1], sha256()
    for layer in "controller", "policies", "sim", "lab":
        for path in sorted((root / layer).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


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
