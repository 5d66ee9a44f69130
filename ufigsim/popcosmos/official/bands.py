"""The 26 bands of the official release, and a linear map from them to any other filter."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import nnls

from ufigsim.errors import ConfigError
from ufigsim.photometry.filters import Filter, load_filter
from ufigsim.popcosmos.data_model import magnitude
from ufigsim.popcosmos.parametric import draw_parametric
from ufigsim.popcosmos.synthesis import Synthesis, fluxes_of
from ufigsim.streams import random_stream

# With the nearest curve in kcorrect or speclite. UKIRT's stand in for VISTA's, and the narrow bands have none.
BANDS = {
    "u": "capak_cfht_megaprime_sagem_u",
    **{band: f"hsc2017-{band}" for band in "grizy"},
    **{band: f"ukirt_wfcam_{band[0]}" for band in ("Y", "J", "H", "Ks")},
    **{
        band: f"suprime-IB{band[2:]}"
        for band in "IB427 IB464 IA484 IB505 IA527 IB574 IA624 IA679 IB709 IA738 IA767 IB827".split()  # noqa: SIM905
    },
    "NB711": "",
    "NB816": "",
    "Ch1": "spitzer_irac_ch1",
    "Ch2": "spitzer_irac_ch2",
}
SPECTRA = 4096
WORST_SCATTER = 0.06  # magnitudes


def band_map(filters: Mapping[str, Filter]) -> np.ndarray:
    """Non-negative weights (official bands, filters), fitted to the built-in spectra of galaxies at i < 25."""
    known = [position for position, name in enumerate(BANDS.values()) if name]
    curves = [load_filter(name) for name in BANDS.values() if name]
    latent, _ = draw_parametric([load_filter(BANDS["i"])], [25], SPECTRA, random_stream(0, 0, "band map"))
    official, wanted = np.split(fluxes_of(Synthesis.of([*curves, *filters.values()]), latent), [len(curves)], axis=1)
    weights = np.zeros((len(BANDS), len(filters)))
    for column, (name, flux) in enumerate(zip(filters, wanted.T, strict=True)):
        # Relative errors, except for galaxies that drop out of the band.
        scale = np.maximum(flux, 0.1 * np.median(official, axis=1)).astype(float)
        weights[known, column] = nnls(official / scale[:, None], flux / scale)[0]
        scatter = 1.48 * np.median(np.abs(magnitude(official @ weights[known, column]) - magnitude(flux)))
        if not scatter < WORST_SCATTER:
            raise ConfigError(
                f"band {name} lies outside those of the official release, which give it only to {scatter:.2f} mag"
            )
    return weights
