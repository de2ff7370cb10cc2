"""One network for every rig.

Besides its inputs it is told the rig's proportions. For a given rig those are constants, and so
they fold into its first bias, and leave a plain network.
"""

from typing import ClassVar, Self

import numpy as np

from ...controller.description import Source
from ...controller.interfaces import Floats
from ...controller.pendulum.rig import Rig
from ..neural.network import Inputs, Network, Singles
from ..policy import FrozenPolicy
from ..rule import Rule, Tensors
from .encodings import for_balance, for_swingup
from .parts import observer_for, travel_limit


def proportions(rig: Rig) -> Floats:
    """In the pole's own length and time, and each of about unit size over ordinary rigs."""
    length, natural, motor, most = rig.pendulum_m, rig.natural_rad_s, rig.motor, rig.limits.max_duty
    ratios = (
        most * motor.no_load_speed_m_s / (length * natural) / 0.4,
        rig.mass_kg / rig.back_emf_n_s_m * natural / 0.3,
        rig.stopping_time_s * natural / 0.4,
        rig.travel_m / length / 0.8,
        rig.control.period_s * natural / 0.12,
        min(1.0, rig.countable_m_s / rig.top_speed_m_s),
        most,
    )
    shares = (
        rig.sway_m / length,
        rig.dead_band / most,
        motor.drop,
        rig.starting_duty - rig.dead_band,
    )
    return np.append(1.5 * np.log(ratios), 6 * np.array(shares))


def view_of(rig: Rig, swings: bool) -> tuple[Inputs, Floats]:
    inputs, actions, *_ = (for_swingup if swings else for_balance)(rig).guided()
    assert isinstance(inputs, Inputs)
    return inputs, actions


class Conditioned(Network):
    """The plain network for one rig, which can be made that for another."""

    kind: ClassVar[str] = "rig-conditioned network"

    def __init__(self, plain: Network, conditioning: Singles, folded: Floats) -> None:
        """`conditioning` has the first layer's weights for the proportions that are `folded` in."""
        super().__init__(plain.inputs, plain.layers, plain.actions)
        self._plain, self._conditioning, self._folded_in = plain, conditioning, folded

    def for_rig(self, source: Source) -> tuple[FrozenPolicy, Rig]:
        rig, ((weights, bias), *rest) = Rig.of(source), self.layers
        wanted = proportions(rig)
        bias = (bias + (wanted - self._folded_in) @ self._conditioning).astype(np.float32)
        inputs, actions = view_of(rig, swings=bool(self.inputs.pairs.size))
        rule = Conditioned(
            Network(inputs, [(weights, bias), *rest], actions), self._conditioning, wanted
        )
        return FrozenPolicy(rig.spec, rule, observer_for(rig), travel_limit(rig)), rig

    def learned(self) -> Rule:
        return self._plain

    def tensors(self) -> Tensors:
        return super().tensors() | {"conditioning": self._conditioning, "folded": self._folded_in}

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        return cls(Network.from_tensors(tensors), tensors["conditioning"], tensors["folded"])
