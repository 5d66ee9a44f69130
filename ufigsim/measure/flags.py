"""The bits of a catalogue's `flags` column."""

import enum


class Flag(enum.IntFlag):
    """The first three have SExtractor's values."""

    BLENDED = 2  # split from a neighbour
    SATURATED = 4  # in any band
    TRUNCATED = 8  # touches the tile's edge
    MASKED = 256  # touches a masked pixel
    NEAR_STAR = 512  # lies in the circle around a bright star
