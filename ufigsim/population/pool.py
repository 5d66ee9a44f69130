"""A pool of pop-cosmos galaxies. It is computed once and cached, so that tiles need no JAX."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import ufigsim
from ufigsim.io.cache import cached_arrays
from ufigsim.io.tables import Columns
from ufigsim.photometry.cosmology import age_of_universe
from ufigsim.photometry.filters import load_filter

QUENCHED = 0.2  # specific SFR times the universe's age, below which a galaxy is red (Pacifici et al. 2016)


@dataclass(frozen=True, eq=False)
class Pool:
    """All galaxies of some deg² that are brighter than the model's limit, without noise or extinction."""

    redshift: np.ndarray
    log_mass: np.ndarray
    log_sfr: np.ndarray
    is_red: np.ndarray
    magnitudes: np.ndarray  # (filters, galaxies)
    above_limit: np.ndarray  # magnitudes, in the band of that limit
    area: float


def pool_of(file: Path, size: int, filters: tuple[str | Path, ...]) -> Pool:
    status = file.stat()
    return _pool(file, (status.st_mtime_ns, status.st_size), size, filters)


@functools.lru_cache(maxsize=8)
def _pool(file: Path, changed: tuple[int, int], size: int, filters: tuple[str | Path, ...]) -> Pool:
    digest = hashlib.sha256(b"".join(np.array(load_filter(name)).tobytes() for name in filters))
    with file.open("rb") as stream:
        hashlib.file_digest(stream, lambda: digest)
    identity = (ufigsim.__version__, ufigsim.SIMULATOR_VERSION, digest.hexdigest(), size)
    arrays = cached_arrays("pools", identity, lambda: _build(file, size, filters))
    return Pool(area=float(arrays.pop("area")), **arrays)


def _build(file: Path, size: int, filters: tuple[str | Path, ...]) -> Columns:
    from ufigsim.popcosmos.model import load_model
    from ufigsim.popcosmos.sampling import sample_sky

    model, curves = load_model(file), {Path(name).name + "'" * at: load_filter(name) for at, name in enumerate(filters)}
    drawn, area = sample_sky(model, curves, size, seed=0)
    specific = 10 ** (drawn["log_sfr"] - drawn["log_mass"] + 9)
    return {
        **{name: drawn[name] for name in ("redshift", "log_mass", "log_sfr")},
        "is_red": specific * age_of_universe(drawn["redshift"]) < QUENCHED,
        "magnitudes": np.array([drawn[f"mag_{name}"] for name in curves]),
        "above_limit": model.depth.limit - drawn["depth_mag"],
        "area": np.array(area),
    }
