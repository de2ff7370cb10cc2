"""Opens the plant that `--on` names."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from numpy.random import Generator

from ..controller.errors import BadInput
from ..controller.interfaces import Plant
from ..controller.pendulum.rig import Rig
from ..hardware.link import Link, SerialLink
from ..hardware.plant import SerialPlant
from ..hardware.protocol import Cue
from ..hardware.virtual.rig import Lockstep
from ..sim.paced import Paced
from .pendulum.bring_up.settle import HandsOff
from .pendulum.emulation import EMULATED, nominal_rig, require_emulated, served_port
from .pendulum.problems import RigProblem
from .problem import Problem, Purpose
from .registry import choose_plant, is_port


def _refuse(question: str) -> bool:
    return False


class Operator(NamedTuple):
    """Whoever stands at the rig. By default nobody does, and so no real rig moves."""

    tell: Callable[[str], None] = lambda _: None
    confirm: Callable[[str], bool] = _refuse


def require_consent(operator: Operator, on: str, question: str) -> None:
    if on not in EMULATED and not operator.confirm(question):
        raise BadInput(f"nothing moved: arming {on} was not confirmed. Answer y, or give --yes.")


@contextmanager
def open_plant(
    problem: Problem,
    on: str | None,
    purpose: Purpose,
    rng: Generator,
    operator: Operator = Operator(),  # noqa: B008
    gui: bool = False,
    imperfect: int | None = None,
) -> Iterator[Plant]:
    """An emulated rig is in real time for a run, and otherwise in lockstep."""
    if gui and on not in ("pybullet", *EMULATED):
        raise BadInput(f"--gui shows PyBullet, and {on} does not use it.")
    require_emulated(on, imperfect)
    with ExitStack() as stack:
        if not (isinstance(problem, RigProblem) and on and (is_port(on) or on in EMULATED)):
            on = choose_plant(problem, on, problem.evaluates_on)
            simulated = stack.enter_context(problem.plant(on, purpose, rng, gui))
            yield Paced(simulated) if gui else simulated
        elif on in EMULATED and purpose is not Purpose.RUN:
            yield stack.enter_context(problem.emulated(on, purpose, rng, imperfect))
        else:
            seed = int(rng.integers(2**32)) if on in EMULATED else 0
            link = stack.enter_context(open_link(problem.rig, on, imperfect, True, seed, gui))
            serial = stack.enter_context(_connected(link, on, problem.rig, problem.cue, operator))
            yield HandsOff(serial, operator.tell) if problem.cue is Cue.HANG else serial


@contextmanager
def open_link(
    emulated: Rig,
    on: str,
    imperfect: int | None = None,
    live: bool = False,
    seed: int = 0,
    gui: bool = False,
) -> Iterator[Link]:
    """To a port, or to an emulated rig: in real time if `live`, and otherwise in lockstep."""
    require_emulated(on, imperfect)
    if on not in EMULATED and not is_port(on):
        raise BadInput(f"{on!r} has no firmware. Give a serial port, or {' or '.join(EMULATED)}.")
    with ExitStack() as stack:
        if on in EMULATED and not live:
            link: Link = Lockstep(nominal_rig(emulated, on, seed, gui, imperfect))
        elif on in EMULATED:
            link = SerialLink(stack.enter_context(served_port(emulated, on, seed, gui, imperfect)))
        else:
            link = SerialLink(on)
        yield stack.enter_context(closing(link))


@contextmanager
def _connected(
    link: Link, on: str, rig: Rig, cue: Cue, operator: Operator
) -> Iterator[SerialPlant]:
    with SerialPlant(link, rig, cue, operator.tell) as plant:
        board = plant.device.identity.board
        require_consent(operator, on, f"Home and drive the {board} board on {on} as {rig.name!r}?")
        yield plant


@contextmanager
def open_rig(
    rig: Rig, on: str, operator: Operator, emulated: Rig | None = None, imperfect: int | None = None
) -> Iterator[SerialPlant]:
    """One rig with firmware, for its owner's chores: real, or emulated in lockstep.

    An emulated one is as the host believes it, unless `emulated` says otherwise.
    """
    with (
        open_link(emulated or rig, on, imperfect) as link,
        _connected(link, on, rig, Cue.NONE, operator) as plant,
    ):
        yield plant
