"""Large work arrays, recycled. Memory fresh from the system can cost more than the work done in it."""

import math
import sys
import threading

import numpy as np

from ufigsim.kernels.lanes import WIDTH

SMALLEST = 2**16  # values; the allocator recycles smaller arrays well enough
MOST_KEPT = 2**28  # values in all: 1 GB
_buffers: list[np.ndarray] = []
_lock = threading.Lock()


def work_array(*shape: int) -> np.ndarray:
    """Uninitialised float32 that starts on a cache line. Its memory is reused once no array refers to it."""
    size = math.prod(shape)
    buffer = _recycled(size + WIDTH) if size >= SMALLEST else np.empty(size + WIDTH, np.float32)
    start = -buffer.ctypes.data // buffer.itemsize % WIDTH
    return buffer[start : start + size].reshape(shape)


def blank_canvas(rows: int, columns: int) -> np.ndarray:
    """Zeros of at least this size, in rows of whole vectors."""
    # An odd number of cache lines per row keeps a column from crowding into one cache set.
    canvas = work_array(rows, (-(-columns // WIDTH) | 1) * WIDTH)
    canvas.fill(0)
    return canvas


def _references(buffers: list[np.ndarray], position: int) -> int:
    return sys.getrefcount(buffers[position])


_UNUSED = _references([np.empty(0)], 0)  # every view of a buffer adds to this


def _recycled(size: int) -> np.ndarray:
    with _lock:
        free = [position for position in range(len(_buffers)) if _references(_buffers, position) == _UNUSED]
        if fitting := [position for position in free if size <= _buffers[position].size <= 1.3 * size]:
            _buffers.append(_buffers.pop(min(fitting, key=lambda position: _buffers[position].size)))
            return _buffers[-1]
        # The spare room lets images and their slightly larger canvases take turns in one buffer.
        buffer = np.empty(int(1.1 * size), np.float32)
        _buffers.append(buffer)
        while len(_buffers) > 40 or sum(kept.size for kept in _buffers) > MOST_KEPT:
            del _buffers[0]
        return buffer
