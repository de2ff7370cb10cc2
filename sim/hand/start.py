"""Finds a start at which a hand holds its object, by trying places in simulation."""

import math
from collections.abc import Iterator
from contextlib import closing
from itertools import product

import numpy as np

from ...controller.errors import BadInput
from ...controller.hand.file import Hand, Simulation, Start
from ...controller.hand.rotations import from_quaternion, turn_between
from ...controller.hand.skeleton import PALM
from ...controller.hand.urdf_hand import UrdfHand
from ...controller.interfaces import Floats
from ..engine import pybullet
from .world import BODY, DISTANCE, LINK, OTHER_BODY, OTHER_LINK, World

POSES = 400  # that are tried for each finger
TRIALS, STILL_S = 6, 0.6  # in each of which the object has to stay where it was put
LEVEL_RAD = 0.3
# What each place is asked in turn. A refusal names the furthest that one got, on the palm if any.
FAULTS = (
    "it is too large: the fingers cannot open around it",
    "too few fingers reach it",
    "it falls or tips over wherever it is put",
    "it is too heavy for the fingers to move, at limits.max_torque_n_m = {torque:g}",
)
LARGE, FAR, FALLING, HEAVY = range(len(FAULTS))


def with_start(hand: Hand) -> Hand:
    """The same, with what its start leaves open filled in."""
    if hand.start.position_m and hand.start.angles_rad:
        return hand
    # At the usual settings, so that finer physics has the same start.
    with closing(World(usual := hand.changed(simulation=Simulation()))) as world:
        search, faults = _Search(usual, world), []
        for position, is_carried in search.places():
            found = search.attempt(position, is_carried)
            if isinstance(found, Start):
                return hand.changed(start=found)
            faults.append((is_carried, found))
            if faults.count((is_carried, HEAVY)) == TRIALS:  # and it is no lighter elsewhere
                break
    size = " by ".join(f"{1000 * each:.3g}" for each in hand.held.extents_m)
    held = f"{'cube' if hand.cube else hand.held.shape} of {size} mm and {hand.held.mass_kg:g} kg"
    fault = FAULTS[max(faults)[1]].format(torque=hand.limits.max_torque_n_m)
    if isinstance(hand, UrdfHand):
        fault += f". Its palm is taken to face along urdf.up = {hand.urdf.up}"
    raise BadInput(f"the hand {hand.name!r} cannot hold its {held}: {fault}.")


class _Search:
    def __init__(self, hand: Hand, world: World) -> None:
        self._hand, self._world, self._client = hand, world, world.client
        self._skeleton, self._held = hand.skeleton, hand.held
        self._fingers = range(hand.skeleton.fingers)
        self._poses = hand.skeleton.poses(POSES)
        self._tips = hand.skeleton.tips(self._poses)
        # The room that the largest object takes, at any yaw.
        largest = 1 + hand.spread.cube_size
        self._height_m = largest * hand.held.extents_m[2]
        room = pybullet.createCollisionShape(
            pybullet.GEOM_CYLINDER,
            largest * hand.held.radius_m,
            height=self._height_m,
            physicsClientId=self._client,
        )
        self._room = pybullet.createMultiBody(1, room, physicsClientId=self._client)

    def places(self) -> Iterator[tuple[Floats, bool]]:
        """On the palm, from the middle of the fingers' bases outwards; then between the tips."""
        if given := self._hand.start.position_m:
            yield from ((np.array(given), is_carried) for is_carried in (True, False))
            return
        middle = self._skeleton.bases.mean(axis=0)
        steps = sorted(product(range(-3, 4), repeat=2), key=lambda step: math.hypot(*step))[:29]
        spots = middle[:2] + np.array(steps) * self._hand.rim_m(middle.tolist()) / 5
        seats = [(spot, self._floor_m(spot)) for spot in spots]
        for lift_m in 0, self._skeleton.finger_radius_m:  # for knuckles that stand proud of it
            for spot, floor_m in seats:
                if floor_m is not None:
                    yield np.append(spot, floor_m + lift_m + self._held.foot_m), True
        for share in 0.5, 0.75:
            height_m = np.quantile(self._tips[..., 2], share)
            yield from ((np.append(spot, height_m), False) for spot in spots[:9])

    def attempt(self, position: Floats, is_carried: bool) -> Start | int:
        """A start, or which of `FAULTS` is in its way."""
        position = position.round(4) + 0.0
        self._put_room(position[:2], position[2] - self._held.foot_m)
        if (opened := self._opened()) is None:
            return LARGE
        closed, reaching = self._closed(position, opened)
        if len(reaching) < min(2, len(self._fingers)):
            return FAR
        near = self._near(opened, closed)
        self._put_room(np.array([1e3, 0]), 0)
        start = Start(
            position_m=position.tolist(),
            angles_rad=opened.round(4).tolist(),
            near_rad=self._hand.start.near_rad or near.round(4).tolist(),
            grip_rad=self._hand.start.grip_rad or ([] if is_carried else closed.round(4).tolist()),
        )
        if not all(self._stays(start, seed) for seed in range(TRIALS)):
            return FALLING
        pushes = product(range(TRIALS), reaching)
        return start if any(self._moves(start, closed, *push) for push in pushes) else HEAVY

    def _put_room(self, spot: Floats, floor_m: float) -> None:
        centre = *spot, floor_m + self._height_m / 2
        pybullet.resetBasePositionAndOrientation(self._room, centre, (0, 0, 0, 1), self._client)

    def _floor_m(self, spot: Floats) -> float | None:
        """Where the room meets the palm, on its way down."""
        floor_m, lowest_m = self._tips[..., 2].max(), self._tips[..., 2].min()
        lowest_m = min(lowest_m, self._skeleton.bases[:, 2].min()) - self._height_m
        body = self._world.body
        body.pose(self._skeleton.rest_rad)  # a driven wrist carries the palm
        palm = [body.places[link] for link in (PALM, *self._skeleton.links_of(PALM))]
        for _ in range(100):
            self._put_room(spot, floor_m)
            near = [
                point
                for other, link in palm
                for point in pybullet.getClosestPoints(
                    self._room, other, 1, -1, link, physicsClientId=self._client
                )
            ]
            gap_m = min((point[DISTANCE] for point in near), default=1.0)
            if gap_m < 1e-5:
                return float(floor_m)
            if (floor_m := floor_m - gap_m) < lowest_m:
                break
        return None

    def _opened(self) -> Floats | None:
        """Each finger as near to its rest as leaves the room, the palm and the others free."""
        rest = np.array(self._hand.start.angles_rad or self._skeleton.rest_rad)
        rest = rest.clip(self._skeleton.low, self._skeleton.high)
        angles = rest.copy()
        for finger in self._fingers:
            own = self._skeleton.joints_of(finger)
            offsets = np.vstack(
                [np.zeros(len(own))] + [s * (self._poses - rest)[:, own] for s in (0.4, 1)]
            )
            for offset in offsets[np.linalg.norm(offsets, axis=1).argsort(kind="stable")]:
                angles[own] = rest[own] + offset
                if self._is_free(angles, finger):
                    break
            else:
                return None
        return angles

    def _is_free(self, angles: Floats, finger: int) -> bool:
        """The fingers after it have yet to make way."""
        self._world.body.pose(angles.tolist())
        pybullet.performCollisionDetection(self._client)
        for point in pybullet.getContactPoints(physicsClientId=self._client):
            ends = (point[BODY], point[LINK]), (point[OTHER_BODY], point[OTHER_LINK])
            last = max(self._world.body.fingers.get(end, PALM) for end in ends)
            is_held = self._world.held in (point[BODY], point[OTHER_BODY])
            if last == finger and point[DISTANCE] < 0 and not is_held:
                return False
        return True

    def _closed(self, position: Floats, opened: Floats) -> tuple[Floats, list[int]]:
        """Each tip at its nearest to the object's centre, and the fingers that then press on it."""
        closed, reaching = opened.copy(), []
        radius_m = self._skeleton.finger_radius_m
        half_m = np.divide(self._held.extents_m, 2) + radius_m
        for finger, tips in enumerate(self._tips):
            own, away = self._skeleton.joints_of(finger), (tips - position) / half_m
            closed[own] = self._poses[np.linalg.norm(away, axis=1).argmin(), own]
            is_inside = np.hypot(*(tips - position).T[:2]) < self._held.radius_m + radius_m
            if np.any(is_inside & (np.abs(away[:, 2]) < 1)):
                reaching.append(finger)
        return closed, reaching

    def _near(self, opened: Floats, closed: Floats) -> Floats:
        """Each finger as far on its way from the one to the other as is free."""
        near = opened.copy()
        for finger in self._fingers:
            own, angles = self._skeleton.joints_of(finger), opened.copy()
            for nearer in np.linspace(opened[own], closed[own], 30):
                angles[own] = nearer
                if not self._is_free(angles, finger):
                    break
                near[own] = nearer
        return near

    def _stays(self, start: Start, seed: int) -> bool:
        self._world.begin(start, np.random.default_rng(seed), varied=True)
        self._world.advance(round(STILL_S / self._world.step_s))
        position, orientation = self._world.where()
        *aside_m, risen_m = np.subtract(position, start.position_m or 0)
        is_level = from_quaternion(orientation)[2][2] > math.cos(LEVEL_RAD)
        return bool(
            math.hypot(*aside_m) < self._held.width_m / 4
            and risen_m > -min(self._held.extents_m) / 6 - self._slack_m()
            and (is_level or self._held.shape == "ball")
        )

    def _slack_m(self) -> float:
        """By how much the smallest object's centre stands lower."""
        return self._hand.spread.cube_size * self._held.foot_m

    def _moves(self, start: Start, closed: Floats, seed: int, finger: int) -> bool:
        """Whether that finger alone can push it."""
        world, own = self._world, self._skeleton.joints_of(finger)
        targets = world.begin(start, np.random.default_rng(seed), varied=False)
        world.advance(steps := round(STILL_S / world.step_s))
        (position, orientation), opened = world.where(), targets[own]
        for angles in np.linspace(opened, closed[own], steps):
            targets[own] = angles
            world.body.drive(targets.tolist(), self._hand.limits.max_torque_n_m)
            world.advance(1)
        turn_rad = math.hypot(*turn_between(orientation, world.where()[1]))
        return turn_rad + math.dist(position, world.where()[0]) / self._held.radius_m > 0.05
