"""Shards, and the dispatch of draws."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abc_runner.dispatch.executors import Workers
from abc_runner.dispatch.sweep import sweep
from abc_runner.storage.store import Store, unbroken
from ufigsim import DamagedFileError


def draw(index):
    return {"index": index, "status": b"ok" if index % 3 else b"a longer reason", "values": np.arange(4) + index}


@given(st.permutations(range(60)), st.integers(1, 7))
def test_draws_come_back_once_each_and_in_order(tmp_path_factory, order, batch):
    store = Store(tmp_path_factory.mktemp("run"))
    for start in range(0, 60, batch):
        store.append([draw(index) for index in order[start : start + batch + 1]])
    rows = store.read(["values", "status"])
    assert rows["values"][:, 0].tolist() == rows["index"].tolist() == list(range(60))
    assert rows["status"][:2].tolist() == [b"a longer reason", b"ok"]
    assert store.read(["values"], np.array([7, 3]))["values"][:, 1].tolist() == [4, 8]


def test_a_reader_misses_nothing_while_shards_are_merged(tmp_path):
    writer, counts = Store(tmp_path), []
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [writer.append([draw(index)]) for index in range(600)])
        while not writing.done():
            indices = Store(tmp_path).read([])["index"]
            assert unbroken(indices) == len(indices)
            counts.append(len(indices))
    assert counts == sorted(counts)
    assert len(list(writer.folder.iterdir())) < 20


@given(st.data())
def test_any_damage_is_noticed_or_harmless(tmp_path_factory, choices):
    store = Store(tmp_path_factory.mktemp("run"))
    store.append([draw(index) for index in range(30)])
    (path,) = store.folder.iterdir()
    content = bytearray(path.read_bytes())
    position = choices.draw(st.integers(0, len(content) - 1))
    content[position] ^= choices.draw(st.integers(1, 255))
    path.write_bytes(content[: position if choices.draw(st.booleans()) else None])
    try:
        assert store.read(["values", "status"])["values"].tolist() == [
            draw(index)["values"].tolist() for index in range(30)
        ]
    except DamagedFileError:
        assert len(store.recover()) == 0


def test_only_draws_before_the_first_gap_count():
    assert [unbroken(np.array(indices)) for indices in ([], [1, 2], [0, 1, 2, 4, 5])] == [0, 0, 3]


def test_an_error_ends_the_sweep_and_keeps_what_finished(tmp_path):
    started = []

    def simulate(index):
        started.append(index)
        time.sleep(0.001)
        return draw(index) if index != 20 else 1 / 0

    with ThreadPoolExecutor(1) as pool, pytest.raises(ZeroDivisionError):
        sweep(Workers(pool, 1, ""), simulate, range(10_000), Store(tmp_path), lambda: None)
    assert Store(tmp_path).read([])["index"].tolist() == list(range(20))
    assert len(started) < 30
