"""The galaxies and stars to draw."""

import functools
from collections.abc import Mapping
from importlib.resources import files
from typing import Annotated, Any, ClassVar, Literal

import yaml
from pydantic import BeforeValidator, Field, field_validator

from ufigsim.settings.base import FilePath, FilterName, Positive, Settings, shipped_file, unknown_name

GALAXY_TYPES = ("blue", "red")
TEMPLATES = 5
MIN_REDSHIFT = 0.002  # nearer galaxies would fill a tile
SHIPPED_MODEL = "ufigsim-zch1.npz"
SERSIC_RANGE = (0.3, 6.2)

Bounds = dict[str, tuple[float, float, str]]  # lowest, highest and meaning of each parameter

_PROFILES: Bounds = {
    "size_evolution": (-5, 5, "change in ln r50 per ln(1 + z)"),
    "size_scatter": (0, 3, "standard deviation of ln r50"),
    "sersic_median": (*SERSIC_RANGE, "median Sérsic index, before truncation to 0.3-6.2"),
    "sersic_scatter": (0, 3, "standard deviation of its logarithm"),
    "axis_ratio_mean": (0.05, 0.99, "mean of the axis ratio's beta distribution"),
    "axis_ratio_concentration": (0.5, 1e4, "sum of that distribution's two parameters"),
}
TYPE_PARAMETERS: Bounds = {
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
    **_PROFILES,
}
MASS_MORPHOLOGY: Bounds = {
    "size_intercept": (-5, 6, "mean ln(r50/kpc) at a stellar mass of 1e10 and z = 0"),
    "size_mass_slope": (-2, 3, "its change per dex of mass"),
    "size_mass_bend": (-3, 4, "what that slope gains above 2e10"),
    **_PROFILES,
    "sersic_mass_slope": (-2, 2, "change in ln of the median index per dex of mass, between 1e9 and 3e11"),
}
ABUNDANCE: Bounds = {
    "density": (0, 100, "multiplies the model's number of galaxies"),
    "density_evolution": (-5, 5, "exponent of a further factor (1 + z)/1.8"),
    "faint_slope": (-1, 0.6, "rise in log10 of the counts per magnitude, beyond the model's limit"),
}


def _for_each_type(bounds: Bounds) -> Bounds:
    return {f"{kind}_{name}": entry for kind in GALAXY_TYPES for name, entry in bounds.items()}


@functools.cache
def fitted_parameters(name: str) -> dict[str, float]:
    """The defaults for an evolution of the Schechter population, or for `popcosmos`."""
    text = (files("ufigsim.configs") / f"_fitted_{name}.yaml").read_text(encoding="utf-8")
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


class DrawnPopulation(Settings):
    """What the two galaxy populations share."""

    bounds: ClassVar[Bounds]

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

    @property
    def variant(self) -> str:
        """The name under which its default parameters and prior are kept."""
        raise NotImplementedError

    @field_validator("parameters")
    @classmethod
    def _check_parameters(cls, given: dict[str, float]) -> dict[str, float]:
        for name, value in given.items():
            if name not in cls.bounds:
                raise ValueError(unknown_name(name, cls.bounds, "parameter"))
            lowest, highest, _ = cls.bounds[name]
            if not lowest <= value <= highest:
                raise ValueError(f"{name} must lie between {lowest:g} and {highest:g}, not {value:g}")
        return dict(given)

    def model_post_init(self, context: Any) -> None:
        self.__dict__["parameters"] = fitted_parameters(self.variant) | self.parameters


class SchechterPopulation(DrawnPopulation):
    """Blue and red galaxies from evolving luminosity functions (Herbel et al. 2017, section 3.2)."""

    bounds: ClassVar[Bounds] = _for_each_type(TYPE_PARAMETERS)

    model: Literal["schechter"] = "schechter"
    evolution: Literal["linear", "logarithmic"] = Field(
        "linear", description="M* and ln phi* are linear in z, or in ln(1 + z)"
    )

    @property
    def variant(self) -> str:
        return self.evolution


class PopCosmosPopulation(DrawnPopulation):
    """Galaxies from a pop-cosmos model (Alsing et al. 2024), with sizes and profiles by mass, type and redshift."""

    bounds: ClassVar[Bounds] = ABUNDANCE | _for_each_type(MASS_MORPHOLOGY)

    model: Literal["pop-cosmos"] = "pop-cosmos"
    file: FilePath = Field(
        default_factory=lambda: shipped_file(SHIPPED_MODEL), description="a model file; by default the shipped one"
    )
    pool: int = Field(400_000, ge=1000, le=20_000_000, description="galaxies computed once, from which tiles draw")

    @property
    def variant(self) -> str:
        return "popcosmos"


class CatalogPopulation(Settings):
    """A user's own truth table."""

    model: Literal["catalog"] = "catalog"
    file: FilePath = Field(description="a table with the columns of a truth table")
    dereddened: bool = Field(False, description="whether Galactic extinction is still to be added")
    shear: Shear = Field((0.0, 0.0), description="lensing shear g1, g2 in pixel axes")


def _schechter_by_default(entries: Any) -> Any:
    return {"model": "schechter", **entries} if isinstance(entries, Mapping) else entries


Population = Annotated[
    SchechterPopulation | PopCosmosPopulation | CatalogPopulation,
    Field(discriminator="model"),
    BeforeValidator(_schechter_by_default),
]
