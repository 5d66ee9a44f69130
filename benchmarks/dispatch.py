"""How well the coordinator feeds its workers, with a stand-in simulator that only sleeps.

mpirun -n 64 python benchmarks/dispatch.py 1 1890      # seconds a draw, and draws
mpirun -n 3 python benchmarks/dispatch.py 0 20000
"""

import functools
import sys
import tempfile
import time
from pathlib import Path

import common  # noqa: F401
import numpy as np

from abc_runner.dispatch.executors import start_workers
from abc_runner.dispatch.sweep import sweep
from abc_runner.storage.store import Store


def stand_in(seconds, index):
    """Returns as many bytes as a real draw."""
    start = time.time()
    time.sleep(seconds)
    return {"index": index, "start": start, "end": time.time(), "summaries": np.zeros(850, np.float32)}


def main(seconds, draws):
    with start_workers(None) as workers, tempfile.TemporaryDirectory() as folder:
        if workers is not None:
            store, start = Store(Path(folder)), time.time()
            sweep(workers, functools.partial(stand_in, seconds), range(draws), store, lambda: None)
            elapsed, rows = time.time() - start, store.read(["start", "end"])
            busy = np.sum(rows["end"] - rows["start"]) / (elapsed * workers.count)
            print(
                f"{workers.description}: {len(rows['index']) / elapsed:.0f} draws stored a second, "
                f"workers {busy:.1%} busy",
                flush=True,
            )


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]))
