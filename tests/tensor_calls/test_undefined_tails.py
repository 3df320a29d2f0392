"""Calls read whole registers, and so the undefined bytes behind a ragged tensor. None may reach a result."""

import numpy as np
import pytest
from tensor_calls.harness import ALL

import perfmodel as pm
from perfmodel import ascendc as ac

COUNT = 333
GT, BY_TENSOR = ac.CMPMODE.GT, ac.SelMode.VSEL_TENSOR_TENSOR_MODE


def launch(body, dtype, results, device="950pr"):
    def kernel(y):
        memory = ac.LocalMemAllocator()
        dst, src, spare = (memory.alloc(dtype, 1024) for _ in range(3))
        ac.duplicate(src, 4, COUNT)
        body(dst, src, spare)
        ac.pipe_barrier(ALL)
        ac.data_copy_pad(ac.GlobalTensor(y), dst, ac.DataCopyExtParams(1, results * dst.dtype.size))

    pm.launch(kernel, y := np.zeros(results, dtype), device=device)
    return y


def clamp(dst, src, spare):
    ac.compare_scalar(spare.reinterpret_cast(ac.uint8), src, 3, GT, COUNT)
    ac.select(dst, spare, 3, src, ac.SelMode.VSEL_TENSOR_SCALAR_MODE, COUNT)


def gather(dst, src, spare):
    offsets = spare.reinterpret_cast(ac.int32)
    ac.arith_progression(offsets, 0, src.dtype.size, COUNT)
    ac.gather(dst, src, offsets, 0, COUNT)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (lambda dst, src, spare: ac.rsqrt(dst, src, COUNT), [0.5] * COUNT),
        (lambda dst, src, spare: ac.log2(dst, src, COUNT), [2] * COUNT),
        (lambda dst, src, spare: ac.reduce_sum(dst, src, spare, COUNT), [4 * COUNT]),
        (lambda dst, src, spare: ac.reduce_sum(dst, src[192], spare, COUNT - 192), [4 * (COUNT - 192)]),
        (lambda dst, src, spare: ac.reduce_max(dst, src, spare, COUNT), [4]),
        (lambda dst, src, spare: ac.reduce_min(dst, src, spare, COUNT, True), [4, 0]),
        (lambda dst, src, spare: ac.whole_reduce_sum(dst, src[320], 13, 1, 1, 1, 8), [52]),
        (lambda dst, src, spare: ac.de_interleave(dst, spare, src, src, COUNT - 3), [4] * (COUNT - 3)),
        (lambda dst, src, spare: ac.interleave(spare, dst, src, src, COUNT - 3), [4] * (COUNT - 3)),
        (lambda dst, src, spare: ac.gather_mask(dst, src, 1, True, COUNT, ac.GatherMaskParams()), [4] * 167),
        (clamp, [3] * COUNT),
        (gather, [4] * COUNT),
    ],
)
def test_ragged_floats(dtype, body, expected):
    assert launch(body, dtype, len(expected)).tolist() == expected


def test_an_odd_number_of_byte_products():
    assert (launch(lambda dst, src, spare: ac.mul(dst, src, src, COUNT), np.int8, COUNT, "l300") == 16).all()


def test_a_count_that_takes_in_an_undefined_element_is_a_fault():
    with pytest.raises(pm.KernelError, match="undefined_output"):
        launch(lambda dst, src, spare: ac.reduce_sum(dst, src, spare, COUNT + 1), np.float32, 1)
