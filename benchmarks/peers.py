"""Other libraries' learners, each as a process of its own.

    python peers.py DQN|PPO|RLtools (cart-pole SEED | swingup SECONDS)

They are given our way of stopping: a validation on 64 episodes at even steps, an end once its mean
is three standard errors above the threshold, and the best checkpoint kept. Stable-Baselines3 has
the RL Zoo's settings for CartPole-v1. On our environment, which needs a longer horizon, PPO has
its library's defaults instead, and DQN a discount and a replay like ours.
"""

import copy
import itertools
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

Act = Callable[[np.ndarray], np.ndarray]


ZOO_DQN = {
    "learning_rate": 2.3e-3,
    "batch_size": 64,
    "buffer_size": 100_000,
    "learning_starts": 1000,
    "gamma": 0.99,
    "target_update_interval": 10,
    "train_freq": 256,
    "gradient_steps": 128,
    "exploration_fraction": 0.16,
    "exploration_final_eps": 0.04,
    "policy_kwargs": {"net_arch": [256, 256]},
}


ZOO_PPO = {
    "n_steps": 32,
    "batch_size": 256,
    "gae_lambda": 0.8,
    "gamma": 0.98,
    "n_epochs": 20,
    "learning_rate": lambda remaining: 1e-3 * remaining,
    "clip_range": lambda remaining: 0.2 * remaining,
}


RLTOOLS_PPO = {  # the quickest that we found for CartPole-v1
    "N_ENVIRONMENTS": 8,
    "ON_POLICY_RUNNER_STEPS_PER_ENV": 128,
    "N_EPOCHS": 4,
    "BATCH_SIZE": 128,
    "GAMMA": 0.98,
    "LAMBDA": 0.9,
    "ACTION_ENTROPY_COEFFICIENT": 0,
    "OPTIMIZER_ALPHA": 2e-3,
    "TOTAL_STEP_LIMIT": 400_000,
}


CHECK_EVERY = 8192  # steps


def score(act: Act, envs: gymnasium.vector.VectorEnv, seed: int = 10**6) -> dict[str, float]:
    seen, _ = envs.reset(seed=seed)
    playing, earned, successes = np.ones(envs.num_envs, bool), np.zeros(envs.num_envs), 0
    while playing.any():
        seen, reward, failed, over, info = envs.step(act(seen))
        earned += reward * playing
        # A trip is a truncation too, so ours say which episodes succeeded.
        successes += int((playing & info.get("is_success", over & ~failed)).sum())
        playing &= ~(failed | over)
    return {"mean_return": float(earned.mean()), "sd": float(earned.std()), "successes": successes}


def is_solved(act: Act) -> bool:
    found = score(act, gymnasium.make_vec("CartPole-v1", 64), seed=0)
    return found["mean_return"] - 3 * found["sd"] / 8 >= 475


def greedy(model: Any) -> Act:
    return lambda seen: model.predict(seen, deterministic=True)[0]


def baselines(name: str, seed: int) -> Act:
    from stable_baselines3 import DQN, PPO
    from stable_baselines3.common.env_util import make_vec_env

    if name == "DQN":
        model, steps = DQN("MlpPolicy", "CartPole-v1", seed=seed, **ZOO_DQN), 50_000
    else:
        model, steps = (
            PPO("MlpPolicy", make_vec_env("CartPole-v1", 8), seed=seed, **ZOO_PPO),
            100_000,
        )
    act = greedy(model)
    model.learn(steps, lambda *_: bool(model.num_timesteps % CHECK_EVERY) or not is_solved(act))
    return act


class Pushed(gymnasium.ActionWrapper):
    """RLtools has only continuous actions."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self.action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def action(self, action: Any) -> int:
        return int(action[0] > 0)


def rltools(seed: int) -> Act:
    from rltools import PPO

    seeds = itertools.count(1000 * seed)

    def make() -> gymnasium.Env:
        env = Pushed(gymnasium.make("CartPole-v1"))
        env.reset(seed=next(seeds))
        return env

    def act(seen: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(seen)  # it ignores strides
        return np.array([state.action(row)[0] > 0 for row in rows], int)

    state = PPO(make, enable_evaluation=False, **RLTOOLS_PPO).State(seed)
    for steps in itertools.count(1024, 1024):
        if state.step() or (steps % CHECK_EVERY == 0 and is_solved(act)):
            break
    return act


def on_swingup(name: str, seconds: float) -> Act:
    from stable_baselines3 import DQN, PPO
    from stable_baselines3.common.env_util import make_vec_env

    import polebox  # noqa: F401

    envs, endless = (
        make_vec_env(lambda: gymnasium.make("polebox/Swingup-v0", practice=True), 16),
        10**9,
    )
    if name == "DQN":
        model = DQN(
            "MlpPolicy", envs, 1e-3, 500_000, batch_size=128, n_steps=5, seed=0,
            target_update_interval=6400, exploration_fraction=300_000 / endless,
        )  # fmt: skip
    else:
        model = PPO("MlpPolicy", envs, n_steps=256, batch_size=256, seed=0)
    end_s, kept = time.monotonic() + seconds, []

    def keep() -> None:
        found = score(greedy(model), gymnasium.make_vec("polebox/Swingup-v0", 64), seed=0)
        kept.append(
            (found["successes"], found["mean_return"], copy.deepcopy(model.policy.state_dict()))
        )

    def go_on(*_: object) -> bool:
        if model.num_timesteps % 64_000 == 0:
            keep()
        return time.monotonic() < end_s and not (kept and kept[-1][0] == 64)

    model.learn(endless, go_on)
    keep()
    model.policy.load_state_dict(max(kept, key=lambda each: each[:2])[2])
    return greedy(model)


if __name__ == "__main__":
    name, task, number = sys.argv[1:]
    if name != "RLtools":
        import torch

        torch.set_num_threads(1)  # quicker than two, for networks of this size
    if task == "swingup":
        act, environment = on_swingup(name, float(number)), "polebox/Swingup-v0"
    else:
        act = rltools(int(number)) if name == "RLtools" else baselines(name, int(number))
        environment = "CartPole-v1"
    trained_s = time.perf_counter()
    found = score(act, gymnasium.make_vec(environment, 100))
    print(json.dumps(found | {"scoring_s": time.perf_counter() - trained_s}))
