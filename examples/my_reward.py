"""A reward of your own: polebox train my_reward.py:Aside --out aside.safetensors"""

import polebox


class Aside(polebox.Balance):
    """Balance a third of the way towards one end, with little drive."""

    @staticmethod
    def reward(goal, state, duty, previous_duty, limited):
        off = state.x_m / goal.x_scale_m - 1 / 3
        return 1 - 2 * abs(off) - 10 * state.theta_rad**2 - 0.1 * abs(duty)
