"""Sérsic and Moffat profiles as sums of Gaussians, from the tables that tools/fit_mixtures.py fits."""

import functools

import numpy as np

from ufigsim.settings.base import shipped_file


@functools.cache
def mixture_table(profile: str) -> tuple[np.ndarray, np.ndarray]:
    """The grid of indices, and for each the weights and variances at unit half-light radius.

    The second array has shape (grid, 2, Gaussians), narrowest first, padded with zeros.
    """
    with np.load(shipped_file("mixtures.npz")) as tables:
        return tables[f"{profile}_grid"], tables[profile].astype(float)


def nearest_row(profile: str, index: np.ndarray | float) -> np.ndarray:
    """Row of the table for a Sérsic index or Moffat beta. The grids are fine enough not to interpolate."""
    grid, _ = mixture_table(profile)
    return np.searchsorted((grid[1:] + grid[:-1]) / 2, index)
