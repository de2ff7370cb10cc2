"""A hand's palm and fingers in PyBullet."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations_with_replacement
from pathlib import Path
from typing import NamedTuple

from ...controller.hand.file import Hand
from ...controller.hand.skeleton import PALM, Link
from ..engine import pybullet
from .models import write_urdf

Place = tuple[int, int]  # of a link: PyBullet's body, and its number in that

_FLAGS = (
    pybullet.URDF_USE_INERTIA_FROM_FILE
    | pybullet.URDF_USE_IMPLICIT_CYLINDER
    | pybullet.URDF_MAINTAIN_LINK_ORDER
    | pybullet.URDF_USE_SELF_COLLISION
    | pybullet.URDF_IGNORE_VISUAL_SHAPES
)


class _Limb(NamedTuple):
    body: int
    links: list[Link]
    numbers: list[int]  # PyBullet's, for each


class HandBody:
    """Each limb that leaves the palm is a body of its own.

    The solver's work grows with the square of a body's joints, so this saves a quarter of it.
    """

    def __init__(self, hand: Hand, client: int, folder: Path) -> None:
        self._client, self._skeleton = client, hand.skeleton
        self._gain = min(1.0, hand.motors.bandwidth_rad_s / hand.simulation.rate_hz)
        self._stall_n_m = hand.motors.stall_torque_n_m
        skeleton = hand.skeleton
        self.palm = self._load(write_urdf(skeleton, [], folder / "palm.urdf"))
        self.places: dict[int, Place] = {PALM: (self.palm, -1)}
        self._limbs = [self._limb(links, folder) for links in self._branches()]
        self.fingers = {self.places[i]: link.finger for i, link in enumerate(skeleton.links)}
        order = [
            place for body, _, numbers in self._limbs for place in ((body, n) for n in numbers)
        ]
        self._driven = [order.index(self.places[i]) for i in skeleton.driven]
        for i, place in self.places.items():
            friction = skeleton.palm_friction if i == PALM else skeleton.friction
            pybullet.changeDynamics(*place, lateralFriction=friction, physicsClientId=client)
        for first, second in self._exempt_pairs():
            (a, link_a), (b, link_b) = first, second
            pybullet.setCollisionFilterPair(a, b, link_a, link_b, False, client)

    def pose(self, angles: Sequence[float]) -> None:
        """At once, and at rest."""
        for body, links, numbers in self._limbs:
            for number, angle in zip(numbers, _geared(links, angles), strict=True):
                pybullet.resetJointState(body, number, angle, 0.0, self._client)

    def drive(self, targets: Sequence[float], torque_n_m: float) -> None:
        torque_n_m = min(max(0.0, torque_n_m), self._stall_n_m)
        for body, links, numbers in self._limbs:
            pybullet.setJointMotorControlArray(
                body,
                numbers,
                pybullet.POSITION_CONTROL,
                _geared(links, targets),
                positionGains=[self._gain] * len(links),
                forces=[min(torque_n_m, link.effort_n_m) for link in links],
                physicsClientId=self._client,
            )

    def angles(self) -> list[float]:
        states = [
            state
            for body, _, numbers in self._limbs
            for state in pybullet.getJointStates(body, numbers, self._client)
        ]
        return [states[i][0] for i in self._driven]

    def _branches(self) -> list[list[int]]:
        roots: list[int] = []
        for i, link in enumerate(self._skeleton.links):
            roots.append(i if link.parent == PALM else roots[link.parent])
        return [[i for i, each in enumerate(roots) if each == root] for root in sorted(set(roots))]

    def _load(self, path: str) -> int:
        return int(
            pybullet.loadURDF(path, useFixedBase=True, flags=_FLAGS, physicsClientId=self._client)
        )

    def _limb(self, links: list[int], folder: Path) -> _Limb:
        body = self._load(write_urdf(self._skeleton, links, folder / f"limb{links[0]}.urdf"))
        for number in range(len(links)):
            self.places[int(pybullet.getJointInfo(body, number, self._client)[1])] = body, number
        numbers = [self.places[i][1] for i in links]
        return _Limb(body, [self._skeleton.links[i] for i in links], numbers)

    def _exempt_pairs(self) -> set[tuple[Place, Place]]:
        """Links that must not collide: neighbours, a finger's own, and any that mostly overlap."""
        links, poses = self._skeleton.links, self._skeleton.poses(16)
        bodies = [self.palm, *(limb.body for limb in self._limbs)]
        overlaps = Counter[tuple[Place, Place]]()
        for angles in poses:
            self.pose(angles)
            overlaps.update(
                {
                    ((a, point[3]), (b, point[4]))
                    for a, b in combinations_with_replacement(bodies, 2)
                    for point in pybullet.getClosestPoints(a, b, 0, physicsClientId=self._client)
                }
            )
        pairs = []
        for i, link in enumerate(links):
            below = link.parent
            while below != PALM and not links[below].shapes:
                below = links[below].parent
            own = self._skeleton.links_of(link.finger) if link.finger != PALM else []
            pairs += [(self.places[other], self.places[i]) for other in (below, *own) if other < i]
        return {pair for pair, count in overlaps.items() if 2 * count > len(poses)} | set(pairs)


def _geared(links: list[Link], driven: Sequence[float]) -> list[float]:
    return [link.ratio * driven[link.driver] + link.offset_rad for link in links]
