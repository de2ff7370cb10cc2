"""Transitions from runs and recordings, as a learner would have met them."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ...controller.errors import BadInput
from ...controller.interfaces import Floats, Observer, Outcome, Sample, Spec
from ...controller.recording import load_recording
from ...policies.learner import Transitions
from ...policies.registry import Part


def _in_order(
    observer: Observer,
    seen: Floats,
    commands: Floats,
    rewards: Floats,
    whole: Floats,
    terminated: bool,
) -> Transitions:
    """One episode, a row for each step, from a row for each sample."""
    previous = np.vstack([np.zeros(commands.shape[1]), commands[:-1]])
    observations = np.array([observer.observe(*each) for each in zip(seen, previous, strict=True)])
    done = np.arange(len(seen) - 1) == len(seen) - 2
    invalid = whole[1:] == 0
    return Transitions(
        observations[:-1],
        commands[:-1],
        rewards[1:],
        observations[1:],
        done & terminated,
        done,
        invalid,
    )


def from_recording(path: Path, spec: Spec, observer: Part, task: str) -> Transitions:
    """A step is invalid if a row is missing, or if its command did not arrive in time."""
    recording = load_recording(path)
    c, about = recording.columns, recording.about
    seen = [channel.label for channel in spec.measured + spec.setpoint]
    commands = [f"requested_{channel.label}" for channel in spec.command]
    if about.get("task") != task:
        raise BadInput(
            f"{path} is a recording of {about.get('task')}, and this needs one of {task}."
        )
    if about.get("spec") != json.loads(json.dumps(asdict(spec))):
        raise BadInput(f"{path} was recorded on a plant with another period or other channels.")
    whole = (np.diff(c["tick"], prepend=-1) == 1) & (c["missed"] == 0)
    terminated = bool(about.get("final"))
    whole[-1] &= terminated or about.get("outcome") != Outcome.TRIPPED
    seen_rows, command_rows = (np.column_stack([c[name] for name in n]) for n in (seen, commands))
    return _in_order(observer.make(spec), seen_rows, command_rows, c["reward"], whole, terminated)


class TransitionLog:
    """A Watcher that keeps each episode's transitions."""

    def __init__(self, spec: Spec, observer: Part) -> None:
        self._spec, self._observer = spec, observer
        self._rows: list[tuple[Floats, Floats, float, bool]] = []
        self.episodes: list[Transitions] = []

    def step(self, sample: Sample, requested: Floats, sent: Floats) -> None:
        reward = sample.verdict.reward if sample.verdict else 0.0
        whole = sample.valid and not sample.missed
        self._rows.append((sample.seen, requested, reward, whole))

    def end(self, sample: Sample, outcome: Outcome, reason: str) -> None:
        self.step(sample, *np.zeros((2, len(self._spec.command))))
        seen, commands, rewards, whole = map(np.array, zip(*self._rows, strict=True))
        self.episodes.append(
            _in_order(self._observer.make(self._spec), seen, commands, rewards, whole, sample.final)
        )
        self._rows = []
