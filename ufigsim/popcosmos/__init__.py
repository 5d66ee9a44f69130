"""The galaxy population of Alsing et al. 2024, in JAX. Section and equation numbers are that paper's.

Fluxes are in nanomaggies throughout.
"""

from importlib.util import find_spec

from ufigsim.errors import ConfigError

if missing := [name for name in ("jax", "optax", "bagpipes") if find_spec(name) is None]:
    raise ConfigError(f"pop-cosmos needs {', '.join(missing)}: in ufigsim's folder, run pip install '.[popcosmos]'")
