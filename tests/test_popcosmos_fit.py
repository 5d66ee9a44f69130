"""Reading catalogues, and fitting a model to them."""

import numpy as np
import pytest
from astropy.table import Table
from helpers import write_yaml

import ufigsim
from ufigsim.kernels.allocator import keep_freed_memory
from ufigsim.photometry.filters import load_filter
from ufigsim.popcosmos.data_model import POGSON, magnitude
from ufigsim.popcosmos.fitting.fit import Fit
from ufigsim.popcosmos.fitting.observations import read_observations
from ufigsim.popcosmos.parameters import REDSHIFT, to_physical
from ufigsim.popcosmos.parametric import draw_parametric
from ufigsim.popcosmos.sampling import sample_catalog
from ufigsim.popcosmos.synthesis import Synthesis, fluxes_of
from ufigsim.popcosmos.trees import to_arrays
from ufigsim.settings.loading import load_fit_config

FILTERS = {band: f"hsc2017-{band}" for band in "grizy"}
OFFSET, AREA = 0.08, 0.2  # in z; deg²


@pytest.fixture(scope="module")
def mock():
    """Galaxies more distant than the parametric population's."""
    rng, curves = np.random.default_rng(0), [load_filter(name) for name in FILTERS.values()]
    latent, _ = draw_parametric(curves[2:3], [24], 12_000, rng)
    latent[:, REDSHIFT] += 0.12
    flux = fluxes_of(Synthesis.of(curves), latent) * 10 ** (-0.4 * OFFSET * (np.arange(5) == 3))
    error = np.hypot(0.01, 0.01 * flux)
    flux += error * rng.standard_t(2, flux.shape)
    columns = [*flux.T, *error.T, np.asarray(to_physical(latent))[:, REDSHIFT]]
    table = Table(columns, names=[*(f"{kind}_{band}" for kind in ("flux", "fluxerr") for band in FILTERS), "redshift"])
    return table[np.digitize(magnitude(flux[:, 2]), (19, 23.5)) == 1]


def config_for(table, folder, overrides=(), name="galaxies.csv", **entry):
    table.write(folder / name, overwrite=True)
    bands = {band: {"filter": name} for band, name in FILTERS.items()}
    entry = {"file": name, "unit": "nanomaggy", "bands": bands, "selection": "i", "magnitude_range": [19, 23.5]} | entry
    return load_fit_config(write_yaml(folder / "fit.yaml", {"catalogs": {"mock": entry}}), overrides)


def test_a_fit_moves_to_the_truth_and_resumes_exactly(mock, tmp_path):
    keep_freed_memory()  # as the command does
    small = [
        "hidden=[48, 48]",
        "initialization={galaxies: 512, library: 8000, steps: 2000}",
        "training={batch: 192, steps: 150, epochs: 6, learning_rate: 0.001}",  # mean z wanders for the first 500 steps
    ]
    config = config_for(mock, tmp_path, small, area=AREA, redshift="redshift", fit_redshifts=True)
    fit, checkpoints = Fit(config, tmp_path / "checkpoint"), []
    model = fit.run(lambda: checkpoints.append((tmp_path / "checkpoint").read_bytes()))
    (catalog,) = model.catalogs
    drawn, area = sample_catalog(model, catalog, 40_000, seed=1)
    assert fit.losses[fit.best_epoch] < fit.losses[0]
    assert drawn["redshift"].mean() == pytest.approx(mock["redshift"].mean(), abs=0.03)
    offsets = -POGSON * np.log(catalog.data_model.zero_points)
    assert offsets[3] - (offsets[2] + offsets[4]) / 2 == pytest.approx(OFFSET, abs=0.02) and offsets[2] == 0
    assert 40_000 / area == pytest.approx(len(mock) / AREA, rel=0.04) and str(model.depth) == "i < 23.5"

    (tmp_path / "checkpoint").write_bytes(checkpoints[-2])
    resumed = Fit(config, tmp_path / "checkpoint")
    assert len(resumed.losses) == 6
    again = to_arrays(resumed.run(), "")
    assert resumed.losses == fit.losses
    for name, values in to_arrays(model, "").items():
        np.testing.assert_array_equal(values, again[name], name)

    impatient = Fit(config.replace(training=config.training.replace(epochs=50, patience=2)), tmp_path / "checkpoint")
    impatient.losses = [[1.0], [0.5], [0.6], [0.7]]
    impatient.run(lambda: pytest.fail("two epochs without gain should have ended the fit"))
    with pytest.raises(ufigsim.ConfigError, match="other data or settings"):
        Fit(
            config_for(mock[1:], tmp_path, small, area=AREA, redshift="redshift", fit_redshifts=True),
            tmp_path / "checkpoint",
        )


@pytest.mark.parametrize("unit", ["mag", "uJy", "mgy", 27, "erg/(s cm2 Hz)", "ph/(m2 s nm)"])
def test_any_unit_gives_the_same_fluxes(mock, tmp_path, unit):
    table = mock[np.all([mock[f"flux_{band}"] > 0 for band in FILTERS], axis=0)][:500]
    (clean,), converted = read_observations(config_for(table, tmp_path)), Table()
    for band, name in FILTERS.items():
        flux, error, nm = (
            np.float64(table[f"flux_{band}"]),
            table[f"fluxerr_{band}"],
            load_filter(name).effective_wavelength / 10,
        )
        if unit == "mag":
            converted[f"MAG_{band}"], converted[f"MAGERR_{band}"] = 22.5 - 2.5 * np.log10(flux), 1.0857 * error / flux
        else:
            factor = {"uJy": 3.631, "mgy": 1e-9, 27: 10**1.8, "erg/(s cm2 Hz)": 3.631e-29}.get(
                unit, 3.631 / 0.06626 / nm
            )
            converted[f"flux_{band}"], converted[f"fluxerr_{band}"] = factor * flux, factor * np.float64(error)
    (found,) = read_observations(config_for(converted, tmp_path, name="converted.fits", unit=unit))
    np.testing.assert_allclose([found.flux, found.error], [clean.flux, clean.error], rtol=1e-3)


def test_missing_values_are_counted_and_apertures_corrected(mock, tmp_path, caplog):
    table = mock[:500].copy()
    table["flux_g"][:3], table["fluxerr_y"][3], table["total"] = -99, 0, -0.5
    (found,) = read_observations(
        config_for(table, tmp_path, aperture_correction="total", magnitude_range=[18, 23.01], area=1)
    )
    assert "using 496 galaxies; left out 4 that lack a band" in caplog.text and found.density == 500
    np.testing.assert_allclose(found.flux[:, 0], table["flux_g"][4:] * 10**0.2, rtol=1e-5)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"unit": "parsec"}, "flux density"),
        ({"unit": "uJy", "magnitude_range": [19, 26]}, "next to no galaxies near i = 26"),
        ({"unit": "Jy"}, "0 usable galaxies"),
        ({"selection": "I"}, "did you mean 'i'"),
        ({"redshift": "zspec"}, "unknown column 'zspec'"),
        ({"fit_redshifts": True}, "needs the column"),
    ],
)
def test_a_mistake_is_named(mock, tmp_path, entry, message):
    with pytest.raises(ufigsim.UfigsimError, match=message):
        read_observations(config_for(mock[:500], tmp_path, **entry))
