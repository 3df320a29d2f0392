"""Masks that depend on the tensors' values: the bounds of stores under them, and their undefined bits in memory."""

import numpy as np
import pytest
from tensor_calls.harness import on_ub

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

ALL, GT = ac.PipeID.PIPE_ALL, ac.CMPMODE.GT
STORES = {
    "plain": (lambda dst, data, mask: reg.store_align(dst, data, mask), 16),
    "packed": (lambda dst, data, mask: reg.store_align(dst, data, mask, dist=reg.StoreDist.DIST_PACK_B32), 32),
    "blocks": (lambda dst, data, mask: reg.store_blocks(dst, data, 2, mask), 8),
}
"""Each with the number of leading lanes that fit 64 bytes."""


def store_positive_lanes(store, values):
    @ac.vector_function
    def body(dst, src):
        data, positive, mask = reg.RegTensor(ac.int32), reg.MaskReg(), reg.MaskReg()
        reg.load_align(data, src)
        reg.compares(positive, data, 0, reg.create_mask(ac.int32), GT)
        mask.assign(positive)
        store(dst, data, mask)

    def kernel(x, y):
        memory = ac.LocalMemAllocator()
        dst, src = memory.alloc(ac.int32, 16), memory.alloc(ac.int32, 64)
        ac.duplicate(dst, 0, 16)
        ac.data_copy(src, ac.GlobalTensor(x), 64)
        ac.pipe_barrier(ALL)
        body(dst, src)
        ac.pipe_barrier(ALL)
        ac.data_copy(ac.GlobalTensor(y), dst, 16)

    pm.launch(kernel, values.astype(np.int32), y := np.zeros(16, np.int32))
    return y


@pytest.mark.parametrize(("store", "fitting"), STORES.values(), ids=STORES)
def test_only_the_lanes_that_the_data_selects_must_fit(store, fitting):
    assert np.count_nonzero(store_positive_lanes(store, np.arange(64) < fitting).view(np.int16)) == fitting
    with pytest.raises(pm.KernelError, match=r"out_of_bounds.*past the end of its tensor"):
        store_positive_lanes(store, np.arange(64) == fitting)


def test_other_stores_of_the_function_are_still_checked():
    def store(dst, data, mask):
        reg.store_align(dst + 64, data, mask)
        reg.store_align(dst, data, reg.create_mask(ac.int32, reg.MaskPattern.VL32))

    with pytest.raises(pm.KernelError, match=r"out_of_bounds.*64 B past the end"):
        store_positive_lanes(store, np.zeros(64))


def after_comparing_13_of_64(use, results, dtype=np.float32):
    """`use(dst, bits, ones)` follows a comparison of a whole register, of which only 13 lanes are defined."""

    def kernel(y):
        memory = ac.LocalMemAllocator()
        dst, src, ones = (memory.alloc(ac.float32, 64) for _ in range(3))
        bits = memory.alloc(ac.uint8, 32)
        ac.duplicate(src, 4, 13)
        ac.duplicate(ones, 1, 64)
        ac.compare_scalar(bits, src, 3, GT, 64)
        use(dst, bits, ones)
        ac.pipe_barrier(ALL)
        out = ac.GlobalTensor(y)
        ac.data_copy_pad(out, dst.reinterpret_cast(dtype), ac.DataCopyExtParams(1, results * out.dtype.size))

    run = pm.launch(kernel, y := np.zeros(results, dtype))
    return y.tolist(), [finding.severity for finding in run.findings if finding.kind == "undefined_output"]


def select(dst, bits, ones):
    ac.select(dst, bits, ones, 0, ac.SelMode.VSEL_TENSOR_SCALAR_MODE, 64)


def invert_and_select(dst, bits, ones):
    for _ in range(2):
        ac.bitwise_not(bits.reinterpret_cast(ac.uint16), bits.reinterpret_cast(ac.uint16), 4)
    select(dst, bits, ones)


@pytest.mark.parametrize("use", [select, invert_and_select])
def test_each_stored_bit_is_defined_or_not_on_its_own(use):
    assert after_comparing_13_of_64(use, 13) == ([1] * 13, [])
    with pytest.raises(pm.KernelError, match=r"undefined_output.*mask bit"):
        after_comparing_13_of_64(use, 14)


def test_the_defined_bits_of_a_ragged_byte_can_be_counted():
    def pack(dst, bits, ones):
        assert ac.gather_mask(dst, ones, bits, True, 13, ac.GatherMaskParams()) == 13

    assert after_comparing_13_of_64(pack, 13) == ([1] * 13, [])


def test_a_ragged_byte_in_an_output_is_a_warning():
    def copy(dst, bits, ones):
        ac.copy(dst.reinterpret_cast(ac.uint8), bits, 8)

    assert after_comparing_13_of_64(copy, 1, np.uint8) == ([255], [])
    assert after_comparing_13_of_64(copy, 2, np.uint8)[1] == ["warning"]


def two_branches(other_mask, shift=0):
    """Stores 1 where the source is above 5, and 2 under the mask that `other_mask(dst, above, data, every)` makes."""

    @ac.vector_function
    def body(dst, src):
        data, ones, twos = (reg.RegTensor(ac.int32) for _ in range(3))
        every, above, other = reg.create_mask(ac.int32), reg.MaskReg(), reg.MaskReg()
        reg.load_align(data, src)
        reg.duplicate(ones, 1)
        reg.duplicate(twos, 2)
        reg.compares(above, data, 5, every, GT)
        other_mask(other, above, data, every)
        reg.store_align(dst, ones, above)
        reg.store_align(dst + shift, twos, other)

    on_ub(body, result := np.zeros(72, np.int32), np.arange(64, dtype=np.int32))
    return result[:64].tolist()


def negated(dst, above, data, every):
    reg.mask_not(dst, above, every)


def compared(mode, limit=5):
    return lambda dst, above, data, every: reg.compares(dst, data, limit, every, mode)


@pytest.mark.parametrize("other_mask", [negated, compared(ac.CMPMODE.LE)])
def test_stores_under_opposite_masks_do_not_race(other_mask):
    assert two_branches(other_mask) == [2] * 6 + [1] * 58
    with pytest.raises(pm.KernelError, match="race"):
        two_branches(other_mask, shift=8)


@pytest.mark.parametrize("other_mask", [compared(ac.CMPMODE.GE), compared(ac.CMPMODE.LE, 6), compared(ac.CMPMODE.NE)])
def test_stores_under_masks_that_can_meet_race(other_mask):
    with pytest.raises(pm.KernelError, match="race"):
        two_branches(other_mask)
