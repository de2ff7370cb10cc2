from contextlib import closing

import numpy as np
import pytest
import trimesh
from scipy import ndimage

from polebox import BadInput
from polebox.controller.hand.file import load_hand
from polebox.controller.hand.sensing import Seen
from polebox.controller.hand.urdf_hand import SHIPPED as URDFS
from polebox.lab.contract import PlantContract
from polebox.sim.engine import pybullet
from polebox.sim.hand.camera import Camera
from polebox.sim.hand.plant import HandPlant
from polebox.sim.hand.start import with_start
from polebox.sim.hand.world import World

HAND = with_start(load_hand())
AT = Seen.of(HAND.spec)


@pytest.fixture
def plant():
    with HandPlant(HAND, np.random.default_rng(0)) as plant:
        yield plant


class TestHandPlant(PlantContract):
    pass


def drive(plant, speeds, steps, torque=0.08):
    for _ in range(steps):
        plant.submit(np.array([*np.resize(speeds, len(plant.spec.command) - 1), torque]))
        sample = plant.collect()
    return Seen(*(sample.measured[part] for part in Seen.of(plant.spec)))


def test_the_cube_rests_on_the_palm_and_flailing_fingers_drop_it(plant):
    plant.start(None)
    assert drive(plant, 0, 5).position[2] == pytest.approx(0.03, abs=0.003)
    flails = np.random.default_rng(0).choice([-3, 0, 3], (500, 12))
    assert any(drive(plant, each, 1).position[2] < -0.5 for each in flails)


def test_touch_needs_contact_and_torque_limits_a_squeeze(plant):
    def squeezed(torque):
        plant.start(None)
        drive(plant, [0, -1, 0], 2)
        assert not drive(plant, 0, 1).touch.any()
        assert drive(plant, [0, 1, 0], 12, torque).touch.sum() >= 3
        places, client = plant.world.body.fingers, plant.world.client
        return max(abs(pybullet.getJointState(*place, client)[3]) for place in places)

    assert [squeezed(0.05), squeezed(9)] == pytest.approx([0.05, HAND.motors.stall_torque_n_m])


def test_a_hand_moves_as_pybullets_own_reading_of_its_urdf_does():
    hand = load_hand("leap")
    with closing(World(hand)) as world:
        client, angles = world.client, hand.skeleton.poses(1)[0]
        world.body.pose(angles)
        theirs = pybullet.loadURDF(
            str(URDFS["leap"]), (0, 0, 0), (1, 0, 0, 0), physicsClientId=client
        )
        centre = pybullet.getBasePositionAndOrientation(theirs, client)
        assert centre[0] == pytest.approx((-0.05, 0.035, 0.0115))
        for joint, angle in enumerate(angles):
            pybullet.resetJointState(theirs, joint, angle, 0, client)
        for link, frame in enumerate(hand.skeleton.frames(angles)):
            ours, their = (
                pybullet.getLinkState(*place, physicsClientId=client)
                for place in (world.body.places[link], (theirs, link))
            )
            assert ours[0] == pytest.approx(their[0], abs=1e-5)
            assert ours[4] == pytest.approx(frame[:3, 3], abs=1e-5)


def test_cubes_vary_by_the_spread_and_sensors_are_noisy(plant):
    cubes = []
    for _ in range(60):
        plant.start(None)
        mass, friction = pybullet.getDynamicsInfo(plant.world.held, -1, plant.world.client)[:2]
        edge = pybullet.getCollisionShapeData(plant.world.held, -1, plant.world.client)[0][3][0]
        cubes.append([mass / 0.08, friction, edge / 0.06])
    assert np.ptp(cubes, axis=0) == pytest.approx([0.4, 0.4, 0.1], rel=0.15)
    heights = [drive(plant, 0, 1).position[2] for _ in range(60)]
    assert np.std(heights[5:]) == pytest.approx(HAND.noise.position_m, rel=0.3)


def test_latency_delays_a_command(hand_file):
    def moved(latency):
        hand = load_hand(hand_file("latency_s = 0.008", f"latency_s = {latency}"))
        with HandPlant(hand, np.random.default_rng(0), varied=False) as plant:
            before = plant.start(None).measured[AT.angles]
            return before[2] - drive(plant, [0, 0, -3], 1).angles[2]

    assert [moved(0.0), moved(0.05)] == pytest.approx(
        [0.3 * (1 - (1 - 25 / 120) ** n) for n in (12, 6)], abs=0.015
    )


CYLINDER = '"cylinder"\ndiameter_m = 0.06\nheight_m = 0.06'
BENDS = [f"{finger}_{joint}" for finger in "abc" for joint in ("knuckle", "bend")]
WRIST = (
    '<link name="arm"/><joint name="wrist" type="revolute"><parent link="arm"/>'
    '<child link="palm"/><limit lower="-0.3" upper="0.3"/></joint></robot>'
)
ON_THE_PALM = "[start]\nposition_m = [0, 0, 0.03]"
NO_PALM = '<cylinder radius="0.05" length="0.016"/>', '<sphere radius="0.001"/>'


def test_the_claws_start_is_the_middle_of_its_palm_with_the_fingers_at_rest():
    assert (HAND.home, HAND.start.angles_rad) == ([0, 0, 0.03], [0, -0.9, 1.9] * 4)


@pytest.mark.parametrize(
    "change",
    [
        {"toml": (CYLINDER, '"box"\nsize_m = [0.07, 0.05, 0.04]')},
        {"toml": (CYLINDER, '"ball"\ndiameter_m = 0.06')},
        {"toml": (CYLINDER, '"mesh"\nfile = "nut.stl"')},
        {"keys": f"rest_rad = {[0, 0.4, 1.5] * 3}"},  # a fist, which has to open
        {"urdf": ("</robot>", WRIST), "keys": f"joints = {['wrist', *BENDS]}"},
        {"urdf": NO_PALM},  # so the fingertips have to grip it
    ],
)
def test_a_start_is_found_that_holds_the_object(tripod, tmp_path, change):
    trimesh.creation.cylinder(0.03, 0.05, sections=6).export(tmp_path / "nut.stl")
    hand = with_start(load_hand(tripod(**change)))
    assert bool(hand.start.grip_rad) == (change.get("urdf") == NO_PALM)
    with HandPlant(hand, np.random.default_rng(99)) as plant:
        for _ in range(3):
            assert plant.start(None).audit["penetration_m"] < 0.002
            held = drive(plant, 0, 10, hand.limits.max_torque_n_m)
            assert held.position == pytest.approx(hand.home, abs=0.012)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            {"toml": ("diameter_m = 0.06", "diameter_m = 0.3"), "keys": ON_THE_PALM},
            "300 by 300 by 60 mm .* too large",
        ),
        (
            {"toml": ("0.08", "5.0\n[limits]\nmax_torque_n_m = 0.1"), "keys": ON_THE_PALM},
            "too heavy",
        ),
        ({"urdf": NO_PALM, "keys": "friction = 0.0"}, "falls or tips over"),
        ({"urdf": ('upper="0.4"', 'upper="-0.9"', 'upper="2.3"', 'upper="0.4"')}, "fingers reach"),
    ],
)
def test_an_object_that_cannot_be_held_is_refused_with_the_cause(tripod, change, cause):
    with pytest.raises(BadInput, match=f"cannot hold its cylinder .*{cause}"):
        with_start(load_hand(tripod(**change)))


def test_a_mimic_joint_follows_its_driver(tripod):
    joint = '<joint name="a_bend" type="revolute">'
    mimic = f'{joint}<mimic joint="a_knuckle" multiplier="-1" offset="0.5"/>'
    with HandPlant(load_hand(tripod(urdf=(joint, mimic))), np.random.default_rng(0)) as plant:
        plant.start(None)
        drive(plant, [0, -1, *[0] * 6], 4)
        knuckle = drive(plant, 0, 3).angles[1]
        bend = pybullet.getJointState(*plant.world.body.places[2], plant.world.client)[0]
    assert knuckle < -0.5
    assert bend == pytest.approx(0.5 - knuckle, abs=0.02)


def test_the_picture_shows_the_hand_in_one_piece_and_which_side_is_up(plant):
    seen, camera = plant.start(None).measured, Camera(HAND)
    upright = camera.picture(seen)
    assert ndimage.label(upright.min(axis=2) < 250)[1] == 1
    seen[AT.orientation] = 1, 0, 0, 0
    yellow = [(p[..., 1] > 170) & (p[..., 2] < 80) for p in (upright, camera.picture(seen))]
    assert yellow[0].sum() > 1000 > 10 > yellow[1].sum()
