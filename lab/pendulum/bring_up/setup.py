"""`rig setup`: from a freshly wired rig, and what its owner can read off it, to a rig file."""

import math
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from ....controller.cartpole import GRAVITY_M_S2
from ....controller.description import check
from ....controller.errors import BadInput, RigError
from ....controller.pendulum.rig import MAX_COUNTS_S, Rig, load_rig
from ....controller.pendulum.rig_edit import Values, changed, owners_edits, value_of, write_rig
from ....hardware import homing
from ....hardware.faults import Fault, Tripped
from ....hardware.homing import Survey
from ....hardware.plant import SerialPlant
from ....policies.file import SHIPPED, load_policy
from ...problem import Purpose
from ...rollouts import play
from ...training.trainer import Training
from ..problems import Balance, Swingup
from .excite import measure, possible
from .jog import jog
from .settle import HandsOff

QUESTIONS = {
    "encoders.cart_counts_per_m": "Cart encoder counts in a metre (all four edges)",
    "encoders.pole_counts_per_rev": "Pole encoder counts in a turn (all four edges)",
    "track.length_m": "The cart's travel from end stop to end stop, in m",
    "cart.mass_kg": "Mass of the cart, in kg",
    "pole.mass_kg": "Mass of the pole, in kg",
    "motor.driver": "Motor driver (in1_in2, pwm_dir or dual_pwm)",
}
SIGNS = "motor.sign", "encoders.cart_sign", "encoders.pole_sign"
OPTIONAL = "track.switch_inset_m", "control.period_s", "limits.max_duty", "limits.margin_m"

NUDGE_M = 0.004
SPAN_AGREES = 1.5  # nearer to a count that is twice wrong than to a length that is 10% wrong
CART_COUNTS_AGREE = 0.03  # gravity gives the metre about this well


class Found(NamedTuple):
    rig: Rig
    kept: list[str]  # the owner's edits of fitted values
    corrected: dict[str, float]  # the answers that measurement has replaced, as they were given
    unseen_error: dict[str, float]
    rig_time_s: float


def answers_in(rig: Rig) -> dict[str, Any]:
    return {key: value_of(rig, key) for key in (*QUESTIONS, *OPTIONAL)}


def cautious_rig(answers: Values, name: str) -> Rig:
    """A rig to home by: much friction, and a slow pole that the firmware ignores."""
    table: dict[str, Any] = {
        "name": name,
        "cart": {"friction_n": 0.0},
        "pole": {"length_m": 0.9, "com_m": 0.005, "damping_n_m_s": 0.0},
        "motor": {"no_load_speed_m_s": 0.6},
        "control": {"period_s": 0.02, "latency_s": 0.0},
    }
    for key, value in answers.items():
        section, setting = key.split(".")
        table.setdefault(section, {})[setting] = value
    force_n = 7.5 * max(0.01, answers["cart.mass_kg"] + answers["pole.mass_kg"])
    table["motor"]["max_force_n"] = force_n
    table["cart"]["friction_n"] = 0.3 * force_n * answers.get("limits.max_duty", 1)
    table["pole"]["inertia_kg_m2"] = answers["pole.mass_kg"] * 0.005 * 0.8
    return check(Rig, table, "the answers")


def set_up(plant: SerialPlant, answers: Values, out: Path, tell: Callable[[str], None]) -> Found:
    """`plant` was opened with the cautious rig."""
    began_s = plant.device.link.now_s()
    with plant.moving():
        found = _home_with_true_signs(plant, tell)
        _require_answers(found, plant.rig)
    if found.pole.response < 0:
        plant.rig, found = (
            _flipped(plant.rig, "encoders.pole_sign"),
            found._replace(pole_zero=-found.pole_zero),
        )
    plant.survey = found
    plant.update(_rough(plant.rig, found))
    tell("Shaking the rig to measure it.")
    fitted, cart_scale, _, unseen_error = measure(plant, tell)
    HandsOff(plant).rest()  # so that the next command need not wait for the pole
    rig_time_s, rig = plant.device.link.now_s() - began_s, plant.rig

    measured = {"pole.mass_kg": fitted.pop("pole.mass_kg")}
    if abs(cart_scale - 1) > CART_COUNTS_AGREE:
        measured["encoders.cart_counts_per_m"] = rig.encoders.cart_counts_per_m * cart_scale
        found = found._replace(span_m=found.span_m / cart_scale)
    measured["track.length_m"] = round(found.span_m + 2 * rig.track.switch_inset_m, 3)
    corrected = {k: answers[k] for k, v in measured.items() if abs(v / answers[k] - 1) > 0.01}
    wiring = {key: value_of(rig, key) for key in (*SIGNS, "control.period_s")}
    kept = owners_edits(load_rig(out)) & fitted.keys() if out.exists() else set()
    values = {**answers, **measured, **wiring} | {k: v for k, v in fitted.items() if k not in kept}
    order = list(Rig.model_fields)
    values = dict(sorted(values.items(), key=lambda item: order.index(item[0].split(".")[0])))
    try:
        rig = write_rig(out, values, fitted)
    except BadInput as error:
        raise RigError(str(error)) from error
    return Found(rig, sorted(kept), corrected, unseen_error, round(rig_time_s, 1))


def _home_with_true_signs(plant: SerialPlant, tell: Callable[[str], None]) -> Survey:
    """No sign is flipped but on two witnesses. +x is towards the limit switch on D5."""
    device = plant.device
    tell("Stand clear. Nudging the cart both ways, at low power.")
    homing.wait_for_pole(device, plant.rig, tell)
    if jog(device, plant.rig, NUDGE_M).sign() < 0:
        plant.rig = _flipped(plant.rig, "encoders.cart_sign")
    try:
        return _survey(plant, tell)
    except Tripped as error:
        # The firmware says this only when it has met both, and is back in the middle.
        if error.fault is not Fault.SWITCHES_SWAPPED:
            raise
    plant.rig = _flipped(plant.rig, "encoders.cart_sign", "motor.sign")
    return _survey(plant, tell)


def _survey(plant: SerialPlant, tell: Callable[[str], None]) -> Survey:
    """The firmware does not know this pole's pull yet, and may take it for a wrong sign."""
    for tries_left in 2, 1, 0:
        plant.device.configure(plant.rig)
        try:
            found = homing.survey(plant.device, plant.rig, tell)
            break
        except Tripped as error:
            if error.fault is not Fault.REVERSED or not tries_left:
                raise
    return found


def _flipped(rig: Rig, *keys: str) -> Rig:
    return changed(rig, {key: -value_of(rig, key) for key in keys})


def _require_answers(found: Survey, rig: Rig) -> None:
    homing.require_counts(found, rig)
    counts = rig.encoders.pole_counts_per_rev
    most = MAX_COUNTS_S * math.pi / found.pole.natural_rad_s  # for a fall from upright
    if counts > most:
        raise RigError(
            f"encoders.pole_counts_per_rev is {counts}, and a falling pole would give more than "
            f"the {MAX_COUNTS_S:,} counts a second that the board can count. Fit an encoder of "
            f"at most {most // 400 * 100:.0f} pulses a turn"
        )
    factor = found.span_m / (2 * rig.switch_m)
    if not 1 / SPAN_AGREES < factor < SPAN_AGREES:
        raise Tripped(
            Fault.TRACK_LENGTH,
            f"found {found.span_m:.2f} m, expected {2 * rig.switch_m:.2f} m. If the length is "
            "right, encoders.cart_counts_per_m and encoders.pole_counts_per_rev should both be "
            f"about {factor:.2g} times what they are",
        )


def _rough(rig: Rig, found: Survey) -> Rig:
    """Enough to begin shaking by: homing's run-up and stop, and the pole's period."""
    speed_m_s = found.brake_speed_m_s / (0.75 * rig.limits.max_duty)
    force_n = speed_m_s * rig.mass_kg / found.stopping_time_s
    pendulum_m = GRAVITY_M_S2 / found.pole.natural_rad_s**2
    return possible(rig, {
        "track.length_m": found.span_m + 2 * rig.track.switch_inset_m,
        "motor.no_load_speed_m_s": speed_m_s,
        "motor.max_force_n": force_n,
        "cart.friction_n": 0.15 * force_n * rig.limits.max_duty,
        "cart.stiction_n": 0.2 * force_n * rig.limits.max_duty,
        "pole.length_m": pendulum_m,
        "pole.inertia_kg_m2": rig.pole.mass_kg * rig.pole.com_m * pendulum_m,
    })  # fmt: skip


class Ability(NamedTuple):
    """In the fitted model, on varied rigs."""

    shipped: float  # the share of successes of the shipped policy
    is_possible: bool

    @property
    def runs_at_once(self) -> bool:
        return self.shipped >= 0.95


def abilities(rig: Rig) -> dict[str, Ability]:
    """Where the shipped policy fails, `lqr` shows whether the task can be done at all."""
    can = {}
    for problem, least in (Balance(rig), 0.8), (Swingup(rig), 0.1):
        rollouts = problem.rollouts("fast", Purpose.VALIDATION, Purpose.VALIDATION.rng(0), 200)
        shipped = fmean(
            each.completed for each in play(load_policy(SHIPPED[problem.name], rig).rule, rollouts)
        )
        baseline = Training(problem, "lqr", settings={"validation": 50, "target": least})
        if shipped < least:
            baseline.run()
        can[problem.name] = Ability(shipped, shipped >= least or baseline.reached)
    return can
