"""n(z) curves as quantile functions, which stay valid distributions under regression adjustment."""

import numpy as np

# Finer in the tails, where one interval would otherwise span a wide range of redshift.
LEVELS = (1 - np.cos(np.linspace(0, np.pi, 65))) / 2


def to_quantiles(histograms: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Redshifts at LEVELS for each row. NaN for an empty one."""
    cumulative = np.cumsum(np.pad(histograms.astype(float), ((0, 0), (1, 0))), axis=1)
    levels = LEVELS.clip(1e-9, 1 - 1e-9)
    return np.array([np.interp(levels, row / row[-1], edges) if row[-1] > 0 else levels * np.nan for row in cumulative])


def to_histograms(quantiles: np.ndarray, means: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Histograms of unit sum, each stretched in redshift so as to have its mean."""
    centres, histograms = (edges[1:] + edges[:-1]) / 2, []
    for redshifts, mean in zip(np.sort(quantiles.clip(1e-4), axis=1), means, strict=True):
        for _ in range(6):
            cumulative = np.interp(edges, redshifts + 1e-9 * LEVELS, LEVELS)
            cumulative[-1] = 1
            histogram = np.diff(cumulative)
            redshifts = redshifts * mean / (histogram @ centres)
        histograms.append(histogram)
    return np.array(histograms)


def normalized(histograms: np.ndarray) -> np.ndarray:
    """To unit sum along the last axis; zero if empty."""
    return histograms / histograms.sum(axis=-1, keepdims=True, dtype=float).clip(1e-300)
