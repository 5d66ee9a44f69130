"""The survey: bands, tiles, and the order in which their settings override one another."""

import glob
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from ufigsim.errors import ConfigError
from ufigsim.settings.base import FilePath, FilterName, Name, NonNegative, Positive, Settings, locate, unknown_name
from ufigsim.settings.files import ImageFile
from ufigsim.settings.psf import Psf

MAX_SIDE = 32_768
MAX_PIXELS = 400_000_000
MAX_TILES = 100_000
UNSMOOTHED = {"psf", "sky_sigma"}


def check_shape(shape: tuple[int, int]) -> tuple[int, int]:
    if min(shape) < 1 or max(shape) > MAX_SIDE or shape[0] * shape[1] > MAX_PIXELS:
        raise ValueError(
            f"a tile of {shape[0]} x {shape[1]} pixels is outside the limits of 1 to {MAX_SIDE:,} a side "
            f"and {MAX_PIXELS:,} in all"
        )
    return shape


def _as_lags(value: Any) -> Any:
    return (value,) if isinstance(value, int | float) else value


Shape = Annotated[tuple[int, int], AfterValidator(check_shape)]
SkyPosition = tuple[Annotated[float, Field(ge=0, le=360)], Annotated[float, Field(ge=-90, le=90)]]
Lags = Annotated[tuple[Annotated[float, Field(gt=-1, lt=1)], ...], Field(max_length=64)]
Reddening = Annotated[float, Field(ge=0, le=10)]


class BandSettings(Settings):
    """What may differ between the tiles of a band."""

    zero_point: float | None = Field(None, ge=-50, le=60, description="AB magnitude of a pixel sum of one")
    gain: NonNegative | None = Field(None, description="electrons per image unit; 0 for no source noise")
    saturation: Positive | None = Field(None, description="pixel value, above the sky, at which images clip")
    bleeding: bool | None = Field(None, description="whether saturated charge spills along columns")
    sky_sigma: NonNegative | None = Field(None, description="rms of the sky per pixel, before homogenisation")
    noise_correlation: Lags | None = Field(None, description="of pixels 1, 2, ... apart along an axis")
    psf: Psf | None = Field(None, description="before homogenisation")
    homogenize_to: Positive | None = Field(None, description="FWHM, arcsec, to which simulations are smoothed")

    @model_validator(mode="before")
    @classmethod
    def _accept_one_lag(cls, entries: Any) -> Any:
        if isinstance(entries, Mapping) and "noise_correlation" in entries:
            return {**entries, "noise_correlation": _as_lags(entries["noise_correlation"])}
        return entries

    def given(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in BandSettings.model_fields}
        return {name: value for name, value in values.items() if value is not None}


class Systematics(Settings):
    """How simulated images differ from what their measurement assumes."""

    zero_point: float = Field(0.0, ge=-1, le=1, description="magnitudes by which sources appear too faint")
    psf_size: float = Field(0.0, ge=-0.5, le=0.5, description="error in the logarithm of the PSF's size")
    sky_sigma: float = Field(0.0, ge=-1, le=1, description="error in the logarithm of the sky noise")


class Band(BandSettings):
    filter: FilterName = Field(description="a kcorrect or speclite name, or a file of Å and throughput")
    dereddened: bool = Field(False, description="whether the images are corrected for Galactic extinction")
    systematics: Systematics = Field(Systematics(), description="unknown errors, for mock observations")


class BandMeasurement(Settings):
    """What a real image shows. `settings` come from its header and pixels."""

    settings: BandSettings
    sky_level: float = 0.0
    sky_sigma_error: float | None = None
    psf_radius: float | None = None
    psf_radius_error: float | None = None
    stars: int = 0
    stamp_psf: Psf | None = None
    map_unit: float = 1.0
    map_includes_sources: bool = False


class TileMeasurement(Settings):
    """Everything about a tile that had to be read from files. `measure_conditions` writes it."""

    shape: Shape | None = None
    pixel_scale: Positive | None = None
    wcs: str | None = None
    ebv: Reddening | None = None
    packed_mask: str | None = None
    bands: dict[Name, BandMeasurement] = Field({})


class Tile(Settings):
    name: str | None = Field(None, description="for messages and tables; by default the tile's number")
    images: dict[Name, ImageFile] = Field({}, description="the real image of each band")
    weights: dict[Name, ImageFile] = Field({}, description="inverse-variance maps, in any unit; 0 masks")
    variances: dict[Name, ImageFile] = Field({}, description="variance maps, in any unit")
    mask: ImageFile | None = Field(None, description="non-zero where pixels are unusable")
    mask_bits: int | None = Field(None, gt=0, description="use only these bits of the mask")
    catalogs: dict[Name, FilePath] = Field({}, description="dual-image SExtractor catalogues, to use as is")
    shape: Shape | None = Field(None, description="rows and columns, if not the survey's")
    center: SkyPosition | None = Field(None, description="RA and Dec, degrees, of a tile with no WCS")
    field: str | None = Field(None, description="tiles of one field share their large-scale structure")
    ebv: Reddening | None = Field(None, description="E(B-V), if not the survey's")
    bands: dict[Name, BandSettings] = Field({}, description="overrides of the survey's band settings")
    measured: TileMeasurement | None = Field(None, description="written by `measure_conditions`")

    @property
    def is_real(self) -> bool:
        return bool(self.images or self.catalogs)


class Fallback(Settings):
    """A preset's values, for use where neither the user nor a real tile's header gives one."""

    pixel_scale: Positive | None = None
    bands: dict[Name, BandSettings] = Field({})


class Survey(Settings):
    bands: dict[Name, Band] = Field(min_length=1, max_length=100, description="by name")
    detection_band: Name | None = Field(None, description="needed if there are several bands")
    pixel_scale: Positive | None = Field(None, description="arcsec")
    shape: Shape | None = Field(None, description="rows and columns of a tile")
    center: SkyPosition = Field((150.1192, 2.2058), description="RA and Dec of the first imaginary tile")
    ebv: Reddening = Field(0.0, description="Galactic E(B-V)")
    dust_map: ImageFile | None = Field(None, description="FITS map of E(B-V), with a WCS, in place of `ebv`")
    tiles: tuple[Tile, ...] = Field(
        (Tile(),), min_length=1, description="a list, a pattern with {tile} and {band}, or a number"
    )
    fallback: Fallback = Field(Fallback(), description="written when real tiles extend a preset")

    @model_validator(mode="before")
    @classmethod
    def _expand_tiles(cls, entries: Any) -> Any:
        if not (isinstance(entries, Mapping) and isinstance(entries.get("bands"), Mapping)):
            return entries
        tiles, bands = entries.get("tiles", 1), [str(band) for band in entries["bands"]]
        if isinstance(tiles, int):
            if not 1 <= tiles <= MAX_TILES:
                raise ValueError(f"tiles must number 1 to {MAX_TILES:,}, not {tiles}")
            tiles = [{}] * tiles
        if isinstance(tiles, Mapping | list):
            listed = [tiles] if isinstance(tiles, Mapping) else tiles
            tiles = [tile for entry in listed for tile in _expand_patterns(entry, bands)]
        only_band = {"detection_band": bands[0]} if len(bands) == 1 else {}
        return {**only_band, **entries, "tiles": tiles}

    @model_validator(mode="after")
    def _check_band_names(self) -> Self:
        if self.detection_band is None:
            raise ValueError(f"detection_band is missing; choose from {', '.join(self.bands)}")
        if self.detection_band not in self.bands:
            raise ValueError(unknown_name(self.detection_band, self.bands, "detection_band"))
        for number, tile in enumerate(self.tiles):
            for entry in ("images", "catalogs", "weights", "variances", "bands"):
                named = getattr(tile, entry).keys()
                for band in named - self.bands.keys():
                    raise ValueError(f"tiles.{number}.{entry}: {unknown_name(band, self.bands, 'band')}")
                if entry in ("images", "catalogs") and named and (lacking := self.bands.keys() - named):
                    raise ValueError(f"tiles.{number}.{entry} lacks band {', '.join(sorted(lacking))}")
            for band in tile.weights.keys() & tile.variances.keys():
                raise ValueError(f"tiles.{number} has both weights and variances for band {band}")
        return self

    def tile(self, number: int) -> Tile:
        if not 0 <= number < len(self.tiles):
            raise ConfigError(f"there is no tile {number}: survey.tiles has 0 to {len(self.tiles) - 1}")
        return self.tiles[number]

    def tile_name(self, number: int) -> str:
        return self.tile(number).name or str(number)

    def given_settings(self, number: int, band: str) -> dict[str, Any]:
        """What the user says about one band of one tile."""
        tile = self.tile(number)
        given = self.bands[band].given() | tile.bands.get(band, BandSettings()).given()
        if tile.is_real and "homogenize_to" in given and not given.keys() >= UNSMOOTHED:
            # Smoothing can be simulated only from both unsmoothed values; otherwise its result is measured.
            given = {key: value for key, value in given.items() if key not in {"homogenize_to", *UNSMOOTHED}}
        return given


def _expand_patterns(entry: Any, bands: list[str]) -> list[Any]:
    """The tiles that one entry stands for, with {band} and {tile} filled in."""
    if not isinstance(entry, Mapping):
        return [entry]
    entry = dict(entry)
    per_band = [key for key in ("images", "catalogs", "weights", "variances") if key in entry]
    for key in per_band:
        if isinstance(entry[key], str):
            if "{band}" not in entry[key] and len(bands) > 1:
                raise ValueError(f"tiles: {key} must name a file for each band, or hold {{band}}")
            entry[key] = dict.fromkeys(bands, entry[key])
        if isinstance(entry[key], Mapping):
            entry[key] = {band: _fill(file, "{band}", band) for band, file in entry[key].items()}
    first = next(iter(entry[per_band[0]].values()), "") if per_band and isinstance(entry[per_band[0]], dict) else ""
    pattern = re.sub(r"\[\w+\]$", "", str(first.get("file") if isinstance(first, Mapping) else first))
    if "{tile}" not in pattern:
        return [entry]
    head, *rest = pattern.split("{tile}")
    name_in_path = re.compile(re.escape(head) + "([^/]+)" + r"\1".join(f"(?:{re.escape(p)})" for p in rest))
    paths = glob.glob("*".join(map(glob.escape, [head, *rest])))  # noqa: PTH207
    names = sorted(match[1] for path in paths if (match := name_in_path.fullmatch(path)))
    if not names:
        raise ValueError(f"tiles: no file matches {pattern}")
    tiles = []
    for name in names:
        files = {key: {b: _fill(file, "{tile}", name) for b, file in entry[key].items()} for key in per_band}
        tiles.append(entry | files | {"name": name, "mask": _fill(entry.get("mask"), "{tile}", name)})
    return tiles


def _fill(file: Any, placeholder: str, value: str) -> Any:
    if isinstance(file, Mapping) and "file" in file:
        return {**file, "file": _fill(file["file"], placeholder, value)}
    return str(locate(file)).replace(placeholder, str(value)) if isinstance(file, str) else file
