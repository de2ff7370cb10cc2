"""One self-contained HTML page for a recording or a policy. The template escapes all text."""

import base64
import io
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import jinja2
import numpy as np
from matplotlib.figure import Figure

from ...controller.description import check
from ...controller.errors import BadInput
from ...controller.hand.file import Hand
from ...controller.maze.file import Maze
from ...controller.pendulum.mechanics import Physics
from ...controller.pendulum.rig import Rig
from ...controller.pendulum.rig_file import check_rig
from ...controller.recording import Recording, is_recording, load_recording
from ...policies.file import TrainedPolicy, Validation, load_policy
from ...policies.pendulum.swing_up import SwingUp
from ..deploy import deploy
from ..hand import plots as hands
from ..hand.problems import KINDS as HAND_TASKS
from ..maze import plots as grid
from ..maze.problem import GridProblem
from ..pendulum.identify.pieces import Piece
from ..pendulum.identify.refit import HORIZON_S, predict
from ..registry import problem_of
from . import pictures

_MOST_FRAMES = 20_000
_PREDICTED_ROWS = 30_000  # the last so many, where the trouble is

Part = tuple[str, str, Figure | bytes]  # heading, explanation, and a plot or a GIF


class Body(NamedTuple):
    facts: dict[str, Any]
    sections: list[Part]
    motion: dict[str, Any] | None = None  # of a cart-pole, for the page's script to animate


def report(path: Path, rig: Rig | None = None) -> str:
    """`rig` replaces the one that a recording names, to see whether it predicts better."""
    if is_recording(path):
        return recording_page(path.name, load_recording(path), rig)
    if path.suffix.lower() == ".csv":
        raise BadInput(f"{path} is not a recording. `polebox run --record` makes one.")
    return policy_page(path.name, load_policy(path))


def recording_page(name: str, recording: Recording, rig: Rig | None) -> str:
    about, c = recording.about, recording.columns
    outcome, seconds = about.get("outcome"), c["time_s"][-1]
    verdict = f"{str(outcome).capitalize()} after {seconds:g} s. {about.get('reason', '')}"
    if outcome is None:
        verdict = f"The recording breaks off after {seconds:g} s: the run was killed, or crashed."
    if rig and "x_m" not in c:
        raise BadInput(f"--rig predicts a cart-pole, and {name} records none.")
    if about.get("task") in HAND_TASKS:
        body = _hand_run(recording, check(Hand, about.get("rig", {}), f"the hand in {name}"))
    elif "x_m" in c and (rig or about.get("rig")) and len(c["time_s"]) > 2:
        body = _rig_run(recording, rig or check_rig(about["rig"], f"the rig in {name}"))
    else:
        explanation = "What was measured, and what was commanded."
        body = Body({}, [("Traces", explanation, pictures.traces(recording, None))])
    facts = {
        "Task": about.get("task"),
        "Plant": about.get("on"),
        "Note": about.get("note"),
        "Steps": len(c["time_s"]) - 1,
        "Missed deadlines": int(c["missed"].sum()),
    }
    timing = "Timing", "The time between samples, on the host's clock.", pictures.timing(recording)
    body = Body(facts | body.facts, [*body.sections, timing], body.motion)
    return _render(name, verdict, outcome == "completed", *body)


def _rig_run(recording: Recording, rig: Rig) -> Body:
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
    shown = slice(None, None, 1 + len(c["time_s"]) // _MOST_FRAMES)
    signals = {"time": c["time_s"], "x": c["x_m"], "theta": c["theta_rad"]}
    motion = {key: values[shown].round(4).tolist() for key, values in signals.items()}
    motion |= {"half": rig.track.length_m / 2, "pole": rig.pole.length_m}
    return Body(
        facts, [("Traces", explanation, pictures.traces(recording, rig, predicted))], motion
    )


def _hand_run(recording: Recording, hand: Hand) -> Body:
    explanation = (
        f"At most the last {hands.ANIMATED_S:g} s. The black outline is the goal, and a finger is "
        "dark while it touches the cube."
    )
    sections: list[Part] = [
        ("Animation", explanation, hands.as_gif(hands.animation(recording, hand))),
        ("Traces", "As the sensors saw it.", hands.traces(recording, hand)),
    ]
    return Body({"Hand": hand.name}, sections)


def policy_page(name: str, policy: TrainedPolicy) -> str:
    origin, (best, good, has_success) = policy.origin, _ending(policy)
    verdict = f"A {policy.rule.kind} policy for {origin.task}."
    if best:
        share = f"It succeeded in {best.successes} of" if has_success else "It played"
        part = " of balancing alone" * (isinstance(policy.rule, SwingUp) and not origin.best)
        verdict += (
            f" {share} {best.episodes} validation episodes{part}, with a mean return of "
            f"{best.mean_return:.4g}.{'' if good else ' That is short of its target.'}"
        )
    facts = {
        "Agent": origin.agent,
        "Trained on": origin.on,
        "Rig": origin.rig and origin.rig.name,
        "Seed": origin.seed,
        "Settings": ", ".join(f"{key} = {value}" for key, value in origin.settings.items()),
    }
    curve = pictures.learning(origin.curve, has_success)
    sections = [("Learning curve", "On the validation episodes.", curve), *_behaviour(policy)]
    return _render(name, verdict, good, facts, sections)


def _ending(policy: TrainedPolicy) -> tuple[Validation | None, bool, bool]:
    """The validation of the policy that was kept, whether it was good, and if successes count."""
    origin = policy.origin
    try:
        problem = problem_of(policy)
    except BadInput:  # its environment is not installed
        return origin.best, bool(origin.reached), origin.settings.get("threshold") is not None
    if origin.best:
        return origin.best, bool(origin.reached), problem.has_success
    budget = problem.recipe(origin.agent, origin.on).adjusted(origin.settings).budget
    best = max(origin.curve, key=budget.score, default=None)
    return best, bool(best and budget.is_reached(best)), problem.has_success


def _behaviour(policy: TrainedPolicy) -> list[Part]:
    if isinstance(hand := policy.origin.rig, Hand):
        with TemporaryDirectory() as folder:
            path = Path(folder, "run.csv")
            deploy(policy, problem_of(policy), "pybullet", seconds=10, record=path)
            return _hand_run(load_recording(path), hand).sections
    if isinstance(maze := policy.origin.rig, Maze):
        problem = GridProblem(maze)
        maps = {"This policy": problem.under(policy.rule), "The best policy": problem.optimal}
        explanation = "Each cell's move, and its exact utility if those moves are followed."
        return [("Utilities", explanation, grid.utilities(maze, maps))]
    if policy.spec.measured[0].shape:
        return []
    explanation = "The command, with every other observation at zero."
    return [("Decisions", explanation, pictures.decisions(policy))]


def _render(
    title: str,
    verdict: str,
    good: bool,
    facts: dict[str, Any],
    sections: list[Part],
    motion: dict[str, Any] | None = None,
) -> str:
    template: jinja2.Template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text(), autoescape=True
    )
    return template.render(
        title=title,
        verdict=verdict,
        good=good,
        facts={key: value for key, value in facts.items() if value is not None},
        sections=[(heading, text, _encoded(figure)) for heading, text, figure in sections],
        motion=motion,
    )


def _encoded(picture: Figure | bytes) -> tuple[str, str]:
    if isinstance(picture, bytes):
        return "gif", base64.b64encode(picture).decode()
    file = io.BytesIO()
    picture.savefig(file, format="png", dpi=150)
    return "png", base64.b64encode(file.getvalue()).decode()
