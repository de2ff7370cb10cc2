"""A cart-pole's moving parts."""

import math
from typing import NamedTuple, Protocol, Self

from ..cartpole import GRAVITY_M_S2, State
from ..pure import pure
from .rig import NO_CURRENT_LIMIT, Rig


class Physics(NamedTuple):
    cart_mass_kg: float
    force_n: float
    back_emf_n_s_m: float
    friction_n: float
    pole_mass_kg: float
    pole_com_m: float
    pole_inertia_kg_m2: float  # about the pivot
    pole_damping_n_m_s: float
    end_stop_m: float
    gravity_m_s2: float
    latency_s: float
    stiction_n: float = 0.0  # on top of the friction, while the cart stands
    pivot_friction_n_m: float = 0.0
    drop: float = 0.0  # the share of the supply that the driver takes from any current
    dead_time: float = 0.0  # the share of a PWM cycle that it takes from any command
    current_limit: float = NO_CURRENT_LIMIT  # over the stall current
    max_step_s: float = 0.005  # of `fast`

    @classmethod
    def of(cls, rig: Rig) -> Self:
        return cls(
            cart_mass_kg=rig.driven_kg,
            force_n=rig.motor.max_force_n,
            back_emf_n_s_m=rig.back_emf_n_s_m,
            friction_n=rig.cart.friction_n,
            pole_mass_kg=rig.pole.mass_kg,
            pole_com_m=rig.pole.com_m,
            pole_inertia_kg_m2=rig.pole.inertia_kg_m2,
            pole_damping_n_m_s=rig.pole.damping_n_m_s,
            end_stop_m=rig.track.length_m / 2,
            gravity_m_s2=GRAVITY_M_S2,
            latency_s=rig.control.latency_s,
            stiction_n=rig.cart.stiction_n,
            pivot_friction_n_m=rig.pole.friction_n_m,
            drop=rig.motor.drop,
            dead_time=rig.motor.dead_time,
            current_limit=rig.motor.current_limit,
        )


@pure
def shrink(value: float, by: float) -> float:
    """Towards zero, and no further."""
    return math.copysign(max(0.0, abs(value) - by), value)


@pure
def motor_force_n(p: Physics, duty: float, v_m_s: float) -> float:
    ideal_n = p.force_n * shrink(duty, p.dead_time) - p.back_emf_n_s_m * v_m_s
    most_n = p.force_n * p.current_limit
    return max(-most_n, min(most_n, shrink(ideal_n, p.force_n * p.drop)))


class Mechanics(Protocol):
    """A simulation of those, as a simulated plant or a virtual rig drives it."""

    latency_s: float  # of the link in this episode
    end_stop_hits: int
    play_m: float  # how far the cart's encoder is ahead of the cart

    @property
    def state(self) -> State:
        """The truth, with theta in any number of turns. Policies never see it."""

    def renew(self) -> None:
        """Become the next episode's rig, in that episode's starting state."""

    def place(self, state: State) -> None:
        """Move cart and pole as a hand would."""

    def advance(self, duty: float | None, duration_s: float) -> None:
        """Let time pass. A duty of 0 brakes; with None the bridge is off and the cart coasts."""

    def close(self) -> None: ...
