"""A virtual rig's encoders and switches, with their flaws."""

import math
from random import Random

from ...controller.pendulum.flaws import Flaws
from ...controller.pendulum.rig import Rig
from ..protocol import Flag


class Encoders:
    def __init__(self, rig: Rig, flaws: Flaws) -> None:
        self._per_m = rig.encoders.cart_counts_per_m
        self._per_rad = rig.encoders.pole_counts_per_rev / math.tau
        self._flaws, self._random = flaws, Random(flaws.seed).random

    def marks(self, x_m: float, theta_rad: float) -> tuple[int, int]:
        """The edge that each disc stands at."""
        f = self._flaws
        if f.eccentric_rad or f.bent_rad:
            bend_rad = f.bent_rad * (1 + math.cos(theta_rad)) / 2
            theta_rad += f.eccentric_rad * math.sin(theta_rad + f.phase_rad) + bend_rad
        return self._edge(x_m * self._per_m), self._edge(theta_rad * self._per_rad)

    def _edge(self, counts: float) -> int:
        f = self._flaws
        if not (f.chatter_counts or f.skew_deg):
            return round(counts)
        pairs, rest = divmod(counts + f.chatter_counts * (self._random() - 0.5), 2)
        return 2 * int(pairs) + (rest >= 1 + f.skew_deg / 90)


class Switches:
    """Both limit switches and the e-stop, as the bits of a Flag."""

    def __init__(self, rig: Rig, flaws: Flaws) -> None:
        insets_m = flaws.insets_m or (rig.track.switch_inset_m,) * 2
        self.opens_at_m = [rig.track.length_m / 2 - inset_m for inset_m in insets_m]  # -x, +x
        self._flaws, self._random = flaws, Random(flaws.seed).random
        self.wired = Flag.MIN_OPEN.value, Flag.MAX_OPEN.value  # the bit that each end opens
        self.held_open = 0
        self._pressed, self._open, self._bouncing, self._bounce_ms = False, 0, 0, 0.0

    def read(self, x_m: float) -> int:
        """Once a millisecond."""
        f = self._flaws
        self._pressed = abs(x_m) >= self.opens_at_m[x_m > 0] - self._pressed * f.hysteresis_m
        now_open = self.held_open | (self.wired[x_m > 0] if self._pressed else 0)
        self._bounce_ms -= 1
        if changed := now_open ^ self._open:
            self._open, self._bouncing = now_open, changed
            self._bounce_ms = f.bounce_ms / 3 if changed & now_open else f.bounce_ms
        elif self._bounce_ms > 0 and self._random() < 0.5:
            return now_open ^ self._bouncing
        return now_open
