"""Reading torch's files, and pickles of arrays, without torch and without running anything that they name.

Every class or function in a pickle becomes an inert `Entry`, which only notes its arguments and state.
"""

import contextlib
import pickle
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from ufigsim.errors import DataError

STORAGES = {
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "HalfStorage": "<f2",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
}
LARGEST_ARRAY = 2**28  # bytes; the release's are under a megabyte
LFS_POINTER = b"version https://git-lfs"


class Entry(dict[Any, Any]):
    """An object of a pickle. Its items are its attributes, or for a torch module its tensors and children."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state
        if isinstance(state, dict):
            self.update(state)
            for group in ("_parameters", "_buffers", "_modules"):
                self.update(state.get(group, {}))

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)

    @property
    def kind(self) -> str:
        return type(self).__name__


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: IO[bytes], archive: zipfile.ZipFile | None = None, folder: str = "") -> None:
        super().__init__(stream)
        self.archive, self.folder = archive, folder

    def find_class(self, module: str, name: str) -> type:
        return type(name, (Entry,), {})

    def persistent_load(self, reference: Any) -> Any:
        """The buffer of some tensors, or None if its type is none that a model needs."""
        _, storage, key, *_ = reference
        if self.archive is None or storage.__name__ not in STORAGES:
            return None
        with self.archive.open(f"{self.folder}data/{key}") as stream:
            return np.frombuffer(stream.read(LARGEST_ARRAY), STORAGES[storage.__name__])


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The content of a file. Within the block, a part that is missing or malformed raises DataError."""
    with path.open("rb") as stream:
        if stream.read(len(LFS_POINTER)) == LFS_POINTER:
            raise DataError(f"{path} is only a Git LFS pointer; run `git lfs pull` in the clone")
        try:
            if zipfile.is_zipfile(stream):
                archive = zipfile.ZipFile(stream)
                (name,) = (name for name in archive.namelist() if name.endswith("data.pkl"))
                yield _Unpickler(archive.open(name), archive, name.removesuffix("data.pkl")).load()
            else:
                stream.seek(0)
                yield _Unpickler(stream).load()
        except DataError:
            raise
        except Exception as error:  # a foreign pickle can fail in any way
            cause = f"it lacks {error}" if isinstance(error, KeyError) else f"{error!s:.100}"
            raise DataError(f"{path} is not a model of the pop-cosmos release: {cause}") from None


def array(value: Any) -> np.ndarray:
    """A tensor, parameter, NumPy array or number, in single precision."""
    if not isinstance(value, Entry):
        return np.asarray(value, np.float32)
    if value.kind.startswith("_rebuild_parameter"):
        return array(value.arguments[0])
    if value.kind.startswith("_rebuild_tensor"):
        buffer, offset, shape, strides = value.arguments[:4]
        if np.prod(shape, dtype=float) > LARGEST_ARRAY / 8:
            raise ValueError(f"a tensor has the shape {shape}")
        # The constructor checks that the strides stay within the buffer.
        strides = [stride * buffer.itemsize for stride in strides]
        return np.ndarray(shape, buffer.dtype, buffer, offset * buffer.itemsize, strides).astype(np.float32)
    if value.kind == "scalar":
        return _numbers(*value.arguments)[0]
    _, shape, dtype, is_fortran, data = value.state
    return _numbers(dtype, data).reshape(shape, order="F" if is_fortran else "C")


def members(sequence: Any) -> list[Any]:
    """Of a list, or of torch's containers, which number their children."""
    if isinstance(sequence, list | tuple):
        return list(sequence)
    return [sequence[key] for key in sorted((key for key in sequence if key.isdigit()), key=int)]


def _numbers(dtype: Entry, data: bytes | Entry) -> np.ndarray:
    """NumPy makes no Python objects from a buffer, whatever type the file asks for."""
    raw = data.arguments[0].encode("latin-1") if isinstance(data, Entry) else data
    return np.frombuffer(raw, str(dtype.arguments[0])).astype(np.float32)
