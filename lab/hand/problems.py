"""The hand's problems, and each agent's default settings for them."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from ...controller.errors import BadInput
from ...controller.hand import tasks
from ...controller.hand.claw import Claw
from ...controller.hand.file import Hand
from ...controller.hand.guard import HandGuard
from ...controller.interfaces import Plant, Task
from ...controller.recording import load_recording
from ...policies.encoding import Encoding
from ...policies.file import TrainedPolicy
from ...policies.hand.encodings import HandEncoding, limit_for, observer_for
from ...policies.hand.symmetries import Image, find_images
from ...policies.neural import dqn_settings
from ...policies.policy import FrozenPolicy
from ...policies.tabular import q
from ..budget import K, ReturnBudget
from ..deploy import open_bench
from ..extras import require_extra
from ..problem import Played, Problem, Purpose, Recipe
from ..report.drawing import Drawing
from .plots import HandPlots

LANES = 16  # each is a PyBullet of its own, of 30 MB
SHORT_S = 20.0  # of an episode for practice or validation
DQN = dqn_settings.Settings(
    lanes=LANES,
    width=192,
    dueling=True,
    double=False,  # at this rate, the online network's choices for so many joints are too noisy
    discount=0.93,  # for 0.1 s
    n_step=3,
    huber=4,
    optimiser="soap",
    rate=3e-3,
    batch=512,
    steps_per_update=LANES,  # which takes less time than their physics
    target_lag=12,
    replay=300 * K,
    epsilon=0.1,
    epsilon_steps=20 * K,
)


class HandProblem(Problem):
    description = Hand
    rig: Hand
    trains_on = evaluates_on = shown_on = ("pybullet",)
    practice_s, is_slow, guards_limit = SHORT_S, True, False
    best_agent = "dqn"  # its steps are dear, and replay makes the most of each

    task_class: ClassVar[type[tasks.HandTask]]
    strength = 0.55  # the share of the torque limit that it takes
    validation = 12  # episodes
    steps: int  # for a network, times the effort
    claw_effort = 1.0  # what the settings were tuned on may need less
    tuning: dqn_settings.Settings  # with rewards scaled so that the actions' gaps stand out
    threshold: float  # the validation return below which a network has not learned it

    def __init__(self, rig: Hand) -> None:
        if not (rig.start.position_m and rig.start.angles_rad):
            require_extra("pybullet", "bullet", "The hand")
            from ...sim.hand.start import with_start

            rig = with_start(rig)
        self.rig, self.spec, self.limit = rig, rig.spec, limit_for(rig)
        self.observer = observer_for(rig, sees_goal=issubclass(self.task_class, tasks.Orient))

    def task(self, seconds: float | None = None, rng: Generator | None = None) -> Task:
        return self.task_class(self.rig, np.random.default_rng(rng), seconds)

    def practice_task(self, rng: Generator) -> Task:
        task = super().practice_task(rng)
        if isinstance(task, tasks.HandTask):
            task.practice = True
        return task

    def validation_task(self, rng: Generator) -> Task:
        return self.task(SHORT_S, rng)

    def guard(self) -> HandGuard:
        return HandGuard(self.rig)

    def plant(self, on: str, purpose: Purpose, rng: Generator, gui: bool = False) -> Plant:
        require_extra("pybullet", "bullet", "The hand")
        from ...sim.hand.plant import HandPlant

        return HandPlant(self.rig, rng, varied=purpose is not Purpose.RUN, gui=gui)

    def encoding(self) -> Encoding:
        return HandEncoding(self.rig, self.observer, self.strength, self._has_goals, self._images)

    @cached_property
    def _has_goals(self) -> bool:
        return not isinstance(self.task(None, Purpose.TUNING.rng(0)), tasks.Spin)

    @cached_property
    def _images(self) -> list[Image]:
        """Only our own tasks are known to be the same when the hand is turned."""
        if type(self.task(None, Purpose.TUNING.rng(0))).__module__ != tasks.__name__:
            return []
        return find_images(self.rig, mirrors=self._has_goals and self.rig.held.shape != "mesh")

    def require_rule_of(self, policy: FrozenPolicy) -> None:
        super().require_rule_of(policy)
        if policy.observer != self.observer:
            raise BadInput(
                f"the policy sees another kind of object or goal than {self.name} has on this hand."
            )

    def recipe(self, agent: str, on: str) -> Recipe:
        recipe, periods = super().recipe(agent, on), self.spec.period_s / 0.1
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
            return recipe.tuned(table, self._budget(80 * K, threshold=10))
        steps = int(round(self.steps * self._effort, -4))
        if agent == "dqn":
            discount, replay = self.tuning.discount**periods, min(steps, self.tuning.replay)
            settings = replace(self.tuning, discount=discount, replay=replay)
            recipe = recipe._replace(settings=settings)
        threshold = self.threshold if self._is_tuned else self.threshold / 4
        return recipe._replace(budget=self._budget(steps, threshold))

    def _budget(self, steps: int, threshold: float) -> ReturnBudget:
        """All of it is used, since there is always more to gain."""
        return ReturnBudget(
            steps=steps,
            least_steps=steps,
            check_every=max(40 * K, steps // 10),
            restart_every=steps,
            validation=self.validation,
            threshold=threshold,
        )

    @property
    def _is_tuned(self) -> bool:
        return isinstance(self.rig, Claw) and self.rig.fingers.count == 4 and bool(self.rig.cube)

    @property
    def _effort(self) -> float:
        """It grows with the joints that no symmetry makes alike. The claw has 3."""
        turns = 1 + sum(not image.is_mirrored for image in self._images)
        unlike = len(self.rig.skeleton.driven) / turns
        return self.claw_effort if self._is_tuned else max(3.0, math.pow(unlike / 3, 1.4))

    def plots(self) -> HandPlots:
        return _plots(self.rig.model_dump_json())

    def draw_policy(self, policy: TrainedPolicy) -> Drawing:
        with TemporaryDirectory() as folder, open_bench(self, "pybullet") as bench:
            bench.run(policy, seconds=10, record=Path(folder, "run.csv"))
            exhibits = self.draw_run(load_recording(Path(folder, "run.csv"))).exhibits
        joints = ", ".join(link.joint for link in self.rig.skeleton.joints)
        return Drawing(
            exhibits, {"Fingers": str(self.rig.skeleton.fingers), "Driven joints": joints}
        )

    def summarise(self, episodes: Sequence[Played]) -> dict[str, float | None]:
        judged: list[Any] = [getattr(each, "task", None) for each in episodes]
        if not isinstance(judged[0], tasks.HandTask):
            return super().summarise(episodes)
        figures = {key: [each.figures[key] for each in episodes] for key in episodes[0].figures}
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


class Slide(HandProblem):
    name, task_class, steps, threshold = "hand-slide", tasks.Slide, 120 * K, 80
    claw_effort, tuning = 0.67, replace(DQN, reward_scale=0.5)


class Turn(HandProblem):
    name, task_class, steps, threshold = "hand-turn", tasks.Turn, 200 * K, 100
    claw_effort, tuning = 0.7, replace(DQN, reward_scale=0.3)


class Pivot(HandProblem):
    name, task_class, steps, threshold = "hand-pivot", tasks.Pivot, 240 * K, 60
    strength, claw_effort, tuning = 1.0, 0.83, replace(DQN, reward_scale=0.3, weight_decay=0.15)


class Orient(HandProblem):
    name, task_class, steps, threshold = "hand-orient", tasks.Orient, 4000 * K, 200
    strength, validation = 1.0, 24
    tuning = replace(
        DQN,
        reward_scale=0.5,
        weight_decay=0.13,  # without it, all but 1% of the second layer falls silent
        width=256,
        batch=768,
        rate=1.5e-3,
        replay=600 * K,
        huber=16,
        epsilon=0.06,
        discount=0.92,
    )

    def __init__(self, rig: Hand, published: bool = False) -> None:
        if published not in (True, False):
            raise BadInput(f"published is true or false, and not {published!r}.")
        super().__init__(rig)
        self._published = published

    def task(self, seconds: float | None = None, rng: Generator | None = None) -> Task:
        kind = tasks.PublishedOrient if self._published else self.task_class
        return kind(self.rig, np.random.default_rng(rng), seconds)

    def validation_task(self, rng: Generator) -> Task:
        """Whole episodes, since it is rare drops that tell good policies apart."""
        return self.task(None, rng)


class Spin(HandProblem):
    name, task_class, steps, threshold = "hand-spin", tasks.Spin, 150 * K, 50
    practice_s, tuning = 8.0, replace(DQN, reward_scale=1.2)


class Gait(HandProblem):
    name, task_class, steps, threshold = "hand-gait", tasks.Gait, 160 * K, 40
    practice_s, tuning = 8.0, replace(DQN, reward_scale=1.2)


@lru_cache(maxsize=1)
def _plots(described: str) -> HandPlots:
    """Frame after frame is drawn by one camera, which a Problem could not be pickled with."""
    hand = Hand.of(json.loads(described))
    return HandPlots(hand, hand.spec)
