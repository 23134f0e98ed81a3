"""The few things that kernels need from the machine and that Numba does not offer."""

import ctypes
import sys
from typing import Any

from llvmlite import binding, ir
from numba import extending
from numba.core import cgutils, types
from numba.np.arrayobj import populate_array

from layerwise.kernels.simd.cpu import REGISTERS, X86
from layerwise.kernels.simd.memory import BYTE_POINTER
from layerwise.kernels.simd.values import INT32, INT64, call

FLUSH_DENORMALS = 0x8040  # the FTZ and DAZ bits of x86's control register

intrinsic: Any = extending.intrinsic  # its stubs do not drop the typing context from calls

if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield
binding.add_symbol("layerwise_yield", ctypes.cast(_yield, ctypes.c_void_p).value)


@intrinsic
def lanes_of(_: Any, array: Any) -> Any:
    return types.intp(array), lambda *_: INT64(REGISTERS.lanes(array.dtype.bitwidth // 8))


@intrinsic
def matrix_in(_: Any, flat: Any, start: Any, rows: Any, columns: Any, stride: Any) -> Any:
    """View part of a flat array as a matrix whose rows are `stride` elements apart."""
    kind = types.Array(flat.dtype, 2, "A")

    def lower(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        whole, start, rows, columns, stride = values
        source = context.make_array(flat)(context, builder, whole)
        view = context.make_array(kind)(context, builder)
        itemsize = INT64(flat.dtype.bitwidth // 8)
        data, strides = builder.gep(source.data, [start]), [builder.mul(stride, itemsize), itemsize]
        populate_array(view, data, [rows, columns], strides, itemsize, meminfo=None)
        return view._getvalue()

    return kind(flat, *[types.intp] * 4), lower


def _counter(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(array.data, [values[1]])


@intrinsic
def atomic_read(_: Any, counters: Any, index: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.load_atomic(_counter(context, builder, signature, values), "acquire", 8)

    return types.int64(counters, types.intp), lower


@intrinsic
def atomic_raise_to(_: Any, counters: Any, index: Any, floor: Any) -> Any:
    """Raise a counter to at least `floor`, and return what it was."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        pointer = _counter(context, builder, signature, values)
        return builder.atomic_rmw("max", pointer, values[2], "acq_rel")

    return types.int64(counters, types.intp, types.int64), lower


@intrinsic
def yield_thread(_: Any) -> Any:
    return types.int32(), lambda _, builder, *__: call(builder, "layerwise_yield", INT32, [])


@intrinsic
def swap_float_mode(_: Any, keep: Any, add: Any) -> Any:
    """Set x86's control register to `old & keep | add`, and return the old value.

    Moments and dead weights decay into denormals, which many x86 chips handle a hundred times
    slower. Other CPUs handle them at full speed, and are left alone.
    """

    def lower(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        if not X86:
            return INT32(0)
        slot = cgutils.alloca_once(builder, INT32)
        address = builder.bitcast(slot, BYTE_POINTER)
        call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), [address])
        old = builder.load(slot)
        builder.store(builder.or_(builder.and_(old, values[0]), values[1]), slot)
        call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), [address])
        return old

    return types.int32(types.int32, types.int32), lower
