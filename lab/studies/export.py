"""A policy's network as ONNX, and its learning curve as CSV and TensorBoard events."""

import io
import json
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ...controller.errors import BadInput
from ...controller.outputs import CURVE, Output, make_folder, naming
from ...policies.file import TrainedPolicy, Validation
from ...policies.neural.network import Network
from ..extras import require_extra


def to_onnx(policy: TrainedPolicy) -> bytes:
    """From `observation` [batch, n] to `command` [batch, channel] and the actions' `values`."""
    network = policy.rule
    if not isinstance(network, Network):
        raise BadInput(
            f"only plain networks export to ONNX, and this policy is a {network.kind} rule."
        )
    require_extra("onnx", "export", "Exporting")
    from onnx import TensorProto, checker, helper, numpy_helper

    node, (channels, choices) = helper.make_node, network.actions.shape
    limits = network.inputs.limits
    floats = {"mix": network.inputs.weights, "low": -limits, "high": limits}
    floats["actions"] = network.actions.ravel()
    nodes = [
        node("MatMul", ["observation", "mix"], ["sums"]),
        node("Max", ["sums", "low"], ["floored"]),
        node("Min", ["floored", "high"], ["in0"]),
    ]
    for i, (weights, bias) in enumerate(network.layers):
        floats |= {f"weights{i}": weights.astype(np.float64), f"bias{i}": bias.astype(np.float64)}
        if i:
            nodes.append(node("Relu", [f"out{i - 1}"], [f"in{i}"]))
        nodes.append(node("Gemm", [f"in{i}", f"weights{i}", f"bias{i}"], [f"out{i}"]))
    nodes += [
        node("Reshape", [f"out{len(network.layers) - 1}", "shape"], ["values"]),
        node("ArgMax", ["values"], ["best"], axis=2, keepdims=0),
        node("Add", ["best", "firsts"], ["chosen"]),
        node("Gather", ["actions", "chosen"], ["command"]),
    ]
    constants = [numpy_helper.from_array(v.astype(np.float32), k) for k, v in floats.items()]
    constants.append(numpy_helper.from_array(np.array([-1, channels, choices]), "shape"))
    constants.append(numpy_helper.from_array(np.arange(channels) * choices, "firsts"))
    shapes = {
        "observation": [len(network.inputs.weights)],
        "command": [channels],
        "values": [channels, choices],
    }
    given, *results = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", *shape])
        for name, shape in shapes.items()
    )
    graph = helper.make_graph(nodes, "polebox", [given], results, constants)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    about = {"task": policy.origin.task, "period_s": policy.spec.period_s}
    helper.set_model_props(model, {"polebox": json.dumps(about)})
    checker.check_model(model)
    return bytes(model.SerializeToString())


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
