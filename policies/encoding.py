"""How learners see a problem, and what they may do to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..controller.interfaces import Floats
from .neural.convnet import Contrast
from .neural.network import Inputs
from .neural.symmetry import Symmetry
from .tabular.table import Table


class View(NamedTuple):
    """A network's."""

    inputs: Inputs | Contrast
    actions: Floats  # [command channel, choice]
    symmetries: Callable[[Inputs], Sequence[Symmetry]] = lambda inputs: ()


class Encoding(ABC):
    """Either method may raise Unsuited."""

    discount = 0.99
    usual_reward = 0.0  # of a step at random
    largest_reward = 1.0  # by its size

    @abstractmethod
    def table(self, coarse: bool = False) -> Table:
        """A blank one. A coarse one has few enough boxes for failure alone to teach them all."""

    @abstractmethod
    def network(self) -> View: ...
