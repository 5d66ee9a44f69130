"""Converting the official release (github.com/Cosmo-Pop/pop-cosmos) and its mock catalogues to our models."""

import dataclasses
from pathlib import Path
from typing import Any

import h5py
import jax
import numpy as np
from astropy.cosmology import Planck18

from ufigsim.errors import DataError
from ufigsim.photometry.filters import load_filter
from ufigsim.popcosmos.data_model import DataModel, DiffusionErrors, LineCorrections, RelativeErrors, magnitude
from ufigsim.popcosmos.diffusion import Diffusion, VarianceExploding, VariancePreserving
from ufigsim.popcosmos.model import Catalog, Depth, Mock, Model, Official
from ufigsim.popcosmos.networks import ACTIVATIONS, Network
from ufigsim.popcosmos.official.bands import BANDS
from ufigsim.popcosmos.official.emulators import Emulators, GatedNetwork, SurvivingMass
from ufigsim.popcosmos.official.torch_files import Entry, array, members, opened
from ufigsim.popcosmos.parameters import NAMES, REDSHIFT_GRID, Cosmology
from ufigsim.popcosmos.sampling import base_draws, sample_catalog
from ufigsim.streams import random_stream

GENERATORS = ("catalogueModelT25.pt", "catalogueModelCPU.pt", "catalogueModelGPU.pt", "catalogueModelA24.pt")
# By the band that selects each fit's catalogue: its limit, and its galaxies per deg² of COSMOS2020's combined mask.
SELECTIONS = {"r": (25.0, 140_938 / 1.278), "Ch1": (26.0, 423_262 / 1.278)}
MOCK_MARGIN = 0.3  # magnitudes: a mock is cut on noisy fluxes, so its noiseless ones are incomplete near the limit
DENSITY_DRAWS = 6000
ERROR_STEPS = 64
FLOW_TOLERANCE = 0.003  # in the latent parameters


def import_official(path: Path) -> Model | Mock:
    """From a clone, one of its catalogueModel files, or a mock catalogue."""
    if path.is_dir():
        candidates = (folder / name for name in GENERATORS for folder in (path / "trained_models", path))
        if not (generator := next(filter(Path.is_file, candidates), None)):
            raise DataError(f"{path} holds no fitted population: it lacks trained_models/{GENERATORS[0]} or its like")
        path = generator
    if h5py.is_hdf5(path):
        return _read_mock(path)
    model = read_generator(path)
    catalog = model.catalogs[0]
    # The population integrates to one. At a density of one, the area is the number of draws that it took.
    _, draws = sample_catalog(model, catalog, DENSITY_DRAWS, seed=0)
    return dataclasses.replace(model, density=SELECTIONS[model.depth.band][1] * draws / DENSITY_DRAWS)


def read_generator(path: Path) -> Model:
    """The model in a catalogueModel file, with a density of one."""
    surviving_mass = _read_surviving_mass(path.parent)
    with opened(path) as generator:
        if getattr(generator, "kind", "") != "CatalogueGenerator":
            raise DataError(f"{path} is not a whole model; give the clone's folder, or one of its catalogueModel files")
        emulators, noise = _emulators(generator), generator["noise_model"]
        is_2024 = noise.kind == "NoiseModelMDN"
        band = "r" if is_2024 else "Ch1"
        errors = _relative_errors(noise) if is_2024 else _diffusion_errors(noise)
        freedom = float(array(generator["noise_base"]["df"]))
        data_model = DataModel(array(generator["zero_points"]), errors, array(noise["error_floor"]), freedom)
        cosmology = Cosmology(Planck18.age(REDSHIFT_GRID).value, Planck18.distmod(REDSHIFT_GRID).value)
        limit = SELECTIONS[band][0]
        return Model(
            name=f"official-{2024 if is_2024 else 2025}",
            depth=_depth(band, limit),
            density=1.0,
            population=_converged(generator["population_model"]),
            bounds=np.stack([array(generator["lower"]), array(generator["upper"])]),
            lines=LineCorrections(array(generator["emline_offsets"]), array(generator["ln_emline_scatters"])),
            catalogs=(Catalog("cosmos2020", tuple(BANDS), (), 0.0, list(BANDS).index(band), (0.0, limit), data_model),),
            official=Official(emulators, surviving_mass, cosmology),
        )


def _depth(band: str, limit: float) -> Depth:
    return Depth(band, np.array(load_filter(BANDS[band])), limit)


def _network(layers: list[Entry], activation: str | None = None) -> Network:
    """From torch's linear layers, with any activations among them."""
    kinds = {activation} if activation else {layer.kind for layer in layers} - {"Linear"}
    if len(kinds) != 1 or not kinds <= ACTIVATIONS.keys():
        raise ValueError(f"a network has the activations {', '.join(sorted(kinds))}")
    linear = [layer for layer in layers if layer.kind == "Linear"]
    return Network(tuple((array(layer["weight"]).T, array(layer["bias"])) for layer in linear), kinds.pop())


def _diffusion(entry: Entry, steps: int) -> Diffusion:
    sde, network, is_score = entry["sde"], entry["model"], bool(entry["score_model"]["no_sigma"])
    if array(sde["T"]) != 1 or sde.kind not in ("VESDE", "VPSDE"):
        raise ValueError(f"its diffusion is a {sde.kind} to T = {array(sde['T'])}")
    remaining, end = np.linspace(1, 0, steps + 1), array(sde["epsilon"])
    process: VarianceExploding | VariancePreserving
    if sde.kind == "VESDE":
        process = VarianceExploding(float(array(sde["sigma_min"])), float(array(sde["sigma_max"])), is_score)
    else:
        process = VariancePreserving(float(array(sde["beta_min"])), float(array(sde["beta_max"])), is_score)
        remaining **= 2  # σ goes as the root of the time
    return Diffusion(
        _network(members(network["NN"]), network["activation"].kind),
        process,
        array(network["W"]),
        (end + (1 - end) * remaining).astype(np.float32),
        array(entry["shift"]),
        np.diag(array(entry["scale"])),
    )


def _converged(entry: Entry) -> Diffusion:
    """The authors' solver is adaptive. Ours takes the fewest steps that twice as many confirm."""
    base, sample = base_draws(random_stream(0, 0, "flow"), 512), jax.jit(Diffusion.sample)
    for steps in (16, 32, 64, 128, 256):
        coarse, fine = (sample(_diffusion(entry, count), base) for count in (steps, 2 * steps))
        if np.quantile(np.abs(coarse - fine).max(axis=1), 0.99) < FLOW_TOLERANCE:
            return _diffusion(entry, steps)
    raise ValueError("its population's flow does not converge")


def _relative_errors(noise: Entry) -> RelativeErrors:
    limits = np.broadcast_arrays(array(noise["log_snr_min"]), array(noise["log_snr_max"]))
    return RelativeErrors(_network(members(noise["linear_model"])), np.stack(limits))


def _diffusion_errors(noise: Entry) -> DiffusionErrors:
    model = noise["model"]
    return DiffusionErrors(
        _diffusion(model, ERROR_STEPS),
        array(noise["f_b"]),
        np.stack([array(noise["magnitude_min"]), array(noise["magnitude_max"])]),
        array(model["conditional_shift"]),
        array(model["conditional_scale"]),
        np.stack([array(noise["log_error_min"]), array(noise["log_error_max"])]),
    )


def _gated(entry: Entry, output_scale: np.ndarray, output_shift: np.ndarray) -> GatedNetwork:
    def pairs(first: str, second: str) -> Any:
        return tuple(zip(map(array, members(entry[first])), map(array, members(entry[second])), strict=True))

    shift, scale = array(entry["parameters_shift"]), array(entry["parameters_scale"])
    return GatedNetwork(shift, scale, pairs("W", "b"), pairs("alphas", "betas"), output_scale, output_shift)


def _emulators(generator: Entry) -> Emulators:
    bands = [
        _gated(entry, array(entry["magnitudes_scale"]).reshape(1, 1), array(entry["magnitudes_shift"]).reshape(1))
        for entry in members(generator["flux_emulator"]["emulators"])
    ]
    if len(bands) != len(BANDS) or len(generator["param_names"]) != len(NAMES):
        raise ValueError(f"it has {len(bands)} bands and {len(generator['param_names'])} parameters")
    lines = generator["emission_line_flux_emulator"]
    network, chosen = lines["speculator_emlines"], array(lines["line_idx_selected"]).astype(int)
    # The principal components and both scalings make one linear map.
    basis = array(network["pca_transform_matrix"]) * array(network["log_spectrum_scale"])
    shift = array(network["pca_shift"]) @ basis + array(network["log_spectrum_shift"])
    return Emulators(
        jax.tree.map(lambda *arrays: np.stack(arrays), *bands),
        _gated(network, array(network["pca_scale"])[:, None] * basis[:, chosen], shift[chosen]),
        array(lines["line_lambdas_selected"]),
        np.stack(
            [array(lines[f"gengnn_{name}"]).reshape(len(BANDS), -1) for name in ("amps", "sigs", "betas", "locs")]
        ),
    )


def _read_surviving_mass(folder: Path) -> SurvivingMass | None:
    if not (folder / "stellar_mass_emulator.pt").exists():
        return None
    with opened(folder / "stellar_mass_parameter_shift-scale.pkl") as scaling:
        shift, scale = map(array, scaling)
    with opened(folder / "stellar_mass_emulator.pt") as layers:
        return SurvivingMass(shift, scale, _network(members(layers)))


def _read_mock(path: Path) -> Mock:
    widths = {"sps_parameters": len(NAMES), "derived_parameters": 4, "fluxes_noiseless": len(BANDS)}
    with h5py.File(path, "r") as file:
        for name, width in widths.items():
            if getattr(file.get(name), "shape", ())[1:] != (width,) or not 0 < len(file[name]) == len(
                file["sps_parameters"]
            ):
                raise DataError(f"{path} is not a pop-cosmos mock: it needs a dataset {name}, with {width} columns")
        galaxies, derived, fluxes = (file[name][()].astype(np.float32) for name in widths)
        named = np.asarray(file.attrs.get("reference_band", "")).astype(str).item()
        limit = file.attrs.get("reference_band_limit_log")
    band = {"r": "r", "hsc_r": "r", "ch1": "Ch1", "irac1": "Ch1", "irac1_cosmos": "Ch1"}.get(named.lower(), "")
    if not band or limit != SELECTIONS[band][0]:
        raise DataError(
            f"{path} is selected at {named or '?'} < {limit}; the density is known only for r < 25 and Ch1 < 26"
        )
    limit, density = SELECTIONS[band]
    fluxes *= 1e9
    if not abs(np.median(magnitude(fluxes[:, list(BANDS).index(band)])) - limit) < 4:
        raise DataError(f"{path}: fluxes_noiseless must be in maggies")
    usable = np.isfinite(np.hstack([galaxies, derived, fluxes])).all(axis=1)
    return Mock(
        f"official-mock-{band}",
        _depth(band, limit - MOCK_MARGIN),
        density,
        galaxies[usable],
        derived[usable][:, [1, 2, 0]],
        fluxes[usable],
    )
