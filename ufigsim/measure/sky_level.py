"""The level of the sky among pixels that also hold sources, as SExtractor estimates it."""

import math

import numpy as np

from ufigsim.kernels.jit import helper
from ufigsim.kernels.lanes import WIDTH, count, load, total, where, zeros


@helper
def clipped_mode(values: np.ndarray, size: int, fewest: int) -> tuple[float, float]:
    """Mode and rms of `values[:size]`, a whole number of vectors. NaN if under `fewest` are not NaN.

    One clip at 2 sigma sets a range of 5 sigma. Within it, values are clipped at 3 sigma about their
    median until nothing changes. The mode is 2.5 median - 1.5 mean, or the median in a crowded field.
    """
    number, _, mean, sigma = _moments(values, size, -3e38, 3e38, 0.0)
    if number < max(fewest, 1):
        return math.nan, math.nan
    if sigma < 0.01 * abs(mean):  # float32 cannot hold so small a variance about zero
        number, _, mean, sigma = _moments(values, size, -3e38, 3e38, mean)
    number, _, mean, sigma = _moments(values, size, mean - 2 * sigma, mean + 2 * sigma, mean)
    lowest, highest = mean - 5 * sigma, mean + 5 * sigma
    low, high, median = lowest, highest, mean
    for _ in range(100):
        previous = sigma
        number, below, mean, sigma = _moments(values, size, low, high, mean)
        if not sigma > 0:
            return mean, 0.0
        settled = abs(sigma - previous) <= 1e-4 * sigma
        slack = 0.5 if settled else 0.005 * number  # only the last median need be exact
        median = _ranked(values, size, below + number / 2, slack, median, low, high, 2.5 * sigma / number)
        if settled:
            break
        low, high = max(median - 3 * sigma, lowest), min(median + 3 * sigma, highest)
    return (2.5 * median - 1.5 * mean if abs(mean - median) < 0.3 * sigma else median), sigma


@helper
def _moments(values: np.ndarray, size: int, low: float, high: float, near: float) -> tuple[int, int, float, float]:
    """How many values are within a range and below it, and the mean and rms of those within."""
    number, below, first, second = zeros(), zeros(), zeros(), zeros()
    for start in range(0, size, WIDTH):
        value = load(values, start)
        within = (value >= low) & (value <= high)
        offset = where(within, value - near, 0.0)
        number, below = where(within, number + 1.0, number), where(value < low, below + 1.0, below)
        first, second = first + offset, second + offset * offset
    found = int(total(number))
    shift = total(first) / max(found, 1)
    return (found, int(total(below)), near + shift, math.sqrt(max(total(second) / max(found, 1) - shift * shift, 0.0)))


@helper
def _ranked(
    values: np.ndarray, size: int, rank: float, slack: float, guess: float, low: float, high: float, gap: float
) -> float:
    """The value of this rank, give or take `slack`, by secant steps on counts, which vectorise as sorting does not.

    `gap` is the expected distance between neighbouring values.
    """
    previous, previous_below = guess, -1
    for _ in range(20):
        below = 0
        for start in range(0, size, WIDTH):
            below += count(load(values, start) < guess)
        low, high = (guess, high) if below < rank else (low, guess)
        if previous_below >= 0:
            gap = abs((guess - previous) / (below - previous_below)) if below != previous_below else 2 * gap
        previous, previous_below = guess, below
        guess += (rank - below) * gap
        if abs(rank - below) <= slack:
            return min(max(guess, low), high)
        if not low < guess < high:
            guess = (low + high) / 2
    return guess
