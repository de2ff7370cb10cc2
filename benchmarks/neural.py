"""The neural learners, and their peers."""

import math
import sys
import timeit
from contextlib import suppress
from statistics import fmean, median
from typing import Any

import numpy as np

from polebox import load_policy
from polebox.controller.errors import RigError
from polebox.controller.interfaces import Sample
from polebox.controller.pendulum.rig import load_rig
from polebox.controller.pendulum.rig_edit import changed
from polebox.controller.tasks import UPRIGHT_RAD
from polebox.lab import api
from polebox.lab.evaluate import evaluate
from polebox.lab.lookup import problem_of
from polebox.lab.pendulum.compiled import CompiledRollouts
from polebox.lab.pendulum.problems import Swingup
from polebox.lab.problem import Purpose
from polebox.sim.pendulum.randomisation import Sampler

from common import FRESH, OUT, ROOT, in_parallel, listed, polebox, row, table, timed
from ordinary import varied

PEERS = sys.executable, ROOT / "benchmarks/peers.py"
FIGURES = "median_time_to_upright_s", "mean_effort", "mean_reversals_per_s"


class Stillness:
    """A Watcher of the last 10 s of each swing-up."""

    def __init__(self) -> None:
        self.x_m: list[float] = []

    def step(self, sample: Sample, *_: object) -> None:
        self.x_m += [sample.measured[0]] * (sample.time_s >= 20)

    def end(self, *_: object) -> None:
        pass


def _judged(path: str, on: str, episodes: int, imperfect: int | None) -> tuple[Any, list[float]]:
    policy, watcher = load_policy(OUT / path), Stillness()
    with suppress(RigError):  # homing refuses some imperfect rigs, whose file is not theirs
        found = evaluate(
            policy,
            problem_of(policy),
            on,
            episodes,
            imperfect or 0,
            watchers=[watcher],
            imperfect=imperfect,
        )
        return found, watcher.x_m
    return None, []


def _poked(path: str) -> int:
    """Of 100, those that are up again within 8 s of gaining 2 rad/s."""
    policy = load_policy(OUT / path)
    problem, rng = Swingup(policy.origin.rig), Purpose.EVALUATION.rng(0)
    sampler = Sampler(problem.randomisation(Purpose.EVALUATION), rng)
    world, is_up = (
        problem.world(problem.goal._replace(from_s=math.inf), sampler),
        np.ones(100, bool),
    )
    rollouts = CompiledRollouts(world.draw, problem.laws, 100)
    for tick in range(round(29 / problem.spec.period_s)):
        rollouts.lanes["truth"]["omega_rad_s"] += 2 * (tick == round(15 / problem.spec.period_s))
        step = rollouts.step(policy.rule.commands(rollouts.observations))
        is_up &= ~step.done & (
            (tick * problem.spec.period_s < 23) | (np.abs(step.after[:, 2]) <= UPRIGHT_RAD)
        )
    return int(is_up.sum())


def _trained(rig: str, seed: int) -> tuple[int, float, str]:
    (OUT / (path := f"swingup-{rig}-{seed}")).unlink(missing_ok=True)
    took_s = polebox("train", "swingup", "--rig", rig, "--seed", seed, "--out", path)["wall_s"]
    return polebox("eval", path, "--on=fast", "--episodes=1000")["successes"], took_s, path


def swingup() -> None:
    rigs = "pendule-pi", "short-track"
    seeds = [sorted(in_parallel(_trained, ((rig, seed) for seed in FRESH[:10]))) for rig in rigs]
    table(
        "`swingup` with `q-lambda`, 10 seeds",
        "Rig",
        "Median training",
        "Successes of 1,000 on `fast`",
    )
    for rig, found in zip(rigs, seeds, strict=True):
        row(
            f"`{rig}`",
            f"{median(each[1] for each in found):.1f} s",
            listed(each[0] for each in found),
        )

    worst = [found[0][2] for found in seeds]
    perfect = in_parallel(_judged, ((path, "pybullet", 300, None) for path in worst))
    table(
        "The worst of those seeds",
        "Rig",
        "Plant",
        "Successes",
        "The cart, of the track",
        "Mean effort",
        "Up after a poke",
    )
    for rig, path, ideal in zip(rigs, worst, perfect, strict=True):
        flawed = in_parallel(_judged, ((path, "virtual", 1, seed) for seed in FRESH[:100]))
        for plant, runs, poked in (
            ("`pybullet`", [ideal], f"{_poked(path)} of 100"),
            ("imperfect", flawed, ""),
        ):
            found, x_m = (
                [each for each, _ in runs if each],
                np.concatenate([x_m for _, x_m in runs]),
            )
            successes = sum(each.successes for each in found)
            row(
                f"`{rig}`",
                plant,
                f"{successes} of {sum(each.episodes for each in found)}",
                f"{np.sqrt(np.mean(x_m**2)) / load_rig(rig).track.length_m:.1%}",
                f"{fmean(each.figures['mean_effort'] for each in found if each.successes):.2f}",
                poked,
            )


def _unseen(task: str, seed: int) -> tuple[float, float | None]:
    """The shipped policy's share of successes and, where that is under 90%, a trained one's."""
    rng = np.random.default_rng(seed)
    rig = changed(varied(load_rig(), rng), {"control.period_s": int(rng.integers(10, 51)) / 1000})
    shipped = api.evaluate(task, "fast", rig=rig).successes or 0
    return shipped, None if shipped >= 90 else api.evaluate(
        api.train(task, rig=rig), "fast"
    ).successes


def shipped() -> None:
    table(
        "The shipped policies on 40 rigs within ±50% of the default, at periods of 10 to 50 ms",
        "Task", "Rigs with 90% or more", "On the others: shipped, and trained",
    )  # fmt: skip
    for task in "swingup", "balance":
        found = in_parallel(_unseen, ((task, seed) for seed in FRESH[:40]))
        others = [f"{ours} and {trained}" for ours, trained in found if trained is not None]
        row(f"`{task}`", 40 - len(others), "; ".join(others))


def pumped() -> None:
    table("swingup with a pump, seed 0", "Rig", "Agent", "Successes of 100", "Upright after, s")
    for rig in "pendule-pi", "short-track":
        for agent in "lqr", "q", "boxes":
            polebox("train", "swingup", "--agent", agent, "--rig", rig, "--out=pumped")
            found = polebox("eval", "pumped")
            row(rig, agent, found["successes"], found[FIGURES[0]])


def swingup_peers() -> None:
    table(
        "`swingup`, seed 0. The peers get 60 s",
        "Learner",
        "Whole process",
        "Successes of 100 on `fast`",
    )
    ours = polebox("train", "swingup", "--out=clocked")
    row("polebox", f"{ours['wall_s']:.1f} s", polebox("eval", "clocked", "--on=fast")["successes"])
    for name in "DQN", "PPO":
        found = timed(*PEERS, name, "swingup", 60)
        row(f"Stable-Baselines3 {name}", f"{found['wall_s']:.0f} s", found["successes"])


def cart_pole() -> None:
    table(
        "`gym:CartPole-v1`",
        "Learner",
        "Median whole process",
        "Seeds that reach 475 in 100 episodes",
    )
    ours, returns = [], []
    for seed in FRESH[:20]:
        (OUT / "gym").unlink(missing_ok=True)
        ours.append(polebox("train", "gym:CartPole-v1", "--seed", seed, "--out=gym")["wall_s"])
        returns.append(polebox("eval", "gym")["mean_return"])
    row("polebox", f"{median(ours):.2f} s", f"{sum(each >= 475 for each in returns)} of 20")
    timed(*PEERS, "RLtools", "cart-pole", 0)  # which compiles it
    for name, seeds in ("RLtools", 10), ("PPO", 3), ("DQN", 3):
        theirs = [timed(*PEERS, name, "cart-pole", seed) for seed in FRESH[:seeds]]
        theirs_s = median(each["wall_s"] - each["scoring_s"] for each in theirs)
        solved = sum(each["mean_return"] >= 475 for each in theirs)
        row(
            "RLtools PPO" if name == "RLtools" else f"Stable-Baselines3 {name}",
            f"{theirs_s:.2f} s",
            f"{solved} of {seeds}",
        )


def act() -> None:
    from stable_baselines3 import DQN

    def microseconds(call: object) -> float:
        assert callable(call)
        return min(timeit.repeat(call, number=2000, repeat=7)) / 2000 * 1e6

    table("One decision", "Call", "Time", "Against predict")
    polebox("train", "gym:CartPole-v1", "--out=gym-0")
    theirs, seen = DQN("MlpPolicy", "CartPole-v1"), np.zeros(4, np.float32)
    theirs_us = microseconds(lambda: theirs.predict(seen, deterministic=True))
    row("predict on CartPole-v1", f"{theirs_us:.1f} us", "")
    for name, path, measured in (
        ("CartPole-v1", OUT / "gym-0", seen),
        ("the shipped swingup", "swingup", seen[:2]),
    ):
        policy = load_policy(path)
        ours_us = microseconds(lambda p=policy, m=measured: p.act(m))
        row(f"act on {name}", f"{ours_us:.1f} us", f"{theirs_us / ours_us:.1f}x")
