"""The simulated owner of a virtual rig, who does what the rig's lamp asks."""

import math

from ...controller.angles import wrap
from ...controller.cartpole import State
from ...controller.pendulum.mechanics import Mechanics
from ..protocol import Cue, Flag, Report

CART_M_S, POLE_RAD_S = 0.4, 6.0
PATIENCE_S = 3.0


class Owner:
    def __init__(self, mechanics: Mechanics) -> None:
        """Remembers the state that the episode was dealt, and lets the pole hang."""
        self._mechanics, self._dealt = mechanics, mechanics.state
        self._held_s = 0.0
        mechanics.place(State(self._dealt.x_m, 0.0, math.pi, 0.0))

    def attend(self, report: Report, duration_s: float) -> bool:
        """Let time pass with a hand on the rig, if the report asks for one."""
        if report.cue == Cue.NONE:
            self._held_s = 0.0
            return False
        self._held_s += duration_s
        x_m, _, theta_rad, _ = self._mechanics.state
        goal_rad = math.pi
        if report.cue == Cue.RAISE:
            # As upright as the episode was dealt, and straighter if the rig goes on waiting.
            lean_rad = self._dealt.theta_rad
            goal_rad = lean_rad if abs(lean_rad) < 1 and self._held_s < PATIENCE_S else 0.0
        homed = report.flags & Flag.HOMED
        v_m_s = _limit((self._dealt.x_m - x_m) / 0.1, CART_M_S) if homed else 0.0
        theta_rad += _limit(wrap(goal_rad - theta_rad), POLE_RAD_S * duration_s)
        self._mechanics.place(State(x_m + v_m_s * duration_s, v_m_s, theta_rad, 0.0))
        return True


def _limit(value: float, most: float) -> float:
    return max(-most, min(most, value))
