"""The files of `ufigsim render`."""

import re
from pathlib import Path

from astropy.table import Table

from ufigsim.errors import DataError
from ufigsim.io.archives import refuse_to_overwrite
from ufigsim.io.tables import read_columns
from ufigsim.pipeline import stages
from ufigsim.pipeline.conditions import conditions_of, measure_conditions
from ufigsim.plots.color import save_color_image
from ufigsim.products.files import provenance, write_image, write_table
from ufigsim.render.tile import Renderer
from ufigsim.settings.config import Config
from ufigsim.settings.population import CatalogPopulation
from ufigsim.terminal import progress


def parameters_from(source: str, config: Config) -> dict[str, float]:
    """The population parameters in one row of a table, given as `file` or `file:row`."""
    match = re.fullmatch(r"(.+):(\d+)", source)
    path, row = (Path(match[1]), int(match[2])) if match else (Path(source), 0)
    columns = read_columns(path, [], list(getattr(config.population, "bounds", ())))
    if not (rows := max(map(len, columns.values()), default=0)) > row:
        raise DataError(f"{path} has {rows} rows of population parameters, counted from 0")
    return {name: float(values[row]) for name, values in columns.items()}


def write_simulation(
    config: Config, folder: Path, tile: int, seed: int, truth_file: Path | None, extract: bool, renderer: Renderer
) -> list[str]:
    """Simulate one tile into a folder. Returns what the terminal should show."""
    if truth_file:
        config = config.model_copy(update={"population": CatalogPopulation(file=truth_file)})
    is_real = config.survey.tile(tile).is_real
    image_paths = {band: folder / f"{band}.fits" for band in config.survey.bands}
    names = [
        "truth.fits",
        "color.png",
        *["catalog.fits", "inspection.png"] * extract,
        *["comparison.png"] * (extract and is_real),
    ]
    paths = {Path(name).stem: folder / name for name in names}
    refuse_to_overwrite([*image_paths.values(), *paths.values()], config.files())
    with progress("steps", 4 + 2 * extract) as advance:
        config = measure_conditions(config, tile)
        conditions, origin = (conditions_of(config, tile), provenance(config, tile=tile, seed=seed, renderer=renderer))
        advance()
        truth = stages.draw_sources(config, tile, seed)
        advance()
        images = stages.render_images(truth, config, tile, seed, renderer=renderer)
        advance()
        folder.mkdir(parents=True, exist_ok=True)
        for band, path in image_paths.items():
            write_image(path, images[band], conditions, band, origin)
        write_table(paths["truth"], truth, origin)
        save_color_image(paths["color"], images, conditions)
        advance()
        if extract:
            from ufigsim.plots.inspection import plot_comparison, plot_inspection

            simulated = stages.SimulatedTile(
                truth, images, stages.match_truth(stages.extract_catalog(images, config, tile), truth, config)
            )
            write_table(paths["catalog"], simulated.catalog, origin)
            advance()
            plot_inspection(simulated, config, conditions).savefig(paths["inspection"])
            if is_real:
                real_images = stages.real_images(config, tile) if config.survey.tile(tile).images else None
                plot_comparison(real_images, stages.real_catalog(config, tile), simulated, config, conditions).savefig(
                    paths["comparison"]
                )
            advance()
    notes = _extrapolation_notes(simulated.catalog, config) if extract and "extrapolated" in truth.colnames else []
    return [*map(str, [*image_paths.values(), *paths.values()]), *notes]


def _extrapolation_notes(catalog: Table, config: Config) -> list[str]:
    beyond = {
        name: catalog["true_extrapolated"][stages.select_sample(catalog, config, name).rows] for name in config.samples
    }
    return [
        f"{name}: {rows.sum()} of {len(rows)} objects lie beyond the model's limit" for name, rows in beyond.items()
    ]
