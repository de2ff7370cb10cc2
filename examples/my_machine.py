"""A machine of your own: a ball on a beam.

polebox train my_machine.py:Centre --out centre.safetensors
"""

import math

import polebox


class Beam(polebox.Description):
    """What `--rig beam.toml` may change."""

    name: str = "beam"
    length_m: float = 0.5
    max_tilt_rad: float = 0.15


class BallOnBeam(polebox.ModelPlant):
    def __init__(self, spec, rng, length_m):
        super().__init__(spec, rng)
        self.length_m = length_m

    def reset(self):
        self.x_m, self.v_m_s = self.rng.uniform(-0.3, 0.3) * self.length_m, 0.0

    def advance(self, command):
        self.v_m_s += 5 / 7 * 9.81 * math.sin(command[0]) * self.spec.period_s  # a rolling ball
        self.x_m += self.v_m_s * self.spec.period_s

    def measure(self):
        return [round(self.x_m, 4)]


class StayNearTheMiddle(polebox.Task):
    def __init__(self, half_m, seconds):
        self.half_m, self.seconds = half_m, seconds

    def judge(self, sample, limited):
        off = abs(sample.measured[0]) / self.half_m
        if off > 1:
            return polebox.Verdict(0.0, polebox.Outcome.FAILED, "the ball fell off")
        is_over = sample.time_s >= self.seconds - 1e-9
        return polebox.Verdict(1 - off, polebox.Outcome.COMPLETED if is_over else None)


class Centre(polebox.Problem):
    description = Beam

    def __init__(self, rig):
        self.rig = rig
        tilt = polebox.Channel("tilt", "rad", (-rig.max_tilt_rad, rig.max_tilt_rad))
        self.spec = polebox.Spec("beam", (polebox.Channel("x", "m"),), (tilt,), period_s=0.05)

    def plant(self, on, purpose, rng, gui=False):
        return BallOnBeam(self.spec, rng, self.rig.length_m)

    def task(self, seconds=None, rng=None):
        return StayNearTheMiddle(self.rig.length_m / 2, seconds or 10.0)
