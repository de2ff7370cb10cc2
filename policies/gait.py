"""A blind finger gait for a claw: the baseline for `hand-spin` and `hand-gait`."""

import numpy as np
from numpy.typing import ArrayLike

from ..controller.errors import BadInput
from ..controller.hand.claw import Claw
from ..controller.hand.file import Hand
from ..controller.hand.sensing import Seen
from ..controller.interfaces import Floats

STROKE = 4  # periods


class ScriptedGait:
    """Every other finger grips and sweeps the object on, while those between swing back."""

    def __init__(self, hand: Hand) -> None:
        if not isinstance(hand, Claw):
            raise BadInput(f"the scripted gait is for a claw, and {hand.name!r} is from a URDF.")
        self.spec, self._limits, j, f = hand.spec, hand.limits, hand.joints, hand.fingers
        sway, curl = 0.9 * j.sway_rad, (2 * j.curl_rest_rad + j.curl_max_rad) / 3
        squeezed_m = 0.4 * hand.held.width_m + f.radius_m  # a tip aims inside the object
        leans = np.linspace(j.lean_min_rad, j.lean_max_rad, 50)
        inwards_m = f.lower_length_m * np.sin(leans) + f.upper_length_m * np.sin(leans + curl)
        grip = leans[np.abs(f.base_radius_m - inwards_m - squeezed_m).argmin()]
        self._ends = np.array([[-sway, grip, curl], [sway, j.lean_min_rad, curl]])
        self._fingers, self._targets = f.count, Seen.of(hand.spec).targets
        self.reset()

    def reset(self) -> None:
        self._tick = 0

    def act(self, measured: ArrayLike) -> Floats:
        strokes, step = divmod(self._tick, STROKE)
        self._tick += 1
        poses = np.resize(np.roll(self._ends, strokes, axis=0), (self._fingers, 3))
        poses[:, 0] *= 2 * step / (STROKE - 1) - 1
        speeds = (poses.ravel() - np.asarray(measured)[self._targets]) / self.spec.period_s
        top = self._limits.max_speed_rad_s
        return np.append(speeds.clip(-top, top), 0.55 * self._limits.max_torque_n_m)
