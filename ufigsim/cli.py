"""The `ufigsim` command. Heavy imports wait inside the commands, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ufigsim.terminal import Application, ConfigArgument, SetOption

app = Application("ufigsim", "Simulate and measure multi-band survey images.")
Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Folder to write to.")]


@app.command()
def presets(name: Annotated[str | None, typer.Argument(help="The preset to print.")] = None) -> None:
    """List the presets, or print one to start from."""
    from ufigsim.errors import ConfigError
    from ufigsim.settings.base import unknown_name
    from ufigsim.settings.loading import presets

    texts = {preset: path.read_text(encoding="utf-8") for preset, path in presets().items()}
    if name is None:
        for preset, text in texts.items():
            print(f"{preset:15}{text.splitlines()[0].removeprefix('# ')}")
    elif name in texts:
        print(texts[name], end="")
    else:
        raise ConfigError(unknown_name(name, texts, "preset"))


@app.command()
def render(
    config: ConfigArgument,
    output: Folder,
    tile: Annotated[int, typer.Option(help="Number of the tile, from 0.")] = 0,
    seed: Annotated[int, typer.Option(help="The same seed gives the same images.")] = 1,
    truth: Annotated[Path | None, typer.Option(metavar="FILE", help="Render this truth table.")] = None,
    extract: Annotated[bool, typer.Option("--extract", help="Also measure the images, and plot the checks.")] = False,
    parameters: Annotated[
        str | None,
        typer.Option(
            metavar="FILE[:ROW]", help="Take population parameters from a row of a posterior's parameters.csv."
        ),
    ] = None,
    renderer: Annotated[Literal["fast", "galsim"], typer.Option(help="GalSim is the slow reference.")] = "fast",
    overrides: SetOption = None,
) -> None:
    """Write one simulated tile: FITS images, the truth table and a colour picture."""
    from ufigsim.products.rendering import parameters_from, write_simulation
    from ufigsim.settings.loading import load_config

    settings = load_config(config, overrides or ())
    if parameters:
        settings = settings.with_parameters(parameters_from(parameters))
    for path in write_simulation(settings, output, tile, seed, truth, extract, renderer):
        print(path)


@app.command()
def extract(config: ConfigArgument, output: Folder, overrides: SetOption = None) -> None:
    """Measure the real tiles: catalogues, and their PSF, depth and usable area."""
    from ufigsim.products.extraction import write_real_catalogs
    from ufigsim.settings.loading import load_config

    print(write_real_catalogs(load_config(config, overrides or ()), output))


@app.command()
def fit_population(
    tables: Annotated[Path, typer.Argument(help="YAML that describes published counts and catalogues.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="YAML to write, for `extends`.")],
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Folder of the tables; by default the YAML's.")
    ] = None,
    evolution: Annotated[Literal["linear", "logarithmic"], typer.Option(help="Of M* and phi*.")] = "linear",
) -> None:
    """Fit the galaxy population to counts, redshifts, colours and sizes."""
    from ufigsim.products.population import write_fitted_population

    print(write_fitted_population(tables, data, evolution, output))
