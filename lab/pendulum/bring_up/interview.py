"""`rig setup` as its user meets it: the questions before, and the findings after."""

import sys
from pathlib import Path
from typing import Any

from ....controller.errors import BadInput
from ....controller.outputs import Output
from ....controller.pendulum.flaws import Flaws
from ....controller.pendulum.rig import load_rig
from ....controller.pendulum.rig_edit import RIG_FILE, Values, value_of
from ...results import Result
from ...terminal import operator, tell
from ..emulation import EMULATED
from ..ports import open_rig
from .setup import QUESTIONS, Found, abilities, answers_in, cautious_rig, set_up

OPTIONS = {
    "encoders.cart_counts_per_m": "--cart-counts-per-m",
    "encoders.pole_counts_per_rev": "--pole-counts-per-rev",
    "track.length_m": "--track-length-m",
    "cart.mass_kg": "--cart-mass-kg",
    "pole.mass_kg": "--pole-mass-kg",
    "motor.driver": "--driver",
    "track.switch_inset_m": "--switch-inset-m",
    "control.period_s": "--period-s",
}


def interview(
    on: str, out: Path, given: Values, rig: str | None, imperfect: int | None, yes: bool
) -> Result:
    """Asks for what is neither given, nor stored at `out`, nor in `rig`."""
    earlier = load_rig(out) if Output(out, RIG_FILE).path.exists() else None
    emulated = (earlier or load_rig()) if on in EMULATED else None
    source = load_rig(rig) if rig else emulated
    answers = answers_in(source) if source else {}
    if source and imperfect is not None:
        answers |= Flaws.draw(source, imperfect).answers(source)
    stored = answers_in(earlier) if earlier else {}
    if reused := [key for key in OPTIONS if key in stored and key not in given]:
        tell(f"These answers are stored in {out}. To change one, give its option:")
        tell("\n".join(f"  {OPTIONS[key]} {stored[key]}" for key in reused))
    answers |= {**stored, **given}
    answers |= {key: _ask(key, ask) for key, ask in QUESTIONS.items() if key not in answers}
    cautious = cautious_rig(answers, out.stem)
    with open_rig(cautious, on, operator(yes), source, imperfect) as plant:
        found = set_up(plant, answers, out, tell)
    tell(f"Saved {out}. Trying the tasks on it in simulation.")
    return _findings(found, out)


def _findings(found: Found, out: Path) -> Result:
    fitted, can = found.rig, abilities(found.rig)
    speed_m_s = min(fitted.top_speed_m_s, fitted.countable_m_s)
    figures = {
        "motor_sign": fitted.motor.sign,
        "cart_sign": fitted.encoders.cart_sign,
        "pole_sign": fitted.encoders.pole_sign,
        "latency_s": fitted.control.latency_s,
        "natural_frequency_rad_s": fitted.natural_rad_s,
        "no_load_speed_m_s": fitted.motor.no_load_speed_m_s,
        "max_force_n": fitted.motor.max_force_n,
        "dead_band": fitted.dead_band,
        "stopping_distance_m": speed_m_s * fitted.mass_kg / fitted.back_emf_n_s_m,
        "rig_time_s": found.rig_time_s,
    }
    lines = [f"{name:<25}{value:.4g}" for name, value in figures.items()]
    lines.append(
        "On data that it did not fit, the model is off by {cart_mm} mm and {pole_mrad} mrad."
        .format(**found.unseen_error)
    )  # fmt: skip
    lines += [
        f"Measured {key} as {value_of(fitted, key):.5g}, and wrote that for your {answer:g}."
        for key, answer in found.corrected.items()
    ]
    if speed_m_s < fitted.top_speed_m_s:
        lines.append(
            f"The cart's speed is capped at {speed_m_s:.2f} m/s, which is all that the board "
            f"can count. With a coarser encoder it would reach {fitted.top_speed_m_s:.2f} m/s."
        )
    lines += [f"Kept your edit of {key}." for key in found.kept]
    weak = [task for task, able in can.items() if not able.is_possible]
    if weak:
        lines.append(
            f"The motor is too weak for {' and '.join(weak)}, with this pole on this track. "
            f"It may use a duty of {fitted.limits.max_duty:g} (limits.max_duty). "
            "Try a higher supply voltage, a lighter cart or a shorter pole."
        )
    for task, able in can.items():
        found_share = f"The shipped {task} succeeds in {able.shipped:.0%} on this model."
        if able.runs_at_once:
            lines.append(
                f"{found_share} After `rig test`, run it at once: "
                f"polebox run {task} --rig {out} --on PORT"
            )
        elif able.is_possible:
            lines.append(
                f"{found_share} Train first: "
                f"polebox train {task} --rig {out} --out {task}.safetensors"
            )
    rest = {
        "unseen_error": found.unseen_error,
        "corrected": {key: value_of(fitted, key) for key in found.corrected},
        "speed_capped": speed_m_s < fitted.top_speed_m_s,
        "kept": found.kept,
        "too_weak_for": weak,
        "shipped_success": {task: able.shipped for task, able in can.items()},
        "run_at_once": [task for task, able in can.items() if able.runs_at_once],
    }
    return Result(
        {"rig": str(out), **figures, **rest}, "\n".join(lines), can["balance"].is_possible
    )


def _ask(key: str, question: str) -> Any:
    kind = {"motor.driver": str, "encoders.pole_counts_per_rev": int}.get(key, float)
    while True:
        print(f"{question}: ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline()
        if not answer:
            raise BadInput(f"{key} is needed. Answer, or give its option: see rig setup --help.")
        try:
            return kind(answer.strip())
        except ValueError:
            tell("Type a plain number, with a point for decimals and no unit.")
