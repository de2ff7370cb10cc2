"""`rig monitor` and `rig jog`: for a rig that has no file yet."""

import math
import sys
import threading
from typing import Annotated, Any

from typer import Option

from ...controller.errors import BadInput
from ...controller.pendulum.rig_file import DEFAULT_RIG, load_rig
from ...hardware.device import Device
from ...hardware.faults import Fault, Tripped
from ...lab.pendulum.bring_up.jog import DUTIES
from ...lab.pendulum.bring_up.jog import jog as jog_cart
from ...lab.pendulum.bring_up.monitor import Monitor, Reading, usual_turn
from ...lab.plants import open_link, require_consent
from .. import options as o
from ..console import Result, finish, on_signal, operator, tell

JOG_M = 0.01
JOG_COUNTS = 100  # without a rig file: from 2 mm to 4 cm on the encoders that are sold
REDRAW_S = 0.1


def monitor(
    on: o.RigPlant,
    distance_m: Annotated[
        float | None,
        Option(callback=o.positive, metavar="X", help="How far you will push the cart by hand."),
    ] = None,
    seconds: Annotated[
        float | None, Option(callback=o.positive, metavar="S", help="By default until Ctrl-C.")
    ] = None,
    imperfect: o.Imperfect = None,
    as_json: o.Json = False,
) -> None:
    """Show counts, switches, e-stop and link, live. It never drives."""

    def work() -> Result:
        with open_link(load_rig(), on, imperfect, live=True) as link:
            device = Device(link)
            driver = device.identity.driver
            tell(
                f"The {device.identity.board} board's resistors name "
                f"{f'the driver {driver}' if driver else 'no driver'}. Turn the pole once round "
                "for its counts in a turn. Enter zeroes the counts, and Ctrl-C ends."
            )
            last = _watch(device, seconds or math.inf)
        data: dict[str, Any] = {
            **last._asdict(),
            "driver": driver,
            "pole_counts_per_rev": usual_turn(last.pole_counts),
            "cart_counts_per_m": distance_m and round(abs(last.cart_counts) / distance_m),
        }
        lines = [_line(last)]
        if turn := data["pole_counts_per_rev"]:
            lines.append(f"If that was one turn of the pole, it has {turn} counts in a turn.")
        if distance_m:
            lines.append(
                f"Over {distance_m:g} m, that is {data['cart_counts_per_m']} counts in a metre."
            )
        if last.span_counts:
            lines.append(f"The switches are about {last.span_counts} counts apart.")
        return Result(data, "\n".join(lines))

    finish(work, as_json)


def _watch(device: Device, seconds: float) -> Reading:
    """On a terminal one line is redrawn. Elsewhere there is a line for each change."""
    watcher, stop, is_terminal = Monitor(device), threading.Event(), sys.stderr.isatty()

    def zero_on_enter() -> None:
        while sys.stdin.readline():
            watcher.zero()

    if sys.stdin.isatty():
        threading.Thread(target=zero_on_enter, daemon=True).start()
    due_s, shown = device.link.now_s(), None
    end_s = due_s + seconds
    with on_signal(stop.set):
        while True:
            reading, now_s = watcher.read(), device.link.now_s()
            if now_s >= due_s and is_terminal:
                print(f"\r{_line(reading)}\x1b[K", end="", file=sys.stderr, flush=True)
                due_s = now_s + REDRAW_S
            elif now_s >= due_s and reading[:6] != shown:
                tell(_line(reading))
                due_s, shown = now_s + REDRAW_S, reading[:6]
            if stop.is_set() or now_s >= end_s:
                print("\r\x1b[K" * is_terminal, end="", file=sys.stderr, flush=True)
                return reading


def _line(r: Reading) -> str:
    """It has to fit 80 columns."""
    switches = zip(("D4", "D5", "e-stop"), r[2:5], strict=True)
    states = " ".join(f"{name} {'OPEN' if is_open else 'ok'}" for name, is_open in switches)
    link = f"{r.reports_per_s:.0f}/s, gap {r.longest_gap_ms} ms, {r.lost_reports} lost"
    return f"cart {r.cart_counts:+6d}  pole {r.pole_counts:+5d}  {states}  {link}"


def jog(
    on: o.RigPlant,
    rig: o.RigName = None,
    duty: Annotated[
        float, Option(min=0.05, max=DUTIES[-1], metavar="X", help="The most drive to use.")
    ] = 0.35,
    imperfect: o.Imperfect = None,
    yes: o.Yes = False,
    as_json: o.Json = False,
) -> None:
    """Nudge the cart one way and back, at low power. It needs no rig file."""
    described = load_rig(rig or DEFAULT_RIG)

    def work() -> Result:
        with open_link(described, on, imperfect) as link:
            device, assumed = Device(link), described
            if not rig:
                if not device.identity.driver:
                    raise BadInput(Fault.DRIVER_MISMATCH.explain("there are none") + ".")
                motor = described.motor.model_copy(update={"driver": device.identity.driver})
                assumed = described.model_copy(update={"motor": motor})
            require_consent(operator(yes), on, f"Nudge the cart on {on} as {assumed.motor.driver}?")
            try:
                device.configure(assumed)
                distance_m = JOG_M if rig else JOG_COUNTS / assumed.encoders.cart_counts_per_m
                jogged = jog_cart(device, assumed, distance_m, duty)
            finally:
                device.stop()
        data = {"out_counts": jogged.out, "back_counts": jogged.back, "duty": jogged.duty}
        text = (
            f"At up to {jogged.duty:.0%} of full drive, the cart's count went {jogged.out:+d} one "
            f"way and {jogged.back:+d} back."
        )
        try:
            jogged.sign()
        except Tripped as error:
            more = error.fault is Fault.NO_MOTION and not jogged.pole_stirred
            hint = (
                ", or give more --duty. With the belt off, the motor may have turned unseen" * more
            )
            return Result(data | {"fault": str(error)}, f"{text}\n{error}{hint}.", ok=False)
        return Result(data | {"fault": None}, f"{text} Motor and encoder work both ways.")

    finish(work, as_json)
