"""The galaxies and stars to draw."""

import functools
from collections.abc import Mapping
from importlib.resources import files
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from ufigsim.settings.base import FilePath, FilterName, Positive, Settings, shipped_file, unknown_name

GALAXY_TYPES = ("blue", "red")
TEMPLATES = 5
SERSIC_RANGE = (0.3, 6.2)

# Each type has all of these, as in `blue_a_m`: (lowest, highest, meaning).
TYPE_PARAMETERS = {
    "a_m": (-10, 10, "evolution of M*"),
    "b_m": (-26, -14, "M* at z = 0: rest-frame B, AB"),
    "a_phi": (-20, 10, "evolution of phi*"),
    "b_phi": (0, 10, "phi* at z = 0, per Mpc³"),
    "alpha": (-2.2, 1, "faint-end slope"),
    **{
        f"sed{redshift}_{template}": (0, 1e4, f"Dirichlet parameter of template {template} at z = {redshift}")
        for redshift in (0, 1)
        for template in range(1, TEMPLATES + 1)
    },
    "starburst_slope": (-1, 1, "gain in ln of template 2's coefficient per magnitude below M*"),
    "size_intercept": (-5, 6, "mean ln(r50/kpc) at M = -20 and z = 0"),
    "size_slope": (-1, 1, "its change per magnitude"),
    "size_evolution": (-5, 5, "its change per ln(1 + z)"),
    "size_scatter": (0, 3, "standard deviation of ln r50"),
    "sersic_median": (*SERSIC_RANGE, "median Sérsic index, before truncation to 0.3-6.2"),
    "sersic_scatter": (0, 3, "standard deviation of its logarithm"),
    "axis_ratio_mean": (0.05, 0.99, "mean of the axis ratio's beta distribution"),
    "axis_ratio_concentration": (0.5, 1e4, "sum of that distribution's two parameters"),
}
PARAMETERS = {f"{kind}_{name}": entry for kind in GALAXY_TYPES for name, entry in TYPE_PARAMETERS.items()}


@functools.cache
def fitted_parameters(evolution: str) -> dict[str, float]:
    """The default population, as `ufigsim fit-population` wrote it."""
    text = (files("ufigsim.configs") / f"_fitted_{evolution}.yaml").read_text(encoding="utf-8")
    return yaml.safe_load(text)["population"]["parameters"]


Shear = tuple[Annotated[float, Field(gt=-0.7, lt=0.7)], Annotated[float, Field(gt=-0.7, lt=0.7)]]


class Stars(Settings):
    """A catalogue of stars, sampled by area. The default is a Besançon model at high Galactic latitude."""

    file: FilePath = Field(
        default_factory=lambda: shipped_file("besancon_stars.fits"),
        description="native Besançon output, or a table of AB magnitudes",
    )
    area: Positive | None = Field(None, description="deg² that a table covers; Besançon output states its own")
    filters: dict[str, FilterName] = Field(
        {band: f"cfht_megacam_{band}" for band in "griz"}, description="the filter of each of a table's columns"
    )
    density: float = Field(1.0, ge=0, description="multiplies the number of stars; 0 for none")


class SchechterPopulation(Settings):
    """Blue and red galaxies from evolving luminosity functions (Herbel et al. 2017, section 3.2)."""

    model: Literal["schechter"] = "schechter"
    evolution: Literal["linear", "logarithmic"] = Field(
        "linear", description="M* and ln phi* are linear in z, or in ln(1 + z)"
    )
    parameters: dict[str, float] = Field({}, description="by default, the fitted ones")
    max_redshift: float = Field(5.0, ge=0.05, le=12, description="galaxies are drawn to this redshift")
    magnitude_limit: float | None = Field(
        None, ge=10, le=35, description="in the detection band; by default 28, or fainter for deeper images"
    )
    clustering_area: Positive | None = Field(
        None, description="deg² of a field whose density varies along the line of sight; by default it does not"
    )
    shear: Shear = Field((0.0, 0.0), description="lensing shear g1, g2 in pixel axes")
    stars: Stars = Field(Stars(), description="the foreground stars")

    @field_validator("parameters")
    @classmethod
    def _complete(cls, given: dict[str, float], info: ValidationInfo) -> dict[str, float]:
        for name, value in given.items():
            if name not in PARAMETERS:
                raise ValueError(unknown_name(name, PARAMETERS, "parameter"))
            lowest, highest, _ = PARAMETERS[name]
            if not lowest <= value <= highest:
                raise ValueError(f"{name} must lie between {lowest:g} and {highest:g}, not {value:g}")
        return fitted_parameters(info.data.get("evolution", "linear")) | given


class CatalogPopulation(Settings):
    """A user's own truth table."""

    model: Literal["catalog"] = "catalog"
    file: FilePath = Field(description="a table with the columns of a truth table")
    dereddened: bool = Field(False, description="whether Galactic extinction is still to be added")
    shear: Shear = Field((0.0, 0.0), description="lensing shear g1, g2 in pixel axes")


def _schechter_by_default(entries: Any) -> Any:
    return {"model": "schechter", **entries} if isinstance(entries, Mapping) else entries


Population = Annotated[
    SchechterPopulation | CatalogPopulation, Field(discriminator="model"), BeforeValidator(_schechter_by_default)
]
