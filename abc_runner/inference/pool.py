"""The stored draws on which a posterior rests."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from abc_runner.priors.rounds import tiles_of
from abc_runner.regression import MAX_DRAWS, nearest
from abc_runner.settings import AbcSettings
from abc_runner.simulation.observation import Observation
from abc_runner.simulation.simulator import read_region
from abc_runner.storage.status import NOTHING_FITS
from abc_runner.storage.store import OK, Store, unbroken
from abc_runner.summaries.distances import common_quantile_order
from ufigsim import DataError

MIN_DRAWS = 5
ENOUGH_DRAWS = 150  # for a round to be preferred to the one before it


class Pool(NamedTuple):
    """Draws from the prior within one round's region, all on the same tiles."""

    indices: np.ndarray
    round: int
    tiles: list[int]


def pools_of(run: Path, settings: AbcSettings, tile_count: int) -> list[Pool]:
    """For each round that has begun. A round's pool takes in the earlier draws that it could have made."""
    draws = Store(run).read(["round", "tiles", "status", "latent"])
    usable = unbroken(draws["index"])
    if not usable:
        raise DataError(f"{run} has no draws yet")
    draws = {name: values[:usable] for name, values in draws.items()}
    if not np.any(draws["status"] == OK):
        raise DataError(f"{run}: {NOTHING_FITS}")
    pools = []
    for number in range(draws["round"].max() + 1):
        tiles = tiles_of(number, settings, tile_count)
        inside = draws["round"] == number
        earlier = draws["round"] < number
        inside[earlier] = read_region(run, number, draws["latent"].shape[1]).contains(draws["latent"][earlier])
        pools.append(
            Pool(draws["index"][inside & (draws["status"] == OK) & (draws["tiles"] == len(tiles))], number, tiles)
        )
    return pools


def best_pool(pools: list[Pool]) -> Pool:
    enough = min(ENOUGH_DRAWS, max(len(pool.indices) for pool in pools))
    if enough < MIN_DRAWS:
        raise DataError(
            f"only {enough} draws have succeeded, and a posterior needs {MIN_DRAWS}; extend the run with --draws"
        )
    return next(pool for pool in reversed(pools) if len(pool.indices) >= enough)


def accepted_count(settings: AbcSettings, draws: int) -> int:
    """For rejection."""
    return max(min(settings.accept, draws // 5), 2)


def accept(run: Path, pool: Pool, settings: AbcSettings) -> Pool:
    """The draws that rejection keeps, or those near enough to the data for regression."""
    if settings.method == "rejection":
        distances = Store(run).read(["distances"], pool.indices)["distances"]
        rows = np.sort(common_quantile_order(distances)[: accepted_count(settings, len(distances))])
        return pool._replace(indices=pool.indices[rows])
    return near_data(run, pool)


def near_data(run: Path, pool: Pool) -> Pool:
    if len(pool.indices) <= MAX_DRAWS:
        return pool
    features = Store(run).read(["features"], pool.indices)["features"]
    return pool._replace(indices=pool.indices[nearest(features, Observation.of(run).features(pool.tiles), MAX_DRAWS)])
