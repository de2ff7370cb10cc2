"""The same learners, files and commands, on the hand."""

import base64
import io
import re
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
from polebox.controller.hand.sensing import HandObserver
from polebox.lab.evaluate import evaluate
from polebox.lab.lookup import find_problem
from polebox.lab.problem import Purpose
from polebox.lab.training.trainer import Training
from polebox.lab.training.workers import SharedRollouts, started
from polebox.policies.gait import ScriptedGait
from polebox.policies.hand import encodings

SPIN = find_problem("hand-spin")


@pytest.mark.parametrize(
    ("task", "figure", "least"),
    [
        ("hand-slide", "median_goals", 40),
        ("hand-turn", "median_goals", 15),
        ("hand-pivot", "median_goals", 5),
        ("hand-spin", "mean_turn_rad", 25),
        ("hand-gait", "mean_turn_rad", 10),
    ],
)
def test_the_shipped_policies_do_their_tasks(cli, task, figure, least):
    found = cli("eval", task, "--episodes=3", "--json").json
    assert found[figure] >= least
    assert 0 < found["penetration_p99_mm"] < 3
    assert found["mean_regrasps"] > 10
    assert found["two_finger_share"] > (0.85 if task == "hand-gait" else 0.1)


def test_the_scripted_gait_spins_the_cube():
    assert evaluate(ScriptedGait(SPIN.rig), SPIN, episodes=2).figures["mean_turn_rad"] > 20


def test_a_short_run_learns_to_spin_the_cube():
    settings = {"steps": 12_000, "rate": 0.15, "lanes": 4, "validation": 1}
    policy = Training(SPIN, "q", settings=settings).run()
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


def observed(randomisation):
    observer = HandObserver(SPIN.spec)
    return [observer.observe(scene, None) for scene in randomisation][-1]


@pytest.mark.parametrize(("move", "which"), [(quarter_turned, 0), (mirrored, 3)])
def test_a_symmetry_gives_what_the_moved_scene_would(move, which):
    randomisation, inputs = (
        np.random.default_rng(0).normal(0, 0.02, (2, 42)),
        SPIN.encoding().network().inputs,
    )
    symmetry = encodings.symmetries(SPIN.rig, mirrored=True)[which]
    assert np.allclose(
        inputs(observed(randomisation)) @ symmetry.inputs,
        inputs(observed(map(move, randomisation))),
        atol=1e-5,
    )
    joints = randomisation[0, 7:19][symmetry.sources[:12]] * np.where(symmetry.reversed[:12], -1, 1)
    assert np.array_equal(joints, move(randomisation[0])[7:19])


def test_each_finger_sees_a_table_from_its_own_side():
    boxes = encodings.boxes(SPIN.rig, towards_a_goal=True)
    scene = np.random.default_rng(0).normal(0, 0.02, 42)
    scene[7:19] = np.random.default_rng(0).uniform(SPIN.rig.low, SPIN.rig.high)
    ours, turned = boxes.find(np.array([observed([scene]), observed([quarter_turned(scene)])]))
    assert len(set(ours)) == 13
    assert np.array_equal(np.roll(ours[:12], 3), turned[:12])


def test_one_process_two_and_ray_train_the_same_policy(ray_address):
    def trained(**workers):
        settings = {"steps": 300, "lanes": 3, "validation": 1}
        return Training(SPIN, "q", settings=settings, **workers).run().to_bytes()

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
    assert Image.open(io.BytesIO(gif)).n_frames == 21


def test_a_policy_needs_its_goal():
    with pytest.raises(ValueError, match="and a goal of 7"):
        load_policy("hand-turn").act(np.zeros(35))
