"""`identify swing` and `identify drive`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...controller.errors import BadInput
from ...controller.outputs import RIG_FILE, Output, picture
from ...controller.pendulum.rig import Rig
from ...controller.pendulum.rig_edit import write_rig
from ...controller.pendulum.rig_file import SHIPPED, load_rig
from ...lab.pendulum.identify.estimate import Estimate, Overlay
from .. import options as o
from ..console import Result, finish

Time = Annotated[
    str | None, Option(metavar="COL:UNIT", help="s, ms, us or ns. COL: a name or number.")
]
Rate = Annotated[
    float | None,
    Option(min=0.001, max=10**6, metavar="HZ", help="Rows a second, instead of --time."),
]
RigFile = Annotated[Path | None, Option("--rig", metavar="FILE", help="A rig file to update.")]
Plot = Annotated[Path, Option(metavar="FILE.png", help="Where to draw the fit over the data.")]


def swing(
    file: Annotated[Path, Argument(metavar="FILE", help="A log of the pole swinging freely.")],
    time: Time = None,
    angle: Annotated[
        str | None, Option(metavar="COL:UNIT", help="rad, deg or counts a turn.")
    ] = None,
    bob: Annotated[
        str | None, Option(metavar="X,Y", help="A tracked point's columns, instead of --angle.")
    ] = None,
    rate: Rate = None,
    rig: RigFile = None,
    plot: Plot = Path("swing-fit.png"),
    as_json: o.Json = False,
) -> None:
    """Find the pole's natural frequency and damping."""
    from ...lab.pendulum.identify.logs import read_log
    from ...lab.pendulum.identify.refit import pole_values
    from ...lab.pendulum.identify.swing import fit_swing, overlay_swing

    _require_one(time=time, rate=rate)
    _require_one(angle=angle, bob=bob)
    drawn = _outputs([file], rig, plot)

    def work() -> Result:
        log = read_log(file, {"time": time, "angle": angle, "bob": bob}, rate)
        fit = fit_swing(log.pieces)
        found = dict(zip(fit._fields, fit[:2], strict=False))
        shown = overlay_swing(log.pieces, fit), "angle from hanging (rad)", drawn
        return _conclude(
            found, [*log.notes, *fit.notes], *shown, rig, partial(pole_values, fit=fit)
        )

    finish(work, as_json)


def drive(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Logs of the driven cart.")],
    time: Time = None,
    position: Annotated[
        str | None, Option(metavar="COL:UNIT", help="m, mm or counts a metre.")
    ] = None,
    command: Annotated[
        str | None, Option(metavar="COL:FULL_SCALE", help="Such as pwm:255.")
    ] = None,
    speed: Annotated[
        str | None, Option(metavar="COL:UNIT", help="m/s or mm/s, instead of --position.")
    ] = None,
    angle: Annotated[
        str | None, Option(metavar="COL:UNIT", help="Of a pole that swings on the cart.")
    ] = None,
    level: Annotated[
        list[str] | None,
        Option(metavar="120/255", help="Instead of --command: each file's step, once a file."),
    ] = None,
    rate: Rate = None,
    rig: RigFile = None,
    plot: Plot = Path("drive-fit.png"),
    as_json: o.Json = False,
) -> None:
    """Find the motor's speed, time constant and dead band."""
    from ...lab.pendulum.identify.drive import fit_drive
    from ...lab.pendulum.identify.logs import read_drive_logs
    from ...lab.pendulum.identify.refit import motor_values
    from ...lab.pendulum.identify.swing import on_the_cart

    _require_one(time=time, rate=rate)
    _require_one(position=position, speed=speed)
    _require_one(command=command, level=level)
    levels, drawn = [_level(each) for each in level or ()], _outputs(files, rig, plot)

    def work() -> Result:
        options = {"time": time, "position": position, "speed": speed, "command": command}
        log = read_drive_logs(files, options | ({"angle": angle} if angle else {}), rate, levels)
        fit = fit_drive(*on_the_cart(log.pieces))
        found = dict(zip(fit._fields, fit[:3], strict=False))
        shown, notes = (fit.overlays, "speed (m/s)", drawn), [*log.notes, *fit.notes]
        return _conclude(found, notes, *shown, rig, partial(motor_values, fit=fit))

    finish(work, as_json)


def _require_one(**options: object) -> None:
    if all(options.values()):
        raise BadInput(f"give --{' or --'.join(options)}, and not both.")


def _level(text: str) -> float:
    with suppress(ValueError, ZeroDivisionError):
        if 0.001 <= abs(share := Fraction(text)) <= 1:
            return float(share)
    raise BadInput(f"--level is a share of full drive, such as 120/255 or 0.5, and not {text!r}.")


def _outputs(logs: list[Path], rig: Path | None, plot: Path) -> Output:
    if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BadInput(f"--plot takes a .png, .svg or .pdf file, and not {plot}.")
    if rig:
        if str(rig) in SHIPPED:
            raise BadInput(
                f"{rig} is a shipped rig. Copy {SHIPPED[str(rig)]}, and update the copy."
            )
        load_rig(rig)
        Output(rig, RIG_FILE)
    return picture(plot, *logs, rig)


def _conclude(
    found: dict[str, Estimate],
    notes: list[str],
    overlays: Sequence[Overlay],
    label: str,
    plot: Output,
    rig: Path | None,
    values_for: Callable[[Rig], dict[str, float]],
) -> Result:
    from ...lab.report.pictures import fit_over_data, save

    lines = [
        f"{name} cannot be determined: {e.why_not}."
        if e.value is None
        else f"{name} = {e.value:.4g} +- {e.error:.1g}"
        for name, e in found.items()
    ]
    values = values_for(load_rig(rig)) if rig else {}
    if rig and values:
        write_rig(rig, values, {})
        lines.append(f"Updated {', '.join(values)} in {rig}.")
    if overlays:
        save(fit_over_data(overlays, label), plot)
        lines.append(f"Look at {plot.path}.")
    undetermined = {name: e.why_not for name, e in found.items() if e.value is None}
    data = {
        **{name: e.value for name, e in found.items()},
        "standard_errors": {name: e.error for name, e in found.items() if e.value is not None},
        "undetermined": undetermined,
        "notes": notes,
        "plot": str(plot.path) if overlays else None,
    }
    return Result(data, "\n".join(lines + notes), not undetermined)
