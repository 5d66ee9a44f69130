"""Print docs/config.md from the settings themselves."""

import json
import re

from pydantic_core import to_jsonable_python

from abc_runner import settings as abc
from ufigsim.settings import config, extraction, files, population, psf, survey
from ufigsim.settings.base import Settings

INTRODUCTION = """\
# Config reference

<!-- Written by `make docs`; edit the descriptions in the settings instead. -->

A config is a YAML file, and needs only what differs from the defaults below.

- `extends` names a preset, a file or a list of them. Mappings merge entry by entry,
  lists replace, and `null` removes an inherited entry.
- Paths are relative to the file that names them. `ufigsim:NAME` is a file that ships with the package.
- `--set a.b=value` overrides any entry, as in `--set survey.tiles.0.ebv=0.03`. The value is YAML.
- Angles are in arcsec, positions in degrees, magnitudes AB.
"""
SECTIONS = {
    "Top level": config.Config,
    "survey": survey.Survey,
    "survey.bands.NAME": survey.Band,
    "survey.bands.NAME.systematics": survey.Systematics,
    "survey.tiles.N": survey.Tile,
    "An image": files.ImageFile,
    "psf, with `model: moffat` (the default)": psf.MoffatPsf,
    "psf, with `model: gaussian`": psf.GaussianPsf,
    "psf, with `model: double_moffat`": psf.DoubleMoffatPsf,
    "psf, with `model: stamp`": psf.StampPsf,
    "psf.variation": psf.PsfVariation,
    "population, with `model: schechter` (the default)": population.SchechterPopulation,
    "population.stars": population.Stars,
    "population, with `model: catalog`": population.CatalogPopulation,
    "extraction": extraction.Extraction,
    "extraction.star_mask": extraction.StarMask,
    "samples.NAME": extraction.Sample,
    "samples.NAME.bins": extraction.Bins,
    "limits": config.Limits,
    "abc": abc.AbcSettings,
    "abc.rounds": abc.Rounds,
    "abc.priors.NAME": abc.Distribution,
    "abc.screen": abc.Screen,
    "abc.uncertainties": abc.Uncertainties,
    "abc.spectroscopy.N": abc.Spectroscopy,
    "abc.limits": abc.DrawLimits,
}


def default_of(field):
    if field.is_required():
        return "required"
    default = to_jsonable_python(field.default) if field.default_factory is None else None
    nested = isinstance(field.default, Settings) or default in (None, {}, []) or len(str(default)) > 70
    return "" if nested else "`" + re.sub('"', "", json.dumps(default)) + "`"


def reference():
    lines = [INTRODUCTION]
    for title, model in SECTIONS.items():
        lines += [f"## {title}", "", *([" ".join(model.__doc__.split()), ""] if model.__doc__ else [])]
        lines += ["| entry | default | meaning |", "|---|---|---|"]
        lines += [
            f"| `{name}` | {default_of(field)} | {field.description} |"
            for name, field in model.model_fields.items()
            if field.description
        ]
        lines.append("")
    lines += [
        "## population.parameters",
        "",
        "Each name takes the prefix `blue_` or `red_`. The defaults are those for linear evolution.",
        "",
    ]
    lines += ["| parameter | blue | red | range | meaning |", "|---|---|---|---|---|"]
    fitted = population.fitted_parameters("linear")
    for name, (low, high, meaning) in population.TYPE_PARAMETERS.items():
        blue, red = fitted[f"blue_{name}"], fitted[f"red_{name}"]
        lines.append(f"| `{name}` | {blue:.4g} | {red:.4g} | {low:g} to {high:g} | {meaning} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference())
