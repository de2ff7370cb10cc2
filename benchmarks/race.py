"""Whole processes, beside release 0.1.0 in the same run. Run these on an idle machine."""

import os
import subprocess
import time
from collections.abc import Callable
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import gymnasium

from common import FRESH, OUT, POLEBOX, ROOT, polebox, row, table, timed

RELEASE = "656cd1f"
# The command, the agent that the release needs for it, and the release's seeds.
TRAININGS = [
    ("swingup", "dqn", 3),
    ("balance", "dqn", 3),
    ("balance --agent=q", "", 5),
    ("balance --agent=boxes", "", 5),
    ("gym:FrozenLake-v1", "q", 2),
    ("gym:Acrobot-v1", "dqn", 2),
    ("grid", "model-based", 3),
    ("grid --agent=q", "", 3),
]


def released(*arguments: object) -> dict[str, Any]:
    if not (folder := OUT / "released/polebox").exists():
        folder.mkdir(parents=True)
        archive = subprocess.run(
            ["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True
        )
        subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return timed("env", f"PYTHONPATH={folder.parent}", *POLEBOX, *arguments, "--json")


def _train(run: Callable[..., dict[str, Any]], words: list[str], seed: int) -> dict[str, Any]:
    (OUT / "raced").unlink(missing_ok=True)
    return run("train", *words, "--seed", seed, "--out=raced")


def _row(
    name: str, theirs: list[dict[str, Any]], ours: list[dict[str, Any]], *rest: object
) -> None:
    old_s, new_s = (median(each["wall_s"] for each in runs) for runs in (theirs, ours))
    row(name, f"{old_s:.1f} s", f"{new_s:.2f} s", f"{old_s / new_s:.1f}", *rest)


def against_release() -> None:
    table(
        "Medians, of 10 seeds now and of 2 to 5 for the release",
        "Command",
        "0.1.0",
        "Now",
        "Times quicker",
        "Slowest now",
        "Reached its target",
    )
    for command, agent, seeds in TRAININGS:
        words = command.split()
        _train(polebox, [*words, "--set=steps=100"], 0)  # which fills the cache
        theirs = [
            _train(released, words + [f"--agent={agent}"] * bool(agent), seed)
            for seed in FRESH[:seeds]
        ]
        ours = [_train(polebox, words, seed) for seed in FRESH[:10]]
        reached = f"{sum(each['reached_target'] for each in ours)} of 10"
        _row(
            f"`train {command}`",
            theirs,
            ours,
            f"{max(each['wall_s'] for each in ours):.1f} s",
            reached,
        )
        if command == "swingup":
            with TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
                _row(
                    "The first of those seeds, with nothing compiled yet",
                    theirs,
                    [_train(polebox, words, FRESH[0])],
                    "",
                    "",
                )
    evaluation = "eval", OUT / "released/polebox/policies/trained/swingup.safetensors", "--on=fast"
    _row(
        "`eval --on fast`",
        *([run(*evaluation) for _ in range(3)] for run in (released, polebox)),
        "",
        "",
    )


def environments() -> None:
    table(
        "Steps a second, through `gymnasium.make` and `make_vec`",
        "Environment",
        "One",
        "16",
        "1,024",
    )
    for name in "CartPole-v1", "polebox/Swingup-v0":
        rates, found = [], name.replace("polebox/", "polebox:polebox/")  # which imports it
        for count in 0, 16, 1024:
            env = gymnasium.make_vec(found, count) if count else gymnasium.make(found)
            env.reset(seed=0)
            actions = [env.action_space.sample() for _ in range(3000 if count else 50_000)]
            env.step(actions[0])
            began_s = time.perf_counter()
            for action in actions:
                ended = env.step(action)[2:4]
                if not count and any(ended):
                    env.reset()
            rates.append(len(actions) * (count or 1) / (time.perf_counter() - began_s))
        row(f"`{name}`", *(f"{round(rate, -3):,.0f}" for rate in rates))
