"""Whether `ufigsim popcosmos fit` finds redshifts that it is not told.

python studies/popcosmos_recovery.py mock FOLDER [SEED] [A.B=VALUE ...]
python studies/popcosmos_recovery.py zcosmos FOLDER [SEED] [A.B=VALUE ...]
"""

import sys
from pathlib import Path

import numpy as np
from astropy.table import Table

from ufigsim.kernels.allocator import keep_freed_memory
from ufigsim.photometry.filters import load_filter
from ufigsim.popcosmos.data_model import POGSON, LineCorrections, magnitude
from ufigsim.popcosmos.fitting.fit import Fit
from ufigsim.popcosmos.fitting.initialization import initialize
from ufigsim.popcosmos.fitting.observations import read_observations
from ufigsim.popcosmos.official.bands import BANDS
from ufigsim.popcosmos.parameters import NAMES, REDSHIFT, to_physical
from ufigsim.popcosmos.parametric import draw_parametric
from ufigsim.popcosmos.sampling import sample_catalog, true_fluxes
from ufigsim.popcosmos.synthesis import Synthesis
from ufigsim.popcosmos.trees import in_chunks
from ufigsim.settings.loading import load_fit_config

FILTERS = {band: name for band, name in BANDS.items() if name}
DEPTHS = {"u": 27.8, "g": 28.1, "r": 27.8, "i": 27.6, "z": 27.2, "y": 26.5, "Ch1": 26.4, "Ch2": 26.3}  # 3σ; the rest 26
# How the mock's galaxies differ from those that the fit starts with, in latent units.
SHIFTS = {
    "redshift": -0.1,
    "dust_depth": 0.2,
    "log_stellar_metallicity": 0.3,
    "log_ionization": 0.4,
    "dust_index": -0.3,
}
DRAWS = 100_000


def write_mock(folder, seed):
    """A catalogue like COSMOS2020 at r < 25. Returns its config, its mean z, and its offsets in magnitudes."""
    rng, curves = np.random.default_rng(seed), [load_filter(name) for name in FILTERS.values()]
    latent, _ = draw_parametric([load_filter(FILTERS["r"])], [26], 2 * DRAWS, rng)
    galaxies = np.asarray(to_physical(latent + np.array([SHIFTS.get(name, 0) for name in NAMES], np.float32)))
    synthesis, lines = Synthesis.of(curves), LineCorrections.none()
    lines = LineCorrections(rng.normal(0, 0.2, len(lines.offsets)), lines.log_scatters)
    offsets = {band: rng.normal(0, 0.05) * (band != "r") for band in FILTERS}
    flux = in_chunks(lambda rows: true_fluxes(synthesis, lines, rows), galaxies) * np.exp(
        -np.array([*offsets.values()]) / POGSON
    )
    sky = np.array([10 ** (0.4 * (22.5 - DEPTHS.get(band, 26))) / 3 for band in FILTERS])
    error = np.hypot(sky * rng.lognormal(0, 0.2, flux.shape), 0.01 * flux)
    flux += error * rng.standard_t(2, flux.shape)
    selected = np.digitize(magnitude(flux[:, list(FILTERS).index("r")]), (18, 25)) == 1
    names = [f"{kind}_{number}" for kind in ("flux", "error") for number in range(len(FILTERS))]
    # As in the paper, a tenth of the galaxies have spectra. `catalogs.mock.redshift=null` withholds them.
    has_spectrum = (magnitude(flux[:, list(FILTERS).index("i")]) < 23) & (rng.random(len(flux)) < 0.35)
    rows = np.column_stack([flux, error, np.where(has_spectrum, galaxies[:, REDSHIFT], -99)])[selected]
    Table(rows, names=[*names, "z"]).write(folder / "mock.fits", overwrite=True)
    bands = {
        band: {"filter": name, "column": f"flux_{number}", "error": f"error_{number}"}
        for number, (band, name) in enumerate(FILTERS.items())
    }
    entry = {
        "file": folder / "mock.fits",
        "unit": "nanomaggy",
        "bands": bands,
        "selection": "r",
        "redshift": "z",
        "magnitude_range": [18, 25],
    }
    print(f"{selected.sum()} galaxies")
    return {"catalogs": {"mock": entry}}, galaxies[selected, REDSHIFT].mean(), offsets


def stages(config, folder):
    """The parametric population, the initial model and the fitted one."""
    fit = Fit(config, folder / "checkpoint.npz")
    parametric = config.replace(initialization=config.initialization.replace(galaxies=0))
    yield "parametric", initialize(fit.training, parametric, lambda: None)
    yield "initial", fit.start
    model = fit.run()
    yield f"fitted (epoch {fit.best_epoch} of {len(fit.losses) - 1})", model


def recover_mock(folder, seed, overrides):
    entries, mean_z, offsets = write_mock(folder, seed)
    print(f"true mean z {mean_z:.3f}")
    for stage, model in stages(load_fit_config(entries | {"seed": seed}, overrides), folder):
        (catalog,) = model.catalogs
        errors = -POGSON * np.log(catalog.data_model.zero_points) - np.array([offsets[band] for band in catalog.bands])
        redshift = sample_catalog(model, catalog, DRAWS, seed)[0]["redshift"]
        print(
            f"{stage}: mean z off by {redshift.mean() - mean_z:+.3f}; "
            f"zero points by {np.sqrt(np.mean(errors**2)):.3f} rms, {np.abs(errors).max():.3f} at worst"
        )


def recover_zcosmos(folder, seed, overrides):
    path = Path(__file__).with_name("popcosmos_zcosmos.yaml")
    (real,) = read_observations(load_fit_config(path, ["catalogs.zcosmos.redshift=zpec"]))

    def by_quartile(r, i, redshift):
        color = magnitude(r) - magnitude(i)
        quartile = np.digitize(color, np.quantile(color, [0.25, 0.5, 0.75]))
        return np.bincount(quartile, redshift) / np.bincount(quartile)

    truth = by_quartile(*(real.flux[:, real.bands.index(band)] for band in "ri"), real.redshift)
    print(f"spectroscopic mean z by quartile of r - i: {truth.round(3)}")
    for stage, model in stages(load_fit_config(path, [f"seed={seed}", *overrides]), folder):
        drawn, _ = sample_catalog(model, model.catalogs[0], DRAWS // 4, seed)
        print(f"{stage}: off by {(by_quartile(drawn['flux_r'], drawn['flux_i'], drawn['redshift']) - truth).round(3)}")


if __name__ == "__main__":
    keep_freed_memory()
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    recover = {"mock": recover_mock, "zcosmos": recover_zcosmos}[sys.argv[1]]
    recover(Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 1, sys.argv[4:])
