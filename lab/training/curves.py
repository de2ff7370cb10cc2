"""A learning curve as CSV and as TensorBoard events."""

import io
import time
from collections.abc import Iterable
from pathlib import Path

from ...controller.outputs import CURVE, Output, make_folder, naming
from ...policies.file import Validation
from ..extras import require_extra


class CurveLog:
    """Writes a learning curve as it grows. It touches no file before the first point."""

    def __init__(self, table: Path | None, events: Path | None, *inputs: str | Path | None) -> None:
        self._table = Output(table, CURVE, *inputs) if table else None
        if events:
            require_extra("tensorboard", "tensorboard", "--tensorboard")
            make_folder(events)
        self._events = events and events / f"events.out.tfevents.{time.time_ns()}.polebox"
        self._written = 0

    def write(self, curve: list[Validation]) -> None:
        if self._table:
            rows: Iterable[Iterable[object]] = [Validation._fields, *curve]
            lines = "".join(",".join(map(str, row)) + "\n" for row in rows)
            self._table.write(lines.encode())
        if self._events:
            from tensorboard.compat.proto.event_pb2 import Event
            from tensorboard.summary.writer.record_writer import RecordWriter

            records = io.BytesIO()
            writer = RecordWriter(records)
            if not self._written:
                writer.write(Event(file_version="brain.Event:2").SerializeToString())
            for check in curve[self._written :]:
                event = Event(wall_time=time.time(), step=check.steps)
                for tag, value in {
                    "validation/success": check.successes / check.episodes,
                    "validation/mean_return": check.mean_return,
                    "practice/trials": check.trials,
                }.items():
                    event.summary.value.add(tag=tag, simple_value=value)
                writer.write(event.SerializeToString())
            with naming(self._events), self._events.open("ab") as file:
                file.write(records.getvalue())
        self._written = len(curve)
