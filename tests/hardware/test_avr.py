"""What only the real image on the emulated chip can show."""

import io
import shutil
import threading
from contextlib import closing
from pathlib import Path

import pytest
from intelhex import IntelHex

from polebox.controller.pendulum.mechanics import Physics
from polebox.hardware import protocol
from polebox.hardware.device import Device
from polebox.hardware.faults import Fault, Tripped
from polebox.hardware.plant import SerialPlant
from polebox.hardware.protocol import Cue
from polebox.hardware.virtual.avr import avr_board
from polebox.hardware.virtual.board import Upset
from polebox.hardware.virtual.rig import Lockstep, VirtualRig
from polebox.hardware.virtual.serve import pseudo_terminal, serve
from polebox.lab.problem import Purpose
from polebox.sim.pendulum.fast import FastMechanics
from polebox.sim.pendulum.randomisation import Randomisation, Sampler, upright

pytestmark = pytest.mark.usefixtures("polebox_avr")

ARDUINO = Path("/usr/share/arduino/hardware/arduino/avr/bootloaders")


@pytest.fixture
def need(pytestconfig):
    def check(present, package):
        if not present:
            strict = pytestconfig.getoption("--require-avr")
            (pytest.fail if strict else pytest.skip)(f"needs Debian's {package}")

    return check


@pytest.fixture
def optiboot(need, tmp_path):
    """Debian's build overruns the flash by 20 bytes. It jumps relatively, so it may move down."""
    need(ARDUINO.exists(), "arduino-core-avr")
    records = (ARDUINO / "optiboot/optiboot_atmega328.hex").read_text().splitlines(keepends=True)
    code = IntelHex(io.StringIO("".join(r for r in records if not r.startswith(":027FFE"))))
    moved = IntelHex()
    moved.puts(0x7C00, code.tobinstr())
    moved.write_hex_file(tmp_path / "optiboot.hex")
    return tmp_path / "optiboot.hex"


@pytest.fixture(params=["optiboot", "old-nano"])
def bootloader(request, optiboot):
    old = ARDUINO / "atmega/ATmegaBOOT_168_atmega328.hex"
    return optiboot if request.param == "optiboot" else old


def bench(rig, board):
    sampler = Sampler(Randomisation.fixed(Physics.of(rig), upright(rig)), Purpose.RUN.rng(0))
    return closing(VirtualRig(rig, FastMechanics(sampler), board))


def test_no_count_is_lost_at_40000_edges_a_second_on_both_encoders(rig, record_property):
    """While armed, at the shortest period, and with a command for every report."""
    control = rig.control.model_copy(update={"period_s": 0.005, "latency_s": 0.0})
    rig = rig.model_copy(update={"control": control})
    with bench(rig, avr_board()) as virtual:
        plant = SerialPlant(Lockstep(virtual), rig, Cue.HANG)
        plant.start(lambda sample: sample.time_s > 1)
        tick, counts = virtual.board.tick, list(virtual.counts)
        steps = iter(
            [(0, 0)] * 12
            + [(40, -40)] * 150
            + [(-40, -40)] * 300
            + [(40, -40)] * 150
            + [(1, 0)] * 7
        )

        def spun(cart, pole, switches):
            cart_step, pole_step = next(steps, (0, 0))
            counts[:] = counts[0] + cart_step, counts[1] + pole_step
            return tick(*counts, switches)

        virtual.board.tick = spun
        plant.device.drive(0)
        before = plant.device.receive()
        virtual.board.outputs.masked_cycles = 0
        for _ in range(124):
            plant.device.drive(0.1)
            assert plant.device.receive().mode == protocol.Mode.ARMED
        for _ in range(5):
            after = plant.device.receive()
        masked_us = virtual.board.outputs.masked_cycles / 16
    assert (after.cart - before.cart, after.pole - before.pole) == (7, -24_000)
    assert after.bad_frames == 0
    assert after.worst_tick_us < 1000
    assert masked_us < 20  # one byte at 500 kbaud, so the chip's small receive buffer suffices
    record_property("worst tick, us", after.worst_tick_us)
    record_property("longest with interrupts off, us", masked_us)


@pytest.mark.parametrize("driver", protocol.DRIVERS)
def test_a_board_without_pull_resistors_is_refused(rig, driver):
    rig = rig.model_copy(update={"motor": rig.motor.model_copy(update={"driver": driver})})
    with bench(rig, avr_board()) as virtual:
        virtual.board.power_on(pulls=-1)
        with pytest.raises(Tripped, match=r"^driver_mismatch"):
            SerialPlant(Lockstep(virtual), rig, Cue.HANG)


def test_it_connects_through_the_bootloader_and_again_after_a_hang(rig, bootloader):
    with bench(rig, avr_board(bootloader=bootloader)) as virtual:
        plant = SerialPlant(Lockstep(virtual), rig, Cue.HANG)
        assert virtual.time_ms > 900  # the bootloader did wait
        virtual.board.upset(Upset.HANG)
        assert Device(Lockstep(virtual)).report.fault == Fault.WATCHDOG
        virtual.board.upset(Upset.RESET)  # as opening the port does
        plant.connect()
        assert (plant.device.report.fault, virtual.driven_ms) == (0, 0)


def test_optiboot_also_gets_over_a_watchdog_that_resets_the_chip(rig, optiboot):
    with bench(rig, avr_board(bootloader=optiboot)) as virtual:
        SerialPlant(Lockstep(virtual), rig, Cue.HANG)
        virtual.board.upset(Upset.FREEZE)
        assert Device(Lockstep(virtual)).report.token == 0


def test_avrdude_flashes_a_blank_board(rig, bootloader, need, cli, tmp_path):
    need(shutil.which("avrdude"), "avrdude")
    done = threading.Event()
    with (
        bench(rig, avr_board(None, bootloader)) as virtual,
        pseudo_terminal(tmp_path / "port") as pty,
    ):
        server = threading.Thread(target=serve, args=(virtual, pty, lambda: not done.is_set()))
        server.start()
        try:
            ran = cli("rig", "flash", "--on", "./port", "--json")
        finally:
            done.set()
            server.join()
    assert (ran.status, ran.json["board"]) == (0, "atmega328p"), ran.err
