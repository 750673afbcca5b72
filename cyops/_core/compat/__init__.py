"""NumPy's own calls, on the kernels."""
