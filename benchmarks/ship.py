"""Trains the shipped `swingup` or `balance`, one network for every rig: python ship.py TASK

It is `q-lambda` as ever, on rollouts whose every episode has another rig.
"""

import sys
from contextlib import suppress
from dataclasses import asdict, replace

import numpy as np
from threadpoolctl import threadpool_limits

from polebox.controller import tasks
from polebox.controller.errors import BadInput
from polebox.controller.pendulum.rig import DEFAULT_RIG, SHIPPED, Rig, load_rig
from polebox.controller.pendulum.rig_edit import changed
from polebox.lab.lookup import find_problem
from polebox.lab.pendulum.compiled import CompiledRollouts, World
from polebox.lab.pendulum.kernels import Lanes, Laws
from polebox.lab.pendulum.problems import RigProblem
from polebox.lab.problem import Purpose
from polebox.lab.rollouts import play
from polebox.policies.file import SHIPPED as POLICIES
from polebox.policies.file import Origin, TrainedPolicy, Validation
from polebox.policies.learner import Transitions, joined
from polebox.policies.neural.network import Inputs, Network
from polebox.policies.neural.q_lambda import QLambda
from polebox.policies.pendulum.conditioned import Conditioned, proportions, view_of
from polebox.policies.pendulum.encodings import mirror
from polebox.policies.pendulum.guidance import USUAL_STEP_RAD, Guide, Sizes
from polebox.sim.pendulum import fast
from polebox.sim.pendulum.randomisation import Sampler

from ordinary import VARIED, scaled

RIGS, LANES, WIDTH = 3000, 2048, 128
STEPS = {"swingup": 4200 * 16 * LANES, "balance": 800 * 16 * LANES}


def some_rig(rng: np.random.Generator) -> Rig:
    """About the shipped ones, and further from them than any is tested."""
    while True:
        base = load_rig(rng.choice([*SHIPPED, DEFAULT_RIG, DEFAULT_RIG]))
        factors = {key: np.exp(rng.uniform(np.log(0.42), np.log(1.7))) for key in VARIED}
        with suppress(BadInput):
            rig = scaled(base, factors)
            most = min(1.0, rng.uniform(0.5, 3))
            others = {
                "control.period_s": float(
                    rng.choice([5, 10, 10, 15, 20, 20, 20, 20, 25, 30, 40, 50, 50])
                )
                / 1000,
                "control.latency_s": 0.004,
                "limits.max_duty": most,
                "cart.stiction_n": rig.cart.friction_n * max(0.0, rng.uniform(-0.5, 0.7)),
                "motor.dead_time": max(0.0, rng.uniform(-0.08, 0.08)),
                "motor.drop": rng.uniform(0.1, 0.25) if rng.random() < 0.2 else 0.0,
                "motor.current_limit": min(2.0, rng.uniform(0.6, 4)),
                "pole.friction_n_m": rig.pole.mass_kg
                * rig.pole.com_m
                * max(0.0, rng.uniform(-0.2, 0.17)),
                "encoders.pole_counts_per_rev": int(rng.choice([1600, 2400, 4000, 8000])),
            }
            return changed(rig, others)


class ManyRigs:
    """The learner sees each rig's own inputs and its proportions, and chooses among its duties."""

    def __init__(self, task: str, rng: np.random.Generator) -> None:
        rigs, self._rng, self._swings = [some_rig(rng) for _ in range(RIGS)], rng, task == "swingup"
        views = [view_of(rig, self._swings) for rig in rigs]
        self._weights = np.array([inputs.weights for inputs, _ in views])
        self._duties = np.array([duties[0] for _, duties in views])
        self._proportions = np.array([proportions(rig) for rig in rigs])
        self._sizes = np.array([Sizes.of(rig) for rig in rigs])
        self._inputs = views[0][0]
        self._worlds = [self._world(find_problem(task, rig)) for rig in rigs]
        self._pool = self._worlds[0].draw(1)[:0]
        self.rollouts = CompiledRollouts(self._draw, Laws(fast.advance, tasks.reward), LANES)
        self.rollouts.stagger(rng)
        limits = np.append(self._inputs.limits, np.full(self._proportions.shape[1], 9.0))
        self.inputs = Inputs(np.eye(len(limits)), limits, np.zeros(len(limits)))
        flips = np.append(
            np.diag(mirror(self._inputs)[0].inputs), np.ones(self._proportions.shape[1])
        )
        self.mirror = mirror(self._inputs)[0]._replace(inputs=np.diag(flips).astype(np.float32))
        self.observations = self._observe(self.rollouts.observations, self._which())
        self._raw: list[tuple[Transitions, np.ndarray]] = []

    def step(self, choices: np.ndarray) -> Transitions:
        which, before = self._which(), self.observations
        raw = self.rollouts.step(self._duties[which, choices[:, 0].astype(int), None])
        self.rollouts.trials.clear()
        self._raw.append((raw, which))
        after = self._observe(raw.after, which)
        self.observations = after.copy()
        self.observations[raw.done] = self._observe(
            self.rollouts.observations[raw.done], self._which()[raw.done]
        )
        return raw._replace(before=before, applied=choices, after=after)

    def shaping(self, _: Transitions, discount: float) -> tuple[np.ndarray, np.ndarray]:
        """Each rig looks as many swings ahead."""
        (steps, which), self._raw = zip(*self._raw, strict=True), []
        sizes = Sizes(*self._sizes[np.concatenate(which)].T)
        discounts = discount ** (sizes.natural_rad_s * sizes.period_s / USUAL_STEP_RAD)
        return Guide(sizes, self._swings, centres=True)(joined(steps), discounts)

    def _world(self, problem: RigProblem) -> World:
        problem.practises_flaws = True
        goal = problem.practice_task(self._rng).goal._replace(restless=0.2)
        sampler = Sampler(problem.randomisation(Purpose.PRACTICE), self._rng)
        return problem.world(goal, sampler)

    def _draw(self, count: int) -> Lanes:
        if len(self._pool) < count:
            self._pool = np.concatenate([world.draw(16) for world in self._worlds])
            self._pool["rig"] = np.arange(RIGS).repeat(16)
            self._pool = self._pool[self._rng.permutation(len(self._pool))]
        drawn, self._pool = self._pool[:count], self._pool[count:]
        return drawn

    def _which(self) -> np.ndarray:
        return self.rollouts.lanes["rig"].astype(int)

    def _observe(self, seen: np.ndarray, which: np.ndarray) -> np.ndarray:
        first, second = self._inputs.pairs
        terms = np.column_stack([seen - self._inputs.centre, seen[:, first] * seen[:, second]])
        sums = (terms[:, None] @ self._weights[which])[:, 0]
        return np.column_stack([sums, self._proportions[which]])


def ship(task: str) -> TrainedPolicy:
    rng, problem, steps = Purpose.LEARNER.rng(0), find_problem(task), STEPS[task]
    rigs, recipe = ManyRigs(task, rng), problem.recipe("q-lambda", "fast")
    settings = replace(
        recipe.settings, lanes=LANES, width=WIDTH, batch=2048, rate=3e-3, cycle=steps, average=200,
        epsilon=0.05, epsilon_steps=steps // 50,
    )  # fmt: skip
    inputs, duties = view_of(problem.rig, task == "swingup")
    start = Network.random(rigs.inputs, WIDTH, np.arange(duties.size, dtype=float)[None], rng)
    learner = QLambda(start, settings, steps, rng, [rigs.mirror], rigs.shaping)
    for _ in range(steps // LANES):
        learner.learn(rigs.step(learner.explore(rigs.observations)))

    (weights, bias), *rest = learner.rule().layers
    own, conditioning = np.split(weights, [len(inputs.limits)])
    unfolded = Conditioned(
        Network(inputs, [(own, bias), *rest], duties), conditioning, np.zeros(len(conditioning))
    )
    policy, _ = unfolded.for_rig(problem.rig)
    played = play(
        policy.rule, problem.rollouts("fast", Purpose.VALIDATION, Purpose.VALIDATION.rng(0), 400)
    )
    earned, completed = np.transpose(played)
    best = Validation(
        steps, 0, int(completed.sum()), len(played), float(earned.mean()), float(earned.std())
    )
    origin = Origin(
        **problem.about(),
        agent="q-lambda",
        on="fast",
        seed=0,
        settings=asdict(settings),
        curve=[best],
        best=best,
        reached=recipe.budget.is_reached(best),
    )
    return TrainedPolicy(policy, origin)


if __name__ == "__main__":
    with threadpool_limits(1):
        shipped = ship(sys.argv[1])
    POLICIES[sys.argv[1]].write_bytes(shipped.to_bytes())
    print(shipped.origin.best)
