"""The model from which optimal transport starts (section 4.1)."""

from collections.abc import Callable, Sequence

import jax.numpy as jnp
import numpy as np

from ufigsim.popcosmos.data_model import DataModel, GaussianErrors, LineCorrections, magnitude
from ufigsim.popcosmos.diffusion import Diffusion
from ufigsim.popcosmos.fitting.estimates import MODEL_ERROR, Calibration, Estimator
from ufigsim.popcosmos.fitting.observations import Observations
from ufigsim.popcosmos.model import Catalog, Depth, Model
from ufigsim.popcosmos.parameters import BOUNDS
from ufigsim.popcosmos.parametric import draw_parametric
from ufigsim.popcosmos.sampling import new_key
from ufigsim.popcosmos.synthesis import Synthesis, fluxes_of
from ufigsim.settings.popcosmos import FitConfig
from ufigsim.streams import random_stream

BEYOND = 0.8  # magnitudes past each limit to which the population reaches, for noise and for room to move


def initialize(observations: Sequence[Observations], config: FitConfig, advance: Callable[[], None]) -> Model:
    """Where a catalogue reaches, its galaxies replace parametric ones; the first catalogue to reach prevails.

    Calls `advance` once for each of the observations, and once at the end.
    """
    settings, rng = config.initialization, random_stream(config.seed, 0, "initialization")
    curves = [data.curves[data.selection] for data in observations]
    limits = [data.settings.magnitude_range[1] + BEYOND for data in observations]
    points, density = draw_parametric(curves, limits, settings.library, rng)
    selecting, lines = Synthesis.of(curves), LineCorrections.none()
    magnitudes, is_parametric, catalogs = magnitude(fluxes_of(selecting, points)), np.ones(len(points), bool), []
    for number, data in enumerate(observations):
        calibration, flux, error = Calibration(jnp.ones(len(data.bands)), lines), data.flux, data.error
        if settings.galaxies and len(data.bands) > 1:
            library, _ = draw_parametric([curves[number]], [limits[number] - BEYOND / 2], settings.library // 2, rng)
            estimator = Estimator(data, library, rng)
            calibration = estimator.calibrate(lines)
            rows = np.resize(rng.permutation(len(data.flux)), settings.galaxies)
            latent, flux, *_ = estimator.estimate(data.rows(rows), calibration)
            lines, error = calibration.lines, data.error[rows]
            # Each draw in the catalogue's range gives way to an estimate of like rank in magnitude.
            inside = np.flatnonzero(np.digitize(magnitudes[:, number], data.settings.magnitude_range) == 1)
            inside = inside[np.argsort(magnitudes[inside, number])]
            ranked = latent[np.argsort(-flux[:, data.selection])][
                np.linspace(0, len(rows) - 1, len(inside)).astype(int)
            ]
            points[inside[is_parametric[inside]]] = ranked[is_parametric[inside]]
            is_parametric[inside] = False
        errors = GaussianErrors.fit(flux, error, data.softening, settings.steps // 5, new_key(rng))
        floor = jnp.full(len(data.bands), MODEL_ERROR / 3, jnp.float32)
        data_model = DataModel(calibration.zero_points, errors, floor, data.settings.degrees_of_freedom)
        curve_arrays, entry = tuple(map(np.array, data.curves)), data.settings
        catalogs.append(
            Catalog(data.name, data.bands, curve_arrays, entry.ebv, data.selection, entry.magnitude_range, data_model)
        )
        advance()
    population = Diffusion.fit(points, config.hidden, settings.steps, new_key(rng))
    advance()
    # The deepest catalogue is the one that holds the most galaxies, whatever its band.
    reach = np.mean(magnitudes < np.array(limits) - BEYOND, axis=0)
    deepest = catalogs[int(reach[: len(config.catalogs)].argmax())]
    depth = Depth(deepest.bands[deepest.selection], deepest.curves[deepest.selection], deepest.magnitude_range[1])
    return Model(config.name, depth, density, population, BOUNDS, lines, tuple(catalogs), None)
