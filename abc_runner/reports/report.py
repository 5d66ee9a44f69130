"""report.html: one file that needs nothing else."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from abc_runner.inference.posterior import Posterior
from abc_runner.reports import figures
from abc_runner.storage.manifest import read_manifest
from ufigsim import dump_yaml


def write_report(posterior: Posterior, summary: dict[str, Any], folder: Path) -> None:
    """Also leaves the figure of n(z) beside it."""
    prior, manifest = figures.prior_draws(posterior), read_manifest(posterior.run)
    pictures = {
        "redshifts": _png(figures.redshift_figure(posterior, prior)),
        "data": _png(figures.data_figure(posterior, prior)),
        "planes": _png(figures.planes_figure(posterior)),
        "luminosity": _png(figures.luminosity_figure(posterior, prior)),
        "corner": _png(figures.corner_figure(posterior, posterior.main_group)),
        "convergence": _png(figures.convergence_figure(summary["rounds"])),
    }
    (folder / "nz.png").write_bytes(pictures["redshifts"])
    template = jinja2.Environment(loader=jinja2.PackageLoader("abc_runner.reports", ""), autoescape=True).get_template(
        "report.html"
    )
    page = template.render(
        summary=summary,
        manifest=manifest,
        config=dump_yaml(manifest["config"]),
        name=posterior.source.resolve().name,
        pictures={name: base64.b64encode(picture).decode() for name, picture in pictures.items()},
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _png(figure: Figure | None) -> bytes:
    buffer = io.BytesIO()
    if figure is not None:
        figure.savefig(buffer, format="png")
    return buffer.getvalue()
