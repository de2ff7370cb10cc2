"""Reads a mesh as the convex hulls that a simulation takes it for."""

from pathlib import Path

import numpy as np

from ..errors import BadInput
from ..interfaces import Floats

KINDS = ".stl", ".obj", ".dae", ".ply", ".glb"
MOST_BYTES = 50_000_000
MOST_PIECES = 64
MOST_CORNERS = 48
TOLERANCE = 0.005  # of a hull's size, by which a simpler one may fall short of it


def read_hulls(path: Path, scale: float | Floats) -> list[Floats]:
    """The corners of each: one for each of the objects that the file holds."""
    import trimesh  # slow to import, and few hands need it

    if not path.is_file():
        raise BadInput(f"the mesh {path} is missing")
    if path.suffix.lower() not in KINDS:
        raise BadInput(f"the mesh {path} is none of {', '.join(KINDS)}")
    if path.stat().st_size > MOST_BYTES:
        raise BadInput(f"the mesh {path} is larger than {MOST_BYTES // 10**6} MB")
    try:
        scene = trimesh.load_scene(
            path, split_objects=True, group_material=False, skip_materials=True
        )
        meshes = scene.dump()
        pieces = [
            scale * (m.convert_units("m") if m.units else m).vertices
            for m in meshes
            if isinstance(m, trimesh.Trimesh) and len(m.vertices) > 3
        ]
        if 0 < len(pieces) <= MOST_PIECES:
            return [_simplified(piece) for piece in pieces]
    except Exception as error:  # each of trimesh's readers raises its own
        raise BadInput(f"the mesh {path} does not load: {error}") from error
    raise BadInput(f"the mesh {path} holds {len(pieces)} solids, and not 1 to {MOST_PIECES}")


def _simplified(points: Floats) -> Floats:
    """Takes the corner that lies furthest outside of those taken, until none matters."""
    from scipy.spatial import ConvexHull

    joggled = "QJ"  # so that a flat piece has a hull too
    corners = points[ConvexHull(points, qhull_options=joggled).vertices]
    taken = np.vstack([corners[corners.argmin(axis=0)], corners[corners.argmax(axis=0)]])
    while len(np.unique(taken, axis=0)) < MOST_CORNERS:
        planes = ConvexHull(taken, qhull_options=joggled).equations
        outside = (corners @ planes[:, :3].T + planes[:, 3]).max(axis=1)
        if outside.max() < TOLERANCE * np.ptp(corners, axis=0).max():
            break
        taken = np.vstack([taken, corners[outside.argmax()]])
    return np.unique(taken, axis=0)
