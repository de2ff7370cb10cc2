"""The hand's file, guard and tasks, without physics."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from scipy.stats import kstest

from polebox import BadInput, load_rig
from polebox.controller.hand import rotations, tasks
from polebox.controller.hand.file import Start, load_hand
from polebox.controller.hand.guard import HandGuard
from polebox.controller.hand.sensing import HandObserver
from polebox.controller.interfaces import Outcome, Sample

HAND = load_hand().changed(start=Start(position_m=[0, 0, 0.03]))
LOW, REST, HIGH = HAND.skeleton.low, np.array(HAND.skeleton.rest_rad), HAND.skeleton.high
GOAL_TASKS = tasks.Slide, tasks.Turn, tasks.Pivot, tasks.Orient
turns = st.tuples(*[st.floats(-1.7, 1.7)] * 3).map(np.array)


def sample(tick=0, at=(0, 0, 0.03), turn=(0, 0, 0), touch=(1, 1, 1, 1), angles=REST, lead=0):
    orientation = Rotation.from_rotvec(turn).as_quat()
    measured = np.concatenate([at, orientation, angles, angles + lead, touch])
    return Sample(tick, tick * 0.1, 0.0, measured, np.zeros(13))


def begun(kind, seed=0, **options):
    task = kind(HAND, np.random.default_rng(seed), **options)
    task.reset(sample())
    return task


def at_goal(task, tick):
    goal = task.setpoint()
    return sample(tick, goal[:3], Rotation.from_quat(goal[3:]).as_rotvec())


def test_a_format_1_hand_opens_whole(data):
    hand = load_hand(data / "hand-1.toml")
    assert (hand.cube.edge_m, hand.joints.curl_rest_rad, hand.substeps) == (0.06, 1.9, 12)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("base_radius_m = 0.06", "base_radius_m = 0.04", "roots the fingers inside palm"),
        ("\nradius_m = 0.01", "\nradius_m = 0.05", "makes the fingers overlap"),
        ("curl_min_rad = 0.9", "curl_min_rad = 2.5", "joints.curl_rest_rad = 1.9 must lie"),
        ("edge_m = 0.06", "edge_m = 60", "cube.edge_m = 60, but it should be less"),
        ("edge_m", "edge_mm", "the nearest known one is cube.edge_m"),
        ("rate_hz = 120", "rate_hz = 125", "no whole number of steps"),
        ("format = 2", "format = 3", "hand format 3, newer"),
    ],
)
def test_an_impossible_hand_is_refused_with_the_cause(hand_file, old, new, cause):
    with pytest.raises(BadInput, match=cause):
        load_hand(hand_file(old, new))


def test_hand_files_and_rig_files_are_told_apart(data):
    with pytest.raises(BadInput, match="describes no hand"):
        load_hand(data / "rig-1.toml")
    with pytest.raises(BadInput, match="describes no rig"):
        load_rig(data / "hand-1.toml")


@given(turns, turns)
def test_rotations_are_scipys(first, second):
    start, by = Rotation.from_rotvec(first), Rotation.from_rotvec(second)
    end = rotations.turned(start.as_quat(), second)
    assert np.allclose(rotations.from_quaternion(end), (by * start).as_matrix())
    assert np.allclose(rotations.turn_between(start.as_quat(), np.negative(end)), second, atol=1e-6)
    matrix = rotations.transform([*first, *second])
    assert np.allclose(matrix[:3, :3], Rotation.from_euler("xyz", second).as_matrix())
    assert np.allclose(rotations.transform(rotations.pose_of(matrix)), matrix, atol=1e-5)


@pytest.mark.parametrize(
    ("order", "axes", "alike", "different"),
    [(4, 3, "O", 1), (2, 2, "D2", 6), (2, 1, "D12", 3), (0, 0, "I", 1), (1, 3, "C1", 24)],
)
def test_a_policy_tells_apart_only_the_poses_that_differ(order, axes, alike, different):
    def kinds(group):
        poses = Rotation.from_rotvec([0.3, -0.2, 1]) * Rotation.create_group(group)
        seen = [np.append(sample(turn=turn).measured, np.zeros(7)) for turn in poses.as_rotvec()]
        return len(
            {tuple(observer.observe(s, None)[observer.parts.harmonics].round(6)) for s in seen}
        )

    observer = HandObserver(HAND.spec, order, axes)
    assert (kinds(alike), kinds("O")) == (1, different)


@given(st.floats(-1e3, 1e3), st.floats(-10, 10), st.floats(0, 1), st.floats(-0.3, 0.3))
def test_the_guard_bounds_range_speed_and_torque(speed, torque, along, lead):
    angles = LOW + along * (HIGH - LOW)
    sent = HandGuard(HAND).check(
        sample(angles=angles, lead=lead), np.array([speed] * 12 + [torque])
    )[0]
    targets = angles + lead + 0.1 * sent[:-1]
    assert (targets >= LOW - 1e-9).all()
    assert (targets <= HIGH + 1e-9).all()
    assert np.abs(targets - angles).max() <= 0.3 + 1e-9
    assert np.abs(sent[:-1]).max() <= 3 + 1e-9
    assert 0 <= sent[-1] <= 0.15


def test_the_guard_passes_a_gentle_command_and_trips_on_nonsense():
    guard, gentle = HandGuard(HAND), np.full(13, 0.1)
    assert guard.check(sample(), gentle)[1:] == (False, None)
    assert guard.check(sample(), gentle * math.nan).trip.startswith("bad_command")
    assert guard.check(sample(angles=REST + 1), gentle).trip.startswith("joint_range: sway0")


@pytest.mark.parametrize("kind", GOAL_TASKS)
def test_a_goal_counts_only_when_held(kind):
    task = begun(kind)
    there = [at_goal(task, tick) for tick in range(9)]
    for each in *there[1:4], sample(4), *there[5:8]:
        task.judge(each, False)
    assert task.figures()["goals"] == 0
    task.judge(there[8], False)
    assert task.figures()["goals"] == 1


@pytest.mark.parametrize("kind", GOAL_TASKS)
def test_fifty_goals_complete_a_task_and_a_still_hand_gets_none(kind):
    task = begun(kind)
    outcomes = [task.judge(at_goal(task, tick), False).outcome for tick in range(1, 201)]
    assert outcomes == [None] * 199 + [Outcome.COMPLETED]
    for seed in range(20):
        task = begun(kind, seed)
        ticks = range(1, 151 if kind is tasks.Orient else 81)
        outcomes = [task.judge(sample(tick), False).outcome for tick in ticks]
        assert outcomes == [None] * (len(ticks) - 1) + [Outcome.FAILED]


def test_orientation_goals_are_uniform_and_the_published_rule_asks_for_no_hold():
    task, goals = begun(tasks.PublishedOrient), []
    for tick in range(1, 2001):
        goals.append(task.setpoint()[3:])
        task.judge(at_goal(task, tick), False)
    assert task.figures()["goals"] == 2000
    angles = Rotation.from_quat(goals).magnitude()
    assert kstest(angles, lambda angle: (angle - np.sin(angle)) / math.pi).pvalue > 0.01
    assert np.abs(Rotation.from_quat(goals).as_matrix().mean(axis=0)).max() < 0.05


def test_practice_hides_a_change_of_goal_from_the_learner():
    task = begun(tasks.Turn)
    task.practice = True
    verdicts = [task.judge(sample(tick), False) for tick in range(1, 100)]
    assert [(i, each.outcome) for i, each in enumerate(verdicts, 1) if each.void] == [(80, None)]


def test_a_drop_fails_every_task_and_a_tilt_those_that_keep_a_side_up():
    for kind in *GOAL_TASKS, tasks.Spin, tasks.Gait:
        for at in (0, 0, 0.009), (0.05, 0.05, 0.03):
            assert begun(kind).judge(sample(1, at), False).outcome is Outcome.FAILED
        tilted = begun(kind).judge(sample(1, turn=(0.81, 0, 0)), False)
        assert tilted.outcome is (None if kind in (tasks.Pivot, tasks.Orient) else Outcome.FAILED)


@pytest.mark.parametrize(("kind", "turn_rad"), [(tasks.Spin, 4.5), (tasks.Gait, 2.5)])
def test_a_gait_counts_forward_turning_only_under_two_fingers(kind, turn_rad):
    task, two, one = begun(kind), (1, 0, 1, 0), (0, 1, 0, 0)
    for tick, (yaw, touch) in enumerate(
        [(1, two), (2, one), (1.5, one), (2.5, two), (4.5, two)], 1
    ):
        task.judge(sample(tick, turn=(0, 0, yaw), touch=touch), False)
    assert task.figures() == pytest.approx(
        {"turn_rad": turn_rad, "regrasps": 3, "goals": 0, "drops": 0}
    )
