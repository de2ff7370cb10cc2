"""A cart-pole's runs and policies, drawn."""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from ...controller.cartpole import State, observation
from ...controller.interfaces import Floats
from ...controller.pendulum.mechanics import Physics
from ...controller.pendulum.rig import Rig
from ...controller.recording import Recording
from ...controller.tasks import Goal
from ...policies.file import TrainedPolicy
from ..report.drawing import Drawing, Exhibit
from ..report.pictures import BLUE, GREY, LIGHT_BLUE, ORANGE, RED, decisions_over
from ..report.templates import render

_MOST_FRAMES = 20_000
_PREDICTED_ROWS = 30_000  # the last so many, where the trouble is


def draw_run(recording: Recording, rig: Rig) -> Drawing:
    from .identify.pieces import Piece
    from .identify.refit import HORIZON_S, predict

    if len(recording.columns["time_s"]) <= 2:
        return Drawing.of(recording)
    c, piece = recording.columns, Piece.of(recording).rows(slice(-_PREDICTED_ROWS, None))
    predicted = predict(Physics.of(rig), piece)
    cart, pole = np.sqrt(np.square(predicted - [piece.position_m, piece.angle_rad]).mean(axis=1))
    facts = {
        "Rig": rig.name,
        "Simulator's error": f"{cart * 1000:.1f} mm and {pole * 1000:.0f} mrad, root mean square",
        "Steps held back by the guard": int((c["requested_duty"] != c["sent_duty"]).sum()),
    }
    explanation = (
        f"The black line is the simulator, given the same commands and set right every "
        f"{HORIZON_S:g} s. Where it parts from the measurement, the rig file is not this rig."
    )
    exhibits = [
        Exhibit("Traces", explanation, traces(recording, rig, predicted)),
        Exhibit("Animation", "As the sensors saw it.", _player(recording, rig)),
    ]
    return Drawing(exhibits, facts)


def _player(recording: Recording, rig: Rig) -> Markup:
    c = recording.columns
    shown = slice(None, None, 1 + len(c["time_s"]) // _MOST_FRAMES)
    signals = {"time": c["time_s"], "x": c["x_m"], "theta": c["theta_rad"]}
    motion = {key: values[shown].round(4).tolist() for key, values in signals.items()}
    motion |= {"half": rig.track.length_m / 2, "pole": rig.pole.length_m}
    return render(Path(__file__).with_name("player.html"), motion=motion)


def decisions(policy: TrainedPolicy, goal: Goal) -> Drawing:
    spans = State(goal.x_scale_m, 0.4, 0.2, 0.3 * goal.natural_rad_s)._asdict()
    planes = [
        {name: spans[name] for name in pair} for pair in (State._fields[2:], State._fields[:2])
    ]
    if goal.from_s:
        planes.insert(0, {"theta_rad": np.pi, "omega_rad_s": 2.5 * goal.natural_rad_s})

    def see(values: Mapping[str, float]) -> Floats:
        state = State(*(values.get(name, 0.0) for name in State._fields))
        return np.append(observation(state, 0.0), np.zeros(len(policy.spec.setpoint)))

    grids = [[(name, np.linspace(-s, s, 80)) for name, s in plane.items()] for plane in planes]
    return decisions_over(policy, grids, see)


def traces(recording: Recording, rig: Rig, predicted: Floats | None = None) -> Figure:
    """`predicted` is the cart's and the pole's, for the last rows."""
    c, time_s = recording.columns, recording.columns["time_s"]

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
    for channel in recording.about.get("spec", {}).get("setpoint", []):
        if channel["unit"] == "m":
            cart.plot(time_s, c[f"{channel['name']}_m"] * 1000, ":", color=BLUE)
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


def frame(half_m: float, pole_m: float, x_m: float, theta_rad: float, time_s: float) -> Image.Image:
    size = 960, 640
    scale = 0.9 * min(size[0] / (2 * half_m + 0.1), size[1] / (2 * pole_m))

    def at(x_m: float, z_m: float) -> tuple[float, float]:
        return size[0] / 2 + scale * x_m, size[1] / 2 - scale * z_m

    image, cart_m = Image.new("RGB", size, "white"), 22 / scale
    pen = ImageDraw.Draw(image)
    pen.line([at(-half_m, 0), at(half_m, 0)], GREY, 6)
    pen.rounded_rectangle([at(x_m - cart_m, cart_m / 2), at(x_m + cart_m, -cart_m / 2)], 6, BLUE)
    pen.line(
        [at(x_m, 0), at(x_m + pole_m * np.sin(theta_rad), pole_m * np.cos(theta_rad))], ORANGE, 8
    )
    pen.text((20, 16), f"{time_s:.1f} s", GREY, font_size=30)
    return image.reduce(2)  # drawn at twice the size, for smooth edges


def animate(recording: Recording, rig: Rig) -> bytes:
    """A GIF at the speed of the run."""
    c, frame_s, sizes = recording.columns, 0.04, (rig.track.length_m / 2, rig.pole.length_m)
    rows = np.searchsorted(c["time_s"], np.arange(0, c["time_s"][-1] + 1e-9, frame_s) - 1e-6)
    first, *rest = (
        frame(*sizes, c["x_m"][i], c["theta_rad"][i], c["time_s"][i]).quantize(32) for i in rows
    )
    file, options = io.BytesIO(), {"duration": frame_s * 1000, "loop": 0, "comment": "polebox"}
    first.save(file, "gif", save_all=True, append_images=rest, **options)
    return file.getvalue()
