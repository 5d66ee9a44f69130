"""One-to-one matching of detections to true sources, by position and magnitude."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

MAGNITUDE_SCALE = 0.5
# Beyond this difference in magnitude, a source has under a sixth of a detection's light, or the
# detection is a mere fragment of it.
MAX_DIFFERENCE = 2.0


class Pairs(NamedTuple):
    """Detections and the true sources near them."""

    detection: np.ndarray
    source: np.ndarray
    distance: np.ndarray  # over the detection's search radius
    fainter: np.ndarray  # the source's magnitude less the detection's


def nearby_pairs(detected: np.ndarray, radius: np.ndarray, true: np.ndarray) -> Pairs:
    """Both arrays have the columns x, y and magnitude."""
    usable = np.flatnonzero(np.isfinite(detected).all(axis=1))
    tree = KDTree(true[:, :2], balanced_tree=False, compact_nodes=False)
    neighbours = tree.query_ball_point(detected[usable, :2], radius[usable], return_sorted=False)
    rows = np.repeat(usable, np.fromiter(map(len, neighbours), np.intp, len(usable)))
    sources = np.fromiter(itertools.chain.from_iterable(neighbours), np.intp, len(rows))
    dx, dy, fainter = (true[sources] - detected[rows]).T
    return Pairs(rows, sources, np.hypot(dx, dy) / radius[rows], fainter)


def match(pairs: Pairs, detections: int) -> np.ndarray:
    """For each detection the row of its true source, or -1.

    Pairs are taken in order of their distance in position and magnitude, so a blend goes to the source
    that gives it most of its light.
    """
    order = np.argsort((2 * pairs.distance) ** 2 + (pairs.fainter / MAGNITUDE_SCALE) ** 2, kind="stable")
    order = order[np.abs(pairs.fainter[order]) < MAX_DIFFERENCE]
    partner, rows, sources = np.full(detections, -1), pairs.detection[order], pairs.source[order]
    while len(rows):
        # Pairs that are the first choice of both sides are settled; the rest try again.
        best = np.intersect1d(np.unique(rows, return_index=True)[1], np.unique(sources, return_index=True)[1])
        partner[rows[best]] = sources[best]
        left = (partner[rows] < 0) & ~np.isin(sources, sources[best])
        rows, sources = rows[left], sources[left]
    return partner


def light_weighted(pairs: Pairs, values: np.ndarray, detections: int) -> np.ndarray:
    """For each detection, the mean of its sources' values, weighted by the light that they put under it."""
    value = values[pairs.source]
    light = 10 ** (-0.4 * pairs.fainter.clip(0)) * np.exp(-(pairs.distance**2)) * np.isfinite(value)
    with np.errstate(invalid="ignore"):
        return np.bincount(pairs.detection, light * np.nan_to_num(value), detections) / np.bincount(
            pairs.detection, light, detections
        )
