import numpy as np
import pytest

from polebox.controller.hand.file import load_hand
from polebox.controller.hand.sensing import Reading
from polebox.lab.contract import PlantContract
from polebox.sim.engine import pybullet
from polebox.sim.hand.plant import HandPlant

HAND = load_hand()


@pytest.fixture
def plant():
    with HandPlant(HAND, np.random.default_rng(0)) as plant:
        yield plant


class TestHandPlant(PlantContract):
    pass


def drive(plant, speeds, steps, torque=0.08):
    for _ in range(steps):
        plant.submit(np.array([*np.resize(speeds, 12), torque]))
        sample = plant.collect()
    return Reading.of(sample.measured)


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
        states = pybullet.getJointStates(plant._body, range(12), plant._client)
        return max(abs(state[3]) for state in states)

    assert [squeezed(0.05), squeezed(9)] == pytest.approx([0.05, HAND.motors.stall_torque_n_m])


def test_the_skeleton_is_pybullets(plant):
    plant.start(None)
    _, knee, tip = HAND.skeleton(drive(plant, [1, -0.5, -1], 3).angles[:3])
    middle = pybullet.getLinkState(plant._body, 2, physicsClientId=plant._client)[0]
    assert middle == pytest.approx((knee + tip) / 2, abs=1e-3)


def test_cubes_vary_by_the_spread_and_sensors_are_noisy(plant):
    cubes = []
    for _ in range(60):
        plant.start(None)
        mass, friction = pybullet.getDynamicsInfo(plant._cube, -1, plant._client)[:2]
        edge = pybullet.getCollisionShapeData(plant._cube, -1, plant._client)[0][3][0]
        cubes.append([mass / 0.08, friction, edge / 0.06])
    assert np.ptp(cubes, axis=0) == pytest.approx([0.4, 0.4, 0.1], rel=0.15)
    heights = [drive(plant, 0, 1).position[2] for _ in range(60)]
    assert np.std(heights[5:]) == pytest.approx(HAND.noise.position_m, rel=0.3)


def test_latency_delays_a_command(hand_file):
    def moved(latency):
        hand = load_hand(hand_file("latency_s = 0.008", f"latency_s = {latency}"))
        with HandPlant(hand, np.random.default_rng(0), varied=False) as plant:
            before = Reading.of(plant.start(None).measured)
            return before.angles[2] - drive(plant, [0, 0, -3], 1).angles[2]

    assert [moved(0.0), moved(0.05)] == pytest.approx(
        [0.3 * (1 - (1 - 25 / 120) ** n) for n in (12, 6)], abs=0.015
    )
