"""Published counts and catalogues, to which `ufigsim fit-population` fits the population."""

from typing import Literal, Self

from pydantic import Field

from ufigsim.settings.base import FilePath, FilterName, Positive, Range, Settings


class MagnitudesFile(Settings):
    file: FilePath = Field(description="a table")
    filter: FilterName = Field(description="of the magnitudes")
    ebv: float = Field(0.0, ge=0, description="Galactic E(B-V) that the magnitudes include")


class CountsFile(MagnitudesFile):
    """Galaxies per deg² brighter than a magnitude."""

    columns: tuple[str, str] | None = Field(None, description="magnitude and count; by default the first two")


class ReferenceTable(MagnitudesFile):
    tolerance: Positive = Field(1.0, description="multiplies the misfit allowed, for a less reliable table")
    held_out: bool = Field(False, description="report on this table, but do not fit it")


class Counts(CountsFile, ReferenceTable):
    magnitudes: tuple[float, ...] = Field(min_length=1, description="at which to compare")


class ColorBand(Settings):
    column: str
    filter: FilterName


class Galaxies(ReferenceTable):
    """A magnitude-limited catalogue, and the distributions of it that are to be compared."""

    magnitude: str = Field(description="column")
    redshift: str = Field(description="column")
    where: dict[str, Range] = Field({}, description="use only rows whose columns lie in these ranges")
    magnitudes: tuple[float, ...] = Field(min_length=2, description="edges of bins; the ends limit the sample")
    compare: tuple[Literal["redshifts", "colors", "morphology"], ...] = Field(min_length=1)
    redshifts: tuple[float, ...] = Field((), description="edges of the bins in which colours are compared")
    bands: dict[str, ColorBand] = Field({}, description="in order of wavelength; neighbours give the colours")
    r50: str = Field("r50", description="column; circularised, arcsec")
    sersic_n: str = Field("sersic_n", description="column")
    axis_ratio: str = Field("axis_ratio", description="column")


class References(Settings):
    counts: dict[str, Counts] = Field({})
    galaxies: dict[str, Galaxies] = Field({})

    def subset(self, held_out: bool) -> Self:
        kept = {
            kind: {name: table for name, table in tables.items() if table.held_out == held_out} for kind, tables in self
        }
        return self.model_copy(update=kept)
