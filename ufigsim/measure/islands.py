"""The connected regions of the filtered image that lie above the threshold."""

from typing import NamedTuple

import numpy as np

from ufigsim.errors import WorkLimitError
from ufigsim.kernels.jit import helper, kernel
from ufigsim.kernels.lanes import WIDTH, count, load
from ufigsim.kernels.memory import blank_canvas
from ufigsim.kernels.smoothing import FWHM_PER_SIGMA, gaussian_taps, smooth
from ufigsim.measure.background import Background, subtract_rows
from ufigsim.settings.extraction import Extraction

STRIP_PIXELS = 120_000  # small enough for a strip and its filtered copy to stay in the CPU's cache


class Islands(NamedTuple):
    """Detected pixels as runs along x, in scan order. Values are in units of the local sky rms."""

    runs: np.ndarray  # (runs, 4): y, first x, last x + 1, local maxima
    island: np.ndarray  # of each run
    filtered: np.ndarray  # of each pixel of the runs, in order
    unfiltered: np.ndarray
    boxes: np.ndarray  # (islands, 4): first and last x, first and last y
    area: np.ndarray
    peaks: np.ndarray


def find_islands(
    image: np.ndarray,
    background: Background,
    relative_noise: np.ndarray | None,
    settings: Extraction,
    max_fraction: float,
) -> Islands:
    rows, columns = image.shape
    # SExtractor's Gaussian filters are averaged over each pixel.
    taps = gaussian_taps(np.sqrt((settings.filter_fwhm / FWHM_PER_SIGMA) ** 2 + 0.09), settings.filter_radius)
    rim = settings.filter_radius + 1  # one more, to tell local maxima
    height = max(STRIP_PIXELS // columns, 8 * rim)
    residual = blank_canvas(height + 2 * rim, columns + 2 * rim + WIDTH)
    filtered = blank_canvas(height + 2, columns + 2 + WIDTH)
    runs, pixels = (np.empty((height * (columns + 1) // 2, 4), np.int32), np.empty((2, height * columns), np.float32))
    found_runs, found_pixels, detected = [], [], 0
    for top in range(0, rows, height):
        subtract_rows(image, background, top - rim, rim, residual)
        if relative_noise is not None:
            noise = relative_noise[max(top - rim, 0) : top + height + rim]
            residual[max(rim - top, 0) :][: len(noise), rim : rim + columns] /= noise
        smooth(residual, taps, filtered)
        lines = min(height, rows - top)
        filtered[:, 0] = filtered[:, columns + 1 :] = filtered[rows - top + 1 :] = filtered[: top == 0] = 0
        new_runs, new_pixels = _scan(filtered, residual, rim, top, lines, np.float32(settings.threshold), runs, pixels)
        found_runs.append(runs[:new_runs].copy())
        found_pixels.append(pixels[:, :new_pixels].copy())
        detected += new_pixels
        if detected > max_fraction * image.size:
            raise WorkLimitError("sky full of light", f"over {max_fraction:.0%} of the pixels are detected")
    runs, pixels = np.concatenate(found_runs), np.concatenate(found_pixels, axis=1)
    island, summary = np.empty(len(runs), np.int64), np.empty((len(runs), 6), np.int64)
    summary = summary[: _connect(runs, island, summary)]
    return Islands(runs, island, pixels[0], pixels[1], summary[:, :4].copy(), *summary[:, 4:].T.copy())


@kernel
def _scan(
    filtered: np.ndarray,
    residual: np.ndarray,
    rim: int,
    top: int,
    lines: int,
    threshold: np.float32,
    runs: np.ndarray,
    pixels: np.ndarray,
) -> tuple[int, int]:
    """List a strip's runs and their pixels, and return how many there are. `filtered` has a rim of zeros."""
    run, pixel = 0, 0
    for y in range(1, lines + 1):
        x = 1
        while x + WIDTH <= filtered.shape[1]:
            if not count(load(filtered, (y, x)) > threshold):
                x += WIDTH
                continue
            while not filtered[y, x] > threshold:
                x += 1
            first, peaks = x, 0
            while filtered[y, x] > threshold:
                value = filtered[y, x]
                if value > filtered[y, x - 1] and value >= filtered[y, x + 1]:
                    above = max(filtered[y - 1, x - 1], filtered[y - 1, x], filtered[y - 1, x + 1])
                    below = max(filtered[y + 1, x - 1], filtered[y + 1, x], filtered[y + 1, x + 1])
                    peaks += value > above and value >= below
                pixels[0, pixel], pixels[1, pixel] = value, residual[y - 1 + rim, x - 1 + rim]
                x, pixel = x + 1, pixel + 1
            runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3] = top + y - 1, first - 1, x - 1, peaks
            run += 1
    return run, pixel


@kernel
def _connect(runs: np.ndarray, island: np.ndarray, summary: np.ndarray) -> int:
    """Number the islands, joining runs that touch even at a corner; sum up each; return their number."""
    above = 0
    for run in range(len(runs)):
        island[run] = run
        y, first, end = runs[run, 0], runs[run, 1], runs[run, 2]
        while runs[above, 0] < y - 1 or (runs[above, 0] == y - 1 and runs[above, 2] < first):
            above += 1
        other = above
        while runs[other, 0] == y - 1 and runs[other, 1] <= end:
            one, two = _root(island, other), _root(island, run)
            island[max(one, two)] = min(one, two)
            other += 1
    islands = 0
    for run in range(len(runs)):  # a parent comes before its children, and so already has its number
        y, first, last = runs[run, 0], runs[run, 1], runs[run, 2] - 1
        if island[run] == run:
            island[run], row = islands, summary[islands]
            row[0], row[1], row[2], row[4], row[5] = first, last, y, 0, 0
            islands += 1
        else:
            island[run] = island[island[run]]
        row = summary[island[run]]
        row[0], row[1], row[3] = min(row[0], first), max(row[1], last), y
        row[4], row[5] = row[4] + last + 1 - first, row[5] + runs[run, 3]
    return islands


@helper
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
