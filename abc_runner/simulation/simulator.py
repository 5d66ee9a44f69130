"""One draw: from its index to the row that is stored."""

import functools
import time
from pathlib import Path
from typing import Any

import numpy as np

import ufigsim
from abc_runner.priors.prior import Prior, Values
from abc_runner.priors.rounds import Region, propose, round_of, tiles_of
from abc_runner.settings import AbcSettings, abc_settings, population_of, spectroscopy_by_name
from abc_runner.simulation.observation import (
    Observation,
    measured_config,
    sample_objects,
    spectroscopic_samples,
    stored_catalog,
)
from abc_runner.storage.manifest import read_manifest
from abc_runner.storage.store import OK
from abc_runner.summaries.distances import Mmd, histogram_distance
from abc_runner.summaries.features import Summarizer, add_up
from abc_runner.summaries.footprint import Footprint
from abc_runner.summaries.redshifts import TALLIES, groups_of, redshift_edges, tally, tally_names
from ufigsim import Config, WorkLimitError, read_arrays

CACHED_TILES = 4  # so that a worker's memory does not grow with the survey


def distance_names(settings: AbcSettings) -> list[str]:
    kinds = ("magnitude histogram", "size histogram", "MMD")
    return [f"{sample} {kind}" for sample in settings.data_samples for kind in kinds] + [
        f"{name} magnitude-redshift MMD" for name in spectroscopy_by_name(settings)
    ]


def region_path(run: Path, number: int) -> Path:
    return run / "rounds" / f"region_{number}.npz"


def read_region(run: Path, number: int, size: int) -> Region:
    return Region(**read_arrays(region_path(run, number))) if number else Region.everywhere(size)


def simulate_draw(run: Path, session: str, index: int) -> dict[str, Any]:
    """The task that workers run. They read the run once for each `session`."""
    return simulator_of(run, session).simulate(index)


@functools.lru_cache(maxsize=1)
def simulator_of(run: Path, session: str) -> "Simulator":
    return Simulator(run)


class Simulator:
    def __init__(self, run: Path) -> None:
        self.run, self.seed, self.observation = run, read_manifest(run)["seed"], Observation.of(run)
        config = measured_config(run)
        self.settings, self.footprint = abc_settings(config), Footprint(config)
        self.config = self._with_fields_and_limits(config)
        self.prior = Prior(self.config, self.settings)
        self.summarizer = Summarizer(config, self.settings, self.observation.section("scales"))
        self.spectroscopy = spectroscopic_samples(config, self.settings, self.observation.section("spectra"))
        self.min_snr = min(sample.min_snr for sample in config.samples.values())
        self.region = functools.cache(lambda number: read_region(run, number, self.prior.size))
        self.mmds = functools.lru_cache(CACHED_TILES)(self._real_mmds)

    def simulate(self, index: int) -> dict[str, Any]:
        """A draw that exceeds a limit, or has nothing to compare, is returned with that reason and NaN."""
        start, number = time.process_time(), round_of(index, self.settings)
        region, tiles = self.region(number), tiles_of(number, self.settings, len(self.config.survey.tiles))
        latent = propose(region, self.prior.is_plausible, ufigsim.random_stream(self.seed, index, "parameters"))
        values, status = self.prior.values(latent), OK
        try:
            results = self.summarize(self.prior.config_for(values), values, index, tiles)
        except WorkLimitError as error:
            results, status = self._blank(tiles), error.reason.encode()
        return {
            "index": index,
            "round": number,
            "tiles": len(tiles),
            "status": status,
            "log_proposal": -float(region.log_volume),
            "latent": latent,
            "parameters": np.array(list(values.values()), np.float32),
            **{name: result.astype(np.float32) for name, result in results.items()},
            "seconds": time.process_time() - start,
            "finished": time.time(),
        }

    def summarize(self, config: Config, values: Values, index: int, tiles: list[int]) -> dict[str, np.ndarray]:
        arrays = self.observation.arrays
        sums, mmds, nz, tallies = [], [], np.zeros(()), np.zeros(())
        for tile in tiles:
            if self.settings.sample_variance:
                area = arrays["own_areas"][tiles][arrays["fields"][tiles] == arrays["fields"][tile]].sum()
                population = population_of(config).model_copy(update={"clustering_area": max(area, 1e-5)})
                config = config.model_copy(update={"population": population})
            catalog = ufigsim.simulate_tile(config, tile, self.seed, index, min_snr=self.min_snr).catalog
            objects = sample_objects(catalog, config, tile, self.footprint)
            sums.append(self.summarizer.sums(objects, catalog.meta["area"] * arrays["own_shares"][tile]))
            mmds.append([mmd(self.summarizer.mmd_points(name, objects[name])) for name, mmd in self.mmds(tile).items()])
            more_nz, more_tallies = tally(catalog, {name: found.selection for name, found in objects.items()}, config)
            nz, tallies = nz + more_nz, tallies + more_tallies
        total, real = add_up(sums), self.observation.sums(tiles)
        whole_samples = [group.bin is None for group in groups_of(config)]
        if not (
            total.area > 0
            and np.isfinite(mmds).any(axis=0).all()
            and tallies[whole_samples, TALLIES.index("weight")].all()
        ):
            raise WorkLimitError("empty sample", "too few simulated objects pass the cuts")
        # As in the paper, histograms are compared as counts on an average tile.
        histograms = histogram_distance(total.densities()[:, :2], real.densities()[:, :2]) * real.area / len(tiles)
        features, distances = ([total.features()], [*np.column_stack([histograms, np.nanmean(mmds, axis=0)]).ravel()])
        for name, sample in self.spectroscopy.items():
            rng = ufigsim.random_stream(self.seed, index, f"spectroscopy {name}")
            more, distance = sample.simulate(
                config, values.get(f"failure.{name}", 0.0), self.settings.sample_variance, rng
            )
            features.append(more)
            distances.append(distance)
        return {
            "histograms": total.densities(),
            "planes": total.planes / total.area,
            "features": np.concatenate(features),
            "distances": np.array(distances),
            "nz": nz,
            "tallies": tallies,
        }

    def _blank(self, tiles: list[int]) -> dict[str, np.ndarray]:
        groups = len(groups_of(self.config))
        shapes = {
            "histograms": self.observation.sums(tiles).histograms.shape,
            "planes": self.observation.sums(tiles).planes.shape,
            "features": self.observation.arrays["topics"].shape,
            "distances": (len(distance_names(self.settings)),),
            "nz": (groups, 2, len(redshift_edges(self.config)) - 1),
            "tallies": (groups, len(tally_names(self.config))),
        }
        return {name: np.full(shape, np.nan) for name, shape in shapes.items()}

    def _real_mmds(self, tile: int) -> dict[str, Mmd]:
        objects = sample_objects(stored_catalog(self.run, tile), self.config, tile, self.footprint)
        sigmas = {name: float(self.summarizer.scales[name]["mmd_sigma"]) for name in self.settings.data_samples}
        return {name: Mmd(self.summarizer.mmd_points(name, objects[name]), sigma) for name, sigma in sigmas.items()}

    def _with_fields_and_limits(self, config: Config) -> Config:
        tiles = tuple(
            tile.model_copy(update={"field": field})
            for tile, field in zip(config.survey.tiles, self.footprint.fields, strict=True)
        )
        caps = self.settings.limits
        # Small tiles are mostly margin.
        most = {
            "sources": int(caps.galaxies_per_deg2 * (self.footprint.areas.max() + 5e-4)),
            "detected_fraction": caps.detected_fraction,
            "blend_pixels": caps.blend_pixels,
        }
        limits = config.limits.replace(
            **{name: min(value, getattr(config.limits, name)) for name, value in most.items()}
        )
        return config.model_copy(update={"survey": config.survey.model_copy(update={"tiles": tiles}), "limits": limits})
