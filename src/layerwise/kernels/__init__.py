"""The compiled engine.

The rest of layerwise uses `engine`, which does not import Numba until there is work for it.
Below it, `entries` and `passes` are Numba functions that arrange the work, `routines` do the
arithmetic on vector registers, and `simd` is the small language that routines are written in.
"""
