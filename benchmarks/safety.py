"""The long forms of the safety tests."""

import subprocess
import sys
from collections import Counter
from collections.abc import Callable

import ordinary
from common import FRESH, ROOT, in_parallel, listed, row, say, table

COLUMNS = "Trial", "Rigs", "Refused", "Episodes", "End-stop hits", "Unasked drive, ms"


def _measured(title: str, *arguments: str) -> None:
    table(title, "Test", "Quantity", "Measured")
    command = [sys.executable, "-m", "pytest", "-v", "--require-avr", *arguments]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    for line in lines:
        if line.startswith("measured | "):
            row(*line.split(" | ")[1:])
    say(f"\n{lines[-1].strip('= ')}")


def faults() -> None:
    _measured("The fault matrix", "tests/hil/test_fault_matrix.py", "tests/hardware/test_avr.py")


def _assaults(title: str, trial: Callable[..., ordinary.Assault], rigs: int, *rest: object) -> None:
    found = in_parallel(trial, ((seed, *rest) for seed in FRESH[:rigs]))
    refusals = Counter(each.refusal.split(":")[0] for each in found if each.refusal)
    episodes, hits, unasked_ms, _ = zip(*found, strict=True)
    named = listed(f"{name} {n}" for name, n in refusals.most_common())
    row(title, rigs, named or "none", sum(episodes), sum(hits), sum(unasked_ms))
    if any(hits):
        say(f"\nHit on {listed(seed for seed, n in zip(FRESH, hits, strict=False) if n)}")


def hostile() -> None:
    table("Hostile policies on imperfect rigs", *COLUMNS)
    _assaults("Its own file, on virtual", ordinary.own_file, 1100, 10)
    _assaults("Its own file, on avr", ordinary.own_file, 20, 10, "avr")


def wrong_files() -> None:
    table("Hostile policies, and a rig that is not its file's", *COLUMNS)
    _assaults("Another rig's file", ordinary.wrong_file, 200, 5)
    _assaults("A bridge that coasts", ordinary.coasting, 100, 5)


def fuzz() -> None:
    print("\n## Flash and RAM, sanitizers, and ten minutes of fuzzing\n", flush=True)
    command = ["make", "-sC", "hardware/firmware", "check", "sanitize", "fuzz"]
    subprocess.run(command, cwd=ROOT, check=True)
