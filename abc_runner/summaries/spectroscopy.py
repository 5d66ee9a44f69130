"""Spectroscopic samples, compared as redshift distributions at fixed magnitude.

The simulated sample comes straight from the population, in the sample's own filter and field, and is
given the real one's magnitudes. So neither incompleteness in magnitude nor the images' size or depth enter.
"""

import numpy as np

from abc_runner.settings import Spectroscopy, population_of
from abc_runner.summaries.distances import Mmd, median_distance
from ufigsim import (
    Config,
    DataError,
    Passband,
    WorkLimitError,
    draw_redshifts,
    is_galaxy_redshift,
    is_placeholder,
    outside_ranges,
    read_columns,
    usable_rows,
)

MAX_GALAXIES = 1500  # simulated for a sample; with these, shot noise is below the field's own variance
MIN_GALAXIES = 30
MAGNITUDE_LEVELS = (0.25, 0.6)
NEIGHBOURS = 8  # in magnitude, among which a real galaxy's stand-in is chosen
FEATURES = 2 * (len(MAGNITUDE_LEVELS) + 1)


def read_spectroscopy(sample: Spectroscopy) -> np.ndarray:
    """Columns of magnitude, redshift and weight, brightest first. Says what it leaves out."""
    table = read_columns(
        sample.file, [sample.magnitude, sample.redshift, *sample.where, *filter(None, [sample.weight])]
    )
    magnitude, redshift = table[sample.magnitude], table[sample.redshift]
    weight = table[sample.weight] if sample.weight else np.ones(len(redshift))
    rejections = {
        "with no magnitude or redshift": is_placeholder(magnitude)
        | is_placeholder(redshift)
        | (np.abs(redshift - 9.9) < 0.1),
        "at z = 0 or below (stars)": ~is_galaxy_redshift(redshift),
        "with no positive weight": ~(np.isfinite(weight) & (weight > 0)),
        **outside_ranges(table, [(sample.magnitude, sample.magnitude_range), *sample.where.items()]),
    }
    keep = usable_rows(sample.file, rejections, MIN_GALAXIES)
    if np.median(redshift[keep]) > 12:
        raise DataError(
            f"{sample.file}: column {sample.redshift} holds no redshifts; its median is {np.median(redshift):g}"
        )
    rows = np.column_stack([magnitude, redshift, weight])[keep]
    return rows[np.lexsort(rows.T[::-1])]


class SpectroscopicSample:
    def __init__(self, settings: Spectroscopy, rows: np.ndarray, passband: Passband) -> None:
        self.settings, self.passband = settings, passband
        weight = rows[:, 2] / rows[:, 2].sum()
        count = min(round(1 / (weight @ weight)), MAX_GALAXIES)
        # Equal-weight rows, evenly spread through the sample.
        points = rows[np.searchsorted(np.cumsum(weight), (np.arange(count) + 0.5) / count), :2]
        self.magnitudes, self.edges = points[:, 0], np.quantile(points[:, 0], MAGNITUDE_LEVELS)
        self.mean, self.std = points.mean(axis=0), points.std(axis=0).clip(1e-3)
        standard = (points - self.mean) / self.std
        self.mmd = Mmd(standard, settings.mmd_sigma or median_distance(standard))
        self.observed_features = self._features(*rows.T)

    def simulate(
        self, config: Config, failure: float, has_variance: bool, rng: np.random.Generator
    ) -> tuple[np.ndarray, float]:
        """Features and MMD of a mock sample whose success rate goes as exp(-failure z)."""
        redshift = self.mock_redshifts(config, failure, has_variance, rng)
        points = (np.column_stack([self.magnitudes, redshift]) - self.mean) / self.std
        return self._features(self.magnitudes, redshift, np.ones(len(redshift))), self.mmd(points)

    def mock_redshifts(
        self, config: Config, failure: float, has_variance: bool, rng: np.random.Generator
    ) -> np.ndarray:
        """One for each of `self.magnitudes`."""
        area = self.settings.area if has_variance else None
        population = population_of(config).model_copy(update={"clustering_area": area})
        magnitude, redshift = draw_redshifts(
            population, self.passband, self.magnitudes[-1] + 0.02, 3 * max(len(self.magnitudes), 500), rng
        )
        if len(magnitude) < NEIGHBOURS:
            raise WorkLimitError("no galaxies", "none is bright enough for a spectroscopic sample")
        order = np.argsort(magnitude)
        first = (np.searchsorted(magnitude[order], self.magnitudes) - NEIGHBOURS // 2).clip(0, len(order) - NEIGHBOURS)
        candidates = redshift[order][first[:, None] + np.arange(NEIGHBOURS)]
        chosen = np.argmax(rng.gumbel(size=candidates.shape) - failure * candidates, axis=1)
        return candidates[np.arange(len(chosen)), chosen]

    def _features(self, magnitude: np.ndarray, redshift: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Mean and spread of ln(1 + z) in bins of magnitude. Rare distant objects, often quasars, count for little."""
        part, value = np.searchsorted(self.edges, magnitude), np.log1p(redshift.clip(max=2))
        total, first, second = (np.bincount(part, weight * value**power, FEATURES // 2) for power in range(3))
        mean = first / total.clip(1e-30)
        return np.concatenate([mean, np.sqrt((second / total.clip(1e-30) - mean**2).clip(0))])
