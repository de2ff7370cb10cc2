"""What the benchmarks share."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from multiprocessing import get_context
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
OUT = ROOT / "benchmarks" / "out"
FRESH = range(40_000, 50_000)  # the seeds of rigs that nothing was developed or tested on
POLEBOX = [sys.executable, "-m", "polebox"]
PRINTED: list[str] = []  # for the page


def timed(*command: object) -> dict[str, Any]:
    """The JSON that a command prints, with its whole process's time and peak memory."""
    began_s = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, cwd=OUT)
    assert process.stdout
    printed = process.stdout.read()
    usage = os.wait4(process.pid, 0)[2]
    cost = {"wall_s": time.perf_counter() - began_s, "peak_mb": usage.ru_maxrss / 1024}
    return dict(json.loads(printed.splitlines()[-1])) | cost


def polebox(*arguments: object) -> dict[str, Any]:
    return timed(*POLEBOX, *arguments, "--json")


def in_parallel(trial: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]) -> list[Any]:
    with get_context("spawn").Pool() as pool:
        return pool.starmap(trial, arguments, chunksize=1)


def say(line: str) -> None:
    print(line, flush=True)
    PRINTED.append(line)


def row(*cells: object) -> None:
    say("| " + " | ".join(map(str, cells)) + " |")


def table(title: str, *columns: str) -> None:
    say(f"\n{title}:\n")
    row(*columns)
    row(*["---"] * len(columns))


def listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))
