"""Write the shipped HSC field and star catalogue from their originals (see catalogs/README.md).

python tools/compact_data.py FOLDER_WITH_ORIGINALS
"""

import sys
from pathlib import Path

import h5py
import numpy as np
from astropy.io import fits
from astropy.table import Table

CATALOGS = Path(__file__).parents[1] / "catalogs"


def main(originals):
    for band in "gri":
        header = fits.Header({"MAGZERO": 27.0, "PIXSCALE": 0.168, "FILTER": f"HSC-{band}"})
        header["ORIGIN"] = "HSC Subaru Strategic Program, tract 10054, patch 0,2"
        pixels = fits.getdata(originals / f"hsc_deep_{band}.fits")
        # Steps of a sixteenth of the noise add 0.02% to its rms.
        image = fits.CompImageHDU(pixels, header, quantize_level=16, quantize_method=1, dither_seed=1)
        image.writeto(CATALOGS / f"hsc_deep_{band}.fits", overwrite=True)
    with h5py.File(originals / "besancon_stars.h5") as file:
        stars = file["healpix_list/0403"][:]
    columns = {band: stars[band].astype(np.float32) for band in "griz"}
    Table(columns).write(CATALOGS / "besancon_stars.fits", overwrite=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
