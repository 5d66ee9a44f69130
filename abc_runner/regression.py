"""Regression adjustment (Beaumont et al. 2002) with kernel ridge regression.

A draw's quantities are moved to where they would lie had its summaries been the data's: the prediction
at the data, plus the draw's own residual. Residuals are those of a fit that leaves the draw out. They
are true errors of prediction, so widths do not shrink with the number of features.
"""

from collections.abc import Callable

import numpy as np

PENALTIES = np.geomspace(1e-3, 1e3, 19)
CURVATURES = (0.0, 1.0, 10.0)  # weights of the Gaussian kernel beside the linear one
MAX_DRAWS = 2500  # the cost is cubic
ACCEPTED = 0.7  # the share of draws, nearest to the data, whose residuals are used


def standardizer(features: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A map to unit variance that drops constant features and tames wild values."""
    mean, std = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    varying = std > 1e-7 * (np.abs(mean) + 1e-3)
    return lambda values: 4 * np.arcsinh((values[..., varying] - mean[varying]) / std[varying] / 4)


def nearest(features: np.ndarray, observed: np.ndarray, count: int) -> np.ndarray:
    """Rows of the draws nearest to the data, in their own order."""
    standardize = standardizer(features[:: len(features) // 20_000 + 1])
    blocks = np.array_split(features, len(features) // 20_000 + 1)
    distance = np.concatenate([np.linalg.norm(standardize(block) - standardize(observed), axis=1) for block in blocks])
    return np.sort(np.argsort(distance, kind="stable")[:count])


class Adjustment:
    """Fits every column of `targets`. Columns with one `leader` share its penalty, and so stay consistent."""

    def __init__(self, features: np.ndarray, targets: np.ndarray, leaders: np.ndarray | None = None) -> None:
        self.standardize = standardizer(features)
        self.inputs = self.standardize(features)
        self.mean = targets.mean(axis=0)
        centred = targets - self.mean
        leaders = np.arange(targets.shape[1]) if leaders is None else leaders
        led, choice_of = np.unique(leaders, return_inverse=True)
        least, best = np.full(len(led), np.inf), np.zeros((len(led), 2), int)
        self.spectra = []
        for number, curvature in enumerate(CURVATURES):
            values, vectors = np.linalg.eigh(self._kernel(self.inputs, curvature))
            self.spectra.append((values.clip(0), vectors, vectors**2))
            rotated = vectors.T @ centred[:, led]
            for step in range(len(PENALTIES)):
                weights, precision = self._solve(number, step, rotated)
                error = np.mean((weights / precision[:, None]) ** 2, axis=0)
                best[error < least], least = (number, step), np.minimum(error, least)
        # For each choice of kernel and penalty: its columns, their weights, and each draw's precision.
        self.fits = []
        for number, step in np.unique(best, axis=0):
            columns = np.flatnonzero((best[choice_of] == (number, step)).all(axis=1))
            self.fits.append(
                (number, step, columns, *self._solve(number, step, self.spectra[number][1].T @ centred[:, columns]))
            )

    def draws(self, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Equal-weight posterior draws of the targets, and the rows from which they come."""
        point = self.standardize(observed)[None]
        rows = np.sort(
            np.argsort(np.linalg.norm(self.inputs - point, axis=1))[: max(round(ACCEPTED * len(self.inputs)), 2)]
        )
        adjusted = np.empty((len(rows), len(self.mean)))
        for number, step, columns, weights, precision in self.fits:
            values, vectors, _ = self.spectra[number]
            similarity = self._kernel(point, CURVATURES[number])[0]
            itself = 1 + np.mean(point**2) + CURVATURES[number]
            # The variance of a prediction grows away from the draws; residuals are scaled to that at the data.
            variance = itself + PENALTIES[step] - np.sum((similarity @ vectors) ** 2 / (values + PENALTIES[step]))
            residuals = weights[rows] * np.sqrt(variance / precision[rows])[:, None]
            adjusted[:, columns] = self.mean[columns] + similarity @ weights + residuals - residuals.mean(axis=0)
        return adjusted, rows

    def residual_variance(self) -> np.ndarray:
        """Of each target, when the draw is left out."""
        variance = np.empty(len(self.mean))
        for _, _, columns, weights, precision in self.fits:
            variance[columns] = np.mean((weights / precision[:, None]) ** 2, axis=0)
        return variance

    def _kernel(self, points: np.ndarray, curvature: float) -> np.ndarray:
        products = points @ self.inputs.T / max(points.shape[1], 1)
        squared = np.mean(points**2, axis=1)[:, None] + np.mean(self.inputs**2, axis=1) - 2 * products
        return 1 + products + curvature * np.exp(-squared / 4)

    def _solve(self, number: int, step: int, rotated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(K + λ)⁻¹ y, and the diagonal of (K + λ)⁻¹. Their ratio is the leave-one-out residual."""
        values, vectors, squares = self.spectra[number]
        inverse = 1 / (values + PENALTIES[step])
        return vectors @ (rotated * inverse[:, None]), squares @ inverse
