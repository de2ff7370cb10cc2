"""All that a policy file may name. Nothing else is ever imported because of one."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from pydantic import FiniteFloat

from .rule import Rule, Tensors

RULES = {
    "table": "tabular.table:Table",
    "network": "neural.network:Network",
    "convolutional network": "neural.convnet:Convnet",
    "linear": "pendulum.lqr:Linear",
    "rig-conditioned network": "pendulum.conditioned:Conditioned",
    "swing-up": "pendulum.swing_up:SwingUp",
}
PARTS = {
    "direct": "policies.observers:DirectObserver",
    "rates": "policies.observers:RatesObserver",
    "image": "policies.observers:ImageObserver",
    "cart-pole": "controller.cartpole:CartPoleObserver",
    "hand": "controller.hand.sensing:HandObserver",
    "range": "controller.hand.working_range:RangeLimit",
    "travel": "controller.guard:TravelLimit",
}


def rule_from(kind: str, tensors: Tensors) -> Rule:
    rule: type[Rule] = resolve_name(f"polebox.policies.{RULES[kind]}")
    return rule.from_tensors(tensors)


@dataclass(frozen=True)
class Part:
    """An observer or a limit, with every constant that it depends on."""

    kind: str
    parameters: dict[str, int | FiniteFloat] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.kind not in PARTS:
            raise ValueError(f"no part {self.kind!r}. There are {', '.join(PARTS)}")

    def make(self, *arguments: Any) -> Any:
        return resolve_name(f"polebox.{PARTS[self.kind]}")(*arguments, **self.parameters)
