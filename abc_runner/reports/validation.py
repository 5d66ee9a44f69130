"""Held-out simulations treated as observations: are the error bars right?"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from abc_runner.inference.diagnostics import fit_of, warnings_for
from abc_runner.inference.pool import accepted_count, near_data, pools_of
from abc_runner.inference.posterior import Posterior, filled, infer
from abc_runner.regression import Adjustment, standardizer
from abc_runner.reports.figures import POSTERIOR, PRIOR, new_figure
from abc_runner.simulation.observation import Observation
from abc_runner.storage.store import Rows, Store
from abc_runner.summaries.distances import common_quantile_order, histogram_distance
from abc_runner.summaries.redshifts import mean_redshifts
from ufigsim import DataError, progress, write_json

FOLDS = 5
MAX_TRUTHS = 500
MIN_DRAWS = 30
FORMAT_VERSION = 1


def score(truths: np.ndarray, posteriors: list[np.ndarray]) -> dict[str, Any]:
    """How well posteriors for one quantity describe the truths behind them."""
    ranks = np.array(
        [(np.sum(draws < truth) + 0.5) / (len(draws) + 1) for truth, draws in zip(truths, posteriors, strict=True)]
    )
    errors = np.array([draws.mean() for draws in posteriors]) - truths
    widths = np.array([draws.std(ddof=1) for draws in posteriors]).clip(1e-12)
    return {
        "truths": len(truths),
        "coverage_68": float(np.mean(np.abs(ranks - 0.5) < 0.34)),
        "coverage_95": float(np.mean(np.abs(ranks - 0.5) < 0.475)),
        "bias": float(errors.mean()),
        "rms_error": float(np.sqrt(np.mean(errors**2))),
        "width": float(widths.mean()),
        "rms_error_over_width": float(np.sqrt(np.mean((errors / widths) ** 2))),
        "spread_of_truths": float(truths.std()),
        "rank_histogram": np.histogram(ranks, 10, (0, 1))[0].tolist(),
    }


def validate(posterior: Posterior) -> dict[str, Any]:
    """Each fifth of the draws in turn is left out of the inference, and analysed as if it were real."""
    draws, run = posterior.draws, posterior.run
    if posterior.settings.method == "rejection":
        pool = pools_of(run, posterior.settings, len(posterior.config.survey.tiles))[0]
        draws = Store(run).read(["features", "histograms", "tallies"], pool.indices)
        candidates = np.flatnonzero(np.isin(pool.indices, near_data(run, pool).indices))
    else:
        candidates = np.arange(len(draws["index"]))
    if len(draws["index"]) < MIN_DRAWS:
        raise DataError(f"validation needs {MIN_DRAWS} successful draws; extend the run with --draws")
    targets = filled(mean_redshifts(draws["tallies"])).reshape(len(draws["index"]), -1)
    tested, results = [], []
    with progress("folds", FOLDS) as advance:
        for fold in range(FOLDS):
            kept = np.arange(len(targets)) % FOLDS != fold
            analyse = _analysis(posterior, draws, targets, kept)
            for row in candidates[~kept[candidates]][: MAX_TRUTHS // FOLDS]:
                tested.append(row)
                results.append(analyse(row))
            advance()
    labels = [f"{group.label}: {kind}" for group in posterior.groups for kind in ("mean z", "cosmic mean z")]
    fit = fit_of(posterior)
    return {
        "warnings": list(warnings_for(posterior, fit)),
        "format_version": FORMAT_VERSION,
        "goodness_of_fit": fit,
        "calibration": {
            label: score(targets[tested, column], [result[:, column] for result in results])
            for column, label in enumerate(labels)
        },
    }


def _analysis(posterior: Posterior, draws: Rows, targets: np.ndarray, kept: np.ndarray) -> Callable[[int], np.ndarray]:
    """The run's method, on the kept draws, as a function of the row that plays the data."""
    features = draws["features"]
    if posterior.settings.method == "regression":
        adjustment = Adjustment(features[kept], targets[kept])
        return lambda row: adjustment.draws(features[row])[0]
    # MMDs between simulations are not stored; distances between their mean kernel features stand in.
    topics = Observation.of(posterior.run).arrays["topics"]
    blocks = [features[:, topics == "joint"]]
    if np.any(topics == "spectroscopy"):
        blocks.append(standardizer(features[:, topics == "spectroscopy"])(features[:, topics == "spectroscopy"]))
    histograms = draws["histograms"][:, :, :2]

    def reject(row: int) -> np.ndarray:
        distances = [histogram_distance(histograms[kept], histograms[row]).reshape(kept.sum(), -1)]
        distances += [np.linalg.norm(block[kept] - block[row], axis=1) for block in blocks]
        return targets[kept][
            common_quantile_order(np.column_stack(distances))[: accepted_count(posterior.settings, kept.sum())]
        ]

    return reject


def write_validation(run: Path) -> str:
    """Write RUN/validation, and return what the terminal should show."""
    result, folder = validate(infer(run)), run / "validation"
    write_json(folder / "validation.json", result)
    figure, panels = new_figure(len(result["calibration"]) // 2, 2, 10, 2.4)
    lines = [f"WARNING: {warning}" for warning in result["warnings"]]
    lines.append(
        "goodness of fit, p: " + ", ".join(f"{topic} {value:.2g}" for topic, value in result["goodness_of_fit"].items())
    )
    lines.append(f"{'':32}{'truths':>7}{'in 68%':>8}{'in 95%':>8}{'bias':>9}{'rms error':>11}{'width':>8}")
    for axes, (label, entry) in zip(panels.ravel(), result["calibration"].items(), strict=True):
        expected = entry["truths"] / 10
        axes.axhspan(
            expected - 2 * np.sqrt(0.9 * expected),
            expected + 2 * np.sqrt(0.9 * expected),
            color=PRIOR,
            alpha=0.3,
            linewidth=0,
        )
        axes.stairs(entry["rank_histogram"], np.linspace(0, 1, 11), color=POSTERIOR, linewidth=2)
        axes.set(title=label, xlabel="rank of the truth in the posterior", ylabel="truths")
        lines.append(
            f"{label:32}{entry['truths']:7d}{entry['coverage_68']:8.0%}{entry['coverage_95']:8.0%}"
            f"{entry['bias']:+9.4f}{entry['rms_error']:11.4f}{entry['width']:8.4f}"
        )
    figure.savefig(folder / "ranks.png")
    return "\n".join([*lines, f"wrote {folder / 'validation.json'} and {folder / 'ranks.png'}"])
