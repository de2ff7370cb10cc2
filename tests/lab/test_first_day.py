"""Imperfect rigs, which no model that polebox fits describes. The benchmarks run many more."""

import math

import numpy as np
import pytest

from polebox import RigError, load_policy, run
from polebox.controller.cartpole import State
from polebox.controller.guard import RigGuard
from polebox.controller.interfaces import Outcome
from polebox.controller.loop import Episode
from polebox.controller.pendulum.flaws import Flaws
from polebox.controller.pendulum.rig_edit import changed
from polebox.controller.timed import FreeRun
from polebox.hardware.injection import Injection
from polebox.hardware.protocol import Cue
from polebox.lab.pendulum.bring_up.settle import HandsOff, Settling
from polebox.lab.pendulum.bring_up.shaker import WIDEST_RAD, Shaking
from polebox.lab.pendulum.emulation import nominal_rig
from polebox.lab.pendulum.problems import Swingup
from polebox.lab.problem import Purpose
from polebox.policies.policy import Script

import ordinary

POLE, CART = "encoders.pole_counts_per_rev", "encoders.cart_counts_per_m"


@pytest.fixture
def flawed(monkeypatch):
    """A rig that nobody attends, with some of its flaws chosen."""

    def make(rig, seed=0, **flaws):
        drawn = Flaws.draw(rig, seed)._replace(**flaws)
        monkeypatch.setattr(Flaws, "draw", lambda *_: drawn)
        return ordinary.unattended(rig, seed)

    return make


@pytest.mark.parametrize("seed", range(8))
def test_setup_and_the_acceptance_test_pass(seed, tmp_path):
    virtual, rig, failure, setup_s, test_s = ordinary.commission(seed, tmp_path)
    true = virtual.rig
    assert (failure, virtual.mechanics.end_stop_hits) == ("", 0)
    assert (setup_s < 80, test_s < 40) == (True, True)
    assert rig.natural_rad_s == pytest.approx(true.natural_rad_s, rel=0.01)
    assert rig.motor.no_load_speed_m_s == pytest.approx(true.motor.no_load_speed_m_s, rel=0.15)
    assert (rig.motor.sign, rig.encoders.cart_sign) == (true.motor.sign, true.encoders.cart_sign)


def test_setup_shakes_a_quick_motor(cli, data):
    quick = data / "quick-motor.toml"
    found = cli("rig", "setup", "--on=virtual", "--rig", quick, "--out=new.toml", "--json").json
    assert (found["no_load_speed_m_s"], found["max_force_n"]) == pytest.approx((2, 8), rel=0.03)


@pytest.mark.parametrize("key", [POLE, CART])
@pytest.mark.parametrize(("seed", "factor"), list(enumerate([0.25, 0.5, 0.6, 2, 4])))
def test_a_wrong_count_is_named(key, seed, factor, tmp_path):
    said, hits = ordinary.miscounted(seed, key, factor, tmp_path)
    assert (key in said, hits, list(tmp_path.iterdir())) == (True, 0, [])


def test_pulses_given_for_both_counts_are_named(rig, tmp_path):
    virtual = ordinary.unattended(rig, 0)
    answers = ordinary.answers_of(virtual) | {POLE: 1000, CART: 6265.0}
    with pytest.raises(RigError, match=f"{CART} and {POLE} should both be about [34]"):
        ordinary.setup(virtual, tmp_path / "rig.toml", answers)


def test_a_pole_encoder_too_fine_to_count_is_refused(rig, tmp_path):
    with pytest.raises(RigError, match=f"{POLE} is 40000.*at most 6700 pulses"):
        ordinary.setup(ordinary.unattended(changed(rig, {POLE: 40_000}), 0), tmp_path / "rig.toml")


def test_a_motor_whose_strength_comes_and_goes_is_a_bad_model(rig, flawed, tmp_path):
    virtual, rng = flawed(rig), np.random.default_rng(0)
    advance, weakness = virtual.mechanics.advance, [1.0]

    def fitful(duty, duration_s):
        if virtual.time_ms > 12_000 and virtual.time_ms % 250 == 0:
            weakness[0] = rng.choice([0.3, 1])
        advance(duty and duty * max(weakness[0], min(1, 0.3 / abs(duty))), duration_s)

    virtual.mechanics.advance = fitful
    with pytest.raises(RigError, match=r"^bad_model.*misses \d+% of the cart"):
        ordinary.setup(virtual, tmp_path / "rig.toml")
    assert (virtual.mechanics.end_stop_hits, list(tmp_path.iterdir())) == (0, [])


@pytest.mark.parametrize(
    ("injection", "fault"),
    [
        (Injection.CART_ENCODER_DEAD, "no_motion"),
        (Injection.POLE_ENCODER_DEAD, "pole_stuck"),
        (Injection.MAX_SWITCH_WIRE, "limit_switch"),
        (Injection.BRIDGE_COASTS, "weak_brake"),
    ],
)
def test_setup_names_a_broken_part(rig, tmp_path, injection, fault):
    virtual = ordinary.unattended(rig, 1)
    virtual.inject(injection)
    with pytest.raises(RigError, match=f"^{fault}"):
        ordinary.setup(virtual, tmp_path / "rig.toml")
    assert virtual.mechanics.end_stop_hits == 0


def test_setup_again_shows_the_stored_answers(cli):
    setup = "rig", "setup", "--on=virtual", "--imperfect=2", "--out=rig.toml"
    assert "stored" not in cli(*setup).err
    ran = cli(*setup, "--pole-counts-per-rev=2400")
    assert ("--cart-mass-kg" in ran.err, "--pole-counts-per-rev" in ran.err) == (True, False)
    assert (ran.status, f"{POLE} is 2400" in ran.out + ran.err) == (1, True)


def swing_up(virtual, plant):
    problem = Swingup(virtual.rig)
    return run(plant, load_policy("swingup"), problem.task(12), problem.guard())


@pytest.mark.parametrize("left_at_rad", [0.0, math.pi + 0.017])
def test_a_sticky_bent_pole_swings_up_from_wherever_it_was_left(rig, flawed, left_at_rad):
    virtual, told = flawed(rig, sticky_rad=0.0175, bent_rad=0.005, drop=0), []
    virtual.mechanics.place(State(0, 0, left_at_rad, 0))
    plant = HandsOff(ordinary.connect(virtual, rig, Cue.HANG), told.append)
    for _ in range(3):  # each leaves it upright
        assert swing_up(virtual, plant).completed
    assert told == []


def test_real_slip_is_told_from_a_sticky_pivot(rig, flawed):
    virtual, told = flawed(rig, sticky_rad=0.0175, drop=0), []
    plant = HandsOff(ordinary.connect(virtual, rig, Cue.HANG), told.append)
    assert swing_up(virtual, plant).completed
    virtual.counts[1] += 50  # 0.079 rad
    assert swing_up(virtual, plant).completed
    assert len(told) == 1
    assert float(told[0].split()[6]) == pytest.approx(0.079, abs=0.02)


def test_a_poke_reaches_the_pole(rig):
    virtual = nominal_rig(rig, imperfect=0)
    virtual.inject(Injection.POKE)
    assert virtual.mechanics.state.omega_rad_s == 2


def test_unattended_training_meets_no_false_fault(rig, flawed, tmp_path):
    virtual = flawed(rig, sticky_rad=0.017, hiccups_per_s=0.2, drop=0)
    training, tops = ordinary.left_alone(virtual, load_policy("swingup"), tmp_path / "p", 4.5)
    assert (training.stopped_by, virtual.mechanics.end_stop_hits) == ("its 4.5 minutes are up", 0)
    assert tops <= 1


@pytest.mark.parametrize(
    "task", [lambda rig: Settling(rig, lambda _: False), lambda rig: Shaking(rig, 20)]
)
def test_damping_and_shaking_stop_before_the_pole_whirls(rig, task):
    plant = Swingup(rig).plant("fast", Purpose.RUN, np.random.default_rng(0))
    episode = run(plant, load_policy("swingup"), task(rig), RigGuard(rig))
    assert episode.outcome is Outcome.FAILED
    assert abs(episode.sample.measured[1] - math.pi) < WIDEST_RAD


def test_damping_gives_up_in_time(rig):
    plant = Swingup(rig).plant("fast", Purpose.RUN, np.random.default_rng(0))
    idle = Script(rig.spec, lambda *_: 0)
    episode = run(plant, idle, Settling(rig, lambda _: False), RigGuard(rig))
    assert (episode.outcome, round(episode.sample.time_s)) == (Outcome.FAILED, 40)


def test_a_pump_gives_up_on_a_pole_that_it_cannot_raise(rig, data):
    policy = load_policy(data / "swingup-boxes-1.safetensors")
    weak = changed(rig, {"pole.damping_n_m_s": 0.02})
    plant, duties = Swingup(weak).plant("fast", Purpose.RUN, np.random.default_rng(0)), []
    policy.reset()
    with Episode(plant, FreeRun(33), RigGuard(rig)) as episode:
        while episode.outcome is None:
            duties.append(policy.act(episode.sample.measured).item())
            episode.step(duties[-1:])
    assert (any(duties[1400:1500]), any(duties[1510:])) == (True, False)


def test_a_pump_rests_while_the_pole_whirls(rig, data):
    policy = load_policy(data / "swingup-boxes-1.safetensors")
    policy.reset()
    spin = 3 * rig.natural_rad_s * rig.control.period_s
    duties = [policy.act([0.1, 1.5 + spin * tick]).item() for tick in range(12)]
    assert not any(duties[4:])
