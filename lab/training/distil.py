"""Teaches a small network to choose as a large one does.

It is shown the states that it gets into itself, as in DAgger (Ross and others, 2011), and the large
one's values there, softened into chances (Rusu and others, 2016).
"""

import numpy as np
from numpy.random import Generator

from ...controller.interfaces import Floats
from ...policies.neural.mlp import Mlp
from ...policies.neural.network import Network, Singles
from ...policies.neural.soap import Soap
from ...policies.rule import Rule
from ..rollouts import Rollouts

ROUNDS, STEPS, UPDATES = 12, 40, 400  # and of each round
BATCH, RATE = 256, 0.01
TEMPERATURE = 0.1  # of the usual gap between the best action and the worst


def visit(rule: Rule, rollouts: Rollouts, steps: int) -> Floats:
    """The observations that a rule meets."""
    return np.concatenate(
        [rollouts.step(rule.commands(rollouts.observations)).before for _ in range(steps)]
    )


def distil(teacher: Network, width: int, rollouts: Rollouts, rng: Generator) -> Network:
    """For one command channel."""
    pupil = Network.random(teacher.inputs, width, teacher.actions, rng)
    mlp, seen = Mlp(pupil.layers), visit(teacher, rollouts, 2 * STEPS)
    soap, temperature = (
        Soap(mlp.weights, mlp.slopes),
        TEMPERATURE * np.median(np.ptp(teacher.values(seen), axis=-1)),
    )
    lessons = np.empty((0, len(teacher.inputs.limits) + 1 + teacher.actions.size), np.float32)
    for update in range(ROUNDS * UPDATES):
        if update % UPDATES == 0:
            if update:
                seen = visit(pupil.with_layers(mlp.layers(mlp.flat)), rollouts, STEPS)
            chances = _softmax(teacher.values(seen)[:, 0].T / max(temperature, 1e-9)).T
            new = np.column_stack([teacher.inputs(seen), np.ones(len(seen)), chances])
            lessons = np.concatenate([lessons, new], dtype=np.float32)
        inputs, wanted = np.split(
            lessons[rng.integers(len(lessons), size=BATCH)].T, [-teacher.actions.size]
        )
        mlp.backward(_softmax(mlp.forward(inputs)) - wanted)
        soap.descend(RATE * (1 - update / (ROUNDS * UPDATES)), update)
    return pupil.with_layers(mlp.layers(mlp.flat))


def _softmax(values: Singles) -> Singles:
    """[action, sample]. No chance is so small as to be a slow subnormal number."""
    weights = np.exp(np.maximum(values - values.max(axis=0), -20))
    return np.asarray(weights / weights.sum(axis=0))
