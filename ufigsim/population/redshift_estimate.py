"""A simple redshift estimate from magnitudes, for tomographic bins.

It is the mean redshift of the nearest galaxies, in colour and magnitude, of a fixed mock of the default
population. It need not be accurate: data and simulations are binned by the same function.
"""

import functools

import numpy as np
from scipy.spatial import KDTree

from ufigsim.io.tables import Columns
from ufigsim.photometry.filters import Passband
from ufigsim.population.schechter.galaxies import draw_galaxies
from ufigsim.settings.conditions import TileConditions
from ufigsim.settings.population import SchechterPopulation
from ufigsim.streams import random_stream

NEIGHBOURS = 20
COLOR_NOISE = 0.05
MAGNITUDE_WEIGHT = 0.25  # a magnitude counts as much as this in colour
MOCKS = ((21.0, 1.0), (23.5, 0.15), (26.0, 0.05))  # limit and deg²: bright galaxies are rare


def estimate_redshifts(catalog: Columns, tile: TileConditions) -> np.ndarray:
    """NaN for objects that were not measured in all bands. Fluxes count as at least their error."""
    magnitudes = {
        name: band.zero_point
        - 2.5 * np.log10(np.maximum(catalog[f"flux_auto_{name}"], catalog[f"fluxerr_auto_{name}"]))
        for name, band in tile.bands.items()
    }
    passbands = tuple((name, Passband(band.filter, round(band.ebv, 2))) for name, band in tile.bands.items())
    tree, redshift = _mock(passbands, tile.detection_band)
    features = _features(magnitudes, tile.detection_band)
    known = np.isfinite(features).all(axis=1)
    estimate = np.full(len(known), np.nan)
    estimate[known] = redshift[tree.query(features[known], NEIGHBOURS)[1]].mean(axis=1)
    return estimate


def _features(magnitudes: Columns, detection_band: str) -> np.ndarray:
    return np.column_stack([MAGNITUDE_WEIGHT * magnitudes[detection_band], *np.diff(list(magnitudes.values()), axis=0)])


@functools.lru_cache(maxsize=8)
def _mock(passbands: tuple[tuple[str, Passband], ...], detection_band: str) -> tuple[KDTree, np.ndarray]:
    rng, features, redshifts, brightest = random_stream(0, 0, "redshift estimate"), [], [], -np.inf
    for limit, area in MOCKS:
        mock = draw_galaxies(SchechterPopulation(), dict(passbands), detection_band, limit, area, rng, np.inf, rng)
        new = mock[f"mag_{detection_band}"] > brightest
        noisy = {name: rng.normal(mock[f"mag_{name}"][new], COLOR_NOISE) for name, _ in passbands}
        features.append(_features(noisy, detection_band))
        redshifts.append(mock["redshift"][new])
        brightest = limit
    return KDTree(np.concatenate(features)), np.concatenate(redshifts)
