"""Deblending and shapes by sep.

Islands do not affect one another until cleaning, so sep gets them packed side by side, without the
empty sky between them. Those with a single peak cannot split, and skip the costly deblending.
"""

from typing import NamedTuple

import numpy as np
import sep

from ufigsim.errors import WorkLimitError
from ufigsim.kernels.jit import kernel
from ufigsim.kernels.memory import work_array
from ufigsim.measure.cleaning import cleaning_rows
from ufigsim.measure.islands import Islands
from ufigsim.settings.extraction import Extraction

# In the segmentation map, 0 is sky and objects count from 1.
SPECK = -1  # an island below the minimum area
CLEANED = -2
MIN_BRANCH_AREA = 3  # SExtractor lets parts of a blend be this small
MAX_BRANCHES = 30_000  # sep numbers them with 16 bits

OBJECT = np.dtype(
    [(name, float) for name in ("x", "y", "a", "b", "theta", "cxx", "cyy", "cxy", "flux")]
    + [(name, np.int64) for name in ("xmin", "xmax", "ymin", "ymax", "npix", "flag", "island")]
)


class Detections(NamedTuple):
    objects: np.ndarray  # of dtype OBJECT, in the order of their y
    blended: np.ndarray
    blend_end: np.ndarray  # the last row of each object's island
    segmentation: np.ndarray  # float32, for the vector kernels


def detect(islands: Islands, shape: tuple[int, int], settings: Extraction, max_blend_pixels: int) -> Detections:
    large_enough = islands.area >= settings.min_area
    may_split = (islands.peaks > 1) & (islands.area >= 2 * MIN_BRANCH_AREA)
    sides = islands.boxes[:, 1::2] - islands.boxes[:, ::2] + 1
    if np.any(may_split & (sides.prod(axis=1) > max_blend_pixels)):
        raise WorkLimitError("blend too large", f"it spans over {max_blend_pixels:,} pixels (limits.blend_pixels)")
    owners = np.full(len(islands.filtered), -1, np.int32)  # the object of each detected pixel
    single = _extract(islands, np.flatnonzero(large_enough & ~may_split), 1, settings, owners, 0)
    chosen = np.flatnonzero(large_enough & may_split)
    parts = _extract(islands, chosen, settings.deblend_levels, settings, owners, len(single))
    objects = np.concatenate([single, parts])
    cleaned_at = cleaning_rows(objects, owners, islands, settings)
    kept = np.flatnonzero(np.isinf(cleaned_at))
    kept = kept[np.argsort(objects["y"][kept], kind="stable")]
    labels = np.full(len(objects) + 1, CLEANED, np.float32)
    labels[kept], labels[-1] = np.arange(1, len(kept) + 1), SPECK
    segmentation = work_array(*shape)
    segmentation.fill(0)
    # SExtractor blanks detected pixels a few rows behind its scan. When it restores a spurious object, the
    # rows that are yet to be blanked still will be, and so stay masked.
    last_restored = np.append(cleaned_at - settings.filter_radius, np.inf)
    _paint(islands.runs, owners, labels, last_restored, segmentation)
    objects = objects[kept]
    blended = objects["flag"] & sep.OBJ_MERGED > 0
    return Detections(objects, blended, islands.boxes[objects["island"], 3], segmentation)


def _extract(
    islands: Islands, chosen: np.ndarray, levels: int, settings: Extraction, owners: np.ndarray, first: int
) -> np.ndarray:
    """The objects in some islands. Enters them in `owners`, numbered from `first`."""
    if not len(chosen):
        return np.empty(0, OBJECT)
    boxes = islands.boxes
    shifts = np.full((len(boxes), 3), -1, np.int64)  # whether packed, and by how much moved in x and y
    order = chosen[np.argsort(boxes[chosen, 2] - boxes[chosen, 3], kind="stable")]
    width = max(int((boxes[chosen, 1] - boxes[chosen, 0]).max()) + 3, 512)
    mosaic = np.zeros((_shelve(boxes, order, width, shifts), width), np.float32)
    _pack(islands.runs, islands.island, shifts, islands.filtered, mosaic)
    # sep's limits are process-wide, and it initialises its whole stack on each call.
    usual = sep.get_extract_pixstack(), sep.get_sub_object_limit()
    shelf = (boxes[order[0], 3] - boxes[order[0], 2] + 2) * width
    sep.set_extract_pixstack(int(min(shelf, islands.area[chosen].sum())) + 2 * width)
    sep.set_sub_object_limit(min(int(islands.peaks[chosen].max()) + 64, MAX_BRANCHES))
    try:
        found, segments = sep.extract(
            mosaic,
            float(np.float32(settings.threshold)),
            minarea=min(settings.min_area, MIN_BRANCH_AREA),
            filter_kernel=None,
            deblend_nthresh=levels,
            deblend_cont=settings.deblend_contrast,
            clean=False,
            segmentation_map=True,
        )
    except Exception as error:  # sep raises nothing more specific
        if "overflow" not in str(error) and "buffer full" not in str(error):
            raise
        raise WorkLimitError("sep overflow", str(error).split(":")[0]) from None
    finally:
        sep.set_extract_pixstack(usual[0])
        sep.set_sub_object_limit(usual[1])
    objects = np.empty(len(found), OBJECT)
    home = np.empty(len(found), np.int64)
    _unpack(islands.runs, islands.island, shifts, segments, first, owners, home)
    objects["island"] = home
    for name in set(found.dtype.names) & set(OBJECT.names or ()):
        objects[name] = found[name]
    for axis, names in ((1, ("x", "xmin", "xmax")), (2, ("y", "ymin", "ymax"))):
        for name in names:
            objects[name] -= shifts[home, axis]
    return objects


@kernel
def _shelve(boxes: np.ndarray, order: np.ndarray, width: int, shifts: np.ndarray) -> int:
    """Place boxes, tallest first, on shelves with a pixel between them. Returns the height used."""
    x, y, next_shelf = width, 0, 1
    for island in order:
        side = boxes[island, 1] - boxes[island, 0] + 2
        if x + side > width:
            x, y = 1, next_shelf
            next_shelf += boxes[island, 3] - boxes[island, 2] + 2
        shifts[island, 0], shifts[island, 1], shifts[island, 2] = (1, x - boxes[island, 0], y - boxes[island, 2])
        x += side
    return next_shelf


@kernel
def _pack(runs: np.ndarray, island: np.ndarray, shifts: np.ndarray, values: np.ndarray, mosaic: np.ndarray) -> None:
    pixel = 0
    for run in range(len(runs)):
        shift, length = shifts[island[run]], runs[run, 2] - runs[run, 1]
        for step in range(length if shift[0] > 0 else 0):
            mosaic[runs[run, 0] + shift[2], runs[run, 1] + shift[1] + step] = values[pixel + step]
        pixel += length


@kernel
def _unpack(
    runs: np.ndarray,
    island: np.ndarray,
    shifts: np.ndarray,
    segments: np.ndarray,
    first: int,
    owners: np.ndarray,
    home: np.ndarray,
) -> None:
    pixel = 0
    for run in range(len(runs)):
        shift, length = shifts[island[run]], runs[run, 2] - runs[run, 1]
        for step in range(length if shift[0] > 0 else 0):
            segment = segments[runs[run, 0] + shift[2], runs[run, 1] + shift[1] + step]
            if segment:
                owners[pixel + step], home[segment - 1] = first + segment - 1, island[run]
        pixel += length


@kernel
def _paint(runs: np.ndarray, owners: np.ndarray, labels: np.ndarray, last_rows: np.ndarray, image: np.ndarray) -> None:
    pixel = 0
    for run in range(len(runs)):
        for x in range(runs[run, 1], runs[run, 2]):
            y, owner = runs[run, 0], owners[pixel]
            image[y, x] = labels[owner] if y <= last_rows[owner] else SPECK
            pixel += 1
