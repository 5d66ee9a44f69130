"""What all numba kernels share: compilation, vector arithmetic, separable smoothing."""
