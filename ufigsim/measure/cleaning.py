"""SExtractor's CLEAN: drop detections that only the wings of a brighter neighbour lift over the threshold.

sep's own version tests all pairs, and would need the islands in their true places.
"""

import math

import numpy as np

from ufigsim.kernels.jit import helper, kernel
from ufigsim.measure.islands import Islands
from ufigsim.settings.extraction import Extraction

ZONE = 10  # neighbours lie within this many times the sum of their major axes


def cleaning_rows(objects: np.ndarray, owners: np.ndarray, islands: Islands, settings: Extraction) -> np.ndarray:
    """For each object, the row at which a scan down the image would find it spurious; infinite if never.

    `owners` gives the object of each detected pixel.
    """
    rows = np.full(len(objects), np.inf)
    if not (settings.clean and len(objects)):
        return rows
    threshold = settings.threshold
    brightest = np.zeros((len(objects), settings.min_area), np.float32)
    peak, upper_area = np.zeros(len(objects), np.float32), np.zeros(len(objects))
    _profile(
        owners, islands.filtered, islands.unfiltered, objects["npix"].copy(), threshold, brightest, peak, upper_area
    )
    # How much light could be taken away before the object fell below the minimum area.
    margin = (brightest[:, -1] - threshold).clip(0)
    # The wings are a Moffat profile through the detection isophote, whose height comes from a Gaussian.
    unit_area = np.pi * objects["a"] * objects["b"]
    steepness = -np.log(np.minimum(2 * threshold / (threshold + peak.clip(0)), 0.99))
    widening = np.minimum(upper_area.clip(1) / (2 * unit_area * steepness), 1)
    height = objects["flux"] / (2 * unit_area * widening)
    falloff = ((height / threshold) ** (1 / settings.clean) - 1) * unit_area / objects["npix"]
    order = np.argsort(objects["y"], kind="stable")
    shape = [objects[name] for name in ("x", "y", "a", "flux", "cxx", "cyy", "cxy")]
    table = np.column_stack([*shape, height, falloff, margin, islands.boxes[objects["island"], 3]])[order]
    eaten = rows.copy()
    _eat(table, np.argsort(-table[:, 3], kind="stable"), float(settings.clean), eaten)
    rows[order] = eaten
    return rows


@kernel
def _profile(
    owners: np.ndarray,
    filtered: np.ndarray,
    unfiltered: np.ndarray,
    area: np.ndarray,
    threshold: float,
    brightest: np.ndarray,
    peak: np.ndarray,
    ring_area: np.ndarray,
) -> None:
    """Each object's brightest filtered values, its peak, and its area between the threshold and halfway up."""
    last = brightest.shape[1] - 1
    seen = np.zeros(len(peak), np.int64)
    for pixel, owner in enumerate(owners):
        if owner >= 0:
            peak[owner] = max(peak[owner], unfiltered[pixel])
            seen[owner] += 1
            # SExtractor and sep rank loosely, which decides the fate of the smallest detections. An object
            # of the minimum area is judged by its first pixel. In a larger one, the next pixel is
            # overlooked, and those after it cannot displace the upper half of the first ones.
            if area[owner] == last + 1:
                brightest[owner, last] = brightest[owner, last] or filtered[pixel]
            elif seen[owner] != last + 2 and filtered[pixel] > brightest[owner, last]:
                place, first = last, 0 if seen[owner] <= last + 1 else (last + 1) // 2
                while place > first and filtered[pixel] > brightest[owner, place - 1]:
                    brightest[owner, place] = brightest[owner, place - 1]
                    place -= 1
                brightest[owner, place] = filtered[pixel]
    for pixel, owner in enumerate(owners):
        if owner >= 0:
            ring_area[owner] += threshold < unfiltered[pixel] <= (threshold + peak[owner]) / 2


@kernel
def _eat(table: np.ndarray, by_flux: np.ndarray, beta: float, eaten: np.ndarray) -> None:
    """Brightest first, test each object against its neighbours. The table is sorted by y."""
    for one in by_flux:
        # A pair is within reach of its larger member, which is the one that finds it.
        reach = 2 * ZONE * table[one, 2]
        for step in (-1, 1):
            other = one + step
            while 0 <= other < len(table) and abs(table[other, 1] - table[one, 1]) < reach:
                if abs(table[other, 0] - table[one, 0]) < reach:
                    bright, faint = (one, other) if table[one, 3] > table[other, 3] else (other, one)
                    both_seen = max(table[bright, 10], table[faint, 10])
                    if both_seen <= eaten[bright] and _outshines(table, bright, faint, beta):
                        eaten[faint] = min(eaten[faint], both_seen)
                other += step


@helper
def _outshines(table: np.ndarray, bright: int, faint: int, beta: float) -> bool:
    dx, dy = table[bright, 0] - table[faint, 0], table[bright, 1] - table[faint, 1]
    if dx * dx + dy * dy >= (ZONE * (table[bright, 2] + table[faint, 2])) ** 2:
        return False
    radius_squared = table[bright, 4] * dx * dx + table[bright, 5] * dy * dy + table[bright, 6] * dx * dy
    dimming = 1 + table[bright, 8] * radius_squared
    return dimming > 1 and table[bright, 7] * math.pow(dimming, -beta) > table[faint, 9]
