"""A posterior beside another run's, a pop-cosmos model, or the photo-z of the same galaxies."""

import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from abc_runner.dispatch.executors import Workers
from abc_runner.inference.curves import normalized
from abc_runner.inference.diagnostics import goodness_of_fit
from abc_runner.inference.posterior import Posterior, infer
from abc_runner.inference.prediction import popcosmos_populations, posterior_populations, predict
from abc_runner.reports.figures import new_figure, redshift_band
from abc_runner.reports.summary import beyond_limit
from abc_runner.simulation.observation import Observation, measured_config, sample_objects, stored_catalog
from abc_runner.simulation.simulator import distance_names
from abc_runner.storage.store import Rows, Store
from abc_runner.summaries.footprint import Footprint, unit_vectors
from abc_runner.summaries.redshifts import TALLIES, Group, mean_redshifts, ratio
from ufigsim import DataError, is_placeholder, read_columns, write_json

MAX_SEPARATION = 1.5  # arcsec
MAX_MAGNITUDE_DIFFERENCE = 1.0
FORMAT_VERSION = 1
SHIPPED = "pop-cosmos"


class PhotozColumns(NamedTuple):
    ra: str
    dec: str
    redshift: str
    magnitude: str | None


class Estimate(NamedTuple):
    mean_z: float
    mean_z_std: float
    edges: np.ndarray
    nz: np.ndarray
    details: dict[str, Any]


def write_comparison(
    run: Path, other: Path, columns: PhotozColumns, workers: Workers, draws: int, predicting: bool
) -> str:
    """Write RUN/comparison, and return what the terminal should show."""
    posterior, name, fit = infer(run), other.resolve().name, {}
    is_shipped = str(other) == SHIPPED and not other.exists()
    if predicting or is_shipped or zipfile.is_zipfile(other):
        if other.is_dir():
            populations, name = posterior_populations(posterior, infer(other), draws), f"{name}_predicted"
        else:
            populations = popcosmos_populations(posterior, None if is_shipped else other, draws)
        simulated = predict(posterior, populations, workers)
        theirs, fit = _of_simulations(posterior, simulated), _fit_of(posterior, simulated)
    else:
        theirs = _of_run(infer(other)) if other.is_dir() else _of_photoz(posterior, other, columns)
    ours = _of_run(posterior)
    if not (shared := [group for group in ours if group in theirs]):
        raise DataError(f"{other} and {run} have no sample in common")
    figure, panels = new_figure(len(shared), 1, 8, 2.8)
    results, lines = {}, []
    for axes, group in zip(panels[:, 0], shared, strict=True):
        label, one, two = group.label, ours[group], theirs[group]
        tension = (one.mean_z - two.mean_z) / np.hypot(one.mean_z_std, two.mean_z_std)
        results[label] = {
            "mean_z": one.mean_z,
            "mean_z_std": one.mean_z_std,
            "other_mean_z": two.mean_z,
            "other_mean_z_std": two.mean_z_std,
            "other_nz": two.nz.tolist(),
            "sigmas": tension,
            **two.details,
        }
        notes = ", {matched} of {objects} objects matched".format(**two.details) if "matched" in two.details else ""
        lines.append(
            f"{label}: {one.mean_z:.3f} +- {one.mean_z_std:.3f} against {two.mean_z:.3f} +- {two.mean_z_std:.3f} "
            f"({tension:+.1f} sigma{notes}{beyond_limit(two.details)})"
        )
        redshift_band(axes, one.edges, posterior.nz[:, posterior.groups.index(group), 0], "this run")
        axes.stairs(two.nz / np.diff(two.edges), two.edges, color="black", label=name.replace("$", ""))
        axes.set(title=label, xlabel="redshift", ylabel="n(z)", xlim=(0, min(4 * one.mean_z, one.edges[-1])))
    panels[0, 0].legend()
    stem = run / "comparison" / name
    write_json(stem.with_name(f"{stem.name}.json"), {"format_version": FORMAT_VERSION, "samples": results, **fit})
    figure.savefig(stem.with_name(f"{stem.name}.png"))
    return "\n".join([*lines, *_describe_fit(fit), f"wrote {stem}.json and {stem}.png"])


def _of_run(posterior: Posterior) -> dict[Group, Estimate]:
    return {
        group: Estimate(float(means.mean()), float(means.std(ddof=1)), posterior.edges, curves.mean(axis=0), {})
        for group, means, curves in zip(
            posterior.groups, posterior.mean_z[..., 0].T, posterior.nz[:, :, 0].swapaxes(0, 1), strict=True
        )
    }


def _of_simulations(posterior: Posterior, simulated: Rows) -> dict[Group, Estimate]:
    """The error is the scatter among fields like the run's."""
    means, tallies, estimates = mean_redshifts(simulated["tallies"])[..., 0], simulated["tallies"].sum(axis=0), {}
    for position, group in enumerate(posterior.groups):
        if len(found := means[np.isfinite(means[:, position]), position]) > 1:
            has_limit = tallies.shape[1] == len(TALLIES)
            details = (
                {"fraction_extrapolated": ratio(tallies[position], "extrapolated", "objects")} if has_limit else {}
            )
            nz = normalized(simulated["nz"][:, position, 0].sum(axis=0))
            estimates[group] = Estimate(found.mean(), found.std(ddof=1), posterior.edges, nz, details)
    return estimates


def _fit_of(posterior: Posterior, simulated: Rows) -> dict[str, Any]:
    """Median distances from the data, beside those of the run's best draws, and p-values."""
    best = np.sort(posterior.draws["index"][posterior.best_rows()])
    ours, theirs = (
        np.median(rows["distances"], axis=0) for rows in (Store(posterior.run).read(["distances"], best), simulated)
    )
    topics = Observation.of(posterior.run).arrays["topics"]
    return {
        "distances": {
            name: {"run": float(one), "other": float(two)}
            for name, one, two in zip(distance_names(posterior.settings), ours, theirs, strict=True)
        },
        "goodness_of_fit": goodness_of_fit(simulated["features"], posterior.observed, topics),
        "simulations": len(simulated["features"]),
    }


def _describe_fit(fit: dict[str, Any]) -> list[str]:
    if not fit:
        return []
    values = ", ".join(f"{topic} {value:.2g}" for topic, value in fit["goodness_of_fit"].items())
    return [
        *(f"{name}: {pair['run']:.3g} against {pair['other']:.3g}" for name, pair in fit["distances"].items()),
        f"p-values of the data among {fit['simulations']} simulations: {values}",
    ]


def _of_photoz(posterior: Posterior, path: Path, names: PhotozColumns) -> dict[Group, Estimate]:
    """Each real object takes the redshift of the nearest catalogue galaxy that agrees in magnitude."""
    table = read_columns(path, [name for name in names if name])
    usable = (
        np.isfinite(table[names.ra] + table[names.dec])
        & ~is_placeholder(table[names.redshift])
        & (table[names.redshift] > 0)
    )
    table = {name: np.append(values[usable], np.nan) for name, values in table.items()}  # the tree's index for "none"
    tree = KDTree(unit_vectors(table[names.ra][:-1], table[names.dec][:-1]))
    config = measured_config(posterior.run)
    footprint = Footprint(config)
    found: dict[Group, list[np.ndarray]] = {group: [] for group in posterior.groups}
    for number in posterior.pool.tiles:
        catalog = stored_catalog(posterior.run, number)
        near = tree.query(
            unit_vectors(catalog["ra"], catalog["dec"]), 3, distance_upper_bound=np.radians(MAX_SEPARATION / 3600)
        )[1]
        agrees = near < tree.n
        if names.magnitude:
            agrees &= (
                np.abs(
                    table[names.magnitude][near]
                    - np.asarray(catalog[f"mag_auto_{config.survey.detection_band}"])[:, None]
                )
                < MAX_MAGNITUDE_DIFFERENCE
            )
        redshift = np.where(
            agrees.any(axis=1), table[names.redshift][near[np.arange(len(near)), agrees.argmax(axis=1)]], np.nan
        )
        objects = sample_objects(catalog, config, number, footprint)
        for group, parts in found.items():
            selection = objects[group.sample].selection
            parts.append(np.stack([redshift[selection.rows], selection.weight])[:, group.among(selection)])
    estimates = {}
    for group, parts in found.items():
        everyone = np.hstack(parts)
        redshift, weight = everyone[:, ~np.isnan(everyone[0])]
        if len(redshift) > 1:
            mean = np.average(redshift, weights=weight)
            # The posterior is for these same galaxies, so only the unmatched ones leave shot noise.
            error = (
                np.sqrt(np.sum((weight * (redshift - mean)) ** 2) * (1 - len(redshift) / everyone.shape[1]))
                / weight.sum()
            )
            nz = normalized(np.histogram(redshift, posterior.edges, weights=weight)[0])
            estimates[group] = Estimate(
                float(mean), float(error), posterior.edges, nz, {"matched": len(redshift), "objects": everyone.shape[1]}
            )
    if not estimates:
        raise DataError(
            f"no galaxy of {path} lies within {MAX_SEPARATION} arcsec of a real object; the images need a true WCS"
        )
    return estimates
