"""The manual's examples run, and its reference is current."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import BIN, survey

import ufigsim
from abc_runner.settings import abc_settings
from ufigsim.settings.yaml_files import parse_yaml

ROOT = Path(__file__).parents[1]


def examples(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", ["tiles.md", "survey.md", "inference.md", "cluster.md"])
def test_the_examples_run(page, tmp_path):
    if page == "cluster.md" and not (BIN / "mpirun").exists():
        pytest.skip("mpich is not installed")
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    for program, language in ((["bash", "-e", "-c"], "sh"), ([sys.executable, "-c"], "python")):
        for example in examples(page, language):
            result = subprocess.run(
                [*program, example], cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
            )
            assert result.returncode == 0, result.stderr


def test_the_example_configs_are_valid(tmp_path):
    (tmp_path / "tiles").mkdir()
    (tmp_path / "tiles/first_g.fits").touch()
    (example,) = examples("survey.md", "yaml")
    assert ufigsim.load_config(parse_yaml(example, tmp_path, "")).survey.tiles[0].name == "first"
    for example in examples("inference.md", "yaml"):
        config = ufigsim.load_config(survey(bands="ri") | parse_yaml(example, tmp_path, ""))
        assert abc_settings(config).priors


def test_the_config_reference_is_current():
    written = subprocess.run(
        [sys.executable, ROOT / "tools/config_reference.py"], capture_output=True, text=True, check=True
    ).stdout
    assert written == (ROOT / "docs/config.md").read_text(), "run `make docs`"
