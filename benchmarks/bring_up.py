"""From a wired rig to swing-up, on imperfect rigs. `ordinary` has the trials."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice, product
from pathlib import Path
from statistics import median

from polebox import RigError, load_policy, load_rig, run
from polebox.controller.loop import Episode
from polebox.controller.pendulum.rig import Rig
from polebox.hardware.protocol import Cue
from polebox.hardware.virtual.rig import VirtualRig
from polebox.lab.pendulum.bring_up.settle import HandsOff
from polebox.lab.pendulum.bring_up.setup import abilities
from polebox.lab.pendulum.emulation import nominal_rig, served_port
from polebox.lab.pendulum.problems import Swingup

import ordinary
from common import FRESH, OUT, in_parallel, listed, polebox, row, say, table

COUNTS = "encoders.pole_counts_per_rev", "encoders.cart_counts_per_m"


def _first_day(seed: int) -> tuple[str, int, float, float, float]:
    """The failure, the end-stop hits, and the rig times of setup, test and a run's start."""
    virtual, rig, failure, setup_s, test_s = ordinary.commission(seed, OUT)
    start_s, began_ms = math.inf, virtual.time_ms
    if rig and not failure:
        problem = Swingup(rig)
        plant = HandsOff(ordinary.connect(virtual, rig, Cue.HANG))
        try:
            with Episode(plant, problem.task(), problem.guard()):
                start_s = (virtual.time_ms - began_ms) / 1000
        except RigError as error:
            failure = str(error)
    return failure, virtual.mechanics.end_stop_hits, setup_s, test_s, start_s


def first_day() -> None:
    table(
        "setup and rig test on 100 imperfect rigs",
        *("Passed", "End-stop hits", "Median setup", "Median test", "Median start of a run"),
    )
    failures, hits, *times = zip(*in_parallel(_first_day, product(FRESH[:100])), strict=True)
    row(failures.count(""), sum(hits), *(f"{median(each):.1f} s" for each in times))
    for seed, failure in zip(FRESH, failures, strict=False):
        if failure:
            say(f"\nRig {seed}: {failure}")


def _able(first: int) -> Iterator[tuple[int, VirtualRig]]:
    """The rigs that pass, and that setup does not call too weak to swing up."""
    for seed in count(first):
        virtual, rig, failure, *_ = ordinary.commission(seed, OUT)
        if rig and not failure and abilities(rig)["swingup"]:
            yield seed, virtual


def _swing_ups(virtual: VirtualRig, path: str | Path, episodes: int) -> list[Episode]:
    """With the policy's own idea of the rig, as `polebox run` has it."""
    policy = load_policy(path)
    problem = Swingup(Rig.of(policy.origin.rig))
    plant = HandsOff(ordinary.connect(virtual, problem.rig, Cue.HANG))
    return [run(plant, policy, problem.task(), problem.guard()) for _ in range(episodes)]


def _train(seed: int) -> Path:
    out = OUT / f"swingup-{seed}.safetensors"
    polebox("train", "swingup", "--agent=dqn", "--rig", f"rig-{seed}.toml", "--out", out)
    return out


def to_swingup() -> None:
    table("train and run on 30 of them", "Rig", "From", "Run", "End-stop hits")
    for seed, virtual in islice(_able(FRESH[0]), 30):
        try:
            episode = _swing_ups(virtual, _train(seed), 1)[0]
            ended = f"{episode.outcome} {episode.reason}"
        except RigError as error:
            ended = str(error)
        row(seed, virtual.rig.name, ended, virtual.mechanics.end_stop_hits)


def in_real_time() -> None:
    """The tutorial's commands, on the shipped image behind a pty."""
    table("Ten more on avr", "Rig", "From", "Setup", "Checks passed", "Run", "Missed deadlines")
    for seed, virtual in islice(_able(FRESH[100]), 10):
        out, answers = OUT / f"rig-{seed}.toml", virtual.flaws.answers(virtual.rig)
        out.unlink()
        options = (
            *("--track-length-m", answers["track.length_m"]),
            *("--cart-mass-kg", answers["cart.mass_kg"], "--pole-mass-kg", answers["pole.mass_kg"]),
            *("--cart-counts-per-m", answers["encoders.cart_counts_per_m"]),
            *("--pole-counts-per-rev", virtual.rig.encoders.pole_counts_per_rev),
            *("--driver", virtual.rig.motor.driver),
        )
        with served_port(virtual.rig, "avr", seed, imperfect=seed) as port:
            on = "--on", port, "--yes"
            found = polebox("rig", "setup", *on, "--out", out, *options)
            if not out.exists():
                row(seed, virtual.rig.name, found)
                continue
            tested = polebox("rig", "test", *on, "--rig", out)
            ran = polebox("run", _train(seed), *on)
        row(
            *(seed, virtual.rig.name, f"{found['rig_time_s']:.0f} s", tested["passed"]),
            *(f"{ran['outcome']} {ran['reason']}", ran["missed_deadlines"]),
        )


def wrong_counts() -> None:
    table("Wrong counts, on 20 rigs each", "Answer", "Factor", "What setup said", "End-stop hits")
    for key, factor in product(COUNTS, (0.25, 0.5, 0.6, 2, 4)):
        trials = product(FRESH[:20], [key], [factor], [OUT])
        said, hits = zip(*in_parallel(ordinary.miscounted, trials), strict=True)
        kinds = Counter("named it" if key in each else re.split("[:.]", each)[0] for each in said)
        row(key, factor, listed(f"{kind}: {n}" for kind, n in kinds.items()), sum(hits))


def unattended() -> None:
    table(
        "15 minutes of train --on",
        *("Rig", "From", "Episodes", "Stopped by", "Most times over the top in a reset", "Hits"),
    )
    for seed, virtual in islice(_able(FRESH[0]), 10):
        policy = OUT / f"swingup-{seed}.safetensors"
        start = load_policy(policy if policy.exists() else _train(seed))
        training, tops = ordinary.left_alone(virtual, start, OUT / "unattended.safetensors", 15)
        episodes = sum(len(each.episodes) for each in training.contenders)
        hits = virtual.mechanics.end_stop_hits
        row(seed, virtual.rig.name, episodes, training.stopped_by, tops, hits)


def mismatch() -> None:
    """The training is in real time, on a served rig, and so is a run to compare it with."""
    table(
        "The shipped policy, trained on a mismatched rig",
        *("Before", "After", "Rig time", "Missed in training", "Missed under run"),
    )
    factors = {"pole.length_m": 0.6, "cart.mass_kg": 1.3, "motor.no_load_speed_m_s": 0.8}
    true = ordinary.scaled(load_rig(), factors)

    def score(path: str | Path) -> str:
        try:
            return (
                f"{sum(each.completed for each in _swing_ups(nominal_rig(true), path, 20))} of 20"
            )
        except RigError as error:
            return str(error)

    with served_port(true) as port:
        on = "--on", port, "--yes"
        trained = polebox("train", "swingup", "--out=adapted", *on)
        ran = polebox("run", "adapted", *on)
    row(
        score("swingup"),
        score(OUT / "adapted"),
        f"{trained['rig_time_s'] / 60:.1f} min",
        *(f"{each['missed_deadlines']} of {each['steps']}" for each in (trained, ran)),
    )
