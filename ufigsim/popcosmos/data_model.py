"""From a galaxy's fluxes to its row in a catalogue (sections 3.1 and 3.4)."""

import dataclasses
import math
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from ufigsim.popcosmos.diffusion import Diffusion
from ufigsim.popcosmos.library import CALIBRATED_LINES
from ufigsim.popcosmos.networks import Network, train
from ufigsim.popcosmos.trees import Array, record, static

POGSON = 2.5 / math.log(10)
ZERO_MAGNITUDE = 22.5  # of a nanomaggy
ERROR_NETWORK = (128, 128)


def magnitude(flux: Array) -> Array:
    """97.5 where there is no flux."""
    return ZERO_MAGNITUDE - POGSON * jnp.log(jnp.maximum(flux, 1e-30))


def asinh_magnitude(flux: Array, softening: Array) -> Array:
    """Lupton et al. 1999."""
    return ZERO_MAGNITUDE - POGSON * (jnp.arcsinh(flux / (2 * softening)) + jnp.log(softening))


@record
class LineCorrections:
    """β and ln γ of table 3."""

    offsets: Array
    log_scatters: Array

    @classmethod
    def none(cls) -> Self:
        return cls(jnp.zeros(len(CALIBRATED_LINES)), jnp.full(len(CALIBRATED_LINES), math.log(0.02), jnp.float32))

    def apply(self, flux: Array, line_flux: Array) -> tuple[Array, Array]:
        """The bracket of eq. 2, and eq. 3."""
        scatters = jnp.exp(self.log_scatters) * (1 + self.offsets)
        return flux + (self.offsets[:, None] * line_flux).sum(axis=1), (scatters[:, None] * line_flux).sum(axis=1)


@record
class GaussianErrors:
    """Eq. 10, in ln σ."""

    network: Network
    softening: Array
    shift: Array
    scale: Array

    @classmethod
    def fit(cls, flux: np.ndarray, error: np.ndarray, softening: Array, steps: int, key: Array) -> Self:
        """Eq. 12."""
        bands, magnitudes = flux.shape[1], asinh_magnitude(flux, softening)
        network = Network.random(key, [bands, *ERROR_NETWORK, 2 * bands], "Tanh")
        start = cls(network, softening, magnitudes.mean(axis=0), 2 * magnitudes.std(axis=0) + 0.1)
        fluxes, log_errors = jnp.asarray(flux), jnp.log(error)

        def loss(network: Network, key: Array) -> Array:
            rows = jax.random.randint(key, (256,), 0, len(flux))
            mean, width = dataclasses.replace(start, network=network)._moments(fluxes[rows])
            return jnp.mean(0.5 * ((log_errors[rows] - mean) / width) ** 2 + jnp.log(width))

        return dataclasses.replace(start, network=train(loss, network, key, steps, decay=100 / len(flux)))

    def draw(self, flux: Array, zero_points: Array, base: Array) -> Array:
        mean, width = self._moments(flux * zero_points)
        return jnp.exp(mean + width * base)

    def _moments(self, flux: Array) -> tuple[Array, Array]:
        output = self.network((asinh_magnitude(flux, self.softening) - self.shift) / self.scale)
        mean, width = jnp.split(output, 2, axis=1)
        return mean + jnp.log(self.softening), 0.02 + jax.nn.sigmoid(width)


@record
class RelativeErrors:
    """The official uncertainty model of 2024: a normal distribution of ln(σ/f)."""

    network: Network
    limits: Array

    def draw(self, flux: Array, zero_points: Array, base: Array) -> Array:
        mean, log_width = jnp.split(self.network(magnitude(flux) - ZERO_MAGNITUDE), 2, axis=1)
        return jnp.exp(jnp.clip(mean + jnp.exp(log_width) * base, *self.limits)) * flux * zero_points


@record
class DiffusionErrors:
    """The official uncertainty model of 2025: ln σ in maggies, given the magnitudes."""

    model: Diffusion
    softening: Array
    magnitude_limits: Array
    shift: Array
    scale: Array
    limits: Array

    def draw(self, flux: Array, zero_points: Array, base: Array) -> Array:
        magnitudes = jnp.clip(asinh_magnitude(flux * zero_points, self.softening), *self.magnitude_limits)
        return 1e9 * jnp.exp(jnp.clip(self.model.sample(base, (magnitudes - self.shift) / self.scale), *self.limits))


@record
class DataModel:
    """How one catalogue sees galaxies."""

    zero_points: Array  # α of eq. 2: factors on the flux
    errors: GaussianErrors | RelativeErrors | DiffusionErrors
    error_floor: Array  # relative
    degrees_of_freedom: float = static()  # of Student's t

    def base_draws(self, key: Array) -> tuple[Array, Array]:
        """s and n of section 4, for one galaxy."""
        keys, shape = jax.random.split(key, 3), self.zero_points.shape
        # Bailey's polar method; JAX's own t distribution loops over rejections.
        tail = jax.random.uniform(keys[1], shape, minval=1e-7) ** (-2 / self.degrees_of_freedom) - 1
        student = jnp.sqrt(self.degrees_of_freedom * tail) * jnp.cos(2 * math.pi * jax.random.uniform(keys[2], shape))
        return jax.random.normal(keys[0], shape), student

    def observe(self, flux: Array, line_error: Array, error_base: Array, noise_base: Array) -> tuple[Array, Array]:
        """Eq. 4: noisy fluxes, and their errors."""
        modelling = self.zero_points**2 * (line_error**2 + (self.error_floor * flux) ** 2)
        error = jnp.sqrt(self.errors.draw(flux, self.zero_points, error_base) ** 2 + modelling)
        return self.zero_points * flux + error * noise_base, error
