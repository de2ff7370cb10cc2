"""What any rig must do. With --rig-port, these move a physical one."""

from contextlib import nullcontext

import pytest

from polebox import RigError
from polebox.hardware import protocol
from polebox.hardware.device import Device
from polebox.hardware.faults import Fault
from polebox.hardware.framing import seal
from polebox.hardware.protocol import Flag, Kind, Mode
from polebox.lab.contract import PlantContract
from polebox.lab.pendulum.bring_up.acceptance import accept


class TestSerialPlant(PlantContract):
    """With the `plant` fixture of this folder."""


def test_the_device_describes_itself(plant):
    assert plant.device.identity[:4] == (protocol.PROTOCOL, protocol.FIRMWARE, 5, 50)


def test_the_acceptance_test_passes(plant):
    assert [check for check in accept(nullcontext(plant)) if not check.passed] == []


def test_an_unhomed_rig_neither_arms_nor_drives(plant):
    device = plant.device
    device.order(Kind.ARM)
    for _ in range(10):
        device.drive(0.3)
        report = device.receive()
        assert (report.mode, report.duty, report.flags & Flag.HOMED) == (Mode.DISARMED, 0, 0)


def test_rubbish_is_dropped_and_counted(plant):
    device = plant.device
    before = device.receive().bad_frames
    whole = protocol.drive(0, 0.5)
    for rubbish in (
        whole[:-3] + b"\0",
        b"hello\r\n\0",
        seal(b"\x63abc"),
        seal(b"\x07ab"),
        seal(b"x" * 60),
    ):
        device.link.write(rubbish)
        device.receive()
    list(device.watch(0.1))
    assert (device.report.bad_frames - before) % 256 == 5


def test_nothing_rearms_after_a_fault(plant, unguarded):
    with unguarded(plant) as episode:
        while plant.device.receive().mode == Mode.ARMED:
            pass  # a host that hangs
        episode.step([0.3])
    assert episode.reason.startswith("command_timeout")
    with pytest.raises(RigError, match="does not restart by itself"):
        plant.start(lambda _: True)

    newcomer = Device(plant.device.link)  # nor does a new connection clear it
    for kind, body in (Kind.ARM, b""), (Kind.HOME, bytes(4)):
        with pytest.raises(RigError, match="command_timeout"):
            newcomer.order(kind, body)
    assert (newcomer.report.fault, newcomer.report.duty) == (Fault.COMMAND_TIMEOUT, 0)


def test_a_replayed_or_stale_arm_does_nothing(plant, unguarded):
    with unguarded(plant) as episode:
        episode.step([0])
    device = plant.device
    list(device.watch(0.2))
    for sequence, age in (device.report.sequence, 0), (device.report.sequence ^ 1, 3):
        device.link.write(protocol.order(Kind.ARM, sequence, (device.report.frame - age) & 0xFFFF))
        assert {report.mode for report in device.watch(0.1)} == {Mode.DISARMED}


def test_theta_begins_near_pi_however_often_the_pole_has_gone_round(polebox_plant, polebox_rig):
    for turns in 0, 3, -2:
        found, turn = polebox_plant.home(), polebox_rig.encoders.pole_counts_per_rev
        polebox_plant.survey = found._replace(pole_zero=found.pole_zero + turns * turn)
        assert polebox_plant.start(lambda _: True).measured[1] == pytest.approx(3.14, abs=1)
        polebox_plant.stop()
