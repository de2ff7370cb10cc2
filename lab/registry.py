"""Every task and every agent, a row each. A row's module is imported when it is first wanted."""

from pkgutil import resolve_name
from typing import Any

PROBLEMS = {
    "classic": "pendulum.problems:Classic",
    "balance": "pendulum.problems:Balance",
    "swingup": "pendulum.problems:Swingup",
    "hand-slide": "hand.problems:Slide",
    "hand-turn": "hand.problems:Turn",
    "hand-pivot": "hand.problems:Pivot",
    "hand-orient": "hand.problems:Orient",
    "hand-spin": "hand.problems:Spin",
    "hand-gait": "hand.problems:Gait",
    "grid": "maze.problem:Grid",
}
# Those that go by PREFIX:NAME. Each is made from its name.
FAMILIES = {"gym": "gym.problem:GymProblem"}
# Each is a function from a Problem to a Recipe.
AGENTS = {
    "boxes": "agents.tabular:boxes_recipe",
    "q": "agents.tabular:q_recipe",
    "q-lambda": "agents.q_lambda:recipe",
    "dqn": "agents.dqn:recipe",
    "lqr": "pendulum.recipes:lqr_recipe",
    "actor-critic": "agents.tabular:actor_critic_recipe",
    "model-based": "agents.tabular:model_based_recipe",
}
TASKS = (*PROBLEMS, *(f"{prefix}:ID" for prefix in FAMILIES), "FILE.py:NAME")


def resolve(row: str) -> Any:
    return resolve_name(f"polebox.lab.{row}")


def register_environments(gymnasium: Any) -> None:
    module = "polebox.lab.gym_env"
    entries = {"entry_point": f"{module}:PoleboxEnv", "vector_entry_point": f"{module}:make_vector"}
    for task in PROBLEMS:
        name = task.title().replace("-", "")
        gymnasium.register(f"polebox/{name}-v0", kwargs={"task": task}, **entries)
    gymnasium.register("polebox/Custom-v0", **entries)
