"""What an owner on Windows or macOS does, in a Python that lacks what theirs may lack."""

import json
import subprocess
import sys
import time

import pytest

# pyserial is imported first, since on those systems it has a backend of its own.
STRIPPED = """
import os, select, signal, sys, serial.tools.list_ports, serial.urlhandler.protocol_socket
for name in "pybullet pty tty termios fcntl resource polebox.hardware._core".split():
    sys.modules[name] = None
for module, names in (
    (os, "openpty sysconf fork sched_setscheduler getuid"), (select, "poll"),
    (signal, "pthread_sigmask SIGKILL SIGHUP"),
):
    for name in names.split():
        delattr(module, name)
import polebox.controller.realtime, types
polebox.controller.realtime.sys = types.SimpleNamespace(platform="win32")
from polebox.cli.main import main
main(sys.argv[1:])
"""


@pytest.fixture
def stripped(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-c", STRIPPED, *map(str, arguments), "--json"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_setup_training_and_running_a_rig_need_no_compiler_pybullet_or_pty(
    stripped, rig_file, tmp_path
):
    small = rig_file("0.846", "0.5", name="true.toml")
    serve = [sys.executable, "-m", "polebox", "rig", "serve", "--link=port", "--rig", small]
    with subprocess.Popen(serve, cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        try:
            while not (tmp_path / "port").exists():
                assert server.poll() is None
                time.sleep(0.05)
            for command in (
                ["rig", "setup", "--on=./port", "--rig", small, "--out=rig.toml", "--yes"],
                ["train", "balance", "--agent=lqr", "--rig=rig.toml", "--out=p"],
                ["run", "p", "--on=./port", "--seconds=1", "--yes", "--record=run.csv"],
                ["report", "run.csv"],
                ["eval", "p", "--episodes=1"],
            ):
                ran = stripped(*command)
                assert ran.returncode == 0, ran.stdout + ran.stderr
        finally:
            server.terminate()
    assert json.loads(ran.stdout)["on"] == "fast"


@pytest.mark.parametrize(
    ("command", "needs"),
    [
        ("eval balance --on pybullet", "pybullet"),
        ("run hand-spin --on pybullet", "pybullet"),
        ("run balance --on virtual", "pty"),
        ("rig serve --link port", "pty"),
        ("rig test --on virtual", "C compiler"),
    ],
)
def test_the_rest_says_what_it_needs(stripped, command, needs):
    ran = stripped(*command.split())
    assert (ran.returncode, len(ran.stderr.splitlines()), needs in ran.stderr) == (2, 1, True)
