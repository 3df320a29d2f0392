"""Registers that carry a result from one call to a later one, or to scalar code."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tensor_calls.harness import ALL, on_ub, refused
from tensor_calls.layouts import seeded

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

STRIDES = ac.BinaryRepeatParams()


@ac.vector_function
def append_positive(dst, src):
    data, mask, carry = reg.RegTensor(ac.float32), reg.MaskReg(), reg.UnalignReg()
    reg.load_align(data, src)
    reg.compares(mask, data, 0.0, reg.create_mask(ac.float32), ac.CMPMODE.GT)
    reg.squeeze(data, data, mask, reg.GatherMaskMode.STORE_REG)
    reg.store_unalign(dst, data, carry)
    reg.store_unalign_post(dst, carry)


@pytest.mark.parametrize("auto_sync", [True, False])
def test_each_core_stores_as_many_elements_as_it_kept(auto_sync):
    def kernel(x, y):
        src, dst = (ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, at, 128) for at in (0, 512))
        row = 128 * ac.get_block_idx()
        ac.data_copy(src, ac.GlobalTensor(x)[row:], 128)
        ac.pipe_barrier(ALL)
        ac.clear_spr()
        append_positive(dst, src)
        append_positive(dst, src[64:])
        ac.data_copy_pad(ac.GlobalTensor(y)[row:], dst, ac.DataCopyExtParams(1, ac.get_spr()))

    x, y = seeded().normal(size=(6, 128)).astype(np.float32), np.zeros((6, 128), np.float32)
    pm.launch(kernel, x, y, cores=6, auto_sync=auto_sync)
    for row, result in zip(x, y, strict=True):
        np.testing.assert_array_equal(result, np.pad(row[row > 0], (0, (row <= 0).sum())))


def test_a_squeezed_store_needs_a_cleared_count():
    refused("out_of_bounds", "clear_spr", append_positive_from_here, np.zeros(64, np.float32), np.ones(64, np.float32))


def append_positive_from_here(dst, src):
    append_positive(dst, src)


def test_a_count_of_undefined_lanes_is_undefined():
    def body(dst):
        ac.clear_spr()
        append_positive(dst, ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, 1024, 64))
        ac.get_spr()

    refused("undefined_output", "reads", body, np.zeros(64, np.float32))


@pytest.mark.parametrize("read", [ac.get_spr, ac.get_mrg_sort_result, ac.get_acc_val])
def test_a_register_must_be_set_before_it_is_read(read):
    refused("undefined_output", "has not set; first call", lambda _: read(), np.zeros(8, np.float32))


@pytest.mark.parametrize("count", [5, 200, 900])
def test_the_latest_sum_outlives_its_tensor(count):
    def body(x, result, scratch):
        ac.reduce_sum(result, x, scratch, count)
        ac.duplicate(result, 0.0, 8)
        result.set_value(1, ac.get_acc_val(ac.float32))

    result = np.ones(8, np.float32)
    on_ub(body, np.arange(900, dtype=np.float32), result, np.zeros(64, np.float32))
    assert result[:2].tolist() == [0, sum(range(count))]


@settings(max_examples=25)
@given(st.lists(st.integers(1, 70), min_size=2, max_size=4), st.integers(0, 99))
def test_a_merge_that_stops_when_a_list_is_used_up(lengths, seed):
    rng = np.random.default_rng(seed)
    lists = [np.sort(rng.integers(0, 50, length).astype(np.float32))[::-1] for length in lengths]
    owners, scores = np.repeat(range(len(lists)), lengths), np.concatenate(lists)
    order = np.argsort(-scores, kind="stable")
    count = 1 + min(np.flatnonzero(owners[order] == number)[-1] for number in range(len(lists)))
    dst, taken = np.full((count + 3, 2), -1, np.float32), np.zeros(8, np.int32)

    def body(dst, taken, *sources):
        counts = [0] * 4
        ac.mrg_sort(dst, ac.MrgSortSrcList(*sources), lengths, counts, (1 << len(lists)) - 1, 1, True)
        for number, records in enumerate(counts):
            taken.set_value(number, records)

    on_ub(body, dst, taken, *(np.column_stack([each, each * 0 + number]) for number, each in enumerate(lists)))
    np.testing.assert_array_equal(dst[:count], np.column_stack([scores, owners])[order[:count]])
    assert (dst[count:] == -1).all()
    np.testing.assert_array_equal(taken[:4], np.bincount(owners[order[:count]], minlength=4))


def test_a_suspended_merge_must_fit_its_tensor():
    def body(dst, *lists):
        ac.mrg_sort(dst, ac.MrgSortSrcList(*lists), ac.MrgSort4Info([8, 8], True, 0b11, 1))

    records = np.repeat(np.arange(8, 0, -1, dtype=np.float32), 2)
    on_ub(body, np.zeros(16, np.float32), records + 9, records)
    refused("out_of_bounds", "past the end", body, np.zeros(16, np.float32), records, records.copy())


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_compare_and_select_through_the_register(dtype):
    lanes = 256 // np.dtype(dtype).itemsize
    a, b = seeded().normal(size=(2, 2, lanes)).astype(dtype)
    dst, bits = np.zeros_like(a), np.full(32, 7, np.uint8)

    def body(dst, bits, a, b):
        ac.compare(a, b, ac.CMPMODE.LT, lanes - 3, STRIDES)
        ac.get_cmp_mask(bits)
        ac.select(dst, a, b, 2, STRIDES, ac.SelMode.VSEL_CMPMASK_SPR)

    on_ub(body, dst, bits, a, b)
    chosen = (a[0] < b[0]) & (np.arange(lanes) < lanes - 3)
    np.testing.assert_array_equal(dst, np.where(chosen, a, b))
    assert bits.tolist() == [*np.packbits(np.pad(chosen, (0, 128 - lanes)), bitorder="little"), *[7] * 16]


@pytest.mark.parametrize("holds_scalar", [True, False])
def test_the_register_can_hold_a_scalar_or_the_address_of_the_bits(holds_scalar):
    a, b = seeded().normal(size=(2, 128)).astype(np.float32)
    dst, bits = np.zeros_like(a), seeded().integers(0, 256, 16, np.uint8)

    def body(dst, bits, a, b, address):
        address.set_value(0, bits.address)
        ac.set_cmp_mask(b if holds_scalar else address)
        if holds_scalar:
            ac.select(dst, bits, a, 2, STRIDES)
        else:
            ac.select(dst, a, b, 2, STRIDES, ac.SelMode.VSEL_TENSOR_TENSOR_MODE)

    on_ub(body, dst, bits, a, b, np.zeros(4, np.uint64))
    np.testing.assert_array_equal(dst, np.where(np.unpackbits(bits, bitorder="little"), a, b[0] if holds_scalar else b))


def test_the_cycle_counter_says_that_it_stands_still():
    result = np.ones(4, np.int64)
    run = on_ub(lambda tensor: tensor.set_value(0, ac.get_system_cycle()), result)
    assert result[0] == 0
    assert any("always gives 0" in finding.message for finding in run.findings)
