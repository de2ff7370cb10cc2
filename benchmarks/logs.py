"""`identify`: how true its numbers and their errors are, and how long it takes."""

import itertools
import os
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

from polebox.lab.pendulum.identify.drive import fit_drive
from polebox.lab.pendulum.identify.logs import read_drive_logs

import synthetic
from common import FRESH, OUT, in_parallel, polebox, row, table


def stated_errors() -> None:
    table(
        "identify on 300 synthetic logs of imperfect rigs",
        *("Value", "Given", "Within three errors", "Given, of those determined", "Worst"),
    )
    for trial in synthetic.swing, synthetic.drive:
        found = in_parallel(trial, itertools.product(FRESH[:150], [OUT]))
        for judged in zip(*found, strict=True):
            given = [each for each in judged if each.found.value is not None]
            due = [each.found.value is not None for each in judged if each.is_determined]
            row(
                *(judged[0].name, len(given), f"{fmean(e.errors_off < 3 for e in given):.1%}"),
                f"{sum(due)} of {len(due)}",
                f"{max(abs(each.found.value / each.truth - 1) for each in given):.1%}",
            )


def _pair(*levels: int) -> list[float]:
    options = {"time": None, "position": "m", "command": "255"}
    log = read_drive_logs([OUT / f"level-{level}.csv" for level in levels], options)
    return [each.value or np.nan for each in fit_drive(log.pieces)[:3]]


def real_pairs() -> None:
    """Needs POLEBOX_RECORDINGS."""
    steps = pd.read_csv(Path(os.environ["POLEBOX_RECORDINGS"], "pendulepi_steps.csv"))
    levels = steps.groupby(steps.pwm.abs())
    for level, rows in levels:
        rows.to_csv(OUT / f"level-{level}.csv", index=False)
    found = np.array(in_parallel(_pair, itertools.combinations(levels.groups, 2)))
    table(f"{len(found)} pairs of a real rig's levels", "Value", "Given", "Least", "Most")
    for name, values in zip(("No-load speed", "Time constant", "Dead band"), found.T, strict=True):
        row(name, np.isfinite(values).sum(), f"{np.nanmin(values):.4f}", f"{np.nanmax(values):.4f}")


def an_hour() -> None:
    table("identify on an hour at 1 kHz, 100 MB", "Command", "Time", "Peak memory")
    time_s, rng = np.arange(40_000) / 1000, np.random.default_rng(0)
    swing = solve_ivp(
        lambda _, y: (y[1], -16 * np.sin(y[0]) - 0.08 * y[1]),
        (0, 40),
        [1, 0],
        t_eval=time_s,
        rtol=1e-9,
    ).y[0]
    duty, kept = np.repeat(rng.uniform(0.3, 1, 7200) * np.tile([1, -1], 3600), 500), np.exp(-1 / 80)
    x_m = np.cumsum(lfilter([1 - kept], [1, -kept], 0.6 * (duty - 0.1 * np.sign(duty)))) / 1000
    columns = {"angle_rad": np.tile(swing, 90), "duty": duty, "x_m": x_m}
    pd.DataFrame(columns).round(4).to_csv(OUT / "hour.csv", index_label="time_ms")
    for kind in "swing", "drive":
        found = polebox("identify", kind, "hour.csv")
        assert not found["undetermined"]
        row(kind, f"{found['wall_s']:.1f} s", f"{found['peak_mb']:.0f} MB")
