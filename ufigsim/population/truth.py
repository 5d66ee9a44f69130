"""What a truth table must hold, and a user's own."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ufigsim.errors import DataError
from ufigsim.io.sky import tile_wcs
from ufigsim.io.tables import Columns, is_placeholder, read_columns
from ufigsim.settings.conditions import TileConditions
from ufigsim.settings.population import SERSIC_RANGE

PROFILE_DEFAULTS = {"redshift": np.nan, "sersic_n": 1.0, "g1": 0.0, "g2": 0.0}
MAX_R50 = 1e5  # arcsec
INVISIBLE = 99.0


def checked_truth(truth: Any, bands: Iterable[str], source: str = "the truth table") -> Columns:
    """The columns that rendering needs, as plain arrays, or an error that names the first bad row."""
    names = ["x", "y", "r50", "sersic_n", "g1", "g2", *(f"mag_{band}" for band in bands)]
    if missing := [name for name in names if name not in truth.keys()]:  # noqa: SIM118 (a Table iterates rows)
        raise DataError(f"{source} lacks the column {', '.join(missing)}")
    columns = {name: np.ma.filled(np.ma.asarray(truth[name], float), np.nan).view(np.ndarray) for name in names}
    is_star = columns["r50"] == 0
    for name in ("sersic_n", "g1", "g2"):  # a star's are ignored
        columns[name] = np.where(is_star, PROFILE_DEFAULTS[name], columns[name])
    low, high = SERSIC_RANGE
    rules = [
        ("x", np.abs(columns["x"]) < 1e9, "a position in pixels"),
        ("y", np.abs(columns["y"]) < 1e9, "a position in pixels"),
        ("r50", (columns["r50"] >= 0) & (columns["r50"] < MAX_R50), "a radius in arcsec, or 0 for a star"),
        ("sersic_n", np.abs(np.clip(columns["sersic_n"], low, high) - columns["sersic_n"]) < 1e-6, f"{low} to {high}"),
        ("g1", np.hypot(columns["g1"], columns["g2"]) < 1, "a shear that, with g2, has a modulus below 1"),
        *((name, columns[name] > -30, f"a magnitude, or {INVISIBLE:g} if invisible") for name in names[6:]),
    ]
    for name, holds, expected in rules:
        if not holds.all():
            row = int(np.argmin(holds))
            raise DataError(f"{source}: row {row + 1} has {name} = {columns[name][row]:g}; expected {expected}")
    return columns


def read_truth(path: Path, tile: TileConditions) -> Columns:
    """A user's table. Sources are placed by `ra` and `dec` if there is no `x` and `y`."""
    magnitudes = [f"mag_{band}" for band in tile.bands]
    columns = read_columns(path, ["r50", *magnitudes], ["x", "y", "ra", "dec", *PROFILE_DEFAULTS])
    if not columns.keys() >= {"x", "y"} and columns.keys() >= {"ra", "dec"}:
        columns["x"], columns["y"] = tile_wcs(tile).all_world2pix(columns["ra"], columns["dec"], 0, quiet=True)
        in_view = np.isfinite(columns["x"]) | ~np.isfinite(columns["ra"] + columns["dec"])
        columns = {name: values[in_view] for name, values in columns.items()}
    if columns["r50"].any():
        for name in {"sersic_n", "g1", "g2"} - columns.keys():
            raise DataError(f"{path} lacks the column {name}")
    for name, default in PROFILE_DEFAULTS.items():
        columns.setdefault(name, np.full(len(columns["r50"]), default))
    columns["redshift"][is_placeholder(columns["redshift"])] = np.nan
    checked_truth(columns, tile.bands, str(path))
    return columns


def lensed(columns: Mapping[str, np.ndarray], shear: tuple[float, float]) -> Columns:
    """The table with a lensing shear applied to its galaxies' shapes (Seitz & Schneider 1997)."""
    if not any(shear):
        return dict(columns)
    shape, lens = columns["g1"] + 1j * columns["g2"], complex(*shear)
    shape = np.where(columns["r50"] > 0, (shape + lens) / (1 + lens.conjugate() * shape), 0)
    return {**columns, "g1": shape.real, "g2": shape.imag}
