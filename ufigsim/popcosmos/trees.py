"""Frozen records that JAX can trace and differentiate, and that a file can hold as plain arrays."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np

Array = Any  # of NumPy or JAX
Record = TypeVar("Record")
CHUNK = 1024  # galaxies at a time: their spectra then stay in the CPU's cache
_KINDS: dict[str, type] = {}

# GPUs would otherwise round the factors to three digits.
dot = functools.partial(jnp.matmul, precision="highest")


def static() -> Any:
    """A field that is compiled in, not traced."""
    return dataclasses.field(metadata={"static": True})


@dataclass_transform(frozen_default=True, field_specifiers=(static,))
def record(kind: type[Record]) -> type[Record]:
    """The names of a record and of its fields are part of the format of model files."""
    _KINDS[kind.__name__] = jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, eq=False)(kind))
    return kind


def to_arrays(value: Any, path: str) -> dict[str, np.ndarray]:
    """One array for each leaf, and for each branch one that names its kind."""
    if dataclasses.is_dataclass(value):
        kind, branches = type(value).__name__, vars(value)
    elif isinstance(value, tuple):
        kind, branches = "tuple", {str(position): branch for position, branch in enumerate(value)}
    elif value is None:
        kind, branches = "none", {}
    else:
        return {path: np.asarray(value)}
    arrays = {f"{path}/@": np.array(kind)}
    for name, branch in branches.items():
        arrays |= to_arrays(branch, f"{path}/{name}")
    return arrays


def from_arrays(arrays: Mapping[str, np.ndarray], path: str) -> Any:
    """Raises KeyError if a part is missing."""
    if path in arrays:
        return arrays[path] if arrays[path].ndim else arrays[path].item()
    kind = str(arrays[f"{path}/@"])
    if kind == "tuple":
        length = len({name.removeprefix(f"{path}/").split("/")[0] for name in arrays if name.startswith(f"{path}/")})
        return tuple(from_arrays(arrays, f"{path}/{position}") for position in range(length - 1))
    if kind == "none":
        return None
    names = [field.name for field in dataclasses.fields(_KINDS[kind])]
    return _KINDS[kind](**{name: from_arrays(arrays, f"{path}/{name}") for name in names})


def in_chunks(function: Callable[..., Any], *columns: Array, size: int = CHUNK) -> Any:
    """Apply a compiled function to any number of rows. It sees one shape only, and so compiles once."""
    count, columns = len(columns[0]), tuple(np.asarray(column, np.float32) for column in columns)
    parts = [
        function(*(column.take(np.arange(start, start + size), axis=0, mode="wrap") for column in columns))
        for start in range(0, count, size)
    ]
    return jax.tree.map(lambda *pieces: np.concatenate(pieces)[:count], *parts)
