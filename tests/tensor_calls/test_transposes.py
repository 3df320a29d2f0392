"""Transposes within UB, against NumPy's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tensor_calls.harness import on_ub, refused
from tensor_calls.layouts import seeded

from perfmodel import ascendc as ac

BLOCKS = 200
EVEN_LISTS = st.builds(
    lambda first, pitch: [first + pitch * at for at in range(16)], st.integers(0, 9), st.integers(0, 7)
)
PAIRED_LISTS = st.integers(2, 9).map(lambda pitch: [at // 2 * pitch + at % 2 for at in range(16)])
LISTS = EVEN_LISTS | PAIRED_LISTS | st.lists(st.integers(0, 99), min_size=16, max_size=16)


def random_blocks(width, count=BLOCKS):
    return seeded().integers(0, 256, (2, count, 32), np.uint8).view(f"u{width}")


@settings(max_examples=40)
@given(
    st.sampled_from([1, 2, 4]), LISTS, LISTS, st.tuples(*[st.booleans()] * 2, *[st.integers(0, 3)] * 3), st.booleans()
)
def test_sixteen_blocks_at_a_time(width, dst_blocks, src_blocks, fields, by_address):
    (dst, src), (dst_half, src_half, times, dst_stride, src_stride) = random_blocks(width), fields
    expected = dst.copy()
    for repeat in [1] if times == 1 else range(times):
        matrix = src[np.add(src_blocks, repeat * src_stride)]
        columns = (np.hsplit(matrix, 2)[src_half] if width == 1 else matrix).T.reshape(16, -1)
        for block, column in zip(dst_blocks, columns, strict=True):
            expected[block + repeat * dst_stride, 16 * dst_half * (width == 1) :][: len(column)] = column

    def body(dst, src):
        lists = [
            [tensor[block * 32 // width :] for block in blocks]
            for tensor, blocks in ((dst, dst_blocks), (src, src_blocks))
        ]
        if by_address:
            lists = [[tensor.address for tensor in each] for each in lists]
        ac.trans_data_to_5hd(*lists, ac.TransDataTo5HDParams(*fields), dtype=dst.dtype)

    on_ub(body, dst, src)
    np.testing.assert_array_equal(dst, expected)


def test_the_destination_must_lie_in_its_tensor():
    def body(dst, src, times=3):
        rows = [[tensor[32 * row :] for row in range(16)] for tensor in (dst, src)]
        ac.trans_data_to_5hd(*rows, ac.TransDataTo5HDParams(False, False, times, 1, 1))

    on_ub(lambda dst, src: body(dst, src, 2), *random_blocks(2, 32))
    refused("out_of_bounds", "trans_data_to_5hd", body, *random_blocks(2, 32))


@pytest.mark.parametrize(("columns", "is_clean"), [(8, True), (9, False)])
def test_undefined_rows_become_undefined_columns(columns, is_clean):
    def body(dst, src):
        half, result = (ac.LocalTensor(ac.uint16, ac.TPosition.VECCALC, at, 256) for at in (4096, 8192))
        ac.data_copy(half, src, 128)
        ac.transpose(result, half)
        ac.copy(
            dst,
            result,
            [sum((1 << columns) - 1 << 16 * row for row in range(4))] * 2,
            2,
            ac.CopyRepeatParams(1, 1, 8, 8),
        )

    dst, src = random_blocks(2, 16)
    if is_clean:
        on_ub(body, dst, src)
        np.testing.assert_array_equal(dst[:, :8], src[:8].T)
    else:
        refused("undefined_output", "never written|nothing wrote|undefined", body, dst, src)


def test_a_matrix_in_place():
    matrix = np.arange(256, dtype=np.float16).reshape(16, 16)
    expected = matrix.T.copy()
    on_ub(lambda tensor: ac.transpose(tensor, tensor), matrix)
    np.testing.assert_array_equal(matrix, expected)


@pytest.mark.parametrize("width", [1, 2, 4])
@pytest.mark.parametrize("shape", [(2, 3, 5, 32), (3, 1, 2, 16)])
@pytest.mark.parametrize("to_nhwc", [False, True])
def test_between_nchw_and_nhwc(width, shape, to_nhwc):
    planes = seeded().integers(0, 256, shape).astype(f"u{width}")
    src, expected = (planes, planes.transpose(0, 2, 3, 1).copy())[:: 1 if to_nhwc else -1]
    kind = ac.TransposeType["TRANSPOSE_NCHW2NHWC" if to_nhwc else "TRANSPOSE_NHWC2NCHW"]
    dst, params = np.zeros_like(expected), ac.TransposeParamsExt(*shape, kind)
    on_ub(lambda *tensors: ac.transpose(*tensors, params), dst, src, np.zeros(7 * 1024, np.uint8))
    np.testing.assert_array_equal(dst, expected)


def test_a_change_of_layout_needs_its_scratch_space():
    params = ac.TransposeParamsExt(1, 2, 4, 4, ac.TransposeType.TRANSPOSE_NCHW2NHWC)
    arrays = *random_blocks(2, 2), np.zeros(4 * 512 - 32, np.uint8)
    refused("out_of_bounds", "shared_tmp_buffer", lambda *tensors: ac.transpose(*tensors, params), *arrays)


def test_a_gather_of_blocks():
    (dst, src), picked = random_blocks(2, 40), seeded().integers(0, 40, 16).astype(np.uint32)
    expected = dst.copy()
    expected[np.add.outer([0, 20], np.arange(0, 16, 2)).ravel()] = src[picked]
    on_ub(lambda *tensors: ac.gatherb(*tensors, 2, ac.GatherRepeatParams(2, 20)), dst, src, picked * 32)
    np.testing.assert_array_equal(dst, expected)
