"""The state of a run, from its files alone. Imports little, so as to answer at once."""

import time
from collections import Counter
from pathlib import Path

import numpy as np

from abc_runner.storage.manifest import read_manifest
from abc_runner.storage.store import OK, Store, unbroken
from ufigsim import duration

RECENT = 500  # draws over which the rate is taken
NOTHING_FITS = "every draw so far has failed, so nothing fits: check abc.priors, abc.limits and the samples' cuts"


def failures(status: np.ndarray) -> dict[str, int]:
    """The number of failed draws, by reason."""
    return {reason.decode(): count for reason, count in Counter(status[status != OK].tolist()).most_common()}


def describe_status(run: Path) -> str:
    manifest = read_manifest(run)
    draws = Store(run).read(["round", "tiles", "status", "distances", "seconds", "finished"])
    done, target = len(draws["index"]), manifest["draws"]
    lines = [f"draws: {done} of {target} done"]
    if not done:
        return lines[0]
    if (usable := unbroken(draws["index"])) < done:
        lines[0] += f", of which the first {usable} have no gap and count"
    recent = np.argsort(draws["finished"])[-RECENT:]
    gaps = np.diff(draws["finished"][recent])
    patience = 10 + 3 * draws["seconds"][recent].max()  # a longer silence means that no job was running
    if (gaps := gaps[gaps < patience]).sum() > 0:
        rate = len(gaps) / gaps.sum()
        lines.append(f"rate: {rate:.3g} draws/s, at {draws['seconds'][recent].mean():.3g} core-seconds each")
        if done < target:
            silence = time.time() - draws["finished"].max()
            state = f" once resumed; the last draw finished {duration(silence)} ago" if silence > patience else ""
            lines.append(
                f"time left: {duration(_work_left(manifest, draws) / draws['tiles'][recent].mean() / rate)}{state}"
            )
    lines.append(f"core-hours so far: {draws['seconds'].sum() / 3600:.3g}")
    lines.append(
        "failures: " + (", ".join(f"{count} {reason}" for reason, count in failures(draws["status"]).items()) or "none")
    )
    ok = draws["status"] == OK
    if not ok.any():
        return "\n".join([*lines, NOTHING_FITS])
    latest = draws["round"] == draws["round"][ok].max()
    lines.append(f"best distances in round {draws['round'][ok].max() + 1}, on {draws['tiles'][latest][0]} tile(s):")
    for name, values in zip(manifest["distances"], draws["distances"][ok & latest].T, strict=True):
        lines.append(f"  {name}: {values.min():.4g} (median {np.median(values):.4g})")
    return "\n".join(lines)


def _work_left(manifest: dict, draws: dict[str, np.ndarray]) -> float:
    """Tiles still to simulate. Early rounds use fewer than the last."""
    return float(sum(count * tiles for count, tiles in manifest["schedule"]) - draws["tiles"].sum())
