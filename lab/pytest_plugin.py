"""Fixtures for testing a controller against a rig. pytest finds them once polebox is installed.

A test that uses them runs on `virtual` and on `avr`, in lockstep, or with `--rig-port` on a
physical rig.
"""

from collections.abc import Iterator
from contextlib import closing
from typing import cast

import pytest

from ..controller.errors import BadInput
from ..controller.pendulum.rig import Rig
from ..controller.pendulum.rig_file import DEFAULT_RIG, load_rig
from ..hardware.link import Link, SerialLink
from ..hardware.plant import SerialPlant
from ..hardware.protocol import Cue
from ..hardware.virtual.avr import shim
from ..hardware.virtual.rig import Lockstep, VirtualRig
from .pendulum.emulation import EMULATED, nominal_rig


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("polebox")
    group.addoption("--rig-port", help="MOVE the physical rig on this port, instead of emulating")
    group.addoption("--rig-file", default=DEFAULT_RIG, help="the rig's file, or a shipped name")
    group.addoption("--imperfect", type=int, metavar="SEED", help="give the emulated rigs flaws")
    group.addoption("--require-avr", action="store_true", help="fail, not skip, without simavr")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "polebox_on" in metafunc.fixturenames:
        port = metafunc.config.getoption("--rig-port")
        metafunc.parametrize("polebox_on", [port] if port else EMULATED, indirect=True)


@pytest.fixture(scope="session")
def polebox_avr(pytestconfig: pytest.Config) -> None:
    """Skips a test that needs simavr, where that is missing."""
    try:
        shim()
    except BadInput as error:
        (pytest.fail if pytestconfig.getoption("--require-avr") else pytest.skip)(str(error))


@pytest.fixture
def polebox_on(request: pytest.FixtureRequest) -> str:
    """`virtual`, `avr`, or the port."""
    if request.param == "avr":
        request.getfixturevalue("polebox_avr")
    return str(request.param)


@pytest.fixture
def polebox_rig(pytestconfig: pytest.Config) -> Rig:
    return load_rig(pytestconfig.getoption("--rig-file"))


@pytest.fixture
def polebox_cue() -> Cue:
    """How the owner is asked to place the pole. Override it with Cue.HANG to start hanging."""
    return Cue.RAISE


@pytest.fixture
def polebox_imperfect(pytestconfig: pytest.Config) -> int | None:
    """The seed of the emulated rig's flaws, or None for none. Override or parametrize it."""
    return cast(int | None, pytestconfig.getoption("--imperfect"))


@pytest.fixture
def polebox_virtual(
    polebox_on: str, polebox_rig: Rig, polebox_imperfect: int | None
) -> Iterator[VirtualRig]:
    """The emulated rig, to inject faults and read the truth. Skips on a physical rig."""
    if polebox_on not in EMULATED:
        pytest.skip("needs an emulated rig")
    with closing(nominal_rig(polebox_rig, polebox_on, imperfect=polebox_imperfect)) as virtual:
        yield virtual


@pytest.fixture
def polebox_link(request: pytest.FixtureRequest, polebox_on: str) -> Iterator[Link]:
    if polebox_on in EMULATED:
        yield Lockstep(request.getfixturevalue("polebox_virtual"))
    else:
        with closing(SerialLink(polebox_on)) as link:
            yield link


@pytest.fixture
def polebox_plant(polebox_link: Link, polebox_rig: Rig, polebox_cue: Cue) -> Iterator[SerialPlant]:
    """Connected and disarmed. Its first episode homes it."""
    with SerialPlant(polebox_link, polebox_rig, polebox_cue, print) as plant:
        yield plant
