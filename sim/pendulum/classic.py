"""The cart-pole of Barto, Sutton and Anderson (1983), as Gymnasium's CartPole-v1 steps it."""

import math

from ...controller.cartpole import State
from ...controller.pendulum.mechanics import Physics
from ...controller.pure import pure
from .randomisation import Randomisation, around
from .sensors import Sensors

PHYSICS = Physics(
    cart_mass_kg=1.0,
    force_n=10.0,
    back_emf_n_s_m=0.0,
    friction_n=0.0,
    pole_mass_kg=0.1,
    pole_com_m=0.5,
    pole_inertia_kg_m2=0.1 / 3,
    pole_damping_n_m_s=0.0,
    end_stop_m=1e3,  # it has none
    gravity_m_s2=9.8,
    latency_s=0.0,
)
RANDOMISATION = Randomisation.fixed(
    PHYSICS, around(State(0, 0, 0, 0), State(0.05, 0.05, 0.05, 0.05))
)
SENSORS = Sensors(cart_count_m=0.0, pole_count_rad=0.0, switch_m=math.inf)


@pure
def advance(p: Physics, state: State, duty: float, duration_s: float) -> State:
    """One explicit Euler step, however long: its error is part of the benchmark."""
    x, v, theta, omega = state
    moment, inertia = p.pole_mass_kg * p.pole_com_m, p.pole_inertia_kg_m2
    sin, coupling = math.sin(theta), moment * math.cos(theta)
    torque = moment * p.gravity_m_s2 * sin
    force = p.force_n * duty + moment * sin * omega * omega - coupling * torque / inertia
    a = force / (p.cart_mass_kg + p.pole_mass_kg - coupling * coupling / inertia)
    alpha = (torque - coupling * a) / inertia
    dt = duration_s
    return State(x + v * dt, v + a * dt, theta + omega * dt, omega + alpha * dt)
