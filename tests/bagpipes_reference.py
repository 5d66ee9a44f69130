"""Magnitudes from bagpipes' own code, set to our physics."""

import numpy as np
from astropy.cosmology import FlatLambdaCDM

from ufigsim.photometry.magnitudes import intergalactic_transmission
from ufigsim.popcosmos.parameters import NAMES

COSMOLOGY = FlatLambdaCDM(70, 0.3)


def components(galaxy):
    named = dict(zip(NAMES, galaxy.astype(float), strict=True))
    age, index = COSMOLOGY.age(named["redshift"]).to_value("Myr") * 0.9999, named["dust_index"]
    history = {
        "massformed": 0.4 * (COSMOLOGY.distmod(named["redshift"]).value - named["N"]),
        "metallicity": 10 ** named["log_stellar_metallicity"],
        "bin_edges": [0, 30, *np.geomspace(100, 0.85 * age, 5), age],
        **{f"dsfr{number}": named[f"log_sfr_ratio{7 - number}"] for number in range(1, 7)},
    }
    # Salim et al.'s law is Kriek & Conroy's, but for the bump's normalisation.
    bump = (0.85 - 1.9 * index) * (2175 / 5500) ** index / (5.05 * 0.8**index - 4.05)
    dust = {"type": "Salim", "Av": 1.0857 * named["dust_depth"], "delta": index, "B": bump}
    return {
        "redshift": named["redshift"],
        "continuity": history,
        "dust": dust | {"eta": 1 + named["birth_cloud_ratio"]},
        "nebular": {"logU": named["log_ionization"], "metallicity": 10 ** named["log_gas_metallicity"]},
    }


def bagpipes_magnitudes(galaxies, curves, folder):
    """Without the torus, which bagpipes lacks."""
    import bagpipes

    files = [str(folder / f"{number}.dat") for number in range(len(curves))]
    for file, curve in zip(files, curves, strict=True):
        np.savetxt(file, np.column_stack(curve))
    bagpipes.config.R_phot = 500
    model = bagpipes.model_galaxy(components(galaxies[0]), filt_list=files)
    dust, wavelength, magnitudes = model.dust_atten, model.wavelengths, []
    # Calzetti's polynomial goes on below 1200 Å, birth clouds go as 1/λ, and the IGM follows Madau, not Inoue.
    far = (wavelength > 900) & (wavelength < 1200)
    dust.A_cont_calz[far] = 1 + 2.659 / 4.05 * np.polyval([0.011, -0.198, 1.509, -2.156], 1e4 / wavelength[far])
    dust.type, dust.A_cont_bc, dust.A_line_bc = "VW07", 5500 / wavelength, 5500 / bagpipes.config.line_wavs
    model.igm.trans = lambda z: intergalactic_transmission(wavelength * (1 + z), z) * (wavelength > 912)
    for galaxy in galaxies:
        entries = components(galaxy)
        dust.A_cont, dust.A_line_ism = dust.Salim(entries["dust"])
        model.update(entries)
        observed = wavelength * (1 + entries["redshift"])
        responses = [np.interp(observed, *curve, left=0, right=0) for curve in curves]
        f_nu = [
            np.trapezoid(model.spectrum_full * observed * r, observed) / np.trapezoid(r / observed, observed)
            for r in responses
        ]
        magnitudes.append(-2.5 * np.log10(np.array(f_nu) / 2.99792458e18 + 1e-60) - 48.6)
    return np.array(magnitudes)
