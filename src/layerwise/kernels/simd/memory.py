"""Reading and writing Numba arrays a vector at a time."""

from copy import copy
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils

from layerwise.kernels.simd.cpu import REGISTERS
from layerwise.kernels.simd.ops import ops
from layerwise.kernels.simd.values import INT32, INT64, Register, call, suffix

BYTE_POINTER = ir.IntType(8).as_pointer()


class Spot(NamedTuple):
    """A vector's place in a matrix. At the end of a row, only the lanes `inside` belong to it."""

    row: Any
    column: Any
    inside: Register | None = None

    def in_row(self, row: Any) -> "Spot":
        return self._replace(row=row)


class Matrix:
    """A Numba array of one or two dimensions; one dimension is a single row.

    `matrix[row, column]` is one element, at any strides. `matrix[spot]` is a vector, and needs
    adjacent columns. Lanes past the end of a row keep their values when a vector is stored, but
    are touched, so there must be memory behind them: only `read_exactly` is safe on user data.
    """

    def __init__(
        self, context: Any, builder: ir.IRBuilder, kind: Any, value: ir.Value, lanes: int
    ) -> None:
        array = context.make_array(kind)(context, builder, value)
        shape, strides = (
            [Register(builder, item) for item in cgutils.unpack_tuple(builder, field)]
            for field in (array.shape, array.strides)
        )
        self.builder, self.data = builder, builder.bitcast(array.data, BYTE_POINTER)
        self.element = context.get_data_type(kind.dtype)
        self.vector = ir.VectorType(self.element, lanes)
        self.itemsize = kind.dtype.bitwidth // 8
        self.rows = shape[0] if kind.ndim == 2 else Register(builder, INT64(1))
        self.columns = shape[-1]
        self.row_stride = strides[0] if kind.ndim == 2 else Register(builder, INT64(0))
        self.column_stride = strides[-1]

    def __getitem__(self, at: Any) -> Register:
        if isinstance(at, Spot):
            return self.read(at, self.vector)
        return Register(self.builder, self.builder.load(self._element_pointer(*at)))

    def __setitem__(self, at: Any, value: Register) -> None:
        if not isinstance(at, Spot):
            self.builder.store(value.ir, self._element_pointer(*at))
            return
        if at.inside is not None:
            value = ops.where(at.inside, value, self[at])
        value = value.spread(self.vector)
        if REGISTERS.slow_masked_stores:  # LLVM would make one of any blend with what is there
            value = value.intrinsic("arithmetic.fence")
        self.builder.store(value.ir, self._vector_pointer(at, value.ir.type), align=self.itemsize)

    def read(self, at: Spot, kind: ir.VectorType) -> Register:
        loaded = self.builder.load(self._vector_pointer(at, kind), align=self.itemsize)
        return Register(self.builder, loaded)

    def read_exactly(self, at: Spot) -> Register:
        """Read a vector without touching memory past the end of the row."""
        if at.inside is None:
            return self[at]
        pointer = self._vector_pointer(at, self.vector)
        operands = [pointer, INT32(self.itemsize), at.inside.ir, self.vector(None)]
        name = f"llvm.masked.load.{suffix(self.vector)}.p0"
        return Register(self.builder, call(self.builder, name, self.vector, operands))

    def prefetch(self, at: Any, to_write: bool = False) -> None:
        """Start fetching a cache line. Any place is safe."""
        is_vector = isinstance(at, Spot)
        pointer = (
            self._vector_pointer(at, self.element) if is_vector else self._element_pointer(*at)
        )
        options = [INT32(int(to_write)), INT32(3), INT32(1)]  # into the nearest data cache
        operands = [self.builder.bitcast(pointer, BYTE_POINTER), *options]
        call(self.builder, "llvm.prefetch.p0", ir.VoidType(), operands)

    def twin(self, distance: Register) -> "Matrix":
        """Return the matrix of the same shape and strides that lies `distance` bytes further on."""
        twin = copy(self)
        twin.data = self.builder.gep(self.data, [distance.ir])
        return twin

    def as_integers(self) -> "Matrix":
        """Return the same memory, with each element taken as a whole number of its size."""
        same = copy(self)
        same.element = ir.IntType(8 * self.itemsize)
        return same

    def _element_pointer(self, row: Any, column: Any) -> ir.Value:
        return self._pointer(self.row_stride * row, self.column_stride * column, self.element)

    def _vector_pointer(self, at: Spot, kind: ir.Type) -> ir.Value:
        return self._pointer(self.row_stride * at.row, at.column * self.itemsize, kind)

    def _pointer(self, row_offset: Register, column_offset: Any, kind: ir.Type) -> ir.Value:
        address = self.builder.gep(self.data, [(row_offset + column_offset).ir])
        return self.builder.bitcast(address, kind.as_pointer())
