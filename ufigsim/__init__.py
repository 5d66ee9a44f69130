"""Fast forward modelling of multi-band survey images.

The public names load on first use, so that importing the package, and `--help`, stay quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
# Raised whenever the same config and seed would give another catalogue. Runs record it.
SIMULATOR_VERSION = 1

_MODULES = {
    "errors": ["ConfigError", "DataError", "UfigsimError", "WorkLimitError"],
    "measure.flags": ["Flag"],
    "pipeline.conditions": ["conditions_of", "measure_conditions"],
    "pipeline.stages": [
        "SimulatedTile",
        "draw_sources",
        "extract_catalog",
        "match_truth",
        "real_catalog",
        "real_images",
        "render_images",
        "select_sample",
        "simulate_tile",
    ],
    "settings.config": ["Config"],
    "settings.loading": ["load_config"],
    "streams": ["random_stream"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ufigsim' has no attribute {name!r}")
    return getattr(importlib.import_module(f"ufigsim.{_HOMES[name]}"), name)
