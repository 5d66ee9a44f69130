"""Workers behind one `concurrent.futures` interface: local processes, or the ranks of an MPI job."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import NamedTuple

from ufigsim import ConfigError, UfigsimError, describe, log_warnings

# SLURM_NTASKS proves nothing: a serial command in a batch script sees it too.
MPIRUN_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE")
LAUNCHER_SIZES = (*MPIRUN_SIZES, "SLURM_STEP_NUM_TASKS")
THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Workers(NamedTuple):
    executor: Executor
    count: int  # type: ignore[assignment]
    description: str


class Stopped(BaseException):
    """A signal asked the job to end."""

    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}")
        self.status = 128 + number


def use_one_thread() -> None:
    """Call before NumPy is imported. Processes give the parallelism, and results must not depend on threads."""
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))


@contextlib.contextmanager
def start_workers(count: int | None) -> Iterator[Workers | None]:
    """Workers for the coordinating process. On the other ranks of an MPI job, None, once they have served it."""
    launched = next((int(os.environ[name]) for name in LAUNCHER_SIZES if os.environ.get(name, "").isdigit()), 1)
    if launched > 1:
        yield from _mpi_workers(launched)
    else:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        yield from _local_workers(count or (1 if any(name in os.environ for name in MPIRUN_SIZES) else cores))


def _local_workers(count: int) -> Iterator[Workers]:
    others = set(multiprocessing.active_children())
    executor = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), initializer=_start_local_worker)
    try:
        yield Workers(executor, count, f"{count} local worker{'s' * (count > 1)}")
    except BaseException as error:
        for process in set(multiprocessing.active_children()) - others:
            process.kill()
        if isinstance(error, BrokenProcessPool):
            raise UfigsimError("a worker died, perhaps for lack of memory; try fewer --workers") from None
        raise
    finally:
        executor.shutdown(cancel_futures=True)


def _start_local_worker() -> None:
    _leave_signals_to_coordinator()

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def _leave_signals_to_coordinator() -> None:
    log_warnings()
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _mpi_workers(launched: int) -> Iterator[Workers | None]:
    if "OMPI_COMM_WORLD_SIZE" in os.environ:  # not the library of an `mpich` wheel that may be installed too
        os.environ.setdefault("MPI4PY_LIBMPI", os.pathsep.join(["libmpi.so.40", "libmpi.so"]))
    try:
        from mpi4py import MPI
        from mpi4py.futures import MPICommExecutor
    except (ImportError, RuntimeError) as error:
        raise ConfigError(
            f"mpi4py found no MPI library ({describe(error)[:200]}); "
            "load your MPI module, or in ufigsim's folder run pip install '.[mpich]'"
        ) from None
    world, library = (
        MPI.COMM_WORLD,
        " ".join(MPI.Get_library_version().replace("\0", "").splitlines()[0].split(",")[0].split()),
    )
    if world.size != launched:
        raise ConfigError(
            f"{launched} copies were launched, but this one is rank {world.rank} of {world.size}: "
            f"the launcher does not belong to the library that mpi4py loaded ({library}). "
            "Use that library's mpirun, or srun's --mpi option"
        )
    if world.rank:
        _leave_signals_to_coordinator()
    with MPICommExecutor(world) as executor:
        try:
            yield executor and Workers(executor, world.size - 1, f"{world.size - 1} MPI worker(s), {library}")
        except BaseException as error:  # leaving the executor would first run its whole queue
            if isinstance(error, Stopped | UfigsimError | OSError):
                print(
                    f"{'' if isinstance(error, Stopped) else 'error: '}{describe(error)}", file=sys.stderr, flush=True
                )
            else:
                traceback.print_exc()
            time.sleep(0.2)  # for the launcher to pass the message on
            world.Abort(error.status if isinstance(error, Stopped) else 1)
