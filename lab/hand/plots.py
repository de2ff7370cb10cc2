"""A hand's run, as plots and as an animation."""

import io
import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from ...controller.hand.file import Hand
from ...controller.hand.rotations import about_z, from_quaternion, turn_between, turned
from ...controller.hand.sensing import FACES, FINGERS, Reading
from ...controller.interfaces import Floats
from ...controller.recording import Recording
from ..report.drawing import Drawing, Exhibit
from ..report.pictures import BLUE, GREY, ORANGE

ANIMATED_S = 20.0
_FRAME_S = 0.05
_YAW, _PITCH = 0.6, 0.6
# Its rows are the camera's right, its up, and the direction towards it.
_VIEW = np.array(
    [[0, 1, 0], [-math.sin(_PITCH), 0, math.cos(_PITCH)], [math.cos(_PITCH), 0, math.sin(_PITCH)]]
) @ about_z(-_YAW)


def draw_run(recording: Recording, hand: Hand) -> Drawing:
    explanation = (
        f"At most the last {ANIMATED_S:g} s. The black outline is the goal, and a finger is "
        "dark while it touches the cube."
    )
    exhibits = [
        Exhibit("Animation", explanation, as_gif(animation(recording, hand))),
        Exhibit("Traces", "As the sensors saw it.", traces(recording, hand)),
    ]
    return Drawing(exhibits, {"Hand": hand.name})


def readings(recording: Recording, hand: Hand) -> Floats:
    channels = hand.spec.measured + hand.spec.setpoint
    return np.column_stack([recording.columns[channel.label] for channel in channels])


def traces(recording: Recording, hand: Hand) -> Figure:
    time_s, rows = recording.columns["time_s"], [Reading.of(r) for r in readings(recording, hand)]
    figure = Figure(figsize=(9, 6.5), layout="constrained")
    place, turn, touch = figure.subplots(3, sharex=True)
    for axis, (name, colour) in enumerate([("x", BLUE), ("y", ORANGE)]):
        place.plot(time_s, [1000 * row.position[axis] for row in rows], color=colour, label=name)
        place.plot(time_s, [1000 * row.goal[axis] for row in rows], ":", color=colour)
    place.set_ylabel("cube and, dotted,\nits goal (mm)")
    place.legend(loc="upper right", ncols=2)
    left_rad = [math.hypot(*turn_between(row.orientation, row.goal[3:])) for row in rows]
    turn.plot(time_s, left_rad, color=BLUE)
    turn.set(ylabel="left to turn (rad)", ylim=(-0.1, math.pi + 0.1))
    touching = np.transpose([row.touch for row in rows])
    touch.pcolormesh(time_s, range(FINGERS), touching, cmap="Blues", vmin=0, vmax=1.3)
    touch.set(ylabel="fingers on the cube", yticks=range(FINGERS), xlabel="time (s)")
    return figure


def animation(recording: Recording, hand: Hand) -> list[Image.Image]:
    """The last `ANIMATED_S`, where the trouble is."""
    time_s, rows = recording.columns["time_s"], readings(recording, hand)
    frames = []
    for now_s in np.arange(max(0, time_s[-1] - ANIMATED_S), time_s[-1] + 1e-9, _FRAME_S):
        row, share = divmod(float(np.interp(now_s, time_s, range(len(rows)))) + 1e-9, 1)
        first, second = rows[int(row)], rows[min(int(row) + 1, len(rows) - 1)]
        before, between = Reading.of(first), Reading.of(first + share * (second - first))
        turn = share * turn_between(before.orientation, Reading.of(second).orientation)
        shown = between._replace(orientation=turned(before.orientation, turn), goal=before.goal)
        frames.append(frame(hand, shown, now_s))
    return frames


def frame(hand: Hand, reading: Reading, time_s: float) -> Image.Image:
    return _Scene(hand, 720).draw(reading, f"{time_s:.1f} s").reduce(2)  # for smooth edges


def as_gif(frames: list[Image.Image]) -> bytes:
    file, (first, *rest) = (
        io.BytesIO(),
        (frame.quantize(64, Image.Quantize.FASTOCTREE) for frame in frames),
    )
    first.save(file, "gif", save_all=True, append_images=rest, duration=_FRAME_S * 1000, loop=0)
    return file.getvalue()


class _Scene:
    """Painted from back to front, with each finger as a string of beads."""

    def __init__(self, hand: Hand, side: int) -> None:
        self._hand, self._side = hand, side
        self._scale = side / (2.2 * (hand.fingers.base_radius_m + hand.fingers.lower_length_m))
        self._image = Image.new("RGB", (side, side), "white")
        self._pen = ImageDraw.Draw(self._image)

    def draw(self, reading: Reading, caption: str) -> Image.Image:
        hand, half_m = self._hand, self._hand.cube.edge_m / 2
        palm = np.array([hand.palm.width_m, hand.palm.width_m, hand.palm.thickness_m]) / 2
        axes, goal_axes = from_quaternion(reading.orientation), from_quaternion(reading.goal[3:])
        beads = self._beads(reading)
        # A bead is behind the cube if it lies beneath the plane of every face that we can see.
        facing = axes * np.sign(_VIEW[2] @ axes)
        behind = ((beads[:, :3] - reading.position) @ facing).max(axis=1) < half_m
        self._box(np.array([0, 0, -palm[2]]), np.diag(palm), fill=(214, 214, 220))
        self._string(beads[behind])
        self._box(reading.position, half_m * axes)
        self._box(reading.goal[:3], half_m * goal_axes, fill=None, outline="black", width=3)
        self._string(beads[~behind])
        corner = _VIEW.T @ [0.36, 0.44, 0] * self._side / self._scale
        self._box(corner, 0.4 * half_m * goal_axes)
        size = self._side / 22
        self._pen.text((0.77 * self._side, size), "goal", GREY, anchor="ra", font_size=size)
        self._pen.text((size, size), caption, GREY, font_size=size)
        return self._image

    def _at(self, point: Floats) -> tuple[float, float]:
        right, up, _ = self._scale * _VIEW @ point
        return 0.5 * self._side + right, 0.58 * self._side - up

    def _box(self, centre: Floats, half_edges: Floats, **style: Any) -> None:
        for normal, colour in FACES.items():
            out, across, along = (half_edges @ np.roll(normal, i) for i in range(3))
            if _VIEW[2] @ out > 0:
                corners = across + along, across - along, -across - along, along - across
                points = [self._at(centre + out + corner) for corner in corners]
                usual: dict[str, Any] = {"fill": colour, "outline": "white"}
                self._pen.polygon(points, **usual | style)

    def _beads(self, reading: Reading) -> Floats:
        """A row each: where it is, and whether its finger touches. The farthest is first."""
        rows = []
        for finger, angles in enumerate(reading.angles.reshape(FINGERS, -1)):
            base, knee, tip = self._hand.skeleton(angles) @ about_z(finger * math.tau / FINGERS).T
            points = np.vstack([np.linspace(base, knee, 24), np.linspace(knee, tip, 24)])
            rows.append(np.insert(points, 3, reading.touch[finger], axis=1))
        beads = np.vstack(rows)
        return np.asarray(beads[np.argsort(beads[:, :3] @ _VIEW[2])])

    def _string(self, beads: Floats) -> None:
        for bead in beads:
            height = min(1.0, max(0.0, bead[2] / self._hand.cube.edge_m))
            shade = round(105 + 70 * height - 55 * round(bead[3]))
            radius = self._scale * self._hand.fingers.radius_m
            self._pen.circle(self._at(bead[:3]), radius, (shade, shade, shade + 12))
