"""A trace written out as a student would: each formula, the chain rule behind it, its numbers.

Nothing is computed anew. Every result is the trace's, and a formula says where it came from.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise, product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from layerwise.formulas.activations import ACTIVATIONS
from layerwise.formulas.losses import LOSSES
from layerwise.network.numpy_ops import NUMPY
from layerwise.network.parameters import Array
from layerwise.textbook.notation import (
    GAP,
    Index,
    Letters,
    Numbers,
    Pen,
    Quantity,
    symbols_of,
    title_of,
)

if TYPE_CHECKING:
    from layerwise.textbook.trace import Trace

# A negative number needs no brackets of its own where nothing stands before it.
LEADING_NEGATIVE = re.compile(r"(^|(?<=\())\((−[\d.e−]+)\)(?!²)")


class Table(NamedTuple):
    symbol: str
    cells: list[list[str]]


class Stage(NamedTuple):
    key: str  # the symbol that is worked out, or "given" or "after"
    title: str
    layer: int | None = None
    formula: str = ""
    chain_rule: str = ""
    lines: tuple[str, ...] = ()
    tables: tuple[Table, ...] = ()


class Layer:
    """One layer's quantities, and the letters that count its inputs and its neurons."""

    def __init__(self, trace: "Trace", at: int, inputs: Quantity) -> None:
        n_layers = len(trace.weights)
        symbols, is_output = symbols_of(at, n_layers), at == n_layers - 1
        self.at, self.title, self.inputs = at, title_of(at, n_layers), inputs
        self.activation = trace.architecture.activations[at]
        self.source = "i" if at == 0 else "h" if is_output else "k"
        self.unit = "j" if is_output else "h"
        self.n_inputs, self.size = trace.weights[at].shape
        self.weights = Quantity(symbols.weights, trace.weights[at])
        self.nets = Quantity(symbols.net_inputs, trace.net_inputs[at])
        self.outputs = Quantity(symbols.outputs, trace.outputs[at])
        self.terms = Quantity(symbols.error_terms, trace.error_terms[at])
        self.thresholds = None
        if trace.thresholds:
            self.thresholds = Quantity(symbols.thresholds, trace.thresholds[at])

    def net_input(self, pen: Pen, h: Index) -> str:
        return pen.sum(
            self.source,
            self.n_inputs,
            lambda i: pen.product(pen(self.weights, i, h), pen(self.inputs, i)),
        )

    def excess(self, pen: Pen, h: Index) -> str:
        return pen(self.nets, h) + (f" − {pen(self.thresholds, h)}" if self.thresholds else "")

    def output(self, pen: Pen, h: Index) -> str:
        if self.activation == "softmax":
            total = pen.sum("k", self.size, lambda k: f"exp({self.excess(pen, k)})")
            return f"exp({self.excess(pen, h)}) / {pen.grouped(total)}"
        if self.activation == "identity":
            return self.excess(pen, h)
        return f"{self.activation}({self.excess(pen, h)})"

    def slope(self, pen: Pen, h: Index) -> str:
        output = pen(self.outputs, h)
        match self.activation:
            case "identity":
                return ""
            case "sigmoid":
                return pen.product(output, f"(1 − {output})")
            case "tanh":
                return pen.product(f"(1 − {output})", f"(1 + {output})")
        if isinstance(pen, Letters):
            return f"{self.activation}′({self.excess(pen, h)})"
        excess = self.nets.values - (self.thresholds.values if self.thresholds else 0)
        slopes = ACTIVATIONS[self.activation].slope(NUMPY, excess, self.outputs.values)
        return pen(Quantity("", slopes), h)

    def chain_to(self, last: str) -> str:
        """The factors of ∂E/∂last, for something that acts through one neuron of this layer."""
        output, net = self.outputs.name(self.unit), self.nets.name(self.unit)
        links = ["E", net] if self.activation == "softmax" else ["E", output, net]
        return chain(*links, last)


def chain(*links: str) -> str:
    return " · ".join(f"∂{upper}/∂{lower}" for upper, lower in pairwise(links))


class Working:
    def __init__(self, trace: "Trace", numbers: Numbers) -> None:
        self.trace, self.numbers = trace, numbers
        self.x, self.y = Quantity("x", trace.x), Quantity("y", trace.y)
        self.rate = Quantity("η", trace.learning_rate)
        self.layers: list[Layer] = []
        for at in range(len(trace.weights)):
            self.layers.append(Layer(trace, at, self.layers[-1].outputs if at else self.x))
        self.top = self.layers[-1]

    def stages(self) -> Iterator[Stage]:
        trace = self.trace
        given = self._tables(
            self.x, self.y, self.rate, *self._held(trace.weights, trace.thresholds)
        )
        shape = "-".join(map(str, trace.architecture.sizes))
        yield Stage("given", f"Given: a {shape} network and one sample", tables=given)
        for layer in self.layers:
            yield self._stage(layer, "net inputs", layer.nets, layer.net_input)
            yield self._stage(layer, "outputs", layer.outputs, layer.output)
        yield self._stage(self.top, "error", Quantity("E", trace.loss), self._error)
        yield self._output_terms()
        for layer in reversed(self.layers[:-1]):
            yield self._hidden_terms(layer, self.layers[layer.at + 1])
        for layer in reversed(self.layers):
            yield from self._updates(layer)
        error = Quantity("E", trace.loss_after)
        after = self._tables(*self._held(trace.new_weights, trace.new_thresholds), error)
        yield Stage("after", "After the step", tables=after)

    def _error(self, pen: Pen) -> str:
        loss = self.trace.architecture.loss

        def term(j: Index) -> str:
            y, output = pen(self.y, j), pen(self.top.outputs, j)
            likelihood = pen.product(y, f"ln({output})")
            return {
                "squared_error": f"({y} − {output})²",
                "cross_entropy": likelihood,
                "binary_cross_entropy": (
                    f"({likelihood} + {pen.product(f'(1 − {y})', f'ln(1 − {output})')})"
                ),
            }.get(loss, f"{loss}({y}, {output})")

        total = pen.sum("j", self.top.size, term)
        if loss == "squared_error":
            return pen.product("½", pen.grouped(total))
        return f"−{pen.grouped(total)}" if loss.endswith("cross_entropy") else total

    def _output_terms(self) -> Stage:
        top, architecture = self.top, self.trace.architecture
        loss = LOSSES[architecture.loss]

        def pull(pen: Pen, j: Index) -> str:
            if architecture.loss == "squared_error":
                return f"({pen(self.y, j)} − {pen(top.outputs, j)})"
            if isinstance(pen, Letters):
                return f"(−{chain('E', top.outputs.name(j))})"
            arguments = None, top.outputs.values, self.y.values, architecture.loss_parameter
            return pen(Quantity("", -loss.slope(NUMPY, *arguments)), j)

        def term(pen: Pen, j: Index) -> str:
            if loss.output or (architecture.loss, top.activation) == ("squared_error", "identity"):
                return f"{pen(self.y, j)} − {pen(top.outputs, j)}"
            if top.activation != "softmax":
                return pen.product(top.slope(pen, j), pull(pen, j))
            mean = pen.sum("k", top.size, lambda k: pen.product(pen(top.outputs, k), pull(pen, k)))
            return pen.product(pen(top.outputs, j), f"({pull(pen, j)} − {pen.grouped(mean)})")

        net, coupled = top.nets.name("j"), top.activation == "softmax"
        factors = "Σ_{k} " * coupled + chain("E", top.outputs.name("k" if coupled else "j"), net)
        rule = f"−{chain('E', net)} = −{factors}"
        return self._stage(top, "error terms", top.terms, term, rule)

    def _hidden_terms(self, layer: Layer, above: Layer) -> Stage:
        j = "j" if above is self.top else "k"

        def term(pen: Pen, h: Index) -> str:
            blame = pen.sum(
                j, above.size, lambda k: pen.product(pen(above.weights, h, k), pen(above.terms, k))
            )
            return pen.product(layer.slope(pen, h), pen.grouped(blame))

        net = layer.nets.name("h")
        factors = chain("E", above.nets.name(j), layer.outputs.name("h"), net)
        rule = f"−{chain('E', net)} = −Σ_{{{j}}} {factors}"
        return self._stage(layer, "error terms", layer.terms, term, rule)

    def _updates(self, layer: Layer) -> Iterator[Stage]:
        def of_weight(pen: Pen, i: Index, h: Index) -> str:
            return pen.product(pen(self.rate), pen(layer.terms, h), pen(layer.inputs, i))

        def of_threshold(pen: Pen, h: Index) -> str:
            return "−" + pen.product(pen(self.rate), pen(layer.terms, h))

        weight = layer.weights.name(layer.source, layer.unit)
        updates = Quantity(f"Δ{layer.weights.symbol}", self.trace.weight_updates[layer.at])
        rule = f"−η {chain('E', weight)} = −η {layer.chain_to(weight)}"
        yield self._stage(layer, "weight updates", updates, of_weight, rule)
        if layer.thresholds:
            threshold, net = layer.thresholds.name(layer.unit), layer.nets.name(layer.unit)
            changes = self.trace.threshold_updates[layer.at]
            updates = Quantity(f"Δ{layer.thresholds.symbol}", changes)
            rule = f"−η {chain('E', threshold)} = η {chain('E', net)}"
            yield self._stage(layer, "threshold updates", updates, of_threshold, rule)

    def _stage(
        self, layer: Layer, what: str, result: Quantity, write: Callable[..., str], rule: str = ""
    ) -> Stage:
        shape, numbers = np.shape(result.values), self.numbers
        letters = (layer.source, layer.unit)[2 - len(shape) :]
        lines: list[str] = []
        for index in product(*map(numbers.shown, shape)):
            if None not in index:
                written = LEADING_NEGATIVE.sub(r"\2", write(numbers, *index))
                lines.append(f"{result.name(*index)} = {written} = {numbers.plain(result, *index)}")
            elif lines[-1:] != [GAP]:
                lines.append(GAP)
        name = result.name(*letters)
        return Stage(
            result.symbol,
            f"{layer.title}: {what}",
            layer.at,
            f"{name} = {write(Letters(), *letters)}",
            rule and f"{name} = {rule}",
            tuple(lines),
        )

    def _held(self, weights: list[Array], thresholds: list[Array]) -> Iterator[Quantity]:
        for layer in self.layers:
            yield Quantity(layer.weights.symbol, weights[layer.at])
            if layer.thresholds:
                yield Quantity(layer.thresholds.symbol, thresholds[layer.at])

    def _tables(self, *quantities: Quantity) -> tuple[Table, ...]:
        tables = []
        for symbol, values in quantities:
            matrix = Quantity(symbol, np.atleast_2d(values))
            rows, columns = map(self.numbers.shown, matrix.values.shape)
            cells = [
                [GAP if None in (i, j) else self.numbers.plain(matrix, i, j) for j in columns]
                for i in rows
            ]
            tables.append(Table(symbol, cells))
        return tuple(tables)
