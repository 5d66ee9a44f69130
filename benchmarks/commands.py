"""The wall time of every command, on small and large inputs.

python benchmarks/commands.py [LARGE_RUN]
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT, BIN = Path(__file__).resolve().parents[1], Path(sys.executable).parent
DATA = Path(os.environ.get("UFIGSIM_SHARED", ROOT.parent / "shared")).resolve() / "data"
SMALL_TILE = "ufigsim render hsc-deep -o small --set 'survey.shape=[512, 512]'"
COMMANDS = [
    "ufigsim --help",
    "abc-runner --help",
    "ufigsim presets",
    f"{SMALL_TILE} --extract",  # compiles every kernel
    SMALL_TILE,
    f"{SMALL_TILE} --extract",
    "ufigsim render hsc-deep -o large",
    "ufigsim extract demo -o demo",
    "ufigsim extract hsc-deep -o real --set \"survey.tiles={images: 'large/{band}.fits'}\"",
    f"ufigsim fit-population {ROOT}/tools/reference_tables.yaml --data {DATA} -o population.yaml",
    "ufigsim popcosmos sample -n 1000 -o sample.fits",  # builds the spectral library
    "ufigsim popcosmos sample -n 1000 -o sample.fits",
    "ufigsim popcosmos sample -n 1000000 -o sample.fits",
    "ufigsim popcosmos plot -o figures",
    f"ufigsim popcosmos import {DATA}/popcosmos/standin_generator.pt -o official.npz",
    "ufigsim popcosmos sample official.npz -n 1000 -o sample.fits",
    f"{SMALL_TILE} --set population.model=pop-cosmos",  # builds the pool
    f"{SMALL_TILE} --set population.model=pop-cosmos",
    "abc-runner prior demo -o prior",
    f"abc-runner fit-prior {ROOT}/tools/prior_tables.yaml --data {DATA} -o prior.yaml",
    "abc-runner run demo -o run --dry-run",
    "abc-runner run demo -o run --draws 100",
]
ON_A_RUN = ["status {}", "posterior {}", "validate {}", "compare {0} {0}", "compare {} pop-cosmos"]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        runs = ["run", *(shutil.copytree(run, Path(folder) / "large_run").name for run in sys.argv[1:])]
        caches = {"XDG_CACHE_HOME": f"{folder}/cache", "NUMBA_CACHE_DIR": f"{folder}/cache"}
        for command in COMMANDS + [f"abc-runner {line.format(run)}" for run in runs for line in ON_A_RUN]:
            (program, *words), start = shlex.split(command), time.perf_counter()
            subprocess.run(
                [BIN / program, *words], cwd=folder, env=os.environ | caches, check=True, capture_output=True
            )
            print(f"{time.perf_counter() - start:7.2f} s  {command}", flush=True)
