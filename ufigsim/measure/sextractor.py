"""A user's SExtractor catalogues, in place of our extraction of the real images."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ufigsim.errors import DataError
from ufigsim.io.maps import unpack_mask
from ufigsim.io.tables import Columns, read_columns
from ufigsim.measure.extraction import magnitudes, shape_columns
from ufigsim.measure.flags import Flag
from ufigsim.settings.conditions import TileConditions

REQUIRED = ("X_IMAGE", "Y_IMAGE", "FLUX_AUTO", "FLUXERR_AUTO", "FLUX_RADIUS", "FLAGS")
OPTIONAL = ("MAG_AUTO", "A_IMAGE", "B_IMAGE", "THETA_IMAGE", "KRON_RADIUS")
SHARED_FLAGS = Flag.BLENDED | Flag.SATURATED | Flag.TRUNCATED


def read_sextractor(paths: Mapping[str, Path], tile: TileConditions) -> Columns:
    """One dual-image catalogue per band, as the columns that `extract_columns` gives."""
    tables = {band: read_columns(paths[band], REQUIRED, OPTIONAL) for band in tile.bands}
    first, first_path = tables[tile.detection_band], paths[tile.detection_band]
    columns = {"x": first["X_IMAGE"] - 1, "y": first["Y_IMAGE"] - 1, "flags": np.zeros(len(first["FLAGS"]), np.int64)}
    if not all(
        np.all((columns[axis] > -1) & (columns[axis] < side)) for axis, side in zip("yx", tile.shape, strict=True)
    ):
        raise DataError(f"{first_path} has objects outside the tile's {tile.shape[0]} x {tile.shape[1]} pixels")
    if first.keys() >= {"A_IMAGE", "B_IMAGE", "THETA_IMAGE"}:
        columns |= shape_columns(first["A_IMAGE"], first["B_IMAGE"], np.radians(first["THETA_IMAGE"]))
    for band, table in tables.items():
        if len(table["X_IMAGE"]) != len(first["X_IMAGE"]) or not np.allclose(
            table["X_IMAGE"], first["X_IMAGE"], atol=0.5
        ):
            raise DataError(f"{paths[band]} and {first_path} list different objects; use SExtractor's dual-image mode")
        zero_point = tile.bands[band].zero_point
        _check_zero_point(table, zero_point, paths[band], band)
        columns["flags"] |= np.nan_to_num(table["FLAGS"]).astype(np.int64) & int(SHARED_FLAGS)
        columns |= {
            f"flux_auto_{band}": table["FLUX_AUTO"],
            f"fluxerr_auto_{band}": table["FLUXERR_AUTO"],
            f"mag_auto_{band}": magnitudes(table["FLUX_AUTO"], zero_point),
            f"flux_radius_{band}": table["FLUX_RADIUS"],
        }
    if (mask := unpack_mask(tile)) is not None:
        # Without segments, an object's extent is taken as twice its half-light radius.
        for row, (x, y, radius) in enumerate(
            zip(columns["x"], columns["y"], first["FLUX_RADIUS"].clip(1, 100), strict=True)
        ):
            box = tuple(slice(max(int(at - 2 * radius), 0), int(at + 2 * radius) + 2) for at in (y, x))
            columns["flags"][row] |= Flag.MASKED if mask[box].any() else 0
    return columns


def _check_zero_point(table: Columns, zero_point: float, path: Path, band: str) -> None:
    """Fluxes in another unit than the images' would pass unnoticed. A zero point of 0 is SExtractor's default."""
    positive = table["FLUX_AUTO"] > 0
    if "MAG_AUTO" in table and positive.any():
        used = np.median(table["MAG_AUTO"][positive] + 2.5 * np.log10(table["FLUX_AUTO"][positive]))
        if abs(used) > 0.01 and abs(used - zero_point) > 0.5:
            raise DataError(f"{path} was made with zero point {used:.2f}, but band {band} has {zero_point:g}")
