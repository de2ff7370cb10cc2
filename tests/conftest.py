import json
import os
import signal
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import polebox.hardware.virtual.board
from polebox.cli.main import main
from polebox.controller.hand.file import SHIPPED as HANDS
from polebox.controller.pendulum.rig import SHIPPED

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--core", help="another build of the firmware's core, for the virtual rig")
    parser.addoption(
        "--require-browser", action="store_true", help="fail, and not skip, without Chromium"
    )


def pytest_configure(config):
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # for the workers, as the command does
    if library := config.getoption("--core"):
        polebox.hardware.virtual.board.core_library = lambda: library


def pytest_collection_modifyitems(items):
    """These mostly wait for a rig in real time, and at the end they would leave the cores idle."""
    items.sort(key=lambda item: item.path.name != "test_other_systems.py")


def pytest_terminal_summary(terminalreporter):
    """With -v, print what the tests measured."""
    if terminalreporter.verbosity > 0:
        for report in terminalreporter.stats.get("passed", []):
            for name, value in report.user_properties:
                terminalreporter.write_line(f"measured | {report.head_line} | {name} | {value}")


@pytest.fixture(scope="session")
def data():
    """Samples of every released file format. They are never regenerated."""
    return Path(__file__).parent / "data"


@pytest.fixture
def rig():
    return polebox.load_rig("pendule-pi")


@pytest.fixture(params=SHIPPED)
def each_rig(request):
    return polebox.load_rig(request.param)


def _write_changed(source, folder, *replacements, name="rig.toml"):
    text = source.read_text()
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    (folder / name).write_text(text)
    return folder / name


@pytest.fixture
def rig_file(tmp_path):
    """Writes the default rig's file with some text replaced."""
    return partial(_write_changed, SHIPPED["pendule-pi"], tmp_path)


@pytest.fixture
def hand_file(tmp_path):
    return partial(_write_changed, HANDS["claw"], tmp_path, name="hand.toml")


@pytest.fixture
def ray_address(monkeypatch):
    """A real Ray on loopback, without the dashboard process, which probes for cloud metadata."""
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Ray's switch for loopback only
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    monkeypatch.setattr(Node, "start_api_server", lambda *_, **__: None)
    head = {"node_ip_address": "127.0.0.1", "num_cpus": 2, "include_dashboard": False}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    yield cluster.address
    cluster.shutdown()


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs `polebox` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.unraisablehook", sys.unraisablehook)
    before = signal.getsignal(signal.SIGTERM)

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Ran(stopped.value.code or 0, *capfd.readouterr())

    yield run
    signal.signal(signal.SIGTERM, before)


@pytest.fixture
def tripod(tmp_path):
    """Copies the example hand, with pairs of old and new text, and with more keys under [urdf]."""

    def write(urdf=(), toml=(), keys=""):
        for name, changes in ("urdf", urdf), ("toml", ("[object]", f"{keys}\n[object]", *toml)):
            text = (Path(__file__).parents[1] / f"examples/tripod.{name}").read_text()
            for old, new in zip(changes[::2], changes[1::2], strict=True):
                assert old in text
                text = text.replace(old, new)
            (path := tmp_path / f"tripod.{name}").write_text(text)
        return path

    return write
