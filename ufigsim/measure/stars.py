"""Finding the stars of a real image: the tight locus of its most compact objects."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from ufigsim.errors import DataError
from ufigsim.measure.detection import CLEANED, Detections
from ufigsim.psf import tile_polynomials

MIN_STARS = 4
ENOUGH_STARS = 50
MAX_STARS = 100
PRECISIONS = (0.003, 0.006, 0.012, 0.024)  # of ln size
MAX_CANDIDATES = 600
MIN_SNR = 25
MIN_RADIUS = 0.7  # pixels; smaller objects are cosmic rays or hot pixels
LOCUS_WIDTH = 0.006  # least scatter of ln size allowed to stars, beyond their noise
SEED_WIDTH = 0.04
MAX_WIDTH = 0.03
WIDTH_PER_STAR = 0.0018


class Stamps(NamedTuple):
    """Cut-outs around objects, in units of the sky rms, and NaN where masked or on a neighbour."""

    pixels: np.ndarray  # (objects, side, side)
    x: np.ndarray  # centres on the tile
    y: np.ndarray

    def offsets(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's x and y from its object's centre."""
        steps = np.arange(self.pixels.shape[1]) - self.pixels.shape[1] // 2
        return steps - (self.x - np.rint(self.x))[:, None, None], steps[:, None] - (self.y - np.rint(self.y))[
            :, None, None
        ]

    def take(self, rows: np.ndarray) -> "Stamps":
        return Stamps(self.pixels[rows], self.x[rows], self.y[rows])


def cut_stamps(residual: np.ndarray, detections: Detections, rows: np.ndarray, half_side: int) -> Stamps:
    objects, steps = detections.objects[rows], np.arange(-half_side, half_side + 1)
    y, x = (np.rint(objects[axis]).astype(int)[:, None] + steps for axis in "yx")
    inside = ((y >= 0) & (y < residual.shape[0]))[:, :, None] & ((x >= 0) & (x < residual.shape[1]))[:, None, :]
    index = y.clip(0, residual.shape[0] - 1)[:, :, None], x.clip(0, residual.shape[1] - 1)[:, None, :]
    owner = detections.segmentation[index]
    neighbour = ((owner > 0) | (owner == CLEANED)) & (owner != rows[:, None, None] + 1)
    usable = inside & ~maximum_filter(neighbour, (1, 5, 5))
    return Stamps(np.where(usable, residual[index], np.nan).astype(float), objects["x"], objects["y"])


def recentred(stamps: Stamps, sigma: float) -> tuple[Stamps, np.ndarray, np.ndarray]:
    """Centres under a Gaussian window; and the logarithm of each object's windowed size, with its noise."""
    pixels, (dx, dy) = np.nan_to_num(stamps.pixels), stamps.offsets()
    shift = np.zeros((2, len(pixels), 1, 1))
    for _ in range(8):
        squared = (dx - shift[0]) ** 2 + (dy - shift[1]) ** 2
        window = np.exp(-squared / (2 * sigma**2))
        flux = (window * pixels).sum(axis=(1, 2), keepdims=True).clip(1e-9)
        moved = [(window * pixels * offset).sum(axis=(1, 2), keepdims=True) / flux for offset in (dx, dy)]
        shift = (2 * np.array(moved) - shift).clip(-2, 2)
    # For a Gaussian object, the window's width and its own add as inverse variances.
    moment = ((window * pixels * squared).sum(axis=(1, 2)) / flux[:, 0, 0] / (2 * sigma**2)).clip(0.02, 0.98)
    noise = math.sqrt(math.pi / 2) * sigma / flux[:, 0, 0] / (2 * moment * (1 - moment))
    # A stamp stays centred on its middle pixel, so a centre may not leave that pixel.
    x, y = (
        np.clip(at + by[:, 0, 0], np.rint(at) - 0.499, np.rint(at) + 0.499)
        for at, by in zip((stamps.x, stamps.y), shift, strict=True)
    )
    return Stamps(stamps.pixels, x, y), np.log(moment / (1 - moment)) / 2, noise / math.sqrt(2)


def find_stars(
    residual: np.ndarray,
    detections: Detections,
    snr: np.ndarray,
    radius: np.ndarray,
    clean: np.ndarray,
    noise_boost: float,
) -> np.ndarray:
    """Rows of the detections that are stars, brightest first. `noise_boost` allows for correlated noise."""
    rows = np.flatnonzero(clean & (snr > MIN_SNR * math.sqrt(noise_boost)) & (radius > MIN_RADIUS))
    if len(rows) < MIN_STARS:
        raise _too_few(f"only {len(rows)} objects are bright enough")
    compact = float(np.sort(radius[rows])[max(len(rows) // 30, 2)])
    rows = rows[radius[rows] < 1.6 * compact]
    rows = rows[np.argsort(-snr[rows])][:MAX_CANDIDATES]
    stamps = cut_stamps(residual, detections, rows, math.ceil(4 * compact))
    middle = slice(round(2.5 * compact), -round(2.5 * compact))
    whole = np.isfinite(stamps.pixels[:, middle, middle]).all(axis=(1, 2))
    rows, (stamps, size, noise) = rows[whole], recentred(stamps.take(whole), compact)
    terms, noise = tile_polynomials(stamps.x, stamps.y, residual.shape), noise * noise_boost
    members = np.zeros(len(rows), bool)
    for precision in PRECISIONS:  # fainter objects are ever more often compact galaxies
        if members.sum() < ENOUGH_STARS:
            more = _locus(size, noise, terms, noise < precision)
            if more.sum() > members.sum() and np.sum(more & members) >= 0.7 * members.sum():
                members = more
    if not members.any():
        raise _too_few("no stellar locus stands out from the compact galaxies")
    return rows[members][:MAX_STARS]


def undamaged(stamps: Stamps, radius: float, shape: tuple[int, ...], noise_boost: float) -> Stamps:
    """Without the stars that are off the locus in this band: the brightest may saturate in one band alone."""
    stamps, size, noise = recentred(stamps, radius)
    members = _locus(
        size, noise * noise_boost, tile_polynomials(stamps.x, stamps.y, shape), np.isfinite(size), contrast=0
    )
    return stamps.take(members) if members.any() else stamps


def _locus(
    size: np.ndarray, noise: np.ndarray, terms: np.ndarray, precise: np.ndarray, contrast: float = 1.5
) -> np.ndarray:
    """Start from the smallest clump of precise sizes, and follow it across the tile.

    Finds nothing unless the locus outnumbers the objects beside it by `contrast`.
    """
    nothing = np.zeros(len(size), bool)
    clumps = precise & (size >= size[:, None]) & (size < size[:, None] + SEED_WIDTH)
    counts = np.where(precise, clumps.sum(axis=1), 0)
    seeds = np.flatnonzero(counts >= max(MIN_STARS - 1, counts.max(initial=0) / 3))
    if not len(seeds):
        return nothing
    members, width = clumps[seeds[np.argmin(size[seeds])]], SEED_WIDTH / 2
    for _ in range(20):
        order = 0 if members.sum() < 12 else 2 if members.sum() < 30 else 5
        design = np.column_stack([np.ones(len(size)), terms[:, :order]])
        weight = members / np.hypot(noise, width)
        excess = size - design @ np.linalg.lstsq(design * weight[:, None], size * weight)[0]
        scatter = 1.48 * np.median(np.abs(excess[members])) * math.sqrt(members.sum() / (members.sum() - order - 1))
        width = math.sqrt(max(scatter**2 - np.median(noise[members]) ** 2, LOCUS_WIDTH**2))
        deviation = excess / np.hypot(noise, width)
        members = precise & (deviation > -3.5) & (deviation < 2.5)  # galaxies can only be larger
        if members.sum() < MIN_STARS:
            return nothing
    # Nothing is smaller than a star, except for the much smaller cosmic rays.
    beside = (precise & ~members & (np.abs(deviation) < 7.5)) | (
        (deviation < -3.5) & (excess > -0.3) & (noise < PRECISIONS[-1])
    )
    # A few galaxies can have like sizes by chance, so the fewer the members, the tighter they must lie.
    is_tight = np.median(np.hypot(noise[members], width)) < min(WIDTH_PER_STAR * members.sum(), MAX_WIDTH)
    return members if is_tight and members.sum() >= MIN_STARS + contrast * beside.sum() else nothing


def _too_few(cause: str) -> DataError:
    return DataError(f"too few stars to measure the PSF ({cause}; {MIN_STARS} are needed); give the psf of each band")
