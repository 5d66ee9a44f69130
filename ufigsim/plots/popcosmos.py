"""The figures of section 5 of Alsing et al. 2024."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from ufigsim.io.tables import Columns
from ufigsim.photometry.cosmology import volume_element
from ufigsim.popcosmos.data_model import asinh_magnitude
from ufigsim.popcosmos.fitting.observations import Observations
from ufigsim.popcosmos.model import Depth
from ufigsim.popcosmos.parametric import main_sequence, mass_functions

GALAXIES, OBSERVED_GALAXIES = 200_000, 20_000
REDSHIFT_BINS = list(pairwise((0.2, 0.6, 1.0, 1.4, 2.0, 3.0)))
MASS_EDGES = np.arange(7, 12.01, 0.2)
MODEL, DATA = "tab:red", "tab:blue"
MOST_BANDS = 7
MASS = "log M / M☉"


def against_data(drawn: Columns, data: Observations) -> Figure:
    """Figures 4 to 6: magnitudes, colours and pairs of colours, with noise and selection."""
    shown = np.unique(np.linspace(0, len(data.bands) - 1, MOST_BANDS).round().astype(int))
    names, flux = [data.bands[band] for band in shown], np.column_stack([drawn[f"flux_{band}"] for band in data.bands])
    model, real = (np.asarray(asinh_magnitude(values, data.softening))[:, shown].T for values in (flux, data.flux))
    figure = Figure(figsize=(2.3 * max(len(names), 3), 7), dpi=100, layout="constrained")
    grid = figure.add_gridspec(3)
    rows = [figure.add_subfigure(grid[row]).subplots(1, max(len(names) - row, 1), squeeze=False)[0] for row in range(3)]
    colors = [
        (f"{names[at]} - {names[at + 1]}", model[at] - model[at + 1], real[at] - real[at + 1])
        for at in range(len(names) - 1)
    ]
    for axes, (label, ours, theirs) in zip(
        [*rows[0], *rows[1]], [*zip(names, model, real, strict=True), *colors], strict=False
    ):
        edges = _edges(theirs)
        axes.hist(theirs, edges, density=True, color=DATA, alpha=0.5, label=data.name)
        axes.hist(ours, edges, density=True, color=MODEL, histtype="step", label="model")
        axes.set(xlabel=label, yticks=[])
    for axes, ((across, model_x, real_x), (up, model_y, real_y)) in zip(rows[2], pairwise(colors), strict=False):
        for x, y, color in ((real_x, real_y, DATA), (model_x, model_y, MODEL)):
            _contours(axes, x, y, [_edges(real_x), _edges(real_y)], color)
        axes.set(xlabel=across, ylabel=up)
    rows[0][0].legend()
    return figure


def redshifts(galaxies: Columns, area: float, depth: Depth) -> Figure:
    """Figure 7."""
    figure = Figure(figsize=(7, 4), dpi=100, layout="constrained")
    axes, edges = figure.subplots(), np.arange(0, 4.5, 0.05)
    for limit in depth.limit - np.arange(4):
        redshift = galaxies["redshift"][galaxies["depth_mag"] < limit]
        if len(redshift) > 100:
            label = f"{depth.band} < {limit:g}: mean z {redshift.mean():.2f}, {len(redshift) / area:,.0f} per deg²"
            axes.stairs(*np.histogram(redshift, edges, density=True), label=label)
    axes.set(xlabel="redshift", ylabel="n(z)", xlim=(0, edges[-1]))
    axes.legend()
    return figure


def masses(galaxies: Columns, area: float, depth: Depth) -> Figure:
    """Figures 8 and 9. Grey marks the masses that the limit makes incomplete (Pozzetti et al. 2010)."""
    figure = Figure(figsize=(14, 6), dpi=100, layout="constrained")
    panels = figure.subplots(2, len(REDSHIFT_BINS), sharex=True, sharey="row")
    centres = (MASS_EDGES[1:] + MASS_EDGES[:-1]) / 2
    for (upper, lower), (low, high), (label, rows) in zip(panels.T, REDSHIFT_BINS, _by_redshift(galaxies), strict=True):
        mass, middle = galaxies["log_mass"][rows], np.array((low + high) / 2)
        volume = area * volume_element(np.linspace(low, high, 50)).mean() * (high - low)
        upper.stairs(
            np.histogram(mass, MASS_EDGES)[0] / volume / np.diff(MASS_EDGES), MASS_EDGES, color=MODEL, label="model"
        )
        upper.plot(centres, sum(mass_functions(centres, middle)), "--", color=DATA, label="Leja et al. 2020")
        upper.set(title=label, yscale="log", ylim=(1e-6, 0.1))
        _trend(lower, mass, galaxies["log_sfr"][rows], MODEL, "model", spread=True)
        lower.plot(centres, main_sequence(centres, middle), "--", color=DATA, label="Leja et al. 2022")
        lower.set(xlabel=MASS, ylim=(-3, 3), xlim=MASS_EDGES[[0, -1]])
        above = depth.limit - galaxies["depth_mag"][rows]
        for axes in (upper, lower) if np.any(above < 0.5) else ():
            axes.axvspan(MASS_EDGES[0], np.quantile((mass - 0.4 * above)[above < 0.5], 0.95), color="0.9", zorder=0)
    for axes, label in zip(panels[:, 0], ("galaxies per Mpc³ and dex", "log SFR / (M☉/yr)"), strict=True):
        axes.set_ylabel(label)
        axes.legend()
    return figure


def relations(galaxies: Columns) -> Figure:
    """Figures 10 to 13: metallicity, dust and ionisation. Lines are medians."""
    figure = Figure(figsize=(14, 6.5), dpi=100, layout="constrained")
    panels, specific = figure.subplots(2, 4).ravel(), galaxies["log_sfr"] - galaxies["log_mass"]
    values = galaxies | {"log_ssfr": specific}
    labels = {
        "log_mass": MASS,
        "log_sfr": "log SFR / (M☉/yr)",
        "log_ssfr": "log sSFR × yr",
        "log_stellar_metallicity": "stellar log Z / Z☉",
        "log_gas_metallicity": "gas log Z / Z☉",
        "dust_depth": "diffuse dust depth",
        "dust_index": "dust index",
        "log_ionization": "log U",
    }
    by_redshift = list(_by_redshift(galaxies))
    by_specific = [
        (f"log sSFR {low} to {high}", np.digitize(specific, (low, high)) == 1) for low, high in pairwise(range(-12, -7))
    ]
    shown = [
        ("log_mass", "log_stellar_metallicity", by_redshift),
        ("log_mass", "log_gas_metallicity", by_redshift),
        ("log_mass", "log_gas_metallicity", by_specific),
        ("log_ssfr", "log_ionization", by_redshift),
        ("log_sfr", "dust_depth", by_redshift),
        ("log_mass", "dust_depth", by_redshift),
        ("dust_depth", "dust_index", by_redshift),
        ("log_sfr", "log_ionization", by_redshift),
    ]
    for axes, (x, y, groups) in zip(panels, shown, strict=True):
        for number, (label, rows) in enumerate(groups):
            _trend(axes, values[x][rows], values[y][rows], f"C{number}", label)
        axes.set(xlabel=labels[x], ylabel=labels[y])
    for axes in panels[[0, 2]]:
        axes.legend(fontsize="small")
    return figure


def _by_redshift(galaxies: Columns) -> Iterator[tuple[str, np.ndarray]]:
    for low, high in REDSHIFT_BINS:
        yield f"{low} < z < {high}", np.digitize(galaxies["redshift"], (low, high)) == 1


def _edges(values: np.ndarray) -> np.ndarray:
    low, high = np.quantile(values, [0.002, 0.998])
    return np.linspace(low - 0.1, high + 0.1, int(np.clip(len(values) ** 0.4, 12, 40)))


def _trend(axes: Axes, x: np.ndarray, y: np.ndarray, color: str, label: str, spread: bool = False) -> None:
    """Medians in bins of x, and the central 68%."""
    cell = np.digitize(x, _edges(x)[::2]) if len(x) else x
    groups = [cell == number for number in np.unique(cell) if np.sum(cell == number) >= 30]
    middle = [np.median(x[rows]) for rows in groups]
    low, median, high = np.array([np.quantile(y[rows], [0.16, 0.5, 0.84]) for rows in groups]).reshape(-1, 3).T
    axes.plot(middle, median, color=color, label=label)
    if spread:
        axes.fill_between(middle, low, high, color=color, alpha=0.25, linewidth=0)


def _contours(axes: Axes, x: np.ndarray, y: np.ndarray, edges: list[np.ndarray], color: str) -> None:
    """Around 68% and 95% of the points."""
    counts = gaussian_filter(np.histogram2d(x, y, edges)[0], 0.8)
    falling = np.sort(counts.ravel())[::-1]
    levels = falling[np.searchsorted(np.cumsum(falling), falling.sum() * np.array([0.95, 0.68]))]
    axes.contour(
        *((side[1:] + side[:-1]) / 2 for side in edges), counts.T, np.unique(levels), colors=color, linewidths=1
    )
