"""Published number counts."""

from collections.abc import Sequence

import numpy as np

from ufigsim.errors import DataError
from ufigsim.io.tables import read_columns, read_curve
from ufigsim.settings.references import CountsFile


def read_counts(table: CountsFile, magnitudes: Sequence[float]) -> np.ndarray:
    """Galaxies per deg² brighter than each magnitude."""
    listed, count = read_columns(table.file, table.columns).values() if table.columns else read_curve(table.file)
    if min(magnitudes) < listed.min() or max(magnitudes) > listed.max() or np.any(np.diff(listed) <= 0):
        raise DataError(f"{table.file} must list rising magnitudes that cover {min(magnitudes)} to {max(magnitudes)}")
    return np.exp(np.interp(magnitudes, listed, np.log(count.clip(1e-30))))
