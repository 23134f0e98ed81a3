"""The compiled engine.

The rest of layerwise uses `stepper` and `predictor`, which import Numba only when there is work.
Below them, `entries`, `passes` and `learning` are Numba functions that arrange the work, `routines`
do the arithmetic on vector registers, and `simd` is the small language that they are written in.
"""
