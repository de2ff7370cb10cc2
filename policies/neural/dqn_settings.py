"""The neural Q-learner's settings, apart from it so that reading them needs no torch."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from ..learner import Count, Discount, Lanes, Positive, Share

Stored = Annotated[int, Field(ge=1, le=20_000_000)]


@dataclass(frozen=True)
class Settings:
    lanes: Lanes = 64  # simultaneous episodes
    width: Annotated[int, Field(ge=1, le=4096)] = 64  # of each hidden layer that is no convolution
    dueling: bool = False  # one more output, the value of the state, is added to all the others
    double: bool = True  # the online network chooses each action; or else the steadier target one
    discount: Discount = 0.98
    n_step: Annotated[int, Field(ge=1, le=1000)] = 5  # rewards in each return
    reward_scale: Positive = 0.1
    huber: Positive = 1.0  # a larger error teaches no more than one of this size
    optimiser: Literal["adam", "soap"] = "adam"
    rate: Positive = 2e-3  # it falls in a straight line to 0 over the training
    weight_decay: Share = 0.0  # times the rate. In a long training it keeps units from dying
    batch: Annotated[int, Field(ge=1, le=100_000)] = 256
    steps_per_update: Count = 64
    target_lag: Count = 50  # the target network is an average over about so many updates
    replay: Stored = 200_000  # transitions
    warm_up: Count = 2000  # transitions before the first update
    priority: Share = 0.0  # a transition is replayed by this power of its last error; 0.6 is usual
    explore: Literal["greedy", "epsilon", "softmax"] = "epsilon"
    temperature: Positive = 0.01  # softmax, in values as `reward_scale` makes them
    epsilon: Share = 0.05  # the chance of a random action, once it has fallen from 1
    epsilon_steps: Count = 50_000  # over which it falls
    teacher_steps: Stored = 20_000  # that a teacher policy drives for
    teacher_updates: Count = 2000  # on a teacher's steps, before the learner's own
    teacher_margin: Positive = 0.05  # by which the teacher's action has to lead
    device: str = "cpu"  # torch's name for it
