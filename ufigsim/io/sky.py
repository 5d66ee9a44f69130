"""Positions on the sky: a tile's WCS, and maps of Galactic dust."""

import functools
import warnings

import numpy as np
from astropy.io import fits
from astropy.wcs import WCS
from astropy.wcs.utils import proj_plane_pixel_area

from ufigsim.errors import DataError
from ufigsim.io.images import Image, read_image
from ufigsim.settings.conditions import TileConditions
from ufigsim.settings.files import ImageFile


def celestial_wcs(image: Image) -> WCS | None:
    """The WCS in an image's header, if it has one that wcslib accepts."""
    with warnings.catch_warnings(action="ignore"):
        try:
            wcs = WCS(image.header, naxis=2)
        except (ValueError, KeyError):
            return None
    return wcs if wcs.has_celestial else None


def header_pixel_scale(image: Image, wcs: WCS | None) -> float | None:
    if wcs is not None:
        return round(3600 * float(np.sqrt(proj_plane_pixel_area(wcs))), 7)
    return image.number("PIXSCALE", "PIXSCAL1", "SECPIX") or None


def tile_wcs(tile: TileConditions) -> WCS:
    """A real tile's own WCS, or else a tangent plane with north up and east to the left."""
    return _wcs(tile.wcs, tile.shape, tile.pixel_scale, tile.center)


@functools.lru_cache(maxsize=256)
def _wcs(header: str | None, shape: tuple[int, int], pixel_scale: float, center: tuple[float, float]) -> WCS:
    if header is not None:
        with warnings.catch_warnings(action="ignore"):
            return WCS(fits.Header.fromstring(header))
    wcs = WCS(naxis=2)
    wcs.wcs.ctype = "RA---TAN", "DEC--TAN"
    wcs.wcs.crval, wcs.wcs.crpix = center, ((shape[1] + 1) / 2, (shape[0] + 1) / 2)
    wcs.wcs.cdelt = -pixel_scale / 3600, pixel_scale / 3600
    return wcs


def sky_positions(tile: TileConditions, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    ra, dec = tile_wcs(tile).all_pix2world(x, y, 0)
    return {"ra": ra, "dec": dec}


def reddening_at(dust_map: ImageFile, ra: float, dec: float) -> float:
    """E(B-V) from a map in any celestial frame."""
    from astropy.coordinates import SkyCoord
    from scipy.ndimage import map_coordinates

    image = read_image(dust_map)
    if (wcs := celestial_wcs(image)) is None:
        raise DataError(f"{dust_map}: a dust map needs a celestial WCS")
    x, y = wcs.world_to_pixel(SkyCoord(ra, dec, unit="deg"))
    inside = all(-0.5 <= at <= side - 0.5 for at, side in zip((y, x), image.pixels.shape, strict=True))
    value = float(map_coordinates(image.pixels, [[y], [x]], order=1, mode="nearest")[0]) if inside else np.nan
    if not 0 <= value <= 10:
        raise DataError(f"{dust_map} has no E(B-V) at RA {ra:.4f}, Dec {dec:.4f}")
    return value
