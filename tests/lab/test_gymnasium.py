import runpy
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

import polebox
from polebox import BadInput, load_policy
from polebox.lab.evaluate import evaluate
from polebox.lab.lookup import find_problem
from polebox.lab.problem import Purpose
from polebox.lab.training.trainer import Training

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.filterwarnings("ignore:.*render")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Classic", {}),
        ("Balance", {"on": "virtual"}),
        ("Balance", {"continuous": True, "rig": "short-track"}),
        ("Swingup", {"on": "pybullet"}),
        ("Swingup", {"practice": True, "render_mode": "rgb_array"}),
        ("Grid", {"render_mode": "rgb_array"}),
        ("Custom", {"task": f"{EXAMPLES}/follow_setpoint.py:Follow"}),
    ],
)
def test_our_tasks_pass_check_env(name, options):
    with gymnasium.make(f"polebox/{name}-v0", **options) as env:
        check_env(env.unwrapped)


def test_the_guard_is_in_the_way_of_an_environment():
    with gymnasium.make("polebox/Swingup-v0", continuous=True) as env:
        env.reset(seed=0)
        assert not any(env.step([1.0])[2] for _ in range(200))
        *_, terminated, truncated, info = env.step([np.nan])
        assert (terminated, truncated, info["outcome"]) == (False, True, "tripped")
        with pytest.raises(RuntimeError, match="over"):
            env.step([1.0])


def test_a_negative_action_is_no_full_drive():
    with gymnasium.make("polebox/Balance-v0") as env:
        env.reset(seed=0)
        with pytest.raises(ValueError, match="not in Discrete"):
            env.step(-1)


def test_stable_baselines3_learns_on_our_environment():
    example = runpy.run_path(EXAMPLES / "train_stable_baselines3.py")
    assert example["main"](12_000) > 2  # a random policy holds it for half a second


def play(policy, name, seed):
    env, earned, over = gymnasium.make(name), 0, False
    seen, _ = env.reset(seed=seed)
    policy.reset()
    while not over:
        seen, reward, terminated, truncated, _ = env.step(policy.act(seen))
        earned, over = earned + reward, terminated or truncated
    return earned


@pytest.mark.parametrize("agent", ["q-lambda", "dqn"])
def test_a_network_solves_cart_pole_and_takes_the_environments_own_values(agent):
    training = Training(find_problem("gym:CartPole-v1"), agent)
    policy = training.run()
    assert training.reached
    assert np.mean([play(policy, "CartPole-v1", seed) for seed in range(20)]) >= 475
    assert evaluate(policy, training.problem, episodes=10).mean_return >= 475


@pytest.mark.parametrize(
    ("name", "agent", "steps", "least"),
    [
        ("CliffWalking-v1", "q", 30_000, -20),
        ("Blackjack-v1", "dqn", 16_000, -0.2),
        ("CartPole-v1", "boxes", 30_000, 60),
    ],
)
def test_other_spaces_and_agents_learn(name, agent, steps, least):
    settings = {"steps": steps, "validation": 10}
    policy = Training(find_problem(f"gym:{name}"), agent, settings=settings).run()
    assert (
        np.mean([play(policy, name, seed) for seed in range(200 if agent == "dqn" else 5)]) > least
    )


def test_a_format_1_gym_policy_opens_whole(data):
    policy = load_policy(data / "frozenlake-q-1.safetensors")
    assert np.mean([play(policy, "FrozenLake-v1", seed) for seed in range(100)]) > 0.6


class Worded(gymnasium.Env):
    observation_space, action_space = spaces.Text(5), spaces.Discrete(2)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Worded-v0", "observation space Text"),
        ("Nope-v0", "Nope"),
    ],
)
def test_an_unsupported_environment_is_refused_by_name(name, message, monkeypatch):
    monkeypatch.setitem(
        gymnasium.registry, "Worded-v0", gymnasium.envs.registration.EnvSpec("Worded-v0", Worded)
    )
    with pytest.raises(BadInput, match=message):
        find_problem(f"gym:{name}")


def test_a_peers_trip_is_no_success():
    import peers

    envs = gymnasium.make_vec("polebox/Swingup-v0", 2, continuous=True)
    assert peers.score(lambda seen: np.full((2, 1), np.nan), envs)["successes"] == 0


def test_practice_that_runs_out_of_time_with_the_pole_down_is_truncated():
    with gymnasium.make("polebox/Swingup-v0", practice=True, continuous=True) as env:
        env.reset(seed=0)
        while not any((step := env.step([0.0]))[2:4]):
            pass
    assert (step[2], step[3], step[4]["is_success"]) == (False, True, False)


@pytest.fixture(scope="module")
def lines(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(data)
        yield "gym:environments:{}-v0".format


VIEWS = "Plain", "Start", "Dict", "MultiDiscrete", "MultiBinary", "Mixed", "Pascal"
LEVERS = "TwoButtons", "Switches", "Lever", "Levers", "Panel"


@pytest.mark.parametrize(
    ("name", "agent"),
    [
        *((n, "q") for n in VIEWS + LEVERS),
        *((n, "q-lambda") for n in ("Pascal", "Matrix", "Levers")),
        ("Pascal", "dqn"),
    ],
)
def test_however_an_environment_is_described_it_is_learned(lines, name, agent, tmp_path):
    steps = 3000 if agent == "q" else 20_480
    polebox.train(lines(name), agent, set={"steps": steps, "validation": 5}).save(tmp_path / "p")
    policy = load_policy(tmp_path / "p")
    assert np.mean([play(policy, f"{name}-v0", seed) for seed in range(30)]) > -2.4
    assert polebox.evaluate(policy, episodes=10).successes == 10


def test_an_environments_arguments_stay_with_its_policy(cli):
    settings = "--set=steps=20000", "--set=validation=5"
    trained = cli(
        "train",
        "gym:FrozenLake-v1",
        "--arg=is_slippery=false",
        "--out=p",
        *settings,
        "--json",
    )
    assert trained.json["agent"] == "q"
    assert load_policy("p").origin.arguments == {"is_slippery": False}
    assert cli("eval", "p", "--episodes=5", "--json").json["mean_return"] == 1
    assert (
        cli("eval", "p", "--episodes=50", "--arg=is_slippery=True", "--json").json["mean_return"]
        < 1
    )
    assert "slipery" in cli("eval", "p", "--arg=slipery=1").err


def test_an_environment_records_draws_and_gives_its_readings(tmp_path):
    with gymnasium.make(
        "polebox/Balance-v0", record=tmp_path / "run.csv", render_mode="rgb_array"
    ) as env:
        for seed in range(2):
            env.reset(seed=seed)
            first = env.render()
            while not (step := env.step(0))[2]:
                pass
        assert (first.shape, np.array_equal(first, env.render())) == ((320, 480, 3), False)
    second = polebox.load_recording(tmp_path / "run.1.csv")
    assert polebox.load_recording(tmp_path / "run.csv").about["outcome"] == "failed"
    for name in "x_m", "theta_rad":
        assert step[4][name] == pytest.approx(second.columns[name][-1], abs=1e-6)


def test_a_hands_late_goal_is_the_same_truncation_for_gymnasium_and_for_our_learners():
    with gymnasium.make("polebox/HandSlide-v0", continuous=True) as env:
        env.reset(seed=0)
        while not any((step := env.step(np.zeros(13)))[2:4]):
            pass
    rollouts = find_problem("hand-slide").rollouts(
        "pybullet", Purpose.VALIDATION, np.random.default_rng(0), 1
    )
    while not (ours := rollouts.step(np.zeros((1, 13)))).done[0]:
        pass
    rollouts.close()
    assert "not reached" in step[4]["reason"]
    assert (step[2], step[3], ours.terminated[0], ours.invalid[0]) == (False, True, False, False)


def test_a_model_for_another_environment_is_refused():
    model = SimpleNamespace(
        observation_space=gymnasium.make("polebox/Swingup-v0").observation_space
    )
    with pytest.raises(BadInput, match="observation_space"):
        polebox.ModelPolicy(model, "balance")


def test_a_sparse_reward_is_found():
    policy = polebox.train("gym:MountainCar-v0", set={"threshold": -150})
    assert np.mean([play(policy, "MountainCar-v0", seed) for seed in range(10)]) > -150


def test_training_stops_once_it_is_clearly_past_the_threshold():
    policy = polebox.train(
        "gym:FrozenLake-v1", set={"threshold": 0.3, "check_every": 20_000, "validation": 100}
    )
    assert (policy.training.ok, policy.training.data["steps"] <= 60_000) == (True, True)


@pytest.mark.parametrize("task", ["Balance", "Swingup"])
def test_a_compiled_environment_is_the_one_in_the_loop(task, tmp_path):
    options = {"rig": "short-track", "practice": True, "continuous": True}
    quick, looped = (
        gymnasium.make(f"polebox/{task}-v0", **options, record=r)
        for r in (None, tmp_path / "r.csv")
    )
    for seed in range(3):
        assert np.allclose(quick.reset(seed=seed)[0], looped.reset(seed=seed)[0])
        for action in np.random.default_rng(seed).uniform(-1.2, 1.2, (1000, 1)):
            (seen, *ours), (again, *theirs) = quick.step(action), looped.step(action)
            assert np.allclose(seen, again, atol=1e-5)
            assert (ours[:3], ours[3]) == (pytest.approx(theirs[:3]), pytest.approx(theirs[3]))
            if any(ours[1:3]):
                break
        assert "outcome" in ours[3]


def test_the_vector_environment_ends_and_begins_episodes_as_gymnasium_expects():
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(
        gymnasium.make_vec("polebox/Balance-v0", 8)
    )
    assert not isinstance(envs.unwrapped, gymnasium.vector.SyncVectorEnv)
    first, _ = envs.reset(seed=0)
    assert (np.array_equal(first, envs.reset(seed=0)[0]), first in envs.observation_space) == (
        True,
        True,
    )
    was_over = np.zeros(8, bool)
    for _ in range(100):
        seen, rewards, terminated, truncated, info = envs.step(np.full(8, 4))
        assert np.array_equal(terminated, np.abs(info["theta_rad"]) > np.radians(12))
        assert np.array_equal(terminated, info.get("_outcome", np.zeros(8, bool)))
        assert not rewards[was_over].any()
        assert not seen[was_over][:, [1, 3, 4]].any()
        assert not truncated.any()
        was_over = terminated
    assert len(envs.return_queue) > 16
    with pytest.raises(ValueError, match="actions"):
        envs.step(np.full(8, -1))


def test_what_is_not_compiled_is_vectorised_too():
    envs = gymnasium.make_vec("polebox/Grid-v0", 2)
    assert envs.reset(seed=0)[0] in envs.observation_space
