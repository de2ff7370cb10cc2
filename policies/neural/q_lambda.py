"""Neural Q(lambda), with no replay and no target network (after Gallici and others, 2024).

Many simultaneous episodes take a few steps each. The network is fitted to their lambda-returns in
a few shuffled passes, and then they are thrown away. With several command channels, the value of a
joint action is the mean of theirs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from ...controller.interfaces import Floats, Ints
from ..learner import (
    Count,
    Discount,
    Diverged,
    Lanes,
    Positive,
    Shaping,
    Share,
    Transitions,
    joined,
    nearest,
)
from ..rule import Tensors
from .mlp import Mlp
from .network import Network, Singles
from .soap import Soap
from .symmetry import Symmetry
from .wandering import Persistence, Wandering


@dataclass(frozen=True)
class Settings:
    lanes: Lanes = 512  # simultaneous episodes
    horizon: Annotated[int, Field(ge=1, le=1000)] = 16  # steps in each, between fits
    width: Annotated[int, Field(ge=1, le=1024)] = 64  # of both hidden layers
    discount: Discount = 0.99
    trace: Share = 0.9  # lambda. A random action does not cut it
    advantage: Annotated[float, Field(ge=0, lt=1)] = (
        0.6  # of its gap to the best comes off an action
    )
    reward_scale: Positive = 0.1
    rate: Positive = 5e-3  # it falls in a straight line to 0 over each cycle
    cycle: Count = 1_000_000  # steps
    later_rate: Share = 0.5  # the share of the rate that each cycle but the first begins with
    passes: Annotated[int, Field(ge=1, le=100)] = 3
    batch: Annotated[int, Field(ge=1, le=100_000)] = 512
    average: Count = 50  # the policy is the mean network of about so many updates
    epsilon: Share = 0.05  # the chance of a random action, once it has fallen from 1
    epsilon_steps: Count = 100_000  # over which it falls
    persistence: Persistence = 1.0  # the mean steps that a random action lasts


# The last output is the state's value, which is added to all the others so many times. Then that
# moves quickly, and the small gaps between actions are not shaken with it.
DUELING = 3.0


class QLambda:
    def __init__(
        self, start: Network, settings: Settings, steps: int, rng: Generator,
        symmetries: Sequence[Symmetry] = (), shaping: Shaping | None = None,
    ) -> None:  # fmt: skip
        self._start, self._settings, self._steps, self._rng = start, settings, max(1, steps), rng
        self._symmetries, self._shaping = symmetries, shaping
        self.lanes, self.actions = settings.lanes, start.actions
        *hidden, (weights, bias) = start.layers
        self._mlp = Mlp([*hidden, (np.pad(weights, ((0, 0), (0, 1))), np.pad(bias, (0, 1)))])
        self._soap, self._average = Soap(self._mlp.weights, self._mlp.slopes), self._mlp.flat.copy()
        self._taken = self._updates = 0
        self._factors = np.arange(len(self.actions))[:, None]
        shape, choices = (len(self.actions), self.lanes), self.actions.shape[1]
        self._wandering = Wandering(shape, choices, settings.persistence, rng)
        self._seen: list[tuple[Singles, Singles, Ints]] = []  # inputs, values and actions, by step
        self._steps_taken: list[Transitions] = []

    def explore(self, observations: Floats) -> Floats:
        s, inputs = self._settings, self._inputs(observations)
        values = self._values(inputs)
        epsilon = max(s.epsilon, 1 - self._taken / s.epsilon_steps)
        chosen = self._wandering.over(values.argmax(axis=1), epsilon)
        self._latest = inputs, values, chosen
        self._commands = self.actions[self._factors, chosen].T
        return self._commands

    def learn(self, transitions: Transitions) -> None:
        inputs, values, chosen = self._latest
        if not np.array_equal(transitions.applied, self._commands):
            chosen = nearest(self.actions, transitions.applied).T
        self._seen.append((inputs, values, chosen))
        self._steps_taken.append(transitions)
        self._taken += self.lanes
        if len(self._seen) == self._settings.horizon:
            self._fit(*self._targets())
            self.abandon_episodes()

    def _inputs(self, observations: Floats) -> Singles:
        inputs = np.ones((len(self._start.inputs.limits) + 1, len(observations)), np.float32)
        inputs[:-1] = self._start.inputs.by_column(observations)
        return inputs

    def _values(self, inputs: Singles) -> Singles:
        """[factor, action, sample]"""
        outputs = self._mlp.forward(inputs)
        values: Singles = outputs[:-1] + DUELING * outputs[-1]
        return values.reshape(*self.actions.shape, -1)

    def _targets(self) -> tuple[Singles, Ints, Singles]:
        """The inputs, actions and returns of the valid steps."""
        s, steps = self._settings, joined(self._steps_taken)
        inputs, values, chosen = (
            np.concatenate(each, axis=-1) for each in zip(*self._seen, strict=True)
        )
        best = values.max(axis=1).mean(axis=0)
        gaps = best - np.take_along_axis(values, chosen[:, None], axis=1).mean(axis=(0, 1))

        # A step mostly leads to where the next one began, whose value is known already.
        is_cut = steps.done | steps.invalid
        is_cut[: -self.lanes] |= steps.invalid[self.lanes :]
        is_cut[-self.lanes :] = True
        future, cut = np.roll(best, -self.lanes), np.flatnonzero(is_cut)
        padded = np.resize(cut, (-(-len(cut) // self.lanes), self.lanes))
        future[padded] = [
            self._values(self._inputs(steps.after[each])).max(axis=1).mean(axis=0)
            for each in padded
        ]

        rewards, discount = (
            self._shaping(steps, s.discount) if self._shaping else (steps.reward, s.discount)
        )
        discounts = discount * ~steps.terminated
        traces = discounts * s.trace * ~is_cut
        returns = (s.reward_scale * rewards + (discounts - traces) * future).reshape(-1, self.lanes)
        # Advantage learning (Baird, 1993). What an action lost by is handed back to earlier steps,
        # so that these need not pay for exploring.
        made_up, traces = (
            ((1 - s.advantage) * gaps).reshape(returns.shape),
            traces.reshape(returns.shape),
        )
        for t in reversed(range(len(returns) - 1)):
            returns[t] += traces[t] * (returns[t + 1] + made_up[t + 1])
        targets = (returns.ravel() - s.advantage * gaps).astype(np.float32)
        valid = np.flatnonzero(~steps.invalid) if steps.invalid.any() else slice(None)
        return inputs[:, valid], chosen[:, valid], targets[valid]

    def _fit(self, inputs: Singles, chosen: Ints, targets: Singles) -> None:
        s, count, (factors, choices) = self._settings, len(targets), self.actions.shape
        if not count:
            return
        images = [(inputs, chosen)] + [
            self._image(inputs, chosen, each) for each in self._symmetries
        ]
        inputs, chosen = (np.concatenate(each, axis=1) for each in zip(*images, strict=True))
        rate, batch = (
            self._rate(),
            min(s.batch, self.lanes * s.horizon),
        )
        columns, firsts = np.arange(batch), self._factors * choices
        for _ in range(s.passes):
            order = np.resize(self._rng.permutation(count), (max(1, round(count / batch)), batch))
            for rows, imaged in zip(order, order + count * (columns % len(images)), strict=True):
                outputs = self._mlp.forward(inputs.take(imaged, axis=1))
                cells = (firsts + chosen.take(imaged, axis=1)) * batch + columns
                value = outputs.take(cells).sum(axis=0) / factors + DUELING * outputs[-1]
                error = np.minimum(np.maximum(value - targets.take(rows), -1), 1)  # Huber's slope
                slope = np.zeros_like(outputs)
                slope.ravel()[cells], slope[-1] = error, error * DUELING
                self._mlp.backward(slope)
                self._soap.descend(rate, self._updates)
                self._updates += 1
                self._average += (self._mlp.flat - self._average) / min(s.average, self._updates)

    def _rate(self) -> float:
        s, cycle = self._settings, min(self._settings.cycle, self._steps)
        cycles, into = divmod(self._taken - self.lanes * s.horizon // 2, cycle)
        return s.rate * (1 - into / cycle) * (s.later_rate if cycles > 0 else 1)

    def _image(self, inputs: Singles, chosen: Ints, symmetry: Symmetry) -> tuple[Singles, Ints]:
        moved = np.vstack([symmetry.inputs.T @ inputs[:-1], inputs[-1:]])
        taken = chosen[symmetry.sources]
        return moved, np.where(symmetry.reversed[:, None], self.actions.shape[1] - 1 - taken, taken)

    def rule(self) -> Network:
        if not np.abs(self._average).max() < 1e6:
            raise Diverged
        *hidden, last = self._mlp.layers(self._average)
        weights, bias = (each[..., :-1] + DUELING * each[..., -1:] for each in last)
        return self._start.with_layers([*hidden, (weights, bias)])

    def snapshot(self) -> Tensors:
        """Without the steps since the last fit: none, if checks fall on whole horizons."""
        return self._arrays() | {"counts": np.array([self._updates, self._taken])}

    def restore(self, snapshot: Tensors) -> None:
        for name, array in self._arrays().items():
            array[:] = snapshot[name]
        self._updates, self._taken = snapshot["counts"].tolist()

    def abandon_episodes(self) -> None:
        self._seen, self._steps_taken = [], []

    def _arrays(self) -> Tensors:
        own: Tensors = {
            "flat": self._mlp.flat,
            "average": self._average,
            "random": self._wandering.actions,
        }
        return own | self._soap.arrays()
