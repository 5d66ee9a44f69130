"""The Sinkhorn divergence, the diffusion model and the noise."""

import jax
import jax.numpy as jnp
import numpy as np
import ot
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ufigsim.popcosmos.data_model import DataModel, GaussianErrors
from ufigsim.popcosmos.diffusion import Diffusion, VarianceExploding, VariancePreserving
from ufigsim.popcosmos.fitting.sinkhorn import Cloud, divergence
from ufigsim.popcosmos.networks import Network


def clouds(seed, sizes=(300, 401), dimensions=5):
    rng = np.random.default_rng(seed)
    return [
        Cloud(rng.normal(23 + 0.3 * at, 1, (size, dimensions)).astype(np.float32), rng.random(size).astype(np.float32))
        for at, size in enumerate(sizes)
    ]


def pot_solution(first, second, blur):
    a, b = (np.float64(cloud.weights) / np.float64(cloud.weights).sum() for cloud in (first, second))
    cost = ot.dist(np.float64(first.points), np.float64(second.points)) / 2
    plan = ot.sinkhorn(a, b, cost, blur**2, numItermax=3000, stopThr=1e-7, warn=False)
    return np.sum(plan * (cost + blur**2 * np.log(plan / np.outer(a, b) + 1e-300))), plan


def test_value_and_gradient_agree_with_pot():
    (first, second), blur = clouds(0), 0.5
    (across, plan), (own, own_plan), (other, _) = (
        pot_solution(*pair, blur) for pair in [(first, second), (first, first), (second, second)]
    )
    value, gradient = jax.value_and_grad(divergence)(first, second, blur, iterations=150)
    assert value == pytest.approx(across - (own + other) / 2, rel=1e-3)
    np.testing.assert_allclose(gradient.points, own_plan @ first.points - plan @ second.points, atol=2e-5)
    assert divergence(first, second, blur) == pytest.approx(float(value), rel=0.03)


@pytest.mark.parametrize("blur", [0.2, 0.4])
@pytest.mark.parametrize("seed", range(3))
def test_the_default_iterations_suffice_for_clouds_as_thin_as_magnitudes(seed, blur):
    rng = np.random.default_rng(seed)
    first, second = (
        np.float32(25 - rng.exponential(1, (300, 1)) + rng.normal(0, 0.15, (300, 4)) + tilt * np.arange(4))
        for tilt in (0, 0.15)
    )
    first, second = (Cloud(points, np.ones(300, np.float32)) for points in (first, second))
    across, own, other = (pot_solution(*pair, blur)[0] for pair in [(first, second), (first, first), (second, second)])
    assert divergence(first, second, blur) == pytest.approx(across - (own + other) / 2, rel=0.03)


def test_the_gradient_in_the_weights_matches_a_difference():
    first, second = clouds(1)
    step = 0.02 * (first.points[:, 0] - 23) * first.weights
    high, low = (divergence(first._replace(weights=first.weights + sign * step), second, 0.5, 150) for sign in (1, -1))
    assert jax.grad(divergence)(first, second, 0.5, iterations=150).weights @ step == pytest.approx(
        float(high - low) / 2, rel=0.02
    )


@given(st.integers(0, 1000), st.floats(0.2, 3))
def test_a_shift_costs_half_its_square_whatever_has_no_weight(seed, shift):
    first, _ = clouds(seed)
    ignored = np.full((101, 5), 40, np.float32)
    second = Cloud(
        np.vstack([first.points + np.float32(shift), ignored]), np.r_[first.weights, np.zeros(101, np.float32)]
    )
    assert divergence(first, second, 0.5) == pytest.approx(5 * shift**2 / 2, rel=0.01)


def test_memory_is_far_from_quadratic():
    cloud = Cloud(jax.ShapeDtypeStruct((140_938, 26), jnp.float32), jax.ShapeDtypeStruct((140_938,), jnp.float32))
    compiled = jax.jit(jax.grad(divergence)).lower(cloud, cloud, 0.1).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 400e6  # all pairs would take 79 GB


def test_score_matching_learns_two_correlated_clusters():
    rng = np.random.default_rng(0)
    first = np.where(rng.random(20_000) < 0.3, rng.normal(-2, 0.5, 20_000), rng.normal(1, 0.7, 20_000))
    points = np.column_stack([first, 20 + first**2 + rng.normal(0, 0.5, 20_000)]).astype(np.float32)
    drawn = Diffusion.fit(points, (64, 64), 3000, jax.random.key(0)).sample(rng.standard_normal((20_000, 2)))
    for view in (lambda rows: rows[:, 0], lambda rows: rows[:, 1], lambda rows: rows[:, 1] - rows[:, 0] ** 2):
        assert stats.ks_2samp(view(drawn), view(points)).statistic < 0.04


@pytest.mark.parametrize("is_score", [True, False])
@pytest.mark.parametrize("exploding", [True, False])
def test_the_exact_score_of_a_gaussian_flows_to_that_gaussian(exploding, is_score):
    class Exact(Diffusion):
        def _inputs(self, point, time):
            kept = 1 if exploding else jnp.exp(-0.1 * time - 19.9 * time**2 / 2)
            sigma = 0.01 * 1000**time if exploding else jnp.sqrt(1 - kept)
            return -point / (kept * 0.5**2 + sigma**2) * (1 if is_score else sigma)

    process = VarianceExploding(0.01, 10.0, is_score) if exploding else VariancePreserving(0.1, 20.0, is_score)
    identity, times = Network(((np.eye(1), np.zeros(1)),), "Tanh"), np.linspace(1, 0.03, 41) ** 2
    base = jnp.array([[-1.0], [2.0]])
    np.testing.assert_allclose(
        Exact(identity, process, None, times, 3.0, np.eye(1)).sample(base), 3 + 0.5 * base, atol=0.004
    )


@pytest.mark.parametrize("freedom", [2.0, 7.0])
def test_noise_is_students_t_of_the_learned_width(freedom):
    rng, keys = np.random.default_rng(0), jax.random.split(jax.random.key(0))
    flux = (10 ** rng.uniform(-1, 2, (8000, 1))).astype(np.float32)
    typical = np.sqrt(0.02**2 + 0.001 * flux)
    errors = GaussianErrors.fit(flux, typical * rng.lognormal(0, 0.2, flux.shape), np.array([0.05]), 600, keys[0])
    model = DataModel(np.ones(1), errors, 0.0, freedom)
    noisy, error = model.observe(flux, 0.0, *jax.vmap(model.base_draws)(jax.random.split(keys[1], len(flux))))
    assert stats.kstest(((noisy - flux) / error)[:, 0], stats.t(freedom).cdf).statistic < 0.02
    assert stats.kstest(np.log(error / typical)[:, 0], stats.norm(0, 0.2).cdf).statistic < 0.04
