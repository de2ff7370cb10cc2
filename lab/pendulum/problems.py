"""The cart-pole problems: `classic`, and `balance` and `swingup` on a rig."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from statistics import fmean, median

import numpy as np
from numpy.random import Generator

from ...controller import tasks
from ...controller.bounds import BoundsGuard
from ...controller.cartpole import State
from ...controller.guard import Envelope, RigGuard
from ...controller.interfaces import Floats, Guard, Plant, Spec
from ...controller.loop import Episode
from ...controller.pendulum.mechanics import Physics
from ...controller.pendulum.rig import Rig
from ...controller.tasks import CartPoleTask, Goal
from ...hardware.protocol import Cue
from ...hardware.virtual.rig import VirtualPlant
from ...policies.neural.network import Inputs
from ...policies.pendulum import encodings
from ...policies.pendulum.swing_up import SwingUp
from ...policies.policy import Rule
from ...sim.pendulum import classic, fast
from ...sim.pendulum.plant import SimulatedPlant
from ...sim.pendulum.randomisation import Randomisation, Sampler, around, hanging, upright
from ...sim.pendulum.sensors import Sensors
from ..problem import Problem, Purpose, Recipe
from ..rollouts import LoopRollouts, Rollouts
from . import recipes
from .emulation import EMULATED, bullet, virtual_rig
from .pump import with_tuned_pump


class CartPoleProblem(Problem):
    spec: Spec
    goal: Goal
    practice: Goal  # short episodes show a learner more starts
    sensors: Sensors
    envelope: Envelope
    dynamics: fast.Dynamics

    @abstractmethod
    def randomisation(self, purpose: Purpose) -> Randomisation: ...

    @abstractmethod
    def network_view(self) -> tuple[Inputs, Floats]:
        """A network's inputs and actions."""

    @abstractmethod
    def guard(self) -> Guard: ...

    def task(self, seconds: float | None = None, rng: Generator | None = None) -> CartPoleTask:
        return CartPoleTask(self.goal._replace(until_s=seconds or self.goal.until_s))

    def practice_task(self, rng: Generator) -> CartPoleTask:
        return CartPoleTask(self.practice)

    def summarise(self, episodes: Sequence[Episode]) -> dict[str, float | None]:
        """An episode that fails never comes upright. Effort and reversals count once it has."""
        held = [episode.figures for episode in episodes if episode.completed]
        times_s = [each["time_to_upright_s"] for each in held]
        median_s = median(times_s + [math.inf] * (len(episodes) - len(held)))
        figures: dict[str, float | None] = {
            f"mean_{name}": fmean(each[name] for each in held) if held else None
            for name in ("effort", "reversals_per_s")
        }
        if self.goal.from_s:
            figures["median_time_to_upright_s"] = median_s if median_s < math.inf else None
        return figures

    def plant(self, on: str, purpose: Purpose, rng: Generator, gui: bool = False) -> Plant:
        return self.sampled_plant(on, Sampler(self.randomisation(purpose), rng), gui)

    def sampled_plant(self, on: str, sampler: Sampler, gui: bool = False) -> Plant:
        return SimulatedPlant(self.spec, fast.FastMechanics(sampler, self.dynamics), self.sensors)

    def rollouts(self, on: str, purpose: Purpose, rng: Generator, lanes: int) -> Rollouts:
        sampler = Sampler(self.randomisation(purpose), rng)
        goal = self.practice if purpose is Purpose.PRACTICE else self.goal
        if on == "fast":
            return self.compiled(goal, sampler, lanes)
        plants = [self.sampled_plant(on, sampler) for _ in range(lanes)]
        return LoopRollouts(plants, lambda: CartPoleTask(goal), self.guard)

    def compiled(self, goal: Goal, sampler: Sampler, lanes: int) -> Rollouts:
        from .kernels import CompiledRollouts, World

        return CompiledRollouts(
            World(self.sensors, self.envelope, goal), self.dynamics, sampler, lanes
        )


class Classic(CartPoleProblem):
    name = "classic"
    rig = None
    trains_on: tuple[str, ...] = ("fast",)
    evaluates_on: tuple[str, ...] = ("fast",)

    def __init__(self) -> None:
        self.spec, self.goal = tasks.CLASSIC_SPEC, tasks.CLASSIC
        self.sensors, self.dynamics = classic.SENSORS, classic.advance
        self.envelope = Envelope(math.inf, 0.0, 0.0, 1.0, 1.0)
        self.practice = self.goal

    def randomisation(self, purpose: Purpose) -> Randomisation:
        return classic.RANDOMISATION

    def guard(self) -> Guard:
        return BoundsGuard(self.spec)

    def network_view(self) -> tuple[Inputs, Floats]:
        return encodings.balancing_inputs(encodings.CLASSIC), encodings.duties(1.0)

    def recipe(self, agent: str, on: str) -> Recipe:
        return recipes.classic(agent, self.network_view())


class RigProblem(CartPoleProblem):
    name: str
    cue: Cue  # how a rig's owner is asked to place the pole
    trains_on: tuple[str, ...] = ("fast", "pybullet")
    evaluates_on: tuple[str, ...] = ("pybullet", "fast", *EMULATED)

    def __init__(self, rig: Rig) -> None:
        self._rig, self.spec = rig, rig.spec
        self.sensors, self.envelope, self.dynamics = Sensors.of(rig), Envelope.of(rig), fast.advance

    @property
    def rig(self) -> Rig:
        return self._rig

    @abstractmethod
    def starts(self, purpose: Purpose) -> Floats: ...

    def randomisation(self, purpose: Purpose) -> Randomisation:
        if purpose is Purpose.RUN:
            return Randomisation.fixed(Physics.of(self.rig), self.starts(purpose))
        return Randomisation.varied(self.rig, self.starts(purpose))

    def guard(self) -> Guard:
        return RigGuard(self.rig)

    def sampled_plant(self, on: str, sampler: Sampler, gui: bool = False) -> Plant:
        if on == "fast":
            return super().sampled_plant(on, sampler)
        return SimulatedPlant(self.spec, bullet(self.rig, sampler, gui), self.sensors)

    def plant(self, on: str, purpose: Purpose, rng: Generator, gui: bool = False) -> Plant:
        return (
            self.emulated(on, purpose, rng)
            if on in EMULATED
            else super().plant(on, purpose, rng, gui)
        )

    def emulated(
        self, on: str, purpose: Purpose, rng: Generator, imperfect: int | None = None
    ) -> Plant:
        virtual = virtual_rig(
            self.rig, on, Sampler(self.randomisation(purpose), rng), imperfect=imperfect
        )
        return VirtualPlant(virtual, self.rig, self.cue)


class Balance(RigProblem):
    name, cue = "balance", Cue.RAISE

    def __init__(self, rig: Rig, restless: float = 0.0) -> None:
        super().__init__(rig)
        self.goal = tasks.balance(rig)._replace(restless=restless)
        self.practice = self.goal._replace(until_s=10.0)

    def starts(self, purpose: Purpose) -> Floats:
        return upright(self.rig)

    def network_view(self) -> tuple[Inputs, Floats]:
        inputs = encodings.balancing_inputs(encodings.Scales.of(self.rig))
        return inputs, encodings.network_duties(self.rig)

    def recipe(self, agent: str, on: str) -> Recipe:
        recipe = recipes.balance(agent, self.rig, self.network_view(), slow=on != "fast")
        # Unlike a table, a network can leave the motor alone, and is paid for doing so.
        return recipe._replace(proxy=Balance(self.rig, 0.1)) if agent == "dqn" else recipe


class Swingup(RigProblem):
    name, cue = "swingup", Cue.HANG

    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self.goal = tasks.swingup(rig)
        self.practice = self.goal._replace(from_s=math.inf, until_s=25 / rig.natural_rad_s)

    def starts(self, purpose: Purpose) -> Floats:
        """Practice also starts anywhere and near the top, which a beginner would never reach."""
        if purpose is not Purpose.PRACTICE:
            return hanging(self.rig)
        x_m, rate, rest = 0.5 * self.rig.travel_m, self.rig.natural_rad_s, State(0, 0, 0, 0)
        anywhere = around(rest, State(x_m, 0, math.pi, rate))
        near_the_top = around(rest, State(x_m, 0, 0.2, 0.2 * rate))
        last_swing = around(State(0, 0, math.pi, 1.8 * rate), State(x_m, 0, 0, 0.3 * rate))
        return np.concatenate([hanging(self.rig), anywhere, last_swing, near_the_top])

    def network_view(self) -> tuple[Inputs, Floats]:
        return encodings.swinging_inputs(self.rig), encodings.network_duties(self.rig)

    def recipe(self, agent: str, on: str) -> Recipe:
        if agent == "dqn":
            return recipes.swingup(self.rig, self.network_view(), slow=on != "fast")
        easier = Balance(self.rig)
        return easier.recipe(agent, on)._replace(proxy=easier, finish=self.with_pump)

    def with_pump(self, balancer: Rule, rng: Generator) -> SwingUp:
        randomisation, goal = (
            self.randomisation(Purpose.TUNING),
            self.goal._replace(from_s=9.0, until_s=10.0),
        )
        return with_tuned_pump(
            balancer,
            self.rig,
            lambda lanes: self.compiled(goal, Sampler(randomisation, rng), lanes),
            rng,
        )
