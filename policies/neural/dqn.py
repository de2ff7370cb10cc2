"""Neural Q-learning: replay, a target network, double Q and n-step returns.

The network has one head of values for each command channel, and their mean is the value of the
joint action.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ...controller.errors import BadInput
from ...controller.interfaces import Floats
from ..learner import Diverged, Transitions, nearest
from ..rule import Tensors
from .convnet import Convnet
from .dqn_settings import Settings
from .network import Network
from .optimisers import OPTIMISERS
from .perceptron import Perceptron
from .replay import Batch, Replay
from .symmetry import Symmetry, spread_over


class DQN:
    def __init__(
        self,
        start: Network | Convnet,
        settings: Settings,
        steps: int,
        rng: Generator,
        symmetries: Sequence[Symmetry] = (),
    ) -> None:
        torch.set_num_threads(1)  # quicker for so small a network, and the same on every machine
        self._start, self.actions, self._symmetries = start, start.actions, symmetries
        self._settings, self._steps, self._rng = settings, max(1, steps), rng
        self._device = _find_device(settings.device)
        self.lanes = settings.lanes
        self._online, self._target, self._gradient = (
            Perceptron(start.layers, self._device, settings.dueling) for _ in range(3)
        )
        self._optimiser = OPTIMISERS[settings.optimiser](self._online, self._gradient)
        self._taken = self._updates = 0
        self._replay = Replay(start.inputs, len(start.actions), settings)

    @torch.inference_mode()
    def explore(self, observations: Floats) -> Floats:
        s, inputs = self._settings, torch.from_numpy(self._start.inputs(observations))
        chooser = self._online if s.double else self._target
        values = chooser.signals(inputs.to(self._device))[-1].cpu().numpy()
        values = values.reshape(-1, *self.actions.shape)
        if s.explore == "softmax":  # the largest of values with Gumbel noise is a softmax's draw
            values = values + s.temperature * self._rng.gumbel(size=values.shape)
        chosen = values.argmax(axis=-1)
        if s.explore == "epsilon":
            epsilon = max(s.epsilon, 1 - self._taken / s.epsilon_steps, 1e-12)
            draws = self._rng.random(chosen.shape) / epsilon  # under 1 by chance epsilon
            chosen = np.where(draws < 1, draws * self.actions.shape[1], chosen).astype(np.int64)
        return np.asarray(self.actions[np.arange(len(self.actions)), chosen])

    def learn(self, transitions: Transitions) -> None:
        self.remember(transitions)
        self.replay()

    def remember(self, transitions: Transitions) -> None:
        self._replay.add(transitions, nearest(self.actions, transitions.applied))
        self._taken += self.lanes

    def replay(self) -> None:
        s = self._settings
        while len(self._replay) and self._updates * s.steps_per_update < self._taken - s.warm_up:
            self._train_step()
            self._updates += 1

    def imitate(self, lessons: Iterable[Transitions]) -> None:
        """Pre-train on a teacher's steps, and keep them for replay (Hester and others, 2018)."""
        for transitions in lessons:
            self._replay.add(transitions, nearest(self.actions, transitions.applied))
        self._replay.flush()
        if not len(self._replay):
            raise BadInput("the teacher gave too few steps to learn from.")
        for _ in range(self._settings.teacher_updates):
            self._train_step(self._settings.teacher_margin)

    def _train_step(self, margin: float = 0.0) -> None:
        s, done = self._settings, min(1.0, self._taken / self._steps)
        batch, places = self._replay.sample(s.batch, self._rng, beta=0.4 + 0.6 * done)
        spread_over(batch, self._symmetries, self.actions.shape[1])
        errors = self._update(batch, s.rate * (1 - done), margin)
        if s.priority:
            self._replay.note_errors(places, errors.cpu().numpy())

    @torch.inference_mode()
    def _update(self, batch: Batch, rate: float, margin: float) -> Tensor:
        s, shape = self._settings, (-1, *self.actions.shape)
        before, action, gain, after, discount, weight = (
            torch.from_numpy(a).to(self._device) for a in batch
        )
        future = self._target.signals(after)[-1].view(shape)
        chosen_by = self._online.signals(after)[-1].view(shape) if s.double else future
        future = future.gather(2, chosen_by.argmax(dim=2, keepdim=True)).mean(dim=(1, 2))
        goal = future.mul_(discount).add_(gain, alpha=s.reward_scale)

        signals, action = self._online.signals(before), action[:, :, None]
        values = signals[-1].view(shape)
        value = values.gather(2, action).mean(dim=(1, 2))
        error = value.sub_(goal).clamp_(-s.huber, s.huber)  # the slope of Huber's loss
        slope = torch.zeros_like(values).scatter_(2, action, error[:, None, None].expand_as(action))
        if margin:  # the teacher's action has to lead every other by this much
            taken = torch.zeros_like(values).scatter_(2, action, 1.0)
            rival = (values - margin * taken).argmax(dim=2, keepdim=True)
            slope += torch.zeros_like(values).scatter_(2, rival, 1.0) - taken
        slope = slope.flatten(1).mul_(weight.div_(s.batch)[:, None])
        self._online.backpropagate(signals, slope, into=self._gradient)

        self._optimiser.descend(rate)
        if s.weight_decay:
            self._online.flat.mul_(1 - rate * s.weight_decay)
        self._target.flat.lerp_(self._online.flat, 1 / s.target_lag)
        return error

    def rule(self) -> Network | Convnet:
        """The target network: an average of recent ones, and so steadier than the latest."""
        if not self._online.flat.abs().max() < 1e6:
            raise Diverged
        return self._start.with_layers(self._target.arrays())

    def snapshot(self) -> Tensors:
        tensors = {name: tensor.cpu().numpy() for name, tensor in self._tensors().items()}
        counts = np.array([self._updates, self._taken])
        return tensors | self._replay.arrays() | {"counts": counts}

    def restore(self, snapshot: Tensors) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(snapshot[name]))
        for name, array in self._replay.arrays().items():
            array[:] = snapshot[name]
        self._updates, self._taken = snapshot["counts"].tolist()

    def abandon_episodes(self) -> None:
        self._replay.end_episodes()

    def _tensors(self) -> dict[str, Tensor]:
        networks = {"online": self._online.flat, "target": self._target.flat}
        return networks | self._optimiser.tensors()


def _find_device(name: str) -> torch.device:
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise BadInput(
            f"torch cannot use the device {name!r}: {str(error).splitlines()[0]}"
        ) from error
    return torch.device(name)
