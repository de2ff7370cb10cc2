import math

import numpy as np
import pytest

from polebox import load_rig, run
from polebox.controller.bounds import BoundsGuard
from polebox.controller.guard import RigGuard
from polebox.controller.interfaces import Outcome, Sample
from polebox.controller.timed import FreeRun
from polebox.lab.pendulum.problems import Balance
from polebox.lab.problem import Purpose
from polebox.policies.policy import Script


def rulings(rig, readings, duty):
    guard = RigGuard(rig)
    samples = [
        Sample(i, i * 0.02, 0, np.array(reading), np.zeros(1)) for i, reading in enumerate(readings)
    ]
    guard.reset(samples[0])
    return [guard.check(sample, np.array([duty])) for sample in samples]


@pytest.mark.parametrize("duty", [1, -1])
def test_full_drive_stays_on_the_track_only_with_the_guard(each_rig, duty):
    plant = Balance(each_rig).plant("fast", Purpose.EVALUATION, np.random.default_rng(0))
    push = Script(each_rig.spec, lambda *_: duty)
    for _ in range(10):
        assert run(plant, push, FreeRun(4), RigGuard(each_rig)).completed
    assert run(plant, push, FreeRun(4), BoundsGuard(each_rig.spec)).outcome is Outcome.TRIPPED


def test_beyond_the_limit_only_driving_away_is_allowed(rig):
    beyond = [(rig.travel_m + 0.01, math.pi)]
    assert [(r.command.item(), r.limited) for r in rulings(rig, beyond, 0.7)] == [(0, True)]
    assert [(r.command.item(), r.limited) for r in rulings(rig, beyond, -0.7)] == [(-0.7, False)]


def test_the_drive_is_eased_at_a_speed_that_could_not_be_counted(rig_file):
    rig = load_rig(rig_file("25059", "100000"))  # 0.4 m/s
    at_speed = [(-0.3 + 0.45 * 0.02 * tick, math.pi + 0.01 * tick) for tick in range(15)]
    assert rulings(rig, at_speed, 1.0)[-1].command < rig.dead_band + 0.4 / 0.633


def test_max_duty_caps_every_command(rig_file):
    rig = load_rig(rig_file("[control]", "[limits]\nmax_duty = 0.4\n[control]"))
    assert rulings(rig, [(0, 0)], -0.9)[0].command == [-0.4]


@pytest.mark.parametrize(
    ("reading", "dead"),
    [
        (lambda t: (0.1 * math.sin(5 * t), 0.01), True),  # the cart darts about
        (lambda t: (0, 0.5), True),  # it would have fallen
        (lambda t: (0, math.pi), False),  # it hangs
        (lambda t: (0.1 * math.sin(5 * t), 0.01 * math.sin(5 * t)), False),
    ],
)
def test_a_pole_reading_that_cannot_be_true_trips_within_half_a_second(rig, reading, dead):
    trips = [r.trip for r in rulings(rig, [reading(i * 0.02) for i in range(25)], 0.0)]
    assert any(trips) == dead


def test_a_measurement_that_is_no_number_trips(rig):
    assert "bad_measurement" in rulings(rig, [(0, 0), (math.nan, 0)], 0.5)[1].trip
