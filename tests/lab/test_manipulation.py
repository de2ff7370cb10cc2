"""The same learners, files and commands, on the hand."""

import base64
import io
import re
from contextlib import closing
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium.utils.env_checker import check_env
from PIL import Image
from scipy.spatial.transform import Rotation

from polebox import load_policy
from polebox.controller.hand.working_range import working_range
from polebox.lab.evaluate import evaluate
from polebox.lab.lookup import find_problem
from polebox.lab.problem import Purpose
from polebox.lab.training.trainer import Training
from polebox.lab.training.workers import SharedRollouts, started
from polebox.policies.gait import ScriptedGait
from polebox.policies.hand.symmetries import find_images

SPIN = find_problem("hand-spin")


@pytest.mark.parametrize(
    ("task", "figure", "least"),
    [
        ("hand-slide --episodes=30", "median_goals", 50),
        ("hand-turn", "median_goals", 15),
        ("hand-pivot", "median_goals", 5),
        ("hand-orient", "median_goals", 5),
        ("hand-spin", "mean_turn_rad", 25),
        ("hand-spin --rig=leap", "mean_turn_rad", 15),
        ("hand-gait", "mean_turn_rad", 10),
    ],
)
def test_the_shipped_policies_do_their_tasks(cli, task, figure, least):
    found = cli("eval", "--episodes=2", *task.split(), "--json").json
    assert found[figure] >= least
    assert 0 < found["penetration_p99_mm"] < 3
    assert found["mean_regrasps"] > 10
    assert found["two_finger_share"] > (0.85 if task == "hand-gait" else 0.1)


def test_the_scripted_gait_spins_the_cube():
    assert evaluate(ScriptedGait(SPIN.rig), SPIN, episodes=4).figures["mean_turn_rad"] > 20


def test_a_short_run_learns_to_spin_the_cube():
    settings = {"steps": 14_000, "epsilon_steps": 3000, "warm_up": 500, "validation": 1}
    settings |= {"lanes": 4, "width": 64, "batch": 128, "steps_per_update": 8}
    policy = Training(SPIN, "dqn", settings=settings).run()
    assert evaluate(policy, SPIN, episodes=4).figures["mean_turn_rad"] > 3  # by chance, 0


def quarter_turned(seen):
    """The same scene, a quarter turn on."""
    turn, moved = Rotation.from_rotvec([0, 0, np.pi / 2]), seen.copy()
    for pose in 0, 35:
        moved[pose : pose + 3] = turn.apply(seen[pose : pose + 3])
        moved[pose + 3 : pose + 7] = (
            turn * Rotation.from_quat(seen[pose + 3 : pose + 7])
        ).as_quat()
    for part, each in (slice(7, 19), 3), (slice(19, 31), 3), (slice(31, 35), 1):
        moved[part] = np.roll(seen[part], each)
    return moved


def mirrored(seen):
    moved = seen.copy()
    for pose in 0, 35:
        moved[pose : pose + 7] *= 1, -1, 1, -1, 1, -1, 1
    for part, signs in (slice(7, 19), [-1, 1, 1]), (slice(19, 31), [-1, 1, 1]), (slice(31, 35), 1):
        moved[part] = (seen[part].reshape(4, -1)[[0, 3, 2, 1]] * signs).ravel()
    return moved


def _scenes():
    scenes = np.random.default_rng(0).normal(0, 0.02, (2, 42))
    scenes[:, 7:19] = scenes[:, 19:31] = SPIN.rig.skeleton.poses(2)
    scenes[:, 7:19] += np.random.default_rng(0).uniform(-0.3, 0.3, 12)
    return scenes


def observed(problem, scenes):
    observer = problem.observer.make(problem.spec)
    return [observer.observe(scene, None) for scene in scenes][-1]


@pytest.mark.parametrize(("move", "which"), [(quarter_turned, 0), (mirrored, 3)])
def test_a_symmetry_gives_what_the_moved_scene_would(move, which):
    problem, scenes = find_problem("hand-orient", SPIN.rig), _scenes()
    inputs, _, symmetries, _ = problem.encoding().network()
    symmetry = symmetries(inputs)[which]
    assert np.allclose(
        inputs(observed(problem, scenes)) @ symmetry.inputs,
        inputs(observed(problem, map(move, scenes))),
        atol=1e-4,
    )
    joints = scenes[0, 7:19][symmetry.sources[:12]] * np.where(symmetry.reversed[:12], -1, 1)
    assert np.array_equal(joints, move(scenes[0])[7:19])


def test_each_finger_sees_a_table_from_its_own_side():
    problem, scene = find_problem("hand-slide", SPIN.rig), _scenes()[0]
    views = [observed(problem, [each]) for each in (scene, quarter_turned(scene))]
    ours, turned = problem.encoding().table().boxes.find(np.array(views))
    assert len(set(ours)) == 13
    assert np.array_equal(np.roll(ours[:12], 3), turned[:12])


@pytest.mark.parametrize(
    ("change", "count"),
    [
        ((), 5),
        (('"b_hub"/><origin xyz="-0.034', '"b_hub"/><origin xyz="-0.03'), 0),
        (('lower="-0.8" upper="0.8"', 'lower="-0.6" upper="0.8"'), 2),  # no mirror
    ],
)
def test_symmetries_are_found_only_where_the_hand_has_them(tripod, change, count):
    assert len(find_images(find_problem("hand-turn", tripod(change)).rig, mirrors=True)) == count


def test_a_wide_joint_is_kept_to_its_working_range_in_practice_and_by_the_policy(tripod):
    problem = find_problem("hand-spin", tripod())
    low, _ = working_range(problem.rig)
    assert (low > problem.rig.skeleton.low + 0.1).all()
    blank, opening = problem.encoding().table(), problem.encoding().network().actions[:, 0]
    with closing(problem.rollouts("pybullet", Purpose.PRACTICE, np.random.default_rng(0), 1)) as r:
        last = [r.step(opening[None]).after[0] for _ in range(6)][-1]
    assert last[:9] + last[9:18] == pytest.approx(low)
    blank.command = lambda _: opening
    seen = np.concatenate([np.ones(7), low, low, np.zeros(3), np.ones(7)])
    assert problem.policy(blank).act(seen)[:-1] == pytest.approx(np.zeros(9))


def test_a_policy_and_its_recording_outlive_the_urdf(cli, tripod):
    hand, settings = tripod(), ("--set=steps=64", "--set=validation=1", "--set=lanes=1")
    assert (
        cli(
            "train", "hand-spin", "--agent=q", f"--rig={hand}", "--jobs=1", "--out=p", *settings
        ).status
        == 1
    )
    hand.unlink()
    hand.with_suffix(".urdf").unlink()
    ran = cli("run", "p", "--on=pybullet", "--seconds=0.3", "--record=run.csv")
    assert (ran.status, cli("report", "run.csv").status) == (0, 0)
    assert "c_bend_target_rad" in Path("run.csv").read_text().splitlines()[0]


def test_what_was_stored_for_a_hand_in_format_1_still_works(cli, data):
    found = cli("eval", data / "hand-spin-1.safetensors", "--episodes=1", "--json").json
    assert found["mean_turn_rad"] > 25
    assert cli("report", data / "hand-recording-1.csv", "--out=report.html").status == 0
    assert find_problem("hand-spin", data / "hand-1.toml").rig.skeleton == SPIN.rig.skeleton


def test_a_format_2_hand_opens_whole(data):
    hand = find_problem("hand-spin", data / "hand-2.toml").rig
    assert [link.joint for link in hand.skeleton.joints][:2] == ["a_knuckle", "a_bend"]
    assert (hand.held.extents_m, hand.skeleton.fingers) == ([0.05, 0.05, 0.04], 2)


def test_one_process_two_and_ray_train_the_same_policy(ray_address):
    def trained(**workers):
        settings = {"steps": 150, "lanes": 3, "validation": 1, "warm_up": 30, "width": 16}
        return Training(SPIN, "dqn", settings=settings, **workers).run().to_bytes()

    assert trained(jobs=1) == trained(jobs=2) == trained(jobs=None, ray_address=ray_address)


def test_an_interruption_before_any_validation_keeps_what_there_is():
    training = Training(SPIN, "q", settings={"lanes": 1, "validation": 1})
    training.interrupt()
    assert training.run().origin.curve[0].steps == 0


def test_a_dead_worker_is_named():
    make, others = partial(SPIN.rollouts, "pybullet", Purpose.PRACTICE), psutil.Process().children()
    with started(2, 2) as workers:
        rollouts = SharedRollouts(workers, make, np.random.default_rng(0), 2)
        (worker,) = set(psutil.Process().children()) - set(others)
        worker.kill()
        with pytest.raises(OSError, match="--resume"):
            rollouts.step(np.zeros((2, 13)))
        rollouts.close()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("eval balance --rig claw", "no rig file claw"),
        (
            "train hand-spin --agent dqn --init balance --out p",
            "describes no hand",
        ),
        (
            "run hand-spin --on ./no-port --yes",
            "the hand-spin task has none",
        ),
        ("train hand-pivot --agent dqn --init hand-slide --out p", "whose actions are not those"),
        ("train hand-orient --teacher hand-pivot --out p", "another kind of object or goal"),
        ("eval hand-orient --arg published=no", "true or false"),
        ("eval hand-turn --rig leap", "made for measurements"),
        ("eval hand-spin --on virtual", "The simulated ones are pybullet"),
        ("train hand-spin --agent q --on ./no-port --out p", "cannot be learned on a rig"),
        ("train hand-spin --agent lqr --out p", "lqr cannot learn hand-spin"),
        ("train balance --agent q --ray 127.0.0.1:1 --out p", "too quickly to gain from --ray"),
    ],
)
def test_what_does_not_fit_is_refused_with_the_cause(cli, command, cause):
    ran = cli(*command.split())
    assert ran.status == 2
    assert cause in ran.err


@pytest.mark.filterwarnings("ignore:.*(render|symmetric)")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Slide", {}),
        ("Turn", {"practice": True}),
        ("Pivot", {}),
        ("Orient", {}),
        ("Spin", {}),
        ("Gait", {"continuous": True}),
    ],
)
def test_the_tasks_pass_check_env(name, options):
    with gymnasium.make(f"polebox/Hand{name}-v0", **options) as env:
        check_env(env.unwrapped)


def test_the_report_animates_a_run_and_its_goal(cli):
    assert cli("run", "hand-turn", "--on=pybullet", "--seconds=1", "--record=run.csv").status == 0
    assert "goal_qw" in Path("run.csv").read_text().splitlines()[0]
    page = Path(cli("report", "run.csv", "--json").json["report"]).read_text()
    gif = base64.b64decode(re.search(r'image/gif;base64,([^"]*)', page)[1])
    assert Image.open(io.BytesIO(gif)).n_frames == 11


def test_a_policy_needs_its_goal():
    with pytest.raises(ValueError, match="and a goal of 7"):
        load_policy("hand-turn").act(np.zeros(35))
