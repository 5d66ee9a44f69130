"""One-to-one matching of detections to true sources, by position and magnitude."""

import numpy as np
from scipy.spatial import KDTree

MAGNITUDE_SCALE = 0.5
FAINTEST_MATCH = 2.0  # magnitudes below the detection: a source with a sixth of its light
BRIGHTEST_MATCH = 2.0  # above it: brighter still, and the detection is a fragment


def match(detected: np.ndarray, radius: np.ndarray, true: np.ndarray) -> np.ndarray:
    """For each detection the row of its true source, or -1. Both arrays have the columns x, y, magnitude.

    Pairs within a detection's `radius` are taken in order of their distance in position and magnitude,
    so a blend goes to the source that gives it most of its light.
    """
    partner = np.full(len(detected), -1)
    usable = np.flatnonzero(np.isfinite(detected).all(axis=1))
    if not (len(usable) and len(true)):
        return partner
    tree = KDTree(true[:, :2], balanced_tree=False, compact_nodes=False)
    neighbours = tree.query_ball_point(detected[usable, :2], radius[usable], return_sorted=False)
    rows = np.repeat(usable, [len(found) for found in neighbours])
    sources = np.fromiter((source for found in neighbours for source in found), np.intp, len(rows))
    dx, dy, fainter = (true[sources] - detected[rows]).T
    cost = (dx**2 + dy**2) / (radius[rows] / 2) ** 2 + (fainter / MAGNITUDE_SCALE) ** 2
    order = np.argsort(cost, kind="stable")
    order = order[(fainter[order] < FAINTEST_MATCH) & (fainter[order] > -BRIGHTEST_MATCH)]
    rows, sources = rows[order], sources[order]
    while len(rows):
        # Pairs that are the first choice of both sides are settled; the rest try again.
        best = np.intersect1d(np.unique(rows, return_index=True)[1], np.unique(sources, return_index=True)[1])
        partner[rows[best]] = sources[best]
        left = (partner[rows] < 0) & ~np.isin(sources, sources[best])
        rows, sources = rows[left], sources[left]
    return partner
