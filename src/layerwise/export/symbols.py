"""Values that record what is done to them, and the formulas' operations in ONNX's terms."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from layerwise.formulas.ops import Value

END = np.iinfo(np.int64).max


def _operator(name: str, reflected: bool = False) -> Callable[..., "Symbol"]:
    def method(self: "Symbol", *other: Value) -> "Symbol":
        return self.ops.apply(name, *((*other, self) if reflected else (self, *other)))

    return method


class Symbol:
    """Stands for an array, with as much of NumPy's interface as the model's code uses."""

    __array_ufunc__ = None  # an array on the left hands the operation over

    def __init__(self, ops: "Recorder", name: str, dtype: Any) -> None:
        self.ops, self.name, self.dtype = ops, name, np.dtype(dtype)

    __add__, __radd__ = _operator("Add"), _operator("Add", reflected=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", reflected=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", reflected=True)
    __lt__, __gt__ = _operator("Less"), _operator("Greater")
    __neg__, __matmul__ = _operator("Neg"), _operator("MatMul")

    def __bool__(self) -> bool:
        raise TypeError("A formula cannot branch on a value. Use ops.where.")

    def __getitem__(self, index: tuple[Any, int | slice | None]) -> "Symbol":
        """Index the last axis."""
        _, last = index
        if last is None:
            return self.ops.node("Unsqueeze", [self, [-1]], self.dtype)
        if isinstance(last, slice):
            stop = END if last.stop is None else last.stop
            return self.ops.node("Slice", [self, [last.start or 0], [stop], [-1]], self.dtype)
        return self.ops.node("Gather", [self, last], self.dtype, axis=-1)

    def __array_function__(self, function: Any, types: Any, given: Any, named: Any) -> Any:
        return self.ops.where(*given) if function is np.where else NotImplemented

    def argmax(self, axis: int) -> "Symbol":
        return self.ops.node("ArgMax", [self], np.int64, axis=axis, keepdims=0)

    def astype(self, dtype: Any) -> "Symbol":
        wanted = np.dtype(dtype)
        return self if wanted == self.dtype else self.ops.node("Cast", [self], wanted, to=wanted)

    def reshape(self, *shape: int) -> "Symbol":
        return self.ops.node("Reshape", [self, shape], self.dtype)


class Recorder:
    """The `ops` that records. A subclass keeps the nodes, and supplies the look-ups in tables."""

    def node(self, operator: str, inputs: Sequence[Value], dtype: Any, **attributes: Any) -> Symbol:
        """Record one operator. An input that is no `Symbol` is a constant, of its own type."""
        raise NotImplementedError

    def apply(self, operator: str, *operands: Value) -> Symbol:
        """Record an elementwise operator or a product. Constants take the symbols' precision."""
        conditions = operands[: operator == "Where"]
        values = operands[len(conditions) :]
        symbols = [value for value in values if isinstance(value, Symbol)]
        dtype = symbols[0].dtype if symbols else np.result_type(*values)
        typed = [v if isinstance(v, Symbol) else np.asarray(v, dtype) for v in values]
        is_test = operator in ("Less", "Greater", "IsNaN")
        return self.node(operator, [*conditions, *typed], bool if is_test else dtype)

    def exp(self, x: Value) -> Value:
        return self.apply("Exp", self.apply("Min", x, 88 if x.dtype == np.float32 else 709))

    def log(self, x: Value) -> Value:
        return self.apply("Log", x)

    def tanh(self, x: Value) -> Value:
        return self.apply("Tanh", x)

    def sqrt(self, x: Value) -> Value:
        return self.apply("Sqrt", x)

    def abs(self, x: Value) -> Value:
        return self.apply("Abs", x)

    def floor(self, x: Value) -> Value:
        return self.apply("Floor", x)

    def cos(self, x: Value) -> Value:
        """Many runtimes have it in single precision only."""
        return self.apply("Cos", x.astype(np.float32)).astype(x.dtype)

    def is_nan(self, x: Value) -> Value:
        return self.apply("IsNaN", x)

    def clip(self, x: Value, low: Value, high: Value) -> Value:
        """ONNX's own Clip cannot take a bound for each column."""
        return self.apply("Min", self.apply("Max", x, low), high)

    def where(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return self.apply("Where", condition, if_true, if_false)

    def log_softmax(self, z: Value) -> Value:
        return self.node("LogSoftmax", [z], z.dtype, axis=-1)

    def take_rows(self, table: Value, rows: Value) -> Value:
        return self.node("Gather", [table, rows.astype(np.int64)], table.dtype)

    def join(self, parts: Sequence[Value]) -> Value:
        return self.side_by_side([self.node("Flatten", [part], part.dtype) for part in parts])

    def side_by_side(self, parts: Sequence[Symbol]) -> Symbol:
        return parts[0] if len(parts) == 1 else self.node("Concat", parts, parts[0].dtype, axis=1)

    def take_columns(self, matrix: Symbol, places: Sequence[int]) -> Symbol:
        return self.node("Gather", [matrix, np.array(places, np.int64)], matrix.dtype, axis=1)

    def constant(self, values: Sequence[float], like: Value) -> Value:
        return np.array(values, like.dtype)
