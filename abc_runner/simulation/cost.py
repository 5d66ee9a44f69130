"""What a run would cost, from a few timed draws."""

import functools
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np

from abc_runner.dispatch.executors import Workers
from abc_runner.dispatch.sweep import as_completed
from abc_runner.priors.rounds import schedule
from abc_runner.settings import abc_settings
from abc_runner.simulation.observation import observe
from abc_runner.simulation.run import DEFAULT_SEED, describe_run
from abc_runner.simulation.simulator import simulate_draw
from abc_runner.storage.manifest import write_manifest
from abc_runner.storage.status import failures
from ufigsim import Config, progress

TIMED_DRAWS = 8
TIMED_TILES = 2


def estimate_cost(config: Config, workers: Workers, draws: int | None) -> str:
    """Runs draws from the whole prior on a few of the tiles, in a folder that is then removed."""
    settings, tiles = abc_settings(config), config.survey.tiles
    draws = draws or settings.draws
    few = tiles[:: max(len(tiles) // TIMED_TILES, 1)][:TIMED_TILES]
    trial = config.model_copy(
        update={
            "survey": config.survey.model_copy(update={"tiles": few}),
            "abc": config.abc | {"rounds": {"narrowing": 0}},
        }
    )
    # In the working directory, which the ranks on other nodes can see too.
    with tempfile.TemporaryDirectory(prefix=".abc-dry-run-", dir=Path.cwd()) as name:
        folder, rows = Path(name), []
        write_manifest(folder, describe_run(trial, workers, DEFAULT_SEED, TIMED_DRAWS))
        observe(folder, workers)
        observed_bytes = sum(path.stat().st_size for path in (folder / "observed").iterdir()) * len(tiles) / len(few)
        with progress("timed draws", TIMED_DRAWS) as advance:
            for row in filter(None, as_completed(workers, functools.partial(_timed_draw, folder), range(TIMED_DRAWS))):
                rows.append(row)
                advance()
    per_tile = np.array([row["seconds"] for row in rows]) / len(few)
    hours = sum(count * used for count, used in schedule(draws, settings, len(tiles))) * per_tile.mean() / 3600
    row_bytes = sum(np.asarray(value).nbytes for value in rows[0].values())
    failed = failures(np.array([row["status"] for row in rows]))
    return "\n".join(
        [
            f"{draws} draws on {len(tiles)} tile(s), at {per_tile.mean():.3g} core-seconds a tile",
            f"core-hours: {hours:.3g} +- {hours * per_tile.std(ddof=1) / per_tile.mean() / np.sqrt(len(rows)):.2g}",
            f"memory per rank: {max(row['memory'] for row in rows) / 1e9:.2f} GB",
            f"disk: {(draws * row_bytes + observed_bytes) / 1e6:.1f} MB",
            *(f"failed: {count} of {TIMED_DRAWS}, {reason}" for reason, count in failed.items()),
        ]
    )


def _timed_draw(folder: Path, index: int) -> dict:
    _warm_up(folder)
    row = simulate_draw(folder, "dry run", index)
    return row | {
        "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    }


@functools.cache
def _warm_up(folder: Path) -> None:
    """Each worker's first draw includes compilation and tables, which a real run pays only once."""
    simulate_draw(folder, "dry run", 0)
