"""From a run's draws to equal-weight draws of n(z) and of the parameters."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from abc_runner.inference.curves import LEVELS, normalized, to_histograms, to_quantiles
from abc_runner.inference.pool import Pool, accept, best_pool, pools_of
from abc_runner.priors.prior import Prior
from abc_runner.regression import Adjustment, nearest
from abc_runner.settings import AbcSettings
from abc_runner.simulation.observation import Observation, stored_config
from abc_runner.storage.store import OK, Rows, Store
from abc_runner.summaries.redshifts import Group, groups_of, mean_redshifts, redshift_edges
from ufigsim import Config, DataError

MAIN_SAMPLE = "target"
COLUMNS = ("status", "latent", "features", "histograms", "planes", "nz", "tallies")


@dataclass(frozen=True)
class Posterior:
    run: Path  # holds `draws`
    source: Path  # the run from which they were accepted; another one only after new cuts
    config: Config
    settings: AbcSettings
    prior: Prior
    pool: Pool
    draws: Rows  # as simulated
    observed: np.ndarray  # the data's features
    groups: list[Group]
    edges: np.ndarray
    # The posterior's draws, each of which comes from a row of `draws`:
    rows: np.ndarray
    mean_z: np.ndarray  # (draws, groups, field and cosmic)
    nz: np.ndarray  # (draws, groups, field and cosmic, redshifts), of unit sum
    latent: np.ndarray

    @property
    def samples(self) -> list[str]:
        """Their names, the main one first."""
        return sorted(self.config.samples, key=lambda name: name != MAIN_SAMPLE)

    @property
    def main_group(self) -> int:
        """Position in `groups` of the whole main sample."""
        return self.groups.index(Group(MAIN_SAMPLE, None))

    def parameters(self) -> dict[str, np.ndarray]:
        values = [self.prior.values(latent) for latent in self.latent]
        return {name: np.array([draw[name] for draw in values]) for name in self.prior.names}

    def best_rows(self) -> np.ndarray:
        """The simulations that stand for the posterior in figures. Regression cannot adjust a whole catalogue."""
        count = len(self.draws["index"])
        return nearest(
            self.draws["features"], self.observed, count if self.settings.method == "rejection" else max(count // 15, 5)
        )

    def bins_of(self, sample: str) -> list[int]:
        """Positions in `groups` of a sample's tomographic bins, or of the whole sample if it has none."""
        own = [position for position, group in enumerate(self.groups) if group.sample == sample]
        return own[1:] or own


def accepted_pool(run: Path, config: Config, settings: AbcSettings) -> Pool:
    return accept(run, best_pool(pools_of(run, settings, len(config.survey.tiles))), settings)


def infer(run: Path) -> Posterior:
    """The posterior of a run as it stands."""
    config, settings = stored_config(run)
    return posterior_from(run, run, config, settings, accepted_pool(run, config, settings))


def posterior_from(run: Path, source: Path, config: Config, settings: AbcSettings, pool: Pool) -> Posterior:
    draws = Store(run).read(COLUMNS, pool.indices)
    draws = {name: values[draws["status"] == OK] for name, values in draws.items()}
    if len(draws["index"]) < 2:
        raise DataError("the samples are empty in nearly all accepted draws; loosen their cuts")
    groups, edges, observed = (groups_of(config), redshift_edges(config), Observation.of(run).features(pool.tiles))
    means = mean_redshifts(draws["tallies"])
    for group, values in zip(groups, means[..., 0].T, strict=True):
        if np.isnan(values).mean() > 0.5:
            raise DataError(
                f"bin {(group.bin or 0) + 1} of samples.{group.sample} is empty in most draws; change its edges"
            )
    if settings.method == "rejection":
        rows, latent = np.arange(len(means)), draws["latent"]
        mean_z, nz = filled(means), normalized(draws["nz"])
    else:
        rows, mean_z, nz, latent = _adjusted(draws, means, observed, edges)
    return Posterior(
        run,
        source,
        config,
        settings,
        Prior(config, settings),
        pool,
        draws,
        observed,
        groups,
        edges,
        rows,
        mean_z,
        nz,
        latent,
    )


def filled(values: np.ndarray) -> np.ndarray:
    """A draw in which a bin happens to be empty takes the values of another, which keeps their spread."""
    values = values.copy()
    for column in values.reshape(len(values), -1).T:
        missing = np.isnan(column)
        column[missing] = np.resize(column[~missing], missing.sum())
    return values


def _adjusted(draws: Rows, means: np.ndarray, observed: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, ...]:
    count, curves = len(means), means[0].size
    quantiles = to_quantiles(draws["nz"].reshape(count * curves, -1), edges).reshape(count, -1)
    targets = filled(np.hstack([means.reshape(count, -1), quantiles, draws["latent"]]))
    leaders = np.arange(targets.shape[1])
    leaders[curves : curves + quantiles.shape[1]] = np.repeat(np.arange(curves), len(LEVELS))
    adjusted, rows = Adjustment(draws["features"], targets, leaders).draws(observed)
    mean_z, quantiles, latent = np.split(adjusted, [curves, curves + quantiles.shape[1]], axis=1)
    mean_z = mean_z.clip(edges[1] / 2, edges[-2])
    nz = to_histograms(quantiles.reshape(-1, len(LEVELS)), mean_z.ravel(), edges)
    return rows, mean_z.reshape(len(rows), -1, 2), nz.reshape(len(rows), *draws["nz"].shape[1:]), latent
