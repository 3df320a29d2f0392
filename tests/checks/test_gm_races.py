"""Races in GM: beside atomics, behind exceptions, and those that cannot change the result."""

from itertools import combinations

import numpy as np
import pytest
from checks.support import marks, ramp, scratch
from hypothesis import given
from hypothesis import strategies as st

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.model import intervals

G = ac.GlobalTensor


def drain():
    ac.pipe_barrier(ac.PipeID.PIPE_ALL)


def reported(kernel, *args, **options):
    try:
        return pm.launch(kernel, *args, **options).reported
    except pm.KernelError as error:
        return error.findings


def summary(findings):
    return {(finding.kind, finding.severity) for finding in findings}


def plays(y, steps):
    """Each step is a core, a phase, what it does and a block. Every store has values of its own."""
    (tile,) = scratch(8, dtype=ac.int32)
    for phase in range(2):
        for number, (core, when, action, block) in enumerate(steps):
            if (core, when) == (ac.get_block_idx(), phase):
                ac.duplicate(tile, 1000 * (number + 1), 8)
                drain()
                if action in ("add", "max"):
                    (ac.set_atomic_add if action == "add" else ac.set_atomic_max)(ac.int32)
                ac.data_copy(*((tile, G(y)[8 * block]) if action == "load" else (G(y)[8 * block], tile)), 8)
                ac.set_atomic_none()
                drain()
        ac.sync_all()


STEP = st.tuples(
    st.integers(0, 2), st.integers(0, 1), st.sampled_from(["load", "store", "add", "max"]), st.integers(0, 1)
)


@given(st.lists(STEP, max_size=7).map(tuple), st.booleans())
def test_two_cores_race_unless_they_only_load_or_combine_in_one_way(steps, data):
    races = any(
        a[0] != b[0] and (a[1], a[3]) == (b[1], b[3]) and (a[2] != b[2] or a[2] == "store")
        for a, b in combinations(steps, 2)
    )
    found = summary(reported(plays, np.zeros(16, np.int32), steps, cores=3, data=data))
    assert (("race", "fault") in found) == races


def overlapping_tiles(x, y, reads_a_value, offset):
    (tile,), first = scratch(16), 8 * ac.get_block_idx()
    ac.data_copy(tile, G(x)[first + offset * ac.get_block_idx()], 16)
    if reads_a_value and tile.get_value(0) < 0:
        return
    drain()
    ac.data_copy(G(y)[first], tile, 16)


@pytest.mark.parametrize("reads_a_value", [False, True])
@pytest.mark.parametrize("lockstep", [False, True])
def test_equal_stores_from_several_cores_are_a_warning(reads_a_value, lockstep):
    def outcome(offset):
        return summary(
            reported(overlapping_tiles, ramp(64), ramp(40), reads_a_value, offset, cores=4, lockstep=lockstep)
        )

    assert (outcome(0), outcome(1)) == ({("race", "warning")}, {("race", "fault")})


def test_a_store_of_what_was_there_already_does_not_hide_a_different_one():
    def kernel(y):
        (tile,) = scratch(8)
        ac.duplicate(tile, float(ac.get_block_idx()), 8)
        drain()
        ac.data_copy(G(y), tile, 8)

    assert summary(reported(kernel, np.zeros(8, np.float32), cores=2)) == {("race", "fault")}


def test_cores_may_all_clear_a_workspace_and_read_it_back():
    def kernel(workspace, clears):
        (tile,) = scratch(8)
        if clears or ac.get_block_idx() == 0:
            ac.fill(G(workspace), 8, 0.0)
        drain()
        ac.data_copy(tile, G(workspace), 8)

    assert summary(reported(kernel, ramp(8), True, cores=3)) == {("race", "warning")}
    assert summary(reported(kernel, ramp(8), False, cores=3)) == {("race", "fault")}


def sums(x, y, rows, ordered):
    (tile,) = scratch(64 * rows)
    ac.data_copy(tile, G(x)[64 * rows * ac.get_block_idx()], 64 * rows)
    drain()
    ac.set_atomic_add(ac.float32)
    for row in range(rows):
        ac.data_copy(G(y), tile[64 * row], 64)
        if ordered:
            ac.pipe_barrier(ac.PipeID.PIPE_MTE3)
    ac.set_atomic_none()


@pytest.mark.parametrize(
    ("cores", "rows", "ordered", "whole", "varies"),
    [
        (1, 4, False, False, True),
        (1, 4, True, False, False),
        (4, 1, True, False, True),
        (4, 1, True, True, False),
        (2, 1, True, False, False),
    ],
)
def test_a_float_sum_is_a_warning_where_its_order_can_show(cores, rows, ordered, whole, varies):
    x = np.random.default_rng(0).uniform(-9, 9, 256).astype(np.float32)
    found = reported(sums, x.round() if whole else x, np.zeros(64, np.float32), rows, ordered, cores=cores)
    assert summary(found) == ({("atomic_order", "warning")} if varies else set())


@pytest.mark.parametrize("stumbles", ["divides", "indexes"])
def test_a_race_shows_behind_the_error_that_it_causes(stumbles):
    def kernel(counts, x, repaired):
        (tile,) = scratch(8, dtype=ac.int32)
        if ac.get_block_idx() == 1:
            ac.duplicate(tile, 4, 8)
            drain()
            ac.data_copy(G(counts), tile, 8)  # at: store
        if repaired:
            ac.sync_all()
        if ac.get_block_idx() == 0:
            count = G(counts).get_value(0)  # at: read
            G(x).get_value(8 // count if stumbles == "divides" else count - 1)

    assert reported(kernel, np.zeros(8, np.int32), ramp(8), True, cores=2) == []
    race, error = reported(kernel, np.zeros(8, np.int32), ramp(8), False, cores=2)
    assert (race.kind, marks(race)) == ("race", {"store", "read"})
    assert error.kind == ("exception" if stumbles == "divides" else "out_of_bounds")


def test_an_exception_without_a_race_stays_itself():
    with pytest.raises(ZeroDivisionError):
        pm.launch(lambda: 1 // ac.get_block_idx(), cores=2)


def by_columns(x, y, clash):
    (tile,), core = scratch(400), ac.get_block_idx()
    for column in (3 * core, 3 * core + 1, 3 * core + 2 + clash):
        ac.data_copy_pad(tile, G(x)[column:], ac.DataCopyExtParams(50, 4, 48, 0))
        drain()
        ac.adds(tile, tile, float(core), 400)
        drain()
        ac.data_copy_pad(G(y)[column:], tile, ac.DataCopyExtParams(50, 4, 0, 48))
        if not clash:
            drain()


@pytest.mark.parametrize("clash", [0, 1])
def test_checks_and_times_do_not_depend_on_how_many_bursts_are_handled_at_once(clash, monkeypatch):
    def outcome():
        try:
            run = pm.launch(by_columns, ramp(50, 13), ramp(50, 13), clash, cores=4)
        except pm.KernelError as error:
            run = error.run
        return sorted((f.kind, f.locations, f.cores, f.count) for f in run.reported), pytest.approx(run.task_us)

    at_once = outcome()
    monkeypatch.setattr(intervals, "_RANGES_AT_ONCE", 7)
    assert outcome() == at_once and bool(at_once[0]) == bool(clash)


ROW = st.tuples(st.integers(0, 99), st.integers(0, 20), st.integers(0, 9), st.integers(1, 12))


@given(st.lists(ROW, max_size=5), st.integers(1, 8), st.integers(1, 9))
def test_windows_hold_every_byte_of_every_row_once(rows, unit, most):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(intervals, "_RANGES_AT_ONCE", most)
        windows = list(intervals.Strided(*np.array(rows, np.int64).reshape(-1, 4).T).joined().windows(unit))
    found = [(row, byte) for window in windows for row, *span in zip(*window, strict=True) for byte in range(*span)]
    assert sorted(found) == sorted(
        {
            (n, start + i * pitch + b)
            for n, (start, pitch, count, size) in enumerate(rows)
            for i in range(count)
            for b in range(size)
        }
    )
