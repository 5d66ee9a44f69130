"""The observing conditions of all real tiles at a glance."""

import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure

PANELS = {
    "psf_radius": "PSF half-light radius (arcsec)",
    "depth": "5σ depth for stars (AB)",
    "usable_fraction": "usable share of the area",
}


def plot_conditions(table: Table) -> Figure:
    """From the table that `ufigsim extract` writes. Outliers are named."""
    figure = Figure(figsize=(10, 8), dpi=110, layout="constrained")
    for axes, (name, label) in zip(figure.subplots(len(PANELS), sharex=True), PANELS.items(), strict=True):
        for band in dict.fromkeys(table["band"]):
            rows = table[table["band"] == band]
            errors = np.nan_to_num(rows["psf_radius_error"]) if name == "psf_radius" else None
            axes.errorbar(rows["number"], rows[name], errors, fmt="o", markersize=4, label=band)
        for row in table:
            if name in row["outlier"]:
                axes.annotate(f" {row['tile']}", (row["number"], row[name]), color="tab:red", parse_math=False)
        axes.set_ylabel(label)
    axes.set_xlabel("tile")
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    figure.axes[0].legend(ncols=5)
    return figure
