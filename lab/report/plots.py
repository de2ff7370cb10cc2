"""How a machine is drawn, in a report and on the live page, if only its Spec is known."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...controller.interfaces import Channel, Floats, Sample, Spec
from ...controller.recording import MOST_PLOTS, Recording, signals_of
from ...policies.policy import FrozenPolicy
from ...policies.tabular.table import Table
from .charts import BLACK, BLUE, COLOURS, GREEN, GREY, PALE, Chart, Line, Panel
from .decisions import CELLS, boxes_of, decisions_over
from .drawing import Drawing, Exhibit
from .sketch import Sketch

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_READINGS = 8


class Plots:
    """A machine's own may change `traces`, `sketch` and `decisions`, which serve both."""

    clock = "time (s)"
    has_sketch = True  # or else `frame` alone draws the machine
    about_decisions = "The command, with all else at rest in the middle of its range."

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.step_s = min(spec.period_s, 1.0)  # how long a simulated step is shown

    def traces(self, recording: Recording) -> list[Chart]:
        c, time_s, charts = recording.columns, recording.columns["time_s"], []
        for channel, target in list(signals_of(self.spec).items())[:MOST_PLOTS]:
            if not channel.shape:
                lines = [
                    Line(
                        "", time_s, c[channel.label], BLUE, "steps" if channel.choices else "solid"
                    )
                ]
                if target:
                    lines.append(Line(target.name, time_s, c[target.label], BLACK, "dotted"))
                span = channel.bounds if channel.choices else None
                charts.append(Chart(titled(channel), self.clock, lines, span))
        commands, (first, *others) = self.spec.command, self.spec.command
        sent = [
            Line(each.name if others else "", time_s, c[f"sent_{each.label}"], colour, "steps")
            for each, colour in zip(commands, COLOURS, strict=False)
        ]
        is_clipped = all(each.bounds == first.bounds and not each.choices for each in commands)
        return [
            *charts,
            Chart(
                "commands" if others else titled(first), self.clock, sent,
                first.bounds if first.choices and not others else None,
                limits=[b for b in first.bounds or () if is_clipped and np.isfinite(b)],
            ),
            Chart("reward", self.clock, [Line("", time_s, c["reward"], GREEN)]),
        ]  # fmt: skip

    def sketch(self, seen: Floats) -> Sketch:
        """The machine at the last of these rows of an episode. By default, a bar a reading."""
        channels = (self.spec.measured + self.spec.setpoint)[:MOST_READINGS]
        sketch, pitch = Sketch(), min(130, 540 // len(channels))
        for i, (channel, values) in enumerate(zip(channels, seen.T, strict=False)):
            y = 320 + pitch * (i - len(channels) / 2)
            most = max(float(np.abs(values).max()), 1e-9)
            is_bounded = channel.bounds and channel.bounds[1] - channel.bounds[0] < 1e6
            low, high = channel.bounds if channel.bounds and is_bounded else (-most, most)
            zero, now = np.interp([0, values[-1]], (low, high), (40, 920))
            sketch.text((40, y + 0.3 * pitch), titled(channel), 0.4 * pitch)
            sketch.text((920, y + 0.3 * pitch), f"{values[-1]:.4g}", 0.4 * pitch, anchor="end")
            sketch.box(40, y + 0.6 * pitch, 880, 0.25 * pitch, PALE)
            sketch.box(min(zero, now) - 3, y + 0.6 * pitch, abs(now - zero) + 6, 0.25 * pitch, BLUE)
        return sketch

    def decisions(self, policy: FrozenPolicy) -> Sequence[Panel]:
        """Over the first four channels, in pairs; each within its bounds, or within 1 of zero."""
        channels = policy.spec.measured + policy.spec.setpoint
        if channels[0].shape:
            return []
        observer = policy.observer.make(policy.spec)
        ranges = {
            c.label: np.array(
                c.choices or np.interp(range(CELLS), (0, CELLS - 1), c.bounds or (-1, 1))
            )
            for c in channels
        }

        def see(values: Mapping[str, float]) -> Floats:
            observer.reset()
            measured = [values.get(name, each[len(each) // 2]) for name, each in ranges.items()]
            return np.asarray(observer.observe(measured, np.zeros(len(policy.spec.command))))

        axes = [*list(ranges.items())[:4], ("", np.zeros(1))]
        return [
            decisions_over(policy, axes[i], axes[i + 1], see) for i in range(0, len(axes) - 1, 2)
        ]

    def boxes(self, policy: FrozenPolicy) -> Sequence[Panel]:
        """All of a table's. Other rules have none."""
        table = policy.rule.learned()
        if not isinstance(table, Table):
            return []
        return [boxes_of(table, self.spec.command[0], self.box_axes())]

    def box_axes(self) -> list[str]:
        names = [channel.name for channel in self.spec.measured + self.spec.setpoint]
        return names + [f"change of {c.name}" for c in self.spec.measured if not c.choices]

    def frame(self, sample: Sample) -> "Image":
        if shape := self.spec.measured[0].shape:
            from PIL import Image

            pixels = np.asarray(sample.measured, np.uint8).reshape(shape)
            return Image.fromarray(
                pixels.squeeze() if shape[-1] in (1, 3) else pixels.reshape(-1, shape[-1])
            )
        sketch = self.sketch(sample.seen[None])
        sketch.text((20, 30), f"{sample.time_s:.1f} s", 30, GREY)
        return sketch.image()

    def run(self, recording: Recording) -> Drawing:
        explanation = "What was measured, and what was commanded."
        return Drawing([Exhibit("Traces", explanation, [*self.traces(recording)])])

    def policy(self, policy: FrozenPolicy) -> Drawing:
        panels = [*self.decisions(policy), *self.boxes(policy)]
        return Drawing([Exhibit("Decisions", self.about_decisions, panels)] * bool(panels))

    def seen_in(self, recording: Recording) -> Floats:
        channels = self.spec.measured + self.spec.setpoint
        return np.column_stack([recording.columns[channel.label] for channel in channels])


def titled(channel: Channel) -> str:
    return (
        f"{channel.name} ({channel.unit})" if channel.unit and not channel.choices else channel.name
    )
