"""The loss of eq. 11: optimal transport in magnitudes, plus that in colours, for each catalogue."""

import dataclasses
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from scipy.spatial import KDTree

from ufigsim.popcosmos.data_model import POGSON, DataModel, LineCorrections, asinh_magnitude, magnitude
from ufigsim.popcosmos.diffusion import Diffusion
from ufigsim.popcosmos.fitting.estimates import LINE_ERROR
from ufigsim.popcosmos.fitting.observations import Observations
from ufigsim.popcosmos.fitting.sinkhorn import Cloud, divergence, transport_cost
from ufigsim.popcosmos.parameters import BOUNDS, REDSHIFT
from ufigsim.popcosmos.sampling import galaxies_from, observed_fluxes
from ufigsim.popcosmos.synthesis import Synthesis
from ufigsim.popcosmos.trees import Array, dot, record, static
from ufigsim.settings.popcosmos import Training

TAPER = 0.2  # magnitudes before each limit over which the weights fall to zero
BLUR_SPACINGS = 1.3
OUTLIERS = 0.005  # share of the data at either end of a colour, beyond which points are clipped
REDSHIFT_SCALE = 5  # magnitudes that a change of one in ln(1 + z) counts for
PRIOR_WEIGHT = 2e-5  # of the calibration's priors, which decide only what the data leave open


class Weights(NamedTuple):
    """ψ and η of section 4."""

    population: Diffusion
    lines: LineCorrections
    data_models: tuple[DataModel, ...]


@record
class Target:
    """How one catalogue's galaxies, real or simulated, become points."""

    synthesis: Synthesis
    softening: Array
    magnitude_range: Array
    color_range: Array
    blurs: tuple[float, ...]  # of each cloud
    zero_point_error: float
    weight: float
    selection: int = static()
    with_redshifts: bool = static()

    @classmethod
    def of(cls, data: Observations, training: Training) -> Self:
        colors = np.quantile(np.diff(asinh_magnitude(data.flux, data.softening)), [OUTLIERS, 1 - OUTLIERS], axis=0)
        target = cls(
            synthesis=Synthesis.of(data.curves, data.settings.ebv),
            softening=data.softening,
            magnitude_range=np.array(data.settings.magnitude_range, np.float32),
            color_range=np.float32(colors + np.array([[-0.1], [0.1]])),
            blurs=(),
            zero_point_error=data.settings.zero_point_error,
            weight=data.settings.weight,
            selection=data.selection,
            with_redshifts=data.settings.fit_redshifts,
        )
        # A batch cannot resolve less than the distance between its points: a finer blur would only add noise.
        clouds = target.clouds(data.flux[: training.batch], data.redshift[: training.batch])
        spacings = [np.median(KDTree(cloud.points).query(cloud.points, 2)[0][:, 1]) for cloud in clouds]
        return dataclasses.replace(
            target, blurs=tuple(max(float(BLUR_SPACINGS * gap), training.blur) for gap in spacings)
        )

    def clouds(self, flux: Array, redshift: Array) -> list[Cloud]:
        """Selection is a weight that falls smoothly, alike for data and model, so that it has a gradient too."""
        selected = magnitude(flux[:, self.selection])
        inside = jnp.clip(
            jnp.minimum(selected - self.magnitude_range[0], self.magnitude_range[1] - selected) / TAPER, 0, 1
        )
        weights, magnitudes = inside**2 * (3 - 2 * inside), asinh_magnitude(flux, self.softening)
        depth = [REDSHIFT_SCALE * jnp.log1p(redshift)[:, None]] * self.with_redshifts
        # Brightness would otherwise count once for each band, and its scatter drown the colours.
        brightness = jnp.hstack([magnitudes / flux.shape[1] ** 0.5, *depth])
        colors = jnp.hstack([jnp.clip(jnp.diff(magnitudes), *self.color_range), *depth])
        # Through the colours' weights, selection would add little but noise to the gradient.
        clouds = [Cloud(brightness, weights), Cloud(colors, jax.lax.stop_gradient(weights))]
        return [cloud for cloud in clouds if cloud.points.shape[1]]

    def simulate(self, weights: Weights, number: int, base: Array, key: Array) -> list[Cloud]:
        galaxies = galaxies_from(weights.population, BOUNDS, base)
        # A galaxy's noise follows its base draw, not its place in the batch, which keeps the held-out loss smooth.
        labels = jax.lax.bitcast_convert_type(base[:, 0], jnp.uint32)
        flux, _ = observed_fluxes(self.synthesis, weights.lines, weights.data_models[number], galaxies, key, labels)
        return self.clouds(flux, galaxies[:, REDSHIFT])


class Batch(NamedTuple):
    """Rows of one catalogue, and base draws that have a chance of being selected."""

    flux: Array
    redshift: Array
    base: Array


def training_loss(weights: Weights, targets: list[Target], batches: list[Batch], key: Array) -> Array:
    """The Sinkhorn divergence but for a constant, with a second simulation in the place of the model's own term.

    A batch compared with itself would pull the population together. This gradient averages to zero at the truth.
    """
    total = PRIOR_WEIGHT * jnp.sum((weights.lines.offsets / LINE_ERROR) ** 2)
    for number, (target, batch) in enumerate(zip(targets, batches, strict=True)):
        keys, halves = jax.random.split(jax.random.fold_in(key, number)), jnp.split(batch.base, 2)
        simulated = target.simulate(weights, number, halves[0], keys[0])
        others = target.simulate(jax.lax.stop_gradient(weights), number, halves[1], keys[1])
        reals = target.clouds(batch.flux, batch.redshift)
        for ours, other, real, blur in zip(simulated, others, reals, target.blurs, strict=True):
            like_real = _first_selected(other, len(real.points))
            total += target.weight * (transport_cost(ours, real, blur) - transport_cost(ours, like_real, blur))
        offsets = POGSON * jnp.log(weights.data_models[number].zero_points)
        total += PRIOR_WEIGHT * jnp.sum((offsets / (target.zero_point_error + 1e-3)) ** 2)
    return total


def displacement(population: Diffusion, start: Diffusion, base: Array) -> Array:
    """How far galaxies have moved from the initial population, squared and in units of its spread."""
    moved = dot(population.sample(base) - start.sample(base), jnp.linalg.inv(start.scale))
    return jnp.mean(jnp.sum(moved**2, axis=1))


@jax.jit
def held_out_losses(weights: Weights, targets: list[Target], batches: list[Batch], key: Array) -> Array:
    """The Sinkhorn divergences of each catalogue."""
    losses = []
    for number, (target, batch) in enumerate(zip(targets, batches, strict=True)):
        simulated, real = target.simulate(weights, number, batch.base, key), target.clouds(batch.flux, batch.redshift)
        losses.append(sum(map(divergence, simulated, real, target.blurs)))
    return jnp.array(losses)


def _first_selected(cloud: Cloud, count: int) -> Cloud:
    rows = jnp.argsort(cloud.weights == 0, stable=True)[:count]
    return Cloud(cloud.points[rows], cloud.weights[rows])
