import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("UFIGSIM_SHARED", Path(__file__).resolve().parents[2] / "shared"))


@pytest.fixture(scope="session")
def data():
    """Public reference data that cannot ship with the project; docs/development.md lists them."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the reference data are absent; set UFIGSIM_SHARED")
    return SHARED / "data"
