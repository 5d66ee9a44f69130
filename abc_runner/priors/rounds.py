"""Rounds that narrow the prior by truncating it.

After a round, the summaries are regressed on the latent parameters. The next round keeps only parameters
whose predicted summaries lie as near the data as nearly all simulations lay to their own prediction.
Within that region the proposal is the prior itself, so all draws have equal weight.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from abc_runner.regression import standardizer
from abc_runner.settings import AbcSettings
from ufigsim import ConfigError

COMPONENTS = 6  # principal components of the summaries that define a region
COVERAGE = 0.995  # the chance that a round keeps the true parameters
LEAST_KEPT = 0.05  # of the previous region, so that data which nothing fits still leave one
MIN_DRAWS = 40
PARTICLES = 2000
SEEDS = 256
STEPS = 6  # of elliptical slice sampling from a seed to a fresh draw
MAX_SCREENED = 3000


class Region(NamedTuple):
    """Where |matrix · latent - centre| < 1 for each of the rounds so far."""

    matrices: np.ndarray  # (rounds, components, latent)
    centres: np.ndarray
    seeds: np.ndarray  # draws from the prior within the region
    log_volume: np.ndarray  # of the prior's mass in it

    @classmethod
    def everywhere(cls, size: int) -> "Region":
        return cls(np.zeros((0, COMPONENTS, size)), np.zeros((0, COMPONENTS)), np.zeros((0, size)), np.array(0.0))

    def contains(self, latent: np.ndarray) -> np.ndarray:
        offsets = np.einsum("rcl,...l->...rc", self.matrices, latent) - self.centres
        return np.all(np.einsum("...c,...c", offsets, offsets) < 1, axis=-1)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draws from the prior within the region, by elliptical slice sampling (Murray et al. 2010)."""
        if not len(self.seeds):
            return rng.standard_normal((count, self.matrices.shape[2]))
        latent = self.seeds[rng.integers(len(self.seeds), size=count)]
        for _ in range(STEPS):
            other, moving = rng.standard_normal(latent.shape), np.arange(count)
            high = rng.uniform(0, 2 * math.pi, count)
            low = high - 2 * math.pi
            while len(moving):
                angle = rng.uniform(low[moving], high[moving])
                trial = latent[moving] * np.cos(angle)[:, None] + other[moving] * np.sin(angle)[:, None]
                inside = self.contains(trial)
                latent[moving[inside]] = trial[inside]
                low[moving], high[moving] = (
                    np.where(angle < 0, angle, low[moving]),
                    np.where(angle < 0, high[moving], angle),
                )
                moving = moving[~inside]
        # The region constrains only a few directions; in all others the draw can be wholly new.
        constrained = np.linalg.qr(self.matrices.reshape(-1, latent.shape[1]).T)[0]
        fresh = rng.standard_normal(latent.shape)
        return fresh + (latent - fresh) @ constrained @ constrained.T


def round_of(index: int, settings: AbcSettings) -> int:
    """The schedule does not depend on the number of draws, so an extended run equals a longer one."""
    return min(index // settings.rounds.draws, settings.narrowing_rounds)


def tiles_of(number: int, settings: AbcSettings, tiles: int) -> list[int]:
    """The tiles of a round, spread evenly over the survey."""
    count = math.ceil(tiles / settings.rounds.tile_factor ** (settings.narrowing_rounds - number))
    return [(2 * step + 1) * tiles // (2 * count) for step in range(count)]


def schedule(draws: int, settings: AbcSettings, tiles: int) -> list[tuple[int, int]]:
    """The number of draws and of tiles in each round of a run."""
    last = round_of(draws - 1, settings)
    counts = [settings.rounds.draws] * last + [draws - last * settings.rounds.draws]
    return [(count, len(tiles_of(number, settings, tiles))) for number, count in enumerate(counts)]


def propose(region: Region, is_plausible: Callable[[np.ndarray], bool], rng: np.random.Generator) -> np.ndarray:
    """One draw, in the precision in which it is stored."""
    for _ in range(0, MAX_SCREENED, 8):
        for latent in region.sample(8, rng).astype(np.float32):
            if is_plausible(latent):
                return latent
    raise ConfigError(f"none of {MAX_SCREENED} draws from abc.priors passes abc.screen; widen it, or set it to false")


def narrow(
    region: Region,
    latent: np.ndarray,
    features: np.ndarray,
    observed: np.ndarray,
    is_plausible: Callable[[np.ndarray], bool],
    rng: np.random.Generator,
) -> Region:
    """The next round's region, from a round's successful draws and the data's features for its tiles."""
    if len(latent) < MIN_DRAWS or not latent.shape[1]:
        return region
    standardize = standardizer(features)
    axes = np.linalg.svd(standardize(features), full_matrices=False)[2][:COMPONENTS].T
    components, target = standardize(features) @ axes, standardize(observed) @ axes
    slopes, intercept, residuals = _ridge(latent.astype(float), components)
    whiten = np.linalg.inv(np.linalg.cholesky(np.cov(residuals.T) + 1e-9 * np.eye(COMPONENTS)))
    matrix, centre = whiten @ slopes.T, whiten @ (target - intercept)
    particles = region.sample(PARTICLES, rng)
    distance = np.linalg.norm(particles @ matrix.T - centre, axis=1)
    plausible = np.array([is_plausible(particle) for particle in particles])
    if not plausible.any():
        return region
    radius = max(
        np.quantile(np.linalg.norm(residuals @ whiten.T, axis=1), COVERAGE),
        1.0001 * np.quantile(distance[plausible], LEAST_KEPT),
    )
    return Region(
        np.concatenate([region.matrices, [matrix / radius]]),
        np.concatenate([region.centres, [centre / radius]]),
        particles[distance < radius][:SEEDS],
        region.log_volume + np.log(np.mean(distance[plausible] < radius)),
    )


def _ridge(inputs: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Slopes, intercept and leave-one-out residuals, with the penalty that makes those least."""
    left, singular, right = np.linalg.svd(inputs - inputs.mean(axis=0), full_matrices=False)
    centred, fits = outputs - outputs.mean(axis=0), []
    for penalty in np.geomspace(1, 1e3, 7):
        shrink = singular**2 / (singular**2 + penalty)
        leverage = left**2 @ shrink + 1 / len(inputs)
        residuals = (centred - left * shrink @ (left.T @ centred)) / (1 - leverage).clip(1e-6)[:, None]
        slopes = right.T * (singular / (singular**2 + penalty)) @ (left.T @ centred)
        fits.append((slopes, outputs.mean(axis=0) - inputs.mean(axis=0) @ slopes, residuals))
    return min(fits, key=lambda fit: np.log(fit[2].var(axis=0) + 1e-30).sum())
