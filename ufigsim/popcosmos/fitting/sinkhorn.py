"""Entropic optimal transport between weighted points, for the cost |x - y|²/2.

Everything is in the log domain and in blocks of rows, so memory grows with the number of points, not its square.
Gradients are those at the optimum (Feydy et al. 2019), so the iterations are not differentiated.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp

from ufigsim.popcosmos.trees import Array, dot

ITERATIONS = 10
OVERSHOOT = 1.7  # of each update; a plain one converges several times slower at small ε
COARSEST = 1 / 500  # the first ε, over the clouds' summed variance
CPU_BLOCK, GPU_BLOCK = 2**16, 2**26  # pairs of points at a time


class Cloud(NamedTuple):
    points: Array
    weights: Array  # in any normalisation; some may be zero

    @property
    def shares(self) -> Array:
        return self.weights / (self.weights.sum() + 1e-20)

    @property
    def mean(self) -> Array:
        return dot(self.shares, self.points)


@functools.partial(jax.jit, static_argnames="iterations")
def divergence(first: Cloud, second: Cloud, blur: float, iterations: int = ITERATIONS) -> Array:
    """The Sinkhorn divergence, with ε = blur². It is zero between equal clouds."""
    own = sum(_self_cost(cloud, blur, iterations // 3) for cloud in (first, second))
    return transport_cost(first, second, blur, iterations) - own / 2


def transport_cost(first: Cloud, second: Cloud, blur: float, iterations: int = ITERATIONS) -> Array:
    """The entropic cost of transport. Only `first` gets a gradient, in its points and in its weights."""
    second = jax.lax.stop_gradient(second)
    centre = second.mean  # single precision needs small coordinates
    first, second = (cloud._replace(points=cloud.points - centre) for cloud in (first, second))
    fixed = jax.lax.stop_gradient(first)

    def iterate(potentials: tuple[Array, Array], stage: tuple[Array, Array]) -> tuple[tuple[Array, Array], None]:
        (ours, theirs), (epsilon, stride) = potentials, stage
        ours += stride * (_soft_minimum(fixed.points, second, theirs, epsilon) - ours)
        theirs += stride * (_soft_minimum(second.points, fixed, ours, epsilon) - theirs)
        return (ours, theirs), None

    variance = jnp.trace(_covariance(fixed) + _covariance(second))
    remaining = jnp.clip(1 - jnp.arange(iterations - 1) / min(iterations - 2, 50), 0)
    epsilons = blur**2 * jnp.maximum(COARSEST * variance / blur**2, 1) ** remaining
    strides = jnp.ones(iterations - 1).at[1:-1].set(OVERSHOOT)
    start = jnp.zeros(len(first.points)), _gaussian_potential(fixed, second, epsilons[0])
    _, potential = jax.lax.scan(iterate, start, (epsilons, strides))[0]
    return dot(first.shares, _soft_minimum(first.points, second, potential, blur**2)) + dot(second.shares, potential)


def _gaussian_potential(first: Cloud, second: Cloud, epsilon: Array) -> Array:
    """The potential of the centred `second` if both clouds were Gaussian.

    It settles their shift and stretch, at which the iterations are slowest.
    """
    jitter = 0.01 * epsilon * jnp.eye(first.points.shape[1])
    ours, theirs = (jnp.linalg.cholesky(_covariance(cloud) + jitter) for cloud in (first, second))
    directions, shared, _ = jnp.linalg.svd(dot(theirs.T, ours))
    whitened = dot(second.points, jnp.linalg.solve(theirs.T, directions))
    stretch = dot(whitened**2, jnp.hypot(shared, epsilon / 2) - epsilon / 2)
    return (jnp.sum(second.points**2, axis=1) - stretch) / 2 - dot(second.points, first.mean)


def _covariance(cloud: Cloud) -> Array:
    centred = cloud.points - cloud.mean
    return dot(centred.T * cloud.shares, centred)


def _self_cost(cloud: Cloud, blur: float, iterations: int) -> Array:
    """Averaged updates of the one symmetric potential converge in a few steps, at any ε."""
    cloud = cloud._replace(points=cloud.points - jax.lax.stop_gradient(cloud.mean))
    fixed = jax.lax.stop_gradient(cloud)

    def iterate(_: int, potential: Array) -> Array:
        return (potential + _soft_minimum(fixed.points, fixed, potential, blur**2)) / 2

    potential = jax.lax.fori_loop(0, iterations, iterate, jnp.zeros(len(cloud.points)))
    one_side = dot(cloud.shares, _soft_minimum(cloud.points, fixed, potential, blur**2))
    # The cloud stands on both sides, so its gradient counts twice.
    return 2 * one_side - jax.lax.stop_gradient(one_side) + dot(fixed.shares, potential)


def _soft_minimum(points: Array, other: Cloud, potential: Array, epsilon: Array) -> Array:
    """For each point x, -ε ln Σ w exp((potential - |x - y|²/2)/ε) over the other cloud."""
    offsets = jnp.log(other.shares) + (potential - jnp.sum(other.points**2, axis=1) / 2) / epsilon
    scaled = other.points.T / epsilon

    @jax.checkpoint
    def block(rows: Array) -> Array:
        exponents = dot(rows, scaled) + offsets
        highest = jax.lax.stop_gradient(exponents.max(axis=1))
        # The floor keeps the sum clear of denormal numbers, which are slow.
        return highest + jnp.log(jnp.exp(jnp.maximum(exponents - highest[:, None], -60)).sum(axis=1))

    pairs = CPU_BLOCK if jax.default_backend() == "cpu" else GPU_BLOCK
    size = min(max(pairs // len(offsets), 16), len(points))
    blocks = jnp.pad(points, ((0, -len(points) % size), (0, 0))).reshape(-1, size, points.shape[1])
    return jnp.sum(points**2, axis=1) / 2 - epsilon * jax.lax.map(block, blocks).ravel()[: len(points)]
