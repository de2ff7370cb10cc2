"""How learners see a problem, and what they may do to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..controller.interfaces import Floats
from .learner import Shaping
from .neural.convnet import Contrast
from .neural.network import Inputs
from .neural.symmetry import Symmetry
from .tabular.table import Table


class View(NamedTuple):
    """A network's."""

    inputs: Inputs | Contrast
    actions: Floats  # [command channel, choice]
    symmetries: Callable[[Inputs], Sequence[Symmetry]] = lambda inputs: ()
    shaping: Shaping | None = None


class Encoding(ABC):
    """Either method may raise Unsuited."""

    discount = 0.99
    is_sparse = False  # steps at random nearly all earn the same, and end nothing
    usual_reward = 0.0  # of a step at random
    largest_reward = 1.0  # by its size

    @abstractmethod
    def table(self, coarse: bool = False) -> Table:
        """A blank one. A coarse one has few enough boxes for failure alone to teach them all."""

    @abstractmethod
    def network(self) -> View:
        """This is also what our Gymnasium environments show."""

    def guided(self) -> View:
        """With whatever else is known of the problem that makes it quicker to learn."""
        return self.network()
