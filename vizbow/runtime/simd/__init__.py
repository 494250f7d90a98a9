"""SIMD building blocks for the Numba kernels."""
