"""The files of `abc-runner posterior`."""

from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits
from astropy.table import Table

from abc_runner.inference.posterior import MAIN_SAMPLE, Posterior
from abc_runner.reports.report import write_report
from abc_runner.reports.summary import headline, summarize
from abc_runner.summaries.distances import thinned
from ufigsim import write_json

REALISATIONS = 100
COSMOSIS_INI = """\
; Add one of these to [pipeline] modules. Paths of modules are relative to the CosmoSIS standard library.

; The posterior's mean n(z):
[fits_nz]
file = number_density/load_nz_fits/load_nz_fits.py
nz_file = {path}
data_sets = source

; Or marginalise over its {count} realisations, with `rank_hyperparm_0 = 0.0 0.5 1.0` under [ranks] in the values file:
[hyperrank]
file = number_density/nz_hyperrank/nz_hyperrank.py
nz_file = {path}
data_set = source
mode = mean
dimensions = 1
bin_ranks = 1
"""


def write_posterior(posterior: Posterior, folder: Path) -> str:
    """Write every export, and return what the terminal should show."""
    folder.mkdir(parents=True, exist_ok=True)
    summary = summarize(posterior)
    write_json(folder / "summary.json", summary)
    for name, kind in (("nz.fits", 0), ("nz_cosmic.fits", 1)):
        write_cosmosis(posterior, summary, kind, folder / name)
    ini = COSMOSIS_INI.format(
        path=str((folder / "nz.fits").absolute()).replace("%", "%%"), count=min(len(posterior.nz), REALISATIONS)
    )
    (folder / "cosmosis.ini").write_text(ini, encoding="utf-8")
    write_sacc(posterior, folder / "nz.sacc")
    Table(posterior.parameters() or {"draw": posterior.rows}).write(folder / "parameters.csv", overwrite=True)
    write_report(posterior, summary, folder)
    return "\n".join(
        [*headline(summary), f"report: {folder / 'report.html'}", f"n(z): {folder / 'nz.png'}, {folder / 'nz.fits'}"]
    )


def data_set(sample: str) -> str:
    """Cosmology codes call the shear sample `source`."""
    return "source" if sample == MAIN_SAMPLE else f"sample_{sample}" if sample.lower() == "source" else sample


def write_cosmosis(posterior: Posterior, summary: dict[str, Any], kind: int, path: Path) -> None:
    """Each sample's mean n(z) by bin, and realisations. `kind` is 0 for the field's own, 1 for the cosmic."""
    low, high = posterior.edges[:-1], posterior.edges[1:]

    def extension(name: str, curves: np.ndarray) -> fits.BinTableHDU:
        columns = {f"BIN{number + 1}": curve / (high - low) for number, curve in enumerate(curves)}
        table = fits.BinTableHDU(Table({"Z_LOW": low, "Z_MID": (low + high) / 2, "Z_HIGH": high, **columns}))
        table.header.update(EXTNAME=name, NZDATA=True)
        return table

    means, realisations = [], []
    for sample in posterior.samples:
        curves = posterior.nz[:, posterior.bins_of(sample), kind]
        means.append(extension(f"nz_{data_set(sample)}", curves.mean(axis=0)))
        for number, entry in enumerate(summary["samples"][sample].get("bins", [summary["samples"][sample]])):
            means[-1].header[f"NGAL_{number + 1}"] = (
                entry["real_objects"] / summary["area_deg2"] / 3600,
                "per arcmin2",
            )
        whole = curves[curves.sum(axis=-1).all(axis=-1)]
        realisations += [
            extension(f"nz_{data_set(sample)}_realisation_{number}", one)
            for number, one in enumerate(thinned(whole, REALISATIONS))
        ]
    fits.HDUList([fits.PrimaryHDU(), *means, *realisations]).writeto(path, overwrite=True)


def write_sacc(posterior: Posterior, path: Path) -> None:
    """The field's mean n(z) as tracers such as `source_0`, with the covariance of their shifts."""
    import sacc

    data, centres = sacc.Sacc(), (posterior.edges[1:] + posterior.edges[:-1]) / 2
    for sample in posterior.samples:
        bins = posterior.bins_of(sample)
        names = [f"{data_set(sample)}_{number}" for number in range(len(bins))]
        for name, position in zip(names, bins, strict=True):
            data.add_tracer(
                "NZ",
                name,
                centres,
                posterior.nz[:, position, 0].mean(axis=0) / np.diff(posterior.edges),
                quantity="galaxy_shear",
            )
        covariance = np.atleast_2d(np.cov(posterior.mean_z[:, bins, 0].T)) + 1e-12 * np.eye(len(bins))
        shifts = sacc.NZShiftUncertainty(data_set(sample), names, np.zeros(len(bins)), np.linalg.cholesky(covariance))
        data.add_tracer_uncertainty_object(shifts)
    data.save_fits(str(path), overwrite=True)
