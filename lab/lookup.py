"""Finds the Problem, the policy or the controller that a call names."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from ..controller.description import Source
from ..controller.errors import BadInput
from ..controller.interfaces import Policy, Spec
from ..policies.file import SHIPPED, TrainedPolicy, load_policy
from ..policies.policy import Controller
from .problem import UNSAVED, Problem
from .registry import FAMILIES, PROBLEMS, TASKS, resolve
from .user_code import is_reference, load_named

Named = str | Path | Problem | type[Problem]  # a task
Arguments = Mapping[str, Any] | None


def find_problem(task: Named, rig: Source = None, arguments: Arguments = None) -> Problem:
    """`rig` is a Description, its file or a shipped one's name; None for the default."""
    for name, value in (arguments or {}).items():
        if UNSAVED in repr(value):
            raise BadInput(f"the task's argument {name} could not be saved. Give it again.")
    if isinstance(task, str | Path):
        task = str(task)
        prefix, _, rest = task.partition(":")
        if task in PROBLEMS:
            return find_problem(resolve(PROBLEMS[task]), rig, arguments)
        if prefix in FAMILIES and rest:
            _refuse_rig(task, rig)
            family: Problem = resolve(FAMILIES[prefix])(rest, **arguments or {})
            return family
        if not is_reference(task):
            raise BadInput(f"no task {task!r}. The tasks are {', '.join(TASKS)}.")
        problem = find_problem(_require_problem(load_named(task), task), rig, arguments)
        problem.name = Path(task).name
        return problem
    if isinstance(_require_problem(task, repr(task)), type):
        return _made(cast(type[Problem], task), rig, arguments or {})
    assert isinstance(task, Problem)
    if not task.description:
        _refuse_rig(task.name, rig)
    if not (rig or arguments):
        return task
    return task.remade(
        task.description.of(rig or task.rig) if task.description else None, **arguments or {}
    )


def _require_problem(found: Any, name: str) -> Problem | type[Problem]:
    if isinstance(found, Problem) or (isinstance(found, type) and issubclass(found, Problem)):
        return found
    raise BadInput(f"{name} is no task: it must be a subclass of polebox.Problem.")


def _refuse_rig(task: str, rig: Source) -> None:
    if rig:
        raise BadInput(f"the {task} task has a plant of its own, and cannot be set on a rig.")


def _made(kind: type[Problem], rig: Source, arguments: Mapping[str, Any]) -> Problem:
    if inspect.isabstract(kind):
        raise BadInput(f"{kind.name} lacks {' and '.join(sorted(kind.__abstractmethods__))}.")
    if not kind.description:
        _refuse_rig(kind.name, rig)
    given = [kind.description.of(rig)] if kind.description else []
    try:
        inspect.signature(kind).bind(*given, **arguments)
    except TypeError as error:
        raise BadInput(f"cannot make the task {kind.name}: {error}.") from error
    problem = kind(*given, **arguments)
    if not isinstance(getattr(problem, "spec", None), Spec):
        raise BadInput(f"{kind.name} lacks a spec: the Spec of its plant.")
    return problem


def stored_problem(name: str, rig: Source, arguments: Arguments = None) -> Problem:
    """The task that a file names. A file cannot have code imported: only its user can."""
    prefix, _, rest = name.partition(":")
    if prefix in FAMILIES and rest:
        with suppress(LookupError):
            known = resolve(FAMILIES[prefix]).without_code(rest)
            return find_problem(f"{prefix}:{known}", rig, arguments)
    elif name in PROBLEMS:
        return find_problem(name, rig, arguments)
    raise BadInput(
        f"this is for {name}, a task of your own. polebox imports no code because a file names "
        f"it, so give --task {name if ':' in name else 'FILE.py:' + name}."
    )


def problem_like(
    about: Mapping[str, Any], task: Named, rig: Source, arguments: Arguments
) -> Problem:
    """A task on the rig of a policy or recording; if it is theirs, with their arguments too."""
    if isinstance(task, Problem):
        return find_problem(task, rig, arguments)
    names = (
        (task.name, task.__name__) if isinstance(task, type) else (str(task).rpartition(":")[2],)
    )
    is_theirs = str(about.get("task")).rpartition(":")[2] in names
    stored = about.get("arguments", {}) if is_theirs else {}
    return find_problem(task, rig or about.get("rig"), {**stored, **(arguments or {})})


def problem_of(
    policy: TrainedPolicy,
    rig: Source = None,
    task: Named | None = None,
    arguments: Arguments = None,
) -> Problem:
    """The policy's task or another, on the rig that it was trained for or on another that fits."""
    origin = policy.origin
    if task is None:
        task = getattr(policy, "problem", None)  # one that was trained in this process knows it
    if task is None:
        problem = stored_problem(
            origin.task, rig or origin.rig, {**origin.arguments, **(arguments or {})}
        )
    else:
        problem = problem_like(dict(origin), task, rig, arguments)
    policy.for_rig(problem.rig).spec.require(problem.spec)
    return problem


def find_policy(policy: TrainedPolicy | str | Path) -> TrainedPolicy:
    if str(policy).endswith(".py"):
        raise BadInput(f"name what is wanted of that file, as in {policy}:NAME.")
    return policy if isinstance(policy, TrainedPolicy) else load_policy(policy)


def name_of(policy: Any) -> str:
    """Of whatever `find_pair` takes."""
    if isinstance(policy, str | Path):
        return Path(policy).name
    if isinstance(policy, TrainedPolicy):
        return f"{policy.origin.agent} for {policy.origin.task}"
    return str(getattr(policy, "__name__", type(policy).__name__))


def find_pair(
    policy: Any, task: Named | None, rig: Source, arguments: Arguments
) -> tuple[Policy, Problem]:
    """What is to drive, and what it is to do.

    A user's controller is FILE.py:NAME, or what that would name: something to call with the rig.
    An object that has `act` is taken as it is.
    """
    if isinstance(policy, TrainedPolicy | str | Path) and not is_reference(policy):
        for_rig = f"{policy}-{rig}"  # a task may have a shipped policy for each shipped rig
        is_named = isinstance(policy, str | Path) and not Path(policy).is_file()
        trained = find_policy(for_rig if is_named and for_rig in SHIPPED else policy)
        problem = problem_of(trained, rig, task, arguments)
        trained = trained.for_rig(problem.rig)
        return Controller(problem.spec, lambda: trained), problem
    if task is None:
        raise BadInput("a controller of your own needs a task to do, such as --task balance.")
    problem = find_problem(task, rig, arguments)
    theirs = load_named(str(policy)) if is_reference(policy) else policy
    if hasattr(theirs, "act") and not isinstance(theirs, type):
        controller = Controller(problem.spec, lambda: theirs)
    else:
        controller = Controller(problem.spec, partial(_controller, theirs, problem))
    replace(controller.spec, setpoint=problem.spec.setpoint).require(problem.spec)
    return controller, problem


def find_pair_on_board(
    policy: Any, task: Named | None, rig: Source, arguments: Arguments
) -> tuple[Policy, Problem]:
    if not isinstance(policy, TrainedPolicy | str | Path) or is_reference(policy):
        raise BadInput("a board runs a policy file, and not a controller written in Python.")
    trained = find_policy(policy)
    return problem_of(trained, rig, task, arguments).on_board(trained)


def _controller(make: Any, problem: Problem) -> Any:
    try:
        wants_spec = "spec" in inspect.signature(make).parameters
        return make(problem.rig, spec=problem.spec) if wants_spec else make(problem.rig)
    except (AttributeError, TypeError, ValueError) as error:
        raise BadInput(
            f"{getattr(make, '__name__', make)} has to take the rig, and give a controller. "
            f"It raised {type(error).__name__}: {error}"
        ) from error
