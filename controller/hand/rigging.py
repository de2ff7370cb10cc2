"""Makes a skeleton of a URDF: which joints move, which links are fingers, and which way is up."""

import difflib
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..errors import BadInput
from ..interfaces import Floats
from .file import MOST_SPEED_RAD_S, MOST_TORQUE_N_M
from .rotations import about, from_quaternion, pose_of, transform, turn_upright, turned
from .shapes import Shape
from .skeleton import MOST_LINKS, PALM, Link, Skeleton
from .urdf import Joint, Mass, Mimic, Urdf

# A geared motor's rotor adds at least this. With less, the solver's motors go slack.
LEAST_INERTIA_KG_M2 = 1e-5
LEAST_MASS_KG = 0.001


class _Body(NamedTuple):
    """The links of a URDF that move as one."""

    joint: Joint | None
    parent: int
    origin: Floats
    shapes: list[Shape]
    masses: list[Mass]


class Rigging:
    """A joint that is not driven, and mimics none that is, is locked at its rest."""

    def __init__(
        self,
        urdf: Urdf,
        joints: Sequence[str],
        fingertips: Sequence[str],
        rest: Mapping[str, float] | Sequence[float],
    ) -> None:
        self._urdf, self._carrier = urdf, {each.child: each for each in urdf.joints.values()}
        _require_known("urdf.joints", "joint", joints, urdf.joints)
        _require_known("urdf.fingertips", "link", fingertips, urdf.parts)
        self._tips = list(fingertips) or self._ends(joints)
        self._driven = list(joints) or self._finger_joints()
        for name in self._driven:
            _require_drivable(urdf.joints[name])
        if not self._driven:
            raise BadInput("the URDF has no revolute joint that moves one finger alone")
        self._rest = self._checked_rest(rest)

    def skeleton(self, friction: float, palm_friction: float) -> Skeleton:
        """In the frame of the URDF's root."""
        palm, *bodies = self._bodies()
        if len(bodies) > MOST_LINKS:
            raise BadInput(f"{len(bodies)} of the URDF's joints move, and at most {MOST_LINKS} may")
        links = [self._link(body.joint, body) for body in bodies if body.joint]
        for finger, tip in enumerate(self._tips):
            own = [link for link in links if link.finger == finger]
            if not any(link.shapes for link in own):
                lack = "<collision> shape" if own else "driven joint of its own"
                raise BadInput(f"the finger that ends in {tip!r} has no {lack}")
        names, joints = [link.joint for link in links], self._urdf.joints
        return Skeleton(
            palm=palm.shapes,
            links=links,
            driven=[names.index(name) for name in self._driven],
            rest_rad=[
                self._rest.get(name, (joints[name].low + joints[name].high) / 2)
                for name in self._driven
            ],
            friction=friction,
            palm_friction=palm_friction,
        )

    def _chain(self, link: str) -> Iterator[Joint]:
        """From a link to the root."""
        while joint := self._carrier.get(link):
            yield joint
            link = joint.parent

    def _fingers_on(self, joint: Joint) -> list[int]:
        """Those whose tips it moves or, failing that, those that it branches off."""
        above = {each.parent for each in self._chain(joint.child)}
        return [
            finger
            for finger, tip in enumerate(self._tips)
            if tip in above or joint.name in (each.name for each in self._chain(tip))
        ] or [f for each in islice(self._chain(joint.parent), 1) for f in self._fingers_on(each)]

    def _ends(self, driven: Collection[str]) -> list[str]:
        """The links of the last joints that may move."""
        moving = [
            joint
            for joint in self._urdf.joints.values()
            if joint.kind != "fixed" and (not driven or self._source(joint).joint in driven)
        ]
        inner = {each.name for joint in moving for each in self._chain(joint.parent)}
        ends = [joint for joint in moving if joint.name not in inner]
        # A linkage's rod ends a chain too, but has no driver that a longer chain lacks.
        chains = {
            end.child: [j for j in self._chain(end.child) if j.kind != "fixed"] for end in ends
        }
        longest_first = sorted(ends, key=lambda end: (-len(chains[end.child]), bool(end.mimic)))
        tips: dict[str, set[str]] = {}
        for end in longest_first:
            names = {joint.name for joint in chains[end.child]}
            drivers = {self._source(joint).joint for joint in chains[end.child]}
            if not any(names & other and drivers <= other for other in tips.values()):
                tips[end.child] = names
        return [end.child for end in ends if end.child in tips]

    def _finger_joints(self) -> list[str]:
        """So not a wrist's."""
        return [
            name
            for name, joint in self._urdf.joints.items()
            if joint.kind != "fixed" and not joint.mimic and len(self._fingers_on(joint)) == 1
        ]

    def _source(self, joint: Joint) -> Mimic:
        """The joint that sets this one's angle, which is itself unless it mimics another."""
        source = Mimic(joint.name, 1.0, 0.0)
        for _ in self._urdf.joints:
            if not (mimic := self._urdf.joints[source.joint].mimic):
                return source
            _require_known(f"the joint {source.joint!r}", "joint", [mimic.joint], self._urdf.joints)
            ratio, offset = source.ratio * mimic.ratio, source.ratio * mimic.offset + source.offset
            source = Mimic(mimic.joint, ratio, offset)
        raise BadInput(f"the joint {joint.name!r} mimics itself")

    def _checked_rest(self, rest: Mapping[str, float] | Sequence[float]) -> dict[str, float]:
        if not isinstance(rest, Mapping):
            if len(rest) != len(self._driven):
                raise BadInput(
                    f"urdf.rest_rad has {len(rest)} angles, for the {len(self._driven)} joints "
                    f"{', '.join(self._driven)}"
                )
            rest = dict(zip(self._driven, rest, strict=True))
        _require_known("urdf.rest_rad", "joint", list(rest), self._urdf.joints)
        for name, angle in rest.items():
            joint = self._urdf.joints[name]
            if not joint.low - 1e-3 <= angle <= joint.high + 1e-3:
                raise BadInput(
                    f"urdf.rest_rad has {angle:g} for {name!r}, whose range is from "
                    f"{joint.low:g} to {joint.high:g} rad"
                )
        return dict(rest)

    def _bodies(self) -> list[_Body]:
        """The palm, and then one for each joint that moves, after its parent."""
        bodies = [_Body(None, PALM, np.eye(4), [], [])]
        waiting = [(self._urdf.root, 0, np.eye(4))]
        while waiting:
            name, place, matrix = waiting.pop()
            joint, part = self._carrier.get(name), self._urdf.parts[name]
            if joint and joint.kind != "fixed" and self._source(joint).joint in self._driven:
                _require_revolute(joint)
                bodies.append(_Body(joint, place - 1, matrix, [], []))
                place, matrix = len(bodies) - 1, np.eye(4)
            elif joint:
                matrix = matrix @ self._locked(joint)
            bodies[place].shapes.extend(shape.placed(matrix) for shape in part.shapes)
            bodies[place].masses.append(part.mass.placed(matrix))
            children = [each for each in self._urdf.joints.values() if each.parent == name]
            waiting += [(each.child, place, matrix @ each.origin) for each in reversed(children)]
        return bodies

    def _locked(self, joint: Joint) -> Floats:
        matrix = np.eye(4)
        if joint.kind != "fixed":
            name, ratio, offset = self._source(joint)
            source = self._urdf.joints[name]
            at = ratio * self._rest.get(name, min(max(0.0, source.low), source.high)) + offset
            if joint.kind == "prismatic":
                matrix[:3, 3] = at * joint.axis
            else:
                matrix[:3, :3] = about(joint.axis.tolist(), at)
        return matrix

    def _link(self, joint: Joint, body: _Body) -> Link:
        (name, ratio, offset), fingers = self._source(joint), self._fingers_on(joint)
        source, mass = self._urdf.joints[name], _together(body.masses)
        low, high = sorted(ratio * end + offset for end in (source.low, source.high))
        return Link(
            joint=joint.name,
            parent=body.parent,
            finger=fingers[0] if len(fingers) == 1 else PALM,
            pose=pose_of(body.origin),
            axis=joint.axis.round(6).tolist(),
            low_rad=low,
            high_rad=high,
            effort_n_m=min(joint.effort, MOST_TORQUE_N_M),
            speed_rad_s=min(joint.speed, MOST_SPEED_RAD_S),
            driver=self._driven.index(name),
            ratio=ratio,
            offset_rad=offset,
            mass_kg=round(mass.kg, 6),
            centre_m=mass.centre_m.round(6).tolist(),
            inertia_kg_m2=mass.inertia_kg_m2.round(9).tolist(),
            shapes=body.shapes,
        )


def palm_normal(skeleton: Skeleton) -> list[float]:
    """The URDF's axis along which the fingers close, out of the plane of their bases."""
    bases = skeleton.bases - (middle := skeleton.bases.mean(axis=0))
    outwards = skeleton.tips(skeleton.poses(256)).mean(axis=(0, 1)) - middle
    # Dividing by the bases' spread leaves little of any direction that they spread along.
    spread = bases.T @ bases / len(bases) + skeleton.finger_radius_m**2 * np.eye(3)
    normal = np.linalg.solve(spread, outwards)
    axis = np.abs(normal).argmax()
    return list((np.copysign(1, normal[axis]) * np.eye(3)[axis] + 0.0).tolist())


def turned_up(skeleton: Skeleton, up: Sequence[float]) -> Skeleton:
    matrix = np.eye(4)
    matrix[:3, :3] = from_quaternion(turned((0, 0, 0, 1), turn_upright(up)))
    links = [
        link.changed(pose=pose_of(matrix @ transform(link.pose))) if link.parent == PALM else link
        for link in skeleton.links
    ]
    return skeleton.changed(palm=[shape.placed(matrix) for shape in skeleton.palm], links=links)


def _together(masses: Sequence[Mass]) -> Mass:
    kg = max(LEAST_MASS_KG, sum(each.kg for each in masses))
    centre_m = np.average([m.centre_m for m in masses], 0, [m.kg + 1e-12 for m in masses])
    inertia = np.zeros((3, 3))
    for each in masses:
        arm = each.centre_m - centre_m
        inertia += each.inertia_kg_m2 + each.kg * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    lack = max(0.0, LEAST_INERTIA_KG_M2 - np.linalg.eigvalsh(inertia)[0])
    return Mass(kg, centre_m, inertia + lack * np.eye(3))


def _require_known(key: str, kind: str, names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            nearest = ", ".join(map(repr, difflib.get_close_matches(name, known, cutoff=0)))
            raise BadInput(f"{key} names the unknown {kind} {name!r}. The nearest are {nearest}")
        if names.count(name) > 1:
            raise BadInput(f"{key} names {name!r} twice")


def _require_revolute(joint: Joint) -> None:
    if joint.kind in ("fixed", "prismatic"):
        raise BadInput(
            f"the joint {joint.name!r} is {joint.kind}, and only a revolute one is driven"
        )


def _require_drivable(joint: Joint) -> None:
    _require_revolute(joint)
    if joint.mimic:
        raise BadInput(f"the joint {joint.name!r} mimics {joint.mimic.joint!r}: drive that one")
    if not 0 < joint.high - joint.low <= 4 * np.pi:
        raise BadInput(
            f"the joint {joint.name!r} has a <limit> from {joint.low:g} to {joint.high:g}, "
            "which is no range in radians"
        )
