"""Finds the Problem that a TASK, or a policy, names."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ..controller.errors import BadInput
from ..controller.hand.file import DEFAULT_HAND, Hand, load_hand
from ..controller.hand.file import SHIPPED as HANDS
from ..controller.maze.file import DEFAULT_MAZE, Maze, load_maze
from ..controller.maze.file import SHIPPED as MAZES
from ..controller.pendulum.rig import Rig
from ..controller.pendulum.rig_file import DEFAULT_RIG, load_rig
from ..controller.pendulum.rig_file import SHIPPED as RIGS
from ..policies.file import TrainedPolicy
from .hand.problems import KINDS as HAND_TASKS
from .hand.problems import HandProblem
from .maze.problem import GridProblem
from .pendulum.emulation import EMULATED
from .pendulum.problems import Balance, Classic, RigProblem, Swingup
from .problem import Problem

ON_A_RIG: dict[str, Callable[[Rig], Problem]] = {"balance": Balance, "swingup": Swingup}
TASKS = ("classic", *ON_A_RIG, *HAND_TASKS, "grid", "gym:ID")

Apparatus = Rig | Hand | Maze | str | Path | None
T = TypeVar("T")
_SHIPPED: dict[str, Callable[[str | Path], Apparatus]] = {
    **dict.fromkeys(RIGS, load_rig),
    **dict.fromkeys(HANDS, load_hand),
    **dict.fromkeys(MAZES, load_maze),
}


def find_problem(task: str, rig: Apparatus = None) -> Problem:
    """`rig` is a Rig, Hand or Maze, its file or a shipped one's name; None for the default."""
    if task in ON_A_RIG:
        return ON_A_RIG[task](_described(task, rig or DEFAULT_RIG, Rig, load_rig))
    if task in HAND_TASKS:
        return HandProblem(task, _described(task, rig or DEFAULT_HAND, Hand, load_hand))
    if task == "grid":
        return GridProblem(_described(task, rig or DEFAULT_MAZE, Maze, load_maze))
    if task != "classic" and not task.startswith("gym:"):
        raise BadInput(f"no task {task!r}. The tasks are {', '.join(TASKS)}.")
    if rig:
        raise BadInput(f"the {task} task has a plant of its own, and cannot be set on a rig.")
    if task == "classic":
        return Classic()
    from .gym.problem import GymProblem

    return GymProblem(task)


def _described(task: str, source: Apparatus, kind: type[T], load: Callable[[str | Path], T]) -> T:
    if isinstance(source, str | Path):
        if str(source) not in _SHIPPED:
            return load(source)
        source = _SHIPPED[str(source)](source)
    if not isinstance(source, kind):
        theirs, ours = (each.__name__.lower() for each in (type(source), kind))
        raise BadInput(f"the {task} task is set on a {ours}, and cannot be set on a {theirs}.")
    return source


def problem_of(policy: TrainedPolicy, rig: Apparatus = None) -> Problem:
    """The policy's task, on the rig that it was trained for or on another that fits it."""
    problem = find_problem(policy.origin.task, rig or policy.origin.rig)
    policy.spec.require(problem.spec)
    return problem


def is_port(on: str) -> bool:
    """Whether this is a path, a pyserial URL or a Windows port, and not a plant's name."""
    return bool(re.search(r"[/\\]|^COM\d+$", on, re.IGNORECASE)) or Path(on).is_char_device()


def choose_plant(problem: Problem, on: str | None, choices: tuple[str, ...]) -> str:
    if on and (is_port(on) or on in EMULATED) and not isinstance(problem, RigProblem):
        raise BadInput(
            f"{on} leads to a cart-pole rig, but the {problem.name} task is for a "
            f"{problem.spec.kind} plant. Use --on {choices[0]}."
        )
    if on is not None and on not in choices:
        raise BadInput(
            f"{on!r} is no plant for this command and the {problem.name} task. "
            f"The simulated ones are {', '.join(choices)}."
        )
    return on or choices[0]
