import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from polebox import load_policy
from polebox.lab.evaluate import evaluate
from polebox.lab.lookup import find_problem
from polebox.lab.training.trainer import Training

QUICK = {
    "steps": 6000,
    "check_every": 3000,
    "validation": 20,
    "epsilon_steps": 2000,
    "warm_up": 200,
    "batch": 32,
    "rate": 3e-3,
    "target_lag": 20,
    "replay": 4000,
}


class Drift(gymnasium.Env):
    """A dot drifts left or right. Naming its way pays, and no single frame shows that."""

    observation_space, action_space = spaces.Box(0, 255, (8, 12, 3), np.uint8), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.way = self.np_random.integers([12, 2])
        return self.picture(), {}

    def step(self, action):
        self.x += 2 * self.way - 1
        return self.picture(), float(action == self.way), False, False, {}

    def picture(self):
        picture = np.full((8, 12, 3), 40, np.uint8)
        picture[3:5, self.x % 12, 1] = 255
        return picture


@pytest.fixture
def problem(monkeypatch):
    monkeypatch.setitem(
        gymnasium.registry, "Drift-v0", EnvSpec("Drift-v0", Drift, max_episode_steps=10)
    )
    return find_problem("gym:Drift-v0")


def test_a_network_learns_from_pixels_across_an_interruption(problem, tmp_path):
    first, second = (
        Training(problem, "dqn", settings=QUICK | {"discount": 0.5}, checkpoint=tmp_path / "resume")
        for _ in range(2)
    )
    first.run(lambda _: first.interrupt())
    assert second.resume()
    assert second.progress.steps == 3000
    second.run().save(tmp_path / "policy")
    assert (
        evaluate(load_policy(tmp_path / "policy"), problem, episodes=20).mean_return >= 9
    )  # chance is 5


def test_a_format_1_policy_takes_the_environments_own_pictures(data):
    policy, env = load_policy(data / "drift-dqn-1.safetensors"), Drift()
    for seed in range(8):
        policy.reset()
        policy.act(env.reset(seed=seed)[0])
        assert policy.act(env.step(0)[0]) == env.way


def test_pong_is_seen_as_pixels_and_played_to_its_end():
    pytest.importorskip("ale_py")
    problem = find_problem("gym:ALE/Pong-v5")
    assert problem.spec.measured[0].shape == (210, 160, 3)
    policy = Training(problem, "dqn", settings={"steps": 2, "lanes": 1, "validation": 1}).run()
    assert policy.origin.curve[0].mean_return <= -19
