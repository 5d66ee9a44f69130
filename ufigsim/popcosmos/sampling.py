"""The forward model of section 3.1, and tables drawn from it."""

import functools
from collections.abc import Callable, Mapping

import jax
import numpy as np

from ufigsim.errors import ConfigError
from ufigsim.io.tables import Columns
from ufigsim.photometry.filters import Filter
from ufigsim.popcosmos.data_model import DataModel, LineCorrections, magnitude
from ufigsim.popcosmos.diffusion import Diffusion
from ufigsim.popcosmos.model import Catalog, Mock, Model
from ufigsim.popcosmos.official.bands import band_map
from ufigsim.popcosmos.official.emulators import Emulators
from ufigsim.popcosmos.parameters import NAMES, by_name, to_physical
from ufigsim.popcosmos.synthesis import Synthesis, derived_quantities
from ufigsim.popcosmos.trees import CHUNK, Array, in_chunks
from ufigsim.streams import random_stream
from ufigsim.terminal import progress

RAREST = 1e-4  # share of the draws that a selection must keep


def new_key(rng: np.random.Generator) -> Array:
    return jax.random.key(rng.integers(2**31))


def base_draws(rng: np.random.Generator, count: int) -> np.ndarray:
    """u of section 4."""
    return rng.standard_normal((count, len(NAMES)), np.float32)


@jax.jit
def galaxies_from(population: Diffusion, bounds: Array, base: Array) -> Array:
    """Step 1."""
    return to_physical(population.sample(base), bounds)


@jax.jit
def true_fluxes(photometry: Synthesis | Emulators, lines: LineCorrections, galaxies: Array) -> Array:
    """Steps 2 and 3, without the zero points, which belong to a catalogue and not to the sky."""
    return lines.apply(*photometry.photometry(galaxies))[0]


@jax.jit
def observed_fluxes(
    photometry: Synthesis | Emulators,
    lines: LineCorrections,
    data_model: DataModel,
    galaxies: Array,
    key: Array,
    labels: Array,
) -> tuple[Array, Array]:
    """Steps 2 to 5: noisy fluxes and their errors. The noise of a galaxy depends on the key and its label."""
    base = jax.vmap(lambda label: data_model.base_draws(jax.random.fold_in(key, label)))(labels)
    return data_model.observe(*lines.apply(*photometry.photometry(galaxies)), *base)


def sample_sky(
    model: Model | Mock, filters: Mapping[str, Filter], count: int, seed: int, limit: float | None = None
) -> tuple[Columns, float]:
    """Noiseless galaxies brighter than `limit`, by default the model's depth, and the deg² that hold as many.

    A mock catalogue gives at most the galaxies that it has. `depth_mag` is the magnitude in the depth's band.
    """
    limit, rng = model.depth.limit if limit is None else limit, random_stream(seed, 0, "pop-cosmos")
    if limit > model.depth.limit:
        raise ConfigError(f"{model.name} holds only to {model.depth}, not to {limit:g}")
    curves = {f"mag_{band}": curve for band, curve in filters.items()} | {"depth_mag": Filter(*model.depth.curve)}
    if isinstance(model, Mock):
        return _from_mock(model, curves, count, limit, rng)
    return tabulate(model, *draw_sky(model, curves, count, limit, rng))


def draw_sky(
    model: Model, curves: Mapping[str, Filter], count: int, limit: float, rng: np.random.Generator
) -> tuple[Columns, float]:
    """The parameters, as `galaxies`, and the magnitudes of those brighter than `limit` in the last curve."""
    magnitudes_of = photometer(model, curves)

    def measure(galaxies: Array) -> tuple[Columns, np.ndarray]:
        magnitudes = magnitudes_of(galaxies)
        return dict(zip(curves, magnitudes.T, strict=True)), magnitudes[:, -1] < limit

    return _draw_until(model, measure, count, rng)


def photometer(model: Model, curves: Mapping[str, Filter]) -> Callable[[Array], np.ndarray]:
    """A function from galaxies to their noiseless magnitudes."""
    photometry = model.official.emulators if model.official else Synthesis.of(list(curves.values()))
    mapping = band_map(curves) if model.official else np.eye(len(curves))
    return lambda galaxies: np.asarray(magnitude(np.asarray(true_fluxes(photometry, model.lines, galaxies)) @ mapping))


def sample_catalog(model: Model, catalog: Catalog, count: int, seed: int) -> tuple[Columns, float]:
    """Galaxies as a catalogue would list them, with its zero points, noise and selection; and their area."""
    photometry, rng = model.photometry_of(catalog), random_stream(seed, 0, "pop-cosmos")

    def measure(galaxies: Array) -> tuple[Columns, np.ndarray]:
        flux, error = map(
            np.asarray,
            observed_fluxes(photometry, model.lines, catalog.data_model, galaxies, new_key(rng), np.arange(CHUNK)),
        )
        columns = {f"flux_{band}": values for band, values in zip(catalog.bands, flux.T, strict=True)}
        columns |= {f"fluxerr_{band}": values for band, values in zip(catalog.bands, error.T, strict=True)}
        return columns, np.digitize(magnitude(flux[:, catalog.selection]), catalog.magnitude_range) == 1

    return tabulate(model, *_draw_until(model, measure, count, rng))


def _draw_until(
    model: Model, measure: Callable[[Array], tuple[Columns, np.ndarray]], count: int, rng: np.random.Generator
) -> tuple[Columns, float]:
    parts, kept = [], 0
    with progress("batches of galaxies", None) as advance:
        while kept < count:
            galaxies = np.asarray(galaxies_from(model.population, model.bounds, base_draws(rng, CHUNK)))
            columns, selected = measure(galaxies)
            parts.append({name: values[selected] for name, values in (columns | {"galaxies": galaxies}).items()})
            kept += selected.sum()
            if kept + 10 < RAREST * CHUNK * len(parts):
                raise ConfigError(f"only {kept} of {CHUNK * len(parts)} galaxies of {model.name} pass the selection")
            advance()
    columns = {name: np.concatenate([part.pop(name) for part in parts])[:count] for name in list(parts[0])}
    return columns, float(count / kept * CHUNK * len(parts) / model.density)


def tabulate(model: Model, columns: Columns, area: float) -> tuple[Columns, float]:
    """With named parameters and derived quantities in the place of `galaxies`."""
    galaxies = columns.pop("galaxies")
    return _parameters(galaxies) | in_chunks(functools.partial(_derived, model), galaxies) | columns, area


def _derived(model: Model, galaxies: Array) -> dict[str, Array]:
    built_in = derived_quantities(galaxies)
    if not model.official:
        return built_in
    emulator = model.official.surviving_mass
    surviving = emulator(galaxies) if emulator else 10 ** (built_in["log_mass"] - built_in["log_mass_formed"])
    return model.official.cosmology.derived(galaxies, surviving)


def _parameters(galaxies: np.ndarray) -> Columns:
    """Redshift first. The mass formed takes the place of N."""
    named = by_name(galaxies)
    return {name: named[name] for name in ("redshift", *NAMES[1:])}


def _from_mock(
    mock: Mock, curves: Mapping[str, Filter], count: int, limit: float, rng: np.random.Generator
) -> tuple[Columns, float]:
    magnitudes = np.asarray(magnitude(mock.fluxes @ band_map(curves).astype(np.float32)))
    if not len(bright := np.flatnonzero(magnitudes[:, -1] < limit)):
        raise ConfigError(f"no galaxy of {mock.name} is brighter than {limit:g}")
    rows = rng.permutation(bright)[:count]
    columns = _parameters(mock.galaxies[rows]) | {"log_mass_formed": mock.galaxies[rows, 0]}
    columns |= dict(
        zip(("log_mass", "log_sfr", "age", *curves), [*mock.derived[rows].T, *magnitudes[rows].T], strict=True)
    )
    return columns, len(rows) / len(bright) * len(mock.fluxes) / mock.density
