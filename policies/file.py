"""The policy file: safetensors, with one JSON header. Loading it runs no code."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import BaseModel, ValidationError

from ..controller.errors import BadInput
from ..controller.guard import Envelope
from ..controller.hand.file import Hand
from ..controller.interfaces import INDEX, Channel, Spec
from ..controller.maze.file import Maze
from ..controller.outputs import POLICY, Output
from ..controller.pendulum.rig import Rig
from .neural.convnet import Convnet
from .neural.network import Network
from .observers import MOST_PIXELS
from .pendulum.lqr import Linear
from .pendulum.swing_up import SwingUp
from .policy import FrozenPolicy, Rule
from .tabular.table import Table

FORMAT = 1
SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("trained/*.safetensors"))}
MAX_BYTES = 200_000_000
MAX_VALUES = 3 * MOST_PIXELS
_KINDS: tuple[type[Rule], ...] = (Convnet, Linear, Network, SwingUp, Table)
RULES = {rule.kind: rule for rule in _KINDS}


class Validation(NamedTuple):
    """One point of a learning curve."""

    steps: int
    trials: int
    successes: int
    episodes: int
    mean_return: float
    return_sd: float


class Origin(BaseModel):
    """What a policy is for, and all that it takes to train it again."""

    task: str
    agent: str
    on: str
    seed: int
    rig: Rig | Hand | Maze | None
    settings: dict[str, Any]
    teachers: list[str] = []
    curve: list[Validation] = []
    # How it ended, which a file of release 0.1 does not say.
    best: Validation | None = None  # this policy's own validation
    reached: bool | None = None


class _Header(BaseModel):
    format: int
    rule: str
    spec: Spec
    origin: Origin


class TrainedPolicy(FrozenPolicy):
    def __init__(self, spec: Spec, rule: Rule, origin: Origin) -> None:
        rig = origin.rig
        super().__init__(spec, rule, Envelope.of(rig) if isinstance(rig, Rig) else None)
        self.origin = origin

    def save(self, path: str | Path) -> None:
        """An earlier policy there is kept beside it."""
        Output(Path(path), POLICY).write(self.to_bytes())

    def to_bytes(self) -> bytes:
        header = _Header(format=FORMAT, rule=self.rule.kind, spec=self.spec, origin=self.origin)
        tensors = {name: np.ascontiguousarray(t) for name, t in self.rule.tensors().items()}
        return safetensors.numpy.save(tensors, {"polebox": header.model_dump_json()})


def _values(channel: Channel) -> float:
    """How many it becomes in an observation, where an index has a flag for each of its values."""
    low, high = channel.bounds if channel.unit == INDEX and channel.bounds else (0, 0)
    return math.prod(channel.shape) + abs(high - low)


def load_policy(path: str | Path) -> TrainedPolicy:
    """The policy in a file, or the shipped one of that name. Raises BadInput with the cause."""
    path = Path(path) if Path(path).is_file() else SHIPPED.get(str(path), Path(path))
    if not path.is_file():
        raise BadInput(
            f"no policy file {path}. `polebox train` makes one; {', '.join(SHIPPED)} are shipped."
        )
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path} is no polebox policy: it is over {MAX_BYTES // 10**6} MB.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get("polebox")
            if text is None:
                raise BadInput(f"{path} is a safetensors file, but no polebox policy.")
            version = json.loads(text)["format"]
            if version > FORMAT:
                raise BadInput(
                    f"{path} has policy format {version}, newer than this polebox's {FORMAT}. "
                    "Upgrade polebox."
                )
            header = _Header.model_validate_json(text)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if any(np.isnan(tensor).any() for tensor in tensors.values()):
            raise ValueError("it holds values that are not numbers")
        size = sum(map(_values, header.spec.measured + header.spec.setpoint))
        if not 0 < size <= MAX_VALUES:
            raise ValueError(f"it declares {size} measurements")
        policy = TrainedPolicy(header.spec, RULES[header.rule].from_tensors(tensors), header.origin)
        seen = sum(math.prod(each.shape) for each in header.spec.measured + header.spec.setpoint)
        policy.act(np.zeros(seen))  # fail here, and not on a moving rig
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error}.") from error
    except safetensors.SafetensorError as error:
        raise BadInput(f"{path} is cut short, or is no policy file ({error}).") from error
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise BadInput(f"{path} is damaged: {where}: {first['msg']}.") from error
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise BadInput(f"{path} is damaged: its parts do not fit ({error}).") from error
    policy.reset()
    return policy
