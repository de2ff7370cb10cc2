"""From logs to figures, a picture and an updated rig file."""

import fractions
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ....controller.errors import BadInput
from ....controller.outputs import Output, picture
from ....controller.pendulum.rig import SHIPPED, Rig, load_rig
from ....controller.pendulum.rig_edit import RIG_FILE, write_rig
from ...report.pictures import save
from ...results import Result
from .drive import fit_drive
from .estimate import Estimate, Overlay
from .logs import read_drive_logs, read_log
from .plots import fit_over_data
from .refit import motor_values, pole_values
from .swing import fit_swing, on_the_cart, overlay_swing

Columns = dict[str, str | None]  # each signal's column and unit, as its option gives them


def identify_swing(
    file: Path, columns: Columns, rate: float | None, rig: Path | None, plot: Path
) -> Result:
    _require_one(time=columns["time"], rate=rate)
    _require_one(angle=columns["angle"], bob=columns["bob"])
    drawn = _outputs([file], rig, plot)
    log = read_log(file, columns, rate)
    fit = fit_swing(log.pieces)
    found = dict(zip(fit._fields, fit[:2], strict=False))
    shown = overlay_swing(log.pieces, fit), "angle from hanging (rad)", drawn
    return _conclude(found, [*log.notes, *fit.notes], *shown, rig, partial(pole_values, fit=fit))


def identify_drive(
    files: list[Path],
    columns: Columns,
    level: list[str],
    rate: float | None,
    rig: Path | None,
    plot: Path,
) -> Result:
    _require_one(time=columns["time"], rate=rate)
    _require_one(position=columns["position"], speed=columns["speed"])
    _require_one(command=columns["command"], level=level)
    levels, drawn = [_level(each) for each in level], _outputs(files, rig, plot)
    log = read_drive_logs(files, columns, rate, levels)
    fit = fit_drive(*on_the_cart(log.pieces))
    found = dict(zip(fit._fields, fit[:3], strict=False))
    shown, notes = (fit.overlays, "speed (m/s)", drawn), [*log.notes, *fit.notes]
    return _conclude(found, notes, *shown, rig, partial(motor_values, fit=fit))


def _require_one(**options: object) -> None:
    if all(options.values()):
        raise BadInput(f"give --{' or --'.join(options)}, and not both.")


def _level(text: str) -> float:
    with suppress(ValueError, ZeroDivisionError):
        if 0.001 <= abs(share := fractions.Fraction(text)) <= 1:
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
