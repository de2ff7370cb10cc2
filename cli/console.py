"""Results go to standard output, and everything else to standard error."""

import ctypes
import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from ..lab.results import Interrupted, NoPolicy, Result, Shown


def finish(work: Callable[[], Shown], as_json: bool) -> None:
    """Do a command's work, print its result, and exit with 1 if it failed."""
    try:
        sys.unraisablehook = _interrupt_again
        for number in signal.SIGINT, signal.SIGTERM:  # either stops the motor
            signal.signal(number, signal.default_int_handler)
        with _stdout_diverted():
            result = work()
    except (Interrupted, NoPolicy) as stopped:
        result = stopped.result
    except KeyboardInterrupt:
        result = Result({"interrupted": True}, "Interrupted.", ok=False)
    print(json.dumps(result.data, default=float) if as_json else result, flush=True)
    if not result.ok:
        raise typer.Exit(1)


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """A Ctrl-C that lands in a callback from C, as while numba compiles, is otherwise lost."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.02, signal.raise_signal, (signal.SIGINT,)).start()
    else:
        sys.__unraisablehook__(lost)


@contextmanager
def _stdout_diverted() -> Iterator[None]:
    """PyBullet prints from C, so this has to happen beneath Python."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)
