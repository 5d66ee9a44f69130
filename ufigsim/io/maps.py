"""Masks and maps of the depth, which apply alike to a real tile and to its simulations."""

import base64
import functools
import zlib

import numpy as np

from ufigsim.errors import DataError
from ufigsim.io.images import read_image
from ufigsim.settings.conditions import BandConditions, DepthMap, TileConditions
from ufigsim.settings.files import ImageFile

MAX_RELATIVE_VARIANCE = 1e4  # pixels that are noisier than this count as masked


def pack_mask(mask: np.ndarray) -> str | None:
    """A mask as short text, so that simulating a tile need not read its real images again."""
    return base64.b64encode(zlib.compress(np.packbits(mask).tobytes())).decode() if mask.any() else None


def unpack_mask(tile: TileConditions) -> np.ndarray | None:
    if tile.packed_mask is None:
        return None
    bits = np.frombuffer(zlib.decompress(base64.b64decode(tile.packed_mask)), np.uint8)
    return np.unpackbits(bits, count=tile.shape[0] * tile.shape[1]).reshape(tile.shape).view(bool)


def read_map(source: ImageFile, role: str, shape: tuple[int, int]) -> np.ndarray:
    pixels = read_image(source, role).pixels
    if pixels.shape != shape:
        raise DataError(f"{source}: the {role} map has shape {pixels.shape}, but the tile has {shape}")
    return pixels


def relative_variance(pixels: np.ndarray, depth_map: DepthMap) -> np.ndarray:
    """A map's variance over the typical one; NaN where it marks a pixel as unusable."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        variance = pixels / np.float32(depth_map.unit)
        if not depth_map.is_variance:
            np.reciprocal(variance, out=variance)
    variance[~((variance > 0) & (variance < MAX_RELATIVE_VARIANCE))] = np.nan
    return variance


def relative_noise(band: BandConditions, shape: tuple[int, int]) -> np.ndarray | None:
    """Each pixel's sky rms over `sky_sigma`, or None if the depth is uniform. Not to be modified."""
    if band.depth_map is None:
        return None
    return _relative_noise(band.depth_map, shape, band.depth_map.image.file.stat().st_mtime_ns)


# Rendering and measuring a tile both need its maps, so those of one tile of ten bands are kept.
@functools.lru_cache(maxsize=10)
def _relative_noise(depth_map: DepthMap, shape: tuple[int, int], version: int) -> np.ndarray:
    pixels = read_map(depth_map.image, "variance" if depth_map.is_variance else "weight", shape)
    return np.sqrt(np.nan_to_num(relative_variance(pixels, depth_map), copy=False, nan=1.0))
