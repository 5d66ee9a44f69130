"""Compilation of kernels, with a disk cache that any number of processes can share.

numba's cache takes no lock, and concurrent writers corrupt it only if they store different machine
code under one name. So the directory is specific to the CPU, to numba and to all kernel sources, and
each `kernel` is called with a single signature: whoever writes an entry writes the same one.
"""

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from llvmlite import binding

# Full fastmath would assume that no value is NaN, which is how masked pixels are marked.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}


@functools.cache
def cache_directory() -> Path:
    """Where compiled kernels are kept: under NUMBA_CACHE_DIR, or else the user's cache."""
    identity = (numba.__version__, sys.version, binding.get_host_cpu_name(), numba.config.CPU_NAME)
    digest = hashlib.sha256(repr((identity, binding.get_host_cpu_features().flatten())).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        if b"kernels.jit" in (code := source.read_bytes()) or source.parent.name == "kernels":
            digest.update(code)
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("ufigsim")
    return Path(root) / digest.hexdigest()[:16]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. Callers must always pass the same types."""
    compiled = numba.njit(function, **_OPTIONS)
    with contextlib.suppress(OSError):  # with nowhere to write, each process compiles for itself
        cache_directory().mkdir(parents=True, exist_ok=True)
        if os.access(cache_directory(), os.W_OK):
            usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_directory())
            compiled.enable_caching()
            numba.config.CACHE_DIR = usual
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. It may not allocate, and so counts no references."""
    return numba.njit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, **_OPTIONS)
