"""Reading tables: FITS, FITS_LDAC, HDF5, ECSV, SExtractor's ASCII_HEAD, and delimited text."""

import csv
import logging
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.table import Table

from ufigsim.errors import DataError
from ufigsim.settings.base import unknown_name

log = logging.getLogger(__name__)
Columns = dict[str, np.ndarray]
SEPARATORS = (",", ";", "\t", "|", " ")
BLANKS = {"", "-", "--", "na", "n/a", "#n/a", "null", "none"}
SUMMARY_ROWS = {"total", "totals", "sum", "mean", "average"}  # a spreadsheet's last line
PLACEHOLDERS = (99, 99.9, 99.99, 99.999, 999, 9999)  # with either sign
STELLAR_REDSHIFT = 0.002
HEADER_LINES = 300  # how far down a header is sought


def read_columns(path: Path, names: Sequence[str], optional: Sequence[str] = ()) -> Columns:
    """The named columns as floats, whatever their letter case. Empty cells are NaN."""
    table = _read_table(path, names, optional)
    found = {name: _find(name, table, path) for name in [*names, *optional]}
    for name in names:
        if found[name] is None:
            raise DataError(f"{path}: {unknown_name(name, table, 'column')}")
    return {name: _numbers(table[key], path, key) for name, key in found.items() if key is not None}


def read_labels(path: Path, name: str) -> np.ndarray:
    """One column as lower-case text."""
    table = _read_table(path, [name], ())
    if (key := _find(name, table, path)) is None:
        raise DataError(f"{path}: {unknown_name(name, table, 'column')}")
    return np.char.lower(np.char.strip(np.asarray(table[key]).astype(str)))


def is_placeholder(values: np.ndarray) -> np.ndarray:
    """Where a catalogue has no magnitude or redshift: NaN, -99 and the like."""
    return ~np.isfinite(values) | np.isclose(np.abs(values)[:, None], PLACEHOLDERS, rtol=1e-6).any(axis=1)


def is_galaxy_redshift(values: np.ndarray) -> np.ndarray:
    """Where a catalogue has a redshift, and not that of a star. Some write 9.99 for none."""
    return ~is_placeholder(values) & (values > STELLAR_REDSHIFT) & (np.abs(values - 9.9) >= 0.1)


def outside_ranges(columns: Columns, ranges: Iterable[tuple[str, tuple[float, float]]]) -> dict[str, np.ndarray]:
    """The rows that each range of a column rejects, under that reason."""
    rejected: Columns = {}
    for name, (low, high) in ranges:
        reason = f"outside the range of {name}"
        rejected[reason] = rejected.get(reason, False) | ~((columns[name] >= low) & (columns[name] <= high))
    return rejected


def usable_rows(path: Path, rejections: Mapping[str, np.ndarray], fewest: int) -> np.ndarray:
    """The rows that no reason rejects. Warns of those left out, each under its first reason."""
    keep, reasons = np.ones(len(next(iter(rejections.values()))), bool), []
    for reason, rejected in rejections.items():
        if count := np.count_nonzero(keep & rejected):
            reasons.append(f"{count} {reason}")
        keep &= ~rejected
    left_out = f"left out {', '.join(reasons)}" if reasons else "none left out"
    if keep.sum() < fewest:
        raise DataError(f"{path} has {keep.sum()} usable galaxies, and {fewest} are needed ({left_out})")
    if reasons:
        log.warning(f"{path.name}: using {keep.sum()} galaxies; {left_out}")
    return keep


def read_curve(path: Path) -> np.ndarray:
    """The first two columns of a text file of numbers, with or without titles. Shape (2, rows)."""
    rows = []
    for number, line in enumerate(text_lines(path), start=1):
        cells = re.split(r"[\s;|]+", line.split("#")[0].replace('"', "").strip(" \t|;,"))
        if len(cells) == 1 or cells[0].endswith(","):  # commas separate; otherwise they are decimal marks
            cells = " ".join(cells).replace(",", " ").split()
        try:
            first, second = (float(cell.replace(",", ".")) for cell in cells[:2])
            rows.append((first, second))
        except ValueError:
            is_title = not rows and not any(re.fullmatch(r"\d*[.,]\d+", cell) for cell in cells[:2])
            if re.search(r"\d", "".join(cells)) and not is_title and cells[0].lower() not in SUMMARY_ROWS:
                raise DataError(f"{path}, line {number}: expected two numbers, not {line.strip()!r}") from None
    if len(rows) < 2 or not np.isfinite(rows).all():
        raise DataError(f"{path} must hold two columns of finite numbers")
    return np.array(rows).T


def text_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from None


def _find(name: str, table: Columns, path: Path) -> str | None:
    matches = [name] if name in table else [key for key in table if key.lower() == name.lower()]
    if len(matches) > 1:
        raise DataError(f"{path}: column {name!r} could be any of {', '.join(matches)}")
    return matches[0] if matches else None


def _read_table(path: Path, names: Sequence[str], optional: Sequence[str]) -> Columns:
    try:
        with path.open("rb") as file:
            start = file.read(200).removeprefix(b"\xef\xbb\xbf").lstrip()
        with warnings.catch_warnings(action="ignore"):  # about units and header cards
            if start.startswith((b"SIMPLE  =", b"\x1f\x8b")):
                return _read_fits(path)
            if start.startswith(b"\x89HDF"):
                return _read_hdf5(path)
            if start.startswith(b"# %ECSV") or re.match(rb"#\s+1 [A-Z][A-Z_0-9]+\s", start):
                kind = "ascii.ecsv" if b"ECSV" in start[:10] else "ascii.sextractor"
                return dict(Table.read(text_lines(path), format=kind).columns)
    except DataError:
        raise
    except (OSError, ValueError, TypeError) as error:
        raise DataError(f"{path}: {getattr(error, 'strerror', None) or str(error).splitlines()[0]}") from None
    return _read_text(path, names, optional)


def _read_fits(path: Path) -> Columns:
    with fits.open(path, memmap=False) as file:
        tables = [
            hdu for hdu in file if isinstance(hdu, fits.BinTableHDU | fits.TableHDU) and hdu.name != "LDAC_IMHEAD"
        ]
        if not tables:
            raise DataError(f"{path} holds no table")
        if sum(hdu.name == "LDAC_OBJECTS" for hdu in tables) > 1:
            raise DataError(f"{path} holds the catalogues of several images; give one file to each tile")
        return dict(Table.read(tables[0]).columns)


def _read_hdf5(path: Path) -> Columns:
    """The fields of compound datasets, and plain datasets by their own names."""
    import h5py

    columns: Columns = {}

    def collect(name: str, node: object) -> None:
        if isinstance(node, h5py.Dataset) and node.ndim == 1:
            fields = node.dtype.names or [name.rsplit("/")[-1]]
            for field in fields:
                if field in columns:
                    raise DataError(f"{path} holds more than one column {field!r}")
                columns[field] = node[field] if node.dtype.names else node[()]

    with h5py.File(path, "r") as file:
        file.visititems(collect)
    return columns


def _cells(lines: Sequence[str], separator: str) -> Iterator[list[str]]:
    if separator in " |":
        lines = [line.expandtabs().strip().strip("|") for line in lines]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _read_text(path: Path, names: Sequence[str], optional: Sequence[str]) -> Columns:
    """The header is the line, and the separator the one, that yields most of the wanted names."""
    lines = text_lines(path)
    if "\0" in "".join(lines[:3]):
        raise DataError(f"{path} is neither FITS, HDF5 nor UTF-8 text")
    wanted = {name.lower() for name in [*names, *optional]}
    candidates = [
        (number, separator, [cell.strip() for cell in next(_cells([line.lstrip("# ")], separator), [])])
        for number, line in enumerate(lines[:HEADER_LINES])
        for separator in SEPARATORS
        if line.strip()
    ]
    if not candidates:
        raise DataError(f"{path} is empty")

    def merit(candidate: tuple[int, str, list[str]]) -> tuple[int, int]:
        named = len(wanted.intersection(cell.lower() for cell in candidate[2]))
        return (named, candidate[0]) if named else (0, len(candidate[2]) - 10 * candidate[0])

    first, separator, header = max(candidates, key=merit)
    if not wanted.intersection(cell.lower() for cell in header):
        return {name: np.empty(0) for name in header}
    rows = []
    for number, cells in enumerate(_cells(lines[first + 1 :], separator), start=first + 2):
        if not "".join(cells).strip("-=: \t") or cells[0].startswith("#") or cells == header:
            continue
        if cells[0].strip().lower() in SUMMARY_ROWS:
            continue
        if len(cells) < len(header) - (header[-1] == "") or "".join(cells[len(header) :]).strip():
            raise DataError(f"{path}, line {number}: {len(cells)} values under {len(header)} column names")
        rows.append(cells)
    for name in header:
        if name.lower() in wanted and header.count(name) > 1:
            raise DataError(f"{path} holds more than one column {name!r}")
    columns = {
        name: np.array([row[at] for row in rows] if name.lower() in wanted else [], str)
        for at, name in enumerate(header)
    }
    if separator != ",":  # then a comma in a number is its decimal mark
        columns = {name: np.char.replace(cells, ",", ".") if len(cells) else cells for name, cells in columns.items()}
    return columns


def _numbers(column: np.ndarray, path: Path, name: str) -> np.ndarray:
    if column.ndim > 1:  # SExtractor's vector columns
        column = column[:, 0]
    if column.dtype.kind in "fiub":
        return np.ma.filled(np.ma.asarray(column).astype(float), np.nan).view(np.ndarray)
    values = np.empty(len(column))
    for row, cell in enumerate(np.asarray(column).astype(str).tolist()):
        try:
            values[row] = np.nan if cell.strip().lower() in BLANKS else float(cell.replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            raise DataError(f"{path}: row {row + 1} of column {name} holds {cell!r}, not a number") from None
    return values
