"""Kernels with hundreds of distinct lengths take shortcuts, which must change neither values nor findings."""

import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.engine.record import trace_cache, watchdog
from perfmodel.model.intervals import with_fewer_edges

F32, SIZE = ac.float32, 2048
X = np.arange(SIZE, dtype=np.float32)


def ub(number):
    return ac.LocalTensor(F32, ac.TPosition.VECCALC, 4 * SIZE * number, SIZE)


def drain():
    ac.pipe_barrier(ac.PipeID.PIPE_ALL)


def accumulate(x, y, counts):
    source, total = ub(0), ub(1)
    ac.data_copy(source, ac.GlobalTensor(x), SIZE)
    ac.duplicate(total, 0.0, SIZE)
    drain()
    for count in counts:
        ac.add(total, total, source, count)
    drain()
    ac.data_copy(ac.GlobalTensor(y), total, SIZE)


def test_each_count_keeps_its_own_tail_and_its_own_time():
    counts = (*range(120, 135), *range(1400, 1480, 3), 1472, 1473)
    run = pm.launch(accumulate, X, y := np.zeros_like(X), counts)
    np.testing.assert_array_equal(y, X * (np.array(counts)[:, None] > X).sum(axis=0))
    calls = [command.binding for command in run.programs[0].commands if getattr(command, "name", "") == "add"]
    assert [call.writes for call in calls] == [[(4 * SIZE, 4 * SIZE + 4 * count)] for count in counts]
    assert run.task_us == pm.launch(accumulate, X, y, counts).task_us


def test_a_launch_that_outgrows_the_cache_is_not_traced_again(monkeypatch):
    monkeypatch.setattr(trace_cache, "_CACHED_STEPS", 0)
    counts = tuple(range(1, 40)) * 2
    pm.launch(accumulate, X, X.copy(), counts, data=False)
    made = trace_cache.traces.traces_made
    pm.launch(accumulate, X, X.copy(), counts, data=False)
    assert trace_cache.traces.traces_made == made
    for _ in range(3):
        pm.launch(lambda: None)
    pm.launch(accumulate, X, X.copy(), counts, data=False)
    assert trace_cache.traces.traces_made >= made + 40


def prefixes(x, y, pitch, unordered_count):
    tile = ub(0)
    for count in range(1, 301):
        ac.data_copy_pad(tile, ac.GlobalTensor(x), ac.DataCopyExtParams(1, 4 * count))
        if count != unordered_count:
            drain()
        ac.data_copy_pad(ac.GlobalTensor(y)[ac.get_block_idx() * pitch :], tile, ac.DataCopyExtParams(1, 4 * count))
        drain()


def test_one_race_among_copies_of_many_lengths_is_found():
    assert not pm.launch(prefixes, X, X.copy(), 300, 0, cores=2).faults
    for pitch, unordered_count in (299, 0), (300, 170):
        with pytest.raises(pm.KernelError, match="race"):
            pm.launch(prefixes, X, X.copy(), pitch, unordered_count, cores=2)


def test_get_value_waits_for_the_one_call_among_many_that_writes_its_element():
    def kernel(x, index):
        source, result = ub(0), ub(1)
        ac.data_copy(source, ac.GlobalTensor(x), SIZE)
        drain()
        for row in range(100):
            ac.muls(result[8 * row :], source[8 * row :], source.get_value(row), 8)
        assert result.get_value(index) == index * (index // 8)

    for index in (8 * 3, 8 * 50 + 7, 8 * 99):
        assert not pm.launch(kernel, X, index).faults
        with pytest.raises(pm.KernelError, match="race"):
            pm.launch(kernel, X, index, auto_sync=False)


@given(st.randoms(), st.booleans())
def test_ranges_with_fewer_edges_overlap_as_before(random, from_few_starts):
    few, many = (np.array([random.randrange(0, 4000, step) for _ in range(200)]) for step in (1000, 1))
    lengths = np.arange(200) * 7 + many % 7
    starts, ends = (few, few + lengths) if from_few_starts else (few - lengths, few)

    def overlaps(starts, ends):
        return np.maximum(starts, starts[:, None]) < np.minimum(ends, ends[:, None])

    wide = with_fewer_edges(starts, ends)
    assert (overlaps(*wide) == overlaps(starts, ends)).all()
    assert len(np.unique(np.concatenate(wide))) < 10


def test_a_long_kernel_is_no_runaway_while_it_gets_further(monkeypatch):
    def walks(x, period, seconds):
        end, position = time.thread_time() + seconds, 0
        while time.thread_time() < end:
            ac.GlobalTensor(x).get_value(position % period)
            position += 1
            ac.sync_all()
            sum(range(20_000))

    monkeypatch.setattr(watchdog, "_SECONDS", 0.2)
    monkeypatch.setattr(watchdog, "_FEWEST_IDLE_SECONDS", 0.2)
    monkeypatch.setattr(watchdog, "_TICK_SECONDS", 0.01)
    x = np.zeros(1 << 20, np.float32)
    pm.launch(walks, x, len(x), 0.4)
    with pytest.raises(pm.KernelError, match="runaway"):
        pm.launch(walks, x, 3, 20, cores=4)
