"""From the loop to the parts of the page, in one process."""

import json
import os
import select
import signal
import socket
import sys
import threading
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

import polebox
from polebox.controller.interfaces import Outcome, Sample
from polebox.hardware.device import Device
from polebox.hardware.protocol import Flag, Mode, Report
from polebox.hardware.virtual.rig import Lockstep
from polebox.lab.deploy import open_bench
from polebox.lab.live import news, watching
from polebox.lab.live.board import Board
from polebox.lab.live.feed import MOST_WAITING, Feed
from polebox.lab.live.view import LiveView
from polebox.lab.live.window import MOST_ROWS, Window
from polebox.lab.lookup import find_problem
from polebox.lab.pendulum.bring_up import monitor
from polebox.lab.pendulum.emulation import nominal_rig
from polebox.lab.pendulum.link_health import LinkHealth
from polebox.lab.pendulum.ports import open_rig
from polebox.lab.terminal import NOBODY, operator
from polebox.lab.training import audience
from polebox.lab.training.trainer import Training
from polebox.policies.policy import Script

from onboard import constant


class Line:
    """A LiveView, and the server's end of its feed."""

    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as door:
            self.far = socket.create_connection(door.getsockname())
            self.near = door.accept()[0]
        self.feed, self._unpacker = Feed(self.near), news.Unpacker()
        self.live = LiveView(self.feed)

    def heard(self):
        items = []
        while select.select([self.far], [], [], 0.02)[0]:
            items += self._unpacker.feed(self.far.recv(1 << 20))
        return items

    def answer(self, byte):
        self.far.send(byte)
        assert select.select([self.near], [], [], 10)[0]

    def page(self):
        board = Board()
        for item in self.heard():
            board.take(item)
        board.parts()
        return json.loads(json.dumps(board.parts(), allow_nan=False))


@pytest.fixture
def line():
    line = Line()
    with line.far, line.near:
        yield line


def sample_at(tick, size=2):
    return Sample(tick, tick * 0.02, tick * 1e-4, np.zeros(size), np.zeros(1), missed=1)


def run_briefly(problem, live):
    live.show(problem)
    still = Script(problem.spec, lambda *_: np.zeros(len(problem.spec.command)))
    with open_bench(problem, problem.trains_on[0]) as bench:
        bench.run(still, 3 * problem.spec.period_s, watchers=[live])


def test_a_stuck_server_loses_rows_but_no_ending_and_no_count(line):
    for tick in range(3000):  # far more than the sockets hold
        line.live.step(sample_at(tick, size=1000), np.zeros(1), np.zeros(1))
    line.live.end(sample_at(3000), Outcome.TRIPPED, "estop")
    early = line.heard()
    line.live.step(sample_at(0), np.zeros(1), np.zeros(1))
    *_, ending, latest = early + line.heard()
    assert 0 < len(early) < 3000
    assert (ending, latest.missed) == (news.Ended(Outcome.TRIPPED, "estop"), 3002)


def test_news_for_a_stuck_or_dead_server_does_not_pile_up(line):
    for _ in range(3 * MOST_WAITING):
        line.live.note("x" * 100_000)
    assert 0 < len(line.feed._waiting) <= MOST_WAITING  # the socket may take some at any time
    line.far.close()
    for tick in range(3):
        line.live.step(sample_at(tick), np.zeros(1), np.zeros(1))
    assert not line.feed._waiting


def test_news_that_is_cut_short_does_not_spoil_the_next():
    whole = news.packed(news.Note("whole"))
    for cut in range(len(whole) - 1):
        assert list(news.Unpacker().feed(whole[:cut] + whole)) == [news.Note("whole")]


def test_a_window_stays_bounded_over_many_episodes(line):
    line.live.show(find_problem("balance"))
    window = Window(*line.heard())
    for n in range(2 * MOST_ROWS):
        window.add(news.Row(n * 1e-4, n % 100 * 0.02, [0.0, n % 7 / 100], [0.0], [0.0]))
    pole = window.traces()[0].lines[0]
    assert (len(window.rows), len(pole.x) <= 750) == (MOST_ROWS, True)
    assert ((np.diff(pole.x) > 0).all(), pole.y.max()) == (True, pytest.approx(np.degrees(0.06)))


@pytest.mark.parametrize(
    ("task", "rig", "trace"),
    [
        ("classic", None, "cart (mm)"),
        ("swingup", "stepper-cart", "motor acceleration"),
        ("balance", "qube-servo", "arm (°)"),
        ("swingup", "nano-rotary", "pole from hanging"),
        ("hand-turn", None, "fingers on it"),
        ("grid", "cliff", "move"),
        ("gym:Pendulum-v1", None, "observation2"),
        ("gym:FrozenLake-v1", None, "reward"),
    ],
)
def test_every_machine_is_drawn(line, task, rig, trace):
    run_briefly(find_problem(task, rig), line.live)
    page = line.page()
    tag = "<img" if task == "hand-turn" else "<svg"
    assert (tag in page["machine"], "cannot be drawn" in page["banner"]) == (True, False)
    assert any(trace in figure["caption"] for figure in page["traces data"])


class OwnFrame(polebox.Balance):
    def draw_frame(self, sample):
        return Image.new("RGB", (4, 4))


class BrokenFrame(polebox.Balance):
    def draw_frame(self, sample):
        raise KeyError("<oops>")


class Unpicklable(polebox.Balance):
    def __init__(self, rig=None):
        super().__init__(rig)
        self.lock = threading.Lock()


@pytest.mark.parametrize(
    ("kind", "part", "shown"),
    [
        (OwnFrame, "machine", "data:image/png"),
        (BrokenFrame, "banner", "&lt;oops&gt;"),
        (Unpicklable, "machine", "theta (rad)"),
    ],
)
def test_a_users_own_problem_is_drawn_as_far_as_it_can_be(line, kind, part, shown):
    run_briefly(kind(), line.live)
    page = line.page()
    assert (shown in page[part], "traces data" in page) == (True, True)


def test_stop_ends_a_homing_without_any_signal(line, rig):
    with open_rig(rig, "virtual", NOBODY._replace(live=line.live)) as plant:
        virtual = plant._link._rig
        tick = virtual.tick

        def stop_once_it_moves():
            if virtual.report.mode == Mode.HOMING and virtual.duty:
                line.answer(news.STOP)
            return tick()

        virtual.tick = stop_once_it_moves
        with pytest.raises(KeyboardInterrupt):
            plant.home()
        virtual.tick = tick
        plant.device.come_to_rest()
        assert (virtual.report.mode, virtual.fault, virtual.duty) == (Mode.DISARMED, None, 0)
    assert "Link" in line.page()["gauges"]


def test_the_monitor_shows_the_button_and_lets_it_start_nothing(line, rig):
    virtual = nominal_rig(rig, stored=constant(rig, 0.3))
    with closing(Lockstep(virtual)) as link:
        device = Device(link)
        virtual.pressed_ms = range(virtual.time_ms + 1000, 10**9)
        last = monitor._watch(device, 4.0, line.live, has_switches=False)
    assert (last.fault, virtual.driven_ms) == ("button", 0)
    assert monitor._line(last).endswith("button DOWN")
    gauges = line.page()["gauges"]
    assert ("<dd>DOWN</dd>" in gauges, "Switches" in gauges) == (True, False)


def test_a_board_is_seen_to_pilot_and_to_limit():
    armed = Report(*[0] * len(Report._fields))._replace(mode=Mode.ARMED, flags=Flag.PILOTED)
    health = LinkHealth(armed, 0.0)
    health.hear([armed._replace(flags=Flag.PILOTED | Flag.LIMITED), armed], 0.0)
    assert health.gauges(0.1, True)["Board"].text == "limiting"
    health.hear([armed], 1.0)
    assert health.gauges(1.0, True)["Board"].text == "piloting"


def test_stop_ends_a_wait_at_the_prompt(line, monkeypatch):
    def wait_for_an_answer():
        line.answer(news.STOP)
        os.kill(os.getpid(), signal.SIGURG)  # as the server does
        return "y"

    monkeypatch.setattr("builtins.input", wait_for_an_answer)
    with watching._nudged(line.live), pytest.raises(KeyboardInterrupt):
        operator(yes=False).confirm("Move?")


def test_at_a_terminal_the_work_waits_for_the_page(line, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    threading.Timer(0.05, line.far.send, [news.OPENED]).start()
    watching._invite(line.live, "URL")
    assert line.live.is_open


@pytest.mark.parametrize(("task", "agent"), [("balance", "q"), ("grid", "q"), ("grid", "q-lambda")])
def test_being_watched_changes_nothing_of_what_is_learned(line, monkeypatch, task, agent):
    monkeypatch.setattr(audience, "PIECE_S", 0.0)
    settings = {"steps": 3000, "check_every": 1000, "restart_every": 1500, "validation": 2}
    line.answer(news.OPENED)
    alone, seen = (
        Training(find_problem(task), agent, settings=settings).run(live=live)
        for live in (None, line.live)
    )
    assert seen.to_bytes() == alone.to_bytes()
    assert any(0 <= item.steps < 1000 for item in line.heard() if isinstance(item, news.Learned))
