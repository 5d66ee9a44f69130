"""The figures of the report."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from abc_runner.inference.curves import normalized
from abc_runner.inference.posterior import Posterior
from abc_runner.settings import schechter_of
from abc_runner.simulation.observation import Observation
from abc_runner.storage.store import OK, Rows, Store
from abc_runner.summaries.distances import thinned
from abc_runner.summaries.features import plane_axes, quantity_names
from ufigsim import GALAXY_TYPES, GalaxyType, SchechterPopulation

PRIOR, POSTERIOR, DATA = "0.6", "tab:blue", "black"
SHOWN = 200
CORNER_PARAMETERS = 6


def new_figure(rows: int, columns: int, width: float = 11, row_height: float = 3.4) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(width, row_height * rows), dpi=100, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def band(axes: Axes, x: np.ndarray, curves: np.ndarray, color: str, label: str | None) -> None:
    """The central 90% of some curves, and their median."""
    low, middle, high = np.quantile(curves, [0.05, 0.5, 0.95], axis=0)
    axes.fill_between(x, low, high, color=color, alpha=0.3, linewidth=0, label=label)
    axes.plot(x, middle, color=color, linewidth=1)


def redshift_band(axes: Axes, edges: np.ndarray, shares: np.ndarray, label: str) -> None:
    """A posterior's n(z), from each realisation's share in each bin."""
    band(axes, (edges[1:] + edges[:-1]) / 2, shares / np.diff(edges), POSTERIOR, label)


def prior_draws(posterior: Posterior) -> Rows:
    """Successful draws of the first round. After new cuts, only their parameters still apply."""
    count = min(posterior.settings.rounds.draws, 2 * SHOWN)
    names = ["status", "latent", *(["nz", "histograms"] if posterior.source == posterior.run else [])]
    draws = Store(posterior.source).read(names, np.arange(count))
    ok = draws["status"] == OK
    return {name: values[ok] for name, values in draws.items()} if ok.any() else {}


def redshift_figure(posterior: Posterior, prior: Rows) -> Figure:
    """The paper's figure 9."""
    samples = posterior.samples
    figure, panels = new_figure(len(samples), 2)
    width, centres = np.diff(posterior.edges), (posterior.edges[1:] + posterior.edges[:-1]) / 2
    for row, sample in zip(panels, samples, strict=True):
        bins = posterior.bins_of(sample)
        for kind, (axes, title) in enumerate(zip(row, ("this field", "cosmic mean"), strict=True)):
            if "nz" in prior and len(bins) == 1:
                band(axes, centres, normalized(prior["nz"][:, bins[0], kind]) / width, PRIOR, "prior, 90%")
            for number, position in enumerate(bins):
                curves, means, color = (
                    posterior.nz[:, position, kind] / width,
                    posterior.mean_z[:, position, kind],
                    f"C{number % 10}",
                )
                axes.plot(centres, thinned(curves, 12 // len(bins) + 1).T, color=color, linewidth=0.4, alpha=0.5)
                band(axes, centres, curves, color, f"mean z = {means.mean():.3f} ± {means.std(ddof=1):.3f}")
                axes.plot(centres, curves.mean(axis=0), color=color, linewidth=2)
                axes.axvline(means.mean(), color=color, linestyle=":")
            reach = np.searchsorted(np.cumsum(posterior.nz[:, bins, kind].mean(axis=(0, 1))), 0.99)
            top = 1.3 * np.quantile(posterior.nz[:, bins, kind] / width, 0.95, axis=0).max()
            axes.set(
                title=f"{sample}: {title}",
                xlabel="redshift",
                ylabel="n(z)",
                xlim=(0, posterior.edges[reach + 1]),
                ylim=(0, top),
            )
            axes.legend()
    return figure


def data_figure(posterior: Posterior, prior: Rows) -> Figure:
    """The paper's figures 6 and 8, with the simulations that came nearest to the data."""
    observation, names = Observation.of(posterior.run), quantity_names(posterior.config)
    real, draws = observation.sums(posterior.pool.tiles), posterior.draws
    best = posterior.best_rows()
    columns = min(len(names), 4 if len(names) != 5 else 5)
    figure, panels = new_figure(len(posterior.settings.data_samples) * -(-len(names) // columns), columns, 12, 3)
    free = iter(panels.ravel())
    for row, sample in enumerate(posterior.settings.data_samples):
        for column, (name, edges) in enumerate(zip(names, observation.arrays[f"scales/{sample}/edges"], strict=True)):
            axes, centres = next(free), (edges[1:] + edges[:-1]) / 2
            x = np.exp(centres) if name == "size" else centres
            if "histograms" in prior:
                band(axes, x, prior["histograms"][:, row, column] * real.area, PRIOR, "prior")
            band(axes, x, draws["histograms"][best, row, column] * real.area, POSTERIOR, "best simulations")
            counts = real.histograms[row, column]
            axes.errorbar(x, counts, np.sqrt(counts), fmt=".", color=DATA, label="data")
            axes.set(
                xlabel="flux_radius (pixels)" if name == "size" else name,
                ylabel=f"objects in {sample}" if not column else "",
            )
    for axes in free:
        axes.set_axis_off()
    panels[0, 0].legend()
    return figure


def planes_figure(posterior: Posterior) -> Figure:
    """The paper's figures 7 and 8: size against magnitude, and colour against colour."""
    observation, draws = Observation.of(posterior.run), posterior.draws
    sample, names = posterior.settings.data_samples[0], quantity_names(posterior.config)
    real, edges = observation.sums(posterior.pool.tiles), observation.arrays[f"scales/{sample}/edges"]
    best = posterior.best_rows()
    simulated = draws["planes"][best].mean(axis=0) * real.area
    pairs = plane_axes(len(names))
    figure, panels = new_figure(len(pairs), 2, 9)
    for row, (x, y), *counts in zip(panels, pairs, real.planes, simulated, strict=True):
        for axes, values, title in zip(row, counts, ("data", "mean of the best simulations"), strict=True):
            image = axes.imshow(
                values.T,
                origin="lower",
                aspect="auto",
                extent=(*edges[x][[0, -1]], *edges[y][[0, -1]]),
                vmin=0,
                vmax=np.max(counts),
                cmap="Blues",
            )
            axes.set(title=title, xlabel=names[x], ylabel="ln flux_radius" if names[y] == "size" else names[y])
        figure.colorbar(image, ax=row, label=f"objects in {sample}")
    return figure


def luminosity_figure(posterior: Posterior, prior: Rows) -> Figure | None:
    if not isinstance(posterior.config.population, SchechterPopulation):
        return None
    redshifts, magnitudes = (0.3, 0.9), np.linspace(-24, -16, 60)
    figure, panels = new_figure(1, len(GALAXY_TYPES) * len(redshifts), 12, 3)
    for latents, color, label in (
        (prior.get("latent", np.empty(0)), PRIOR, "prior"),
        (posterior.latent, POSTERIOR, "posterior"),
    ):
        populations = [
            schechter_of(posterior.prior.config_for(posterior.prior.values(latent)))
            for latent in thinned(latents, SHOWN)
        ]
        for axes, (name, redshift) in zip(
            panels[0], ((name, z) for name in GALAXY_TYPES for z in redshifts), strict=True
        ):
            kinds, at = [GalaxyType.of(population, name) for population in populations], np.array(redshift)
            if kinds:
                band(
                    axes,
                    magnitudes,
                    np.array([kind.phi_star(at) * kind.schechter(magnitudes - kind.m_star(at)) for kind in kinds]),
                    color,
                    label,
                )
            axes.set(title=f"{name}, z = {redshift}", xlabel="M_B", yscale="log", ylim=(1e-6, 0.1))
    panels[0, 0].set_ylabel("galaxies per Mpc³ and magnitude")
    panels[0, 0].legend()
    return figure


def corner_figure(posterior: Posterior, group: int) -> Figure | None:
    """The mean redshift, with the parameters that the data constrain best."""
    import corner

    parameters, spread = posterior.parameters(), posterior.latent.std(axis=0)
    labels = [posterior.prior.labels[position] for position in np.argsort(spread)]
    names = [
        label for label in dict.fromkeys(labels) if label in posterior.prior.bounds and np.ptp(parameters[label]) > 0
    ][:CORNER_PARAMETERS]
    if not names or len(posterior.rows) < 20:
        return None
    values = np.column_stack([posterior.mean_z[:, group, 0], *(parameters[name] for name in names)])
    figure = Figure(figsize=(1.6 * values.shape[1] + 1,) * 2, dpi=90)
    corner.corner(
        values,
        labels=["mean z", *names],
        fig=figure,
        bins=14,
        smooth=1,
        color=POSTERIOR,
        levels=(0.68, 0.95),
        plot_density=False,
        quiet=True,
        label_kwargs={"fontsize": 9},
    )
    return figure


def convergence_figure(rounds: list[dict[str, Any]]) -> Figure | None:
    if len(rounds) < 2:
        return None
    figure, panels = new_figure(1, 1, 6, 2.6)
    numbers, means, errors = ([entry[key] for entry in rounds] for key in ("round", "mean_z", "mean_z_std"))
    panels[0, 0].errorbar(numbers, means, errors, fmt="o", color=POSTERIOR, capsize=3)
    panels[0, 0].set(xlabel="round", ylabel="mean z of target", xticks=numbers)
    return figure
