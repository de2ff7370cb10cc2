"""A hand's run, as charts and as an animation."""

import io
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...controller.hand.file import Hand
from ...controller.hand.sensing import Seen
from ...controller.interfaces import Sample, Spec
from ...controller.recording import Recording
from ...policies.policy import FrozenPolicy
from ..extras import require_extra
from ..report.charts import BLUE, GREEN, GREY, ORANGE, PURPLE, Chart, Line, Panel
from ..report.drawing import Drawing, Exhibit
from ..report.plots import Plots

if TYPE_CHECKING:
    from PIL.Image import Image

    from ...sim.hand.camera import Camera

ANIMATED_S = 20.0
FRAME_S = 0.1


class HandPlots(Plots):
    has_sketch = False

    def __init__(self, hand: Hand, spec: Spec) -> None:
        super().__init__(spec)
        self._hand, self._at = hand, Seen.of(spec)

    def traces(self, recording: Recording) -> list[Chart]:
        time_s, rows, at = recording.columns["time_s"], self.seen_in(recording).T, self._at
        position, goal = (
            1000 * (rows[part].T - self._hand.home).T for part in (at.position, at.goal_position)
        )
        places = []
        for axis, (name, colour) in enumerate([("x", BLUE), ("y", ORANGE)]):
            places.append(Line(name, time_s, position[axis], colour))
            places.append(Line(f"{name}'s goal", time_s, goal[axis], colour, "dotted"))
        alike = np.abs((rows[at.orientation] * rows[at.goal_orientation]).sum(axis=0))
        left = Line("", time_s, 2 * np.arccos(alike.clip(max=1)), PURPLE)
        touching = Line("", time_s, rows[at.touch].sum(axis=0), GREEN, "steps")
        return [
            Chart("object (mm)", self.clock, places),
            Chart("left to turn (rad)", self.clock, [left], (0, math.pi)),
            Chart("fingers on it", self.clock, [touching], (0, self._hand.skeleton.fingers)),
        ]

    def frame(self, sample: Sample) -> "Image":
        from PIL import Image, ImageDraw

        image = Image.fromarray(self._camera.picture(sample.seen))
        pen = ImageDraw.Draw(image)
        pen.text((8, 6), f"{sample.time_s:.1f} s", GREY, font_size=15)
        pen.text((image.width - 8, 6), "goal", GREY, anchor="ra", font_size=15)
        return image

    def decisions(self, policy: FrozenPolicy) -> Sequence[Panel]:
        """No plane through so many measurements says anything."""
        return []

    def box_axes(self) -> list[str]:
        return []

    def run(self, recording: Recording) -> Drawing:
        explanation = (
            f"At most the last {ANIMATED_S:g} s. The small copy shows how the object is to lie, "
            "and a pin where. A finger is dark while it touches the object."
        )
        animation = Exhibit("Animation", explanation, self._gif(recording))
        return Drawing([animation, *super().run(recording).exhibits], {"Hand": self._hand.name})

    @cached_property
    def _camera(self) -> "Camera":
        require_extra("pybullet", "bullet", "Drawing a hand")
        from ...sim.hand.camera import Camera

        return Camera(self._hand)

    def _gif(self, recording: Recording) -> bytes:
        from PIL.Image import Quantize

        file, frames = io.BytesIO(), map(self.frame, self._evenly(recording))
        first, *rest = (frame.quantize(128, Quantize.FASTOCTREE) for frame in frames)
        first.save(file, "gif", save_all=True, append_images=rest, duration=FRAME_S * 1000, loop=0)
        return file.getvalue()

    def _evenly(self, recording: Recording) -> Iterator[Sample]:
        """The latest sample at each frame of the last `ANIMATED_S`, where the trouble is."""
        time_s, rows = recording.columns["time_s"], self.seen_in(recording)
        for now_s in np.arange(max(0, time_s[-1] - ANIMATED_S), time_s[-1] + 1e-6, FRAME_S):
            row = max(0, int(time_s.searchsorted(now_s + 1e-6)) - 1)
            yield Sample(row, now_s, 0.0, rows[row], np.empty(0))
