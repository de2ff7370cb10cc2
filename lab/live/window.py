"""The latest rows of one machine, drawn by its Problem's plots."""

import base64
import io
import pickle
from collections import deque
from contextlib import suppress
from itertools import takewhile
from typing import Any

import numpy as np
from markupsafe import Markup

from ...controller.interfaces import Floats, Sample
from ...controller.recording import Recording
from ..problem import Problem
from ..report.charts import Chart
from ..report.plots import Plots
from .news import Gauge, Row, Subject

SHOWN_S, LEAST_STEPS = 10.0, 40  # of the traces
MOST_ROWS = 5000
MOST_POINTS = 750  # of a line
MOST_CHARTS = 6
HELD_S = 0.5  # for which the guard's gauge stays lit


class Window:
    def __init__(self, subject: Subject) -> None:
        self._spec, drawer = subject.spec, Plots(subject.spec)
        with suppress(Exception):  # a user's own may not have survived its pickling
            drawer = pickle.loads(subject.pickled)
        self.problem = drawer if isinstance(drawer, Problem) else None
        self.plots = self.problem.plots() if self.problem else drawer
        self.shown_s = max(SHOWN_S, LEAST_STEPS * self.plots.step_s)
        self.rows: deque[Row] = deque(maxlen=MOST_ROWS)
        self._pixels: Any = None
        self._played: Row | None = None  # the last of an episode

    def add(self, row: Row) -> None:
        if isinstance(row.seen, bytes):  # only the latest image is kept
            self._pixels, row = np.frombuffer(row.seen, np.uint8), row._replace(seen=[0.0])
        self.rows.append(row)
        self._played = self._played if row.time_s is None else row
        while self.rows[0].host_time_s < row.host_time_s - self.shown_s:
            self.rows.popleft()

    def traces(self) -> list[Chart]:
        spec = self._spec
        host_time_s, _, seen, requested, sent, reward, *_ = zip(*self.rows, strict=True)
        columns = {"time_s": np.array(host_time_s) - host_time_s[-1], "reward": np.array(reward)}
        # Outside an episode there is no setpoint.
        channels = spec.measured + spec.setpoint
        whole = [[*row, *[np.nan] * (len(channels) - len(row))] for row in seen]
        columns |= zip((c.label for c in channels), np.transpose(whole), strict=True)
        for stage, rows in ("requested", requested), ("sent", sent):
            names = (f"{stage}_{c.label}" for c in spec.command)
            columns |= zip(names, np.transpose(rows), strict=True)
        charts = self.plots.traces(Recording(columns, {}))
        del charts[MOST_CHARTS - 2 : -2]  # the last two are commands and reward, by default
        return [
            chart._replace(across="seconds", lines=[a.thinned(MOST_POINTS) for a in chart.lines])
            for chart in charts
        ]

    def machine(self) -> Markup:
        last, problem = self.rows[-1], self.problem
        has_frames = problem and type(problem).draw_frame is not Problem.draw_frame
        if self.plots.has_sketch and not has_frames and self._pixels is None:
            return self.plots.sketch(self._episode()).svg()
        measured, setpoint = np.split(np.array(last.seen), [len(self._spec.measured)])
        measured = measured if self._pixels is None else self._pixels
        time_s, file = last.time_s or 0.0, io.BytesIO()
        tick, applied = round(time_s / self._spec.period_s), np.array(last.sent)
        sample = Sample(tick, time_s, last.host_time_s, measured, applied, setpoint=setpoint)
        image = problem.draw_frame(sample) if problem and has_frames else self.plots.frame(sample)
        image.save(file, "png", compress_level=1)
        tag = Markup('<img alt="the machine" src="data:image/png;base64,{}">')
        return tag.format(base64.b64encode(file.getvalue()).decode())

    def gauges(self) -> dict[str, Gauge]:
        if not (last := self._played):
            return {}
        since_s = self.rows[-1].host_time_s - HELD_S
        recent = takewhile(lambda r: r.host_time_s > since_s, reversed(self.rows))
        is_holding = any(row.requested != row.sent for row in recent)
        clock = {"Step": Gauge(f"{last.time_s:.0f}")}
        if self.plots.clock == Plots.clock:
            clock = {"Time": Gauge(f"{last.time_s:.2f} s")}
        return clock | {
            "Return": Gauge(f"{last.earned:,.{0 if abs(last.earned) > 100 else 2}f}"),
            "Held back by the guard": Gauge(
                f"{last.held_back:,} steps", "busy" if is_holding else "plain"
            ),
            "Missed deadlines": Gauge(f"{last.missed:,}", "bad" if last.missed else "plain"),
        }

    def _episode(self) -> Floats:
        """What was seen in those rows that belong to the latest episode."""
        later, rows = np.inf, list[object]()
        for row in reversed(self.rows):
            if rows and (row.time_s is None or row.time_s >= later):
                break
            rows.append(row.seen)
            later = row.time_s or 0.0
        return np.array(rows[::-1])
