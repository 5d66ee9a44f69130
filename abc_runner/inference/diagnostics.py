"""Whether to believe a posterior: goodness of fit, the prior's edges, and where the error comes from."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

from abc_runner.inference.pool import Pool, near_data, pools_of
from abc_runner.inference.posterior import Posterior, filled
from abc_runner.regression import Adjustment, standardizer
from abc_runner.simulation.observation import Observation
from abc_runner.storage.store import Store
from abc_runner.summaries.redshifts import mean_redshifts

BAD_FIT = 0.005  # p-value, for each of about six topics
EDGE = 0.025  # the prior's outer share on either side
PRESSING = 0.4  # share of the posterior in it
FEW_DRAWS = 100
FOLDS = 5
SHRINKAGE = 0.02  # variance added to each standardised feature: lesser directions are not held against the data
BUDGET_DRAWS = 700


def goodness_of_fit(features: np.ndarray, observed: np.ndarray, topics: np.ndarray) -> dict[str, float]:
    """For all features and for each topic, the share of simulations that are as unusual as the data.

    Unusual is the Mahalanobis distance from the simulations in the other folds.
    """
    found = {}
    for topic in ["all", *dict.fromkeys(topics.tolist())]:
        columns = (topics == topic) | (topic == "all")
        standardize = standardizer(features[:, columns])
        simulated, real = standardize(features[:, columns]), standardize(observed[columns])
        as_unusual = 0
        for fold in range(min(FOLDS, len(simulated))):
            held = np.arange(len(simulated)) % FOLDS == fold
            mean = simulated[~held].mean(axis=0)
            covariance = (simulated[~held] - mean).T @ (simulated[~held] - mean) / np.sum(~held)
            offsets = np.vstack([real, simulated[held]]) - mean
            distances = np.sum(
                offsets * np.linalg.solve(covariance + SHRINKAGE * np.eye(len(mean)), offsets.T).T, axis=1
            )
            as_unusual += int(np.sum(distances[1:] >= distances[0]))
        found[topic] = (as_unusual + 1) / (len(simulated) + 1)
    return found


def fit_of(posterior: Posterior) -> dict[str, float]:
    """Rejection's few accepted draws cannot show that data are unusual, so its nearest many are used."""
    features, run, observed = posterior.draws["features"], posterior.run, posterior.observed
    if posterior.settings.method == "rejection":
        run = posterior.source
        pool = near_data(run, pools_of(run, posterior.settings, len(posterior.config.survey.tiles))[0])
        features, observed = (
            Store(run).read(["features"], pool.indices)["features"],
            Observation.of(run).features(pool.tiles),
        )
    return goodness_of_fit(features, observed, Observation.of(run).arrays["topics"])


def warnings_for(posterior: Posterior, fit: dict[str, float]) -> Iterator[str]:
    """Reasons not to trust the result, the gravest first."""
    # Data that nothing fits leave few draws near them, and then p cannot be smaller than one in that many.
    draws = len(posterior.draws["index"])
    threshold = max(BAD_FIT, 1 / (draws + 1)) if draws >= FEW_DRAWS else BAD_FIT
    if poor := [f"{topic} (p = {value:.2g})" for topic, value in fit.items() if value <= threshold]:
        yield (
            f"The real data do not lie among the simulations, in: {', '.join(poor)}. "
            "The model does not fit, and the error bars are not to be trusted."
        )
    level = ndtr(posterior.latent)
    for side, share in (("lower", np.mean(level < EDGE, axis=0)), ("upper", np.mean(level > 1 - EDGE, axis=0))):
        if pressed := [
            label
            for label, value in zip(posterior.prior.labels, share, strict=True)
            if value > PRESSING and len(level) > 10
        ]:
            yield f"The posterior presses on the {side} edge of the prior of {', '.join(pressed)}. Widen it."
    if (tiles := len(posterior.pool.tiles)) < len(posterior.config.survey.tiles):
        yield (
            f"This n(z) rests on {tiles} of {len(posterior.config.survey.tiles)} tiles, "
            "since the last round has too few draws. Extend the run with --draws."
        )
    if len(posterior.rows) < FEW_DRAWS:
        yield (
            f"The posterior rests on only {len(posterior.rows)} draws, too few to judge the fit or the width. "
            "Extend the run with --draws."
        )


def error_budget(posterior: Posterior, group: int) -> dict[str, float]:
    """For the cosmic mean z of a group: how much of its error would go if each source were known exactly."""
    if posterior.settings.method == "rejection":
        return {}
    rows = slice(0, BUDGET_DRAWS)
    means = filled(mean_redshifts(posterior.draws["tallies"]))[rows, group]
    latent, labels = posterior.draws["latent"][rows], posterior.prior.labels
    sources = {
        "galaxy population": latent[:, [label in posterior.prior.bounds or " " in label for label in labels]],
        "zero points": latent[:, [label.startswith("zero_point.") for label in labels]],
        "PSF and sky noise": latent[:, [label.startswith(("psf_size.", "sky_sigma.")) for label in labels]],
        "spectroscopic failures": latent[:, [label.startswith("failure.") for label in labels]],
        "sample variance": (means[:, :1] - means[:, 1:])[:, : int(posterior.settings.sample_variance)],
    }
    features = posterior.draws["features"][rows]
    unexplained = Adjustment(features, means[:, 1:]).residual_variance()[0]
    total, budget = float(posterior.mean_z[:, group, 1].std(ddof=1)), {}
    for name, known in sources.items():
        if known.shape[1]:
            left = Adjustment(np.hstack([features, known]), means[:, 1:]).residual_variance()[0]
            budget[name] = total * float(np.sqrt(max(1 - left / max(unexplained, 1e-30), 0)))
    rest = float(np.sqrt(max(total**2 - sum(value**2 for value in budget.values()), 0)))
    return budget | {"shot noise and the finite number of draws": rest, "total": total}


def convergence(posterior: Posterior, group: int) -> list[dict[str, float]]:
    """The field's mean z as each round would have given it."""
    settings, store, rounds = posterior.settings, Store(posterior.source), []
    if settings.method == "rejection" or posterior.source != posterior.run:
        return []
    for pool in pools_of(posterior.source, settings, len(posterior.config.survey.tiles)):
        if pool.round == posterior.pool.round:
            values, draws = posterior.mean_z[:, group, 0], posterior.draws["index"]
        elif len(pool.indices) >= 20:
            values, draws = (
                _mean_z_from(posterior, pool._replace(indices=pool.indices[:BUDGET_DRAWS]), group),
                pool.indices,
            )
        else:
            continue
        volume = float(np.exp(-store.read(["log_proposal"], pool.indices.max(keepdims=True))["log_proposal"][0]))
        rounds.append(
            {
                "round": pool.round + 1,
                "draws": len(draws),
                "tiles": len(pool.tiles),
                "prior_share": volume,
                "mean_z": float(values.mean()),
                "mean_z_std": float(values.std(ddof=1)),
            }
        )
    return rounds


def _mean_z_from(posterior: Posterior, pool: Pool, group: int) -> np.ndarray:
    draws = Store(posterior.source).read(["features", "tallies"], pool.indices)
    targets = filled(mean_redshifts(draws["tallies"]))[:, group, :1]
    return Adjustment(draws["features"], targets).draws(Observation.of(posterior.source).features(pool.tiles))[0][:, 0]
