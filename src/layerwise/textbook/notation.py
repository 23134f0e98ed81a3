"""The method's symbols, and two pens that write one formula: in letters, or in numbers.

Formulas are Unicode text with _{…} and ^{…}, which `typesetting` turns into each medium.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from layerwise.report.theme import number

Index = Any  # a position from 0, or the letter that stands for any position
GAP = "…"


class LayerSymbols(NamedTuple):
    weights: str
    thresholds: str
    net_inputs: str
    outputs: str
    error_terms: str


def symbols_of(layer: int, n_layers: int) -> LayerSymbols:
    """Hidden layers are told apart by a raised number only where there are several."""
    if layer == n_layers - 1:
        return LayerSymbols("w", "θ", "β", "ŷ", "g")
    raised = f"^{{({layer + 1})}}" if n_layers > 2 else ""
    return LayerSymbols(*(letter + raised for letter in "vγαbe"))


def title_of(layer: int, n_layers: int) -> str:
    if layer == n_layers - 1:
        return "Output layer"
    return f"Hidden layer {layer + 1}" if n_layers > 2 else "Hidden layer"


class Quantity(NamedTuple):
    symbol: str
    values: Any

    def name(self, *index: Index) -> str:
        parts = [part if isinstance(part, str) else str(part + 1) for part in index]
        ambiguous = max(np.shape(self.values), default=0) > 9 and any(map(str.isdigit, parts))
        return f"{self.symbol}_{{{(',' * ambiguous).join(parts)}}}" if index else self.symbol


class Letters:
    def __call__(self, quantity: Quantity, *index: Index) -> str:
        return quantity.name(*index)

    def product(self, *factors: str) -> str:
        return " ".join(filter(None, factors))

    def sum(self, letter: str, count: int, term: Callable[[Index], str]) -> str:
        return f"Σ_{{{letter}}} {term(letter)}"

    def grouped(self, total: str) -> str:
        return total


class Numbers:
    def __init__(self, digits: int, limit: int | None) -> None:
        self.digits, self.limit = digits, limit

    def __call__(self, quantity: Quantity, *index: Index) -> str:
        written = self.plain(quantity, *index)
        return f"({written})" if written.startswith("−") else written

    def plain(self, quantity: Quantity, *index: Index) -> str:
        return number(np.asarray(quantity.values).item(*index), self.digits)

    def product(self, *factors: str) -> str:
        return " × ".join(filter(None, factors))

    def sum(self, letter: str, count: int, term: Callable[[Index], str]) -> str:
        return " + ".join(GAP if k is None else term(k) for k in self.shown(count))

    def grouped(self, total: str) -> str:
        return f"({total})" if " + " in total else total

    def shown(self, count: int) -> list[int | None]:
        """Return the positions to write out, with None for those left out of a wide layer."""
        if self.limit is None or count <= self.limit:
            return list(range(count))
        return [*range(min(self.limit - 1, 3)), None, count - 1]


Pen = Letters | Numbers
