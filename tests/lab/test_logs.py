"""Logs as they come, through the command line."""

import itertools
import math
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

from polebox.controller.recording import load_recording
from polebox.lab.pendulum.identify.drive import fit_drive
from polebox.lab.pendulum.identify.logs import read_drive_logs
from polebox.lab.pendulum.identify.pieces import Piece
from polebox.lab.pendulum.identify.swing import fit_swing

import synthetic

SWING = "natural_frequency_rad_s", "damping_per_s"
DRIVE = "no_load_speed_m_s", "time_constant_s", "dead_band"


@pytest.fixture
def identify(cli, data, monkeypatch):
    monkeypatch.setattr(
        "polebox.lab.pendulum.identify.workflow.save", lambda *_: None
    )  # which is slow

    def run(command):
        words = [data / "logs" / w if (data / "logs" / w).exists() else w for w in command.split()]
        return cli("identify", *words, "--json").json

    return run


@pytest.mark.parametrize(
    "command",
    [
        "serial_monitor.txt --angle=4000",
        "serial_monitor.txt --time=stamp --angle=2:4000",
        "serial_plotter.txt --angle=4000",
        "utf16.csv --angle=angle:4000",
        "boot_noise.csv --angle=4000",
        "cp1252.csv",
        "iso_time.csv --angle=rad",
        "epoch_ns.csv --angle=count:4096",
        "no_time_column.txt --rate=50 --angle=1:deg",
        "spaced_header.txt --time=t:s --angle=angle:rad",
        "swing.mat --angle=rad",
        "bob_xy.txt",
        "bob_xy.txt --bob=3,2",
        "counts_2400.csv --angle=count:2400",
    ],
)
def test_each_form_of_a_swing(identify, command):
    found = identify(f"swing {command}")
    assert [found[name] for name in SWING] == pytest.approx([4, 0.08], abs=0.002)


@pytest.mark.parametrize("name", ["a.xlsx", "a.npz", "a.npy", "a.txt"])
def test_spreadsheets_arrays_and_clocks(identify, data, name):
    table = pd.read_csv(data / "logs/cp1252.csv", encoding="cp1252")
    if name == "a.xlsx":
        table.to_excel(name, index=False, startrow=2)
    elif name == "a.npz":
        np.savez(name, time_us=table.iloc[:, 0], theta_deg=table.iloc[:, 1], gain=3)
    elif name == "a.npy":
        np.save(name, table.to_numpy())
    else:  # in the German way, and past midnight
        stamps = pd.Timestamp("2020-01-01 23:59:58") + pd.to_timedelta(table.iloc[:, 0], "us")
        rows = {"Zeit": stamps.dt.strftime("%d.%m.%Y %H:%M:%S,%f"), "deg": table.iloc[:, 1]}
        pd.DataFrame(rows).to_csv(name, sep=";", decimal=",", index=False)
    found = identify(f"swing {name}" + " --time=1:us --angle=2:deg" * (name == "a.npy"))
    assert [found[name] for name in SWING] == pytest.approx([4, 0.08], abs=0.002)


def test_a_plain_header_with_a_row_of_units_and_a_bad_first_row(identify, data):
    _, *rows = (data / "logs/iso_time.csv").read_text().splitlines()
    Path("log").write_text(
        "\n".join(["when,pole", "-,rad", rows[0][:-6] + "n/a", *rows[1:], "", ""])
    )
    assert identify("swing log --angle=pole")[SWING[0]] == pytest.approx(4, abs=0.002)


@pytest.mark.parametrize(
    ("preamble", "line", "options"),
    [
        ("", "Time: {t} ms  Angle: {a} deg", ""),
        ("", ">millis:{t}\n>deg:{a}", ""),
        ("20,1.5\ntime_ms,θ (°)\n", "{t},{a}", ""),
        (
            "Version\t2\nPref\tRelative\n" + "Samples\t1\n" * 6 + "X\tY\n",
            "{t}\t{a}",
            "--time=X:ms --angle=Y:deg",
        ),
        ("deg\n", "{a}{status}", "--rate=50"),
    ],
)
def test_what_other_loggers_write(identify, data, preamble, line, options):
    angles = pd.read_csv(data / "logs/cp1252.csv", encoding="cp1252").iloc[:, 1]
    rows = (
        line.format(t=20 * n, a=a, status="\nbattery ok" * (n % 30 == 29))
        for n, a in enumerate(angles)
    )
    Path("log").write_text(preamble + "\n".join(rows))
    found = identify(f"swing log {options}")
    assert [found[name] for name in SWING] == pytest.approx([4, 0.08], abs=0.002)


def test_each_run_in_a_file_has_its_own_zero(identify, data):
    run = pd.read_csv(data / "logs/cp1252.csv", encoding="cp1252")
    pd.concat([run, run + np.array([0, 9])]).to_csv("log", index=False)
    assert identify("swing log")[SWING[0]] == pytest.approx(4, abs=0.002)


def test_a_damaged_file_gets_a_message(cli, data):
    damaged = bytearray((data / "logs/swing.mat").read_bytes())
    damaged[176] = 0
    for name in "a.mat", "a.xlsx", "a.npz":
        Path(name).write_bytes(damaged)
        ran = cli("identify", "swing", name)
        assert (ran.status, f"cannot read {name}" in ran.err) == (2, True)


@pytest.mark.parametrize("flaw", ["wild", "held", "unsigned", "counted"])
def test_a_drive_as_hobby_sensors_give_it(identify, data, flaw):
    topics = pd.read_csv(data / "logs/two_topics.csv")
    log = topics.assign(pwm=topics.pwm.bfill()).dropna().reset_index(drop=True)
    if flaw == "wild":
        log.loc[200, "x"] = 8.19
    elif flaw == "held":
        log["x"] = log.x.where(log.index % 3 == 0).ffill()
    elif flaw == "unsigned":
        log = log.assign(dir=1 * (log.pwm < 0), pwm=log.pwm.abs())
    else:
        log = log[::5].assign(x=lambda slow: slow.x.diff() / 0.05)
    log.to_csv("log", index=False)
    found = identify(
        f"drive log --command=255 {'--speed=x:m/s' if flaw == 'counted' else '--position=m'}"
    )
    assert [found[name] for name in DRIVE] == pytest.approx([0.6, 0.08, 0.1], rel=0.05)


def test_steps_with_rest_before_and_after_need_only_their_levels(identify, data):
    for level in 120, 240:
        mm = np.pad(pd.read_csv(data / f"logs/step_{level}.csv").mm, 100, "edge")
        noisy = mm + np.random.default_rng(level).normal(0, 0.1, len(mm))
        pd.DataFrame({"ms": 5 * np.arange(len(mm)), "mm": noisy}).to_csv(f"{level}", index=False)
    found = identify("drive 120 240 --level=120/255 --level=240/255")
    assert [found[name] for name in DRIVE] == pytest.approx([0.6, 0.08, 0.1], rel=0.1)


def test_a_pole_on_the_cart_is_allowed_for_whatever_its_sign_and_zero(cli, identify):
    rig = "--rig=short-track", "--seconds=8"
    cli("run", "swingup", "--on=pybullet", *rig, "--record=run.csv")
    c = load_recording("run.csv").columns
    plain = {"t": c["time_s"], "x_m": c["x_m"], "duty": c["sent_duty"], "rad": 1 - c["theta_rad"]}
    pd.DataFrame(plain).to_csv("log", index=False)
    found = identify("drive log")
    assert [found[name] for name in DRIVE[:2]] == pytest.approx([0.55, 0.0985], rel=0.04)


def test_noise_is_counted(identify):
    assert identify("swing boot_noise.csv --angle=4000")["notes"][0].endswith(": 1.")


def test_a_cameras_skew_is_not_taken_for_damping(identify):
    assert identify("swing camera_skew.csv --angle=rad")[SWING[1]] == pytest.approx(0.025, rel=0.1)


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("swing counts_2400.csv --angle=count:4800", "period does not change"),
        ("swing not_a_gravity_swing.csv --angle=rad", "period does not change"),
        ("swing counts_2400.csv --time=ms:s --angle=count:2400", "unit"),
        ("swing counts_2400.csv --time=ms:us --angle=count:2400", "unit"),
        ("drive coasts_at_zero.csv --time=ms:s --position=m --command=1", "unit"),
        ("drive coasts_at_zero.csv --time=ms:us --position=m --command=1", "unit"),
    ],
)
def test_a_wrong_unit_or_model_gives_no_number(identify, command, why):
    found = identify(command)
    assert found["standard_errors"] == {}
    assert all(why in each for each in found["undetermined"].values())


def test_drag_of_the_air_gives_a_damping_and_a_note():
    def slope(_, y):
        return y[1], -16 * math.sin(y[0]) - 0.12 * y[1] * abs(y[1])

    time_s = np.arange(0, 30, 0.02)
    angle = solve_ivp(slope, (0, 30), [1.5, 0], t_eval=time_s, rtol=1e-9).y[0]
    fit = fit_swing([Piece(time_s, angle, 0 * time_s, 0 * time_s)])
    assert 0.1 < fit.damping_per_s.value < 0.5
    assert "not viscous" in fit.notes[0]


@pytest.mark.parametrize(
    ("command", "right"),
    [
        ("two_topics.csv --position=m --command=255", (0.6, 0.08, 0.1)),
        ("speed_only.csv --speed=m/s --command=255", (0.6, 0.08, 0.1)),
        ("step_120.csv step_240.csv --level=120/255 --level=240/255", (0.6, 0.08, 0.1)),
        ("short_step_75.csv short_step_215.csv --position=m --command=255", (0.8, 0.025, 0.12)),
    ],
)
def test_each_form_of_a_drive(identify, command, right):
    found = identify(f"drive {command}")
    assert [found[name] for name in DRIVE] == pytest.approx(right, rel=0.03)


def test_a_bridge_that_coasts_is_named(identify):
    found = identify("drive coasts_at_zero.csv --position=m --command=1")
    assert [found[name] for name in DRIVE[:2]] == pytest.approx([0.7, 0.07], rel=0.03)
    assert "coasts" in found["notes"][0]


def test_a_file_that_is_not_used_is_named(identify):
    Path("idle.csv").write_text("ms,pwm,x\n" + "".join(f"{5 * n},0,0\n" for n in range(50)))
    found = identify("drive short_step_75.csv idle.csv --position=m --command=255")
    assert found["notes"] == ["idle.csv was not used: its cart is never both driven and moving."]


@pytest.mark.parametrize(
    "slope",
    [
        lambda x, v, a, u: (v, a, 400 * (0.7 * u - v) - 8 * a),
        lambda x, v, a, u: (v, (np.clip(1.2 * u, -0.6, 0.6) - v) / 0.08, 0),
        lambda x, v, a, u: (v, 100 * (0.3 * u - x) - 20 * v, 0),
    ],
    ids=["rings", "saturates", "is a servo"],
)
def test_a_drive_that_is_no_dc_motor_gives_no_number(slope):
    command, state, x_m = np.repeat([0, 0.3, -0.5, 1, 0, -1, 0.7], 150), np.zeros(3), []
    for u in command:
        x_m.append(state[0])
        for _ in range(5):
            state += 0.001 * np.array(slope(*state, u))
    fit = fit_drive([Piece(np.arange(len(x_m)) * 0.005, 0 * command, np.array(x_m), command)])
    assert all("does not describe this log" in each.why_not for each in fit[:3])
    assert fit.overlays


@pytest.mark.parametrize("trial", [synthetic.swing, synthetic.drive])
def test_the_truth_of_an_imperfect_rig_lies_within_the_stated_errors(trial, tmp_path):
    judged = [each for seed in range(6) for each in trial(seed, tmp_path)]
    assert all(each.found.value for each in judged if each.is_determined)
    assert max(each.errors_off for each in judged if each.found.value) < 3


@pytest.mark.parametrize("levels", list(itertools.combinations([50, 100, 150, 250], 2)))
def test_any_two_real_levels_as_two_files(levels, tmp_path):
    if "POLEBOX_RECORDINGS" not in os.environ:
        pytest.skip("POLEBOX_RECORDINGS does not name the logs of pendule_pi")
    table = pd.read_csv(Path(os.environ["POLEBOX_RECORDINGS"], "pendulepi_steps.csv"))
    for level in levels:
        table[table.pwm.abs() == level].to_csv(tmp_path / str(level), index=False)
    options = {"time": None, "position": "m", "command": "255"}
    fit = fit_drive(read_drive_logs([tmp_path / str(each) for each in levels], options).pieces)
    assert fit.no_load_speed_m_s.value == pytest.approx(0.633, rel=0.03)
    assert fit.time_constant_s.value == pytest.approx(0.046, rel=0.2)


def test_a_recording_opens_wherever_its_last_row_was_cut(data, tmp_path):
    whole = (data / "recording-1.csv").read_text()
    rows = len(load_recording(data / "recording-1.csv").columns["tick"])
    for cut in range(1, len(whole.splitlines()[-1]), 5):
        (tmp_path / "cut.csv").write_text(whole[:-cut], "utf-16")
        assert len(load_recording(tmp_path / "cut.csv").columns["tick"]) >= rows - 1
