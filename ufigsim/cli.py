"""The `ufigsim` command. Heavy imports wait inside the commands, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ufigsim.terminal import Application, ConfigArgument, SetOption

app = Application("ufigsim", "Simulate and measure multi-band survey images.")
popcosmos = Application("popcosmos", "Sample, fit and import the galaxy population of Alsing et al. 2024.")
app.add_typer(popcosmos, name="popcosmos")
ModelArgument = Annotated[Path | None, typer.Argument(help="A model file. Default: the shipped one.")]
ModelOutput = Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="File to write.")]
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
        settings = settings.with_parameters(parameters_from(parameters, settings))
    print(*write_simulation(settings, output, tile, seed, truth, extract, renderer), sep="\n")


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


@popcosmos.callback()
def _prepare_for_jax() -> None:
    from ufigsim.kernels.allocator import keep_freed_memory

    keep_freed_memory()


@popcosmos.command()
def sample(
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="Galaxies to draw.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A .fits, .ecsv, .csv or .h5 table.")],
    model: ModelArgument = None,
    bands: Annotated[
        list[str] | None,
        typer.Option("--band", metavar="NAME=FILTER", help="Repeatable. Default: HSC g, r, i, z and y."),
    ] = None,
    limit: Annotated[float | None, typer.Option(help="A brighter magnitude than the model's own limit.")] = None,
    observe: Annotated[
        str | None,
        typer.Option(metavar="CATALOGUE", help="Add the zero points, noise and selection of one of its catalogues."),
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same galaxies.")] = 1,
) -> None:
    """Draw galaxies down to the model's limit: redshifts, physical parameters and noiseless magnitudes."""
    from ufigsim.products.popcosmos import write_sample

    print(write_sample(model, count, output, bands or (), limit, observe, seed))


@popcosmos.command("import")
def import_(
    path: Annotated[Path, typer.Argument(help="A clone of the release, a catalogueModel file, or a mock catalogue.")],
    output: ModelOutput,
) -> None:
    """Convert the official release. Needs no torch, and runs nothing from its pickles."""
    from ufigsim.products.popcosmos import write_import

    print(write_import(path, output))


@popcosmos.command()
def fit(
    config: Annotated[str, typer.Argument(help="YAML that describes the catalogues.")],
    output: ModelOutput,
    overrides: SetOption = None,
) -> None:
    """Fit a model to flux-limited catalogues, by optimal transport. Run it again to resume or extend."""
    from ufigsim.products.popcosmos import write_fit

    print(write_fit(config, overrides or (), output))


@popcosmos.command()
def plot(
    output: Folder,
    model: ModelArgument = None,
    data: Annotated[str | None, typer.Option(metavar="CONFIG", help="Also compare with this fit's catalogues.")] = None,
) -> None:
    """Plot n(z), masses, star formation, metallicity, dust and ionisation."""
    from ufigsim.products.popcosmos import write_plots

    print(*write_plots(model, output, data), sep="\n")
