"""Other galaxy populations, sent through the tiles, cuts and summaries of a run."""

import functools
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ufigsim
from abc_runner.dispatch.executors import Workers
from abc_runner.dispatch.sweep import as_completed
from abc_runner.inference.posterior import Posterior
from abc_runner.settings import MAX_DRAWS, population_of
from abc_runner.simulation.simulator import simulator_of
from abc_runner.storage.manifest import read_manifest, simulator_version
from abc_runner.storage.store import Rows
from abc_runner.summaries.distances import thinned
from ufigsim import DataError, DrawnPopulation, PopCosmosPopulation, WorkLimitError


class Task(NamedTuple):
    number: int
    population: DrawnPopulation


def popcosmos_populations(posterior: Posterior, file: Path | None, count: int) -> list[DrawnPopulation]:
    """The shipped model, or that in a file, under the run's own stars and limits."""
    entries = _surroundings(posterior) | ({"file": file} if file else {})
    return [PopCosmosPopulation.parse(entries)] * count


def posterior_populations(posterior: Posterior, other: Posterior, count: int) -> list[DrawnPopulation]:
    """Draws from another run's posterior, likewise."""
    latents = np.resize(thinned(other.latent, count), (count, other.prior.size))
    populations = (population_of(other.prior.config_for(other.prior.values(latent))) for latent in latents)
    return [population.model_copy(update=_surroundings(posterior)) for population in populations]


def predict(posterior: Posterior, populations: Sequence[DrawnPopulation], workers: Workers) -> Rows:
    """Summaries as a run stores them. Each has its own structure, noise and calibration errors."""
    if read_manifest(posterior.run)["simulator_version"] != simulator_version():
        raise DataError(f"{posterior.run} is from another version of the simulator, so its distances would not compare")
    simulate = functools.partial(_simulate, posterior.run.absolute(), uuid.uuid4().hex, posterior.pool.tiles)
    results = {}
    with ufigsim.progress("simulations", len(populations)) as advance:
        for number, result in filter(None, as_completed(workers, simulate, map(Task._make, enumerate(populations)))):
            results[number] = result
            advance()
    rows = [results[number] for number in sorted(results) if isinstance(results[number], dict)]
    if len(rows) < max(len(results) / 2, 2):
        raise DataError(f"most of the simulations failed: {next(r for r in results.values() if isinstance(r, str))}")
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _surroundings(posterior: Posterior) -> dict:
    own = population_of(posterior.config)
    return {name: getattr(own, name) for name in DrawnPopulation.model_fields if name != "parameters"}


def _simulate(run: Path, session: str, tiles: list[int], task: Task) -> tuple[int, Rows | str]:
    simulator, index = simulator_of(run, session), MAX_DRAWS + task.number  # no draw of the run has this index
    rng = ufigsim.random_stream(simulator.seed, index, "parameters")
    values = simulator.prior.values(rng.standard_normal(simulator.prior.size))
    config = simulator.prior.config_for(values).model_copy(update={"population": task.population})
    try:
        return task.number, simulator.summarize(config, values, index, tiles)
    except WorkLimitError as error:
        return task.number, str(error)
