"""Fixtures for testing a controller against a rig. pytest finds them once polebox is installed.

A test that uses them runs on `virtual` and on `avr`, in lockstep, or with `--rig-port` on a
physical rig. Each imports what it needs when it is used, so that other test runs pay nothing.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any, cast

import pytest

from ..controller.errors import BadInput

if TYPE_CHECKING:
    from ..controller.pendulum.rig import Rig
    from ..hardware.link import Link
    from ..hardware.plant import SerialPlant
    from ..hardware.protocol import Cue
    from ..hardware.virtual.rig import VirtualRig

OPTIONS: dict[str, dict[str, Any]] = {
    "rig-port": {"help": "MOVE the physical rig on this port, instead of emulating"},
    "rig-file": {"help": "the rig's file, or a shipped name"},
    "imperfect": {"type": int, "help": "give the emulated rigs flaws, by this seed"},
    "require-avr": {"action": "store_true", "help": "fail, not skip, without simavr"},
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup(
        "polebox", "polebox (the prefix may be left out, where that name is free)"
    )
    for name, option in OPTIONS.items():
        group.addoption(f"--polebox-{name}", **option)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    """A short name is taken only if it was typed, and no conftest or other plugin has it."""
    yield
    unknown = {each.partition("=")[0] for each in parser.parse_known_and_unknown_args(args)[1]}
    for name, option in OPTIONS.items():
        if f"--{name}" in unknown:
            parser.addoption(f"--{name}", dest=f"polebox_{name.replace('-', '_')}", **option)


def pytest_configure(config: pytest.Config) -> None:
    """So that `getoption` knows each short name, typed or not."""
    for name in OPTIONS:
        setattr(config.option, f"--{name}", config.getoption(f"--polebox-{name}"))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "polebox_on" in metafunc.fixturenames:
        from .pendulum.emulation import EMULATED

        port = metafunc.config.getoption("polebox_rig_port")
        metafunc.parametrize("polebox_on", [port] if port else EMULATED, indirect=True)


@pytest.fixture(scope="session")
def polebox_avr(pytestconfig: pytest.Config) -> None:
    """Skips a test that needs simavr, where that is missing."""
    from ..hardware.virtual.avr import shim

    try:
        shim()
    except BadInput as error:
        (pytest.fail if pytestconfig.getoption("polebox_require_avr") else pytest.skip)(str(error))


@pytest.fixture
def polebox_on(request: pytest.FixtureRequest) -> str:
    """`virtual`, `avr`, or the port."""
    if request.param == "avr":
        request.getfixturevalue("polebox_avr")
    return str(request.param)


@pytest.fixture
def polebox_rig(pytestconfig: pytest.Config) -> Rig:
    from ..controller.pendulum.rig import Rig

    return Rig.load(pytestconfig.getoption("polebox_rig_file"))


@pytest.fixture
def polebox_cue() -> Cue:
    """How the owner is asked to place the pole. Override it with Cue.HANG to start hanging."""
    from ..hardware.protocol import Cue

    return Cue.RAISE


@pytest.fixture
def polebox_imperfect(pytestconfig: pytest.Config) -> int | None:
    """The seed of the emulated rig's flaws, or None for none. Override or parametrize it."""
    return cast(int | None, pytestconfig.getoption("polebox_imperfect"))


@pytest.fixture
def polebox_virtual(
    polebox_on: str, polebox_rig: Rig, polebox_imperfect: int | None
) -> Iterator[VirtualRig]:
    """The emulated rig, to inject faults and read the truth. Skips on a physical rig."""
    from .pendulum.emulation import EMULATED, nominal_rig

    if polebox_on not in EMULATED:
        pytest.skip("needs an emulated rig")
    with closing(nominal_rig(polebox_rig, polebox_on, imperfect=polebox_imperfect)) as virtual:
        yield virtual


@pytest.fixture
def polebox_link(request: pytest.FixtureRequest, polebox_on: str) -> Iterator[Link]:
    from ..hardware.link import SerialLink
    from ..hardware.virtual.rig import Lockstep
    from .pendulum.emulation import EMULATED

    if polebox_on in EMULATED:
        yield Lockstep(request.getfixturevalue("polebox_virtual"))
    else:
        with closing(SerialLink(polebox_on)) as link:
            yield link


@pytest.fixture
def polebox_plant(polebox_link: Link, polebox_rig: Rig, polebox_cue: Cue) -> Iterator[SerialPlant]:
    """Connected and disarmed. Its first episode homes it."""
    from ..hardware.plant import SerialPlant

    with SerialPlant(polebox_link, polebox_rig, polebox_cue, print) as plant:
        yield plant
