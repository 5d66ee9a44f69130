"""The `abc-runner` command. Heavy imports wait inside the commands, so that `--help` is quick and starts no MPI."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from abc_runner.dispatch.executors import Stopped, start_workers, use_one_thread
from ufigsim import Application, ConfigArgument, SetOption

app = Application("abc-runner", "Infer redshift distributions from real images, by simulating them.")
RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run.")]
WorkersOption = Annotated[
    int | None, typer.Option(min=1, max=4096, help="Processes of a local run. Default: all cores.")
]
DataOption = Annotated[Path | None, typer.Option(metavar="DIR", help="Folder of the tables; by default the YAML's.")]


@app.command()
def run(
    config: ConfigArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="RUN", help="Folder of the run.")],
    draws: Annotated[
        int | None, typer.Option(min=1, max=100_000_000, help="In the whole run. Default: abc.draws.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Default: 1, or that of the run being resumed.")] = None,
    workers: WorkersOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Time a few draws, print the run's cost, and store nothing.")
    ] = False,
    overrides: SetOption = None,
) -> None:
    """Simulate draws, alone or under mpirun. Run it again to resume or extend."""
    use_one_thread()
    try:
        with start_workers(workers) as pool:
            if pool is None:
                return
            from abc_runner.dispatch.sweep import stopping_cleanly

            with stopping_cleanly(f"to resume, run again: abc-runner {shlex.join(sys.argv[1:])}"):
                from abc_runner.simulation import run as runs
                from abc_runner.simulation.cost import estimate_cost
                from abc_runner.storage.status import describe_status
                from ufigsim import load_config

                settings = load_config(config, overrides or ())
                if dry_run:
                    print(estimate_cost(settings, pool, draws))
                    return
                print(f"running on {pool.description}", file=sys.stderr, flush=True)
                runs.run(settings, output, pool, draws, seed)
            print(f"{describe_status(output)}\nnext: abc-runner posterior {shlex.quote(str(output))}", flush=True)
    except Stopped as stop:
        print(stop, file=sys.stderr)
        sys.exit(stop.status)


@app.command()
def status(folder: RunArgument) -> None:
    """Show progress, failures and the best distances. Works during a run."""
    from abc_runner.storage.status import describe_status

    print(describe_status(folder))


@app.command()
def posterior(
    folder: RunArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Default: RUN/posterior.")
    ] = None,
    workers: WorkersOption = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="A.B=VALUE",
            help="Change `samples`, which simulates the accepted draws again, or abc.accept.",
        ),
    ] = None,
) -> None:
    """Write the n(z) posterior: summary.json, nz.fits for CosmoSIS, nz.sacc and report.html."""
    if overrides:
        use_one_thread()
    with start_workers(workers) as pool:
        if pool is not None:
            from abc_runner.inference.posterior import infer
            from abc_runner.inference.recut import with_new_cuts
            from abc_runner.reports.exports import write_posterior

            result = with_new_cuts(folder, overrides, pool) if overrides else infer(folder)
            print(write_posterior(result, output or result.run / "posterior"), flush=True)


@app.command()
def validate(folder: RunArgument) -> None:
    """Check the error bars on held-out simulations, and whether the data lie among the simulations."""
    from abc_runner.reports.validation import write_validation

    print(write_validation(folder))


@app.command()
def compare(
    folder: RunArgument,
    other: Annotated[
        Path,
        typer.Argument(
            help="Another run, a pop-cosmos model file, `pop-cosmos` for the shipped one, or a photo-z catalogue."
        ),
    ],
    redshift: Annotated[str, typer.Option(help="The catalogue's column of redshifts.")] = "redshift",
    magnitude: Annotated[
        str | None, typer.Option(help="Its column of magnitudes, which must then agree to within 1.")
    ] = None,
    ra: Annotated[str, typer.Option(help="Its column of RA, in degrees.")] = "ra",
    dec: Annotated[str, typer.Option(help="Its column of Dec.")] = "dec",
    predict: Annotated[
        bool, typer.Option("--predict", help="Send the other run's posterior through this run's tiles.")
    ] = False,
    draws: Annotated[int, typer.Option(min=10, max=100_000, help="Simulations of a model or a prediction.")] = 50,
    workers: WorkersOption = None,
) -> None:
    """Set the posterior beside a pop-cosmos model, another run, or the photo-z of the same galaxies."""
    use_one_thread()
    with start_workers(workers) as pool:
        if pool is not None:
            from abc_runner.reports.compare import PhotozColumns, write_comparison

            columns = PhotozColumns(ra, dec, redshift, magnitude)
            print(write_comparison(folder, other, columns, pool, draws, predict), flush=True)


@app.command()
def prior(
    config: ConfigArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Folder to write to.")],
    draws: Annotated[int, typer.Option(min=20, max=10_000, help="From the prior.")] = 200,
    tables: Annotated[Path | None, typer.Option(metavar="YAML", help="Published tables to compare with too.")] = None,
    data: DataOption = None,
    overrides: SetOption = None,
) -> None:
    """Plot the prior's counts, colours and n(z) against the data, without making an image."""
    use_one_thread()
    from abc_runner.reports.prior_check import write_prior_check
    from ufigsim import References, load_config, read_yaml

    references = References.parse(read_yaml(tables, data)) if tables else None
    print(write_prior_check(load_config(config, overrides or ()), references, draws, output))


@app.command()
def fit_prior(
    tables: Annotated[Path, typer.Argument(help="YAML that describes tables of luminosity functions and sizes.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="YAML to write, for `extends`.")],
    data: DataOption = None,
) -> None:
    """Build the 31-parameter prior of Herbel et al. 2017 from published tables."""
    from abc_runner.priors.fit import write_fitted_prior

    print(write_fitted_prior(tables, data, output))
