import math
import os
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from polebox import BadInput, load_rig
from polebox.lab.pendulum.identify.drive import fit_drive
from polebox.lab.pendulum.identify.logs import read_drive_logs, read_log
from polebox.lab.pendulum.identify.pieces import Piece
from polebox.lab.pendulum.identify.swing import fit_swing

SWING = {"time": "t:s", "angle": "angle:rad"}


def swing(start_rad=2.5, seconds=12, natural=5.0, damping=0.1, rate_hz=100):
    def slope(_, y):
        return y[1], -(natural**2) * math.sin(y[0]) - damping * y[1]

    time_s = np.arange(0, seconds, 1 / rate_hz)
    return time_s, solve_ivp(slope, (0, seconds), [start_rad, 0], t_eval=time_s, rtol=1e-9).y[0]


def drive(levels, speed=0.8, tau_s=0.06, band=0.1, hold_s=0.6, step_s=0.005):
    command = np.repeat(levels, round(hold_s / step_s))
    aims, x, v = speed * np.sign(command) * np.maximum(0, np.abs(command) - band), [0.0], 0.0
    for aim in aims[:-1]:
        before, v = v, aim + (v - aim) * math.exp(-step_s / tau_s)
        x.append(x[-1] + aim * step_s - tau_s * (v - before))
    return np.arange(len(command)) * step_s, np.round(x, 5), command


def as_swing(time_s, angle):
    return [Piece(time_s, angle, 0 * time_s, 0 * time_s)]


def as_drive(time_s, position, command):
    return [Piece(time_s, 0 * time_s, position, command)]


def write(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), "%.6f", ",", header=header, comments="")
    return path


@pytest.fixture
def recordings():
    if "POLEBOX_RECORDINGS" not in os.environ:
        pytest.skip("POLEBOX_RECORDINGS does not name the logs of pendule_pi")
    return Path(os.environ["POLEBOX_RECORDINGS"])


def test_the_real_swing(cli, recordings):
    log = recordings / "pendulepi_free_swing.csv"
    found = cli("identify", "swing", log, "--time=time_us:us", "--angle=angle:4000", "--json").json
    assert found["natural_frequency_rad_s"] == pytest.approx(4.665, rel=0.01)
    assert 0.05 <= found["damping_per_s"] <= 0.12


def test_the_real_steps(cli, recordings):
    options = "--time=2:us", "--position=position:m", "--command=pwm:255", "--json"
    found = cli("identify", "drive", recordings / "pendulepi_steps.csv", *options).json
    assert found["no_load_speed_m_s"] == pytest.approx(0.633, rel=0.03)
    assert 0.035 <= found["time_constant_s"] <= 0.055
    assert 0.05 <= found["dead_band"] <= 0.075


@pytest.mark.parametrize(
    "sensor",
    [
        lambda a: a,
        lambda a: a % math.tau,  # wraps at the hanging position
        lambda a: math.pi + 0.1 - a,  # zero at the top, offset, and the other way round
        lambda a: np.round(a * 100) / 100 + np.random.default_rng(0).normal(0, 0.005, len(a)),
    ],
)
@pytest.mark.parametrize(("start_rad", "natural"), [(3.0, 5.0), (0.3, 2.5), (1.5, 14.0)])
def test_any_swing_from_any_sensor(sensor, start_rad, natural):
    time_s, angle = swing(start_rad, 20, natural)
    kept = np.random.default_rng(1).random(len(time_s)) < 0.9
    fit = fit_swing(as_swing(time_s[kept] + 500, sensor(angle)[kept]))
    assert fit.natural_frequency_rad_s.value == pytest.approx(natural, rel=0.003)
    assert fit.damping_per_s.value == pytest.approx(0.1, rel=0.1)


def test_holding_the_pole_before_letting_go_changes_nothing():
    _, angle = swing(1.0)
    held = np.concatenate([np.zeros(500), np.linspace(0, 1, 100), np.ones(400), angle])
    fit = fit_swing(as_swing(np.arange(len(held)) / 100, held))
    assert [each.value for each in fit[:2]] == pytest.approx([5.0, 0.1], abs=0.02)


@pytest.mark.parametrize(
    "angle",
    [
        np.zeros(1000),
        np.random.default_rng(0).normal(0, 0.01, 1000),
        np.random.default_rng(0).normal(0, 0.01, 1000).cumsum(),
        np.linspace(0, 9, 1000),
        swing(seconds=0.7)[1],
    ],
    ids=["still", "noise", "drift", "ramp", "short"],
)
def test_no_swing_gives_no_number(angle):
    fit = fit_swing(as_swing(np.arange(len(angle)) / 100, angle))
    assert [each.value for each in fit[:2]] == [None, None]


@pytest.mark.parametrize(
    ("tau_s", "band", "step_s"), [(0.06, 0.1, 0.005), (0.3, 0.25, 0.02), (0.02, 0, 0.001)]
)
def test_steps_give_the_motor(tau_s, band, step_s):
    levels = [0, 0.5, -0.5, 0.05, 1, 0, -1, 0.7, -0.35]
    fit = fit_drive(as_drive(*drive(levels, tau_s=tau_s, band=band, step_s=step_s)))
    assert [each.value for each in fit[:3]] == pytest.approx(
        [0.8, tau_s, band], rel=0.02, abs=0.001
    )


def test_a_late_command_is_not_taken_for_a_slow_motor():
    time_s, position, command = drive([0, 0.5, -0.5, 1, 0, -1, 0.7, 0])
    fit = fit_drive(as_drive(time_s, position, np.roll(command, -16)))
    assert [each.value for each in fit[:3]] == pytest.approx([0.8, 0.06, 0.1], rel=0.03)


def test_a_cart_that_meets_the_ends(tmp_path):
    time_s, position, command = drive([0.5, -0.7, 1, -0.4], hold_s=2)
    for row, step in enumerate(np.diff(position), 1):
        position[row] = np.clip(position[row - 1] + step, -0.2, 0.2)
    path = write(tmp_path / "log", "t,x,u", time_s, position, command)
    log = read_drive_logs([path], {"time": "t:s", "position": "x:m", "command": "u:1"})
    fit = fit_drive(log.pieces)
    assert [fit[0].value, fit[2].value] == pytest.approx([0.8, 0.1], rel=0.03)


def test_bunched_time_stamps_and_a_counter_that_wraps(tmp_path):
    time_s, angle = swing(rate_hz=200)
    stamped = np.ceil(time_s * 20 + 1e-9) / 20 + np.arange(len(time_s)) % 10 * 1e-5
    path = write(tmp_path / "log", "t,angle", stamped, np.round(angle / math.tau * 4000) % 65536)
    fit = fit_swing(read_log(path, {"time": "t:s", "angle": "angle:4000"}).pieces)
    assert [each.value for each in fit[:2]] == pytest.approx([5.0, 0.1], abs=0.02)


def test_a_recording_of_quiet_balancing_determines_nothing(cli, data):
    cli("run", data / "balance-dqn-1.safetensors", "--on=fast", "--seconds=10", "--record=run.csv")
    for what, name in ("swing", "natural_frequency_rad_s"), ("drive", "no_load_speed_m_s"):
        found = cli("identify", what, "run.csv", "--json").json
        assert (found[name], found["notes"]) == (None, [])


def test_what_a_drive_log_cannot_tell_it_does_not():
    one_level = fit_drive(as_drive(*drive([0, 0.5, -0.5, 0])))
    assert [each.value for each in one_level[:3]] == [None, pytest.approx(0.06, rel=0.02), None]
    cruising = [
        as_drive(*drive([level], hold_s=3))[0].rows(slice(300, None)) for level in (0.4, 0.9)
    ]
    assert [each.value for each in fit_drive(cruising)[:3]] == [
        pytest.approx(0.8, rel=0.01), None, pytest.approx(0.1, rel=0.01),
    ]  # fmt: skip
    time_s, position, command = drive([0.5, -1, 0.3, 1])
    for unrelated in 0 * position, np.random.default_rng(0).normal(0, 0.1, len(position)):
        assert [e.value for e in fit_drive(as_drive(time_s, unrelated, command))[:3]] == [None] * 3


def test_one_level_a_file_with_an_opposite_sign_updates_a_rig_file(cli, rig_file, tmp_path):
    for level in 0.4, 0.9:
        time_s, position, command = drive([0, level])
        write(f"{level}.csv", "", time_s * 1000 + 77, -position * 2e4, command * 255)
    path = rig_file("[motor]", "[motor]  # mine")
    options = "--time=1:ms", "--position=2:20000", "--command=3:255", "--rig", path, "--json"
    before = path.read_text()
    alone = cli("identify", "drive", "0.4.csv", *options[:3], "--json")
    assert (alone.status, alone.json["dead_band"]) == (1, None)
    assert "one drive level" in alone.json["undetermined"]["no_load_speed_m_s"]
    both = cli("identify", "drive", "0.4.csv", "0.9.csv", *options)
    assert (both.status, "opposite" in both.json["notes"][0]) == (0, True)
    rig = load_rig(path)
    found = rig.motor.no_load_speed_m_s, rig.mass_kg / rig.back_emf_n_s_m, rig.dead_band
    assert found == pytest.approx((0.8, 0.06, 0.1), rel=0.02)
    assert len(set(before.splitlines()) - set(path.read_text().splitlines())) == 3
    assert (tmp_path / "drive-fit.png").exists()


def test_our_own_recording_needs_no_options(cli, rig_file):
    assert cli("run", "swingup", "--on=pybullet", "--seconds=8", "--record=run.csv").status == 0
    path = rig_file("0.00903", "0.0095", "0.632", "0.9")
    for what in "swing", "drive":
        assert cli("identify", what, "run.csv", "--rig", path).status == 0
    rig = load_rig(path)
    assert rig.natural_rad_s == pytest.approx(4.665, rel=0.002)
    assert rig.motor.no_load_speed_m_s == pytest.approx(0.632, rel=0.02)


CLEAN = "t,angle\n" + "".join(f"{i / 100:.2f},{math.sin(i / 20):.4f}\n" for i in range(200))


@pytest.mark.parametrize(
    "saved",
    [
        lambda s: s.replace(",", ";").replace(".", ","),
        lambda s: s.replace(",", "\t"),
        lambda s: s.replace(",", "   "),
        lambda s: s.replace(",", ", "),
        lambda s: "\ufeff" + s.replace("\n", "\r\n"),
        lambda s: "Run 3, 2nd try\n\n" + s.replace("\n", "\n\n").replace("0.50,", ",\n0.50,"),
        lambda s: "# 1, 2\n" * 40 + "# " + s,
        lambda s: "".join(f'"a, b",{line},ok\n' for line in s.splitlines()),
        lambda s: s.replace("1.00,", "0.995,NA\nt,angle\n# 7,7\n1.00,") + "Total,\n",
        lambda s: s.replace("t,angle\n", " T , Angle \ns,rad\n"),
        lambda s: "".join(
            '"{}","{}"\n'.format(*row.replace(".", "|").split(",")) for row in s.splitlines()
        ).replace("|", ","),
        lambda s: "t,angle\n" + "".join(reversed(s.splitlines(keepends=True)[1:])),
    ],
)
def test_a_log_as_people_save_it_reads_as_the_clean_one(tmp_path, saved):
    (tmp_path / "clean").write_text(CLEAN)
    (tmp_path / "saved").write_text(saved(CLEAN), newline="")
    clean, read = (read_log(tmp_path / name, SWING).pieces for name in ("clean", "saved"))
    assert np.array_equal([piece[:4] for piece in clean], [piece[:4] for piece in read])
    assert clean[0].angle_rad[20] == 0.8415


@pytest.mark.parametrize("column", ["angle", "3"])
@pytest.mark.parametrize("gap", [",", ""])
def test_a_mostly_empty_last_column_gives_the_rows_that_have_it(tmp_path, column, gap):
    rows = [f"{i},7,{-i}" if i % 4 == 1 else f"{i},7{gap}" for i in range(100)]
    (tmp_path / "log").write_text("\n".join(["t,x,angle", *rows]))
    (piece,) = read_log(tmp_path / "log", {"time": "t:ms", "angle": f"{column}:rad"}).pieces
    assert list(piece.angle_rad) == [-i for i in range(1, 100, 4)]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN.replace(".", ","), SWING, "decimal marks"),
        ("t;angle\n" + "".join(f"{i};{i * 50:,}\n" for i in range(40)), SWING, "line 22.*'1,000'"),
        (CLEAN.replace("\n", " rad\n"), {**SWING, "angle": "2:rad"}, "line 2.*not a plain number"),
        (re.sub(r"-(.*)", r"(\1)", CLEAN), SWING, "line 65.*not a plain number"),
        (CLEAN, {**SWING, "angle": "theta:rad"}, "no column 'theta'.*t, angle"),
        (CLEAN.replace("angle", "x,angle"), SWING, "column 'angle' is empty"),
        (CLEAN, {**SWING, "angle": "3:rad"}, "no column '3'"),
        (CLEAN, {**SWING, "angle": "angle:gon"}, "rad, deg or the counts"),
        (CLEAN, {"time": "angle:s", "angle": "t:rad"}, "up and down"),
        (CLEAN, {"time": None, "angle": None}, "give --angle"),
        (CLEAN, {"time": "t:s", "command": "angle:0.5"}, "beyond its full scale"),
        ("", SWING, "no rows"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_an_ambiguous_log_is_refused_with_the_cause(tmp_path, text, options, message):
    (tmp_path / "log").write_text(text)
    with pytest.raises(BadInput, match=message):
        read_log(tmp_path / "log", options)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "log").open("w") as file:
        file.truncate(10**9)
    with pytest.raises(BadInput, match="limit of 500 MB"):
        read_log(tmp_path / "log", SWING)


def test_a_second_clock_that_disagrees_is_pointed_out(tmp_path):
    time_s, angle = swing()
    path = write(tmp_path / "log", "t,board_ms,angle", time_s, time_s * 1014 + 5e4, angle)
    assert "+1.4%" in read_log(path, SWING).notes[0]
