"""Forced photometry as SExtractor does it: Kron and fixed apertures and half-light radii.

Apertures come from the detection band. In every band, a neighbour's pixels are replaced by their mirror
images through the object's centre (MASK_TYPE CORRECT), and the sky is measured anew in a frame around it.
"""

import math
from typing import NamedTuple

import numpy as np

from ufigsim.kernels.jit import helper, kernel
from ufigsim.kernels.lanes import WIDTH, count, highest, load, load_where, ramp, store, total, where, zeros
from ufigsim.measure.background import Background, sky_at, spline_weights
from ufigsim.measure.detection import CLEANED, Detections
from ufigsim.measure.sky_level import clipped_mode
from ufigsim.settings.extraction import Extraction

KRON_REACH = 6  # the Kron radius and the curve of growth are measured out to this many a and b
GROWTH_STEPS = 64
READ_AHEAD = 48  # rows


class Photometry(NamedTuple):
    """One band's measurements, in image units and pixels."""

    kron_radius: np.ndarray  # of the aperture, in units of a and b
    flux_auto: np.ndarray
    area_auto: np.ndarray
    flux_radius: np.ndarray
    peak: np.ndarray  # the object's highest pixel above the sky
    masked_pixels: np.ndarray  # in or beside the object's bounding box
    flux_aper: np.ndarray  # (apertures, objects)


class _Options(NamedTuple):
    kron_factor: float
    min_kron_radius: float
    frame: int
    apertures: np.ndarray  # radii


def measure_band(
    image: np.ndarray,
    background: Background,
    detections: Detections,
    rows: np.ndarray,
    settings: Extraction,
    kron_radius: np.ndarray | None = None,
) -> Photometry:
    """Measure some of the detections. Without Kron radii, this is the detection band and sets them."""
    objects = detections.objects[rows]
    options = _Options(
        settings.kron_factor, settings.min_kron_radius, settings.local_background, np.array(settings.apertures) / 2
    )
    results = np.zeros((6 + len(options.apertures), len(objects)))
    results[0] = 0 if kron_radius is None else kron_radius
    widest = KRON_REACH * max(settings.kron_factor, 1) if kron_radius is None else kron_radius
    reach = np.maximum(np.maximum(widest, KRON_REACH) * objects["a"], options.apertures.max(initial=0))
    extent = np.maximum(objects["xmax"] - objects["xmin"], objects["ymax"] - objects["ymin"])
    side = int(max(2 * reach.max(initial=0), 2 * (extent.max(initial=0) + options.frame))) + 8
    work = np.empty((3, min(side, image.shape[0]) * (min(side, image.shape[1]) + 3 * WIDTH)), np.float32)
    labels, blend_end = rows + 1, detections.blend_end[rows]
    _measure(image, background, detections.segmentation, objects, labels, blend_end, options, work, results)
    return Photometry(*results[:6], results[6:])  # type: ignore[call-arg, arg-type]


class _Stamp(NamedTuple):
    """Where the cut-out in the work array lies on the image. Its rows are `pitch` apart."""

    top: int
    bottom: int
    left: int
    right: int
    pitch: int


@kernel
def _measure(
    image: np.ndarray,
    background: Background,
    segmentation: np.ndarray,
    objects: np.ndarray,
    labels: np.ndarray,
    blend_end: np.ndarray,
    options: _Options,
    work: np.ndarray,
    results: np.ndarray,
) -> None:
    pixels, mended, distances = work[0], work[1], work[2]
    widest_aperture = 0.0
    for radius in options.apertures:
        widest_aperture = max(widest_aperture, radius)
    cached_rows = 0
    for row in range(len(objects)):
        source, unit = objects[row], background.rms
        while cached_rows < min(source["y"] + READ_AHEAD, len(image)):
            _touch_row(image, segmentation, cached_rows, pixels)
            cached_rows += 1
        sky = _local_sky(image, background, segmentation, source, blend_end[row], options.frame, pixels)
        scale = results[0, row]
        reach = max(max(scale, KRON_REACH) * source["a"], widest_aperture)
        stamp = _cut_out(image, background, segmentation, source, labels[row], reach, pixels)
        if not scale:
            scale = max(options.kron_factor * _kron_radius(pixels, stamp, source), options.min_kron_radius)
            if scale * source["a"] > reach:
                stamp = _cut_out(image, background, segmentation, source, labels[row], scale * source["a"], pixels)
        _mirror(pixels, stamp, source, mended, distances)
        flux, area = _ellipse_sum(mended, stamp, source, scale)
        flux -= sky * area
        peak, masked = _inspect(image, segmentation, source, labels[row])
        results[0, row], results[1, row], results[2, row] = scale, flux * unit, area
        results[3, row] = _half_light_radius(mended, distances, stamp, source, flux)
        results[4, row], results[5, row] = peak - background.level, masked
        for column, radius in enumerate(options.apertures):
            flux = _circle_sum(mended, distances, stamp, source, radius) - sky * math.pi * radius**2
            results[6 + column, row] = flux * unit


@helper
def _touch_row(image: np.ndarray, segmentation: np.ndarray, y: int, sink: np.ndarray) -> None:
    """Bring a row into the CPU's cache in order, which is far quicker than one cut-out at a time."""
    values = zeros()
    for x in range(0, image.shape[1] - WIDTH, WIDTH):
        values += load(image, (y, x)) + load(segmentation, (y, x))
    store(sink, 0, values)  # or the compiler would skip the loads


@helper
def _local_sky(
    image: np.ndarray,
    background: Background,
    segmentation: np.ndarray,
    source: np.void,
    blend_end: int,
    thickness: int,
    values: np.ndarray,
) -> float:
    """What is left of the sky in a frame around the object; zero if the frame leaves the image.

    SExtractor measures it when its scan leaves the object's island, so later objects count as sky.
    """
    grow_x, grow_y = (source["xmax"] + 1 - source["xmin"]) // 4, (source["ymax"] + 1 - source["ymin"]) // 4
    inner_left, inner_right = source["xmin"] - grow_x, source["xmax"] + 1 + grow_x
    inner_top, inner_bottom = source["ymin"] - grow_y, source["ymax"] + 1 + grow_y
    left, right = inner_left - thickness, inner_right + thickness
    top, bottom = inner_top - thickness, inner_bottom + thickness
    if not thickness or left < 0 or top < 0 or right > image.shape[1] or bottom > image.shape[0]:
        return 0.0
    size = 0
    for y in range(top, bottom):
        weights = spline_weights(y / background.cell - 0.5, len(background.curves))
        hole_right = inner_right if inner_top <= y < inner_bottom else inner_left
        x = left
        while x < right:
            if inner_left <= x < hole_right:
                x = hole_right
            column = ramp(x)
            wanted = (column < right) & ((column < inner_left) | (column >= hole_right))
            if y <= blend_end:
                wanted = load_where(segmentation, (y, x), wanted) == 0.0
            value = load_where(image, (y, x), wanted) - sky_at(background.curves, weights, x)
            store(values, size, value * (1 / background.rms))
            x, size = x + WIDTH, size + WIDTH
    mode = clipped_mode(values, size, 1)[0]
    return 0.0 if math.isnan(mode) else mode


@helper
def _cut_out(
    image: np.ndarray,
    background: Background,
    segmentation: np.ndarray,
    source: np.void,
    label: int,
    reach: float,
    pixels: np.ndarray,
) -> _Stamp:
    """Copy the object's surroundings, less the sky and over its rms. Neighbours and masks become NaN."""
    top, bottom = max(int(source["y"] - reach), 0), min(int(source["y"] + reach + 2), image.shape[0])
    left, right = max(int(source["x"] - reach), 0), min(int(source["x"] + reach + 2), image.shape[1])
    size = 0
    for y in range(top, bottom):
        weights = spline_weights(y / background.cell - 0.5, len(background.curves))
        for x in range(left, right, WIDTH):
            owner = load_where(segmentation, (y, x), ramp(x) < right)
            usable = (owner == 0.0) | (owner == label) | (owner == CLEANED)
            value = load_where(image, (y, x), usable) - sky_at(background.curves, weights, x)
            store(pixels, size, value * (1 / background.rms))
            size += WIDTH
    return _Stamp(top, bottom, left, right, size // (bottom - top))


@helper
def _kron_radius(pixels: np.ndarray, stamp: _Stamp, source: np.void) -> float:
    """The flux-weighted mean elliptical radius, in units of a and b; 0 if noise leaves it undefined."""
    flux, moment = zeros(), zeros()
    for y in range(stamp.top, stamp.bottom):
        dy = y - source["y"]
        for offset in range(0, stamp.pitch, WIDTH):
            dx = ramp(stamp.left + offset - source["x"])
            squared = dx * (source["cxx"] * dx + source["cxy"] * dy) + source["cyy"] * dy * dy
            value = load(pixels, (y - stamp.top) * stamp.pitch + offset)
            value = where((squared <= KRON_REACH**2) & (value == value), value, 0.0)
            flux, moment = flux + value, moment + value * math.sqrt(max(squared, 0.0))
    if total(flux) <= 0 or total(moment) <= 0:
        return 0.0
    return min(total(moment) / total(flux), KRON_REACH)


@helper
def _mirror(pixels: np.ndarray, stamp: _Stamp, source: np.void, mended: np.ndarray, distances: np.ndarray) -> None:
    """Fill each NaN with the pixel opposite, or with zero. Also note each pixel's distance from the centre."""
    twice_x, twice_y = int(2 * source["x"] + 0.49999), int(2 * source["y"] + 0.49999)
    for y in range(stamp.top, stamp.bottom):
        start, opposite = (y - stamp.top) * stamp.pitch, (twice_y - y - stamp.top) * stamp.pitch
        for offset in range(0, stamp.pitch, WIDTH):
            value, first = load(pixels, start + offset), stamp.left + offset
            dx, inside = ramp(first - source["x"]), min(stamp.right - first, WIDTH)
            store(distances, start + offset, math.sqrt(dx * dx + (y - source["y"]) ** 2))
            store(mended, start + offset, where(value == value, value, 0.0))
            if count(value == value) < inside and stamp.top <= twice_y - y < stamp.bottom:
                for x in range(max(first, twice_x - stamp.right + 1), min(first + inside, twice_x - stamp.left + 1)):
                    image = pixels[opposite + twice_x - x - stamp.left]
                    if math.isnan(pixels[start + x - stamp.left]) and not math.isnan(image):
                        mended[start + x - stamp.left] = image


@helper
def _ellipse_sum(pixels: np.ndarray, stamp: _Stamp, source: np.void, scale: float) -> tuple[float, int]:
    """Sum and number of the whole pixels within `scale` times a and b."""
    flux, area = zeros(), 0
    for y in range(stamp.top, stamp.bottom):
        dy = y - source["y"]
        for offset in range(0, stamp.pitch, WIDTH):
            dx = ramp(stamp.left + offset - source["x"])
            squared = dx * (source["cxx"] * dx + source["cxy"] * dy) + source["cyy"] * dy * dy
            within = (squared <= scale * scale) & (ramp(stamp.left + offset) < stamp.right)
            flux += where(within, load(pixels, (y - stamp.top) * stamp.pitch + offset), 0.0)
            area += count(within)
    return total(flux), area


@helper
def _circle_sum(pixels: np.ndarray, distances: np.ndarray, stamp: _Stamp, source: np.void, radius: float) -> float:
    """Sum within a circle. Edge pixels count in proportion, by a ramp that keeps the circle's area."""
    edge = math.sqrt(max(radius * radius - 1 / 12, 0.0)) + 0.5
    first = max(int(source["x"] - edge) + 1 - stamp.left, 0) // WIDTH * WIDTH
    last = min(int(source["x"] + edge) + 1 - stamp.left, stamp.pitch)
    flux = zeros()
    for y in range(max(math.ceil(source["y"] - edge), stamp.top), min(int(source["y"] + edge) + 1, stamp.bottom)):
        start = (y - stamp.top) * stamp.pitch
        for at in range(start + first, start + last, WIDTH):
            flux += load(pixels, at) * min(max(edge - load(distances, at), 0.0), 1.0)
    return total(flux) * min(math.pi * radius * radius, 1.0)


@helper
def _half_light_radius(pixels: np.ndarray, distances: np.ndarray, stamp: _Stamp, source: np.void, flux: float) -> float:
    """Where the curve of growth first reaches half of `flux`, interpolated between its steps."""
    step, inner = KRON_REACH * source["a"] / GROWTH_STEPS, 0.0
    for index in range(GROWTH_STEPS):
        outer = _circle_sum(pixels, distances, stamp, source, (index + 1) * step)
        if outer >= flux / 2:
            # With a negative flux this can be anything: SExtractor caps it, but lets it be negative.
            steps = index + (flux / 2 - inner) / (outer - inner) if outer != inner else 0.0
            return step * min(steps, GROWTH_STEPS)
        inner = outer
    return KRON_REACH * source["a"]


@helper
def _inspect(image: np.ndarray, segmentation: np.ndarray, source: np.void, label: int) -> tuple[float, int]:
    """The object's highest pixel, and the number of masked ones in or beside its bounding box."""
    left, right = max(source["xmin"] - 1, 0), min(source["xmax"] + 2, image.shape[1])
    peak, masked = zeros() - 3e38, 0
    for y in range(max(source["ymin"] - 1, 0), min(source["ymax"] + 2, image.shape[0])):
        for x in range(left, right, WIDTH):
            inside = ramp(x) < right
            value = load_where(image, (y, x), inside)
            masked += count(inside) - count(value == value)
            peak = max(where(load_where(segmentation, (y, x), inside) == label, value, -3e38), peak)
    return highest(peak), masked
