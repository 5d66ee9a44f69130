"""A setting for processes that run JAX on a CPU."""

import contextlib
import ctypes

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # of glibc's malloc.h


def keep_freed_memory() -> None:
    """Call before JAX runs. It allocates its work space at every call, and fresh pages double a fit's time."""
    with contextlib.suppress(AttributeError):  # another C library
        for option, value in ((_TRIM_THRESHOLD, 2**31 - 1), (_MMAP_MAX, 0), (_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)
