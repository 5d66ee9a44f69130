"""Figures that show whether a simulated tile is measured well, and whether it resembles the real one."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure

from ufigsim.pipeline.stages import SimulatedTile, select_sample
from ufigsim.plots.color import color_image
from ufigsim.settings.conditions import TileConditions
from ufigsim.settings.config import Config

CUTOUT = 1100  # pixels; in a larger view the galaxies could not be seen
REAL, SIMULATED, FAINT = "black", "tab:orange", "0.7"
DOTS: dict[str, Any] = {"marker": ".", "linestyle": "", "markersize": 3, "rasterized": True}


def plot_inspection(simulated: SimulatedTile, config: Config, tile: TileConditions) -> Figure:
    """Detections over the image, completeness, and measured against true magnitude and size."""
    figure = Figure(figsize=(14, 9), dpi=110, layout="constrained")
    axes = figure.subplot_mosaic([["image", "found"], ["image", "magnitude"], ["image", "size"]], width_ratios=[2, 1])
    catalog, truth, band = simulated.catalog, simulated.truth, tile.detection_band
    deep = np.isin(np.arange(len(catalog)), select_sample(catalog, config, "deep").rows)
    _show(axes["image"], simulated.images, tile, "Kron apertures: deep sample in orange, other detections in grey")
    apertures = EllipseCollection(
        2 * np.asarray(catalog["a"] * catalog["kron_radius"]),
        2 * np.asarray(catalog["b"] * catalog["kron_radius"]),
        np.degrees(catalog["theta"]),
        units="xy",
        offsets=np.column_stack([catalog["x"], catalog["y"]]),
        offset_transform=axes["image"].transData,
        facecolors="none",
        edgecolors=np.where(deep, SIMULATED, FAINT),
        linewidths=0.5,
    )
    axes["image"].add_collection(apertures, autolim=False)

    inside = np.all(
        [np.abs(truth[axis] + 0.5 - side / 2) < side / 2 for axis, side in zip("yx", tile.shape, strict=True)], axis=0
    )
    true_magnitude = np.asarray(catalog[f"true_mag_{band}"])
    edges = _edges(np.asarray(truth[f"mag_{band}"]).clip(max=35), 0.5)
    drawn = np.histogram(truth[f"mag_{band}"][inside], edges)[0]
    for label, rows, color in (("detected", slice(None), REAL), ("deep sample", deep, SIMULATED)):
        share = np.where(drawn, np.histogram(true_magnitude[rows], edges)[0] / drawn.clip(1), np.nan)
        axes["found"].plot((edges[1:] + edges[:-1]) / 2, share, ".-", color=color, label=label)
    axes["found"].set(xlabel=f"true {band}", ylabel="completeness", ylim=(0, 1.05))
    axes["found"].legend()

    for rows, color in ((~deep, FAINT), (deep, SIMULATED)):
        axes["magnitude"].plot(
            true_magnitude[rows], (catalog[f"mag_auto_{band}"] - true_magnitude)[rows], color=color, **DOTS
        )
        axes["size"].plot(
            catalog["true_r50"][rows], catalog[f"flux_radius_{band}"][rows] * tile.pixel_scale, color=color, **DOTS
        )
    axes["magnitude"].axhline(0, color=REAL, linewidth=0.8)
    axes["magnitude"].set(xlabel=f"true {band}", ylabel="mag_auto - true", ylim=(-1, 1))
    axes["size"].axline((0, 0), slope=1, color=REAL, linewidth=0.8)
    axes["size"].set(
        xlabel="true r50 (arcsec)", ylabel="flux_radius, with the PSF (arcsec)", xlim=(-0.03, 1.5), ylim=(0, 2)
    )
    return figure


def plot_comparison(
    real_images: Mapping[str, np.ndarray] | None,
    real: Table,
    simulated: SimulatedTile,
    config: Config,
    tile: TileConditions,
) -> Figure:
    """The real tile beside its simulation, with the counts, sizes and colours of their deep samples."""
    figure = Figure(figsize=(13, 9.5), dpi=100, layout="constrained")
    pictures, histograms = figure.subfigures(2, height_ratios=[2.3, 1], squeeze=False)[:, 0]
    for axes, images, title in zip(
        pictures.subplots(1, 2), (real_images, simulated.images), ("real", "simulated"), strict=True
    ):
        if images is not None:
            _show(axes, images, tile, title)
        axes.set_axis_off()
    band = tile.detection_band
    samples = [catalog[select_sample(catalog, config, "deep").rows] for catalog in (real, simulated.catalog)]
    quantities = {
        f"mag_auto_{band}": ([sample[f"mag_auto_{band}"] for sample in samples], 0.5),
        "flux_radius (arcsec)": ([sample[f"flux_radius_{band}"] * tile.pixel_scale for sample in samples], 0.07),
    }
    for blue, red in list(pairwise(tile.bands))[:4]:
        quantities[f"{blue} - {red}"] = (
            [sample[f"mag_auto_{blue}"] - sample[f"mag_auto_{red}"] for sample in samples],
            0.12,
        )
    for axes, (label, (values, step)) in zip(histograms.subplots(1, len(quantities)), quantities.items(), strict=True):
        edges = _edges(np.concatenate(values), step)
        for one, color, name in zip(values, (REAL, SIMULATED), ("real", "simulated"), strict=True):
            axes.stairs(np.histogram(one, edges)[0], edges, color=color, linewidth=1.5, label=f"{name}: {len(one)}")
        axes.set_xlabel(label)
    histograms.axes[0].set_ylabel("objects in the deep sample")
    histograms.axes[0].legend()
    return figure


def _show(axes: Axes, images: Mapping[str, np.ndarray], tile: TileConditions, title: str) -> None:
    """The middle of the tile, in colour."""
    rows, columns = (slice(max(side - CUTOUT, 0) // 2, min((side + CUTOUT) // 2, side)) for side in tile.shape)
    picture = color_image({band: image[rows, columns] for band, image in images.items()}, tile, max(tile.shape))
    axes.imshow(
        picture, origin="lower", extent=(columns.start - 0.5, columns.stop - 0.5, rows.start - 0.5, rows.stop - 0.5)
    )
    axes.set_title(title)


def _edges(values: np.ndarray, step: float) -> np.ndarray:
    finite = np.asarray(values)[np.isfinite(values)]
    low, high = np.percentile(finite, [0.5, 99.5]) if len(finite) else (0, 1)
    step = max(step, (high - low) / 60)
    return np.arange(np.floor(low / step), np.ceil(high / step) + 2) * step
