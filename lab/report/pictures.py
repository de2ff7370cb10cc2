"""Plots and animations."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from PIL import Image, ImageDraw

from ...controller.cartpole import State, observation
from ...controller.interfaces import Floats
from ...controller.outputs import Output
from ...controller.pendulum.rig import Rig
from ...controller.recording import Recording
from ...controller.tasks import CLASSIC
from ...policies.file import TrainedPolicy, Validation
from ...policies.observers import DirectObserver
from ..pendulum.identify.estimate import Overlay
from ..studies.compare import Curve, Interval

BLUE, LIGHT_BLUE, ORANGE, RED, GREY = "#1f66c1", "#6aa5ee", "#e6731a", "#d32f2f", "#8a8a93"


def save(figure: Figure, output: Output, dpi: int = 100) -> None:
    file, kind = io.BytesIO(), output.path.suffix[1:].lower()
    figure.savefig(file, format=kind, dpi=dpi, metadata={"Creator": "polebox"})
    output.write(file.getvalue())


def traces(recording: Recording, rig: Rig | None, predicted: Floats | None = None) -> Figure:
    """`predicted` is the cart's and the pole's, for the last rows."""
    c, time_s = recording.columns, recording.columns["time_s"]
    if rig is None:
        names = [name for name in list(c)[3:-1] if not name.startswith(("requested", "applied"))][
            -6:
        ]
        figure = Figure(figsize=(9, 1 + 1.4 * len(names)), layout="constrained")
        for plot, name in zip(figure.subplots(len(names), sharex=True), names, strict=True):
            plot.plot(time_s, c[name], color=BLUE)
            plot.set_ylabel(name, parse_math=False)
        return figure

    def degrees(theta_rad: Floats) -> Floats:
        """Within half a turn of upright, with a gap where it passes the bottom."""
        wrapped = (np.degrees(theta_rad) + 180) % 360 - 180
        return np.where(np.abs(np.diff(wrapped, prepend=wrapped[0])) > 180, np.nan, wrapped)

    figure = Figure(figsize=(9, 6.5), layout="constrained")
    pole, cart, duty = figure.subplots(3, sharex=True)
    pole.plot(time_s, degrees(c["theta_rad"]), color=ORANGE, linewidth=2.5)
    pole.set_ylabel("pole from upright (°)")
    cart.plot(time_s, c["x_m"] * 1000, color=LIGHT_BLUE, linewidth=2.5)
    for side in -1, 1:
        cart.axhline(side * rig.travel_m * 1000, color=GREY, linestyle="--", linewidth=1)
    cart.set_ylabel("cart and its limits (mm)")
    if predicted is not None:
        times = time_s[-predicted.shape[1] :]
        cart.plot(times, predicted[0] * 1000, color="black", linewidth=0.7)
        pole.plot(times, degrees(predicted[1]), color="black", linewidth=0.7)
    for name, colour in ("requested", RED), ("sent", GREY):
        duty.step(time_s, c[f"{name}_duty"], where="post", color=colour, linewidth=0.8, label=name)
    duty.set(ylabel="motor duty", ylim=(-1.05, 1.05), xlabel="rig time (s)")
    duty.legend(loc="upper right", ncols=2)
    return figure


def timing(recording: Recording) -> Figure:
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    plot, intervals_ms = figure.subplots(), np.diff(recording.columns["host_time_s"]) * 1000
    plot.hist(intervals_ms, 80, color=BLUE, log=len(intervals_ms) > 0)
    plot.set(xlabel="time between samples (ms)", ylabel="periods")
    return figure


def fit_over_data(overlays: Sequence[Overlay], label: str) -> Figure:
    """Everything, what the fit misses of it, and a close look at the liveliest stretch."""
    figure = Figure(figsize=(10, 8), layout="constrained")
    whole, missed, close = figure.subplots(3, height_ratios=[2, 1, 2])
    missed.sharex(whole)
    liveliest = max(overlays, key=lambda each: float(np.ptp(each.measured[:1500])))
    end_s = -np.inf
    for time_s, measured, modelled in overlays[:400]:
        time_s = time_s + max(0, end_s - time_s[0])  # logs whose clocks overlap go in turn
        whole.plot(time_s, measured, ORANGE, linewidth=3)
        whole.plot(time_s, modelled, "black", linewidth=0.8)
        missed.plot(time_s, measured - modelled, BLUE, linewidth=0.8)
        end_s = time_s[-1]
    time_s, measured, modelled = (signal[:1500] for signal in liveliest)
    close.plot(time_s, measured, ORANGE, linewidth=3, label="log")
    close.plot(time_s, modelled, "black", linewidth=0.8, label="fit")
    whole.set(ylabel=label)
    missed.set(xlabel="time (s)", ylabel="log less fit")
    close.set(xlabel="time (s)", ylabel=label)
    close.legend()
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


def compared(curves: Sequence[Curve], task: str) -> Figure:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    plot = figure.subplots()
    for method, steps, returns in curves:
        mean, margin = Interval.of(returns)
        (line,) = plot.plot(steps, mean, "o-", markersize=3, label=method)
        plot.fill_between(
            steps, mean - margin, mean + margin, color=line.get_color(), alpha=0.18, linewidth=0
        )
    plot.set(xlabel="steps", ylabel="validation return")
    plot.xaxis.set_major_formatter(EngFormatter())
    plot.set_title(f"{task}: the mean over seeds, and its 95% confidence band", parse_math=False)
    for text in plot.legend().get_texts() if curves else ():
        text.set_parse_math(False)
    return figure


def decisions(policy: TrainedPolicy) -> Figure:
    """Over planes through the measurements and their rates, as the policy would meet them."""
    rig, spec = policy.origin.rig, policy.spec
    if spec.kind.endswith("cart-pole"):
        natural, travel = (
            (rig.natural_rad_s, rig.travel_m)
            if isinstance(rig, Rig)
            else (CLASSIC.natural_rad_s, 2.4)
        )
        spans = {"x_m": travel, "v_m_s": 0.4, "theta_rad": 0.2, "omega_rad_s": 0.3 * natural}
        planes = [("theta_rad", "omega_rad_s", spans), ("x_m", "v_m_s", spans)]
        if policy.origin.task == "swingup":
            whole = {"theta_rad": np.pi, "omega_rad_s": 2.5 * natural}
            planes.insert(0, ("theta_rad", "omega_rad_s", whole))

        def see(values: dict[str, float]) -> Floats:
            return np.array(observation(State(**dict.fromkeys(State._fields, 0.0) | values), 0.0))

        grids = [[(n, np.linspace(-s[n], s[n], 80)) for n in (a, b)] for a, b, s in planes]
    else:
        observer = DirectObserver(spec)

        def see(values: dict[str, float]) -> Floats:
            return observer.spread(np.array([values.get(c.name, 0.0) for c in spec.measured]))

        axes = [
            (
                c.name,
                np.arange(c.bounds[0], c.bounds[1] + 1) if c.bounds else np.linspace(-1, 1, 80),
            )
            for c in spec.measured[:4]
        ] + [("", np.zeros(1))]
        grids = [axes[i : i + 2] for i in range(0, len(axes) - 1, 2)]

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    low, high = spec.command[0].bounds or (-1, 1)
    plots = figure.subplots(1, len(grids), squeeze=False)[0]
    for plot, ((across, xs), (up, ys)) in zip(plots, grids, strict=True):
        policy.reset()
        commands = policy.rule.commands(np.array([see({across: x, up: y}) for y in ys for x in xs]))
        shaded = commands[:, 0].reshape(len(ys), len(xs))
        mesh = plot.pcolormesh(xs, ys, shaded, cmap="coolwarm", vmin=low, vmax=high)
        plot.set_xlabel(across, parse_math=False)
        plot.set_ylabel(up, parse_math=False)
    figure.colorbar(mesh, ax=plots).set_label(spec.command[0].name, parse_math=False)
    return figure


def animate(recording: Recording, rig: Rig) -> bytes:
    """A GIF at the speed of the run."""
    c, frame_s, size = recording.columns, 0.04, (960, 640)
    half_m, pole_m = rig.track.length_m / 2, rig.pole.length_m
    scale = 0.9 * min(size[0] / (2 * half_m + 0.1), size[1] / (2 * pole_m))

    def at(x_m: float, z_m: float) -> tuple[float, float]:
        return size[0] / 2 + scale * x_m, size[1] / 2 - scale * z_m

    frames = []
    for row in np.searchsorted(c["time_s"], np.arange(0, c["time_s"][-1] + 1e-9, frame_s) - 1e-6):
        x_m, theta = c["x_m"][row], c["theta_rad"][row]
        image = Image.new("RGB", size, "white")
        pen = ImageDraw.Draw(image)
        pen.line([at(-half_m, 0), at(half_m, 0)], GREY, 6)
        pen.rounded_rectangle([at(x_m - 0.035, 0.02), at(x_m + 0.035, -0.02)], 6, BLUE)
        pen.line([at(x_m, 0), at(x_m + pole_m * np.sin(theta), pole_m * np.cos(theta))], ORANGE, 8)
        pen.text((20, 16), f"{c['time_s'][row]:.1f} s", GREY, font_size=30)
        frames.append(image.reduce(2).quantize(32))  # drawn at twice the size, for smooth edges
    file, options = io.BytesIO(), {"duration": frame_s * 1000, "loop": 0, "comment": "polebox"}
    frames[0].save(file, "gif", save_all=True, append_images=frames[1:], **options)
    return file.getvalue()
