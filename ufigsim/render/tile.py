"""All bands of one tile."""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np

from ufigsim.io.maps import relative_noise, unpack_mask
from ufigsim.psf import local_psf, psf_mixture, sheared_covariance
from ufigsim.render.detector import Detector
from ufigsim.render.light import Sources, expected_image
from ufigsim.settings.conditions import TileConditions

Renderer = Literal["fast", "galsim"]
FAINTEST = 0.01  # of the sky's rms: how far down the wings of bright sources are drawn
BRIGHTEST = 1e30  # flux at which sources are capped, to stay within float32


def render_tile(
    truth: Mapping[str, np.ndarray],
    tile: TileConditions,
    noise_stream: Callable[[str], np.random.Generator | None],
    work_limit: float,
    renderer: Renderer = "fast",
) -> dict[str, np.ndarray]:
    """The images of a checked truth table. Masked pixels are NaN."""
    # Going down the tile keeps the rows being drawn in the CPU's cache.
    order = np.argsort(truth["y"], kind="stable")
    truth = {name: column[order] for name, column in truth.items()}
    x, y = truth["x"], truth["y"]
    covariance = sheared_covariance(truth["r50"] / tile.pixel_scale, truth["g1"], truth["g2"])
    mask = unpack_mask(tile)
    images = {}
    for name, band in tile.bands.items():
        detector = Detector(band, tile.pixel_scale, tile.shape)
        flux = np.minimum(10 ** (0.4 * (band.zero_point - truth[f"mag_{name}"]).clip(max=100)), BRIGHTEST)
        faintest = FAINTEST * detector.sky_rms() or 1e-30
        psf_shape = local_psf(band.psf, x, y, tile.shape)
        if renderer == "galsim":
            from ufigsim.render.reference import galsim_image

            canvas = galsim_image(truth, flux, band.psf, psf_shape, tile.pixel_scale, detector, faintest)
        else:
            at = (x + detector.margin, y + detector.margin)
            sources = Sources(*at, flux, truth["sersic_n"], covariance, sheared_covariance(*psf_shape))
            psf = psf_mixture(band.psf, tile.pixel_scale)
            canvas = expected_image(sources, psf, detector.canvas_shape, faintest, work_limit)
        images[name] = detector.record(canvas, noise_stream(name), relative_noise(band, tile.shape))
        if mask is not None:
            images[name][mask] = np.nan
    return images
