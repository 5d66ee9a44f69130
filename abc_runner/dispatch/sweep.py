"""Running many tasks, a bounded number at a time, and storing draws as they finish."""

import contextlib
import errno
import itertools
import queue
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Any

from abc_runner.dispatch.executors import STOP_SIGNALS, Stopped, Workers
from abc_runner.storage.store import Store
from ufigsim import UfigsimError, describe

FLUSH_INTERVAL = 2.0  # seconds; launchers allow a signal handler hardly any time
POLL_INTERVAL = 0.1
TASKS_PER_WORKER = 3
_signals: list[int] = []


@contextlib.contextmanager
def stopping_cleanly(advice: str) -> Iterator[None]:
    """Within this, SIGINT and SIGTERM raise Stopped at the next point where nothing is half done.

    That, and a full disk, are reported with the advice on how to resume.
    """
    _signals.clear()
    usual = [signal.signal(number, lambda number, frame: _signals.append(number)) for number in STOP_SIGNALS]
    try:
        yield
    except Stopped as stop:
        stop.args = (f"{stop}; the finished draws are stored; {advice}",)
        raise
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise UfigsimError(f"{describe(error)}; the stored draws are intact; free some space, and {advice}") from None
    finally:
        for number, handler in zip(STOP_SIGNALS, usual, strict=True):
            signal.signal(number, handler)


def as_completed(workers: Workers, task: Callable[[Any], Any], arguments: Iterable[Any]) -> Iterator[Any | None]:
    """Results as they come, with a None now and then while waiting.

    Callbacks feed a queue: `concurrent.futures.wait` would cost as much as there are tasks in flight.
    """
    finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
    waiting, running = iter(arguments), 0
    while True:
        if _signals:
            raise Stopped(_signals[0])
        for argument in itertools.islice(waiting, TASKS_PER_WORKER * workers.count + 1 - running):
            workers.executor.submit(task, argument).add_done_callback(finished.put)
            running += 1
        if not running:
            return
        try:
            future = finished.get(timeout=POLL_INTERVAL)
        except queue.Empty:
            yield None
        else:
            running -= 1
            if _signals and future.exception():  # the signal may have hit a worker that was still starting
                raise Stopped(_signals[0])
            yield future.result()


def sweep(
    workers: Workers,
    simulate: Callable[[int], dict[str, Any]],
    indices: Iterable[int],
    store: Store,
    advance: Callable[[], None],
) -> None:
    """Simulate these draws. However it ends, those that have finished are stored."""
    unsaved: list[dict[str, Any]] = []
    last_flush = time.monotonic()
    try:
        for draw in as_completed(workers, simulate, indices):
            if draw is not None:
                unsaved.append(draw)
                advance()
            if time.monotonic() - last_flush > FLUSH_INTERVAL:
                batch, unsaved, last_flush = unsaved, [], time.monotonic()
                store.append(batch)
    finally:
        store.append(unsaved)
