"""Fit Gaussian mixtures to Sérsic and Moffat profiles: writes catalogs/mixtures.npz.

Each profile, scaled to unit half-light radius, gets the fewest Gaussians that reproduce its curve of
growth to TOLERANCE. The error is relative near the centre, so that resolved cusps are right, and for
PSFs it tightens in the wings, which bright stars show.
"""

from pathlib import Path

import numpy as np
from scipy.optimize import least_squares
from scipy.special import gammainc, gammaincinv

TOLERANCE = 1.2e-3
MOST_GAUSSIANS = 14
RADII = np.geomspace(0.02, 300, 160)


def sersic_growth(index):
    enclosed = gammainc(2 * index, gammaincinv(2 * index, 0.5) * RADII ** (1 / index))
    return enclosed, enclosed + 1e-3


def moffat_growth(beta):
    enclosed = 1 - (1 + (2 ** (1 / (beta - 1)) - 1) * RADII**2) ** (1 - beta)
    return enclosed, np.minimum(enclosed + 1e-3, 3 * np.sqrt(1 - enclosed) + 0.05)


def fit(enclosed, scale, log_sigmas):
    """Weights of unit sum, log widths and the worst error. The weights follow linearly from the widths."""

    def solve(log_sigmas):
        basis = -np.expm1(-0.5 * RADII[:, None] ** 2 * np.exp(-2 * log_sigmas)) / scale[:, None]
        # A slight ridge keeps the alternating weights of flat-topped profiles small.
        design = np.vstack([basis, np.full(len(log_sigmas), 1e3), 1e-3 * np.eye(len(log_sigmas))])
        target = np.concatenate([enclosed / scale, [1e3], np.zeros(len(log_sigmas))])
        weights = np.linalg.lstsq(design, target)[0]
        return weights, design @ weights - target

    log_sigmas = np.sort(least_squares(lambda trial: solve(trial)[1], log_sigmas, max_nfev=60).x)
    weights, errors = solve(log_sigmas)
    return weights / weights.sum(), log_sigmas, np.abs(errors[: len(RADII)]).max()


def tabulate(growth, grid):
    table = np.zeros((len(grid), 2, MOST_GAUSSIANS), np.float32)
    worst = 0.0
    for row, value in zip(table, grid, strict=True):
        enclosed, scale = growth(value)
        inner, outer = np.log(np.interp([0.002, 0.998], enclosed, RADII))
        for size in range(1, MOST_GAUSSIANS + 1):
            weights, log_sigmas, error = fit(enclosed, scale, np.linspace(inner + 1, outer - 0.7, size))
            if error < TOLERANCE:
                break
        row[:, :size] = weights, np.exp(2 * log_sigmas)
        worst = max(worst, error)
    sizes = np.count_nonzero(table[:, 0], axis=1)
    print(f"{growth.__name__}: {sizes.min()} to {sizes.max()} Gaussians, worst error {worst:.1e}")
    return table


if __name__ == "__main__":
    indices = np.geomspace(0.3, 6.2, 700)
    betas = 1 / np.linspace(1 / 1.5, 1 / 100, 600)
    np.savez_compressed(
        Path(__file__).parents[1] / "catalogs" / "mixtures.npz",
        sersic_grid=indices,
        sersic=tabulate(sersic_growth, indices),
        moffat_grid=betas,
        moffat=tabulate(moffat_growth, betas),
    )
