"""`ufigsim`, as a user runs it."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from helpers import as_real, command, config_of, error_of, survey, write_yaml
from PIL import Image

import ufigsim


def test_render_writes_what_the_api_gives(tmp_path):
    folder = tmp_path / "Bergé's tile"
    small = ["survey.shape=[300, 260]"]
    command("ufigsim", "render", "hsc-deep", "-o", folder, "--seed", 4, "--extract", "--set", small[0])
    config = ufigsim.load_config("hsc-deep", small)
    expected, truth = ufigsim.simulate_tile(config, seed=4), Table.read(folder / "truth.fits")
    with fits.open(folder / "y.fits") as file:
        assert np.array_equal(file[0].data, expected.images["y"])
        assert (file[0].header["SEED"], file[0].header["MAGZERO"]) == (4, 27)
        assert WCS(file[0].header).all_world2pix(truth["ra"], truth["dec"], 0)[0] == pytest.approx(
            np.array(truth["x"]), abs=1e-4
        )
        assert ufigsim.load_config(json.loads(file["CONFIG"].data["json"][0])) == config
    assert np.array_equal(Table.read(folder / "catalog.fits")["flux_auto_r"], expected.catalog["flux_auto_r"])
    assert Image.open(folder / "color.png").size == (260, 300)
    assert np.array(Image.open(folder / "inspection.png")).std() > 10

    command(
        "ufigsim",
        "render",
        "hsc-deep",
        "-o",
        tmp_path / "again",
        "--seed",
        4,
        "--truth",
        folder / "truth.fits",
        "--set",
        small[0],
    )
    assert np.array_equal(fits.getdata(tmp_path / "again/g.fits"), expected.images["g"])


def test_render_shows_the_real_tile_beside_its_simulation(tmp_path):
    assert "comparison.png" in command("ufigsim", "render", "demo", "-o", tmp_path, "--extract").stdout
    assert np.array(Image.open(tmp_path / "comparison.png")).std() > 10


def test_render_never_overwrites_an_input(tmp_path):
    config = write_yaml(tmp_path / "config.yaml", as_real(ufigsim.simulate_tile(config_of()).images, tmp_path))
    before = (tmp_path / "r.fits").read_bytes()
    assert "r.fits is one of the inputs" in error_of("ufigsim", "render", config, "-o", tmp_path)
    assert (tmp_path / "r.fits").read_bytes() == before


def test_extract_tabulates_the_tiles_and_names_the_outlier(tmp_path):
    for number, fwhm in enumerate([0.7, 0.71, 1.1, 0.69]):
        config = config_of((900, 900), sky_sigma=0.4, psf={"fwhm": fwhm}, overrides=["population.stars.density=3"])
        entries = as_real(ufigsim.simulate_tile(config, seed=number).images, tmp_path / f"field{number}")
    entries["survey"]["tiles"] = {"images": "{tile}/{band}.fits"}
    printed = command(
        "ufigsim", "extract", write_yaml(tmp_path / "config.yaml", entries), "-o", tmp_path / "out"
    ).stdout
    assert [line.split(",")[0] for line in printed.splitlines() if line.startswith("outlier")] == [
        "outlier: tile field2"
    ]
    table = Table.read(tmp_path / "out/conditions.ecsv")
    assert list(table["psf_fwhm"]) == pytest.approx([0.7, 0.71, 1.1, 0.69], rel=0.05)
    assert len(Table.read(tmp_path / "out/catalog_3.fits")) > table["n_deep"][3] > 50


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["render", "missing.yaml"], "missing.yaml: no such file"),
        (["render", "hsc-deep", "--tile", "3"], "there is no tile 3"),
        (["render", "hsc-deep", "--set", "survey.bands.r.gain=-1"], "survey.bands.r.gain"),
        (["render", "hsc-deep", "--set", "gain"], "expected the form a.b=value"),
        (["render", "hsc-deep", "--truth", "missing.csv"], "missing.csv: No such file"),
        (["extract", "hsc-deep"], "names no real images"),
    ],
)
def test_a_mistake_gives_one_line_and_no_output(tmp_path, arguments, message):
    assert message in error_of("ufigsim", *arguments, "-o", "out", cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("module", ["ufigsim.cli", "abc_runner.cli"])
def test_help_imports_nothing_heavy(module):
    code = f"import sys, {module}; print(*[name for name in ('numpy', 'mpi4py', 'pydantic') if name in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.strip() == ""


def test_an_unwritable_cache_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    config = write_yaml(tmp_path / "config.yaml", survey())
    command(
        "ufigsim", "render", config, "-o", tmp_path, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file/cache")}
    )
    assert np.array_equal(fits.getdata(tmp_path / "r.fits"), ufigsim.simulate_tile(config_of()).images["r"])
