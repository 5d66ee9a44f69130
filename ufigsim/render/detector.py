"""From the expected image to the recorded one: noise, saturation and PSF homogenisation."""

import math

import numpy as np

from ufigsim.errors import ConfigError
from ufigsim.kernels.jit import kernel
from ufigsim.kernels.memory import blank_canvas, work_array
from ufigsim.kernels.smoothing import gaussian_taps, smooth
from ufigsim.psf import smoothing_sigma
from ufigsim.render.normal import fill_normal
from ufigsim.settings.conditions import BandConditions

# With this many electrons of sky noise, a skewed Gaussian passes for Poisson counts plus sky noise.
MIN_SKY_ELECTRONS = 2.0
MAX_SMOOTHING_SIGMA = 100


class Detector:
    """One band's detector. It takes a canvas that reaches `margin` pixels beyond the tile on all sides."""

    def __init__(self, band: BandConditions, pixel_scale: float, shape: tuple[int, int]) -> None:
        self.band, self.shape = band, shape
        self.smoothing = smoothing_taps(smoothing_sigma(band, pixel_scale))
        self.correlation = correlation_taps(band.noise_correlation)
        self.margin = len(self.smoothing) // 2 + len(self.correlation) // 2
        self.canvas_shape = (shape[0] + 2 * self.margin, shape[1] + 2 * self.margin)

    def sky_rms(self) -> float:
        """The sky's rms in the final image."""
        both = np.convolve(self.smoothing, self.correlation)
        return float(self.band.sky_sigma * np.sum(both**2) / np.sum(self.correlation**2))

    def record(
        self, canvas: np.ndarray, rng: np.random.Generator | None, relative_noise: np.ndarray | None
    ) -> np.ndarray:
        """The final image, with noise if there is a generator for it. Overwrites the canvas."""
        rim = len(self.correlation) // 2
        level = np.float32(self.band.saturation)
        if rng is not None and rim:
            # A coadd's resampling mixes sky and source noise alike, and conserves their sums.
            noise = work_array(*canvas.shape)
            noise[:] = canvas
            self._add_noise(noise, rng, relative_noise, keep=0.0, level=np.float32(np.inf))
            expected = canvas[rim:-rim, rim : self.canvas_shape[1] - rim]
            canvas = smooth(noise, self.correlation, blank_canvas(*expected.shape))
            canvas[:, : expected.shape[1]] += expected
        elif rng is not None:
            self._add_noise(canvas, rng, relative_noise, 1.0, np.float32(np.inf) if self.band.bleeding else level)
        elif rim:
            expected = canvas[rim:-rim, rim : self.canvas_shape[1] - rim]
            canvas = blank_canvas(*expected.shape)
            canvas[:, : expected.shape[1]] = expected
        if self.band.bleeding:
            _bleed(canvas, level)
        elif math.isfinite(level) and (rng is None or rim):
            np.minimum(canvas, level, out=canvas)
        return smooth(canvas, self.smoothing, work_array(*self.shape))

    def _add_noise(
        self, canvas: np.ndarray, rng: np.random.Generator, relative: np.ndarray | None, keep: float, level: np.float32
    ) -> None:
        """Replace the expected image by `keep` times itself plus its noise, clipped at `level`."""
        gain, sigma = self.band.gain, self.band.sky_sigma / np.sum(self.correlation**2)
        if relative is None:
            relative = np.ones((1, canvas.shape[1]), np.float32)
        else:
            right = canvas.shape[1] - self.margin - self.shape[1]
            relative = np.pad(relative, ((self.margin, self.margin), (self.margin, right)), mode="edge")
        if gain and sigma * gain < MIN_SKY_ELECTRONS:
            for row, line in enumerate(canvas):
                local_gain = gain / relative[min(row, len(relative) - 1)].astype(float) ** 2
                counts = rng.poisson(np.clip(line * local_gain, 0, 1e18))
                line[:] = counts / local_gain - (1 - keep) * line
            gain, keep = 0.0, 1.0
        # Working in units of the noise keeps the squares of tiny pixel values within float32.
        unit = sigma or 1.0
        numbers = np.array([unit, sigma / unit, 1 / (gain * unit) if gain else 0, keep, level], np.float32)
        _add_noise(canvas, relative, numbers, int(rng.integers(2**63)), np.empty(canvas.shape[1], np.float32))


def smoothing_taps(sigma: float) -> np.ndarray:
    """Taps that add this much Gaussian blur."""
    if sigma > MAX_SMOOTHING_SIGMA:
        raise ConfigError(f"homogenize_to needs a blur of {sigma:.0f} pixels; the limit is {MAX_SMOOTHING_SIGMA}")
    if sigma < 0.55:  # a sampled Gaussian this narrow would fall short of its variance
        return np.array([sigma**2 / 2, 1 - sigma**2, sigma**2 / 2]) if sigma else np.ones(1)
    return gaussian_taps(sigma, math.ceil(4 * sigma - 0.5))


def correlation_taps(correlation: tuple[float, ...]) -> np.ndarray:
    """Taps of unit sum that give white noise this correlation at lags 1, 2, ...: the root of its spectrum."""
    if not any(correlation):
        return np.ones(1)
    lags = np.zeros(512)
    lags[0], lags[1 : len(correlation) + 1] = 1, 2 * np.array(correlation)
    spectrum = np.fft.rfft(lags).real
    if spectrum.min() < -0.02 * spectrum.max() or spectrum[0] < 0.05:
        raise ConfigError(f"no noise has the noise_correlation {list(correlation)}; give more lags or smaller values")
    half = np.fft.irfft(np.sqrt(spectrum.clip(0)))[:128]
    left_out = 2 * np.cumsum(half[::-1] ** 2)[::-1]
    radius = np.clip(np.count_nonzero(left_out > 1e-4) - 1, 1, len(correlation) + 3)
    taps = np.concatenate([half[radius:0:-1], half[: radius + 1]])
    return taps / taps.sum()


@kernel
def _add_noise(canvas: np.ndarray, relative: np.ndarray, numbers: np.ndarray, key: int, normal: np.ndarray) -> None:
    """Add noise with the mean, variance and skewness of Poisson counts plus a Gaussian sky (Cornish-Fisher).

    Where the depth varies, so does the exposure, and with it the size of one electron.
    """
    unit, sky, electron, keep, level = numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]
    zero, one, per_unit = np.float32(0), np.float32(1), np.float32(1) / unit
    for y in range(canvas.shape[0]):
        fill_normal(key, y * len(normal), normal)
        line, depth = canvas[y], relative[min(y, len(relative) - 1)]
        for x in range(len(line)):
            from_source = max(line[x], zero) * per_unit * electron
            variance = sky * sky + from_source + np.float32(1e-30)
            skew = depth[x] * from_source * electron / (np.float32(6) * variance)
            spread = math.sqrt(max(variance - np.float32(2) * skew * skew, zero))
            noise = depth[x] * (spread * normal[x] + skew * (normal[x] * normal[x] - one))
            line[x] = min(keep * line[x] + unit * noise, level)


@kernel
def _bleed(canvas: np.ndarray, level: np.float32) -> None:
    """Spill charge above `level` along the columns, half of it each way."""
    rows, columns = canvas.shape
    for y in range(rows):
        for x in range(columns):
            if canvas[y, x] > level:
                end, excess = y, 0.0
                while end < rows and canvas[end, x] > level:
                    excess += canvas[end, x] - level
                    canvas[end, x] = level
                    end += 1
                for row, step in ((y - 1, -1), (end, 1)):
                    spill = excess / 2
                    while spill > 0 and 0 <= row < rows:
                        room = max(level - canvas[row, x], 0)
                        canvas[row, x] = max(min(canvas[row, x] + spill, level), canvas[row, x])
                        spill, row = spill - room, row + step
