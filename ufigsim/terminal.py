"""What both commands show: progress, warnings, and errors as one line."""

import contextlib
import logging
import sys
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Annotated, Any

import typer

from ufigsim.errors import UfigsimError

LOG_INTERVAL = 30  # seconds between lines of progress in a log file

ConfigArgument = Annotated[str, typer.Argument(metavar="CONFIG", help="A YAML file, or the name of a preset.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="A.B=VALUE", help="Override an entry of the config. Repeatable.")
]


class Application(typer.Typer):
    """A command that reports what a user can mend as one line, and exits with status 1."""

    def __init__(self, name: str, summary: str) -> None:
        super().__init__(
            name=name,
            help=summary,
            add_completion=False,
            no_args_is_help=True,
            pretty_exceptions_enable=False,
            rich_markup_mode=None,
        )

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        log_warnings()
        try:
            return super().__call__(*arguments, **options)
        except (UfigsimError, OSError, MemoryError) as error:
            sys.exit(f"error: {describe(error)}")


def log_warnings() -> None:
    logging.basicConfig(format="warning: %(message)s", level=logging.WARNING)


def describe(error: BaseException) -> str:
    """An error on one line."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(str(error).split()) or type(error).__name__


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


@contextlib.contextmanager
def progress(label: str, total: int | None, done: int = 0) -> Iterator[Callable[[], None]]:
    """Yields a function to call after each step. Draws a bar on a terminal, and writes plain lines to a log."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as bar:
            task = bar.add_task(label, total=total, completed=done)
            yield lambda: bar.advance(task)
        return
    start = last_line = time.monotonic()
    count = done

    def advance() -> None:
        nonlocal count, last_line
        count, now = count + 1, time.monotonic()
        if count == total or now - last_line > LOG_INTERVAL:
            last_line, rate = now, (count - done) / max(now - start, 1e-9)
            left = f" of {total}, {rate:.3g}/s, {duration((total - count) / rate)} left" if total else ""
            print(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {label}: {count}{left}", file=sys.stderr, flush=True)

    yield advance
