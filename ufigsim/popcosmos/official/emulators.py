"""The official release's emulators of FSPS (Alsing et al. 2020), in the 26 bands of COSMOS2020."""

import jax
import jax.numpy as jnp

from ufigsim.popcosmos.networks import Network
from ufigsim.popcosmos.parameters import NAMES, REDSHIFT
from ufigsim.popcosmos.trees import Array, dot, record

DUST = NAMES.index("dust_depth")
LINE_UNIT = 321.43882024295685  # nanomaggies of one L☉ at 10 pc, over λ T(λ)


@record
class GatedNetwork:
    """Layers of y [β + (1 - β) sigmoid(α y)]. Those beyond the last gate are linear."""

    shift: Array
    scale: Array
    layers: tuple[tuple[Array, Array], ...]
    gates: tuple[tuple[Array, Array], ...]
    output_scale: Array  # a matrix
    output_shift: Array

    def __call__(self, values: Array) -> Array:
        values = (values - self.shift) / self.scale
        for number, (weight, bias) in enumerate(self.layers):
            values = dot(values, weight) + bias
            if number < len(self.gates):
                alpha, beta = self.gates[number]
                values *= (1 + beta) / 2 + (1 - beta) / 2 * jnp.tanh(alpha / 2 * values)
        return dot(values, self.output_scale) + self.output_shift


@record
class Emulators:
    bands: GatedNetwork  # each array stacked over the bands
    lines: GatedNetwork
    line_wavelengths: Array
    passbands: Array  # amplitude, width, shape and centre of generalised Gaussians: (4, bands, components)

    def magnitudes(self, galaxies: Array) -> tuple[Array, Array]:
        """Of the bands, and of the lines per solar mass."""
        inputs = jnp.asarray(galaxies).at[:, DUST].power(0.5)
        bands = jax.lax.map(lambda network: network(inputs[:, 1:])[:, 0], self.bands)
        return bands.T + galaxies[:, :1], self.lines(inputs)

    def photometry(self, galaxies: Array) -> tuple[Array, Array]:
        """As `Synthesis.photometry`."""
        bands, lines = self.magnitudes(galaxies)
        observed = ((1 + galaxies[:, REDSHIFT, None]) * self.line_wavelengths)[..., None]
        throughput = 0
        for amplitude, width, shape, centre in jnp.moveaxis(self.passbands, 2, 0):
            height = amplitude * shape / (2 * width) * jnp.exp(-jax.lax.lgamma(1 / shape))
            power = jnp.minimum(shape * jnp.log(jnp.abs(observed - centre) / width), 4)
            throughput += height * jnp.exp(-jnp.exp(power))
        luminosity = 10 ** (-0.4 * (galaxies[:, :1] + lines))
        return 10 ** (9 - 0.4 * bands), LINE_UNIT * luminosity[..., None] * observed * throughput


@record
class SurvivingMass:
    shift: Array
    scale: Array
    network: Network

    def __call__(self, galaxies: Array) -> Array:
        return jnp.tanh(self.network((galaxies - self.shift) / self.scale))[:, 0]
