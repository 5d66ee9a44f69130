"""What is kept of a catalogue: histograms for the paper's distances, and features for regression.

Everything is first summed over tiles, so that any set of real tiles can face the same set of simulated ones.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from astropy.table import Table

from abc_runner.settings import AbcSettings
from abc_runner.summaries.distances import median_distance, thinned
from ufigsim import Config, DataError, Selection, random_stream

Arrays = dict[str, np.ndarray]
MIN_OBJECTS = 10
HISTOGRAM_BINS = 20
MAGNITUDE_LEVELS = (0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.87)  # the data's quantiles that bound the count bins
LEVELS = (0.1, 0.3, 0.5, 0.7, 0.9)
WAVES = 24  # random Fourier features, whose means compare distributions as an MMD does
WAVE_NUMBER = 0.9
FARTHEST = 20  # standard deviations; the MMD's single precision would fail for wilder objects
OUTLIER = 4  # standard deviations at which quantities are clipped


class Objects(NamedTuple):
    """The objects of one sample on one tile."""

    quantities: np.ndarray  # columns: magnitude, ln size, redshift estimate, colours
    per_band: np.ndarray  # columns: all magnitudes, then all sizes, as in the paper's MMD
    selection: Selection


class Sums(NamedTuple):
    """Additive over tiles."""

    area: float
    histograms: np.ndarray  # counts: (data samples, magnitude size colours, bins)
    planes: np.ndarray  # counts of the first data sample in two quantities at once
    totals: np.ndarray  # of each feature
    counts: np.ndarray  # of the objects behind each feature; NaN where the feature is itself a count

    def densities(self) -> np.ndarray:
        """The histograms per deg²."""
        return self.histograms / self.area

    def features(self) -> np.ndarray:
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.where(
                np.isnan(self.counts), np.log((self.totals + 1) / self.area), self.totals / (self.counts + 1)
            )


def add_up(parts: Iterable[Sums]) -> Sums:
    return Sums(*(np.sum(values, axis=0) for values in zip(*parts, strict=True)))


def quantity_names(config: Config) -> list[str]:
    """Of the histograms."""
    return ["magnitude", "size", *(f"{blue} - {red}" for blue, red in pairwise(config.survey.bands))]


def plane_axes(quantities: int) -> list[tuple[int, int]]:
    """Size against magnitude, and the last colour against the first."""
    return [(0, 1), *[(2, quantities - 1)] * (quantities > 3)]


def objects_in(catalog: Table, selection: Selection, zero_points: Mapping[str, float], detection_band: str) -> Objects:
    """In a band where an object is lost in the noise, its flux counts as its error."""

    def column(name: str) -> np.ndarray:
        return np.asarray(catalog[name])[selection.rows]

    magnitudes = {
        band: zero_point - 2.5 * np.log10(np.maximum(column(f"flux_auto_{band}"), column(f"fluxerr_auto_{band}")))
        for band, zero_point in zero_points.items()
    }
    sizes = {band: column(f"flux_radius_{band}").clip(0.1) for band in zero_points}
    colors = -np.diff(list(magnitudes.values()), axis=0)
    quantities = np.column_stack(
        [magnitudes[detection_band], np.log(sizes[detection_band]), column("z_estimate"), *colors]
    )
    return Objects(quantities, np.column_stack([*magnitudes.values(), *sizes.values()]), selection)


def fit_scales(real: Mapping[str, list[Objects]], settings: AbcSettings) -> Arrays:
    """Bins and standardisation for each sample, from the real objects of all tiles."""
    scales: Arrays = {}
    for name, tiles in real.items():
        quantities, per_band = (thinned(np.concatenate([tile[part] for tile in tiles]), 200_000) for part in (0, 1))
        if len(quantities) < MIN_OBJECTS:
            raise DataError(f"samples.{name} selects only {len(quantities)} real objects; {MIN_OBJECTS} are needed")
        low, high = np.delete(np.quantile(quantities, [0.002, 0.998], axis=0), 2, axis=1)
        found = {
            "mean": quantities.mean(axis=0),
            "std": quantities.std(axis=0).clip(1e-3),
            "edges": np.linspace(low, high + 1e-6, HISTOGRAM_BINS + 1).T,
            "magnitude_levels": np.quantile(quantities[:, 0], MAGNITUDE_LEVELS),
            "levels": np.quantile(quantities, LEVELS, axis=0).T,
            "band_mean": per_band.mean(axis=0),
            "band_std": per_band.std(axis=0).clip(1e-3),
        }
        found["mmd_sigma"] = np.array(
            settings.mmd_sigma or median_distance((per_band - found["band_mean"]) / found["band_std"])
        )
        scales |= {f"{name}/{key}": values for key, values in found.items()}
    return scales


class Summarizer:
    def __init__(self, config: Config, settings: AbcSettings, scales: Arrays) -> None:
        self.data_samples = settings.data_samples
        self.bins = {name: len(sample.bins.edges) - 1 if sample.bins else 0 for name, sample in config.samples.items()}
        self.scales = {
            name: {key.split("/")[1]: scales[key] for key in scales if key.split("/")[0] == name} for name in self.bins
        }
        dimensions = len(config.survey.bands) + 1
        self.waves = random_stream(0, 0, "waves").normal(0, WAVE_NUMBER * np.sqrt(3 / dimensions), (dimensions, WAVES))

    def sums(self, objects: Mapping[str, Objects], area: float) -> Sums:
        histograms = [self.histograms(name, objects[name]) for name in self.data_samples]
        parts = [
            (np.atleast_1d(totals), count)
            for name in self.bins
            for _, totals, count in self._features(name, objects[name])
        ]
        counts = np.concatenate([np.full(len(totals), count) for totals, count in parts])
        return Sums(
            area,
            np.array(histograms, float),
            self._planes(objects),
            np.concatenate([totals for totals, _ in parts]),
            counts,
        )

    def topics(self, objects: Mapping[str, Objects]) -> list[str]:
        """What each feature is about."""
        return [
            topic
            for name in self.bins
            for topic, totals, _ in self._features(name, objects[name])
            for _ in np.atleast_1d(totals)
        ]

    def mmd_points(self, name: str, objects: Objects) -> np.ndarray:
        """Standardised with the data's moments, or the MMD would miss offsets."""
        standard = (objects.per_band - self.scales[name]["band_mean"]) / self.scales[name]["band_std"]
        return standard.clip(-FARTHEST, FARTHEST)

    def histograms(self, name: str, objects: Objects) -> list[np.ndarray]:
        """The end bins take all that lies beyond them."""
        values = np.delete(objects.quantities, 2, axis=1).T
        return [_counts(column, edges[1:-1]) for column, edges in zip(values, self.scales[name]["edges"], strict=True)]

    def _planes(self, objects: Mapping[str, Objects]) -> np.ndarray:
        name, side = self.data_samples[0], HISTOGRAM_BINS // 2
        values = np.delete(objects[name].quantities, 2, axis=1).T
        cells = [
            np.searchsorted(edges[2:-1:2], column)
            for column, edges in zip(values, self.scales[name]["edges"], strict=True)
        ]
        return np.array(
            [
                np.bincount(cells[x] * side + cells[y], minlength=side**2).reshape(side, side)
                for x, y in plane_axes(len(cells))
            ],
            float,
        )

    def _features(self, name: str, objects: Objects) -> Iterator[tuple[str, np.ndarray, float]]:
        """Topic, sums and number of objects. Samples not compared in full still tell of their own redshifts."""
        scales, (quantities, _, selection) = self.scales[name], objects
        standard = ((quantities - scales["mean"]) / scales["std"]).clip(-OUTLIER, OUTLIER)
        topics = ["magnitudes", "sizes", *["colors"] * (quantities.shape[1] - 2)]
        relative_weight = selection.weight / (selection.weight.mean() if len(standard) else 1)
        for rows in [slice(None), *(selection.bin == number for number in range(self.bins[name]))]:
            yield "magnitudes", np.array([len(standard[rows])], float), np.nan
            for topic, total in zip(topics, relative_weight[rows] @ standard[rows], strict=True):
                yield topic, total, relative_weight[rows].sum()
        if name not in self.data_samples:
            return
        yield "magnitudes", _counts(quantities[:, 0], scales["magnitude_levels"]), np.nan
        third = np.searchsorted(scales["magnitude_levels"][[2, 4]], quantities[:, 0])
        for topic, values, column, levels in list(zip(topics, quantities.T, standard.T, scales["levels"], strict=True))[
            1:
        ]:
            yield topic, _counts(values, levels)[1:], len(values)
            for part in range(3):
                yield topic, column[third == part].sum(), float(np.sum(third == part))
        phases = np.delete(standard, 2, axis=1) @ self.waves + np.arange(WAVES)
        yield "joint", np.cos(phases).sum(axis=0), len(standard)


def _counts(values: np.ndarray, inner_edges: np.ndarray) -> np.ndarray:
    return np.bincount(np.searchsorted(inner_edges, values), minlength=len(inner_edges) + 1).astype(float)
