"""A task of your own: a balancing cart that follows a moving setpoint.

polebox train follow_setpoint.py:Follow --out follow.safetensors
polebox run follow.safetensors --task follow_setpoint.py:Follow --on virtual --record run.csv
"""

import math
from dataclasses import replace

import numpy as np

import polebox
from polebox.controller.tasks import CartPoleTask

CYCLE_S = 20.0


class Following(CartPoleTask):
    def __init__(self, goal, reach_m, rng):
        super().__init__(goal)
        self.reach_m, self.rng = reach_m, rng

    def reset(self, sample):
        super().reset(sample)
        self.phase, self.errors_m = self.rng.uniform(0, math.tau), []

    def setpoint(self):
        return np.array([self.reach_m * math.sin(self.phase)])

    def judge(self, sample, limited):
        verdict = super().judge(sample, limited)  # which fails a pole that has fallen
        self.phase += math.tau * self.goal.period_s / CYCLE_S
        self.errors_m.append(abs(self.state.x_m - self.setpoint()[0]))
        if verdict.outcome == "failed":
            return verdict
        nearness = 1 - self.errors_m[-1] / (2 * self.reach_m)
        return verdict._replace(reward=nearness - 0.05 * abs(sample.applied[0]))

    def figures(self):
        return super().figures() | {"error_mm": 1000 * np.mean(self.errors_m or 0)}


class Follow(polebox.Balance):
    def __init__(self, rig):
        super().__init__(rig)
        self.reach_m = 0.5 * rig.travel_m
        target = polebox.Channel("target", "m", (-self.reach_m, self.reach_m))
        self.spec = replace(rig.spec, setpoint=(target,))  # a policy sees it after x and theta

    def task(self, seconds=None, rng=None):
        goal = self.goal._replace(until_s=seconds or CYCLE_S)
        return Following(goal, self.reach_m, np.random.default_rng(rng))
