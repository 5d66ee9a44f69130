"""The rms and the correlation of the sky noise in a real image.

Undetected galaxies add to the plain rms, and a simulation draws them too, so they must not count as
noise. They are told from it by being smoother.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import least_squares

from ufigsim.errors import DataError
from ufigsim.kernels.smoothing import gaussian_taps

BLOCKS = 4  # along each axis; their scatter gives the uncertainty
BLOCK_SIDE = 512
MIN_PIXELS = 2000
SOURCE_SIGNIFICANCE = 4
SMOOTHED = 0.72  # correlation of neighbours above which an image counts as homogenised
LAGS = 6
PATCH = 49
TAPER_SIGMA = 5.5
MIN_PATCHES, MAX_PATCHES = 100, 6000
GALAXY_FALLOFF = 5  # of ln power per radian per pixel, for faint galaxies in well-sampled seeing
CONFUSION_ERROR = 0.02  # of the rms, per unit of the galaxies' variance over the noise's
MIN_NOISE_SHARE = 0.55  # of the plain rms
BRIGHT = 20  # times the rms; no taper keeps such a source out of the spectrum's tail
QUIET = 0.5  # share of the patches that is used
_WAVE_NUMBERS = 2 * np.pi * np.hypot(np.fft.fftfreq(PATCH)[:, None], np.fft.rfftfreq(PATCH))


class Noise(NamedTuple):
    sigma: float
    sigma_error: float
    correlation: tuple[float, ...]


def measure_noise(residual: np.ndarray) -> Noise:
    """From an image less its background, in units of about its rms, and NaN where masked."""
    starts = [
        np.linspace(0, side, min(max(side // 128, 1), BLOCKS), endpoint=False, dtype=int) for side in residual.shape
    ]
    height, width = (min(side // len(at), BLOCK_SIDE) for side, at in zip(residual.shape, starts, strict=True))
    blocks = np.array([residual[y : y + height, x : x + width] for y in starts[0] for x in starts[1]])
    noise = _by_high_pass(_without_sources(blocks))
    return _by_spectrum(blocks, noise) if noise.correlation and noise.correlation[0] > SMOOTHED else noise


def _by_high_pass(blocks: np.ndarray) -> Noise:
    """Second differences remove the galaxies.

    Noise from resampling is separable in x and y, so differences along one axis leave its correlation
    along the other untouched, and scale its variance by f_x, by f_y, or by f_x f_y.
    """
    along_x, along_y = np.diff(blocks, 2, axis=2), np.diff(blocks, 2, axis=1)
    both = np.diff(along_x, 2, axis=1)
    x_power, y_power, xy_power = (_mean_product(part, part) for part in (along_x, along_y, both))
    if (pixels := np.count_nonzero(~np.isnan(both))) < MIN_PIXELS or not xy_power[0] > 0:
        raise DataError(f"only {pixels} pixels of noisy, blank sky to measure the noise on; give sky_sigma")
    with np.errstate(invalid="ignore", divide="ignore"):
        sigma, *by_block = np.sqrt(x_power * y_power / xy_power)
    finite = np.array(by_block)[np.isfinite(by_block)]
    error = finite.std(ddof=1) / math.sqrt(len(finite)) if len(finite) > 3 else 2 * sigma / math.sqrt(pixels)
    correlation = [
        _mean_product(along_y[..., lag:], along_y[..., :-lag])[0] / y_power[0] / 2
        + _mean_product(along_x[:, lag:], along_x[:, :-lag])[0] / x_power[0] / 2
        for lag in range(1, LAGS + 1)
    ]
    # Rounding errors hide a smoothed image's correlation from the differences, but not from the pixels.
    plain = _mean_product(blocks[..., 1:], blocks[..., :-1])[0] / _mean_product(blocks, blocks)[0]
    if plain > (1 + SMOOTHED) / 2:
        correlation[0] = plain
    while correlation and not abs(correlation[-1]) > max(4 / math.sqrt(pixels), 0.01):
        correlation.pop()
    return Noise(float(sigma), float(error), tuple(round(float(value), 4) for value in correlation))


def _by_spectrum(blocks: np.ndarray, rough: Noise) -> Noise:
    """In a homogenised image the noise is nearly as smooth as the galaxies, and only a model separates them.

    The power spectrum is that of white noise and of galaxies, both times the smoothing Gaussian, plus a
    floor from the rounding of the pixel values.
    """
    width = (-4 * math.log(min(rough.correlation[0], 0.999))) ** -0.5
    stride = max(int(width / 1.4), 1)  # skipping pixels keeps the variance, and spreads the spectrum over more modes
    power = _quiet_spectra(blocks[:, ::stride, ::stride])
    sigma, tapered_width = _fit_spectrum(power, width / stride, stride)
    if sigma < MIN_NOISE_SHARE:
        raise DataError(
            "the image is so smoothed that its noise cannot be told from faint galaxies; "
            "give the unsmoothed psf and sky_sigma, and homogenize_to"
        )
    scatter = np.std([_fit_spectrum(part, width / stride, stride)[0] for part in np.array_split(power, 4)], ddof=1) / 2
    error = math.hypot(scatter, CONFUSION_ERROR * (1 - sigma**2) / sigma)
    # The taper's own Gaussian correlation multiplies the image's.
    rate = max((tapered_width**-2 - TAPER_SIGMA**-2) / (4 * stride**2), 1.5e-3)
    lags = np.arange(1, math.sqrt(7 / rate))[:64]
    return Noise(sigma, float(error), tuple(np.exp(-rate * lags**2).round(4).tolist()))


def _quiet_spectra(blocks: np.ndarray) -> np.ndarray:
    """Power spectra of the patches with the least power in the longest waves, which the fit does not use."""
    tops, lefts = (range(0, side - PATCH + 1, PATCH // 4) for side in blocks.shape[1:])
    patches = [block[y : y + PATCH, x : x + PATCH] for block in blocks for y in tops for x in lefts]
    patches = [patch for patch in patches if np.abs(patch).max() < BRIGHT]  # and not NaN
    if len(patches) < MIN_PATCHES:
        raise DataError("the image is smoothed, and too small to tell its noise from faint galaxies; give sky_sigma")
    taper = gaussian_taps(TAPER_SIGMA, PATCH // 2)
    taper = np.outer(taper, taper) / (taper @ taper)
    power = np.abs(np.fft.rfft2(np.array(patches[:: len(patches) // MAX_PATCHES + 1]) * taper)) ** 2
    loudness = power[:, _WAVE_NUMBERS < 0.25].sum(axis=1)
    return power[loudness <= np.quantile(loudness, QUIET)]


def _fit_spectrum(power: np.ndarray, width: float, stride: int) -> tuple[float, float]:
    """The noise's rms, and the width of the smoothing."""
    spectrum = np.log(power.mean(axis=0) + 1e-300)
    floor = np.median(spectrum[_WAVE_NUMBERS > 3.9])

    def misfit(parameters: np.ndarray, use: np.ndarray) -> np.ndarray:
        log_variance, log_width, galaxies = parameters
        k = _WAVE_NUMBERS[use]
        noise = log_variance + np.log(4 * np.pi) + 2 * log_width - (k * np.exp(log_width)) ** 2
        excess = np.log1p(galaxies * np.exp(-GALAXY_FALLOFF / stride * (k - 0.5)))
        return np.logaddexp(noise + excess, floor) - spectrum[use]

    for _ in range(2):
        # Longer waves are full of galaxies; in shorter ones, a kernel that is cut off leaves its Gaussian.
        use = (np.maximum(0.4, 1.5 / width) < _WAVE_NUMBERS) & (np.minimum(2.9, 3.8 / width) > _WAVE_NUMBERS)
        bounds = [-4, -1, 0], [3, 4, 4]
        log_variance, log_width, _ = least_squares(misfit, [0, math.log(width), 0.3], bounds=bounds, args=(use,)).x
        width = math.exp(log_width)
    return math.exp(log_variance / 2), width


def _without_sources(blocks: np.ndarray) -> np.ndarray:
    """Sources and defects become NaN. Judging by the smoothed image leaves the high-pass noise unbiased."""
    smoothed = gaussian_filter(np.nan_to_num(blocks), (0, 2, 2), truncate=3)
    low, middle = np.percentile(smoothed[~np.isnan(blocks)][::7], [15.87, 50]) if np.isfinite(blocks).any() else (0, 0)
    source = (smoothed > middle + SOURCE_SIGNIFICANCE * (middle - low)) | (np.abs(blocks) > 6)
    return np.where(source, np.nan, blocks - middle)


def _mean_product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Over all blocks, then for each."""
    product = first * second
    valid = ~np.isnan(product)
    sums, counts = np.where(valid, product, 0).sum(axis=(1, 2), dtype=float), valid.sum(axis=(1, 2))
    return np.append(sums.sum() / max(counts.sum(), 1), np.where(counts > 100, sums / counts.clip(1), np.nan))
