"""The built-in stellar population synthesis (section 3.3): differentiable fluxes in any filters."""

import functools
import math
from collections.abc import Sequence
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from ufigsim.photometry.cosmology import age_of_universe, distance_modulus
from ufigsim.photometry.filters import Filter
from ufigsim.photometry.magnitudes import AB_FLUX_DENSITY, galactic_transmission, intergalactic_transmission
from ufigsim.popcosmos.library import (
    AGE_EDGES,
    CALIBRATED_LINES,
    IONIZATIONS,
    METALLICITIES,
    STEP,
    WAVELENGTHS,
    spectral_library,
)
from ufigsim.popcosmos.parameters import (
    BOUNDS,
    REDSHIFT,
    REDSHIFT_GRID,
    Cosmology,
    bin_edges,
    by_name,
    mass_shares,
    to_physical,
)
from ufigsim.popcosmos.trees import Array, dot, in_chunks, record, static

# Nanomaggies per Å of observed wavelength, from L☉ per unit ln λ at 10 pc.
FLUX_UNIT = 1e9 * 3.826e33 / (4 * math.pi * 3.0857e19**2) / AB_FLUX_DENSITY
MAX_SHIFT = math.ceil(math.log1p(BOUNDS[1, REDSHIFT]) / STEP) + 1  # pixels
LINE_STEP = STEP / 10
LYMAN_ALPHA = 1216
V_BAND = 5500
COSMOLOGY = Cosmology(age_of_universe(REDSHIFT_GRID), distance_modulus(REDSHIFT_GRID))


def diffuse_attenuation(wavelength: np.ndarray, index: Array) -> Array:
    """Optical depth over that in V: Calzetti et al. 2000, tilted and with the bump of Kriek & Conroy 2013."""
    x = 1e4 / wavelength
    calzetti = np.where(wavelength < 6300, -2.156 + 1.509 * x - 0.198 * x**2 + 0.011 * x**3, -1.857 + 1.04 * x)
    drude = (350 * wavelength) ** 2 / ((wavelength**2 - 2175**2) ** 2 + (350 * wavelength) ** 2)
    curve = np.clip(1 + 2.659 * calzetti / 4.05, 0, None) + (0.85 - 1.9 * index) * drude / 4.05
    return curve * jnp.exp(index * np.log(wavelength / V_BAND))


def torus_spectrum(wavelength: np.ndarray, ln_depth: Array) -> Array:
    """Per unit ln λ and luminosity: a log-normal hump, with constants fitted to the official emulators at 1-5 µm."""
    thickness = ln_depth - math.log(30)
    width, peak = 0.83 + 0.21 * thickness, math.log(1.35e5) + 0.56 * thickness
    return jnp.exp(-0.5 * ((np.log(wavelength) - peak) / width) ** 2) / (width * math.sqrt(2 * math.pi))


def _interpolation_weights(value: Array, nodes: np.ndarray) -> Array:
    passed = jnp.clip((value[:, None] - nodes[:-1]) / np.diff(nodes), 0, 1)
    return -jnp.diff(passed, prepend=1.0, append=0.0)


def _outer(first: Array, second: Array) -> Array:
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


def _rows_at(table: Array, position: Array) -> Array:
    """Linear interpolation between the rows of a table, and its first or last row beyond them."""
    position = jnp.clip(position, 0, len(table) - 1.001)
    row = position.astype(int)
    below = table.at[row].get(mode="promise_in_bounds")
    return below + (position - row)[..., None] * (table.at[row + 1].get(mode="promise_in_bounds") - below)


def stellar_weights(galaxies: Array) -> Array:
    """The share of the mass in each age and metallicity of the library."""
    edges = bin_edges(COSMOLOGY.age(galaxies[:, REDSHIFT]))
    elapsed = jnp.clip((AGE_EDGES[:, None] - edges[:, None, :-1]) / jnp.diff(edges)[:, None], 0, 1)
    ages = (jnp.diff(elapsed, axis=1) * mass_shares(galaxies, edges)[:, None]).sum(axis=2)
    return _outer(ages, _interpolation_weights(10 ** by_name(galaxies)["log_stellar_metallicity"], METALLICITIES))


@jax.jit
def derived_quantities(galaxies: Array) -> dict[str, Array]:
    return COSMOLOGY.derived(galaxies, dot(stellar_weights(galaxies), spectral_library()["surviving"].ravel()))


@record
class Synthesis:
    """The library, cut to the wavelengths that some filters can see."""

    old: Array
    young: Array  # stars, then gas
    luminosity: Array
    dust: Array
    lines: Array
    line_wavelengths: tuple[float, ...] = static()
    first_pixel: int = static()  # that a filter sees
    pixel_response: Array  # (observed pixels, bands)
    line_response: Array  # the same on a finer grid, zero at both ends
    forest: Array  # (shifts, rest pixels): intergalactic transmission
    line_forest: Array

    @classmethod
    def of(cls, filters: Sequence[Filter], ebv: float = 0.0) -> Self:
        library, nebulae = spectral_library(), len(IONIZATIONS) * len(METALLICITIES)
        weights = np.column_stack([curve.pixel_weights(WAVELENGTHS) for curve in filters])
        seen = np.flatnonzero(weights.max(axis=1) > 1e-6)
        first, end = max(int(seen[0]) - 1, 0), min(int(seen[-1]) + 2, len(WAVELENGTHS) - 1)
        observed, rest = WAVELENGTHS[first:end], WAVELENGTHS[: end + 1]
        fine = observed[0] * np.exp(np.arange(0, STEP * len(observed), LINE_STEP))
        fine_weights = np.column_stack([curve.pixel_weights(fine) for curve in filters]) / LINE_STEP
        fine_weights[[0, -1]] = 0
        kept = (library["line_wavelengths"] < rest[-1]) | (
            np.arange(len(library["line_wavelengths"])) < len(CALIBRATED_LINES)
        )
        stars, lines = library["stars"][..., : len(rest)], library["line_wavelengths"][kept]

        def response(wavelength: np.ndarray, weight: np.ndarray) -> np.ndarray:
            return weight * (FLUX_UNIT * wavelength * galactic_transmission(wavelength, ebv))[:, None]

        def forest(emitted: np.ndarray) -> np.ndarray:
            redshift = np.expm1(STEP * np.arange(MAX_SHIFT + 1))[:, None]
            return intergalactic_transmission(emitted * (1 + redshift), redshift)

        synthesis = cls(
            old=stars[1:].reshape(-1, len(rest)),
            young=np.vstack([stars[0], library["gas"][..., : len(rest)].reshape(nebulae, -1)]),
            luminosity=library["luminosity"].ravel(),
            dust=library["dust"][: len(rest)],
            lines=library["lines"][..., kept].reshape(nebulae, -1),
            line_wavelengths=tuple(lines.tolist()),
            first_pixel=first,
            pixel_response=response(observed, weights[first:end]),
            line_response=response(fine, fine_weights),
            forest=forest(rest[rest < LYMAN_ALPHA]),
            line_forest=forest(lines),
        )
        return jax.tree.map(lambda array: jnp.asarray(array, jnp.float32), synthesis)

    def photometry(self, galaxies: Array) -> tuple[Array, Array]:
        """Eq. 1: fluxes (galaxies, bands), and the calibrated lines' parts in them (galaxies, lines, bands)."""
        spectrum, lines = self._emitted(galaxies)
        shift = jnp.log1p(galaxies[:, REDSHIFT]) / STEP
        absorbed = self.forest.shape[1]
        spectrum = jnp.hstack(
            [
                jnp.zeros((len(galaxies), MAX_SHIFT)),
                spectrum[:, :absorbed] * _rows_at(self.forest, shift),
                spectrum[:, absorbed:],
            ]
        )
        # Redshift slides a logarithmic grid along under the filters.
        whole, length = shift.astype(int), len(self.pixel_response) + 1
        start = MAX_SHIFT + self.first_pixel - whole - 1
        window = jax.vmap(lambda row, at: jax.lax.dynamic_slice_in_dim(row, at, length))(spectrum, start)
        continuum = dot(window[:, 1:] + (shift - whole)[:, None] * -jnp.diff(window), self.pixel_response)
        position = np.log(np.array(self.line_wavelengths) / WAVELENGTHS[self.first_pixel]) + STEP * shift[:, None]
        lines = lines * _rows_at(self.line_forest, shift)
        line_flux = lines[..., None] * _rows_at(self.line_response, position / LINE_STEP)
        scale = 10 ** (-0.4 * galaxies[:, :1])
        return scale * (continuum + line_flux.sum(axis=1)), scale[..., None] * line_flux[:, : len(CALIBRATED_LINES)]

    def _emitted(self, galaxies: Array) -> tuple[Array, Array]:
        """The continuum and the lines that leave a galaxy of one solar mass."""
        named, weights = by_name(galaxies), stellar_weights(galaxies)
        young, old = jnp.split(weights, [len(METALLICITIES)], axis=1)
        gas = young.sum(axis=1, keepdims=True) * _outer(
            _interpolation_weights(named["log_ionization"], IONIZATIONS),
            _interpolation_weights(10 ** named["log_gas_metallicity"], METALLICITIES),
        )
        depth, index, ratio = (named[name][:, None] for name in ("dust_depth", "dust_index", "birth_cloud_ratio"))

        def diffuse(wavelength: np.ndarray) -> Array:
            return jnp.exp(-depth * diffuse_attenuation(wavelength, index))

        def birth_cloud(wavelength: np.ndarray) -> Array:
            return jnp.exp(-depth * ratio * (V_BAND / wavelength))

        rest, line_wavelengths = WAVELENGTHS[: len(self.dust)], np.array(self.line_wavelengths)
        young, old, lines = dot(jnp.hstack([young, gas]), self.young), dot(old, self.old), dot(gas, self.lines)
        escaping = (old + young * birth_cloud(rest)) * diffuse(rest)
        escaping_lines = lines * birth_cloud(line_wavelengths) * diffuse(line_wavelengths)
        absorbed = STEP * (old + young - escaping).sum(axis=1) + (lines - escaping_lines).sum(axis=1)
        agn = jnp.exp(named["ln_agn_fraction"]) * dot(weights, self.luminosity)
        infrared = absorbed[:, None] * self.dust + agn[:, None] * torus_spectrum(rest, named["ln_agn_depth"][:, None])
        return escaping + infrared, escaping_lines


def fluxes_of(synthesis: Synthesis, latent: Array) -> np.ndarray:
    """Of any number of galaxies, without calibration."""
    return in_chunks(functools.partial(_fluxes, synthesis), latent)


@jax.jit
def _fluxes(synthesis: Synthesis, latent: Array) -> Array:
    return synthesis.photometry(to_physical(latent))[0]
