import math

import pytest

from polebox.controller.bounds import BoundsGuard
from polebox.controller.loop import Episode
from polebox.controller.timed import FreeRun
from polebox.hardware.protocol import Cue


@pytest.fixture
def polebox_cue():
    return Cue.HANG


@pytest.fixture
def plant(polebox_plant):
    return polebox_plant


@pytest.fixture
def virtual(polebox_virtual):
    return polebox_virtual


@pytest.fixture
def unguarded():
    """An endless episode in which only the firmware keeps the cart on its track."""
    return lambda plant: Episode(plant, FreeRun(math.inf), BoundsGuard(plant.spec))
