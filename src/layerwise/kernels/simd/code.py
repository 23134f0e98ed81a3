"""Control flow for vector routines.

A routine runs once, while Numba compiles its caller. Plain Python loops in it are unrolled, and
`for ... in code.range(...)` emits a loop. The other constructs are written as `for` too, because
their body may be emitted more than once: for each case, or for whole vectors and the last one.
"""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from llvmlite import ir
from numba.core import cgutils

from layerwise.kernels.simd.memory import Matrix, Spot
from layerwise.kernels.simd.values import INT32, INT64, Register

T = TypeVar("T")


class Variable:
    """A register that a loop can change."""

    def __init__(self, start: Register) -> None:
        self.builder = start.builder
        self.slot = cgutils.alloca_once(self.builder, start.ir.type)
        self.value = start

    @property
    def value(self) -> Register:
        return Register(self.builder, self.builder.load(self.slot))

    @value.setter
    def value(self, new: Register) -> None:
        self.builder.store(new.ir, self.slot)


class Code:
    def __init__(self, builder: ir.IRBuilder, real: ir.Type, lanes: int) -> None:
        self.builder, self.real, self.lanes = builder, real, lanes
        self.zeros = Register(builder, ir.VectorType(real, lanes)(None))
        self.lane_numbers = Register(builder, ir.VectorType(INT32, lanes)(list(range(lanes))))

    def integer(self, number: Any) -> Register:
        return number if isinstance(number, Register) else Register(self.builder, INT64(number))

    def range(self, start: Any, stop: Any, step: int = 1) -> Iterator[Register]:
        bounds = (self.integer(bound).ir for bound in (start, stop, step))
        with cgutils.for_range_slice(self.builder, *bounds) as (index, _):
            yield Register(self.builder, index)

    def when(self, condition: Register) -> Iterator[None]:
        with self.builder.if_then(condition.ir):
            yield

    def either(self, condition: Register) -> Iterator[bool]:
        """Emit the body twice, with the condition known."""
        return self.switch(condition.convert("zext", INT64), [False, True])

    def switch(self, index: Register, cases: Iterable[T]) -> Iterator[T]:
        """Emit the body for each case. The one at `index` runs."""
        done = self.builder.append_basic_block()
        switch = self.builder.switch(index.ir, done)
        for number, case in enumerate(cases):
            block = self.builder.append_basic_block()
            switch.add_case(index.ir.type(number), block)
            self.builder.position_at_end(block)
            yield case
            self.builder.branch(done)
        self.builder.position_at_end(done)

    def first_lanes(self, count: Register) -> Register:
        return self.lane_numbers < count.convert("trunc", INT32)

    def along(self, matrix: Matrix, row: Any = 0) -> Iterator[Spot]:
        """Visit the vectors of one row."""
        whole = matrix.columns & -self.lanes
        for column in self.range(0, whole, self.lanes):
            yield Spot(row, column)
        for _ in self.when(whole < matrix.columns):
            yield Spot(row, whole, self.first_lanes(matrix.columns - whole))

    def everywhere(self, matrix: Matrix) -> Iterator[Spot]:
        for row in self.range(0, matrix.rows):
            yield from self.along(matrix, row)
