"""The prior's predictions beside the data, at catalogue level."""

from itertools import pairwise
from pathlib import Path

import numpy as np

import ufigsim
from abc_runner.inference.curves import normalized
from abc_runner.priors.prior import Prior
from abc_runner.priors.rounds import Region, propose
from abc_runner.reports.figures import DATA, POSTERIOR, band, new_figure
from abc_runner.settings import Spectroscopy, abc_settings, schechter_of, spectroscopy_by_name
from abc_runner.summaries.spectroscopy import read_spectroscopy
from ufigsim import Config, Passband, References, SchechterPopulation

MAGNITUDES = np.arange(19, 26.1, 0.5)
COLORS = np.linspace(-0.6, 2.4, 25)
REDSHIFTS = np.linspace(0, 3, 21)
DEFAULT_LIMIT = 24.0
TILES = 4  # real ones to show


def prior_populations(config: Config, count: int) -> list[SchechterPopulation]:
    prior = Prior(config, abc_settings(config))
    latents = (
        propose(Region.everywhere(prior.size), prior.is_plausible, ufigsim.random_stream(0, index, "prior check"))
        for index in range(count)
    )
    return [schechter_of(prior.config_for(prior.values(latent))) for latent in latents]


def write_prior_check(config: Config, references: References | None, count: int, folder: Path) -> str:
    """Write prior.png, and return what the terminal should show."""
    numbers = [number for number, tile in enumerate(config.survey.tiles) if tile.is_real][:TILES]
    for number in numbers:
        config = ufigsim.measure_conditions(config, number)
    tile, spectra = (
        ufigsim.conditions_of(config, numbers[0] if numbers else 0),
        spectroscopy_by_name(abc_settings(config)),
    )
    passbands = {name: Passband(band.filter, band.ebv) for name, band in tile.bands.items()}
    real, area = _real_galaxies(config, numbers)
    detection, pairs = tile.detection_band, list(pairwise(tile.bands))[:4]
    limit = min(float(np.quantile(real[detection], 0.5)), 25.0) if numbers and len(real[detection]) else DEFAULT_LIMIT
    comparison = ufigsim.Comparison(references) if references else None
    curves: list[list[np.ndarray]] = []
    figures: list[np.ndarray] = []
    with ufigsim.progress("prior draws", count) as advance:
        for population in prior_populations(config, count):
            model = ufigsim.weighted_galaxies(population, passbands[detection], (16, MAGNITUDES[-1]), passbands)
            weight = model["weight"] * (model["magnitude"] < limit)
            curves.append(
                [
                    np.histogram(model["magnitude"], MAGNITUDES, weights=model["weight"])[0],
                    *(_shares(model[blue] - model[red], COLORS, weight) for blue, red in pairs),
                    _shares(model["redshift"], REDSHIFTS, weight),
                    *(_spectroscopic_shares(population, sample, passbands) for sample in spectra.values()),
                ]
            )
            figures.append(comparison.predict(population) if comparison else np.empty(0))
            advance()
    bright = real[detection] < limit
    panels = [
        (
            f"{detection} (the data are incomplete at the faint end)",
            MAGNITUDES,
            np.histogram(real[detection], MAGNITUDES)[0] / area if numbers else None,
        ),
        *(
            (
                f"{blue} - {red}, for {detection} < {limit:.1f}",
                COLORS,
                _shares((real[blue] - real[red])[bright], COLORS) if numbers else None,
            )
            for blue, red in pairs
        ),
        (f"redshift, for {detection} < {limit:.1f}", REDSHIFTS, None),
        *(
            (f"redshift in {name}", REDSHIFTS, _shares(rows[:, 1], REDSHIFTS, rows[:, 2]))
            for name, rows in zip(spectra, map(read_spectroscopy, spectra.values()), strict=True)
        ),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    _plot(panels, curves, folder / "prior.png")
    lines = _table(comparison, np.array(figures)) if comparison else []
    return "\n".join([*lines, f"wrote {folder / 'prior.png'}"])


def _real_galaxies(config: Config, numbers: list[int]) -> tuple[dict[str, np.ndarray], float]:
    """Magnitudes of the resolved objects on some real tiles, and their area."""
    magnitudes, area = {band: np.empty(0) for band in config.survey.bands}, 0.0
    for number in numbers:
        catalog = ufigsim.real_catalog(config, number)
        rows, area = ufigsim.select_sample(catalog, config, "deep").rows, area + catalog.meta["area"]
        magnitudes = {band: np.append(values, catalog[f"mag_auto_{band}"][rows]) for band, values in magnitudes.items()}
    return magnitudes, area


def _shares(values: np.ndarray, edges: np.ndarray, weight: np.ndarray | None = None) -> np.ndarray:
    return normalized(np.histogram(values, edges, weights=weight)[0])


def _spectroscopic_shares(
    population: SchechterPopulation, sample: Spectroscopy, passbands: dict[str, Passband]
) -> np.ndarray:
    passband = Passband(sample.filter, sample.ebv or 0.0) if sample.filter else passbands[str(sample.band)]
    model = ufigsim.weighted_galaxies(population, passband, sample.magnitude_range, {})
    return _shares(model["redshift"], REDSHIFTS, model["weight"])


def _plot(panels: list[tuple[str, np.ndarray, np.ndarray | None]], curves: list[list[np.ndarray]], path: Path) -> None:
    figure, grid = new_figure(-(-len(panels) // 3), 3, 12, 3.2)
    for axes, (label, edges, data), predicted in zip(grid.ravel(), panels, zip(*curves, strict=True), strict=False):
        centres = (edges[1:] + edges[:-1]) / 2
        band(axes, centres, np.array(predicted), POSTERIOR, "prior, 90%")
        if data is not None:
            axes.plot(centres, data, ".", color=DATA, label="data")
        axes.set(xlabel=label, ylabel="share")
    grid[0, 0].set(yscale="log", ylabel="galaxies per deg² and bin")
    grid[0, 0].legend()
    for axes in grid.ravel()[len(panels) :]:
        axes.set_axis_off()
    figure.savefig(path)


def _table(comparison: ufigsim.Comparison, predicted: np.ndarray) -> list[str]:
    low, high = np.quantile(predicted, [0.05, 0.95], axis=0)
    inside = [
        lowest <= figure.value <= highest
        for figure, lowest, highest in zip(comparison.observed, low, high, strict=True)
    ]
    lines = [f"{'':64}{'observed':>9}{'5%':>9}{'95%':>9}"]
    for figure, lowest, highest, holds in zip(comparison.observed, low, high, inside, strict=True):
        lines.append(
            f"{figure.table:<19}{figure.name:<45}{figure.value:9.3f}{lowest:9.3f}{highest:9.3f}"
            + ("" if holds else "  outside")
        )
    return [*lines, f"{sum(inside)} of {len(inside)} figures lie within the prior's central 90%"]
