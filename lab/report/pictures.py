"""The plots that need no knowledge of the machine."""

import io
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from PIL import Image, ImageDraw

from ...controller.interfaces import Floats, Sample, Spec
from ...controller.outputs import Output
from ...controller.recording import Recording
from ...policies.file import TrainedPolicy, Validation
from .drawing import Drawing, Exhibit

BLUE, LIGHT_BLUE, ORANGE, RED, GREY = "#1f66c1", "#6aa5ee", "#e6731a", "#d32f2f", "#8a8a93"


def save(figure: Figure, output: Output, dpi: int = 100) -> None:
    file, kind = io.BytesIO(), output.path.suffix[1:].lower()
    figure.savefig(file, format=kind, dpi=dpi, metadata={"Creator": "polebox"})
    output.write(file.getvalue())


def timing(recording: Recording) -> Figure:
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    plot, intervals_ms = figure.subplots(), np.diff(recording.columns["host_time_s"]) * 1000
    plot.hist(intervals_ms, 80, color=BLUE, log=len(intervals_ms) > 0)
    plot.set(xlabel="time between samples (ms)", ylabel="periods")
    return figure


def learning(curve: Sequence[Validation], has_success: bool) -> Figure:
    figure = Figure(figsize=(9, 3), layout="constrained")
    plots = figure.subplots(1, 1 + has_success, squeeze=False)[0]
    steps = [check.steps for check in curve]
    if has_success:
        plots[0].plot(steps, [100 * c.successes / c.episodes for c in curve], "o-", color=BLUE)
        plots[0].set(xlabel="steps", ylabel="successes (%)", ylim=(-3, 103))
    plots[-1].plot(steps, [check.mean_return for check in curve], "o-", color=ORANGE)
    plots[-1].set(xlabel="steps", ylabel="mean return")
    for plot in plots:
        plot.xaxis.set_major_formatter(EngFormatter())
    return figure


def decisions_over(
    policy: TrainedPolicy,
    grids: Sequence[Sequence[tuple[str, Floats]]],
    see: Callable[[Mapping[str, float]], Floats],
) -> Drawing:
    """A plot for each pair of named axes. `see` makes an observation from the values of two."""
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    command = policy.spec.command[0]
    low, high = command.bounds or (-1, 1)
    plots = figure.subplots(1, len(grids), squeeze=False)[0]
    for plot, ((across, xs), (up, ys)) in zip(plots, grids, strict=True):
        policy.reset()
        commands = policy.rule.commands(np.array([see({across: x, up: y}) for y in ys for x in xs]))
        shaded = commands[:, 0].reshape(len(ys), len(xs))
        mesh = plot.pcolormesh(xs, ys, shaded, cmap="coolwarm", vmin=low, vmax=high)
        plot.set_xlabel(across, parse_math=False)
        plot.set_ylabel(up, parse_math=False)
    figure.colorbar(mesh, ax=plots).set_label(command.name, parse_math=False)
    return Drawing(
        [
            Exhibit(
                "Decisions",
                "The command, with all else at rest in the middle of its range.",
                figure,
            )
        ]
    )


def decisions_over_channels(policy: TrainedPolicy) -> Drawing:
    """Over the first four, in pairs; each within its bounds, or within 1 of zero."""
    channels = policy.spec.measured + policy.spec.setpoint
    if channels[0].shape:
        return Drawing()
    observer, ranges = (
        policy.observer.make(policy.spec),
        {
            c.label: np.array(c.choices or np.interp(range(81), (0, 80), c.bounds or (-1, 1)))
            for c in channels
        },
    )

    def see(values: Mapping[str, float]) -> Floats:
        observer.reset()
        measured = [values.get(name, each[len(each) // 2]) for name, each in ranges.items()]
        return np.asarray(observer.observe(measured, np.zeros(len(policy.spec.command))))

    axes = [*list(ranges.items())[:4], ("", np.zeros(1))]
    return decisions_over(policy, [axes[i : i + 2] for i in range(0, len(axes) - 1, 2)], see)


def readings(spec: Spec, sample: Sample) -> Image.Image:
    pairs = zip(spec.measured + spec.setpoint, sample.seen, strict=True)
    lines = [f"{sample.time_s:.2f} s", *(f"{channel.label} = {v:.4g}" for channel, v in pairs)]
    image = Image.new("RGB", (480, 320), "white")
    ImageDraw.Draw(image).text((16, 12), "\n".join(lines), "black", font_size=22)
    return image
