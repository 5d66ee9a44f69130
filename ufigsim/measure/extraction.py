"""From the images of a tile to the columns of its catalogue."""

from collections.abc import Mapping

import numpy as np

from ufigsim.errors import DataError
from ufigsim.io.maps import relative_noise
from ufigsim.io.tables import Columns
from ufigsim.measure.background import Background, measure_background
from ufigsim.measure.detection import Detections, detect
from ufigsim.measure.flags import Flag
from ufigsim.measure.islands import find_islands
from ufigsim.measure.photometry import Photometry, measure_band
from ufigsim.settings.conditions import BandConditions, TileConditions
from ufigsim.settings.config import Limits
from ufigsim.settings.extraction import Extraction

NEARLY_SATURATED = 0.98  # the sky's own variation moves a clipped pixel off the nominal level


def background_of(image: np.ndarray, band: str, noise: np.ndarray | None, settings: Extraction) -> Background:
    try:
        background = measure_background(image, settings.background_cell, settings.background_filter, noise)
    except DataError as error:
        raise DataError(f"band {band}: {error}") from None
    if not background.rms > 0:
        raise DataError(f"band {band}: the image has no noise, and detection is relative to the noise")
    return background


def find_objects(
    image: np.ndarray, background: Background, noise: np.ndarray | None, settings: Extraction, limits: Limits
) -> Detections:
    islands = find_islands(image, background, noise, settings, limits.detected_fraction)
    return detect(islands, image.shape, settings, limits.blend_pixels)


def extract_columns(
    images: Mapping[str, np.ndarray], tile: TileConditions, settings: Extraction, limits: Limits, min_snr: float | None
) -> Columns:
    """Detect in one band and measure in all. Objects under `min_snr` get NaN in the other bands."""
    columns: Columns = {}
    for name in sorted(tile.bands, key=lambda name: name != tile.detection_band):
        image, band = images[name], tile.bands[name]
        noise = relative_noise(band, tile.shape)
        background = background_of(image, name, noise, settings)
        if name == tile.detection_band:
            detections = find_objects(image, background, noise, settings, limits)
            columns, rows = _geometry(detections, tile.shape), np.arange(len(detections.objects))
        kron_radius = columns["kron_radius"][rows] if "kron_radius" in columns else None
        photometry = measure_band(image, background, detections, rows, settings, kron_radius)
        columns.setdefault("kron_radius", photometry.kron_radius)
        columns["flags"][rows[photometry.peak >= NEARLY_SATURATED * band.saturation]] |= Flag.SATURATED
        columns["flags"][rows[photometry.masked_pixels > 0]] |= Flag.MASKED
        at = (np.rint(columns[axis][rows]).astype(int) for axis in "yx")
        depth = np.ones(len(rows)) if noise is None else noise[*at].astype(float)
        for quantity, values in _fluxes(photometry, background.rms, depth, band, settings).items():
            columns[f"{quantity}_{name}"] = np.full(len(detections.objects), np.nan)
            columns[f"{quantity}_{name}"][rows] = values
        if name == tile.detection_band and min_snr is not None:
            rows = np.flatnonzero(columns[f"flux_auto_{name}"] > min_snr * columns[f"fluxerr_auto_{name}"])
    return columns


def magnitudes(flux: np.ndarray, zero_point: float) -> np.ndarray:
    """NaN where the flux is not positive."""
    return zero_point - 2.5 * np.log10(np.where(flux > 0, flux, np.nan))


def shape_columns(a: np.ndarray, b: np.ndarray, theta: np.ndarray) -> Columns:
    """Isophotal shapes, as seen through the PSF and the detection filter. `theta` is in radians from x to y."""
    shear = (a - b) / (a + b)
    return {"a": a, "b": b, "theta": theta, "g1": shear * np.cos(2 * theta), "g2": shear * np.sin(2 * theta)}


def _geometry(detections: Detections, shape: tuple[int, int]) -> Columns:
    objects = detections.objects
    at_edge = (objects["xmin"] == 0) | (objects["ymin"] == 0)
    at_edge |= (objects["xmax"] == shape[1] - 1) | (objects["ymax"] == shape[0] - 1)
    return {
        "x": objects["x"],
        "y": objects["y"],
        "flags": (detections.blended * int(Flag.BLENDED) + at_edge * int(Flag.TRUNCATED)).astype(np.int64),
        **shape_columns(objects["a"], objects["b"], objects["theta"]),
    }


def _fluxes(
    photometry: Photometry, rms: float, depth: np.ndarray, band: BandConditions, settings: Extraction
) -> Columns:
    def error(flux: np.ndarray, area: np.ndarray | float) -> np.ndarray:
        return depth * np.sqrt(area * rms**2 + (flux.clip(0) / band.gain if band.gain else 0))

    columns = {
        "flux_auto": photometry.flux_auto,
        "fluxerr_auto": error(photometry.flux_auto, photometry.area_auto),
        "mag_auto": magnitudes(photometry.flux_auto, band.zero_point),
        "flux_radius": photometry.flux_radius,
    }
    for number, (diameter, flux) in enumerate(zip(settings.apertures, photometry.flux_aper, strict=True), start=1):
        label = "aper" if number == 1 else f"aper{number}"
        columns[f"flux_{label}"], columns[f"fluxerr_{label}"] = flux, error(flux, np.pi * diameter**2 / 4)
        columns[f"mag_{label}"] = magnitudes(flux, band.zero_point)
    return columns
