"""The formulas' operations on vector registers, accurate to a few units in the last place."""

from collections.abc import Sequence
from math import factorial, log, sqrt
from typing import Any, NamedTuple

from llvmlite import ir

from layerwise.kernels.simd.values import INT32, INT64, Register, constant, element_of, shaped_like

# ln 2 in two parts. The first has so few bits that multiplying it by an exponent is exact.
LN2_HIGH, LN2_LOW = 0.693359375, -2.1219444005469058e-4


class Format(NamedTuple):
    bits: ir.Type
    mantissa: int
    bias: int
    exp_limit: int
    exp_terms: int
    log_terms: int


FORMATS = {
    "float": Format(INT32, 23, 127, 87, 7, 5),
    "double": Format(INT64, 52, 1023, 708, 13, 11),
}


class RegisterOps:
    def exp(self, x: Register) -> Register:
        power, r, series = _split_exp(x)
        return power * (series * r + 1)

    def log(self, x: Register) -> Register:
        """With x = 2ⁿ m and m near 1, log(x) = n ln 2 + 2 artanh((m − 1) / (m + 1))."""
        real, form = _format(x)
        exponent = ((x * sqrt(2)).convert("bitcast", form.bits) >> form.mantissa) - form.bias
        m = (x.convert("bitcast", form.bits) - (exponent << form.mantissa)).convert("bitcast", real)
        s = (m - 1) / (m + 1)
        series = s * _polynomial(s * s, [2 / (2 * k + 1) for k in range(form.log_terms)])
        return exponent.convert("sitofp", real) * log(2) + series + 0 * x  # 0 * x keeps a NaN

    def tanh(self, x: Register) -> Register:
        power, r, series = _split_exp(2 * x)
        rise = power * r * series + (power - 1)  # exp(2x) − 1, with no digits lost near zero
        return rise / (rise + 2)

    def sqrt(self, x: Register) -> Register:
        return x.intrinsic("sqrt")

    def abs(self, x: Register) -> Register:
        return x.intrinsic("fabs")

    def clip(self, x: Register, low: Any, high: Any) -> Register:
        x = self.where(x < low, low, x)
        return self.where(x > high, high, x)

    def where(self, condition: Register, if_true: Any, if_false: Any) -> Register:
        known = if_true if isinstance(if_true, Register) else if_false
        kind = shaped_like(condition.ir.type, element_of(known.ir.type))
        branches = [
            value.spread(kind).ir if isinstance(value, Register) else constant(kind, value)
            for value in (if_true, if_false)
        ]
        return condition.new(condition.builder.select(condition.ir, *branches))


def _split_exp(x: Register) -> tuple[Register, Register, Register]:
    """Return 2ⁿ, r and (exp(r) − 1) / r, where x = n ln 2 + r and r suits a short series."""
    real, form = _format(x)
    x = ops.clip(x, -form.exp_limit, form.exp_limit)
    # Adding this rounds to a whole number, and leaves its biased exponent in the low bits.
    rounder = 1.5 * 2**form.mantissa + form.bias
    rounded = x * (1 / log(2)) + rounder
    n = rounded - rounder
    r = x - n * LN2_HIGH - n * LN2_LOW
    power = (rounded.convert("bitcast", form.bits) << form.mantissa).convert("bitcast", real)
    return power, r, _polynomial(r, [1 / factorial(k) for k in range(1, form.exp_terms)])


def _format(x: Register) -> tuple[ir.Type, Format]:
    real = element_of(x.ir.type)
    return real, FORMATS[str(real)]


def _polynomial(x: Register, coefficients: Sequence[float]) -> Register:
    total: Any = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


ops = RegisterOps()
