"""Tunes the energy pump to a rig, by the cross-entropy method on the `fast` plant."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ...controller.pendulum.mechanics import Physics
from ...controller.pendulum.rig import Rig
from ...policies.pendulum import lqr
from ...policies.pendulum.swing_up import Gauges, Pump, SwingUp
from ...policies.rule import Rule
from ..rollouts import Rollouts, play

GENERATIONS, CANDIDATES, ELITE, RIGS_EACH = 12, 64, 10, 12


def with_tuned_pump(
    balancer: Rule, rig: Rig, rollouts: Callable[[int], Rollouts], rng: Generator
) -> SwingUp:
    gauges = Gauges.of(rig)
    catcher = lqr.design(Physics.of(rig), rig.control.period_s, rig.travel_m, lqr.Settings())
    # Every parameter is positive, so the search is over their logarithms.
    mean, spread = np.log(Pump()), np.full(len(Pump._fields), 0.8)
    for _ in range(GENERATIONS):
        candidates = rng.normal(mean, spread, (CANDIDATES, len(mean)))
        pumps = np.exp(candidates).repeat(RIGS_EACH, axis=0)
        trials = play(SwingUp(pumps.T, gauges, catcher, catcher), rollouts(len(pumps)))
        earned, completed = np.reshape(trials, (CANDIDATES, RIGS_EACH, 2)).mean(axis=1).T
        elite = candidates[np.argsort(earned * (1 + completed))[-ELITE:]]
        mean, spread = elite.mean(axis=0), (spread + elite.std(axis=0)) / 2
    return SwingUp(np.exp(mean), gauges, catcher, balancer)
