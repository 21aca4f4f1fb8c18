import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lib.store import Store, atomic, digest

ENTRY = {"text": "naïve", "number": 0.1, "array": np.arange(50, dtype=np.float32)}


def test_an_entry_comes_back_whole(tmp_path):
    Store(tmp_path).put("fits", "abc", ENTRY)
    np.testing.assert_equal(Store(tmp_path).get("fits", "abc"), ENTRY)
    assert Store(tmp_path).get("replies", "abc") is None


def test_a_store_with_no_folder_keeps_nothing():
    Store().put("fits", "abc", ENTRY)
    assert Store().get("fits", "abc") is None


def test_a_damaged_entry_is_absent_or_right(tmp_path):
    store = Store(tmp_path)
    store.put("fits", "abc", ENTRY)
    [file] = tmp_path.rglob("*.npz")
    whole = file.read_bytes()
    for position in range(0, len(whole), 2):
        flipped = whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :]
        for damaged in (whole[:position], flipped):
            file.write_bytes(damaged)
            if (found := store.get("fits", "abc")) is not None:
                np.testing.assert_equal(found, ENTRY)


def test_a_failed_write_leaves_the_old_file_and_no_scratch(tmp_path):
    file = tmp_path / "table.csv"
    file.write_text("old")
    with pytest.raises(OSError, match="disk"), atomic(file) as scratch:
        scratch.write_text("ne")
        raise OSError("the disk is full")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("table.csv", "old")]


@given(st.lists(st.integers(0, 9), min_size=2, max_size=2))
def test_a_digest_sees_values_shape_and_type(values):
    array = np.array(values)
    others = [array + 1, array.reshape(2, 1), array.astype(np.float64)]
    assert digest(array) == digest(array.copy())
    assert digest(array) not in map(digest, others)


class Litter:
    """Garbage whose collection lets another thread run, and leaves more garbage."""

    def __init__(self, stop):
        self.itself, self.stop = self, stop

    def __del__(self):
        time.sleep(1e-5)
        if not self.stop.is_set():
            Litter(self.stop)


def test_threads_read_entries_while_garbage_is_collected(tmp_path):
    store, stop = Store(tmp_path), threading.Event()
    store.put("fits", "abc", ENTRY)

    def read(depth):
        if depth:  # the fault shows between parses at different depths of the stack
            return read(depth - 1)
        return store.get("fits", "abc")["text"]

    Litter(stop)
    try:
        with ThreadPoolExecutor(4) as threads:
            assert len(set(threads.map(read, range(60)))) == 1
    finally:
        stop.set()
    assert gc.isenabled()
