"""One trip of a long loop may stand for many. The result must be that of running every trip."""

import itertools
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from registers.harness import launch, loaded

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel.engine.record.per_trip import Horizon, value_and_stride
from perfmodel.engine.timing.vector_unit import time_function
from perfmodel.model.vector.ir import Loop

TRIPS, F32 = 40, ac.float32
X = np.arange(64 * (TRIPS + 1), dtype=np.float32)
ROWS, INDEX = X[: 64 * TRIPS].reshape(TRIPS, 64), np.arange(TRIPS)[:, None]


def every_trip(trips, **form):
    """Nothing is skipped in a loop that another iterator wraps."""
    return itertools.chain(reg.loop(trips, **form))


def add(dst, src, amount):
    every = reg.create_mask(F32)
    reg.adds(data := loaded(src), data, amount, every)
    reg.store_align(dst, data, every)


def with_tail(loop, dst, src, **form):
    remaining = reg.Counter(64 * TRIPS - 5)
    for trip in loop(TRIPS, **form):
        mask = reg.update_mask(F32, remaining)
        reg.exp(data := loaded(src + 64 * trip), data, mask)
        reg.store_align(dst + 64 * trip, loaded(src + 64 * trip), mask)


def unrolled(loop, dst, src):
    with_tail(loop, dst, src, unroll=3)


def by_cursors(loop, dst, src):
    source, target, data, every = reg.Cursor(src), reg.Cursor(dst), reg.RegTensor(F32), reg.create_mask(F32)
    for _ in loop(TRIPS):
        reg.load_align(data, source, step=64)
        reg.store_align(target, data, every, step=64)


def unaligned(loop, dst, src):
    source, target, data, loads, stores = (
        reg.Cursor(src + 3),
        reg.Cursor(dst + 1),
        reg.RegTensor(F32),
        reg.UnalignReg(),
        reg.UnalignReg(),
    )
    reg.load_unalign_pre(loads, source)
    for _ in loop(TRIPS - 1):
        reg.load_unalign(data, loads, source, 64)
        reg.store_unalign(target, data, stores, 64)
    reg.store_unalign_post(target, stores)


def backwards(loop, dst, src):
    for trip in loop(TRIPS):
        add(dst + 64 * trip, src + 64 * (TRIPS - 1 - trip), 0)


def one_trip_differs(loop, dst, src):
    for trip in loop(TRIPS):
        add(dst + 64 * trip, src + 64 * trip, 7 if trip == 23 else 1)


def running_total(loop, dst, src):
    total, every = loaded(src), reg.create_mask(F32)
    for trip in loop(TRIPS):
        reg.add(total, total, loaded(src + 64 * trip), every)
        reg.store_align(dst + 64 * trip, total, every)


def rows_and_columns(loop, dst, src):
    for row in loop(TRIPS // 2):
        for part in loop(2):
            add(dst + 128 * row + 64 * part, src + 128 * row + 64 * (1 - part), 0)


def leaves_early(loop, dst, src):
    for trip in loop(TRIPS):
        if trip > 29:
            break
        add(dst + 64 * trip, src + 64 * trip, 1)


def counts_in_python(loop, dst, src):
    done = 0
    for trip in loop(TRIPS):
        add(dst + 64 * trip, src + 64 * trip, 7 if done == 46 else 1)
        done += 2


def counts_in_a_list(loop, dst, src):
    done = []
    for trip in loop(TRIPS):
        add(dst + 64 * trip, src + 64 * trip, 7 if len(done) == 23 else 1)
        done.append(None)


def reads_a_table(loop, dst, src):
    amounts = [1] * 23 + [7] + [1] * TRIPS
    for trip in loop(TRIPS):
        add(dst + 64 * trip, src + 64 * trip, amounts[trip])


def zips_a_table(loop, dst, src):
    for trip, amount in zip(loop(TRIPS), [1] * 23 + [7] + [1] * TRIPS, strict=False):
        add(dst + 64 * trip, src + 64 * trip, amount)


def reads_the_counter(loop, dst, src):
    remaining = reg.Counter(64 * TRIPS)
    for trip in loop(TRIPS):
        add(dst + 64 * trip, src + 64 * trip, 7 if remaining.value == 64 * (TRIPS - 23) else 1)
        reg.update_mask(F32, remaining)


def lags_behind(loop, dst, src):
    last = before_last = 0
    for trip in loop(TRIPS):
        add(dst + 64 * trip, src + 64 * before_last, 0)
        last, before_last = trip, last


def swaps_registers(loop, dst, src):
    one, other, every = loaded(src), loaded(src + 64), reg.create_mask(F32)
    for trip in loop(TRIPS):
        reg.store_align(dst + 64 * trip, one, every)
        one, other = other, one


def uses_the_index(loop, dst, src):
    for trip in loop(TRIPS):
        reg.duplicate(index := reg.RegTensor(ac.int32), 3 * trip)
        reg.store_align(dst + 64 * trip, index.view(F32), reg.create_mask(F32))


def padded(values, before=0):
    values = np.ravel(values)
    return np.pad(values, (before, len(X) - before - len(values)))


WITH_ONE_SEVEN = ROWS + 1 + 6 * (INDEX == 23)
SKIPPED = {
    with_tail: padded(X[: 64 * TRIPS - 5]),
    unrolled: padded(X[: 64 * TRIPS - 5]),
    by_cursors: padded(ROWS),
    unaligned: padded(X[3 : 64 * TRIPS - 61], 1),
    backwards: padded(ROWS[::-1]),
    one_trip_differs: padded(WITH_ONE_SEVEN),
    reads_the_counter: padded(WITH_ONE_SEVEN),
    running_total: padded(ROWS[0] + ROWS.cumsum(axis=0)),
    rows_and_columns: padded(ROWS.reshape(-1, 2, 64)[:, ::-1]),
    leaves_early: padded(ROWS[:30] + 1),
    uses_the_index: padded((3 * INDEX + np.zeros(64, int)).astype(np.int32).view(np.float32)),
}
RUN_IN_FULL = {
    **dict.fromkeys((counts_in_python, counts_in_a_list, reads_a_table, zips_a_table), padded(WITH_ONE_SEVEN)),
    lags_behind: padded(ROWS[np.maximum(INDEX - 2, 0)]),
    swaps_registers: padded(ROWS[INDEX % 2]),
}


def traced(function, loop, result, data=True):
    run = launch(lambda dst, src: function(loop, dst, src), [result, X], outputs=[0], data=data)
    return run, next(command.binding for command in run.programs[0].commands if hasattr(command, "binding"))


@pytest.mark.parametrize("function", [*SKIPPED, *RUN_IN_FULL])
def test_a_long_loop_has_the_values_time_and_footprint_of_all_its_trips(function):
    run, binding = traced(function, reg.loop, result := np.zeros_like(X))
    np.testing.assert_array_equal(result, (SKIPPED | RUN_IN_FULL)[function])
    in_full, expected = traced(function, every_trip, result, data=False)
    assert (run.task_us, binding.reads, binding.writes) == (in_full.task_us, expected.reads, expected.writes)
    assert [step.values for step in binding.trace.steps] == [step.values for step in expected.trace.steps]
    folded, listed = (next(node for node in each.trace.body if isinstance(node, Loop)) for each in (binding, expected))
    for count in (1, 2, 17):
        first_trips = ([loop._replace(trips=loop.trips[:count])] for loop in (folded, listed))
        assert len({time_function(body, binding.addresses, run.device.vector) for body in first_trips}) == 1
    assert binding.trace.accesses == expected.trace.accesses
    assert (2 * len(binding.trace.outline.steps) < len(expected.trace.outline.steps)) == (function in SKIPPED)


def shifted_in_place(distance, barrier=False):
    def body(data):
        for trip in reg.loop(TRIPS - distance):
            if barrier:
                reg.local_mem_bar(reg.MemType.VEC_STORE, reg.MemType.VEC_LOAD)
            every, result = reg.create_mask(F32), reg.RegTensor(F32)
            reg.adds(result, loaded(data + 64 * trip), 1, every)
            reg.store_align(data + 64 * (trip + distance), result, every)

    return launch(body, [X.copy()], outputs=[0])


def test_a_race_between_two_skipped_trips_is_found():
    with pytest.raises(pm.KernelError, match=r"a load of .* can overtake an earlier store"):
        shifted_in_place(13)
    assert not shifted_in_place(13, barrier=True).faults
    assert not shifted_in_place(0).faults


def test_a_fault_in_a_late_trip_is_found():
    def body(dst, src, trips):
        for trip in reg.loop(trips):
            add(dst + 64 * trip, src, 1)

    with pytest.raises(pm.KernelError, match=r"out_of_bounds.*256 B past"):
        launch(lambda dst, src: body(dst, src, TRIPS + 2), [X.copy(), X])
    assert not launch(lambda dst, src: body(dst, src, TRIPS + 1), [X.copy(), X]).faults


def test_changes_outside_the_function_are_made_in_every_trip():
    seen = []

    def note(trip):
        seen.append(trip)

    def body(dst, src):
        for trip in reg.loop(TRIPS):
            add(dst + 64 * trip, src, 1)
            note(trip)

    launch(body, [X.copy(), X])
    assert seen == list(range(TRIPS))


ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, min, max]
COMPARISONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt]
SMALL = st.integers(-70, 70)


@pytest.mark.parametrize("operation", ARITHMETIC + COMPARISONS)
@given(SMALL, SMALL, SMALL.filter(bool), st.booleans(), st.booleans())
def test_a_forecast_holds_in_every_trip_up_to_its_horizon(operation, start, stride, other, varies, is_swapped):
    def result(trip):
        operands = start + stride * trip, other + (trip * other if varies else 0)
        return operation(*(operands[::-1] if is_swapped and start else operands))

    horizon = Horizon(100)
    value, growth = value_and_stride(result(horizon.number(0, 1)), horizon)
    assert [result(trip) for trip in range(horizon.trips)] == [value + growth * trip for trip in range(horizon.trips)]
