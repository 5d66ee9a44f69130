"""Small surveys and truth tables, and the commands as a user runs them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import yaml
from astropy.io import fits
from astropy.table import Table

import ufigsim

PIXEL_SCALE = 0.2
ZERO_POINT = 30.0
ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent


def survey(shape=(128, 128), bands="r", **band):
    """The entries of a config with equal bands."""
    settings = {"zero_point": ZERO_POINT, "sky_sigma": 1.0, "psf": {"fwhm": 0.7}} | band
    return {
        "survey": {
            "pixel_scale": PIXEL_SCALE,
            "shape": list(shape),
            "detection_band": "r",
            "bands": {name: {"filter": f"hsc2017-{name}", **settings} for name in bands},
        }
    }


def config_of(shape=(128, 128), bands="r", overrides=(), **band):
    return ufigsim.load_config(survey(shape, bands, **band), overrides)


def sources(x, y, flux, r50=0.0, sersic_n=1.0, g1=0.0, g2=0.0, bands="r"):
    columns = {"x": x, "y": y, "r50": r50, "sersic_n": sersic_n, "g1": g1, "g2": g2, "redshift": 0.5}
    columns |= {f"mag_{band}": ZERO_POINT - 2.5 * np.log10(flux) for band in bands}
    values = np.broadcast_arrays(*(np.atleast_1d(np.asarray(column, float)) for column in columns.values()))
    return Table(dict(zip(columns, values, strict=True)))


def no_sources(bands="r"):
    return sources([], [], [], bands=bands)


def as_real(images, folder, **band):
    """The entries of a config for these images, which says nothing of their noise or PSF unless told to."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, image in images.items():
        fits.writeto(folder / f"{name}.fits", image, overwrite=True)
    bands = {name: {"filter": f"hsc2017-{name}", "zero_point": ZERO_POINT, **band} for name in images}
    tiles = [{"images": {name: str(folder / f"{name}.fits") for name in images}}]
    return {"survey": {"pixel_scale": PIXEL_SCALE, "detection_band": "r", "bands": bands, "tiles": tiles}}


def write_yaml(path, entries):
    path.write_text(yaml.safe_dump(entries, sort_keys=False))
    return path


def command(name, *arguments, status=0, launcher=(), **options):
    words = [*launcher, BIN / name, *arguments]
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=400, check=False, **options)
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result


def error_of(name, *arguments, **options):
    """The one line with which a command fails."""
    stderr = command(name, *arguments, status=1, **options).stderr
    assert "Traceback" not in stderr
    (line,) = (line for line in stderr.splitlines() if line.startswith("error: "))
    assert stderr.endswith(line + "\n")
    return line


def examples(page, language):
    """The code blocks of a page of the manual."""
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def run_example(example, language, folder):
    program = {"sh": ["bash", "-e", "-c"], "python": [sys.executable, "-c"]}[language]
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(
        [*program, example], cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
