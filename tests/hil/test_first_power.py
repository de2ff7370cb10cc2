"""`rig monitor` and `rig jog`, on a rig that has no file yet."""

import math

import pytest

from polebox import RigError
from polebox.controller.cartpole import State
from polebox.hardware.device import Device
from polebox.hardware.injection import Injection
from polebox.lab.pendulum.bring_up.jog import jog
from polebox.lab.pendulum.bring_up.monitor import Monitor, usual_turn


def by_hand(virtual, monitor, x_m, turns=0.0):
    """In ten seconds."""
    start = virtual.mechanics.state
    for share in (n / 500 for n in range(1, 501)):
        at = start.x_m + share * (x_m - start.x_m), start.theta_rad + share * turns * math.tau
        virtual.mechanics.place(State(at[0], 0, at[1], 0))
        monitor.read()
    virtual.inject(Injection.POLE_STUCK)
    return [monitor.read() for _ in range(3)][-1]


def test_the_monitor_counts_a_turn_and_the_track_and_never_drives(virtual, polebox_link):
    virtual.inject(Injection.POLE_STUCK)
    monitor, rig = Monitor(Device(polebox_link)), virtual.rig
    turned = by_hand(virtual, monitor, virtual.mechanics.state.x_m, turns=1.004)
    assert usual_turn(turned.pole_counts) == rig.encoders.pole_counts_per_rev
    assert by_hand(virtual, monitor, -rig.switch_m - 0.001)[2:5] == (True, False, False)
    monitor.zero()
    virtual.inject(Injection.ESTOP)
    far = by_hand(virtual, monitor, rig.switch_m + 0.001)
    assert (far[2:5], far.fault, far.lost_reports) == ((False, True, True), "estop", 0)
    span_counts = 2 * rig.switch_m * rig.encoders.cart_counts_per_m
    assert (far.cart_counts, far.span_counts) == pytest.approx((span_counts,) * 2, rel=0.01)
    assert virtual.driven_ms == 0


@pytest.mark.parametrize(("flipped", "sign"), [(None, 1), (Injection.MOTOR_REVERSED, -1)])
def test_a_jog_is_short_and_shows_the_sign(virtual, plant, flipped, sign):
    if flipped:
        virtual.inject(flipped)
    start_m = virtual.mechanics.state.x_m
    jogged = jog(plant.device, virtual.rig, 0.01)
    assert (jogged.sign(), jogged.duty) == (sign, 0.2)
    assert abs(jogged.out) / virtual.rig.encoders.cart_counts_per_m < 0.013
    assert virtual.mechanics.state.x_m == pytest.approx(start_m, abs=0.003)


@pytest.mark.parametrize(
    ("injection", "message"),
    [
        (Injection.NO_SUPPLY, "^no_motion.*at up to 70%"),
        (Injection.CART_ENCODER_DEAD, "^no_motion.*suspect its encoder"),
        (Injection.MIN_SWITCH_WIRE, "^limit_switch"),
    ],
)
def test_a_jog_names_what_is_wrong(virtual, plant, injection, message):
    virtual.inject(injection)
    start_m = virtual.mechanics.state.x_m
    with pytest.raises(RigError, match=message):
        jog(plant.device, virtual.rig, 0.01).sign()
    assert virtual.mechanics.state.x_m == pytest.approx(start_m, abs=0.05)


def test_a_jog_ends_at_a_switch(virtual, plant):
    virtual.mechanics.place(State(virtual.rig.switch_m - 0.004, 0, math.pi, 0))
    with pytest.raises(RigError, match=r"^limit_switch"):
        jog(plant.device, virtual.rig, 0.01)
    assert virtual.mechanics.state.x_m < virtual.rig.switch_m + 0.002
