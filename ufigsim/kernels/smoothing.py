"""Separable convolution: PSF homogenisation, noise correlation and the detection filter."""

import numpy as np

from ufigsim.kernels.jit import kernel
from ufigsim.kernels.lanes import WIDTH, load, store

FWHM_PER_SIGMA = float(np.sqrt(8 * np.log(2)))


def gaussian_taps(sigma: float, radius: int) -> np.ndarray:
    """A sampled Gaussian of unit sum."""
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return taps / taps.sum()


def smooth(canvas: np.ndarray, taps: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Fill `out` with a canvas convolved along both axes with symmetric taps, and return it.

    out[0, 0] is centred on canvas[radius, radius], so no pixel is short of neighbours.
    """
    if out.shape[0] + len(taps) - 1 > canvas.shape[0] or canvas.shape[1] % WIDTH:
        raise ValueError("the canvas has no margin for the taps")
    row = np.zeros(max(canvas.shape[1], out.shape[1] + len(taps)) + 2 * WIDTH, np.float32)
    _smooth(canvas, taps[len(taps) // 2 :].astype(np.float32), row, np.zeros_like(row), out)
    return out


@kernel
def _smooth(canvas: np.ndarray, taps: np.ndarray, row: np.ndarray, done: np.ndarray, out: np.ndarray) -> None:
    radius = len(taps) - 1
    for y in range(out.shape[0]):
        centre = y + radius
        for x in range(0, canvas.shape[1], WIDTH):
            value = taps[0] * load(canvas, (centre, x))
            for lag in range(1, radius + 1):
                value += taps[lag] * (load(canvas, (centre - lag, x)) + load(canvas, (centre + lag, x)))
            store(row, x, value)
        for x in range(0, out.shape[1], WIDTH):
            value = taps[0] * load(row, x + radius)
            for lag in range(1, radius + 1):
                value += taps[lag] * (load(row, x + radius - lag) + load(row, x + radius + lag))
            store(done, x, value)
        for x in range(out.shape[1]):
            out[y, x] = done[x]
