"""Running a model's own code on symbols, from its inputs to its predictions."""

import json
from functools import reduce
from importlib.metadata import version
from operator import add
from typing import Any

import numpy as np
import onnx

from layerwise import limits
from layerwise.errors import InputError
from layerwise.export.columns import encode_columns
from layerwise.export.graph import Graph
from layerwise.export.signature import MEANINGS, Port, places_of_used, ports_of, takes_matrix
from layerwise.export.symbols import Symbol
from layerwise.export.text import read_levels
from layerwise.model import Classes, Model
from layerwise.network.parameters import Array
from layerwise.network.passes import forward
from layerwise.tables.encoding import Encoding

MOST_BYTES = 2_000_000_000  # a protocol buffer holds 2 GiB


def record(model: Model) -> onnx.ModelProto:
    size = sum(m.architecture.n_parameters * m.dtype.itemsize for m in model.members)
    if size > MOST_BYTES:
        raise InputError(
            f"The weights take {limits.describe_size(size)}, which is too much for one ONNX file."
        )
    ports = ports_of(model)
    graph = Graph(port.name for port in ports)
    given = [graph.input(port.name, port.dtype, port.width) for port in ports]
    if isinstance(model.inputs, Encoding):
        rows, precision = _encode(graph, model.inputs, given), np.dtype(np.float64)
    else:
        rows, precision = _without_infinity(graph.side_by_side(given)), ports[0].dtype
    rows = model.scaled(rows)
    outputs = (
        weight * forward(member, rows.astype(member.dtype), graph).outputs.astype(precision)
        for member, weight in zip(model.members, model.weights, strict=True)
    )
    described = _add_outputs(graph, model, model.target.estimates(reduce(add, outputs), graph))

    proto = graph.model()
    proto.producer_version = version("layerwise")
    proto.doc_string = "The metadata, in JSON, says what each input must be and each output is."
    metadata = {
        "inputs": [_describe(port) for port in ports],
        "kinds": {port.kind: MEANINGS[port.kind] for port in ports},
        "outputs": described,
    }
    for key, value in metadata.items():
        proto.metadata_props.add(key=key, value=json.dumps(value, ensure_ascii=False))
    return proto


def storable(labels: Array) -> Array:
    """Return labels as one of ONNX's types: truth values, int64, float64 or text."""
    plain = np.array(labels.tolist()) if labels.dtype == object else labels
    if plain.dtype.kind in "bif" or (plain.dtype.kind == "u" and plain.max() < 2**63):
        return plain.astype({"b": bool, "f": np.float64}.get(plain.dtype.kind, np.int64))
    return plain.astype(str).astype(object)


def _without_infinity(numbers: Symbol) -> Symbol:
    return numbers + 0 * numbers


def _encode(graph: Graph, encoding: Encoding, given: list[Symbol]) -> Symbol:
    columns = encoding.used
    if takes_matrix(encoding):
        used = graph.take_columns(given[0], places_of_used(encoding))
        return encode_columns(graph, columns, _without_infinity(used))
    numbers = [place for place, column in enumerate(columns) if column.kind != "category"]
    texts = [place for place, column in enumerate(columns) if column.kind == "category"]
    parts = []
    if numbers:
        parts.append(_without_infinity(graph.side_by_side([given[place] for place in numbers])))
    if texts:
        cells = graph.side_by_side([given[place] for place in texts])
        parts.append(read_levels(graph, encoding, [columns[place] for place in texts], cells))
    values = graph.take_columns(graph.side_by_side(parts), np.argsort(numbers + texts).tolist())
    return encode_columns(graph, columns, values)


def _add_outputs(graph: Graph, model: Model, estimates: Any) -> list[dict[str, Any]]:
    target = model.target
    if not isinstance(target, Classes):
        shape = [target.n_outputs] * (target.n_outputs > 1)
        name = graph.output("value", target.predictions(estimates), shape)  # type: ignore[arg-type]
        return [{"name": name, "targets": target.names}]
    labels = storable(target.labels)
    if target.multilabel:
        chosen: Any = target.predictions(estimates)
    else:
        chosen = graph.take_rows(labels, target.choices(estimates))
    label: dict[str, Any] = {
        "name": graph.output("label", chosen, [len(labels)] * target.multilabel),
        "target": target.name,
    }
    if target.n_outputs == 1 and len(labels) == 2:
        label |= {"positive": labels.tolist()[target.positive], "threshold": target.threshold}
    name = graph.output("probabilities", estimates, [len(labels)])
    return [label, {"name": name, "classes": labels.tolist()}]


def _describe(port: Port) -> dict[str, Any]:
    is_text = port.kind == "category"
    facts: dict[str, Any] = {
        "name": port.name,
        "kind": port.kind,
        "type": "string" if is_text else port.dtype.name,
        "shape": ["rows", port.width],
    }
    if port.kind != "finite":
        facts["missing"] = "" if is_text else "NaN"
    if port.column and is_text:
        facts["levels"] = [level for level in port.column.levels if level is not None]
    return facts
