"""A value in a register, with Python's operators, so that formulas run on it unchanged."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

INT32, INT64 = ir.IntType(32), ir.IntType(64)


def element_of(kind: ir.Type) -> ir.Type:
    return kind.element if isinstance(kind, ir.VectorType) else kind


def shaped_like(kind: ir.Type, element: ir.Type) -> ir.Type:
    return ir.VectorType(element, kind.count) if isinstance(kind, ir.VectorType) else element


def _operator(on_ints: str, on_floats: str = "", *, swapped: bool = False) -> Callable[..., Any]:
    def apply(self: "Register", other: Any) -> "Register":
        operands = [value.ir for value in self.alike(other)][:: -1 if swapped else 1]
        if not self.is_float:
            return self.new(getattr(self.builder, on_ints)(*operands))
        # Fusing a multiply with an add is the only liberty taken: NaN and infinity keep working.
        return self.new(getattr(self.builder, on_floats)(*operands, flags=["contract"]))

    return apply


def _comparison(symbol: str) -> Callable[..., Any]:
    def apply(self: "Register", other: Any) -> "Register":
        compare = self.builder.fcmp_ordered if self.is_float else self.builder.icmp_signed
        return self.new(compare(symbol, *(value.ir for value in self.alike(other))))

    return apply


class Register:
    """A scalar or a vector, of integers or floats. A scalar that meets a vector is repeated."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.ir = builder, value

    __add__ = __radd__ = _operator("add", "fadd")
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __sub__, __rsub__ = _operator("sub", "fsub"), _operator("sub", "fsub", swapped=True)
    __truediv__, __rtruediv__ = _operator("", "fdiv"), _operator("", "fdiv", swapped=True)
    __floordiv__, __and__, __xor__ = _operator("sdiv"), _operator("and_"), _operator("xor")
    __mod__, __or__ = _operator("srem"), _operator("or_")
    __lshift__, __rshift__ = _operator("shl"), _operator("lshr")
    __lt__, __gt__, equals, differs = map(_comparison, ["<", ">", "==", "!="])

    def __neg__(self) -> "Register":
        return self.new((self.builder.fneg if self.is_float else self.builder.neg)(self.ir))

    def __bool__(self) -> bool:
        raise TypeError("A register has no value yet: use ops.where or code.when, not `if`.")

    @property
    def is_float(self) -> bool:
        return not isinstance(element_of(self.ir.type), ir.IntType)

    @property
    def is_vector(self) -> bool:
        return isinstance(self.ir.type, ir.VectorType)

    def new(self, value: ir.Value) -> "Register":
        return Register(self.builder, value)

    def alike(self, other: Any) -> tuple["Register", "Register"]:
        """Return both with one type. A Python number takes this value's precision."""
        if not isinstance(other, Register):
            return self, self.new(constant(self.ir.type, other))
        wider = other if other.is_vector else self
        return self.spread(wider.ir.type), other.spread(wider.ir.type)

    def spread(self, like: ir.Type) -> "Register":
        """Repeat a scalar in as many lanes as `like` has."""
        if self.is_vector or not isinstance(like, ir.VectorType):
            return self
        undefined = shaped_like(like, self.ir.type)(ir.Undefined)
        first = self.new(self.builder.insert_element(undefined, self.ir, INT32(0)))
        return first.shuffle(first, [0] * like.count)

    def shuffle(self, other: "Register", lanes: list[int]) -> "Register":
        """Pick lanes from this vector followed by the other."""
        picks = ir.VectorType(INT32, len(lanes))(lanes)
        return self.new(self.builder.shuffle_vector(self.ir, other.ir, picks))

    def total(self) -> "Register":
        """Add up a vector's lanes."""
        value, count = self, self.ir.type.count
        while (count := count // 2) > 0:
            halves = (value.shuffle(value, list(range(at, at + count))) for at in (0, count))
            value = next(halves) + next(halves)
        return self.new(self.builder.extract_element(value.ir, INT32(0)))

    def convert(self, instruction: str, element: ir.Type) -> "Register":
        """Apply an LLVM cast, such as "bitcast" or "sitofp", lane by lane."""
        cast = getattr(self.builder, instruction)
        return self.new(cast(self.ir, shaped_like(self.ir.type, element)))

    def intrinsic(self, name: str, *others: "Register") -> "Register":
        """Call an LLVM intrinsic whose operands and result all have this type."""
        kind = self.ir.type
        operands = [self.ir, *(other.spread(kind).ir for other in others)]
        return self.new(call(self.builder, f"llvm.{name}.{suffix(kind)}", kind, operands))


def constant(kind: ir.Type, number: float) -> ir.Constant:
    element = element_of(kind)
    scalar = element(number if isinstance(element, ir.IntType) else float(number))
    return kind([scalar] * kind.count) if isinstance(kind, ir.VectorType) else scalar


def suffix(kind: ir.Type) -> str:
    lanes = f"v{kind.count}" if isinstance(kind, ir.VectorType) else ""
    return lanes + element_of(kind).intrinsic_name


def call(builder: ir.IRBuilder, name: str, result: ir.Type, operands: list[ir.Value]) -> ir.Value:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)
