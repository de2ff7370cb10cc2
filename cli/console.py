"""Results go to standard output, and everything else to standard error."""

import ctypes
import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from ..controller.angles import wrap
from ..controller.interfaces import Floats, Outcome, Sample, Spec
from ..lab.plants import Operator


class Result(NamedTuple):
    data: Mapping[str, Any]
    text: str
    ok: bool = True


def finish(work: Callable[[], Result], as_json: bool) -> None:
    """Do a command's work, print its result, and exit with 1 if it failed."""
    try:
        sys.unraisablehook = _interrupt_again
        for number in signal.SIGINT, signal.SIGTERM:  # either stops the motor
            signal.signal(number, signal.default_int_handler)
        with _stdout_diverted():
            result = work()
    except KeyboardInterrupt:
        result = Result({"interrupted": True}, "Interrupted.", ok=False)
    print(json.dumps(result.data) if as_json else result.text, flush=True)
    if not result.ok:
        raise typer.Exit(1)


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """A Ctrl-C that lands in a callback from C, as while numba compiles, is otherwise lost."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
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
        ctypes.CDLL(None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def operator(yes: bool) -> Operator:
    def confirm(question: str) -> bool:
        if yes:
            return True
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    return Operator(tell, confirm)


@contextmanager
def on_signal(action: Callable[[], None]) -> Iterator[None]:
    """Let the first Ctrl-C or SIGTERM do this, instead of interrupting."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def handle(*_: object) -> None:
        restore()
        action()

    for number in before:
        signal.signal(number, handle)
    try:
        yield
    finally:
        restore()


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int, str], None]]:
    """A bar that is drawn only when it is updated: a thread would disturb a real-time loop."""
    console = Console(stderr=True)
    note = TextColumn("{task.fields[note]}", markup=False)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn(), note
    with Progress(
        *columns,
        console=console,
        auto_refresh=False,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(title, total=total, note="")
        yield lambda done, note: bar.update(task, completed=done, note=note, refresh=True)


class StatusLine:
    """A Watcher that rewrites one line of the terminal, five times a second."""

    def __init__(self, spec: Spec) -> None:
        self._channels = spec.measured[:3]
        self._live = sys.stderr.isatty()
        self._due_s, self._missed = 0.0, 0

    def step(self, sample: Sample, requested: Floats, sent: Floats) -> None:
        self._missed += sample.missed
        if self._live and sample.host_time_s >= self._due_s:
            self._due_s = sample.host_time_s + 0.2
            readings = "  ".join(
                f"{c.name} {wrap(value) if c.unit == 'rad' else value:+.3f} {c.unit}"
                for c, value in zip(self._channels, sample.measured, strict=False)
            )
            line = (
                f"{sample.time_s:6.1f} s  {readings}  command {sent[0]:+.2f}  missed {self._missed}"
            )
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)

    def end(self, sample: Sample, outcome: Outcome, reason: str) -> None:
        if self._live:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
