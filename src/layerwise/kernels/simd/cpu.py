"""The vector registers of the CPU that Numba compiles for. All tile shapes follow from them."""

import platform
from typing import NamedTuple

from numba.core import codegen, config

from layerwise.kernels.records import TALLEST

X86 = platform.machine().lower() in {"x86_64", "amd64"}
ARM = platform.machine().lower() in {"aarch64", "arm64"}


class Registers(NamedTuple):
    number: int
    n_bytes: int

    def lanes(self, itemsize: int) -> int:
        return self.n_bytes // itemsize

    @property
    def tile_vectors(self) -> int:
        """The widest tile: the sums of the tallest, a row of operands and two more must fit."""
        return (self.number - 2) // (TALLEST + 1)

    @property
    def slow_masked_stores(self) -> bool:
        """Those of AVX take many cycles on AMD's chips; those of AVX-512 are as quick as any."""
        return X86 and self.n_bytes < 64


def registers_for(features: str) -> Registers:
    """Choose by LLVM's feature string, such as "+avx,+avx2,-avx512f"."""
    known = {"+avx512f": Registers(32, 64), "+avx2": Registers(16, 32), "+neon": Registers(32, 16)}
    present = features.split(",")
    return next((known[name] for name in known if name in present), Registers(16, 16))


_chosen = config.CPU_FEATURES  # type: ignore[attr-defined]
_features = codegen.get_host_cpu_features() if _chosen is None else _chosen
REGISTERS = registers_for(_features + ",+neon" * ARM)  # all have it, though LLVM may not say so
