"""The default settings of each agent for a Gymnasium environment, scaled by a random run."""

import numpy as np

from ...controller.errors import BadInput
from ...controller.interfaces import Floats, Spec
from ...policies import generic_encoding as generic_encoding
from ...policies.neural import dqn_settings
from ...policies.tabular import actor_critic, boxes, model_based, q
from ..pendulum.recipes import K, rewarded_actor_critic, unknown, unsuited, with_dqn, with_table
from ..problem import Recipe, ReturnBudget


def recipe(
    agent: str, spec: Spec, actions: Floats, seen: Floats, rewards: Floats, threshold: float | None
) -> Recipe:
    largest = float(np.abs(rewards).max()) or 1.0
    if spec.measured[0].shape:
        if agent != "dqn":
            raise unsuited(agent, "from images", "dqn")
        budget = ReturnBudget(500 * K, 50 * K, 500 * K, 4, threshold=threshold)
        return with_dqn(
            generic_encoding.contrast(spec, seen), actions, _for_images(largest), budget
        )
    if agent == "dqn":
        budget = ReturnBudget(900 * K, 8 * K, 300 * K, 64, enough=0.9, threshold=threshold)
        return with_dqn(generic_encoding.inputs(spec, seen), actions, _for_numbers(largest), budget)

    budget = ReturnBudget(420 * K, 60 * K, 420 * K, 1000, enough=0.9, threshold=threshold)
    usual = float(rewards.mean())
    match agent:
        case "q":
            table = q.Settings(discount=0.99, optimism=max(0.0, usual))
            return with_table(
                q.learner, generic_encoding.boxes(spec, seen, 2000), actions, table, budget
            )
        case "model-based":
            model = model_based.Settings(
                discount=0.99, optimism=max(0.0, usual), tolerance=1e-3 * largest, sweeps=1
            )
            return with_table(
                model_based.learner,
                generic_encoding.boxes(spec, seen, 2000),
                actions,
                model,
                budget,
            )
        case "actor-critic":
            pair = rewarded_actor_critic(0.99, max(largest, 10 * abs(usual)))
            return with_table(
                actor_critic.learner,
                generic_encoding.boxes(spec, seen, 2000),
                actions,
                pair,
                budget,
            )
        case "boxes":
            return with_table(
                boxes.learner,
                generic_encoding.boxes(spec, seen, 300),
                actions,
                boxes.Settings(),
                budget,
            )
        case "lqr":
            raise BadInput("lqr needs a cart-pole's model, and a Gymnasium environment gives none.")
    raise unknown(agent)


def _for_numbers(largest_reward: float) -> dqn_settings.Settings:
    return dqn_settings.Settings(
        lanes=64,
        discount=0.99,
        reward_scale=0.04 / largest_reward,
        rate=6e-3,
        batch=128,
        steps_per_update=32,
        target_lag=10,
        epsilon=0.1,
        epsilon_steps=10 * K,
        warm_up=K,
        replay=100 * K,
    )


def _for_images(largest_reward: float) -> dqn_settings.Settings:
    return dqn_settings.Settings(
        lanes=16,
        width=128,
        dueling=True,
        discount=0.98,
        n_step=5,
        reward_scale=1 / largest_reward,
        rate=7e-4,
        batch=64,
        steps_per_update=8,
        target_lag=100,
        priority=0.5,
        epsilon=0.02,
        epsilon_steps=60 * K,
        warm_up=5 * K,
        replay=200 * K,
    )
