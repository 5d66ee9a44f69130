"""The catalogues and counts that a fit faces, as fluxes."""

import logging
from typing import NamedTuple

import numpy as np
from astropy import units

from ufigsim.errors import ConfigError, DataError
from ufigsim.io.counts import read_counts
from ufigsim.io.tables import is_galaxy_redshift, is_placeholder, outside_ranges, read_columns, usable_rows
from ufigsim.photometry.filters import Filter, load_filter
from ufigsim.popcosmos.data_model import POGSON, ZERO_MAGNITUDE, magnitude
from ufigsim.settings.expressions import evaluate, names_in
from ufigsim.settings.popcosmos import CatalogBand, FitCatalog, FitConfig, FitCounts

log = logging.getLogger(__name__)
MIN_GALAXIES = 100
COUNT_ROWS = 20_000
COUNT_ERROR = 0.005  # relative
AB_STANDARD = 3631 * units.Jy


class Observations(NamedTuple):
    """Bands are in order of wavelength."""

    name: str
    settings: FitCatalog
    bands: tuple[str, ...]
    curves: list[Filter]
    flux: np.ndarray
    error: np.ndarray
    redshift: np.ndarray  # NaN where there is none
    density: float | None  # of the rows, per deg²

    @property
    def selection(self) -> int:
        return self.bands.index(self.settings.selection)

    @property
    def softening(self) -> np.ndarray:
        return np.median(self.error, axis=0)

    def rows(self, chosen: np.ndarray) -> "Observations":
        return self._replace(flux=self.flux[chosen], error=self.error[chosen], redshift=self.redshift[chosen])


def read_observations(config: FitConfig) -> list[Observations]:
    """The catalogues, then the counts."""
    return [
        *(_read_catalog(name, catalog) for name, catalog in config.catalogs.items()),
        *(_from_counts(name, counts) for name, counts in config.counts.items()),
    ]


def _read_catalog(name: str, catalog: FitCatalog) -> Observations:
    curves = {band: load_filter(entry.filter) for band, entry in catalog.bands.items()}
    bands = tuple(sorted(curves, key=lambda band: curves[band].effective_wavelength))
    is_magnitude = str(catalog.unit).lower() == "mag"
    prefix = "mag" if is_magnitude else "flux"
    value_columns = [catalog.bands[band].column or f"{prefix}_{band}" for band in bands]
    error_columns = [catalog.bands[band].error or f"{prefix}err_{band}" for band in bands]
    wanted = [
        *value_columns,
        *error_columns,
        *catalog.where,
        catalog.redshift,
        *names_in(catalog.aperture_correction or "0"),
    ]
    table = read_columns(catalog.file, [column for column in wanted if isinstance(column, str)])
    values = np.column_stack([table[column] for column in value_columns])
    errors = np.column_stack([table[e] if isinstance(e, str) else np.full(len(values), e) for e in error_columns])
    redshift = table[catalog.redshift] if catalog.redshift else np.full(len(values), np.nan)
    redshift = np.where(is_galaxy_redshift(redshift), redshift, np.nan)
    if catalog.redshift and len(redshift) and np.isnan(redshift).all():
        raise DataError(f"{catalog.file}: column {catalog.redshift} holds no redshifts")
    missing = (is_placeholder(values.ravel()) | is_placeholder(errors.ravel())).reshape(values.shape) | (errors <= 0)
    with np.errstate(all="ignore"):
        if is_magnitude:
            flux = 10 ** (0.4 * (ZERO_MAGNITUDE - values))
            error = flux * errors / POGSON
        else:
            scale = np.array([_nanomaggies_per(catalog.unit, curves[band], name) for band in bands])
            flux, error = values * scale, errors * scale
        correction = 10 ** (-0.4 * evaluate(catalog.aperture_correction or "0", table))[..., None]
        flux, error = (flux * correction).astype(np.float32), (error * correction).astype(np.float32)
    selection, (bright, faint) = bands.index(catalog.selection), catalog.magnitude_range
    selected = np.asarray(magnitude(flux[:, selection]))
    incomplete = missing.any(axis=1) | ~(np.isfinite(flux) & np.isfinite(error)).all(axis=1)
    rejections = {
        **outside_ranges(table, catalog.where.items()),
        f"with no {catalog.selection}": missing[:, selection],
        f"outside {bright:g} < {catalog.selection} < {faint:g}": (selected < bright) | (selected > faint),
    }
    in_sample = np.count_nonzero(~np.any(list(rejections.values()), axis=0))
    rejections |= {"that lack a band": incomplete, "with no redshift": np.isnan(redshift) & catalog.fit_redshifts}
    keep = usable_rows(catalog.file, rejections, MIN_GALAXIES)
    # Counts rise towards the limit, so a flux-limited catalogue has many galaxies near it.
    if np.mean(selected[keep] > faint - 0.25) < 0.02:
        raise DataError(
            f"{catalog.file} has next to no galaxies near {catalog.selection} = {faint:g}; "
            "end magnitude_range where the catalogue is still complete, and check the unit"
        )
    if keep.sum() < 0.9 * in_sample:
        log.warning(f"{catalog.file.name}: the fit takes the rows that it keeps for a fair sample of all {in_sample}")
    density = in_sample / catalog.area if catalog.area else None
    return Observations(name, catalog, bands, [curves[band] for band in bands], flux, error, redshift, density).rows(
        keep
    )


def _nanomaggies_per(unit: float | str, curve: Filter, catalog: str) -> float:
    if not isinstance(unit, str):
        return 10 ** (0.4 * (ZERO_MAGNITUDE - unit))
    equivalencies = units.spectral_density(curve.effective_wavelength * units.AA) + units.zero_point_flux(AB_STANDARD)
    try:
        return 1e9 * float(units.Quantity(1, unit).to(units.Jy, equivalencies) / AB_STANDARD)
    except ValueError:
        raise ConfigError(f"catalogs.{catalog}.unit: {unit!r} is not `mag`, a zero point or a flux density") from None


def _from_counts(name: str, counts: FitCounts) -> Observations:
    """A nearly noiseless catalogue in one band."""
    grid = np.linspace(*counts.magnitude_range, 200)
    brighter = read_counts(counts, grid.tolist())
    if np.any(np.diff(brighter) < 0) or brighter[-1] <= brighter[0]:
        raise DataError(f"{counts.file} must list cumulative counts, which rise with magnitude")
    magnitudes = np.interp(np.linspace(brighter[0], brighter[-1], COUNT_ROWS), brighter, grid)
    flux = 10 ** (0.4 * (ZERO_MAGNITUDE - magnitudes[:, None].astype(np.float32)))
    settings = FitCatalog.parse(
        {key: getattr(counts, key) for key in ("file", "ebv", "magnitude_range", "weight")}
        | {
            "unit": "nanomaggy",
            "bands": {"m": CatalogBand(filter=counts.filter)},
            "selection": "m",
            "degrees_of_freedom": 100,
        }
    )
    curves, redshift = [load_filter(counts.filter)], np.full(COUNT_ROWS, np.nan)
    return Observations(name, settings, ("m",), curves, flux, COUNT_ERROR * flux, redshift, brighter[-1] - brighter[0])
