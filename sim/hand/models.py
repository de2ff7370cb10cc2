"""Writes a skeleton's parts as the files that PyBullet builds bodies from."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ...controller.hand.shapes import Shape
from ...controller.hand.skeleton import PALM, Link, Skeleton


def write_hulls(shapes: Sequence[Shape], path: Path) -> str:
    """PyBullet takes each object of an OBJ for the convex hull of its faces' corners."""
    lines, first = [], 1
    for i, shape in enumerate(shapes):
        count = len(shape.corners_m)
        lines += [f"o {i}", *(f"v {_spaced(corner)}" for corner in shape.corners_m)]
        lines += [f"f {_spaced(first + (j + np.arange(3)) % count)}" for j in range(0, count, 3)]
        first += count
    path.write_text("\n".join(lines) + "\n")
    return str(path)


def write_urdf(skeleton: Skeleton, links: Sequence[int], path: Path) -> str:
    """These links on a base without a shape or, with no links, the palm. They go by number."""
    base = "" if links else _collisions(skeleton.palm, path)
    parts = [f'<link name="{PALM}">{_inertial(0, (0, 0, 0), np.zeros((3, 3)))}{base}</link>']
    for i in links:
        link = skeleton.links[i]
        inertial = _inertial(link.mass_kg, link.centre_m, np.array(link.inertia_kg_m2))
        shapes = _collisions(link.shapes, path.with_stem(f"link{i}"))
        parts += [f'<link name="{i}">{inertial}{shapes}</link>']
        parts += [_joint(i, link, skeleton.overtravel_rad)]
    path.write_text(f'<robot name="hand">{"".join(parts)}</robot>')
    return str(path)


def _spaced(numbers: Iterable[float]) -> str:
    return " ".join(f"{number:.12g}" for number in numbers)


def _origin(pose: Sequence[float]) -> str:
    return f'<origin xyz="{_spaced(pose[:3])}" rpy="{_spaced(pose[3:])}"/>'


def _inertial(mass_kg: float, centre_m: Sequence[float], inertia: np.ndarray) -> str:
    moments = " ".join(
        f'i{"xyz"[a]}{"xyz"[b]}="{inertia[a, b]:.12g}"' for a in range(3) for b in range(a, 3)
    )
    origin = _origin([*centre_m, 0, 0, 0])
    return f'<inertial>{origin}<mass value="{mass_kg}"/><inertia {moments}/></inertial>'


def _joint(i: int, link: Link, overtravel_rad: float) -> str:
    low, high = link.low_rad - overtravel_rad, link.high_rad + overtravel_rad
    return (
        f'<joint name="{i}" type="revolute"><parent link="{link.parent}"/><child link="{i}"/>'
        f'{_origin(link.pose)}<axis xyz="{_spaced(link.axis)}"/>'
        f'<limit lower="{low}" upper="{high}" effort="0" velocity="0"/></joint>'
    )


def _collisions(shapes: Sequence[Shape], beside: Path) -> str:
    found = ""
    for i, shape in enumerate(shapes):
        radius_m, length_m = shape.size_m[0] / 2, shape.size_m[2]
        match shape.kind:
            case "box":
                geometry = f'<box size="{_spaced(shape.size_m)}"/>'
            case "ball":
                geometry = f'<sphere radius="{radius_m}"/>'
            case "cylinder":
                geometry = f'<cylinder radius="{radius_m}" length="{length_m}"/>'
            case "capsule":
                geometry = f'<capsule radius="{radius_m}" length="{length_m - 2 * radius_m}"/>'
            case "hull":
                write_hulls([shape], mesh := beside.with_name(f"{beside.stem}-{i}.obj"))
                geometry = f'<mesh filename="{mesh.name}"/>'
        found += f"<collision>{_origin(shape.pose)}<geometry>{geometry}</geometry></collision>"
    return found
