"""`rig ...`: the owner's chores."""

import threading
from pathlib import Path
from typing import Annotated

from typer import Option

from ...controller.errors import BadInput
from ...controller.pendulum.rig_file import DEFAULT_RIG, load_rig
from ...hardware.flash import flash as flash_board
from ...hardware.injection import Injection
from ...hardware.link import NO_PORTS, list_ports
from ...lab.pendulum.bring_up.acceptance import accept
from ...lab.pendulum.emulation import nominal_rig, serve_at
from ...lab.plants import open_rig
from .. import options as o
from ..console import Result, finish, on_signal, operator, tell


def ports(as_json: o.Json = False) -> None:
    """List this machine's serial ports, without opening any."""
    found = list_ports()
    text = "\n".join(f"{p.port}  {p.description}" for p in found) or NO_PORTS
    finish(lambda: Result({"ports": [p._asdict() for p in found]}, text), as_json)


def serve(
    link: Annotated[Path, Option(metavar="PATH", help="Where to link the rig's port.")],
    rig: o.RigName = None,
    avr: Annotated[bool, Option("--avr", help="Run the shipped image in simavr.")] = False,
    inject: Annotated[
        list[str] | None,
        Option(metavar="FAULT[@S]", help=f"Now, or S seconds after arming: {', '.join(Injection)}"),
    ] = None,
    gui: o.Gui = False,
    seed: o.Seed = 0,
    imperfect: o.Imperfect = None,
    as_json: o.Json = False,
) -> None:
    """Put the virtual rig on a serial port for any client, until Ctrl-C or SIGTERM."""
    planned = [_parse_injection(text) for text in inject or []]

    def work() -> Result:
        stop = threading.Event()
        with on_signal(stop.set):
            virtual = nominal_rig(
                load_rig(rig or DEFAULT_RIG), "avr" if avr else "virtual", seed, gui, imperfect
            )
            for injection, armed_s in planned:
                virtual.plan(injection, armed_s)
            served = serve_at(virtual, link, lambda: not stop.is_set(), tell)
        text = (
            f"Stopped after {served.rig_time_s:g} s with fault {served.fault or 'none'}, "
            f"motor duty {served.motor_duty} and {served.end_stop_hits} end-stop hits."
        )
        return Result(served._asdict(), text)

    finish(work, as_json)


def _parse_injection(text: str) -> tuple[Injection, float]:
    name, _, seconds = text.partition("@")
    try:
        return Injection(name), float(seconds or 0)
    except ValueError as error:
        raise BadInput(
            f"cannot inject {text!r}. Give FAULT or FAULT@SECONDS, from {', '.join(Injection)}."
        ) from error


def flash(
    on: Annotated[str, Option(metavar="PORT", help="The Uno's or Nano's serial port.")],
    as_json: o.Json = False,
) -> None:
    """Write the firmware with avrdude, and check that the board then says hello."""

    def work() -> Result:
        found = flash_board(on, tell)
        text = f"Flashed. The {found.board} on {on} runs firmware {found.firmware}."
        return Result(found._asdict(), text)

    finish(work, as_json)


def acceptance(
    on: o.RigPlant,
    rig: o.RigName = None,
    imperfect: o.Imperfect = None,
    yes: o.Yes = False,
    as_json: o.Json = False,
) -> None:
    """Check that a rig homes, brakes and keeps its limits. The cart will run at full drive."""
    described = load_rig(rig or DEFAULT_RIG)

    def work() -> Result:
        checks = accept(open_rig(described, on, operator(yes), imperfect=imperfect))
        passed = sum(check.passed for check in checks)
        rows = [f"{'pass' if c.passed else 'FAIL'}  {c.name:<18}  {c.found}" for c in checks]
        data = {
            "passed": passed,
            "failed": len(checks) - passed,
            "checks": [check._asdict() for check in checks],
        }
        text = "\n".join([*rows, f"{passed} of {len(checks)} checks passed."])
        return Result(data, text, passed == len(checks))

    finish(work, as_json)
