"""What looks suspicious and is not a fault."""

import numpy as np
import pytest
from checks.support import Event, ramp, scratch, sync

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg


@pytest.mark.parametrize("one_buffer", [True, False])
def test_load_runs_past_its_data_into_bytes_that_a_copy_is_filling(one_buffer):
    def kernel(x, y):
        first, second = scratch(32, 16)
        second = first[16:] if one_buffer else second
        ac.data_copy(first, ac.GlobalTensor(x), 16)
        sync(Event.MTE2_V)
        ac.data_copy(second, ac.GlobalTensor(x), 16)
        ac.muls(first, first, 2.0, 16)
        sync(Event.V_MTE3)
        ac.data_copy(ac.GlobalTensor(y), first, 16)

    y = np.zeros(16, np.float32)
    assert not pm.launch(kernel, ramp(16), y).reported
    assert (y == 2 * ramp(16)).all()


def test_load_runs_past_the_last_byte_of_usable_ub():
    def kernel(x):
        _, last = scratch(ac.get_ub_size_in_bytes() // 4 - 8, 8)
        ac.data_copy(last, ac.GlobalTensor(x), 8)
        sync(Event.MTE2_V)
        ac.muls(last, last, 2.0, 8)

    assert not pm.launch(kernel, ramp(8)).reported


@pytest.mark.parametrize("data", [True, False])
def test_undefined_bytes_that_stay_in_ub_or_only_pass_through_a_workspace(data):
    def kernel(x, workspace, y, stored):
        tile, back = scratch(64, 64)
        ac.data_copy(tile, ac.GlobalTensor(x), 8)
        sync(Event.MTE2_V)
        ac.muls(tile, tile, 2.0, 64)
        sync(Event.V_MTE3)
        ac.data_copy(ac.GlobalTensor(workspace), tile, 64)
        sync(Event.MTE3_MTE2)
        ac.data_copy(back, ac.GlobalTensor(workspace), 64)
        sync(Event.MTE2_MTE3)
        ac.data_copy(ac.GlobalTensor(y), back, stored)

    assert not pm.launch(kernel, ramp(8), ramp(64), ramp(16), 8, data=data).reported
    with pytest.raises(pm.KernelError, match="elements 8-15 of 'y'"):
        pm.launch(kernel, ramp(8), ramp(64), ramp(16), 16)


def test_undefined_bytes_that_a_later_store_replaces():
    def kernel(x, y):
        tiles = scratch(8, 8)
        for row, tile in enumerate(tiles):
            ac.data_copy_pad(tile, ac.GlobalTensor(x)[5 * row :], ac.DataCopyExtParams(1, 20))
            sync(Event.MTE2_MTE3)
            ac.data_copy_pad(ac.GlobalTensor(y)[5 * row :], tile, ac.DataCopyExtParams(1, (32, 20)[row]))
            ac.pipe_barrier(ac.PipeID.PIPE_MTE3)

    for data in (True, False):
        assert not pm.launch(kernel, ramp(10), ramp(10), data=data).reported


def test_accesses_in_one_function_that_registers_keep_in_order():
    @ac.vector_function
    def rework(values):
        a, b, mask = reg.RegTensor(ac.float32), reg.RegTensor(ac.float32), reg.create_mask(ac.float32)
        reg.load_align(a, values)
        reg.adds(b, a, 1.0, mask)
        reg.store_align(values, b, mask)
        reg.store_align(values + 32, b, mask)

    def kernel(x):
        (values,) = scratch(96)
        ac.data_copy(values, ac.GlobalTensor(x), 96)
        sync(Event.MTE2_V)
        rework(values)

    assert not pm.launch(kernel, ramp(96)).reported


def test_the_flush_of_an_unaligned_store_counts_as_a_store_of_its_register():
    @ac.vector_function
    def patch(values):
        a, carry, cursor = reg.RegTensor(ac.float32), reg.UnalignReg(), reg.Cursor(values + 1)
        reg.duplicate(a, 1.0)
        reg.store_align(values, a, reg.create_mask(ac.float32))
        reg.store_unalign(cursor, a, carry, 2)
        reg.store_unalign_post(cursor, carry)

    assert not pm.launch(lambda x: patch(*scratch(64)), ramp(8)).reported


def test_interleaved_strided_copies_share_no_byte():
    def kernel(x):
        (tile,) = scratch(64)
        for half in range(2):
            ac.data_copy(tile[8 * half :], ac.GlobalTensor(x), ac.DataCopyParams(4, 1, 0, 1))

    assert not pm.launch(kernel, ramp(32)).reported


def test_cores_share_an_input_and_update_their_own_part_in_place():
    def kernel(shared_input, x):
        own = ac.GlobalTensor(x + 8 * ac.get_block_idx(), 8)
        a, b = scratch(8, 8)
        ac.data_copy(a, ac.GlobalTensor(shared_input), 8)
        ac.data_copy(b, own, 8)
        sync(Event.MTE2_V)
        ac.add(b, a, b, 8)
        sync(Event.V_MTE3)
        ac.data_copy(own, b, 8)

    x = ramp(6, 8)
    assert not pm.launch(kernel, ramp(8), x, cores=6).reported
    assert (x == ramp(6, 8) + ramp(8)).all()


@pytest.mark.parametrize("fenced", [True, False])
def test_a_store_that_follows_another_through_a_load(fenced):
    @ac.vector_function
    def twice(values):
        a, b, c = (reg.RegTensor(ac.float32) for _ in range(3))
        mask, reloaded = reg.create_mask(ac.float32), b if fenced else a
        reg.duplicate(a, 1.0)
        reg.store_align(values, a, mask)
        if fenced:
            reg.local_mem_bar(reg.MemType.VEC_STORE, reg.MemType.VEC_LOAD)
        reg.load_align(reloaded, values)
        reg.adds(c, reloaded, 1.0, mask)
        reg.store_align(values, c, mask)

    assert not pm.launch(lambda: twice(*scratch(64))).reported
