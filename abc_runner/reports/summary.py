"""The contents of summary.json."""

from typing import Any

import numpy as np

from abc_runner.inference.diagnostics import convergence, error_budget, fit_of, warnings_for
from abc_runner.inference.posterior import Posterior
from abc_runner.simulation.observation import Observation
from abc_runner.storage.manifest import read_manifest
from abc_runner.storage.status import failures
from abc_runner.storage.store import Store, unbroken
from abc_runner.summaries.redshifts import ratio, tally_names

FORMAT_VERSION = 1


def summarize(posterior: Posterior) -> dict[str, Any]:
    """Holds no times or paths, so equal runs give equal summaries."""
    stored = Store(posterior.source).read(["status"])
    usable, fit = unbroken(stored["index"]), fit_of(posterior)
    return {
        "warnings": list(warnings_for(posterior, fit)),
        "format_version": FORMAT_VERSION,
        "samples": {name: _sample(posterior, name) for name in posterior.config.samples},
        "method": posterior.settings.method,
        "seed": read_manifest(posterior.source)["seed"],
        "draws": usable,
        "failures": failures(stored["status"][:usable]),
        "effective_sample_size": len(posterior.rows),  # all weights are equal
        "area_deg2": float(Observation.of(posterior.run).sums(posterior.pool.tiles).area),
        "goodness_of_fit": fit,
        "error_budget": error_budget(posterior, posterior.main_group),
        "rounds": convergence(posterior, posterior.main_group),
        "parameters": {
            name: {"mean": float(values.mean()), "std": float(values.std(ddof=1))}
            for name, values in posterior.parameters().items()
        },
    }


def _sample(posterior: Posterior, name: str) -> dict[str, Any]:
    whole, *bins = (position for position, group in enumerate(posterior.groups) if group.sample == name)
    entry = _group(posterior, whole)
    if bins:
        entry["bins"] = [_group(posterior, position) for position in bins]
        for label, kind in (("mean_z_covariance", 0), ("cosmic_mean_z_covariance", 1)):
            entry[label] = np.atleast_2d(np.cov(posterior.mean_z[:, bins, kind].T)).tolist()
    return entry


def _group(posterior: Posterior, position: int) -> dict[str, Any]:
    field, cosmic = posterior.mean_z[:, position].T
    tallies = posterior.draws["tallies"][posterior.rows, position].sum(axis=0, dtype=float)
    kinds = [
        kind for kind in ("stars", "unmatched", "blended", "extrapolated") if kind in tally_names(posterior.config)
    ]
    return {
        "mean_z": float(field.mean()),
        "mean_z_std": float(field.std(ddof=1)),
        "mean_z_68": np.quantile(field, [0.16, 0.84]).tolist(),
        "mean_z_95": np.quantile(field, [0.025, 0.975]).tolist(),
        "cosmic_mean_z": float(cosmic.mean()),
        "cosmic_mean_z_std": float(cosmic.std(ddof=1)),
        "blending_shift": float(ratio(tallies, "blend_z", "weight") - ratio(tallies, "z", "weight")),
        "real_objects": int(Observation.of(posterior.run).arrays["group_counts"][posterior.pool.tiles, position].sum()),
        **{f"fraction_{kind}": float(ratio(tallies, kind, "objects")) for kind in kinds},
    }


def beyond_limit(entry: dict[str, Any]) -> str:
    share = entry.get("fraction_extrapolated")
    return "" if share is None else f", {share:.0%} beyond the model's limit"


def headline(summary: dict[str, Any]) -> list[str]:
    """For the terminal: the warnings first."""
    lines = [f"WARNING: {warning}" for warning in summary["warnings"]]
    for name, sample in summary["samples"].items():
        for label, entry in [
            (name, sample),
            *((f"{name}, bin {number + 1}", entry) for number, entry in enumerate(sample.get("bins", []))),
        ]:
            lines.append(
                f"{label}: mean z = {entry['mean_z']:.3f} +- {entry['mean_z_std']:.3f} in this field, "
                f"{entry['cosmic_mean_z']:.3f} +- {entry['cosmic_mean_z_std']:.3f} in the cosmic mean "
                f"({entry['real_objects']} objects{beyond_limit(entry)})"
            )
    return [
        *lines,
        f"{summary['draws']} draws, {sum(summary['failures'].values())} failed; "
        f"effective sample size {summary['effective_sample_size']}",
    ]
