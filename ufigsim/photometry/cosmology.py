"""Distances in flat ΛCDM with Ω_m = 0.3 and h = 0.7, in Mpc."""

import functools

import numpy as np

OMEGA_M = 0.3
HUBBLE_DISTANCE = 299_792.458 / 70
HUBBLE_TIME = 977.792 / 70  # Gyr
STERADIANS_PER_DEG2 = np.radians(1) ** 2
_STEP = 5e-4


def _expansion_rate(redshift: np.ndarray) -> np.ndarray:
    return np.sqrt(OMEGA_M * (1 + redshift) ** 3 + 1 - OMEGA_M)


@functools.cache
def _distance_table() -> np.ndarray:
    midpoints = np.arange(_STEP / 2, 20, _STEP)
    return HUBBLE_DISTANCE * _STEP * np.concatenate([[0], np.cumsum(1 / _expansion_rate(midpoints))])


def interpolate(table: np.ndarray, position: np.ndarray) -> np.ndarray:
    """Rows of an evenly spaced table at fractional positions; much faster than a search."""
    row = np.clip(position.astype(np.intp), 0, len(table) - 2)
    past = (position - row).reshape(position.shape + (1,) * (table.ndim - 1))
    below = table.take(row, axis=0)
    return below + past * (table.take(row + 1, axis=0) - below)


def comoving_distance(redshift: np.ndarray) -> np.ndarray:
    return interpolate(_distance_table(), np.asarray(redshift) / _STEP)


def distance_modulus(redshift: np.ndarray) -> np.ndarray:
    return 5 * np.log10(comoving_distance(redshift) * (1 + redshift)) + 25


def age_of_universe(redshift: np.ndarray) -> np.ndarray:
    """In Gyr."""
    dark_energy = 1 - OMEGA_M
    return 2 * HUBBLE_TIME / (3 * dark_energy**0.5) * np.arcsinh(np.sqrt(dark_energy / OMEGA_M / (1 + redshift) ** 3))


def arcsec_per_kpc(redshift: np.ndarray) -> np.ndarray:
    """Eq. 3.15 of Herbel et al. 2017."""
    return np.degrees(3600 * 1e-3 * (1 + redshift) / comoving_distance(redshift))


def volume_element(redshift: np.ndarray) -> np.ndarray:
    """Comoving Mpc³ per unit redshift and deg² (eq. 3.5)."""
    return HUBBLE_DISTANCE * comoving_distance(redshift) ** 2 / _expansion_rate(redshift) * STERADIANS_PER_DEG2
