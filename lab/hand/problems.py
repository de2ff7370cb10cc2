"""The hand's problems, and each agent's default settings for them."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, median
from typing import NamedTuple, cast

import numpy as np
from numpy.random import Generator

from ...controller.hand import tasks
from ...controller.hand.file import Hand
from ...controller.hand.guard import HandGuard
from ...controller.interfaces import Floats, Plant
from ...controller.loop import Episode
from ...policies.hand import encodings
from ...policies.neural import dqn_settings
from ...policies.neural.network import Inputs
from ...policies.tabular import q
from ..pendulum import recipes
from ..pendulum.recipes import K
from ..problem import Problem, Purpose, Recipe, ReturnBudget
from ..rollouts import LoopRollouts, Rollouts

LANES = 12  # each is a PyBullet of its own, of 30 MB
SHORT_S = 20.0  # of an episode for practice or validation


class Kind(NamedTuple):
    task: type[tasks.HandTask]
    strength: float  # the share of the torque limit that it takes
    steps: int  # for a network
    threshold: float  # the validation return below which a network has not learned it


KINDS = {
    "hand-slide": Kind(tasks.Slide, 0.55, 120 * K, 80),
    "hand-turn": Kind(tasks.Turn, 0.55, 200 * K, 100),
    "hand-pivot": Kind(tasks.Pivot, 1.0, 360 * K, 60),
    "hand-spin": Kind(tasks.Spin, 0.55, 160 * K, 50),
    "hand-gait": Kind(tasks.Gait, 0.55, 200 * K, 40),
}


class HandProblem(Problem):
    trains_on: tuple[str, ...] = ("pybullet",)
    evaluates_on: tuple[str, ...] = ("pybullet",)
    is_slow = True

    def __init__(self, name: str, hand: Hand) -> None:
        self.name, self._hand, self.spec, self._kind = name, hand, hand.spec, KINDS[name]
        self._has_goals = issubclass(self._kind.task, tasks.GoalTask)

    @property
    def rig(self) -> Hand:
        return self._hand

    def task(self, seconds: float | None = None, rng: Generator | None = None) -> tasks.HandTask:
        return self._kind.task(self.rig, np.random.default_rng(rng), seconds)

    def practice_task(self, rng: Generator) -> tasks.HandTask:
        return self._kind.task(self.rig, rng, SHORT_S, practice=True)

    def guard(self) -> HandGuard:
        return HandGuard(self.rig)

    def plant(self, on: str, purpose: Purpose, rng: Generator, gui: bool = False) -> Plant:
        from ...sim.hand.plant import HandPlant

        return HandPlant(self.rig, rng, varied=purpose is not Purpose.RUN, gui=gui)

    def rollouts(self, on: str, purpose: Purpose, rng: Generator, lanes: int) -> Rollouts:
        plants = [self.plant(on, purpose, rng) for _ in range(lanes)]
        if purpose is Purpose.PRACTICE:
            return LoopRollouts(plants, lambda: self.practice_task(rng), self.guard)
        return LoopRollouts(plants, lambda: self.task(SHORT_S, rng), self.guard)

    def network_view(self) -> tuple[Inputs, Floats]:
        return encodings.inputs(self.rig), encodings.actions(self.rig, self._kind.strength)

    def recipe(self, agent: str, on: str) -> Recipe:
        (inputs, actions), steps = self.network_view(), self._kind.steps
        periods = self.spec.period_s / 0.1
        if agent == "dqn":
            settings = dqn_settings.Settings(
                lanes=LANES,
                width=128,
                dueling=True,
                discount=0.93**periods,
                n_step=2,
                reward_scale=0.3,
                rate=1.5e-3,
                steps_per_update=4,
                target_lag=50,
                replay=steps // 3,
                epsilon=0.1,
                epsilon_steps=20 * K,
            )
            if issubclass(self._kind.task, tasks.Reorient):  # more to learn, from larger rewards
                settings = replace(settings, width=192, n_step=3, reward_scale=0.15, rate=1e-3)
            symmetries = encodings.symmetries(self.rig, mirrored=self._has_goals)
            budget = _budget(steps, self._kind.threshold)
            return recipes.with_dqn(inputs, actions, settings, budget, lambda _: symmetries)
        if agent == "q":
            table = q.Settings(
                discount=0.9**periods,
                optimism=0.1,
                rate=0.1,
                rate_halving=1000,
                epsilon=0.1,
                trace=0.6,
                lanes=LANES,
            )
            cut = encodings.boxes(self.rig, towards_a_goal=self._has_goals)
            return recipes.with_table(q.learner, cut, actions, table, _budget(80 * K, 10))
        raise recipes.unsuited(agent, self.name, "q", "dqn")

    def summarise(self, episodes: Sequence[Episode]) -> dict[str, float | None]:
        figures = {key: [each.figures[key] for each in episodes] for key in episodes[0].figures}
        judged = [cast(tasks.HandTask, each.task) for each in episodes]
        contacts = np.concatenate([task.contacts for task in judged])
        depths_mm = 1000 * np.concatenate([task.penetrations_m for task in judged])
        summary: dict[str, float | None] = {
            "median_goals": median(figures["goals"]),
            "mean_turn_rad": fmean(figures["turn_rad"]),
            "drops": sum(figures["drops"]),
            "mean_regrasps": fmean(figures["regrasps"]),
        }
        if len(contacts):  # there are none if every episode tripped at once
            summary |= {
                "mean_contacts": float(contacts.mean()),
                "two_finger_share": float((contacts >= 2).mean()),
                "penetration_p99_mm": float(np.percentile(depths_mm, 99)),
            }
        return summary


def _budget(steps: int, threshold: float) -> ReturnBudget:
    """All of it is used, since there is always more to gain."""
    return ReturnBudget(steps, 40 * K, steps, LANES, least_steps=steps, threshold=threshold)
