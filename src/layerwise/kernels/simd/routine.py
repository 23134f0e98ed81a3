"""Making a vector routine callable from Numba."""

import inspect
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from layerwise.kernels.simd.code import Code
from layerwise.kernels.simd.cpu import REGISTERS
from layerwise.kernels.simd.machine import intrinsic
from layerwise.kernels.simd.memory import Matrix
from layerwise.kernels.simd.values import Register

_libraries: dict[str, Any] = {}


def routine(body: Callable[..., None]) -> Any:
    """Turn `body(code, ...)` into a function of the remaining arguments, for Numba to call.

    Arrays arrive as `Matrix`, numbers as `Register` and tuples as lists of them. The first array
    sets the precision, and floating-point numbers are converted to it.
    """

    def typing(_: Any, *kinds: Any) -> tuple[Any, Callable[..., Any]]:
        kinds = tuple(map(types.unliteral, kinds))
        real = next(kind.dtype for kind in kinds if isinstance(kind, types.Array))
        kinds = tuple(real if isinstance(kind, types.Float) else kind for kind in kinds)

        def lower(context: Any, caller: ir.IRBuilder, _: Any, values: list[ir.Value]) -> Any:
            name = context.mangler(f"layerwise.{body.__name__}", kinds)
            signature = ir.FunctionType(ir.VoidType(), [value.type for value in values])
            if name not in _libraries:
                library = context.codegen().create_library(name)
                module = library.create_ir_module(name)
                _define(ir.Function(module, signature, name), body, context, kinds, real)
                library.add_ir_module(module)
                library.finalize()
                _libraries[name] = library
            caller.call(cgutils.get_or_insert_function(caller.module, signature, name), values)
            return context.get_dummy_value()

        return types.void(*kinds), lower

    typing.__name__ = body.__name__
    typing.__signature__ = inspect.signature(body)  # type: ignore[attr-defined]
    return intrinsic(typing)


@intrinsic
def link_routines(_: Any) -> Any:
    """End each cached function with this, so that its machine code includes the routines.

    Numba compiles whatever a function links to once more with every caller on the way up. Linking
    only at the top saves a third of the compile time.
    """

    def lower(context: Any, *_: Any) -> Any:
        context.add_linking_libs(_libraries.values())
        return context.get_dummy_value()

    return types.void(), lower


def _define(
    function: ir.Function, body: Callable[..., None], context: Any, kinds: Any, real: Any
) -> None:
    builder = ir.IRBuilder(function.append_basic_block())
    lanes = REGISTERS.lanes(real.bitwidth // 8)

    def staged(kind: types.Type, value: ir.Value) -> Any:
        if isinstance(kind, types.Array):
            return Matrix(context, builder, kind, value, lanes)
        if isinstance(kind, types.BaseTuple):
            return [Register(builder, item) for item in cgutils.unpack_tuple(builder, value)]
        return Register(builder, value)

    body(Code(builder, context.get_value_type(real), lanes), *map(staged, kinds, function.args))
    builder.ret_void()
