"""The expected image: every source as Gaussians, each drawn on the coarsest grid that resolves it.

Level L of a pyramid has cells of 2^L pixels. A Gaussian goes where its narrow axis spans between
about 1.5 and 3 cells, so a giant galaxy costs no more than a faint one. The levels are then folded
into the finest by B-spline interpolation, whose blur has been taken off each Gaussian beforehand.
"""

import math
from typing import NamedTuple

import numpy as np

from ufigsim.errors import WorkLimitError
from ufigsim.kernels.jit import helper, kernel
from ufigsim.kernels.lanes import WIDTH, Lanes, load, ramp, store
from ufigsim.kernels.memory import blank_canvas
from ufigsim.mixtures import mixture_table, nearest_row
from ufigsim.psf import PIXEL_VARIANCE, Mixture

LEVELS = 9
MIN_CELLS = 1.6  # sigma of a Gaussian, in cells, below which a grid is too coarse for it
MIN_SIGMA = 0.9  # pixels; narrower Gaussians are averaged over sub-pixels


class Sources(NamedTuple):
    """Sources in canvas pixels. Covariances have the columns xx, xy, yy."""

    x: np.ndarray
    y: np.ndarray
    flux: np.ndarray
    tolerance: np.ndarray  # share of the flux that one merger of Gaussians may misplace, or two stamps leave out
    sersic_n: np.ndarray
    covariance: np.ndarray  # of an ellipse of radius r50; zero for a star
    psf_covariance: np.ndarray  # multiplies the PSF's variances


def expected_image(
    sources: Sources, psf: Mixture, shape: tuple[int, int], faintest: float, work_limit: float
) -> np.ndarray:
    """A canvas with the light of all sources, each followed at least down to the pixel value `faintest`."""
    shapes = [shape]
    for _ in range(1, LEVELS):
        shapes.append((shapes[-1][0] // 2 + 3, shapes[-1][1] // 2 + 3))
    canvas = blank_canvas(*shape)
    # The coarse levels lie one below the other in a second canvas.
    tops = np.cumsum([0, 0] + [rows for rows, _ in shapes[1:]])
    coarse = blank_canvas(tops[-1], shapes[1][1] + WIDTH)
    layout = np.array([(top, *size) for top, size in zip(tops, shapes, strict=False)])
    gaussians = (
        nearest_row("sersic", sources.sersic_n),
        mixture_table("sersic")[1],
        np.array([[psf.weights, psf.variances]]),
    )
    table = np.column_stack(
        [sources.x, sources.y, sources.flux, sources.covariance, sources.psf_covariance, sources.tolerance]
    )
    budget = work_limit * max(shape[0] * shape[1], 1e6)
    if not _draw_sources(canvas, coarse, layout, table, *gaussians, float(faintest), float(budget)):
        raise WorkLimitError("too much light to draw", f"over {work_limit:g} per pixel (limits.render_work)")
    rows = np.zeros((2, canvas.shape[1] + 4 * WIDTH), np.float32)
    for level in range(LEVELS - 1, 0, -1):
        finer = coarse[tops[level - 1] : tops[level]] if level > 1 else canvas
        _add_upsampled(coarse[tops[level] : tops[level + 1]], finer, shapes[level - 1][1], rows[0])
    return canvas


@kernel
def _draw_sources(
    canvas: np.ndarray,
    coarse: np.ndarray,
    layout: np.ndarray,
    sources: np.ndarray,
    profile_rows: np.ndarray,
    profiles: np.ndarray,
    psf: np.ndarray,
    faintest: float,
    budget: float,
) -> bool:
    for source in range(len(sources)):
        x, y, flux = sources[source, 0], sources[source, 1], sources[source, 2]
        gxx, gxy, gyy = sources[source, 3], sources[source, 4], sources[source, 5]
        pxx, pxy, pyy = sources[source, 6], sources[source, 7], sources[source, 8]
        row, major = profile_rows[source], _eigenvalues(gxx, gxy, gyy)[1]
        tolerance, part = sources[source, 9], 0
        while part < psf.shape[2]:
            part, share, blur = _merge(psf, 0, part, 1.0, PIXEL_VARIANCE, tolerance)
            first = 0
            while first < profiles.shape[2] and profiles[row, 0, first] != 0:
                first, weight, size = _merge(
                    profiles, row, first, major, blur * (pxx + pyy) / 2, tolerance / abs(share)
                )
                weight *= share
                xx, xy, yy = size * gxx + blur * pxx, size * gxy + blur * pxy, size * gyy + blur * pyy
                peak = abs(weight * flux) / (2 * math.pi * math.sqrt((xx + 0.02) * (yy + 0.02) - xy * xy))
                depth = min(max(2 * abs(weight) / tolerance, peak / faintest), 1e7)
                if depth > 1:
                    reach = math.sqrt(2 * math.log(depth))
                    budget -= _draw_gaussian(canvas, coarse, layout, x, y, weight * flux, xx, xy, yy, reach)
        if budget < 0:
            return False
    return True


@helper
def _eigenvalues(xx: float, xy: float, yy: float) -> tuple[float, float]:
    half_gap = math.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    return (xx + yy) / 2 - half_gap, (xx + yy) / 2 + half_gap


@helper
def _merge(
    profiles: np.ndarray, row: int, first: int, major: float, blur: float, tolerance: float
) -> tuple[int, float, float]:
    """Join a profile's Gaussians from `first` on, for as long as the `blur` hides their difference.

    Returns the first one left over, and the weight and variance of the joined ones.
    """
    weight = profiles[row, 0, first]
    moment = weight * profiles[row, 1, first]
    second_moment = moment * profiles[row, 1, first]
    for following in range(first + 1, profiles.shape[2]):
        more, size = profiles[row, 0, following], profiles[row, 1, following]
        joint, joint_moment = weight + more, moment + more * size
        spread = (second_moment + more * size * size) * joint - joint_moment**2
        width = max(joint_moment * major + blur * joint, 0.0)
        if more == 0 or joint <= 0 or abs(spread) * joint * major**2 > tolerance * width**2:
            return following, weight, moment / weight
        weight, moment, second_moment = joint, joint_moment, second_moment + more * size * size
    return profiles.shape[2], weight, moment / weight


@helper
def _draw_gaussian(
    canvas: np.ndarray,
    coarse: np.ndarray,
    layout: np.ndarray,
    x: float,
    y: float,
    flux: float,
    xx: float,
    xy: float,
    yy: float,
    reach: float,
) -> int:
    """Add one Gaussian, convolved with the pixel, to its level. Returns the number of evaluations."""
    narrowest = _eigenvalues(xx, xy, yy)[0] + PIXEL_VARIANCE
    level, added, parts = 0, PIXEL_VARIANCE, 1
    while level + 1 < LEVELS and narrowest >= 4 * MIN_CELLS**2:
        # One level up, cells are twice as large, and interpolation will add a variance of one old cell.
        x, y, flux, level = x / 2 + 1, y / 2 + 1, flux / 4, level + 1
        xx, xy, yy, added, narrowest = xx / 4, xy / 4, yy / 4, (added - 1) / 4, narrowest / 4
    if narrowest < MIN_SIGMA**2:
        parts = min(math.ceil(MIN_SIGMA / math.sqrt(max(narrowest - PIXEL_VARIANCE, 1e-4))), 8)
        added, flux = added / parts**2, flux / parts**2
    bounds = (layout[level, 0], layout[level, 1], layout[level, 2])
    work = 0
    for i in range(parts):
        for j in range(parts):
            at_x, at_y = x + (i + 0.5) / parts - 0.5, y + (j + 0.5) / parts - 0.5
            work += _stamp(coarse if level else canvas, bounds, at_x, at_y, flux, xx + added, xy, yy + added, reach)
    return work


@helper
def _stamp(
    grid: np.ndarray,
    bounds: tuple[int, int, int],
    x: float,
    y: float,
    flux: float,
    xx: float,
    xy: float,
    yy: float,
    reach: float,
) -> int:
    """Add a Gaussian out to `reach` sigma, as a parallelogram that leans with it."""
    top, rows, columns = bounds
    lean, across = xy / yy, xx - xy * xy / yy
    half_height, half_width = reach * math.sqrt(yy), reach * math.sqrt(across)
    if x + reach * math.sqrt(xx) < 0 or x - reach * math.sqrt(xx) > columns:
        return 0
    padded = (columns + WIDTH - 1) // WIDTH * WIDTH
    span = min((int(min(2 * half_width, padded)) + WIDTH) // WIDTH * WIDTH, padded)
    peak = flux / (2 * math.pi * math.sqrt(across * yy))
    first, last = (math.ceil(min(max(y - half_height, 0), rows)), math.floor(max(min(y + half_height, rows - 1), -1)))
    x_rate, y_rate = 0.5 / across, 0.5 / yy
    for row in range(first, last + 1):
        centre = x + lean * (row - y)
        left = int(min(max(centre - span / 2 + 1, 0), padded - span))
        along = (row - y) ** 2 * y_rate
        for column in range(left, left + span, WIDTH):
            offset = ramp(column - centre)
            light = peak * _decay(offset * offset * x_rate + along)
            store(grid, (top + row, column), load(grid, (top + row, column)) + light)
    return span * max(last + 1 - first, 0)


@helper
def _decay(exponent: Lanes) -> Lanes:
    """exp(-exponent) to 1e-5 of its peak, as a cubic for exp(-exponent / 32) squared five times."""
    small = min(exponent * (1 / 32), 1.0)  # the cap keeps the result clear of slow subnormal numbers
    value = 1.0 + small * (small * (0.5 - small * (1 / 6)) - 1.0)
    for _ in range(5):
        value *= value
    return value


@kernel
def _add_upsampled(coarse: np.ndarray, fine: np.ndarray, columns: int, row: np.ndarray) -> None:
    """Add a level to the next finer one by cubic B-spline subdivision. Cell j lies on fine cell 2j - 2."""
    pairs = (columns + 1) // 2
    eighth, half, six = np.float32(1 / 8), np.float32(1 / 2), np.float32(6)
    for y in range(fine.shape[0]):
        above, middle, below = (0.0, 1 / 2, 1 / 2) if y % 2 else (1 / 8, 6 / 8, 1 / 8)
        for x in range(0, pairs + 2, WIDTH):
            value = above * load(coarse, (y // 2, x)) + middle * load(coarse, (y // 2 + 1, x))
            store(row, x, value + below * load(coarse, (y // 2 + 2, x)))
        line = fine[y]
        for j in range(pairs):
            line[2 * j] += (row[j] + six * row[j + 1] + row[j + 2]) * eighth
            line[2 * j + 1] += (row[j + 1] + row[j + 2]) * half
