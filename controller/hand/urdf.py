"""Reads a URDF's links and joints as they stand. PyBullet's own reader names no causes."""

import math
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from ..errors import BadInput
from ..interfaces import Floats
from .meshes import read_hulls
from .rotations import transform
from .shapes import Shape, points_of

MOST_BYTES = 2_000_000
LEAST_SIZE_M, MOST_SIZE_M = 0.0005, 1.0  # of one shape
DENSITY_KG_M3 = 1000.0  # of a link that has no mass of its own
KINDS = "revolute", "continuous", "prismatic", "fixed"


class Mass(NamedTuple):
    kg: float
    centre_m: Floats
    inertia_kg_m2: Floats

    def placed(self, matrix: Floats) -> "Mass":
        turn, shift = matrix[:3, :3], matrix[:3, 3]
        return Mass(self.kg, turn @ self.centre_m + shift, turn @ self.inertia_kg_m2 @ turn.T)


class Part(NamedTuple):
    """A URDF's link."""

    shapes: list[Shape]
    mass: Mass


class Mimic(NamedTuple):
    joint: str
    ratio: float
    offset: float


class Joint(NamedTuple):
    name: str
    kind: str
    parent: str
    child: str
    origin: Floats
    axis: Floats
    low: float
    high: float
    effort: float  # infinite where the file gives none, or the 0 that CAD exporters leave
    speed: float
    mimic: Mimic | None


class Urdf(NamedTuple):
    root: str
    parts: dict[str, Part]
    joints: dict[str, Joint]  # in the file's order


def read_urdf(path: Path) -> Urdf:
    if not path.is_file():
        raise BadInput(f"the URDF {path} is missing")
    if path.stat().st_size > MOST_BYTES:
        raise BadInput(f"the URDF {path} is larger than {MOST_BYTES // 10**6} MB")
    try:
        robot = ElementTree.fromstring(path.read_bytes().lstrip())
        if any("xacro" in element.tag for element in robot.iter()):
            raise ValueError("it is a xacro file. Expand it with xacro first")
        if robot.tag != "robot":
            raise ValueError(f"it holds a <{robot.tag}>, and no <robot>")
        parts = {name: _part(each, path.parent) for name, each in _named(robot, "link").items()}
        joints = {name: _joint(each) for name, each in _named(robot, "joint").items()}
        return Urdf(_root(parts, list(joints.values())), parts, joints)
    except (ElementTree.ParseError, LookupError, OSError, ValueError) as error:
        raise BadInput(f"the URDF {path} does not load: {error}") from error


def _named(robot: Element, tag: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in robot.findall(tag):
        if (name := element.get("name")) is None or name in found:
            raise ValueError(f"two {tag}s are named {name!r}" if name else f"a {tag} has no name")
        found[name] = element
    return found


def _root(parts: dict[str, Part], joints: list[Joint]) -> str:
    for joint in joints:
        for link in {joint.parent, joint.child} - parts.keys():
            raise ValueError(f"the joint {joint.name!r} names the unknown link {link!r}")
    roots = sorted(parts.keys() - {joint.child for joint in joints})
    if len(roots) > 1:
        raise ValueError(f"no joint ties together the links {', '.join(roots)}")
    reached = list(roots)
    for link in reached if len(joints) < len(parts) else ():
        reached += [joint.child for joint in joints if joint.parent == link]
    if len(reached) != len(parts) or len(joints) != len(parts) - 1:
        raise ValueError("its joints make a loop" if parts else "it has no links")
    return roots[0]


def _numbers(
    owner: Element, path: str, key: str, default: list[float] | None = None, count: int = 1
) -> list[float]:
    """An attribute of an element below a link or a joint."""
    element, count = owner.find(path), len(default) if default else count
    text = None if element is None else element.get(key)
    if text is None and default:
        return default
    try:
        numbers = [float(word) for word in (text or "").split()]
    except ValueError:
        numbers = []
    if len(numbers) != count or not all(map(math.isfinite, numbers)):
        where = f"{key} of <{path.rpartition('/')[2]}> in the {owner.tag} {owner.get('name')!r}"
        wanted = f"{count} numbers" if count > 1 else "a number"
        raise ValueError(f"{where} is {text!r}, not {wanted}" if text else f"{where} is missing")
    return numbers


def _origin(owner: Element, path: str) -> Floats:
    return transform([n for key in ("xyz", "rpy") for n in _numbers(owner, path, key, [0.0] * 3)])


def _joint(joint: Element) -> Joint:
    name, kind = joint.attrib["name"], joint.get("type", "")
    if kind not in KINDS:
        raise ValueError(f"the joint {name!r} is {kind!r}, and none of {', '.join(KINDS)}")
    parent, child, mimic = (
        "" if (found := joint.find(tag)) is None else found.get(key, "")
        for tag, key in (("parent", "link"), ("child", "link"), ("mimic", "joint"))
    )
    axis = np.array([1.0, 0, 0] if kind == "fixed" else _numbers(joint, "axis", "xyz", [1, 0, 0]))
    if not axis.any():
        raise ValueError(f"the joint {name!r} has an axis of no length")
    low, high, effort, speed = (
        _numbers(joint, "limit", key, [0.0])[0] for key in ("lower", "upper", "effort", "velocity")
    )
    (ratio,), (offset,) = (
        _numbers(joint, "mimic", key, [usual]) for key, usual in (("multiplier", 1), ("offset", 0))
    )
    return Joint(
        name, kind, parent, child, _origin(joint, "origin"), axis / np.linalg.norm(axis),
        *((-math.pi, math.pi) if kind == "continuous" else (low, high)),
        effort if effort > 0 else math.inf, speed if speed > 0 else math.inf,
        Mimic(mimic, ratio, offset) if mimic else None,
    )  # fmt: skip


def _part(link: Element, folder: Path) -> Part:
    shapes = [
        shape.placed(_origin(link, f"collision[{i}]/origin"))
        for i in range(1, 1 + len(link.findall("collision")))
        for shape in _shapes(link, f"collision[{i}]/geometry", folder)
        if shape.kind == "hull" or max(shape.size_m) >= LEAST_SIZE_M  # or it only marks a place
    ]
    sizes_m = [each for shape in shapes for each in shape.size_m]
    if shapes and (min(sizes_m) < 0 or not LEAST_SIZE_M <= max(sizes_m) <= MOST_SIZE_M):
        raise ValueError(
            f"the link {link.get('name')!r} has sizes from {min(sizes_m):g} to {max(sizes_m):g} m. "
            'A URDF is in metres, and only a mesh in millimetres takes scale="0.001 0.001 0.001"'
        )
    return Part(shapes, _mass(link, shapes))


def _shapes(link: Element, path: str, folder: Path) -> list[Shape]:
    found = link.find(f"{path}/*")
    kind = "nothing" if found is None else found.tag
    path += f"/{kind}"
    if kind == "box":
        return [Shape(kind="box", size_m=_numbers(link, path, "size", count=3))]
    if kind == "mesh" and found is not None:
        scale = np.array(_numbers(link, path, "scale", [1.0] * 3))
        hulls = read_hulls(_find_mesh(found.get("filename", ""), folder), scale)
        return [Shape.hull(hull) for hull in hulls]
    if kind not in ("sphere", "cylinder", "capsule"):
        raise ValueError(f"the link {link.get('name')!r} collides as {kind}, which is no shape")
    across = 2 * _numbers(link, path, "radius")[0]
    if kind == "sphere":
        return [Shape(kind="ball", size_m=[across] * 3)]
    (length,) = _numbers(link, path, "length")
    if kind == "cylinder":
        return [Shape(kind="cylinder", size_m=[across, across, length])]
    return [Shape(kind="capsule", size_m=[across, across, length + across])]


def _find_mesh(name: str, folder: Path) -> Path:
    """A package is taken to be the URDF's folder, or one above it, under whatever name."""
    name = name.replace("\\", "/").removeprefix("file://")
    if not name.startswith("package://"):
        return folder / name
    name = name.removeprefix("package://")
    inside = name.partition("/")[2]
    tried = [f / n for f in (folder, *folder.resolve().parents) for n in (name, inside)]
    return next((path for path in tried if path.is_file()), folder / name)


def _mass(link: Element, shapes: list[Shape]) -> Mass:
    """Without one in the file, that of a plastic block of the link's size."""
    (kg,) = _numbers(link, "inertial/mass", "value", [0.0])
    if kg > 0:
        rows = [[f"i{min(a, b)}{max(a, b)}" for b in "xyz"] for a in "xyz"]
        inertia = [[_numbers(link, "inertial/inertia", k, [0.0])[0] for k in row] for row in rows]
        return Mass(kg, np.zeros(3), np.array(inertia)).placed(_origin(link, "inertial/origin"))
    points = points_of(shapes) if shapes else np.zeros((1, 3))
    size_m = np.ptp(points, axis=0)
    kg = DENSITY_KG_M3 * float(size_m.prod())
    return Mass(kg, points.mean(axis=0), np.diag(kg * (size_m @ size_m - size_m**2) / 12))
