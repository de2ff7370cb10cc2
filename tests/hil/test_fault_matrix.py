"""Every row of the fault matrix in docs/safety.md, timed at the motor on the rig's clock.

The switches and the e-stop bounce as badly as an ordinary rig's may.
"""

import math
from collections import deque

import pytest

from polebox import BadInput, RigError, run
from polebox.controller.guard import RigGuard
from polebox.controller.loop import Episode
from polebox.controller.pendulum.flaws import Flaws
from polebox.controller.tasks import CartPoleTask, balance
from polebox.controller.timed import FreeRun
from polebox.hardware.config import HOMING_M_S, clearance_m
from polebox.hardware.device import Device
from polebox.hardware.injection import Injection as Inject
from polebox.hardware.plant import SerialPlant
from polebox.hardware.protocol import Cue, Flag, Mode
from polebox.policies.policy import Script


@pytest.fixture(autouse=True)
def bouncing(polebox_virtual):
    polebox_virtual.flaws = Flaws(bounce_ms=12, hysteresis_m=0.0003)
    polebox_virtual.renew_board()


def limit_m(virtual):
    return virtual.rig.switch_m - clearance_m(virtual.rig)


def pass_time(virtual, milliseconds):
    for _ in range(milliseconds):
        virtual.tick()


def reach_m(virtual):
    """Where the cart would stop, by the firmware's rule but from the truth."""
    x, v, theta, omega = virtual.mechanics.state
    return x + (v + virtual.rig.sway_m * omega * math.cos(theta)) * virtual.rig.stopping_time_s


def to_top_speed(episode, virtual, until_reach_m):
    while episode.sample.measured[0] > -0.7 * virtual.rig.travel_m:
        episode.step([-0.4])
    while reach_m(virtual) < until_reach_m:
        episode.step([1])
    assert virtual.duty == 1


def assert_safe(virtual):
    pass_time(virtual, 500)
    assert (virtual.duty, virtual.mechanics.end_stop_hits) == (0, 0)


@pytest.mark.parametrize(
    ("injection", "reason", "bound_ms"),
    [
        (Inject.CABLE_PULLED, "link_lost", 50),
        (Inject.COMMANDS_LOST, "command_timeout", 50),
        (Inject.TELEMETRY_LOST, "link_lost", 50),
        (Inject.ESTOP, "estop", 2),
        (Inject.MIN_SWITCH_WIRE, "limit_switch", 2),
        (Inject.MAX_SWITCH_WIRE, "limit_switch", 2),
        (Inject.CART_ENCODER_DEAD, "no_motion", 100),
        (Inject.CART_ENCODER_LINE, "no_motion", 100),
        (Inject.JAM, "no_motion", 100),
        (Inject.ENCODER_GLITCH, "encoder_glitch", 5),
        (Inject.FIRMWARE_HANG, "watchdog", 20),
        (Inject.FIRMWARE_FREEZE, "board_reset", 35),
        (Inject.BOARD_RESET, "board_reset", 2),
    ],
)
def test_at_top_speed(virtual, plant, unguarded, record_property, injection, reason, bound_ms):
    """First in the middle, to time the reaction, and then just short of the travel limit."""
    for until_reach_m in 0, limit_m(virtual) - 0.02:
        with unguarded(plant) as episode:
            to_top_speed(episode, virtual, until_reach_m)
            plant.device.drive(1)  # the worst moment: a command has just left
            injected_ms = virtual.time_ms
            virtual.inject(injection)
            while episode.outcome is None:
                episode.step([1])
        assert_safe(virtual)
        assert episode.reason.startswith(reason)
        assert virtual.driven_ms - injected_ms <= bound_ms
        assert virtual.report.mode != Mode.ARMED
        assert not virtual.report.flags & Flag.HOMED
        if not until_reach_m:
            record_property("ms", virtual.driven_ms - injected_ms)
            virtual.renew()
            plant.connect()


@pytest.mark.parametrize("injection", [Inject.NO_SUPPLY, Inject.JAM, Inject.CART_ENCODER_DEAD])
def test_effort_without_motion_from_rest(virtual, plant, unguarded, record_property, injection):
    with unguarded(plant) as episode:
        for _ in range(25):
            episode.step([0])
        virtual.inject(injection)
        injected_ms = virtual.time_ms
        while episode.outcome is None:
            episode.step([0.5])
    assert_safe(virtual)
    assert episode.reason.startswith("no_motion")
    assert virtual.driven_ms - injected_ms <= 100
    record_property("ms", virtual.driven_ms - injected_ms)


def test_the_supply_fails_at_top_speed(virtual, plant, unguarded, record_property):
    """Effort without motion begins when the cart has run out."""
    with unguarded(plant) as episode:
        to_top_speed(episode, virtual, 0)
        virtual.inject(Inject.NO_SUPPLY)
        while episode.outcome is None:
            if virtual.mechanics.state.v_m_s > 0.005:
                moved_ms = virtual.time_ms
            episode.step([1])
    assert_safe(virtual)
    assert episode.reason.startswith("no_motion")
    assert virtual.driven_ms - moved_ms <= 100
    record_property("ms", virtual.driven_ms - moved_ms)


def test_full_drive_towards_an_end(virtual, plant, unguarded, record_property):
    with unguarded(plant) as episode:
        to_top_speed(episode, virtual, 0)
        history, tick = [], virtual.tick

        def watched():
            history.append((virtual.duty, reach_m(virtual), virtual.mechanics.state.v_m_s))
            return tick()

        virtual.tick = watched
        for _ in range(60):
            episode.step([1])
        assert virtual.report.flags & Flag.LIMITED
        assert limit_m(virtual) - 0.01 < virtual.mechanics.state.x_m < virtual.rig.switch_m
        for _ in range(10):
            episode.step([-1])
        assert (episode.outcome, virtual.duty) == (None, -1)
    _, reach, speed = next(each for each in history if each[0] == 0)
    late_ms = 1000 * (reach - limit_m(virtual)) / speed
    assert -10 <= late_ms <= 5
    record_property("ms", round(late_ms))


@pytest.mark.parametrize("upset", [math.nan, ValueError(), KeyboardInterrupt()], ids=repr)
def test_the_policy_fails(virtual, plant, unguarded, record_property, upset):
    try:
        with unguarded(plant) as episode:
            to_top_speed(episode, virtual, 0)
            failed_ms = virtual.time_ms
            if isinstance(upset, BaseException):
                raise upset
            episode.step([upset])
    except (ValueError, KeyboardInterrupt):
        pass
    assert_safe(virtual)
    assert (virtual.fault, virtual.report.mode) == (None, Mode.DISARMED)
    assert virtual.driven_ms - failed_ms <= 20
    record_property("ms", virtual.driven_ms - failed_ms)


def test_the_pole_falls(virtual, plant, record_property):
    plant.cue, rig = Cue.RAISE, virtual.rig
    episode = run(
        plant, Script(rig.spec, lambda *_: 0.4), CartPoleTask(balance(rig)), RigGuard(rig)
    )
    seen_ms = virtual.time_ms
    assert_safe(virtual)
    assert episode.outcome == "failed"
    assert virtual.driven_ms - seen_ms <= 20
    record_property("ms", virtual.driven_ms - seen_ms)


@pytest.mark.parametrize("injection", [Inject.POLE_ENCODER_DEAD, Inject.POLE_ENCODER_LINE])
def test_the_pole_encoder_dies(virtual, plant, record_property, injection):
    with Episode(plant, FreeRun(5), RigGuard(virtual.rig)) as episode:
        while episode.outcome is None:
            if episode.steps == 30:
                virtual.inject(injection)
                injected_ms = virtual.time_ms
            episode.step([0.5 * math.cos(episode.steps / 5)])
    assert_safe(virtual)
    assert episode.reason.startswith("pole_encoder")
    assert virtual.driven_ms - injected_ms <= 500
    record_property("ms", virtual.driven_ms - injected_ms)


def test_stale_commands_are_dropped_and_feed_no_timeout(virtual, polebox_link, unguarded):
    control = virtual.rig.control.model_copy(update={"period_s": 0.005})
    virtual.to_board.delay_ms = 0
    plant = SerialPlant(polebox_link, virtual.rig.model_copy(update={"control": control}), Cue.HANG)
    with unguarded(plant) as episode:
        episode.step([0])
        started_ms, virtual.to_board.delay_ms = virtual.time_ms, 16  # over three frames
        while episode.outcome is None:
            episode.step([1])
    assert episode.reason.startswith("command_timeout")
    assert virtual.time_ms - started_ms <= 505
    assert virtual.report.stale_orders >= 4
    assert virtual.driven_ms < started_ms


def test_commands_that_come_after_a_stall_move_nothing(virtual, plant, unguarded):
    with unguarded(plant) as episode:
        virtual.inject(Inject.COMMANDS_HELD)
        held_ms = virtual.time_ms
        while episode.outcome is None:
            episode.step([1])
    virtual.repair(Inject.COMMANDS_HELD)
    assert_safe(virtual)
    assert virtual.driven_ms < held_ms


@pytest.mark.parametrize("injection", [Inject.COMMANDS_HELD, Inject.CABLE_PULLED])
@pytest.mark.parametrize("silent_ms", [30, 400])
def test_a_hiccup_brakes_and_the_episode_goes_on(virtual, plant, unguarded, injection, silent_ms):
    with unguarded(plant) as episode:
        for _ in range(3):
            episode.step([0.3])
        virtual.inject(injection)
        began_ms, missed = virtual.time_ms, 0
        pass_time(virtual, silent_ms)
        assert virtual.driven_ms - began_ms <= 50
        virtual.repair(injection)
        for _ in range(5):
            episode.step([-0.3])
            missed += episode.sample.missed
        assert (episode.outcome, virtual.fault, virtual.duty) == (None, None, pytest.approx(-0.3))
    assert missed >= silent_ms // 20


def test_a_slow_controller_misses_deadlines_and_is_named(virtual, plant, unguarded):
    def think(milliseconds):
        for _ in range(milliseconds):
            if data := virtual.tick():
                virtual.to_host.queue.append((math.inf, data))
        virtual.to_host.queue = deque((0, data) for _, data in virtual.to_host.queue)

    with unguarded(plant) as episode:
        think(30)
        episode.step([0.2])
        assert (episode.outcome, episode.sample.missed > 0) == (None, True)
        while episode.outcome is None:
            think(70)
            episode.step([0.2])
    assert episode.reason.startswith("command_timeout: the controller is too slow (it took 70 ms")


@pytest.mark.parametrize("wire", ["to_board", "to_host"])
def test_damaged_frames_are_dropped_and_counted(virtual, plant, unguarded, wire):
    virtual.to_board.delay_ms, missed = 0, 0
    with unguarded(plant) as episode:
        for tick in range(100):
            if tick % 10 == 2:
                getattr(virtual, wire).spoil_next = True
            episode.step([0.2 * (-1) ** tick])
            missed += episode.sample.missed
            assert abs(virtual.duty) <= 0.2
        assert episode.outcome is None
    assert missed >= 7  # damage to a frame's outer zeros does no harm
    assert virtual.report.bad_frames + plant.device.parser.bad_frames >= 7


@pytest.mark.parametrize("injection", [Inject.MOTOR_REVERSED, Inject.CART_ENCODER_REVERSED])
def test_a_reversed_wire(virtual, plant, record_property, injection):
    virtual.inject(injection)
    start_m = virtual.mechanics.state.x_m
    with pytest.raises(RigError, match=r"^reversed"):
        plant.start(lambda _: True)
    assert_safe(virtual)
    travel_mm = abs(virtual.mechanics.state.x_m - start_m) * 1000
    assert travel_mm <= 10
    record_property("mm", round(travel_mm, 1))


def test_homing_finds_no_switch(virtual, plant, record_property):
    virtual.inject(Inject.SWITCHES_STUCK)
    with pytest.raises(RigError, match=r"^no_switch"):
        plant.start(lambda _: True)
    pass_time(virtual, 100)
    travel_s = virtual.rig.track.length_m / HOMING_M_S
    assert virtual.duty == 0
    assert virtual.driven_ms / 1000 <= 1.5 * travel_s
    record_property("travel times", round(virtual.driven_ms / 1000 / travel_s, 2))


def test_a_link_too_slow_for_the_period(virtual, polebox_link):
    virtual.to_board.delay_ms = 25
    with pytest.raises(BadInput, match=r"latency of 2\d ms, too slow for a period of 20 ms"):
        SerialPlant(polebox_link, virtual.rig, Cue.HANG)
    assert virtual.driven_ms == 0


def test_a_board_that_cannot_hear(virtual, polebox_link):
    virtual.inject(Inject.COMMANDS_LOST)
    with pytest.raises(BadInput, match="sends reports but does not answer"):
        Device(polebox_link)
