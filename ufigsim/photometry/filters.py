"""Filter curves and the galaxy templates. We read kcorrect's and speclite's data without importing them."""

import functools
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from astropy.io import fits

from ufigsim.errors import ConfigError, DataError
from ufigsim.io.tables import read_curve
from ufigsim.settings.base import unknown_name

WAVELENGTH_RANGE = (1200, 300_000)  # Å, for the middle of a filter


class Filter(NamedTuple):
    wavelength: np.ndarray  # Å
    throughput: np.ndarray  # per photon, in any normalisation

    @property
    def effective_wavelength(self) -> float:
        log_wavelength = np.log(self.wavelength)
        weight = np.trapezoid(self.throughput, log_wavelength)
        return float(np.exp(np.trapezoid(self.throughput * log_wavelength, log_wavelength) / weight))

    def pixel_weights(self, centres: np.ndarray) -> np.ndarray:
        """The curve's share in each pixel of a logarithmic grid. Averaging over pixels keeps narrow features."""
        steps = np.diff(self.wavelength) * (self.throughput[1:] + self.throughput[:-1]) / 2
        edges = centres[:, None] * (centres[1] / centres[0]) ** np.array([-0.5, 0.5])
        weight = np.diff(np.interp(edges, self.wavelength, np.cumsum([0, *steps])))[:, 0] / centres
        return weight / weight.sum()


class Passband(NamedTuple):
    filter: str | Path
    ebv: float


def package_folder(package: str) -> Path:
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ConfigError(f"the package {package} is missing: pip install {package}")
    return Path(spec.origin).parent


@functools.cache
def named_filters() -> dict[str, Path]:
    files = [
        *(package_folder("kcorrect") / "data/responses").glob("*.dat"),
        *(package_folder("speclite") / "data/filters").glob("*.ecsv"),
    ]
    return {file.stem: file for file in files}


@functools.cache
def load_filter(name: str | Path) -> Filter:
    """A filter by its name in kcorrect or speclite, or from a file of Å and throughput."""
    if isinstance(name, str) and name not in named_filters():
        raise ConfigError(unknown_name(name, named_filters(), "filter"))
    path = named_filters()[name] if isinstance(name, str) else name
    wavelength, throughput = read_curve(path)
    if isinstance(name, str) and path.suffix == ".ecsv":  # some of speclite's are in nm or microns
        from astropy.table import Table

        wavelength = Table.read(path)["wavelength"].quantity.to_value("Angstrom")
    order = np.argsort(wavelength, kind="stable")
    curve = Filter(wavelength[order], throughput[order].clip(0))
    if not (wavelength.min() > 0 and curve.throughput.any()):
        raise DataError(f"{path}: expected positive wavelengths, then a throughput that is not all zero")
    if not WAVELENGTH_RANGE[0] < curve.effective_wavelength < WAVELENGTH_RANGE[1]:
        raise DataError(
            f"{path}: the filter lies at {curve.effective_wavelength:.4g}; wavelengths must be in Å, below 30 µm"
        )
    return curve


@functools.cache
def template_spectra() -> tuple[np.ndarray, np.ndarray]:
    """Wavelengths in Å, evenly spaced in their logarithm, and f_lambda of kcorrect's five templates.

    The flux is in erg/s/cm²/Å at 10 pc for one solar mass (Blanton & Roweis 2007).
    """
    row = fits.getdata(package_folder("kcorrect") / "data/templates" / "kcorrect-default-v4.fits", "FLUX")[0]
    return np.geomspace(float(row[0][0]), float(row[0][-1]), len(row[0])), np.array(row[1], float)
