"""What a real tile's headers and pixels say about its observing conditions (Herbel et al. 2017, section 5.1)."""

import logging
import math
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
from ufigsim.measure.psf_fit import fit_stamp, fit_stars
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
        _measure_images(config, number, real, pixel_scale, bands)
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


def _measure_images(
    config: Config, number: int, real: RealTile, pixel_scale: float, bands: dict[str, dict[str, Any]]
) -> None:
    """Enter each band's header values, noise and PSF in `bands`. What the user gives need not be measurable."""
    survey, settings = config.survey, config.extraction
    stars: np.ndarray | DataError | None = None
    for band in sorted(survey.bands, key=lambda name: name != survey.detection_band):
        image, given, found = real.images[band], survey.given_settings(number, band), bands[band]
        depth = read_relative_noise(real.depth_maps[band], image.pixels.shape) if band in real.depth_maps else None
        background = background_of(image.pixels, band, depth, settings)
        residual = subtract_background(image.pixels, background) / (1 if depth is None else depth)
        found |= {"settings": _from_header(image, background, "gain" in given, band), "sky_level": background.level}
        noise_boost = 1.0
        try:
            noise = measure_noise(residual)
            found["settings"] |= {"sky_sigma": noise.sigma * background.rms, "noise_correlation": noise.correlation}
            found["sky_sigma_error"] = noise.sigma_error * background.rms
            noise_boost = max(1 + 2 * sum(noise.correlation), 1)
        except DataError as error:
            if "sky_sigma" not in given:
                raise DataError(f"band {band}: {error}") from None
        if stars is None:
            detections = find_objects(image.pixels, background, depth, settings, config.limits)
        saturation = calibration(survey, number, band, BandSettings.parse(found["settings"])).get(
            "saturation", math.inf
        )
        try:
            if isinstance(stars, DataError):
                raise stars
            snr, radius, clean = _quality(image.pixels, background, detections, saturation, config)
            if stars is None:
                stars = find_stars(residual, detections, snr, radius, clean, noise_boost)
            found |= _measure_psf(
                residual,
                detections,
                stars[clean[stars] & (snr[stars] > MIN_BAND_SNR)],
                radius,
                pixel_scale,
                noise_boost,
            )
            found["settings"]["psf"] = found.pop("psf")
        except DataError as error:
            stars = error if stars is None else stars
            if "psf" not in given:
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
) -> dict[str, Any]:
    if len(stars) < MIN_STARS:
        raise DataError(f"too few stars to measure the PSF (only {len(stars)} are bright enough here); give its psf")
    radius = max(float(np.median(radii[stars])), 0.6)
    stamps = undamaged(
        cut_stamps(residual, detections, stars, math.ceil(STAMP_RADII * radius)), radius, residual.shape, noise_boost
    )
    fit = fit_stars(stamps, radius, residual.shape, pixel_scale, noise_boost)
    return {"psf": fit.psf, "psf_radius": fit.radius, "psf_radius_error": fit.radius_error, "stars": fit.stars}
