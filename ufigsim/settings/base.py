"""What all settings share: strictness, paths, and errors that name the entry."""

import difflib
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from ufigsim.errors import ConfigError

SHIPPED_PREFIX = "ufigsim:"


class SourcedText(str):
    """Text from a YAML file, which remembers the file's folder in case it turns out to be a path."""

    folder: Path


def shipped_file(name: str) -> Path:
    """A file in the package's `catalogs` folder."""
    return Path(str(files("ufigsim.catalogs") / name))


def locate(text: Any) -> Any:
    """The absolute path that a setting means."""
    if not isinstance(text, str | Path):
        return text
    if str(text).startswith(SHIPPED_PREFIX):
        return shipped_file(str(text).removeprefix(SHIPPED_PREFIX))
    return getattr(text, "folder", Path.cwd()) / Path(text).expanduser()


def _name_or_path(text: Any) -> Any:
    return locate(text) if isinstance(text, str) and ("." in text or "/" in text) else text


def _check_name(name: str) -> str:
    if not (name and name.isascii() and all(letter.isalnum() or letter in "_+-." for letter in name)):
        raise ValueError(f"{name!r} must consist of letters, digits and _ + - .")
    return str(name)


def _check_range(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] >= bounds[1]:
        raise ValueError(f"the first bound must be the lower one, not {list(bounds)}")
    return bounds


def _portable(path: str | Path) -> str:
    """Shipped files keep their short name, which holds in any installation."""
    is_shipped = isinstance(path, Path) and path == shipped_file(path.name)
    return SHIPPED_PREFIX + Path(path).name if is_shipped else str(path)


FilePath = Annotated[Path, BeforeValidator(locate), PlainSerializer(_portable, when_used="json")]
FilterName = Annotated[str | Path, BeforeValidator(_name_or_path)]
Name = Annotated[str, AfterValidator(_check_name)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Range = Annotated[tuple[float, float], AfterValidator(_check_range)]


def unknown_name(name: Any, known: Any, what: str) -> str:
    """A complaint that suggests what was probably meant."""
    lowered = {str(candidate).lower(): str(candidate) for candidate in known}
    close = difflib.get_close_matches(str(name).lower(), lowered, n=1)
    listed = ", ".join(list(lowered.values())[:30])
    advice = f"did you mean {lowered[close[0]]!r}?" if close else f"choose from {listed}"
    return f"unknown {what} {str(name)!r}; {advice}"


class Settings(BaseModel):
    """A frozen group of settings that refuses unknown entries and non-finite numbers."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, validate_default=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_entries(cls, entries: Any) -> Any:
        if isinstance(entries, Mapping):
            for name in entries.keys() - cls.model_fields.keys():
                raise ValueError(unknown_name(name, cls.model_fields, "entry"))
        return entries

    @classmethod
    def parse(cls, entries: Any, section: str = "") -> Self:
        """Validate plain data, raising a one-line ConfigError for its first fault."""
        try:
            return cls.model_validate(entries)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(filter(None, [section, *_entry_path(entries, fault)]))
            cause = fault["msg"].removeprefix("Value error, ")
            if fault["type"] != "value_error" and not isinstance(fault["input"], Mapping):
                cause += f", not {fault['input']!r:.60}"
            raise ConfigError(f"{place}: {cause}" if place else cause) from None

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some entries changed."""
        return self.parse({name: getattr(self, name) for name in self.model_fields_set} | changes)

    def plain(self) -> dict[str, Any]:
        """The settings as data that YAML and JSON can hold."""
        return self.model_dump(mode="json", exclude_none=True)

    def files(self) -> set[Path]:
        """Every file that these settings name."""
        return {value for _, value in leaves(self.model_dump()) if isinstance(value, Path)}


def leaves(tree: Any, place: str = "") -> Iterator[tuple[str, Any]]:
    """The dotted name and value of each entry in nested mappings and lists."""
    if not isinstance(tree, Mapping | list | tuple):
        yield place, tree
        return
    for key, branch in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
        yield from leaves(branch, f"{place}.{key}" if place else str(key))


def _entry_path(entries: Any, fault: Any) -> Iterator[str]:
    """The steps of pydantic's location that the user wrote, without the labels of union members."""
    for position, step in enumerate(fault["loc"], start=1):
        try:
            entries = entries[step]
        except (LookupError, TypeError):
            if fault["type"] != "missing" or position < len(fault["loc"]):
                continue
        yield str(step)
