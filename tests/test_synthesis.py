"""The built-in stellar population synthesis."""

import jax
import numpy as np
import pytest
from bagpipes_reference import bagpipes_magnitudes
from hypothesis import given
from hypothesis import strategies as st

from ufigsim.photometry.filters import load_filter
from ufigsim.photometry.magnitudes import band_extinction
from ufigsim.popcosmos.data_model import magnitude
from ufigsim.popcosmos.library import CALIBRATED_LINES, spectral_library
from ufigsim.popcosmos.official.bands import BANDS
from ufigsim.popcosmos.parameters import NAMES, to_physical
from ufigsim.popcosmos.parametric import draw_parametric
from ufigsim.popcosmos.synthesis import Synthesis, derived_quantities

BROAD = [load_filter(BANDS[band]) for band in ("u", "g", "r", "i", "z", "y", "J", "Ks", "Ch1", "Ch2")]
photometry = jax.jit(Synthesis.photometry)


@pytest.fixture(scope="module")
def galaxies():
    latent, _ = draw_parametric([BROAD[3]], [25], 40, np.random.default_rng(0))
    return np.array(to_physical(latent))


@pytest.fixture(scope="module")
def synthesis():
    return Synthesis.of(BROAD)


def test_broad_bands_agree_with_bagpipes(galaxies, synthesis, tmp_path):
    galaxies = galaxies.copy()
    galaxies[:, NAMES.index("ln_agn_fraction")] = -20
    theirs = bagpipes_magnitudes(galaxies, BROAD, tmp_path)
    difference = np.where(theirs < 29, magnitude(photometry(synthesis, galaxies)[0]) - theirs, np.nan)
    assert np.sqrt(np.nanmean(difference**2, axis=0)).max() < 0.02


def test_a_band_does_not_depend_on_the_others(galaxies, synthesis):
    alone = photometry(Synthesis.of(BROAD[2:3]), galaxies)[0]
    np.testing.assert_allclose(alone[:, 0], photometry(synthesis, galaxies)[0][:, 2], rtol=1e-3)


def test_extinction_is_nearly_that_of_a_flat_spectrum(galaxies, synthesis):
    dimmed, clear = (magnitude(photometry(one, galaxies)[0])[:, 3] for one in (Synthesis.of(BROAD, 0.1), synthesis))
    np.testing.assert_allclose(dimmed - clear, band_extinction(BANDS["i"], 0.1), rtol=0.05)  # as spectra tilt


def test_gradients_match_differences(galaxies, synthesis):
    def total(rows):
        return magnitude(photometry(synthesis, rows)[0])[:, 2:].mean(axis=1)

    gradient = jax.grad(lambda rows: total(rows).sum())(galaxies)
    for step, slope in zip(0.002 * np.eye(len(NAMES), dtype=np.float32), gradient.T, strict=True):
        difference = (total(galaxies + step) - total(galaxies - step)) / 0.004
        assert np.median(np.abs(difference - slope)) < 0.002 + 0.05 * np.median(np.abs(slope))


def test_each_calibrated_line_is_its_own_line_of_cloudy():
    found = spectral_library()["line_wavelengths"][: len(CALIBRATED_LINES)]
    np.testing.assert_allclose(found, CALIBRATED_LINES, atol=1)  # Å; Cloudy lists some as blends
    assert len(set(found)) == 44


def test_a_constant_history_has_the_analytic_rate_and_age(galaxies):
    galaxy = galaxies[:1].copy()
    galaxy[0, 2:8], galaxy[0, -1], galaxy[0, 0] = 0, 1, 44.1002 - 25  # 1e10 M☉ at z = 1, when the universe is 5.752 Gyr
    derived = {name: float(values[0]) for name, values in derived_quantities(galaxy).items()}
    assert derived["log_mass_formed"] == pytest.approx(10, abs=1e-3)
    assert derived["log_sfr"] == pytest.approx(np.log10(10 / 5.752), abs=1e-3)
    assert derived["age"] == pytest.approx(5.752 / 2, abs=2e-3)
    assert 0.45 < 10 ** (derived["log_mass"] - 10) < 0.65


@given(st.integers(0, 10_000))
def test_any_galaxy_has_finite_fluxes_that_hold_its_lines(synthesis, seed):
    latent = np.random.default_rng(seed).normal(0, 2.5, (40, len(NAMES))).astype(np.float32) + 20 * (np.arange(16) == 0)
    flux, lines = map(np.asarray, photometry(synthesis, to_physical(latent)))
    assert np.isfinite(flux).all() and (lines >= 0).all()
    assert (lines.sum(axis=1) <= flux * 1.0001 + 1e-30).all()
