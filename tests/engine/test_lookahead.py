"""Kernels that read UB stay in lockstep, and cannot tell."""

import math

import numpy as np
import pytest
from checks.support import Event, ramp, scratch, sync
from hypothesis import example, given, settings
from hypothesis import strategies as st

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.engine.record import kernels as execution
from perfmodel.engine.record.stream import Stream

USES = (
    "scale",
    "divide",
    "to_scalar",
    "branch",
    "python_float",
    "count",
    "address",
    "write_back",
    "undefined",
    "raise",
)


def by_rows(x, y, rows, uses):
    tile, result, unwritten = scratch(16, 16, 8)
    for row in range(ac.get_block_idx(), rows, ac.get_block_num()):
        ac.data_copy(tile, ac.GlobalTensor(x)[16 * row :], 16)
        sync(Event.MTE2_V)
        ac.adds(result, tile, 1.0, 16)
        for position, use in enumerate(uses):
            value = result.get_value(position)
            whole = tile.reinterpret_cast(ac.int32).get_value(position) >> 21 & 3
            if use == "scale":
                ac.muls(result, result, value, 16)
            elif use == "divide":
                ac.muls(result, result, 1 / np.sqrt(value * value + 1), 16)
            elif use == "to_scalar":
                result.set_value(position + 1, value + whole)
            elif use == "branch" and value > 3:
                ac.adds(result, result, -2.0, 16)
            elif use == "python_float":
                ac.adds(result, result, math.cos(value), 16)
            elif use == "count":
                ac.adds(result, result, 1.0, 8 + whole)
            elif use == "address":
                result.set_value(0, ac.GlobalTensor(x).get_value(16 * row + whole))
            elif use == "write_back":
                tile.set_value(position + 1, value)
            elif use == "undefined" and value > 4:
                unwritten.get_value(0)
            elif use == "raise" and row == 5:
                result.get_value(16 + whole)
        sync(Event.V_MTE3)
        ac.data_copy(ac.GlobalTensor(y)[16 * row :], result, 16)
        ac.pipe_barrier(ac.PipeID.PIPE_ALL)


def outcome(x, in_place, *args, **options):
    x = x.copy()
    y = x if in_place else np.zeros_like(x)
    try:
        run = pm.launch(by_rows, x, y, *args, **options)
    except (pm.KernelError, pm.InputError) as error:
        return str(error), y.tobytes()
    return run.reported, run.events.to_csv(), y.tobytes()


@settings(max_examples=150)
@example(uses=("scale", "scale"), rows=1, cores=2, in_place=False, data=False, seed=0)
@given(
    uses=st.lists(st.sampled_from(USES), max_size=3).map(tuple),
    rows=st.integers(1, 30),
    cores=st.integers(2, 9),
    in_place=st.booleans(),
    data=st.booleans(),
    seed=st.integers(0, 9),
)
def test_values_times_and_findings_equal_those_of_a_run_on_each_core(uses, rows, cores, in_place, data, seed):
    x = np.random.default_rng(seed).integers(0, 5, (rows, 16)).astype(np.float32)
    together = outcome(x, in_place, rows, uses, cores=cores, data=data)
    assert outcome(x, in_place, rows, uses, cores=cores, data=data, lockstep=False) == together


@pytest.mark.parametrize("data", [True, False])
def test_scaling_rows_by_their_own_values_needs_no_run_on_each_core(data, monkeypatch):
    monkeypatch.delattr(execution, "record_core_by_core")
    x, y = ramp(100, 16), np.zeros((100, 16), np.float32)
    pm.launch(by_rows, x, y, 100, ("scale",), cores=64, data=data)
    assert (y == (x + 1) * (x[:, :1] + 1) * data).all()


def test_nans_that_differ_only_in_their_bits_stay_apart():
    def kernel(x, y):
        (tile,) = scratch(16)
        own = 16 * ac.get_block_idx()
        ac.data_copy(tile, ac.GlobalTensor(x)[own:], 16)
        ac.GlobalTensor(y).set_value(own, tile.get_value(0))

    x, y = -1 - ramp(4, 16, dtype=np.int32), np.zeros((4, 16), np.int32)
    pm.launch(kernel, x.view(np.float32), y.view(np.float32), cores=4)
    assert (y[:, 0] == x[:, 0]).all()


@pytest.mark.parametrize("through_ub", [True, False])
def test_polling_a_flag_that_another_core_stored_ends_lockstep_at_once(through_ub, monkeypatch):
    def kernel(flags):
        (tile,), gm = scratch(8), ac.GlobalTensor(flags)
        if ac.get_block_idx() == 0:
            gm.set_value(0, 1.0)
            ac.data_cache_clean_and_invalid(gm)
        ac.sync_all()
        while ac.get_block_idx():
            ac.data_copy(tile, gm, 8)
            if (tile if through_ub else gm).get_value(0):
                break

    issued, issue = [], Stream.issue
    monkeypatch.setattr(Stream, "issue", lambda *args: issued.append(args[1]) or issue(*args))
    pm.launch(kernel, np.zeros(8, np.float32), cores=4, max_commands=1000)
    assert 0 < len(issued) < 50
