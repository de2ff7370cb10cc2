"""How each simulated episode draws its rig and its start."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from ...controller.cartpole import State
from ...controller.interfaces import Floats
from ...controller.pendulum.mechanics import Physics
from ...controller.pendulum.rig import Rig
from ...controller.pure import pure
from ...controller.tasks import START_RAD


class Randomisation(NamedTuple):
    """The ranges from which episodes are drawn, uniformly."""

    low: Physics
    high: Physics
    starts: Floats  # equally likely boxes of starting states: [box, low or high, State]

    @classmethod
    def fixed(cls, physics: Physics, starts: Floats) -> Self:
        return cls(physics, physics, starts)

    @classmethod
    def varied(cls, rig: Rig, starts: Floats) -> Self:
        p, s = Physics.of(rig), rig.spread

        def bound(side: int) -> Physics:
            return p._replace(
                cart_mass_kg=p.cart_mass_kg * (1 + side * s.cart_mass),
                force_n=p.force_n * (1 + side * s.force),
                back_emf_n_s_m=p.back_emf_n_s_m * (1 + side * s.back_emf),
                friction_n=p.friction_n * (1 + side * s.friction),
                pole_com_m=p.pole_com_m * (1 + side * s.pole_com),
                pole_inertia_kg_m2=p.pole_inertia_kg_m2 * (1 + side * s.pole_inertia),
                pole_damping_n_m_s=p.pole_damping_n_m_s * (1 + side * s.pole_damping),
                latency_s=rig.control.period_s / 2 * (1 + side),
            )

        return cls(bound(-1), bound(1), starts)


def around(centre: State, within: State) -> Floats:
    """One box of starting states. Concatenate several for a mixture."""
    return np.array([[np.subtract(centre, within), np.add(centre, within)]], dtype=np.float64)


def upright(rig: Rig) -> Floats:
    return around(State(0, 0, 0, 0), State(0.1 * rig.track.length_m, 0, START_RAD, 0))


def hanging(rig: Rig) -> Floats:
    return around(State(0, 0, math.pi, 0), State(0.1 * rig.track.length_m, 0, 0, 0))


@pure
def draw(randomisation: Randomisation, rng: Generator) -> tuple[Physics, State]:
    low, high, starts = randomisation
    cart_mass_kg = rng.uniform(low.cart_mass_kg, high.cart_mass_kg)
    force_n = rng.uniform(low.force_n, high.force_n)
    back_emf_n_s_m = rng.uniform(low.back_emf_n_s_m, high.back_emf_n_s_m)
    friction_n = rng.uniform(low.friction_n, high.friction_n)
    pole_mass_kg = rng.uniform(low.pole_mass_kg, high.pole_mass_kg)
    com_m = rng.uniform(low.pole_com_m, high.pole_com_m)
    inertia_kg_m2 = rng.uniform(low.pole_inertia_kg_m2, high.pole_inertia_kg_m2)
    physics = Physics(
        cart_mass_kg=cart_mass_kg,
        force_n=force_n,
        back_emf_n_s_m=back_emf_n_s_m,
        friction_n=friction_n,
        pole_mass_kg=pole_mass_kg,
        # Any further out would need more inertia.
        pole_com_m=min(com_m, math.sqrt(inertia_kg_m2 / pole_mass_kg)),
        pole_inertia_kg_m2=inertia_kg_m2,
        pole_damping_n_m_s=rng.uniform(low.pole_damping_n_m_s, high.pole_damping_n_m_s),
        end_stop_m=rng.uniform(low.end_stop_m, high.end_stop_m),
        gravity_m_s2=rng.uniform(low.gravity_m_s2, high.gravity_m_s2),
        latency_s=rng.uniform(low.latency_s, high.latency_s),
        # A rig file gives these no spread.
        stiction_n=low.stiction_n,
        pivot_friction_n_m=low.pivot_friction_n_m,
        drop=low.drop,
        dead_time=low.dead_time,
        current_limit=low.current_limit,
    )
    least, most = starts[int(rng.random() * len(starts))]
    x, v, theta, omega = [rng.uniform(least[i], most[i]) for i in range(len(least))]
    return physics, State(x, v, theta, omega)


@dataclass
class Sampler:
    """Draws a rig and a start for each episode. The same seed gives every plant the same."""

    randomisation: Randomisation
    rng: Generator

    def sample(self) -> tuple[Physics, State]:
        return draw(self.randomisation, self.rng)
