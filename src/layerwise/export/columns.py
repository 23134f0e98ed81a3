"""Recording every column's encoding, in a graph whose size does not grow with their number.

Each column's `encode` is recorded on a tape of its own. Tapes that differ only in their constants
are then played into the graph together, on a matrix, with the constants side by side.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from layerwise.export.graph import Graph
from layerwise.export.symbols import Recorder, Symbol
from layerwise.formulas.ops import Value
from layerwise.network.parameters import Array
from layerwise.tables.columns import Column


class Step(NamedTuple):
    operator: str
    inputs: tuple[str | None, ...]  # earlier results by name; None takes the next constant
    dtype: Any
    attributes: tuple[tuple[str, Any], ...]


class Tape(Recorder):
    def __init__(self, column: Column) -> None:
        self.steps: list[Step] = []
        self.constants: list[Array] = []
        parts = column.encode(self, Symbol(self, "0", np.float64))
        self.plain, self.positions = (tuple(x.name for x in part) for part in parts)

    def node(self, operator: str, inputs: Sequence[Value], dtype: Any, **attributes: Any) -> Symbol:
        names = tuple(x.name if isinstance(x, Symbol) else None for x in inputs)
        self.constants += [x for x in inputs if not isinstance(x, Symbol)]
        self.steps.append(Step(operator, names, dtype, tuple(attributes.items())))
        return Symbol(self, str(len(self.steps)), dtype)

    def interpolate(self, x: Value, edges: np.ndarray, heights: np.ndarray) -> Value:
        return self.node("interpolate", [x, edges, heights], x.dtype)

    def pick(self, values: np.ndarray, index: Value) -> Value:
        return self.node("pick", [values, index], values.dtype)


def encode_columns(graph: Graph, columns: Sequence[Column], values: Symbol) -> Symbol:
    """Turn (rows, columns) of numbers and codes into the rows that the networks take."""
    tapes = [Tape(column) for column in columns]
    alike = defaultdict(list)
    for place, tape in enumerate(tapes):
        alike[tuple(tape.steps), tape.plain, tape.positions].append(place)

    blocks: list[Symbol] = []
    found: dict[tuple[int, str], int] = {}
    for (_, plain, positions), places in alike.items():
        results = _play(graph, [tapes[p] for p in places], graph.take_columns(values, places))
        for name in dict.fromkeys(plain + positions):
            blocks.append(results[name].astype(np.float32))
            found |= {(place, name): at for at, place in enumerate(places, len(found))}
    order = [found[place, name] for place, tape in enumerate(tapes) for name in tape.plain]
    order += [found[place, name] for place, tape in enumerate(tapes) for name in tape.positions]
    return graph.take_columns(graph.side_by_side(blocks), order)


def _play(graph: Graph, tapes: list[Tape], values: Symbol) -> dict[str, Symbol]:
    results = {"0": values}
    constants = zip(*(tape.constants for tape in tapes), strict=True)
    for number, (operator, inputs, dtype, attributes) in enumerate(tapes[0].steps, 1):
        given: list[Any] = [next(constants) if name is None else results[name] for name in inputs]
        if look_up := {"pick": _pick, "interpolate": _interpolate}.get(operator):
            results[str(number)] = look_up(graph, *given)  # type: ignore[operator]
        else:
            given = [x if isinstance(x, Symbol) else _stacked(x) for x in given]
            results[str(number)] = graph.node(operator, given, dtype, **dict(attributes))
    return results


def _stacked(constants: Sequence[Array]) -> Array:
    row = np.array(constants)
    return constants[0] if (row == row[0]).all() else row


def _starts(tables: Sequence[Array]) -> Array:
    """Where each table starts when they are laid end to end, and then where the last one ends."""
    return np.cumsum([0, *map(len, tables)])


def _pick(graph: Graph, tables: Sequence[Array], index: Symbol) -> Symbol:
    return graph.take_rows(np.concatenate(tables), index.astype(np.int64) + _starts(tables)[:-1])


def _interpolate(
    graph: Graph, x: Symbol, edges: Sequence[Array], heights: Sequence[Array]
) -> Symbol:
    """Find the edge below each value by bisection, which needs no more memory than the values."""
    starts, all_edges = _starts(edges), np.concatenate(edges).astype(float)
    first, last = starts[:-1], starts[1:] - 1
    x = graph.clip(x, all_edges[first], all_edges[last])
    below: Value = graph.node("Identity", [first], np.int64)
    for power in reversed(range(int((last - first).max()).bit_length())):
        ahead = graph.apply("Min", below + 2**power, last)
        below = graph.where(x < graph.take_rows(all_edges, ahead), below, ahead)
    slopes = [np.append(np.diff(h) / np.diff(e), 0) for e, h in zip(edges, heights, strict=True)]
    edge, height, slope = (
        graph.take_rows(table, below)
        for table in (all_edges, np.concatenate(heights), np.concatenate(slopes))
    )
    return height + (x - edge) * slope
