"""What a back end supplies so that the formulas can run on it."""

from typing import Any, Protocol, TypeAlias

# An array, a tensor, a vector register or a graph node. It has + - * / < > and unary minus,
# and mixes with Python numbers without changing its precision.
Value: TypeAlias = Any


class Ops(Protocol):
    """Elementwise operations. Each passes NaN on, so that divergence stays visible."""

    def exp(self, x: Value) -> Value:
        """Saturate at a large finite value, so that no formula has to guard against overflow."""

    def log(self, x: Value) -> Value: ...
    def tanh(self, x: Value) -> Value: ...
    def sqrt(self, x: Value) -> Value: ...
    def abs(self, x: Value) -> Value: ...
    def clip(self, x: Value, low: Value, high: Value) -> Value: ...

    def where(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        """At least one of the two branches is a Value, and gives the result its precision."""
