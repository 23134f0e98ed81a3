"""The recorder that builds the ONNX graph."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from layerwise.export.symbols import Recorder, Symbol
from layerwise.formulas.ops import Value

# Opset 20 is the first that can split and join text.
OPSETS, IR_VERSION = {"": 20, "ai.onnx.ml": 2}, 9
ROWS = "rows"


class Graph(Recorder):
    """Equal constants and equal steps are kept once, so members share the work on their inputs."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken = set(reserved)
        self._graph = onnx.GraphProto(name="layerwise")
        self._known: dict[Any, str] = {}

    def input(self, name: str, dtype: Any, width: int) -> Symbol:
        self._graph.input.append(helper.make_tensor_value_info(name, _type(dtype), [ROWS, width]))
        return Symbol(self, name, dtype)

    def output(self, name: str, value: Symbol, shape: Sequence[int]) -> str:
        """Return the output's name, which gains underscores if a column has it already."""
        name = self._unused(name)
        self._graph.node.append(helper.make_node("Identity", [value.name], [name], name))
        info = helper.make_tensor_value_info(name, _type(value.dtype), [ROWS, *shape])
        self._graph.output.append(info)
        return name

    def node(self, operator: str, inputs: Sequence[Value], dtype: Any, **attributes: Any) -> Symbol:
        names = [x.name if isinstance(x, Symbol) else self._constant(np.asarray(x)) for x in inputs]
        key = (operator, *names, *attributes.items())
        if key not in self._known:
            name = self._known[key] = self._unused(f"{operator}_{len(self._known)}")
            outputs = [name, self._unused(name)] if operator == "StringSplit" else [name]
            domain = "ai.onnx.ml" if operator == "LabelEncoder" else None
            given: Any = {
                k: _type(v) if isinstance(v, np.dtype) else v for k, v in attributes.items()
            }
            self._graph.node.append(
                helper.make_node(operator, names, outputs, name, domain=domain, **given)
            )
        return Symbol(self, self._known[key], dtype)

    def model(self) -> onnx.ModelProto:
        domains = {node.domain for node in self._graph.node}
        opsets = [helper.make_opsetid(d, version) for d, version in OPSETS.items() if d in domains]
        return helper.make_model(
            self._graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="layerwise"
        )

    def _constant(self, array: np.ndarray) -> str:
        content = tuple(array.flat) if array.dtype == object else array.tobytes()
        key = (array.dtype, array.shape, content)
        if key not in self._known:
            name = self._known[key] = self._unused(f"constant_{len(self._known)}")
            self._graph.initializer.append(numpy_helper.from_array(array, name))
        return self._known[key]

    def _unused(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def _type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
