"""What every hand file holds, whether it draws up a claw or names a URDF."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, cast

from pydantic import ConfigDict, Field, model_validator

from ..description import Description, Fraction, Section, check, read_table
from ..errors import BadInput
from ..interfaces import Spec
from .objects import Cube, Object
from .sensing import hand_spec
from .shapes import Vector
from .skeleton import Skeleton

FORMAT = 2  # which only adds to format 1
DEFAULT_HAND = "claw"
SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
MOST_TORQUE_N_M, MOST_SPEED_RAD_S = 20.0, 30.0


class Motors(Section):
    stall_torque_n_m: float = Field(default=MOST_TORQUE_N_M, gt=0, le=MOST_TORQUE_N_M)
    bandwidth_rad_s: float = Field(default=25.0, ge=1, le=200)


class Control(Section):
    period_s: float = Field(default=0.1, ge=0.02, le=0.3)
    latency_s: float = Field(default=0.008, ge=0)


class Limits(Section):
    max_speed_rad_s: float = Field(default=3.0, gt=0, le=MOST_SPEED_RAD_S)
    max_torque_n_m: float = Field(default=0.15, gt=0, le=MOST_TORQUE_N_M)


class Noise(Section):
    """Standard deviations."""

    joint_rad: float = Field(default=0.003, ge=0, le=0.03)
    position_m: float = Field(default=0.0003, ge=0, le=0.005)
    orientation_rad: float = Field(default=0.005, ge=0, le=0.1)


class Spread(Section):
    """Of the object, whatever its shape."""

    cube_mass: Fraction = 0.2
    cube_friction: Fraction = 0.2
    cube_size: Fraction = 0.05


class Simulation(Section):
    rate_hz: int = Field(default=120, ge=60, le=2000)
    solver_iterations: int = Field(default=20, ge=5, le=500)


class Start(Section):
    """How an episode begins. What a file leaves out is found in simulation."""

    position_m: Vector | None = None  # of the object's centre
    angles_rad: list[float] = Field(default=[])
    near_rad: list[float] = Field(default=[])  # where the fingers come up to the object
    grip_rad: list[float] = Field(default=[])  # where the fingers close to, if no palm carries it


class Hand(Description):
    model_config = ConfigDict(title="hand")

    format: Literal[1, 2] = 2  # type: ignore[assignment]
    name: str = Field(default="hand", max_length=200)
    cube: Cube | None = None
    object: Object | None = None
    motors: Motors = Motors()
    control: Control = Control()
    limits: Limits = Limits()
    noise: Noise = Noise()
    spread: Spread = Spread()
    simulation: Simulation = Simulation()
    start: Start = Start()

    @model_validator(mode="after")
    def _drivable(self) -> Self:
        period_s, rate_hz = self.control.period_s, self.simulation.rate_hz
        if bool(self.cube) == bool(self.object):
            raise ValueError("a hand holds one thing: give either [cube] or [object]")
        if not math.isclose(period_s * rate_hz, self.substeps):
            raise ValueError(
                f"control.period_s = {period_s:g} is no whole number of steps at "
                f"simulation.rate_hz = {rate_hz}"
            )
        if self.control.latency_s > period_s / 2:
            raise ValueError(
                f"control.latency_s = {self.control.latency_s:g} is over half of "
                f"control.period_s = {period_s:g}"
            )
        if self.motors.bandwidth_rad_s > rate_hz:
            raise ValueError(
                f"motors.bandwidth_rad_s = {self.motors.bandwidth_rad_s:g} is too quick for "
                f"simulation.rate_hz = {rate_hz}"
            )
        return self

    @classmethod
    def load(cls, source: str | Path | None = None) -> Self:
        source = source or DEFAULT_HAND
        table = read_table("hand", source, SHIPPED, FORMAT)
        return cls.parse(table, str(source), SHIPPED.get(str(source), Path(source)).parent)

    @classmethod
    def parse(cls, table: Mapping[str, Any], source: str, folder: Path = Path()) -> Self:
        """It keeps what it reads of other files, so that a stored copy needs none of them."""
        from .claw import Claw
        from .urdf_hand import UrdfHand

        hand: Hand = check(UrdfHand if "urdf" in table else Claw, table, source)
        try:
            hand = hand.completed(folder)
            hand._require_possible_start()
        except BadInput as error:
            raise BadInput(f"{source}: {str(error).rstrip('.')}.") from error
        return cast(Self, hand)

    def _require_possible_start(self) -> None:
        skeleton, position_m = self.skeleton, self.start.position_m
        for key in "angles_rad", "near_rad", "grip_rad":
            if angles := getattr(self.start, key):
                if len(angles) != len(skeleton.driven):
                    raise BadInput(
                        f"start.{key} has {len(angles)} angles, for {len(skeleton.driven)} joints"
                    )
                for angle, joint in zip(angles, skeleton.joints, strict=True):
                    if not joint.low_rad - 1e-3 <= angle <= joint.high_rad + 1e-3:
                        raise BadInput(f"start.{key} has {angle:g}, out of {joint.joint!r}'s range")
        if position_m:
            reach_m = skeleton.finger_length_m + max(self.held.extents_m)
            if min(math.dist(position_m, base) for base in skeleton.bases) > reach_m:
                raise BadInput(f"start.position_m = {position_m} is out of the fingers' reach")

    def completed(self, folder: Path) -> Self:
        """With what the files that it names hold."""
        if self.object and self.object.file and not self.object.hulls:
            return self.changed(object=self.object.with_hulls(folder))
        return self

    @property
    @abstractmethod
    def skeleton(self) -> Skeleton: ...

    @cached_property
    def held(self) -> Object:
        return self.cube.as_object() if self.cube else cast(Object, self.object)

    @cached_property
    def spec(self) -> Spec:
        names = [link.joint for link in self.skeleton.joints]
        return hand_spec(names, self.skeleton.fingers, self.control.period_s)

    @property
    def substeps(self) -> int:
        return round(self.control.period_s * self.simulation.rate_hz)

    @property
    def stride_rad(self) -> float:
        """How far the guard lets a target move in a period."""
        return self.limits.max_speed_rad_s * self.control.period_s

    @property
    def home(self) -> list[float]:
        """Where the object's centre begins."""
        if self.start.position_m is None:
            raise ValueError("the hand has no start yet: its Problem finds one")
        return self.start.position_m

    def rim_m(self, home: list[float]) -> float:
        """From there to the outside of the furthest finger's base."""
        furthest_m = max(math.dist(base[:2], home[:2]) for base in self.skeleton.bases)
        return max(furthest_m + self.skeleton.finger_radius_m, self.held.width_m / 2)


def load_hand(source: str | Path = DEFAULT_HAND) -> Hand:
    """The hand in a file, or the shipped hand of that name."""
    return Hand.load(source)
