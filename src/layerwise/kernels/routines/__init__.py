"""The engine's arithmetic, on vector registers. Numba functions call these like any other."""
