"""Random streams. Each is a function of what it is for, never of the process or the clock."""

import hashlib

import numpy as np


def random_stream(
    seed: int, draw: int, purpose: str, tile: int | None = None, band: str | None = None
) -> np.random.Generator:
    """The generator for one purpose in one draw. Field-wide streams leave out the tile."""
    key = f"{int(seed)}/{int(draw)}/{purpose}/{'' if tile is None else int(tile)}/{band or ''}"
    return np.random.default_rng(int.from_bytes(hashlib.sha256(key.encode()).digest()))
