"""How each learner sees a hand and what it may do to it, derived from the hand's description."""

import numpy as np

from ...controller.hand.file import Hand
from ...controller.hand.sensing import HandObserver
from ...controller.hand.working_range import working_range
from ...controller.interfaces import Floats
from ..encoding import Encoding, View
from ..neural.network import Inputs
from ..neural.symmetry import Symmetry
from ..registry import Part
from ..tabular.table import Boxes, Table
from .symmetries import Image

MOST_AXES = 4  # of a finger's joints, in its table


def observer_for(hand: Hand, sees_goal: bool) -> Part:
    """With the harmonics that tell apart just those poses of the object that differ."""
    held, parameters = hand.held, {"sees_goal": 1} if sees_goal else {}
    if held.shape != "box" or len(set(held.extents_m)) > 1:
        order, axes = {"box": (2, 2), "cylinder": (2, 1), "ball": (0, 0), "mesh": (1, 3)}[
            held.shape
        ]
        parameters |= {"order": order, "axes": axes}
    return Part("hand", dict(parameters))


def limit_for(hand: Hand) -> Part | None:
    low, high = working_range(hand)
    if np.array_equal([low, high], [hand.skeleton.low, hand.skeleton.high]):
        return None
    ends = {"low": low.tolist(), "high": high.tolist()}
    named = {f"{end}{i}": angle for end, angles in ends.items() for i, angle in enumerate(angles)}
    return Part("range", {"period_s": hand.control.period_s, **named})


class HandEncoding(Encoding):
    def __init__(
        self, hand: Hand, observer: Part, strength: float, has_goals: bool, images: list[Image]
    ) -> None:
        """`strength` is the share of the torque limit that a learner may take."""
        self._hand, self._has_goals, self._images = hand, has_goals, images
        self._observer: HandObserver = observer.make(hand.spec)
        self._at, self._size = self._observer.parts, self._observer.parts.goal.stop
        self._low, self._high = working_range(hand)
        speed, torque = hand.limits.max_speed_rad_s, strength * hand.limits.max_torque_n_m
        moves = [(-speed, 0, speed)] * len(hand.skeleton.driven)
        self._actions = np.array([*moves, torque * np.array([0.7, 0.85, 1])])
        self.discount = 0.93 ** (hand.control.period_s / 0.1)

    def table(self, coarse: bool = False) -> Table:
        return Table.blank(self._boxes(), self._actions)

    def network(self) -> View:
        return View(self._inputs(), self._actions, self._symmetries)

    def _centred(self) -> Floats:
        """The weights that give each part of an observation, less its usual value."""
        centred = np.eye(self._size)
        centred[self._at.one, self._at.angles] = -(self._low + self._high) / 2
        centred[self._at.one, self._at.position] = np.negative(self._hand.home)
        return centred

    def _inputs(self) -> Inputs:
        hand, at, width_m = self._hand, self._at, self._hand.held.width_m
        turning_rad_s, count = hand.limits.max_speed_rad_s, at.harmonics.stop - at.harmonics.start
        harmonics = np.repeat([0.5, 0.3, 0.3, 0.5, 1], 2) if count == 10 else np.full(count, 0.4)
        sees_goal = at.goal.stop > at.goal.start
        scales: list[tuple[slice, Floats | float, float]] = [  # each part's unit and its limit
            (at.angles, (self._high - self._low) / 4, 4),
            (at.leads, hand.stride_rad, 3),
            (at.touch, 1, 1),
            (at.position, width_m / 4, 5),
            (at.velocity, turning_rad_s * width_m / 2, 3),
            (at.spin, turning_rad_s, 3),
            (at.to_move, width_m / 6, 5),
            (at.to_turn, 0.7, 5 if sees_goal else 3),
            (at.harmonics, harmonics, 4),
            (at.goal, np.append(harmonics, [0.6] * 9) if sees_goal else 1, 4),
        ]
        parts = [(self._centred()[:, part] / unit, limit) for part, unit, limit in scales]
        limits = [np.full(weights.shape[1], float(limit)) for weights, limit in parts]
        columns = np.hstack([weights for weights, _ in parts])
        return Inputs(columns, np.concatenate(limits), np.zeros(self._size))

    def _mapping(self, image: Image, weights: Floats) -> Floats:
        """The matrix that takes these weighted sums of an observation to those of its image."""
        plain, imaged = (rows @ weights for rows in image.observations(self._hand, self._observer))
        return np.asarray(np.linalg.lstsq(plain, imaged, rcond=1e-9)[0].round(6), np.float64)

    def _symmetries(self, inputs: Inputs) -> list[Symmetry]:
        return [
            Symmetry(
                self._mapping(image, inputs.weights).astype(np.float32),
                np.append(image.sources, len(image.sources)),
                np.append(image.signs < 0, False),
            )
            for image in self._images
        ]

    def _boxes(self) -> Boxes:
        """A joint sees its own finger, and shares its table with those that a turn brings there."""
        unit = np.eye(self._size)
        turns = [(unit, np.arange(len(self._actions)))] + [
            (self._mapping(image, unit), image.sources.argsort())
            for image in self._images
            if not image.is_mirrored and (image.signs > 0).all()
        ]
        views, twins = [], []
        for joint in range(len(self._actions) - 1):
            mapping, places = min(turns, key=lambda turn: turn[1][joint])
            twins.append(places[joint])
            boxes = self._finger_boxes(self._hand.skeleton.joints[twins[-1]].finger)
            views.append(boxes.axes[0] @ mapping.T)
        tables = np.unique([*twins, len(twins)], return_inverse=True)[1]
        return boxes._replace(axes=np.array([*views, views[0]]), tables=tables)

    def _finger_boxes(self, finger: int) -> Boxes:
        """Its joints, its touch and perhaps the way to the goal.

        With the object's pose among the axes, it learns several times more slowly.
        """
        skeleton, at, centred = self._hand.skeleton, self._at, self._centred().T
        most = max(len(skeleton.joints_of(each)) for each in range(skeleton.fingers))
        quarters = centred[at.angles] * 4 / (self._high - self._low)[:, None]
        own = [*quarters[skeleton.joints_of(finger)], *np.zeros((most, self._size))]
        cuts = [(axis, [-1.0, 0.0, 1.0]) for axis in own[: min(most, MOST_AXES)]]
        cuts += [(centred[at.touch][finger], [0.5])]
        if self._has_goals:  # a task sets only one of the two
            errors = centred[at.to_move] * 15 / self._hand.held.width_m + centred[at.to_turn] / 0.3
            cuts += [(axis, [-1.0, 1.0]) for axis in errors]
        return Boxes.cut(*((weights.tolist(), edges) for weights, edges in cuts))
