"""The policy file: safetensors, with one JSON header. Loading it runs no code."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import BaseModel, ValidationError

from ..controller.description import Source
from ..controller.display import as_html
from ..controller.errors import BadInput
from ..controller.forms import Form
from ..controller.interfaces import Spec
from ..controller.outputs import POLICY, Output
from .observers import MOST_PIXELS
from .policy import FrozenPolicy
from .registry import Part, rule_from
from .rule import Tensors

FORMAT = 2
SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("trained/*.safetensors"))}
MAX_BYTES = 200_000_000
MAX_VALUES = 3 * MOST_PIXELS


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
    rig: dict[str, Any] | None  # as its Description has it, which the problem checks
    settings: dict[str, Any]
    arguments: dict[str, Any] = {}  # of the problem
    based_on: str | None = None  # the registered task that a user's own is a variant of
    teachers: list[str] = []
    curve: list[Validation] = []
    # How it ended, which a file of release 0.1 does not say.
    best: Validation | None = None  # this policy's own validation
    reached: bool | None = None


class _Header(BaseModel):
    format: int
    rule: str
    spec: Spec
    observer: Part
    limit: Part | None = None
    form: Form | None = None
    origin: Origin


class TrainedPolicy(FrozenPolicy):
    def __init__(self, policy: FrozenPolicy, origin: Origin) -> None:
        super().__init__(policy.spec, policy.rule, policy.observer, policy.limit, policy.form)
        self.origin = origin

    def __repr__(self) -> str:
        return f"A {self.rule.kind} policy for {self.origin.task}, by {self.origin.agent}"

    def _repr_html_(self) -> str:
        o = self.origin
        facts = {"rig": o.rig and o.rig.get("name"), "trained on": o.on, "seed": o.seed}
        facts |= {"validation": o.best and o.best._asdict(), "reached its target": o.reached}
        return as_html(repr(self), facts | self.rule.facts())

    def for_rig(self, rig: Source) -> "TrainedPolicy":
        """The same policy, unless its rule is one that adapts itself to any rig."""
        if not rig or not hasattr(self.rule, "for_rig"):
            return self
        policy, described = self.rule.for_rig(rig)
        return TrainedPolicy(policy, self.origin.model_copy(update={"rig": described.model_dump()}))

    def save(self, path: str | Path) -> None:
        """An earlier policy there is kept beside it."""
        Output(Path(path), POLICY).write(self.to_bytes())

    def to_bytes(self) -> bytes:
        header = _Header(
            format=FORMAT,
            rule=self.rule.kind,
            spec=self.spec,
            observer=self.observer,
            limit=self.limit,
            form=self.form,
            origin=self.origin,
        )
        tensors = {name: np.ascontiguousarray(t) for name, t in self.rule.tensors().items()}
        return safetensors.numpy.save(tensors, {"polebox": header.model_dump_json()})


def load_policy(path: str | Path, rig: Source = None) -> TrainedPolicy:
    """The policy in a file, or the shipped one of that name. Raises BadInput with the cause.

    With `rig`, a policy that cannot be made that rig's own is refused.
    """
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
            stored = json.loads(text)
            if (version := stored["format"]) > FORMAT:
                raise BadInput(
                    f"{path} has policy format {version}, newer than this polebox's {FORMAT}. "
                    "Upgrade polebox."
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if version == 1:
            from .format_1 import upgrade

            upgrade(stored, tensors)
        policy = _assemble(_Header.model_validate(stored), tensors)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error}.") from error
    except safetensors.SafetensorError as error:
        raise BadInput(f"{path} is cut short, or is no policy file ({error}).") from error
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise BadInput(f"{path} is damaged: {where}: {first['msg']}.") from error
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise BadInput(f"{path} is damaged: its parts do not fit ({error}).") from error
    if rig and not hasattr(policy.rule, "for_rig"):
        raise BadInput(f"{path} is for the rig that it was trained for, and takes no other.")
    return policy.for_rig(rig)


def _assemble(header: _Header, tensors: Tensors) -> TrainedPolicy:
    if any(np.isnan(tensor).any() for tensor in tensors.values()):
        raise ValueError("it holds values that are not numbers")
    channels = header.spec.measured + header.spec.setpoint
    size = sum(math.prod(each.shape) for each in channels)
    if not 0 < (spread := size + sum(len(each.choices) for each in channels)) <= MAX_VALUES:
        raise ValueError(f"it declares {spread} measurements")
    rule = rule_from(header.rule, tensors)
    policy = FrozenPolicy(header.spec, rule, header.observer, header.limit, header.form)
    policy.act(np.zeros(size))  # fail here, and not on a moving rig
    return TrainedPolicy(policy, header.origin)
