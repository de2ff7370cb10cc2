"""How each learner sees a hand and what it may do to it, derived from the hand file."""

import math
from itertools import product

import numpy as np

from ...controller.hand import sensing as s
from ...controller.hand.file import Hand
from ...controller.hand.rotations import about_z
from ...controller.interfaces import Floats
from ..encoding import Encoding, View
from ..neural.network import Inputs
from ..neural.symmetry import Symmetry
from ..tabular.table import Boxes, Table

_MIRROR = np.diag([1.0, -1.0, 1.0])


def stride_rad(hand: Hand) -> float:
    """How far one action moves a target: as far as the guard allows."""
    return hand.limits.max_speed_rad_s * hand.control.period_s


def actions(hand: Hand, strength: float) -> Floats:
    """Back, stay or forth for each joint; and three torques, up to this share of the limit."""
    speed = stride_rad(hand) / hand.control.period_s
    torques = strength * hand.limits.max_torque_n_m * np.array([0.7, 0.85, 1])
    return np.array([*[(-speed, 0, speed)] * len(s.JOINTS), torques])


def _scales(hand: Hand) -> list[tuple[slice, Floats | float, float]]:
    """A network's inputs: parts of the observation, each with its unit and its limit."""
    edge_m, stride = hand.cube.edge_m, stride_rad(hand)
    turning_rad_s = stride / hand.control.period_s
    return [
        (s.ANGLES, (hand.high - hand.low) / 4, 4),
        (s.LEADS, stride, 3),
        (s.TOUCH, 1, 1),
        (s.POSITION, edge_m / 4, 5),
        (s.VELOCITY, turning_rad_s * edge_m / 2, 3),
        (s.SPIN, turning_rad_s, 3),
        (s.TO_MOVE, edge_m / 6, 5),
        (s.TO_TURN, 0.7, 3),
        (s.HARMONICS, np.repeat([0.5, 0.3, 0.3, 0.5, 1], 2), 4),
    ]


def inputs(hand: Hand) -> Inputs:
    centred = np.eye(s.SIZE)
    centred[s.ONE, s.ANGLES] = -(hand.low + hand.high) / 2
    centred[s.ONE, s.POSITION] = 0, 0, -hand.cube.edge_m / 2
    parts = [(centred[:, part] / unit, limit) for part, unit, limit in _scales(hand)]
    limits = [np.full(weights.shape[1], float(limit)) for weights, limit in parts]
    columns = np.hstack([weights for weights, _ in parts])
    return Inputs(columns, np.concatenate(limits), np.zeros(s.SIZE))


def _image(quarters: int, mirrored: bool) -> Floats:
    """The matrix that mirrors an observation in the x axis, if asked, and then turns it."""
    flip, angle_rad = -1.0 if mirrored else 1.0, quarters * math.pi / 2
    space = about_z(angle_rad) @ (_MIRROR if mirrored else np.eye(3))
    fingers = np.eye(s.FINGERS)[:, (quarters + int(flip) * np.arange(s.FINGERS)) % s.FINGERS]
    image = np.eye(s.SIZE)
    image[s.ANGLES, s.ANGLES] = image[s.LEADS, s.LEADS] = np.kron(fingers, np.diag([flip, 1, 1]))
    image[s.TOUCH, s.TOUCH] = fingers
    for part, sign in (
        (s.POSITION, 1),
        (s.VELOCITY, 1),
        (s.TO_MOVE, 1),
        (s.SPIN, flip),
        (s.TO_TURN, flip),
    ):
        image[part, part] = sign * space
    for order in range(5):
        pair = slice(s.HARMONICS.start + 2 * order, s.HARMONICS.start + 2 * order + 2)
        image[pair, pair] = about_z(order * angle_rad)[:2, :2] @ np.diag([1, flip])
    return image.round()


def symmetries(hand: Hand, mirrored: bool) -> list[Symmetry]:
    """The hand is the same after a quarter turn, and in a mirror."""
    order = np.concatenate([np.arange(s.SIZE)[part] for part, _, _ in _scales(hand)])
    found = []
    for flip, quarters in product({False, mirrored}, range(4)):
        if flip or quarters:
            image = _image(quarters, flip)
            joints = image[s.ANGLES, s.ANGLES]
            sources = np.append(np.abs(joints).argmax(axis=1), len(joints))
            matrix = image[np.ix_(order, order)].T.astype(np.float32)
            found.append(Symmetry(matrix, sources, np.append(joints.sum(axis=1) < 0, False)))
    return found


def boxes(hand: Hand, towards_a_goal: bool) -> Boxes:
    """A finger's view: its own joints, whether it touches, and perhaps the way to the goal.

    Each kind of joint has a table, which the four fingers share. With the cube's pose among the
    axes, it learns several times more slowly.
    """
    unit, edge_m = np.eye(s.SIZE), hand.cube.edge_m
    low, high = hand.low[:3], hand.high[:3]
    cuts = [(unit[s.ANGLES][j], np.linspace(low[j], high[j], 5)[1:-1]) for j in range(3)]
    cuts += [(unit[s.TOUCH][0], np.array([0.5]))]
    if towards_a_goal:
        errors = unit[s.TO_MOVE] / (edge_m / 15) + unit[s.TO_TURN] / 0.3  # a task sets only one
        cuts += [(axis, np.array([-1, 1])) for axis in errors]
    first = Boxes.cut(*((weights.tolist(), edges.tolist()) for weights, edges in cuts))
    views = [first.axes[0] @ _image(-finger, False) for finger in range(s.FINGERS)]
    axes = np.concatenate([np.repeat(views, 3, axis=0), first.axes])
    return first._replace(axes=axes, tables=np.array([*[0, 1, 2] * s.FINGERS, 3]))


class HandEncoding(Encoding):
    def __init__(self, hand: Hand, strength: float, has_goals: bool, is_symmetric: bool) -> None:
        self._is_symmetric = is_symmetric
        self._hand, self._actions, self._has_goals = hand, actions(hand, strength), has_goals
        self.discount = 0.93 ** (hand.control.period_s / 0.1)

    def table(self, coarse: bool = False) -> Table:
        return Table.blank(boxes(self._hand, self._has_goals), self._actions)

    def network(self) -> View:
        images = symmetries(self._hand, mirrored=self._has_goals) if self._is_symmetric else []
        return View(inputs(self._hand), self._actions, lambda _: images)
