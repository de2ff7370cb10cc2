"""Train Stable-Baselines3's PPO on polebox's balance task: python train_stable_baselines3.py

With a port as `on`, the same model drives a real rig, with the guard in the way.
Do not train PPO there: its updates outlast the command timeout.
"""

import sys

import gymnasium
import torch
from stable_baselines3 import PPO

import polebox


def main(steps: int = 60_000) -> float:
    torch.set_num_threads(1)  # quicker than more, for so small a network
    practice = gymnasium.make("polebox/Balance-v0", practice=True)
    model = PPO("MlpPolicy", practice, n_steps=1024, learning_rate=1e-3, seed=0).learn(steps)

    run = polebox.deploy(polebox.ModelPolicy(model, "balance"), on="pybullet", task="balance")
    print(run)
    return run.seconds


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
