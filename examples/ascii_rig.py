"""A rig that keeps its own firmware, behind polebox's guard.

    polebox run balance --task ascii_rig.py:AsciiBalance --rig rig.toml --on /dev/ttyACM0

That firmware sends "TICK X_M THETA_RAD" once a period, with x at 0 mid-track and theta at 0
upright. It takes "DUTY", from -1 to 1, and brakes at 0. Each is a line.

The host's guard still keeps the cart within its travel, and trips on a command that is no number
and on a dead pole encoder. Recordings, reports and `eval` work. All that polebox's firmware does
is lacking, unless yours does it:

- Nothing brakes when this program, the computer or the cable dies. The last duty stays on.
- Nothing watches the limit switches, the e-stop, a jam or the cart's encoder.
- Nothing homes the rig, or checks its signs, counts and brake against the rig file. With a wrong
  file the guard drives the cart into an end stop.
- No checksum guards a line, and `rig setup`, `rig test` and `train --on` do not work.
"""

import math
import time
from contextlib import suppress

import numpy as np
import serial

import polebox


class AsciiPlant(polebox.Plant):
    def __init__(self, port, spec, tell):
        self.spec, self.tell, self.running = spec, tell, False
        self.line = serial.serial_for_url(port, 115_200, timeout=0.5, write_timeout=0.5)

    def start(self, ready):
        self.tell("Hold the pole upright, the cart mid-track. Let go when the motor takes over.")
        self.first = self.tick = self.duty = 0
        self.line.reset_input_buffer()
        self.line.readline()  # which may be the rest of one
        while not ready(sample := self.collect()):
            if sample.fault:
                raise polebox.RigError(sample.fault)
        self.first, self.running = self.tick, True
        return sample._replace(tick=0, time_s=0.0, missed=0)

    def submit(self, command):
        if not self.running:
            raise RuntimeError("the plant is stopped; start an episode first")
        self.duty = command.item()
        with suppress(OSError):  # the next read will tell
            self.line.write(b"%.3f\n" % self.duty)

    def collect(self):
        before, fault, measured = self.tick, None, [math.nan, math.nan]
        try:
            line = self.line.readline()
            while self.line.in_waiting:  # only the newest is worth answering
                line = self.line.readline()
            tick, x_m, theta_rad = line.split()
            self.tick, measured = int(tick), [float(x_m), float(theta_rad)]
        except (OSError, ValueError):
            fault = "link_lost: no whole line came from the rig"
        tick, missed = self.tick - self.first, self.tick - before
        return polebox.Sample(
            tick=tick,
            time_s=tick * self.spec.period_s,
            host_time_s=time.perf_counter(),
            measured=np.array(measured),
            applied=np.array([self.duty], float),
            fault=fault,
            missed=missed if missed > 1 else 0,
        )

    def stop(self):
        self.running = False
        with suppress(OSError):
            self.line.write(b"0\n")

    def close(self):
        self.stop()
        self.line.close()


class AsciiBalance(polebox.Balance):
    def connect(self, port, tell):
        return AsciiPlant(port, self.spec, tell)
