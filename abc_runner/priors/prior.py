"""The prior, as a map from independent standard normal numbers to parameters.

Samplers and regressions work on those latent numbers: they are unbounded and on one scale, and whatever
is done to them, the parameters stay within the prior's support.
"""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.special import log_ndtr, ndtr

from abc_runner.settings import AbcSettings, Distribution, members, population_of, spectroscopy_by_name
from ufigsim import Config, ConfigError, Passband, SchechterPopulation, Systematics, rough_census, unknown_name

Values = dict[str, float]
Transform = Callable[[np.ndarray], np.ndarray]


class Prior:
    """Population parameters, then calibration errors such as `zero_point.r`, then `failure.<sample>`."""

    def __init__(self, config: Config, settings: AbcSettings) -> None:
        self.config, self.screen, self.bounds = config, settings.screen, population_of(config).bounds
        self.blocks: list[tuple[tuple[str, ...], slice, Transform]] = []
        self.labels: list[str] = []  # the parameter that each latent number chiefly sets
        self.copies = {name: entry.same_as for name, entry in settings.priors.items() if entry.same_as}
        # Entries for single parameters come last, and so prevail over groups.
        for name, entry in sorted(settings.priors.items(), key=lambda item: (members(*item) == (item[0],), item[0])):
            _check(name, entry, self.copies, self.bounds)
            if not entry.same_as:
                self._add(members(name, entry), *_transform(name, entry))
        errors = {f"{kind}.{band}": sigma for kind, sigma in settings.uncertainties for band in config.survey.bands}
        errors |= {f"failure.{name}": sample.failure for name, sample in spectroscopy_by_name(settings).items()}
        for name, sigma in errors.items():
            if sigma:
                self._add((name,), *_transform(name, Distribution(normal=(0, sigma))))
        self.size = len(self.labels)
        self.names = list(self.values(np.zeros(self.size)))

    def _add(self, names: tuple[str, ...], labels: list[str], transform: Transform) -> None:
        self.blocks.append((names, slice(len(self.labels), len(self.labels) + len(labels)), transform))
        self.labels += labels

    def values(self, latent: np.ndarray) -> Values:
        """The parameters, held within the ranges that the model accepts."""
        latent = np.clip(np.asarray(latent, float), -6, 6)
        values: Values = {}
        for names, positions, transform in self.blocks:
            values.update(zip(names, transform(latent[positions]).tolist(), strict=True))
        values |= {
            name: (population_of(self.config).parameters | values)[source] for name, source in self.copies.items()
        }
        return {
            name: min(max(value, self.bounds[name][0]), self.bounds[name][1]) if name in self.bounds else value
            for name, value in values.items()
        }

    def config_for(self, values: Values) -> Config:
        """The config of one draw."""
        errors = {
            band: Systematics.parse({kind: values.get(f"{kind}.{band}", 0.0) for kind in Systematics.model_fields})
            for band in self.config.survey.bands
        }
        population = {name: value for name, value in values.items() if name in self.bounds}
        return self.config.with_parameters(population).with_systematics(errors)

    def is_plausible(self, latent: np.ndarray) -> bool:
        """Whether the sky passes the screen. That of a pop-cosmos model is plausible by construction."""
        population = self.config.population
        if not (self.screen and isinstance(population, SchechterPopulation)):
            return True
        population = population.model_copy(update={"parameters": population.parameters | self.values(latent)})
        limits = {"counts": self.screen.counts, "mean_z": self.screen.mean_z, "r50": self.screen.r50}
        magnitudes = sorted(set().union(*limits.values()))
        census = rough_census(population, Passband(self.screen.filter, 0.0), np.array(magnitudes))
        return all(
            low <= census[name][magnitudes.index(magnitude)] <= high
            for name, ranges in limits.items()
            for magnitude, (low, high) in ranges.items()
        )


def _check(
    name: str, entry: Distribution, copies: dict[str, str], bounds: Mapping[str, tuple[float, float, str]]
) -> None:
    for parameter in [*members(name, entry), *filter(None, [entry.same_as])]:
        if parameter not in bounds:
            raise ConfigError(f"abc.priors.{name}: {unknown_name(parameter, bounds, 'parameter')}")
    if entry.same_as in copies:
        raise ConfigError(f"abc.priors.{name}: {entry.same_as} is itself a copy; name the original")
    stated = entry.uniform or entry.log_uniform or (entry.normal or entry.log_normal or (entry.fixed,))[:1]
    for value in stated:
        if value is not None and not bounds[name][0] <= value <= bounds[name][1]:
            raise ConfigError(f"abc.priors.{name}: {value:g} is outside {bounds[name][0]:g} to {bounds[name][1]:g}")


def _between(bounds: tuple[float, float] | np.ndarray, latent: np.ndarray) -> np.ndarray:
    return bounds[0] + (bounds[1] - bounds[0]) * ndtr(latent)


def _transform(name: str, entry: Distribution) -> tuple[list[str], Transform]:
    """Labels of the latent numbers that an entry needs, and the map from them to its parameters."""
    if uniform := entry.uniform:
        return [name], lambda latent: _between(uniform, latent)
    if log_uniform := entry.log_uniform:
        return [name], lambda latent: np.exp(_between(np.log(log_uniform), latent))
    if normal := entry.normal:
        return [name], lambda latent: normal[0] + normal[1] * latent
    if log_normal := entry.log_normal:
        return [name], lambda latent: log_normal[0] * np.exp(log_normal[1] * latent)
    if total := entry.dirichlet:

        def flat_dirichlet(latent: np.ndarray) -> np.ndarray:
            exponential = -log_ndtr(-latent[:-1])
            return exponential / exponential.sum() * _between(total, latent[-1])

        return [*members(name, entry), f"total of {name}"], flat_dirichlet
    if joint := entry.joint_normal:
        try:
            root = np.linalg.cholesky(joint.correlation) * np.array(joint.std)[:, None]
        except np.linalg.LinAlgError:
            raise ConfigError(f"abc.priors.{name}: the correlation matrix is not positive definite") from None

        def joint_normal(latent: np.ndarray) -> np.ndarray:
            values = joint.mean + root @ latent[: len(root)]
            for extra, (parameter, bounds) in zip(latent[len(root) :], joint.times.items(), strict=True):
                values[joint.parameters.index(parameter)] *= _between(bounds, extra)
            return values

        return [*joint.parameters, *(f"factor on {parameter}" for parameter in joint.times)], joint_normal
    return [], lambda latent: np.array([entry.fixed])
