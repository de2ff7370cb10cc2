"""`rig setup`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ...controller.errors import BadInput
from ...controller.outputs import RIG_FILE, Output
from ...controller.pendulum.flaws import Flaws
from ...controller.pendulum.rig_edit import value_of
from ...controller.pendulum.rig_file import load_rig
from ...lab.pendulum.emulation import EMULATED
from ...lab.plants import open_rig
from .. import options as o
from ..console import Result, finish, operator, tell

Number = Annotated[float | None, Option(metavar="X")]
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


def setup(
    on: o.RigPlant,
    out: Annotated[Path, Option(metavar="RIG.toml", help="The rig file to write or update.")],
    cart_counts_per_m: Number = None,
    pole_counts_per_rev: Annotated[int | None, Option(metavar="N")] = None,
    track_length_m: Number = None,
    cart_mass_kg: Number = None,
    pole_mass_kg: Number = None,
    driver: Annotated[
        str | None, Option(metavar="NAME", help="in1_in2, pwm_dir or dual_pwm")
    ] = None,
    switch_inset_m: Annotated[
        float | None, Option(metavar="X", help="From each switch to its end stop; 0.02 by default.")
    ] = None,
    period_s: Annotated[
        float | None, Option(metavar="X", help="Of the control loop; 0.02 by default.")
    ] = None,
    rig: Annotated[
        str | None, Option("--rig", metavar="RIG", help="Take the answers from it, and emulate it.")
    ] = None,
    imperfect: o.Imperfect = None,
    yes: o.Yes = False,
    as_json: o.Json = False,
) -> None:
    """Find a rig's signs and physics, and write its rig file. It asks for what it is not given."""
    from ...lab.pendulum.bring_up import setup as lab

    earlier = load_rig(out) if Output(out, RIG_FILE).path.exists() else None
    emulated = (earlier or load_rig()) if on in EMULATED else None
    source = load_rig(rig) if rig else emulated
    answers = lab.answers_in(source) if source else {}
    if source and imperfect is not None:
        answers |= Flaws.draw(source, imperfect).answers(source)
    stored = lab.answers_in(earlier) if earlier else {}
    options = {
        "encoders.cart_counts_per_m": cart_counts_per_m,
        "encoders.pole_counts_per_rev": pole_counts_per_rev,
        "track.length_m": track_length_m,
        "cart.mass_kg": cart_mass_kg,
        "pole.mass_kg": pole_mass_kg,
        "motor.driver": driver,
        "track.switch_inset_m": switch_inset_m,
        "control.period_s": period_s,
    }
    given = {key: value for key, value in options.items() if value is not None}
    if reused := [key for key in options if key in stored and key not in given]:
        tell(f"These answers are stored in {out}. To change one, give its option:")
        tell("\n".join(f"  {OPTIONS[key]} {stored[key]}" for key in reused))
    answers |= stored | given
    answers |= {key: _ask(key, ask) for key, ask in lab.QUESTIONS.items() if key not in answers}
    cautious = lab.cautious_rig(answers, out.stem)

    def work() -> Result:
        with open_rig(cautious, on, operator(yes), source, imperfect) as plant:
            found = lab.set_up(plant, answers, out, tell)
        tell(f"Saved {out}. Trying the tasks on it in simulation.")
        fitted, can = found.rig, lab.abilities(found.rig)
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
        weak = [task for task, able in can.items() if not able]
        if weak:
            lines.append(
                f"The motor is too weak for {' and '.join(weak)}, with this pole on this track. "
                f"It may use a duty of {fitted.limits.max_duty:g} (limits.max_duty). "
                "Try a higher supply voltage, a lighter cart or a shorter pole."
            )
        rest = {
            "unseen_error": found.unseen_error,
            "corrected": {key: value_of(fitted, key) for key in found.corrected},
            "speed_capped": speed_m_s < fitted.top_speed_m_s,
            "kept": found.kept,
            "too_weak_for": weak,
        }
        return Result({"rig": str(out), **figures, **rest}, "\n".join(lines), can["balance"])

    finish(work, as_json)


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
