"""The cache model against a line-by-line cache, and against cases worked by hand."""

from collections import OrderedDict
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfmodel.engine.timing.delays import rival_stores
from perfmodel.engine.timing.l2 import traffic_of
from perfmodel.engine.timing.l2_contents import contents_after
from perfmodel.model.device import load_device
from perfmodel.model.dtypes import as_dtype
from perfmodel.model.gm_accesses import GmAccesses
from perfmodel.model.pipes import MTE2, MTE3
from perfmodel.model.program import Copy, GlobalArray, Program, SyncAll

LINE, LINES = 128, 100
MEMORY = replace(load_device().memory, l2_bytes=LINES * LINE, l2_usable=1.0, early_write_share=0, partial_store_bytes=0)
SYNC = (SyncAll(-1, "", "sync_all"), None)


def copy(pipe, offset, size=LINE, bursts=1, pitch=0, bypass=False):
    return Copy(pipe, "", "data_copy", pipe == MTE3, 0, 0, bursts, size, pitch or size, size, None, bypass), offset


def sweep(pipe, first, count, **options):
    return [copy(pipe, line * LINE, **options) for line in range(first, first + count)]


def accesses_of(*cores):
    programs = [
        Program(
            [core],
            [c for c, _ in steps],
            np.array([[at for _, at in steps if at is not None]], np.int64),
            load_device().pipes,
        )
        for core, steps in enumerate(cores)
    ]
    return GmAccesses.of(programs, [GlobalArray("x", as_dtype("u8"), (1 << 30,), 1 << 30)])


def traffic(*cores, start="empty"):
    """Lines read from HBM, written to HBM, and moved through L2."""
    l2, fetched, written = traffic_of(accesses_of(*cores), MEMORY, start)
    return pytest.approx([total.sum() / LINE for total in (fetched, written, l2)])


def traffic_of_last(*launches, start="empty"):
    contents = None
    for steps in launches[:-1]:
        contents = contents_after(accesses_of(steps), MEMORY, contents)
    l2, fetched, written = traffic_of(accesses_of(launches[-1]), MEMORY, start, contents)
    return pytest.approx([total.sum() / LINE for total in (fetched, written, l2)])


def line_by_line(steps):
    cache, read, written, moved = OrderedDict(), 0, 0, 0
    for command, offset in steps:
        for burst in range(command.bursts):
            start = offset + burst * command.gm_pitch
            for line in range(start // LINE, (start + command.burst_bytes - 1) // LINE + 1):
                read += line not in cache and command.pipe == MTE2
                cache[line] = cache.pop(line, False) or command.pipe == MTE3
                written += cache.popitem(last=False)[1] if len(cache) > LINES else 0
                moved += 1
    return [read, written, moved]


pipes = st.sampled_from([MTE2, MTE3])


@given(st.lists(st.builds(copy, pipes, st.integers(0, 9000), st.integers(1, 500), st.integers(1, 4), st.just(700))))
def test_any_copies_that_fit_match_a_real_cache(steps):
    assert traffic(steps) == line_by_line(steps)


@given(st.lists(st.tuples(pipes, st.integers(1, 250), st.integers(1, 3)), min_size=1, max_size=4))
def test_passes_over_tensors_of_any_size_match_a_real_cache(tensors):
    steps = [s for i, (pipe, lines, passes) in enumerate(tensors) for s in sweep(pipe, 1000 * i, lines) * passes]
    assert traffic(steps) == line_by_line(steps)


def test_separate_bursts_each_move_a_line_but_fetch_it_once():
    assert traffic([copy(MTE2, 0, size=4, bursts=64, pitch=8)]) == [4, 0, 64]
    assert traffic([copy(MTE2, 0, size=4, bursts=64, pitch=4)]) == [2, 0, 2]


def test_a_line_in_constant_use_stays_while_others_stream_past():
    steps = [step for line in range(1, 500) for step in (copy(MTE2, 0), copy(MTE2, line * LINE))]
    assert traffic(steps) == line_by_line(steps)


def test_cores_share_what_any_of_them_has_fetched():
    whole = sweep(MTE2, 0, 80)
    assert traffic(whole * 2, whole * 2, whole * 2) == [80, 0, 480]
    assert traffic(whole, whole[40:] + whole[:40]) == [80, 0, 160]


def test_cores_that_are_too_far_apart_share_nothing():
    whole = sweep(MTE2, 0, 400)
    assert traffic(whole, whole[200:] + whole[:200]) == [800, 0, 800]


def test_a_core_finds_what_another_stored_before_sync_all():
    assert traffic([*sweep(MTE3, 0, 50), SYNC], [SYNC, *sweep(MTE2, 0, 50)]) == [0, 0, 100]


def test_bypass_goes_to_hbm_every_time_and_evicts_nothing():
    kept = sweep(MTE2, 1000, 90)
    assert traffic(kept + sweep(MTE2, 0, 60, bypass=True) * 2 + kept) == [210, 0, 300]
    assert traffic(sweep(MTE3, 0, 10, bypass=True)) == [0, 10, 10]


@pytest.mark.parametrize(("start", "read", "written"), [("empty", 30, 0), ("inputs", 0, 0), ("streaming", 30, 20)])
def test_starting_states(start, read, written):
    assert traffic(sweep(MTE2, 0, 30) + sweep(MTE3, 500, 20) * 2, start=start) == [read, written, 70]


def test_only_a_cacheful_of_inputs_can_be_resident():
    assert traffic(sweep(MTE2, 0, 250), start="inputs") == [150, 0, 250]


def last_line_by_line(launches):
    before, after = (line_by_line([step for steps in some for step in steps]) for some in (launches[:-1], launches))
    return np.subtract(after, before).tolist()


small_copies = st.builds(copy, pipes, st.integers(0, 9000), st.integers(1, 500), st.integers(1, 4), st.just(700))


@given(st.lists(st.lists(small_copies, max_size=8), min_size=2, max_size=4))
def test_launches_that_fit_together_match_a_real_cache(launches):
    assert traffic_of_last(*launches) == last_line_by_line(launches)


@given(st.lists(st.tuples(pipes, st.integers(1, 250), st.integers(1, 3)), min_size=2, max_size=4))
def test_launches_over_tensors_of_any_size_match_a_real_cache(tensors):
    launches = [sweep(pipe, 1000 * i, lines) for i, (pipe, lines, times) in enumerate(tensors) for _ in range(times)]
    assert traffic_of_last(*launches) == last_line_by_line(launches)


def test_a_launch_pays_for_the_dirty_lines_that_it_evicts():
    assert traffic_of_last(sweep(MTE3, 0, 60), sweep(MTE2, 500, 70)) == [70, 30, 70]
    assert traffic_of_last(sweep(MTE2, 0, 60), sweep(MTE2, 500, 70)) == [70, 0, 70]


def test_a_small_launch_on_other_tensors_changes_nothing_while_streaming():
    second = sweep(MTE2, 0, 30) + sweep(MTE3, 500, 20)
    assert traffic_of_last(sweep(MTE3, 900, 10), second, start="streaming") == [30, 20, 50]


@given(st.integers(0, 300), st.integers(LINE, 700), st.integers(1, 300))
def test_a_store_that_misses_has_hbm_complete_the_lines_that_it_covers_in_part(offset, size, gap):
    memory, pitch = replace(MEMORY, l2_bytes=1 << 30, partial_store_bytes=LINE), size + gap
    store = accesses_of([copy(MTE3, offset, size, LINE, pitch)])
    edges = [offset + burst * pitch + side for burst in range(LINE) for side in (0, size)]
    assert traffic_of(store, memory, "empty").fetched.sum() == pytest.approx(
        sum(e % LINE > 0 for e in edges) * LINE / 2
    )
    assert traffic_of(store, memory, "inputs").fetched.sum() == 0


@pytest.mark.parametrize(("lines", "written"), [(20, 0), (75, 10), (400, 315)])
def test_some_stores_reach_hbm_before_the_cache_is_full(lines, written):
    stores = accesses_of(sweep(MTE3, 0, lines))
    assert traffic_of(stores, replace(MEMORY, early_write_share=0.2), "empty").written.sum() == pytest.approx(
        written * LINE
    )


def test_short_stores_of_different_cores_to_one_line_are_rivals():
    cores = [[copy(MTE3, 32 * core, 32), copy(MTE3, 4096 + LINE * core, 32), copy(MTE2, 0, 32)] for core in range(6)]
    assert rival_stores(accesses_of(*cores), LINE).reshape(6, 3).tolist() == [[3, 0, 0]] * 4 + [[1, 0, 0]] * 2
