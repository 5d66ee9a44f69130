"""The true redshifts of the simulated samples."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from astropy.table import Table

from abc_runner.settings import population_of
from ufigsim import Config, Flag, PopCosmosPopulation, Selection

STEP = 0.05
# Sums over a group's objects. Those of redshifts and weights run over objects matched to galaxies.
# Only pop-cosmos has the last: objects beyond its model's limit.
TALLIES = (
    "objects", "stars", "unmatched", "blended", "weight", "z", "blend_z", "cosmic_weight", "cosmic_z", "extrapolated"
)  # fmt: skip


class Group(NamedTuple):
    """A sample, or one of its tomographic bins."""

    sample: str
    bin: int | None

    @property
    def label(self) -> str:
        return self.sample if self.bin is None else f"{self.sample}, bin {self.bin + 1}"

    def among(self, selection: Selection) -> np.ndarray:
        """Which of its sample's objects are in this group."""
        return (selection.bin == self.bin) | (self.bin is None)


def groups_of(config: Config) -> list[Group]:
    return [
        Group(name, number)
        for name, sample in config.samples.items()
        for number in [None, *range(len(sample.bins.edges) - 1 if sample.bins else 0)]
    ]


def redshift_edges(config: Config) -> np.ndarray:
    return STEP * np.arange(np.ceil(population_of(config).max_redshift / STEP - 1e-9) + 1)


def tally_names(config: Config) -> tuple[str, ...]:
    return TALLIES if isinstance(config.population, PopCosmosPopulation) else TALLIES[:-1]


def tally(catalog: Table, selections: Mapping[str, Selection], config: Config) -> tuple[np.ndarray, np.ndarray]:
    """Histograms (groups, field and cosmic, redshifts) and TALLIES (groups, tallies) of a matched catalogue.

    The cosmic ones undo the field's over- and underdensities.
    """
    bins, histograms, tallies = len(redshift_edges(config)) - 1, [], []
    for group in groups_of(config):
        selection = selections[group.sample]
        chosen = group.among(selection)
        r50, redshift, blend, density, flags = (
            np.asarray(catalog[name])[selection.rows[chosen]]
            for name in ("true_r50", "true_redshift", "true_blend_redshift", "true_density", "flags")
        )
        galaxy = r50 > 0
        weight, redshift = selection.weight[chosen][galaxy], redshift[galaxy]
        cosmic = weight / density[galaxy]
        slot = np.minimum(redshift / STEP, bins - 1).astype(int)
        histograms.append([np.bincount(slot, weights, bins) for weights in (weight, cosmic)])
        counts = len(r50), np.sum(r50 == 0), np.isnan(r50).sum(), np.count_nonzero(flags & Flag.BLENDED)
        tallies.append(
            [*counts, weight.sum(), weight @ redshift, weight @ blend[galaxy], cosmic.sum(), cosmic @ redshift]
        )
        if "extrapolated" in tally_names(config):
            tallies[-1].append(np.asarray(catalog["true_extrapolated"])[selection.rows[chosen]].sum())
    return np.array(histograms, float), np.array(tallies, float)


def ratio(tallies: np.ndarray, numerator: str, denominator: str) -> np.ndarray:
    """NaN for an empty group."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return tallies[..., TALLIES.index(numerator)].astype(float) / tallies[..., TALLIES.index(denominator)]


def mean_redshifts(tallies: np.ndarray) -> np.ndarray:
    """With a last axis for the field's own and the cosmic one."""
    return np.stack([ratio(tallies, "z", "weight"), ratio(tallies, "cosmic_z", "cosmic_weight")], axis=-1)
