"""A pop-cosmos model, and its file."""

import zipfile
from pathlib import Path

import numpy as np

from ufigsim.errors import DamagedFileError, DataError
from ufigsim.io.archives import read_arrays, write_arrays
from ufigsim.photometry.filters import Filter
from ufigsim.popcosmos.data_model import DataModel, LineCorrections
from ufigsim.popcosmos.diffusion import Diffusion
from ufigsim.popcosmos.official.emulators import Emulators, SurvivingMass
from ufigsim.popcosmos.parameters import Cosmology
from ufigsim.popcosmos.synthesis import Synthesis
from ufigsim.popcosmos.trees import Array, from_arrays, record, static, to_arrays

FORMAT_VERSION = 1


@record
class Depth:
    """The magnitude to which data constrain a model."""

    band: str = static()
    curve: Array  # wavelengths and throughputs
    limit: float

    def __str__(self) -> str:
        return f"{self.band} < {self.limit:g}"


@record
class Catalog:
    """What a model knows of a catalogue to which it was fitted."""

    name: str = static()
    bands: tuple[str, ...] = static()
    curves: tuple[Array, ...]  # none for the official bands
    ebv: float
    selection: int = static()  # position in `bands`
    magnitude_range: tuple[float, float]
    data_model: DataModel


@record
class Official:
    """What the official release has in place of the built-in synthesis."""

    emulators: Emulators
    surviving_mass: SurvivingMass | None
    cosmology: Cosmology


@record
class Model:
    name: str = static()
    depth: Depth
    density: float  # galaxies per deg² for which all draws together stand
    population: Diffusion
    bounds: Array
    lines: LineCorrections
    catalogs: tuple[Catalog, ...]
    official: Official | None

    def photometry_of(self, catalog: Catalog) -> Synthesis | Emulators:
        if self.official:
            return self.official.emulators
        return Synthesis.of([Filter(*curve) for curve in catalog.curves], catalog.ebv)


@record
class Mock:
    """An official mock catalogue, which can stand in for its model."""

    name: str = static()
    depth: Depth
    density: float
    galaxies: Array  # table 1, with the log of the mass formed first
    derived: Array  # log mass, log SFR, age
    fluxes: Array  # in the official bands


def save_model(path: Path, model: Model | Mock) -> None:
    write_arrays(path, {"format_version": np.array(FORMAT_VERSION)} | to_arrays(model, "model"))


def load_model(path: Path) -> Model | Mock:
    arrays = read_arrays(path) if path.is_file() and zipfile.is_zipfile(path) else {}
    if not arrays.keys() >= {"format_version", "model/@"}:
        path.stat()
        raise DataError(
            f"{path} is not a model file; `ufigsim popcosmos import` converts those of the official release"
        )
    if arrays["format_version"] > FORMAT_VERSION:
        raise DataError(f"{path} has format {arrays['format_version']}, from a later ufigsim; upgrade to open it")
    try:
        return from_arrays(arrays, "model")
    except KeyError as error:
        raise DamagedFileError(f"{path} is damaged: it lacks {error}") from None
