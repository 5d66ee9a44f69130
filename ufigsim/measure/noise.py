"""The rms and the correlation of the sky noise in a real image.

Undetected galaxies add to the plain rms, and a simulation draws them too, so they must not count as
noise. They are smooth, and a high-pass filter removes them. Noise from resampling or smoothing is
separable in x and y, so filtering along one axis leaves its correlation along the other untouched.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter, uniform_filter

from ufigsim.errors import DataError

BLOCKS = 4  # along each axis; their scatter gives the uncertainty
BLOCK_SIDE = 384
MAX_STEP = 8
MIN_PIXELS = 2000
MIN_RESPONSE = 8  # of the filter to the noise, out of 70 for white noise: less would favour rounding errors
SOURCE_SIGNIFICANCE = 4.5


class Noise(NamedTuple):
    sigma: float
    sigma_error: float
    correlation: tuple[float, ...]


def measure_noise(residual: np.ndarray) -> Noise:
    """From an image less its background, in units of about its rms, and NaN where masked."""
    starts = [np.linspace(0, side, min(max(side // 128, 1), BLOCKS), endpoint=False, dtype=int) for side in residual.shape]
    height, width = (min(side // len(at), BLOCK_SIDE) for side, at in zip(residual.shape, starts, strict=True))
    blocks = np.array([residual[y : y + height, x : x + width] for y in starts[0] for x in starts[1]])
    _blank_sources(blocks)
    variance = _mean_product(blocks, blocks)[0]
    for step in range(1, MAX_STEP + 1):
        along_x, along_y = _high_pass(blocks, step, 2), _high_pass(blocks, step, 1)
        if not _mean_product(along_x, along_x)[0] < MIN_RESPONSE * variance:
            break
    both = _high_pass(along_x, step, 1)
    if (pixels := np.count_nonzero(~np.isnan(both))) < MIN_PIXELS:
        raise DataError(f"only {pixels} pixels of blank sky to measure the noise on; give sky_sigma")
    # The filters scale the variance by f_x, by f_y, and by f_x f_y.
    (x_power, x_blocks), (y_power, y_blocks), (xy_power, xy_blocks) = (_mean_product(part, part) for part in (along_x, along_y, both))
    sigma = math.sqrt(x_power * y_power / xy_power)
    by_block = np.sqrt(x_blocks * y_blocks / xy_blocks)
    by_block = by_block[np.isfinite(by_block)]
    error = by_block.std(ddof=1) / math.sqrt(len(by_block)) if len(by_block) > 3 else 2 * sigma * step / math.sqrt(pixels)
    correlation = [
        (_mean_product(along_y[..., lag:], along_y[..., :-lag])[0] / y_power + _mean_product(along_x[:, lag:], along_x[:, :-lag])[0] / x_power) / 2
        for lag in range(1, 2 * step + 3)
    ]
    while correlation and not abs(correlation[-1]) > max(4 * step / math.sqrt(pixels), 0.004):
        correlation.pop()
    return Noise(sigma, float(error), tuple(round(value, 4) for value in correlation))


def _blank_sources(blocks: np.ndarray) -> None:
    """Blank what is plainly a source or a defect. The threshold is too high for noise to be clipped."""
    smoothed = uniform_filter(np.nan_to_num(blocks), (1, 5, 5))
    low, middle = np.percentile(smoothed[~np.isnan(blocks)][::7], [15.87, 50]) if np.isfinite(blocks).any() else (0, 0)
    source = (smoothed > middle + SOURCE_SIGNIFICANCE * (middle - low)) | (np.abs(blocks) > 6)
    blocks[maximum_filter(source, (1, 5, 5))] = np.nan


def _high_pass(blocks: np.ndarray, step: int, axis: int) -> np.ndarray:
    """The fourth difference of pixels `step` apart."""
    blocks = blocks.swapaxes(axis, 2)
    for _ in range(4):
        blocks = blocks[..., step:] - blocks[..., :-step]
    return blocks.swapaxes(axis, 2)


def _mean_product(first: np.ndarray, second: np.ndarray) -> tuple[float, np.ndarray]:
    """Over all blocks, and for each."""
    product = first * second
    valid = ~np.isnan(product)
    sums, counts = np.where(valid, product, 0).sum(axis=(1, 2), dtype=float), valid.sum(axis=(1, 2))
    return sums.sum() / max(counts.sum(), 1), np.where(counts > 100, sums / counts.clip(1), np.nan)
