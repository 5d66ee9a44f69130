"""What a real tile's headers and pixels say about its observing conditions (Herbel et al. 2017, section 5.1)."""

import contextlib
import logging
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ufigsim.errors import ConfigError, DataError
from ufigsim.io.images import Image, read_image
from ufigsim.io.maps import pack_mask, read_relative_noise
from ufigsim.io.real_tile import RealTile, read_real_tile
from ufigsim.io.sky import header_pixel_scale, reddening_at
from ufigsim.measure.background import Background, subtract_background
from ufigsim.measure.detection import Detections
from ufigsim.measure.extraction import NEARLY_SATURATED, background_of, find_objects
from ufigsim.measure.noise import measure_noise
from ufigsim.measure.photometry import measure_band
from ufigsim.measure.psf_fit import PsfFit, fit_stamp, fit_stars
from ufigsim.measure.stars import MIN_STARS, cut_stamps, find_stars, undamaged
from ufigsim.settings.conditions import calibration, resolve_pixel_scale, tile_center
from ufigsim.settings.config import Config
from ufigsim.settings.psf import StampPsf
from ufigsim.settings.survey import BandMeasurement, BandSettings, Survey, TileMeasurement

log = logging.getLogger(__name__)
STAMP_RADII = 7  # a star's stamp reaches this many half-light radii
MIN_BAND_SNR = 10
MIN_SKY_ELECTRONS = 0.03  # no sky is this dark: a header's gain that implies it is in another unit


def needs_measuring(survey: Survey, number: int) -> bool:
    """Whether a tile's conditions depend on files that have not been read yet."""
    tile = survey.tile(number)
    if tile.measured is not None:
        return False
    has_stamp = any(isinstance(survey.given_settings(number, band).get("psf"), StampPsf) for band in survey.bands)
    return bool(tile.is_real or tile.mask or tile.weights or tile.variances or survey.dust_map or has_stamp)


def measure_tile(config: Config, number: int) -> TileMeasurement:
    survey, tile = config.survey, config.survey.tile(number)
    detection_band = str(survey.detection_band)
    if not (tile.images or tile.shape or survey.shape):
        raise ConfigError("survey.shape is missing: give [rows, columns], or real images")
    real = read_real_tile(tile, detection_band, tile.shape or survey.shape)
    shape = real.unusable.shape
    header_scale = header_pixel_scale(real.images[detection_band], real.wcs) if real.images else None
    pixel_scale = resolve_pixel_scale(survey, header_scale)
    bands: dict[str, dict[str, Any]] = {band: {"settings": {}} for band in survey.bands}
    if real.images:
        bands |= _measure_images(config, number, real, pixel_scale)
    for band, found in bands.items():
        if band in real.depth_maps:
            found |= {
                "map_unit": real.depth_maps[band].unit,
                "map_includes_sources": real.depth_maps[band].includes_sources,
            }
        if isinstance(psf := survey.given_settings(number, band).get("psf"), StampPsf):
            pixels = read_image(psf.file, "psf", band).pixels
            try:
                found["stamp_psf"] = fit_stamp(pixels, pixel_scale)
            except DataError as error:
                raise DataError(f"{psf.file}: {error}") from None
    ebv = None
    if survey.dust_map:
        middle = [(side - 1) / 2 for side in shape[::-1]]
        center = real.wcs.all_pix2world([middle], 0)[0] if real.wcs else tile_center(survey, number, shape, pixel_scale)
        ebv = reddening_at(survey.dust_map, *center)
    return TileMeasurement(
        shape=shape,
        pixel_scale=header_scale,
        wcs=real.wcs.to_header_string(relax=True) if real.wcs else None,
        ebv=ebv,
        packed_mask=pack_mask(real.unusable),
        bands={band: BandMeasurement.parse(found) for band, found in bands.items()},
    )


def _measure_images(config: Config, number: int, real: RealTile, pixel_scale: float) -> dict[str, dict[str, Any]]:
    """Each band's header values, noise and PSF. The stars are found in the detection band."""
    survey, bands, stars = config.survey, {}, np.empty(0, int)
    for band in sorted(survey.bands, key=lambda name: name != survey.detection_band):
        image, given = real.images[band], survey.given_settings(number, band)
        depth = read_relative_noise(real.depth_maps[band], image.pixels.shape) if band in real.depth_maps else None
        background = background_of(image.pixels, band, depth, config.extraction)
        residual = subtract_background(image.pixels, background) / (1 if depth is None else depth)
        if band == survey.detection_band:
            detections = find_objects(image.pixels, background, depth, config.extraction, config.limits)
        settings = _from_header(image, background, "gain" in given, band)
        saturation = calibration(survey, number, band, BandSettings.parse(settings)).get("saturation", math.inf)
        bands[band] = found = {"settings": settings, "sky_level": background.level}
        with _needed_unless("sky_sigma" in given, band):
            noise = measure_noise(residual)
            settings |= {"sky_sigma": noise.sigma * background.rms, "noise_correlation": noise.correlation}
            found["sky_sigma_error"] = noise.sigma_error * background.rms
        with _needed_unless("psf" in given, band):
            noise_boost = max(1 + 2 * sum(settings.get("noise_correlation", ())), 1)
            snr, radius, clean = _quality(image.pixels, background, detections, saturation, config)
            if band == survey.detection_band:
                stars = find_stars(residual, detections, snr, radius, clean, noise_boost)
            usable = stars[clean[stars] & (snr[stars] > MIN_BAND_SNR)]
            fit = _measure_psf(residual, detections, usable, radius, pixel_scale, noise_boost)
            settings["psf"] = fit.psf
            found |= {"psf_radius": fit.radius, "psf_radius_error": fit.radius_error, "stars": fit.stars}
    return bands


@contextlib.contextmanager
def _needed_unless(is_given: bool, band: str) -> Iterator[None]:
    """What the user gives is measured only as a check, and need not be measurable."""
    try:
        yield
    except DataError as error:
        if not is_given:
            raise DataError(f"band {band}: {error}") from None


def _from_header(image: Image, background: Background, gain_is_given: bool, band: str) -> dict[str, Any]:
    gain, saturation = image.gain(), image.saturation()
    if gain and gain * background.rms < MIN_SKY_ELECTRONS:
        if not gain_is_given:
            log.warning(
                f"band {band}: the header's gain of {gain:g} cannot be per image unit; simulating no source noise"
            )
        gain = 0.0
    above_sky = saturation - background.level if saturation and saturation > background.level else None
    return {"zero_point": image.zero_point(), "gain": gain, "saturation": above_sky}


def _quality(
    image: np.ndarray, background: Background, detections: Detections, saturation: float, config: Config
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each detection's S/N and half-light radius, and whether it is free of saturated and masked pixels."""
    settings = config.extraction.replace(local_background=0, apertures=())
    photometry = measure_band(image, background, detections, np.arange(len(detections.objects)), settings)
    snr = photometry.flux_auto / (background.rms * np.sqrt(photometry.area_auto.clip(1)))
    return (
        snr,
        photometry.flux_radius,
        (photometry.peak < 0.5 * NEARLY_SATURATED * saturation) & (photometry.masked_pixels == 0),
    )


def _measure_psf(
    residual: np.ndarray,
    detections: Detections,
    stars: np.ndarray,
    radii: np.ndarray,
    pixel_scale: float,
    noise_boost: float,
) -> PsfFit:
    if len(stars) < MIN_STARS:
        raise DataError(f"too few stars to measure the PSF (only {len(stars)} are bright enough here); give its psf")
    radius = max(float(np.median(radii[stars])), 0.6)
    stamps = undamaged(
        cut_stamps(residual, detections, stars, math.ceil(STAMP_RADII * radius)), radius, residual.shape, noise_boost
    )
    return fit_stars(stamps, radius, residual.shape, pixel_scale, noise_boost)
