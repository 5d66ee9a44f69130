"""A population from published relations, where fits start and where their data do not reach.

Masses follow Leja et al. 2020, and star formation the ridge of Leja et al. 2022. The rest is our own rough choice.
"""

from collections.abc import Sequence

import numpy as np

from ufigsim.errors import ConfigError
from ufigsim.photometry.cosmology import age_of_universe, distance_modulus, volume_element
from ufigsim.photometry.filters import Filter
from ufigsim.popcosmos.data_model import magnitude
from ufigsim.popcosmos.parameters import NAMES, bin_edges, to_latent
from ufigsim.popcosmos.synthesis import Synthesis, fluxes_of
from ufigsim.popcosmos.trees import CHUNK

# Values at three redshifts, with a parabola through them; and the two slopes.
ANCHORS = (0.2, 1.6, 3.0)
LOG_DENSITIES = ((-2.44, -3.08, -4.14), (-2.89, -3.29, -3.51))
LOG_KNEE = (10.79, 10.88, 10.84)
SLOPES = (-0.28, -1.48)
# Polynomials in z: the slopes above and below the bend, log SFR there, and its log mass.
RIDGE = ((0.03746, 0.3448, -0.1156), (0.9605, 0.0499, -0.05984), (0.2516, 1.118, -0.2006), (10.22, 0.3826, -0.04491))
SURVIVING = 0.6
MASS_STEP, REDSHIFT_STEP = 0.05, 0.01  # in log mass and ln(1 + z)
BRIGHTEST_PER_MASS = 0.7  # absolute magnitude of a solar mass in the youngest galaxies


def mass_functions(log_mass: np.ndarray, redshift: np.ndarray) -> list[np.ndarray]:
    """Galaxies per Mpc³ and dex in each of the two Schechter components."""

    def evolved(values: tuple[float, ...]) -> np.ndarray:
        return np.polyval(np.polyfit(ANCHORS, values, 2), redshift.clip(ANCHORS[0], ANCHORS[-1]))

    # Beyond the fits, the knee falls.
    mass = 10 ** (log_mass - evolved(LOG_KNEE) + 0.25 * (redshift - ANCHORS[-1]).clip(0))
    return [
        np.log(10) * 10 ** evolved(density) * mass ** (slope + 1) * np.exp(-mass)
        for density, slope in zip(LOG_DENSITIES, SLOPES, strict=True)
    ]


def main_sequence(log_mass: np.ndarray, redshift: np.ndarray) -> np.ndarray:
    """log SFR in M☉/yr."""
    above, below, level, bend = (np.polyval(terms[::-1], redshift.clip(0.1, 2.7)) for terms in RIDGE)
    return level + np.where(log_mass > bend, above, below) * (log_mass - bend)


def draw_parametric(
    curves: Sequence[Filter], limits: Sequence[float], count: int, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Latent parameters of galaxies brighter than any of some limits, and how many of those a deg² holds."""
    log_mass, log_stretch = np.meshgrid(np.arange(7, 12.2, MASS_STEP), np.arange(0.01, 1.9, REDSHIFT_STEP))
    redshift = np.expm1(log_stretch)
    per_deg2 = sum(mass_functions(log_mass, redshift)) * volume_element(redshift) * (1 + redshift)
    faintness = distance_modulus(redshift) - 2.5 * (log_mass + np.log10(1 + redshift)) + BRIGHTEST_PER_MASS
    per_deg2 = (per_deg2 * MASS_STEP * REDSHIFT_STEP * (faintness < max(limits))).ravel()
    synthesis, kept, tried = Synthesis.of(curves), list[np.ndarray](), 0
    while sum(map(len, kept)) < count:
        cells = rng.choice(len(per_deg2), 16 * CHUNK, p=per_deg2 / per_deg2.sum())
        across = rng.random((2, len(cells))) - 0.5
        latent = _galaxies(
            log_mass.flat[cells] + MASS_STEP * across[0],
            np.expm1(log_stretch.flat[cells] + REDSHIFT_STEP * across[1]),
            rng,
        )
        kept.append(latent[np.any(magnitude(fluxes_of(synthesis, latent)) < np.array(limits), axis=1)])
        tried += len(cells)
        if sum(map(len, kept)) < 1e-4 * tried:
            raise ConfigError(f"next to no galaxy is brighter than magnitude {max(limits):g}")
    return np.concatenate(kept)[:count], float(per_deg2.sum() * sum(map(len, kept)) / tried)


def _galaxies(log_mass: np.ndarray, redshift: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    def scattered(mean: np.ndarray | float, width: float) -> np.ndarray:
        return rng.normal(mean, width, len(redshift))

    def within(low: float, high: float, mean: np.ndarray | float, width: float) -> np.ndarray:
        """Like `scattered`, but squeezed between two limits."""
        share = np.clip((mean - low) / (high - low), 0.03, 0.97)
        return low + (high - low) / (1 + np.exp(-scattered(np.log(share / (1 - share)), 4 * width / (high - low))))

    massive, dwarfs = mass_functions(log_mass, redshift)
    quenched = rng.random(len(redshift)) < (0.7 * massive / (massive + dwarfs + 1e-300) + 0.08) / (
        1 + (redshift / 1.5) ** 2
    )
    log_ssfr = scattered(main_sequence(log_mass, redshift) - log_mass, 0.3) - quenched * rng.uniform(
        0.7, 2.7, len(redshift)
    )
    dust = np.where(quenched, 0.15, np.interp(log_mass, [8.5, 9.5, 10.5, 11], [0.12, 0.25, 0.65, 0.75]))
    metallicity = within(
        -1.98, 0.19, np.interp(log_mass, [7, 9, 10.5, 11.5], [-1.2, -0.65, -0.1, 0.05]) - 0.08 * redshift, 0.35
    )
    columns = {
        "N": distance_modulus(redshift) - 2.5 * (log_mass - np.log10(SURVIVING)),
        "log_stellar_metallicity": metallicity,
        **{
            f"log_sfr_ratio{number}": scattered(ratio, 0.25)
            for number, ratio in enumerate(_delayed_history(log_ssfr, age_of_universe(redshift)).T, start=1)
        },
        "dust_depth": dust * np.exp(scattered(0, 0.6)),
        "dust_index": within(-1, 0.4, -0.45 + 0.4 * dust, 0.25),
        "birth_cloud_ratio": within(0, 2, 1, 0.3),
        "ln_agn_fraction": within(np.log(1e-5), np.log(3), -7, 2.5),
        "ln_agn_depth": within(np.log(5), np.log(150), 3.3, 0.8),
        "log_gas_metallicity": within(-2, 0.5, metallicity + 0.25, 0.2),
        "log_ionization": within(-4, -1, -3.1 + 0.4 * (log_ssfr + 10).clip(0), 0.4),
        "redshift": redshift,
    }
    return to_latent(np.column_stack([columns[name] for name in NAMES]))


def _delayed_history(log_ssfr: np.ndarray, age: np.ndarray) -> np.ndarray:
    """The SFR ratios of a history t exp(-k t/age) that has this specific SFR today."""
    rates, times = np.linspace(-15, 25, 200), (np.arange(400) + 0.5) / 400
    log_mean_over_now = np.log10(np.mean(times * np.exp(rates[:, None] * (1 - times)), axis=1))
    rate = np.interp(-log_ssfr - np.log10(SURVIVING * age * 1e9), log_mean_over_now, rates)
    edges = np.asarray(bin_edges(age))
    time = 1 - (edges[:, 1:] + edges[:, :-1]) / 2 / age[:, None]
    return -np.diff(np.log10(time) - rate[:, None] * time / np.log(10))
