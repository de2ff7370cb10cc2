"""The Q-learning family, side by side."""

import math
import shutil
import statistics

from polebox import load_policy
from polebox.lab.lookup import find_problem
from polebox.lab.maze.problem import Grid
from polebox.lab.problem import Purpose, Setup
from polebox.lab.training.trainer import Training
from polebox.policies.learner import Learner
from polebox.policies.tabular.exploration import WAYS

from common import FRESH, OUT, ROOT, in_parallel, listed, polebox, row, table


def _maze(name: str) -> Grid:
    problem = find_problem("grid", name)
    assert isinstance(problem, Grid)
    return problem


def _regret(problem: Grid, agent: str, seed: int, **settings: object) -> float:
    policy = Training(problem, agent, seed=seed, settings={"validation": 1, **settings}).run()
    assert policy
    return problem.best_utility - next(iter(problem.under(policy.rule).values()))[0]


def grid() -> None:
    world = _maze("4x3")
    table("The 4x3 world, 20 seeds", "Agent", "Within 0.01 of the best start utility", "Worst")
    for agent in "q", "model-based":
        regrets = [_regret(world, agent, seed) for seed in range(20)]
        row(agent, sum(each <= 0.01 for each in regrets), f"{max(regrets):.4f}")

    table("Passive evaluation, 50,000 episodes", "Cell", "Visits", "Model's error", "TD's error")
    polebox("train", "grid", "--agent=model-based", "--out=grid")
    exact = world.under(load_policy(OUT / "grid").rule)
    for each in polebox("utilities", "grid", "--episodes=50000")["boxes"]:
        errors = (each[method] - exact[tuple(each["box"])][0] for method in ("model", "td"))
        row(each["box"], each["visits"], *(f"{error:+.3f}" for error in errors))


def exploration() -> None:
    table(
        "q over 10 seeds",
        "Way",
        "two-routes: seeds on the better route",
        "cliff: failures in 100 trials",
    )
    routes, cliff = _maze("two-routes"), _maze("cliff")
    for way in WAYS:
        regrets = [
            _regret(routes, "q", seed, explore=way, optimism=0, steps=25_000) for seed in range(10)
        ]
        completed = []
        for seed in range(10):
            recipe = cliff.recipe("q", "fast").adjusted({"explore": way})
            learner = recipe.make(Setup(recipe.settings, 0, Purpose.LEARNER.rng(seed), None))
            assert isinstance(learner, Learner)
            rollouts = cliff.rollouts("fast", Purpose.PRACTICE, Purpose.PRACTICE.rng(seed), 1)
            for _ in range(10_000):
                learner.learn(rollouts.step(learner.explore(rollouts.observations)))
            completed += [trial.completed for trial in rollouts.trials]
        row(
            way,
            sum(each < 0.05 for each in regrets),
            f"{100 - 100 * statistics.fmean(completed):.0f}",
        )


def _compare(name: str, task: str, *arguments: object) -> None:
    shutil.rmtree(OUT / name, ignore_errors=True)
    found = polebox("compare", task, *arguments, "--out", name)
    table(
        f"{task}, 10 seeds: see {name}/curves.png", "Method", "Last return", "Mean over the curve"
    )
    for each in found["methods"]:
        row(
            each["method"],
            *(
                "{mean:.4g} ± {margin:.2g}".format(**each[key])
                for key in ("last", "over_the_curve")
            ),
        )


def tables() -> None:
    methods = "q:trace=0", "q:trace=0.7", "model-based", "actor-critic"
    _compare("on-cliff", "grid", *methods, "--rig=cliff", "--steps=5000")
    few = (f"{m}{',' if ':' in m else ':'}validation=50" for m in (*methods, "boxes"))
    _compare("on-balance", "balance", *few, "--steps=300000")


def networks() -> None:
    shutil.copy(ROOT / "tests/data/balance-lqr-1.safetensors", OUT / "lqr")
    methods = (f"dqn:validation=50{more}" for more in ("", ",priority=0.6", ",teacher=lqr"))
    _compare("networks", "balance", *methods, "--steps=100000")


def actor_critic() -> None:
    table("actor-critic", "classic: median trials of 20 seeds", "Range", "balance on virtual")
    trials = []
    for seed in range(20):
        training = Training(
            find_problem("classic"), "actor-critic", seed=seed, settings={"steps": 1_000_000}
        )
        training.run()
        trials.append(training.progress.first_success or math.inf)
    polebox("train", "balance", "--agent=actor-critic", "--out=pair")
    held = polebox("eval", "pair", "--on=virtual", "--episodes=30")["successes"]
    row(statistics.median(trials), f"{min(trials)} to {max(trials)}", f"{held} of 30")


def _threshold(task: str, agent: str, seed: int) -> tuple[float, float, float]:
    (OUT / (path := f"gym-{seed}")).unlink(missing_ok=True)
    took_s = polebox("train", task, "--agent", agent, "--seed", seed, "--out", path)["wall_s"]
    found = polebox("eval", path, "--episodes", 2000 if "Lake" in task else 100)
    return took_s, found["mean_return"], found["threshold"]


def thresholds() -> None:
    table(
        "Gymnasium, 5 seeds",
        "Task",
        "Agent",
        "Slowest training",
        "Mean return, by seed",
        "Threshold",
    )
    for name, agent in (
        ("FrozenLake-v1", "q"),
        ("Acrobot-v1", "q-lambda"),
        ("MountainCar-v0", "q-lambda"),
        ("MountainCar-v0", "q"),
    ):
        times_s, returns, wanted = zip(
            *in_parallel(_threshold, ((f"gym:{name}", agent, seed) for seed in FRESH[:5])),
            strict=True,
        )
        row(
            f"`gym:{name}`",
            f"`{agent}`",
            f"{max(times_s):.0f} s",
            listed(f"{each:.3g}" for each in returns),
            wanted[0],
        )


def pong() -> None:
    table("Pong from pixels, seed 0", "Steps", "Training", "Peak memory", "Mean score of 10 games")
    ran = polebox("train", "gym:ALE/Pong-v5", "--agent=dqn", "--out=pong")
    score = polebox("eval", "pong", "--episodes=10")["mean_return"]
    row(f"{ran['steps']:,}", f"{ran['wall_s'] / 60:.0f} minutes", f"{ran['peak_mb']:.0f} MB", score)
