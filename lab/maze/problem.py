"""`grid`: find the way out of a maze."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from ...controller.bounds import BoundsGuard
from ...controller.interfaces import Plant
from ...controller.loop import Episode
from ...controller.maze.file import MOVES, Cell, Maze
from ...controller.maze.task import Escape
from ...policies import generic_encoding as generic_encoding
from ...policies.file import Validation
from ...policies.neural import dqn_settings
from ...policies.observers import DirectObserver
from ...policies.policy import Rule
from ...policies.tabular import actor_critic, model_based, q
from ...sim.maze import GridPlant, most_steps, solve
from ..pendulum import recipes
from ..pendulum.recipes import K
from ..problem import Problem, Purpose, Recipe, ReturnBudget
from ..rollouts import LoopRollouts, Rollouts


@dataclass(frozen=True)
class LatestBudget(ReturnBudget):
    """These learners converge, and good policies differ by less than validation could tell."""

    def score(self, check: Validation) -> tuple[float, ...]:
        return (check.steps,)

    def is_enough(self, check: Validation) -> bool:
        return False

    def is_reached(self, check: Validation) -> bool:
        doubt = 3 * check.return_sd / check.episodes**0.5
        hopeful = check._replace(mean_return=check.mean_return + doubt)
        return check.successes > 0 and super().is_reached(hopeful)


class GridProblem(Problem):
    name = "grid"
    trains_on: tuple[str, ...] = ("fast",)
    evaluates_on: tuple[str, ...] = ("fast",)

    def __init__(self, maze: Maze) -> None:
        self._maze, self.spec, self._limit = maze, maze.spec, most_steps(maze)
        self._cells = list(maze.reachable())
        self._exits = {cell: pay for cell, pay in maze.exits().items() if cell in self._cells}
        self._seen = DirectObserver(self.spec).spread(np.array(self._cells, np.float64))
        self.optimal = solve(maze)
        self.best_utility = self.optimal[self._cells[0]][0]

    @property
    def rig(self) -> Maze:
        return self._maze

    def task(self, seconds: float | None = None, rng: Generator | None = None) -> Escape:
        return Escape(self._exits, self.rig.step, seconds or self._limit)

    def guard(self) -> BoundsGuard:
        return BoundsGuard(self.spec)

    def plant(self, on: str, purpose: Purpose, rng: Generator, gui: bool = False) -> Plant:
        return GridPlant(self.rig, rng)

    def rollouts(self, on: str, purpose: Purpose, rng: Generator, lanes: int) -> Rollouts:
        return LoopRollouts(
            [self.plant(on, purpose, rng) for _ in range(lanes)], self.task, self.guard
        )

    def under(self, rule: Rule) -> dict[Cell, tuple[float, int]]:
        """Each cell's exact utility under a rule, and its move."""
        moves = rule.commands(self._seen)[:, 0].astype(int).tolist()
        return solve(self.rig, dict(zip(self._cells, moves, strict=True)))

    def recipe(self, agent: str, on: str) -> Recipe:
        actions = np.arange(len(MOVES), dtype=np.float64)[None]
        cut = generic_encoding.boxes(self.spec, self._seen, 1)
        scale = max(*map(abs, self._exits.values()), -self.rig.step)
        hope = max(self._exits.values())
        ways: dict[str, Any] = {
            "epsilon": 0.3,
            "temperature": 0.2 * scale,
            "confidence": scale,
            "caution": 0.03 * scale,
        }

        def budget(steps_a_cell: int, least: int = 30 * K) -> LatestBudget:
            steps = min(max(least, steps_a_cell * len(self._cells)), 5000 * K)
            threshold = self.best_utility - 0.2 * (hope - self.best_utility)
            return LatestBudget(steps, steps // 10, steps, 100, threshold=threshold)

        match agent:
            case "q":
                table = q.Settings(
                    discount=1.0, optimism=hope, rate=1.0, rate_halving=5.0, least_rate=0.0, **ways
                )
                return recipes.with_table(q.learner, cut, actions, table, budget(5 * K, 250 * K))
            case "model-based":
                model = model_based.Settings(
                    discount=1.0, optimism=hope, tolerance=-self.rig.step / 40, **ways
                )
                return recipes.with_table(model_based.learner, cut, actions, model, budget(5 * K))
            case "actor-critic":
                pair = recipes.rewarded_actor_critic(1.0, scale)
                return recipes.with_table(actor_critic.learner, cut, actions, pair, budget(5 * K))
            case "dqn":
                settings = dqn_settings.Settings(
                    lanes=16, discount=1.0, n_step=1, reward_scale=1 / scale, batch=64,
                    steps_per_update=8, epsilon=0.3, epsilon_steps=5 * K, warm_up=500,
                    target_lag=20,
                )  # fmt: skip
                inputs = generic_encoding.inputs(self.spec, self._seen)
                return recipes.with_dqn(inputs, actions, settings, budget(3 * K))
        raise recipes.unsuited(agent, self.name, "q", "model-based", "actor-critic", "dqn")

    def summarise(self, episodes: Sequence[Episode]) -> dict[str, float | None]:
        falls = sum(episode.figures["falls"] for episode in episodes)
        return {"falls": falls, "optimal_start_utility": self.best_utility}
