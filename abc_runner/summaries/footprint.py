"""How tiles lie on the sky: which form a contiguous field, and which overlap."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ufigsim import Config, conditions_of, tile_wcs

TOUCHING = 1.1  # tiles whose circumscribed circles, enlarged by this factor, meet
GRID = 100  # points a side with which overlaps are measured


def unit_vectors(ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    ra, dec = np.radians(ra), np.radians(dec)
    return np.stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)], axis=-1)


class Footprint:
    """Of a config whose conditions are measured. An overlap belongs to the tile that comes first."""

    def __init__(self, config: Config) -> None:
        self.config = config
        tiles = [conditions_of(config, number) for number in range(len(config.survey.tiles))]
        self.shapes, self.has_wcs = [tile.shape for tile in tiles], [tile.wcs is not None for tile in tiles]
        centers = np.array([tile_wcs(tile).all_pix2world([np.array(tile.shape[::-1]) / 2], 0)[0] for tile in tiles])
        self.areas = np.array([np.prod(tile.shape) * (tile.pixel_scale / 3600) ** 2 for tile in tiles])
        reach = TOUCHING * max(np.radians(np.hypot(*tile.shape) * tile.pixel_scale / 3600) for tile in tiles)
        self.pairs = KDTree(unit_vectors(*centers.T)).query_pairs(reach, output_type="ndarray")
        graph = coo_array((np.ones(len(self.pairs)), self.pairs.T), shape=(len(tiles), len(tiles)))
        components = connected_components(graph, directed=False)[1]
        self.fields = [
            tile.field or f"field {component}" for tile, component in zip(config.survey.tiles, components, strict=True)
        ]

    def earlier_neighbours(self, number: int) -> list[int]:
        """Tiles with no WCS have only nominal positions, and are taken not to overlap."""
        return [
            int(first)
            for first in self.pairs[self.pairs[:, 1] == number, 0]
            if self.has_wcs[first] and self.has_wcs[number]
        ]

    def owns(self, number: int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Which positions on a tile no earlier tile covers."""
        owned = np.ones(len(x), bool)
        for other in self.earlier_neighbours(number) if len(x) else ():
            here, there = (tile_wcs(conditions_of(self.config, tile)) for tile in (number, other))
            at = there.all_world2pix(*here.all_pix2world(x, y, 0), 0, quiet=True)
            owned &= ~np.all(
                [
                    np.abs(axis + 0.5 - side / 2) < side / 2
                    for axis, side in zip(at, self.shapes[other][::-1], strict=True)
                ],
                axis=0,
            )
        return owned

    def own_share(self, number: int) -> float:
        """The share of a tile's area that no earlier tile covers."""
        if not self.earlier_neighbours(number):
            return 1.0
        # A golden-ratio lattice resolves narrow strips better than a square one.
        steps = np.arange(GRID**2) + 0.5
        rows, columns = self.shapes[number]
        return float(
            self.owns(number, steps / GRID**2 * columns - 0.5, steps * 0.6180339887498949 % 1 * rows - 0.5).mean()
        )
