"""Importing the official release of pop-cosmos."""

import os
import pickle
import shutil
import zipfile

import h5py
import numpy as np
import pytest
from astropy.table import Table
from helpers import config_of, error_of, examples, run_example

import ufigsim
from ufigsim.photometry.filters import load_filter
from ufigsim.popcosmos import sampling
from ufigsim.popcosmos.data_model import asinh_magnitude, magnitude
from ufigsim.popcosmos.model import load_model, save_model
from ufigsim.popcosmos.official import release
from ufigsim.popcosmos.official.bands import BANDS, band_map
from ufigsim.popcosmos.official.torch_files import array, opened
from ufigsim.popcosmos.parameters import to_physical
from ufigsim.popcosmos.parametric import draw_parametric
from ufigsim.popcosmos.synthesis import Synthesis, fluxes_of

SURVEY_LIKE = slice(1000, None)


@pytest.fixture(scope="module")
def clone(data, tmp_path_factory):
    """The stand-in holds the real emulators and uncertainty model, and a toy population."""
    folder = tmp_path_factory.mktemp("clone") / "trained_models"
    shutil.copytree(data / "popcosmos/release/trained_models", folder)
    shutil.copy(data / "popcosmos/standin_generator.pt", folder / "catalogueModelT25.pt")
    return folder.parent


@pytest.fixture(scope="module")
def model(clone):
    save_model(clone / "model.npz", release.read_generator(clone / "trained_models/catalogueModelT25.pt"))
    return load_model(clone / "model.npz")


@pytest.fixture(scope="module")
def reference(data):
    return dict(np.load(data / "popcosmos/reference.npz"))


def test_the_networks_give_the_authors_magnitudes(model, reference):
    galaxies = to_physical(reference["phi"], model.bounds)
    np.testing.assert_allclose(galaxies, reference["theta"], atol=1e-5)
    bands, lines = model.official.emulators.magnitudes(reference["theta"])
    np.testing.assert_allclose(bands, reference["mag_sps"], atol=1e-3)
    np.testing.assert_allclose(lines, reference["line_mag"], atol=1e-3)
    data_model = model.catalogs[0].data_model
    flux = sampling.true_fluxes(model.official.emulators, model.lines, reference["theta"]) * data_model.zero_points
    np.testing.assert_allclose(
        asinh_magnitude(flux, data_model.errors.softening), reference["mag_asinh_model"], atol=1e-3
    )


def test_errors_noise_and_masses_are_the_authors(model, reference):
    rows = {name: reference[name][SURVEY_LIKE] for name in reference if len(reference[name]) == 2000}
    data_model, true = (
        model.catalogs[0].data_model,
        model.lines.apply(*model.official.emulators.photometry(rows["theta"])),
    )
    noisy, error = data_model.observe(*true, rows["base_sigma"], rows["base_noise"])
    # The authors' adaptive solver is itself good to about 2e-4.
    assert np.median(np.abs(np.log(error / 1e9 / rows["flux_sigma"]))) < 1e-3
    assert np.median(np.abs(asinh_magnitude(noisy, data_model.errors.softening) - rows["mag_asinh_noisy"])) < 1e-4
    derived = sampling._derived(model, rows["theta"])
    for ours, theirs in {"log_mass": "log10M_remain", "log_sfr": "log10SFR", "age": "age"}.items():
        np.testing.assert_allclose(derived[ours], rows[theirs], atol=1e-3)


def test_the_stand_in_gives_its_draws(model, data):
    draws = np.load(data / "popcosmos/standin_draws.npz")
    np.testing.assert_allclose(model.population.sample(draws["u"]), draws["y"], atol=0.01)


def test_the_built_in_synthesis_is_near_the_emulators(model):
    curves = [load_filter(BANDS[band]) for band in "grizy"]
    latent, _ = draw_parametric(curves[2:3], [24], 1000, np.random.default_rng(0))
    theirs = model.official.emulators.photometry(to_physical(latent))[0][:, 1:6]
    difference = magnitude(fluxes_of(Synthesis.of(curves), latent)) - magnitude(theirs)
    assert np.abs(np.median(difference, axis=0)).max() < 0.12 and np.median(np.abs(np.diff(difference))) < 0.04


def test_a_clone_imports_and_samples(clone, tmp_path):
    (tmp_path / "pop-cosmos").symlink_to(clone)
    run_example(examples("popcosmos.md", "sh")[-1], "sh", tmp_path)
    table = Table.read(tmp_path / "official.fits")
    assert len(table) == 500 and np.isfinite(table["mag_y"]).all() and table["depth_mag"].max() < 26
    assert len(table) / table.meta["AREA"] == pytest.approx(331_200, rel=0.15)


def test_a_clone_without_its_population_says_so(data, tmp_path):
    assert "no fitted population" in error_of(
        "ufigsim", "popcosmos", "import", data / "popcosmos/release", "-o", tmp_path / "m"
    )


class Linear:
    def __init__(self, weight, bias):
        self._parameters = {"weight": np.array(weight), "bias": np.array(bias)}


class Tanh:
    pass


def test_the_uncertainty_model_of_2024_is_relative_to_the_flux(tmp_path):
    layers = [Linear([[1.0]], [0.0]), Tanh(), Linear([[2.0], [0.0]], [-3.0, np.log(0.5)])]
    noise = {"linear_model": layers, "log_snr_min": np.array([-9.0]), "log_snr_max": np.array([-2.0])}
    (tmp_path / "noise.pkl").write_bytes(pickle.dumps(noise, protocol=2))
    with opened(tmp_path / "noise.pkl") as entry:
        errors = release._relative_errors(entry)
    sigma = errors.draw(np.full((2, 1), 10.0), 1.1, np.array([[1.0], [50.0]]))
    np.testing.assert_allclose(sigma[:, 0], 11 * np.exp([2 * np.tanh(-2.5) - 3 + 0.5, -2]), rtol=1e-5)


@pytest.mark.parametrize("protocol", [0, 2, 5])
@pytest.mark.parametrize("zipped", [False, True])
def test_a_hostile_pickle_runs_nothing(tmp_path, protocol, zipped):
    marker, path = tmp_path / "ran", tmp_path / "catalogueModelT25.pt"

    class Hostile:
        def __init__(self, *call):
            self.call = call

        def __reduce__(self):
            return self.call

    calls = [(os.system, (f"touch {marker}",)), (exec, (f"open({str(marker)!r}, 'w')",)), (os.mkdir, (str(marker),))]
    path.write_bytes(pickle.dumps([Hostile(*call) for call in calls], protocol))
    if zipped:
        content = path.read_bytes()
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("model/data.pkl", content)
    with pytest.raises(ufigsim.DataError, match="not a whole model"):
        release.import_official(tmp_path)
    assert not marker.exists()


def test_neither_objects_nor_foreign_memory_become_arrays(tmp_path):
    (tmp_path / "objects.pkl").write_bytes(pickle.dumps(np.array([print])))
    with pytest.raises(ufigsim.DataError), opened(tmp_path / "objects.pkl") as entry:
        array(entry)
    with zipfile.ZipFile(tmp_path / "tensor.pt", "w") as archive:
        archive.writestr("a/data/0", bytes(16))
        storage = b"(Vstorage\nctorch\nFloatStorage\nV0\ntQ"
        archive.writestr("a/data.pkl", b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage + b"I0\n(I4\nt(I1000\nttR.")
    with pytest.raises(ufigsim.DataError, match="strides"), opened(tmp_path / "tensor.pt") as entry:
        array(entry)


@pytest.mark.parametrize(
    ("content", "message"), [(b"version https://git-lfs.github.com", "git lfs pull"), (b"", "not a model")]
)
def test_a_file_that_is_no_model_is_named(tmp_path, content, message):
    (tmp_path / "model.pt").write_bytes(content)
    with pytest.raises(ufigsim.DataError, match=message):
        release.import_official(tmp_path / "model.pt")


def test_a_band_far_from_the_official_ones_is_refused():
    with pytest.raises(ufigsim.ConfigError, match="far lies outside"):
        band_map({"far": load_filter("wise2010-W4")})


def test_a_mock_catalogue_renders_at_its_density_in_other_bands(tmp_path):
    known = [position for position, name in enumerate(BANDS.values()) if name]
    curves = [load_filter(name) for name in (*filter(None, BANDS.values()), "capak_subaru_suprimecam_i")]
    latent, _ = draw_parametric(curves[2:3], [25], 5000, np.random.default_rng(1))
    flux, official = fluxes_of(Synthesis.of(curves), latent), np.zeros((5000, 26))
    official[:, known] = flux[:, :-1] / 1e9
    with h5py.File(tmp_path / "mock.h5", "w") as file:
        file["fluxes_noiseless"], file["sps_parameters"] = official, to_physical(latent)
        file["derived_parameters"] = np.column_stack([np.arange(5000), np.full((5000, 3), [9.5, 0.3, -9.2])])
        file.attrs.update(reference_band="r", reference_band_limit_log=25.0)
    save_model(tmp_path / "mock.npz", release.import_official(tmp_path / "mock.h5"))
    drawn, _ = sampling.sample_sky(load_model(tmp_path / "mock.npz"), {"i": curves[-1]}, 1000, seed=1)
    assert np.quantile(np.abs(drawn["mag_i"] - magnitude(flux[drawn["age"].astype(int), -1])), 0.95) < 0.03
    config = config_of(
        overrides=[f"population={{model: pop-cosmos, file: {tmp_path}/mock.npz, stars: {{density: 0}}}}"]
    )
    truth = ufigsim.draw_sources(config, area=0.2)
    assert np.sum(truth["mag_r"] < 24) / 0.2 == pytest.approx(
        110_280 * float(np.mean(magnitude(flux[:, 2]) < 24)), rel=0.04
    )
    assert set(np.round(truth["log_sfr"] - truth["log_mass"], 3)) == {-9.2}
