"""Copies, against a byte-by-byte statement of their rules."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tensor_calls.harness import ALL
from tensor_calls.layouts import seeded

import perfmodel as pm
from perfmodel import ascendc as ac

SIZE = 8192
DTYPES = st.sampled_from([np.uint8, np.float16, np.float32, np.int64]).map(np.dtype)


def copied(body, dtype):
    """GM and UB before and after `body(gm, ub)`."""
    before = seeded().integers(0, 256, (2, SIZE), np.uint8)
    gm, ub = before.copy()

    def kernel(gm, ub):
        image, local = ac.GlobalTensor(ub), ac.LocalTensor(ac.uint8, ac.TPosition.VECCALC, 0, SIZE)
        ac.data_copy(local, image, SIZE)
        ac.pipe_barrier(ALL)
        body(ac.GlobalTensor(gm.reinterpret_cast(dtype)), local.reinterpret_cast(dtype))
        ac.pipe_barrier(ALL)
        ac.data_copy(image, local, SIZE)

    pm.launch(kernel, gm, ub)
    return (bytearray(before[0]), bytearray(before[1])), (bytearray(gm), bytearray(ub))


def rounded_up(size):
    return -(-size // 32) * 32


@settings(max_examples=60)
@given(DTYPES, st.sampled_from(["in", "out", "within"]), st.tuples(*[st.integers(0, 7)] * 4), st.integers(0, 9))
def test_data_copy_by_bursts(dtype, direction, fields, start):
    def body(gm, ub):
        tensors = {"in": (ub, gm[start:]), "out": (gm[start:], ub), "within": (ub[4096 // dtype.itemsize :], ub)}
        ac.data_copy(*tensors[direction], ac.DataCopyParams(*fields))

    (gm, ub), after = copied(body, dtype)
    offset, (bursts, length, src_gap, dst_gap) = start * dtype.itemsize, fields
    dst, to, src, source = {"in": (ub, 0, gm, offset), "out": (gm, offset, ub, 0), "within": (ub, 4096, ub, 0)}[
        direction
    ]
    for _ in range(bursts):
        dst[to : to + 32 * length] = src[source : source + 32 * length]
        to, source = to + 32 * (length + dst_gap), source + 32 * (length + src_gap)
    assert after == (gm, ub)


@given(DTYPES, st.integers(32, 500))
def test_data_copy_by_count_rounds_down(dtype, count):
    (gm, ub), after = copied(lambda gm, ub: ac.data_copy(ub, gm, count), dtype)
    size = count * dtype.itemsize // 32 * 32
    assert after == (gm, gm[:size] + ub[size:])


@settings(max_examples=150)
@given(st.data(), DTYPES, st.integers(1, 6), st.integers(1, 70), st.integers(0, 3), st.booleans())
def test_data_copy_pad_in(data, dtype, bursts, elements, ub_gap, compact):
    size, pads = elements * dtype.itemsize, st.just(0) | st.integers(0, 32 // dtype.itemsize)
    gm_gap, left, right = data.draw(st.tuples(st.integers(-size, 99), pads, pads))
    source = data.draw(st.sampled_from(["is_pad", "preset"] if left + right else ["is_pad", "first"]))
    source = "is_pad" if compact else source
    value = 0 if dtype.itemsize == 8 else 77

    def body(gm, ub):
        ac.set_pad_value(value if source == "preset" else 5)
        padding = ac.DataCopyPadExtParams(dtype, source == "is_pad", left, right, value if source == "is_pad" else 6)
        mode = ac.PaddingMode.Compact if compact else ac.PaddingMode.Normal
        ac.data_copy_pad(ub, gm[3:], ac.DataCopyExtParams(bursts, size, gm_gap, ub_gap, 0), padding, mode)

    (gm, ub), after = copied(body, dtype)
    rows = [gm[3 * dtype.itemsize + burst * (size + gm_gap) :][:size] for burst in range(bursts)]
    rows, left, right = ([b"".join(rows)], 0, 0) if compact else (rows, left, right)
    place = 0
    for row in rows:
        filler = row[: dtype.itemsize] if source == "first" else dtype.type(value).tobytes()
        width = rounded_up(len(row) + (left + right) * dtype.itemsize)
        ub[place : place + width] = (filler * left + row + filler * 64)[:width]
        place += width + 32 * ub_gap
    assert after == (gm, ub)


@settings(max_examples=60)
@given(
    DTYPES, st.integers(0, 6), st.integers(0, 70), st.integers(0, 3), st.integers(0, 99), st.booleans(), st.booleans()
)
def test_data_copy_pad_out(dtype, bursts, elements, ub_gap, gm_gap, compact, extended):
    size, mode = elements * dtype.itemsize, ac.PaddingMode.Compact if compact else ac.PaddingMode.Normal
    params = (ac.DataCopyExtParams if extended else ac.DataCopyParams)(bursts, size, ub_gap, gm_gap)
    (gm, ub), after = copied(lambda gm, ub: ac.data_copy_pad(gm[1:], ub, params, mode=mode), dtype)
    for burst in range(bursts):
        to, source = (
            dtype.itemsize + burst * (size + gm_gap),
            burst * (size if compact else rounded_up(size) + 32 * ub_gap),
        )
        gm[to : to + size] = ub[source : source + size]
    assert after == (gm, ub)


@pytest.mark.parametrize("direction", ac.DataCopyMVType)
def test_loop_mode_repeats_copies_until_it_is_reset(direction):
    inward = direction is ac.DataCopyMVType.OUT_TO_UB

    def body(gm, ub):
        dst, src = (ub, gm) if inward else (gm, ub)
        ac.set_loop_mode_para(ac.LoopModeParams(3, 2, 96, 128, 320, 512), direction)
        ac.data_copy(dst, src, 32)
        ac.reset_loop_mode_para(direction)
        ac.data_copy(dst[2048:], src, 16)

    (gm, ub), after = copied(body, np.dtype(np.float16))
    dst, src = (ub, gm) if inward else (gm, ub)
    for outer, inner in np.ndindex(2, 3):
        to = 512 * outer + 128 * inner
        dst[to : to + 64] = src[320 * outer + 96 * inner :][:64]
    dst[4096:4128] = src[:32]
    assert after == (gm, ub)


Ext, Narrow, Pad = ac.DataCopyExtParams, ac.DataCopyParams, ac.DataCopyPadParams


@pytest.mark.parametrize(
    ("kind", "words", "body"),
    [
        ("field_overflow", "block_count", lambda gm, ub: ac.data_copy(ub, gm, Narrow(4096, 1))),
        ("field_overflow", "block_len", lambda gm, ub: ac.data_copy(ub, gm, Narrow(1, 65536))),
        ("field_overflow", "src_stride", lambda gm, ub: ac.data_copy(ub, gm, Narrow(1, 1, 65536))),
        ("field_overflow", "block_len", lambda gm, ub: ac.data_copy_pad(ub, gm, Ext(1, 1 << 21))),
        ("field_overflow", "block_len", lambda gm, ub: ac.data_copy_pad(ub, gm, Narrow(1, 65536))),
        ("field_overflow", "src_stride", lambda gm, ub: ac.data_copy_pad(ub, gm, Ext(2, 8, -9))),
        ("field_overflow", "dst_stride", lambda gm, ub: ac.data_copy_pad(ub, gm, Ext(2, 8, 0, 65536))),
        ("field_overflow", "dst_stride", lambda gm, ub: ac.data_copy_pad(gm, ub, Ext(2, 8, 0, -4))),
        ("field_overflow", "32 B", lambda gm, ub: ac.data_copy_pad(ub, gm, Ext(1, 8), Pad(True, 9, 0, 0))),
        ("misaligned", "counts bytes", lambda gm, ub: ac.data_copy_pad(ub, gm, Ext(1, 7))),
        ("misaligned", "multiple of 32", lambda gm, ub: ac.data_copy(ub[1:], gm, 8)),
        ("out_of_bounds", "past the end", lambda gm, ub: ac.data_copy(ub, gm[8:], SIZE // 4)),
        ("out_of_bounds", "past the end", lambda gm, ub: ac.data_copy(ub[8:], gm, SIZE // 4)),
        ("unsupported", "use cast", lambda gm, ub: ac.data_copy(ub.reinterpret_cast(ac.half), gm, 16)),
        ("unsupported", "one LocalTensor", lambda gm, ub: ac.data_copy(gm, gm, 16)),
    ],
)
def test_refused_copies(kind, words, body):
    with pytest.raises(pm.KernelError, match=words) as caught:
        copied(body, np.dtype(np.float32))
    assert caught.value.findings[0].kind == kind


def test_strides_that_are_never_taken_may_be_anything():
    def body(gm, ub):
        ac.set_loop_mode_para(ac.LoopModeParams(1, 1, -1, -1, 1 << 50, 1 << 50), ac.DataCopyMVType.OUT_TO_UB)
        ac.data_copy_pad(ub, gm, Ext(1, 32, -99, 1 << 59))
        ac.reset_loop_mode_para(ac.DataCopyMVType.OUT_TO_UB)

    (gm, _), (_, ub) = copied(body, np.dtype(np.uint8))
    np.testing.assert_array_equal(ub[:32], gm[:32])
