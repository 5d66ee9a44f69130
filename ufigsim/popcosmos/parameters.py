"""The 16 parameters of a galaxy (table 1), and its star-formation history.

As in the official release, the first is N = distance modulus - 2.5 log10(mass formed), which only scales the fluxes.
"""

import math

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from scipy.special import ndtri

from ufigsim.popcosmos.trees import Array, record

LIMITS = {
    "N": (0, 1),  # unbounded
    "log_stellar_metallicity": (-1.98, 0.19),
    **{f"log_sfr_ratio{number}": (-5, 5) for number in range(1, 7)},
    "dust_depth": (0, 4),
    "dust_index": (-1, 0.4),
    "birth_cloud_ratio": (0, 2),
    "ln_agn_fraction": (math.log(1e-5), math.log(3)),
    "ln_agn_depth": (math.log(5), math.log(150)),
    "log_gas_metallicity": (-2, 0.5),
    "log_ionization": (-4, -1),
    "redshift": (0, 6),
}
NAMES = tuple(LIMITS)
BOUNDS = np.array(list(LIMITS.values()), np.float32).T
SFR_RATIOS = slice(2, 8)
REDSHIFT = NAMES.index("redshift")
RECENT = (0.0, 0.03, 0.1)  # Gyr: the edges of the two youngest bins
OLDEST = 0.85  # the last bin begins at this share of the universe's age
REDSHIFT_GRID = np.geomspace(1e-4, 12, 1000)


def to_physical(latent: Array, bounds: Array = BOUNDS) -> Array:
    """From the unbounded coordinates in which the population is modelled."""
    return (bounds[0] + (bounds[1] - bounds[0]) * ndtr(latent)).at[:, 0].set(latent[:, 0])


def to_latent(galaxies: np.ndarray) -> np.ndarray:
    latent = ndtri(np.clip((galaxies - BOUNDS[0]) / (BOUNDS[1] - BOUNDS[0]), 1e-4, 1 - 1e-4))
    return np.column_stack([galaxies[:, 0], latent[:, 1:]]).astype(np.float32)


def by_name(galaxies: Array) -> dict[str, Array]:
    return dict(zip(NAMES, galaxies.T, strict=True))


def bin_edges(universe_age: Array) -> Array:
    """Look-back times in Gyr (section 3.3): (galaxies, 8)."""
    age = universe_age[:, None]
    middle = RECENT[-1] * (OLDEST * age / RECENT[-1]) ** (np.arange(5) / 4)
    return jnp.hstack([jnp.broadcast_to(np.array(RECENT[:2]), (len(age), 2)), middle, age])


def mass_shares(galaxies: Array, edges: Array) -> Array:
    """The share of the mass that formed in each bin."""
    log_rate = -jnp.cumsum(jnp.pad(galaxies[:, SFR_RATIOS], ((0, 0), (1, 0))), axis=1)
    mass = 10 ** (log_rate - log_rate.max(axis=1, keepdims=True)) * jnp.diff(edges)
    return mass / mass.sum(axis=1, keepdims=True)


@record
class Cosmology:
    """Tables on REDSHIFT_GRID."""

    ages: Array  # Gyr
    distance_moduli: Array

    def age(self, redshift: Array) -> Array:
        return jnp.interp(redshift, REDSHIFT_GRID, self.ages)

    def derived(self, galaxies: Array, surviving_share: Array) -> dict[str, Array]:
        """Masses in M☉, the SFR of the last 100 Myr in M☉/yr, and the mass-weighted age in Gyr."""
        redshift = galaxies[:, REDSHIFT]
        edges = bin_edges(self.age(redshift))
        shares = mass_shares(galaxies, edges)
        formed = 0.4 * (jnp.interp(redshift, REDSHIFT_GRID, self.distance_moduli) - galaxies[:, 0])
        return {
            "log_mass_formed": formed,
            "log_mass": formed + jnp.log10(surviving_share),
            "log_sfr": formed + jnp.log10(jnp.maximum(shares[:, :2].sum(axis=1) / (RECENT[-1] * 1e9), 1e-18)),
            "age": (shares * (edges[:, 1:] + edges[:, :-1]) / 2).sum(axis=1),
        }
