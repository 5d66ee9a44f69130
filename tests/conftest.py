import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("UFIGSIM_SHARED", Path(__file__).resolve().parents[2] / "shared"))


# The tests start hundreds of processes, two at a time: these keep them from fighting over cores and compiling anew.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["JAX_COMPILATION_CACHE_DIR"] = str(Path(__file__).resolve().parents[1] / ".pytest_cache/jax")
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
if worker := os.environ.get("PYTEST_XDIST_WORKER"):
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[int(worker[2:]) :: int(os.environ["PYTEST_XDIST_WORKER_COUNT"])] or cores)


@pytest.fixture(scope="session")
def data():
    """Public reference data that cannot ship with the project; docs/development.md lists them."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the reference data are absent; set UFIGSIM_SHARED")
    return SHARED / "data"


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """An unbroken local run of 300 draws: its config, its folder, and the tile that it took for real."""
    from helpers import command
    from small_run import write_observation

    folder = tmp_path_factory.mktemp("observation")
    config, tile = write_observation(folder)
    command("abc-runner", "run", config, "-o", folder / "run", "--draws", 300, "--workers", 2)
    return config, folder / "run", tile
