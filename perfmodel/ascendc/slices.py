"""Copies that the vendor's library makes as a series of plain ones: slices, and copies to and from the NZ format."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.shapes import Shaped
from perfmodel.model.vector.ir import BLOCK_BYTES

_FRACTAL = 16
_MOST_ROWS_AT_ONCE = 255


@dataclass(slots=True)
class SliceInfo:
    """One axis of a slice, from `start_index` up to and with `end_index`.

    On the first axis, which is the innermost, runs of `burst_len` blocks lie `stride` elements apart. On the others,
    `stride` indices are skipped after each. Without a `shape_value`, the axis's length is that of the tensor's shape.
    """

    start_index: int = 0
    end_index: int = BLOCK_BYTES - 1
    stride: int = 0
    burst_len: int = BLOCK_BYTES
    shape_value: int = 0


@dataclass(slots=True)
class Nd2NzParams:
    """`nd_num` matrices of `n_value` rows and `d_value` columns. In UB, each is cut into bands one block wide.

    `src_d_value` elements lie between the rows in GM, and `dst_nz_c0_stride` blocks between the bands in UB.
    """

    nd_num: int = 0
    n_value: int = 0
    d_value: int = 0
    src_nd_matrix_stride: int = 0
    src_d_value: int = 0
    dst_nz_c0_stride: int = 0
    dst_nz_n_stride: int = 0
    dst_nz_matrix_stride: int = 0


@dataclass(slots=True)
class Nz2NdParamsFull:
    """`nd_num` matrices of `n_value` rows and `d_value` columns. In UB, each is cut into bands of 16 columns.

    The source's strides count 256 and 16 elements, and the destination's single ones.
    """

    nd_num: int = 1
    n_value: int = 0
    d_value: int = 0
    src_nd_matrix_stride: int = 1
    src_n_stride: int = 0
    dst_d_stride: int = 0
    dst_nd_matrix_stride: int = 1


class PlainCopy(NamedTuple):
    """The starts count elements, and the length and the pitches bytes."""

    dst_start: int
    src_start: int
    bursts: int
    length: int
    dst_pitch: int
    src_pitch: int


def copies_of_slice(
    tensors: tuple[Shaped, Shaped], axes: tuple[Sequence[SliceInfo], Sequence[SliceInfo]], element_bytes: int
) -> Iterator[PlainCopy]:
    """`tensors` and `axes` are those of dst and of src."""
    inner = axes[1][0]
    uses_shapes = len(axes[1]) > 1 and not inner.shape_value
    dst_rows, src_rows = (
        _row_starts(own, tensor.get_shape_info().sizes if uses_shapes else [axis.shape_value for axis in own])
        for tensor, own in zip(tensors, axes, strict=True)
    )
    if len(dst_rows) < len(src_rows):
        raise unsupported(f"the slice of dst has {len(dst_rows):,} rows, and that of src {len(src_rows):,}")
    length = inner.burst_len * BLOCK_BYTES
    dst_pitch, src_pitch = (length + own[0].stride * element_bytes for own in axes)
    bursts = (inner.end_index - inner.start_index + 1 + inner.stride) * element_bytes // max(src_pitch, 1)
    for dst_start, src_start in zip(dst_rows, src_rows, strict=False):
        yield PlainCopy(dst_start, src_start, bursts, length, dst_pitch, src_pitch)


def _row_starts(axes: Sequence[SliceInfo], sizes: Sequence[int]) -> list[int]:
    starts, pitch = [axes[0].start_index], 1
    for axis, inner_size in zip(axes[1:], sizes, strict=False):
        pitch *= inner_size
        indices = range(axis.start_index, axis.end_index + 1, axis.stride + 1)
        starts = [index * pitch + start for index in indices for start in starts]
    return starts


def copies_to_nz(params: Nd2NzParams, element_bytes: int) -> Iterator[PlainCopy]:
    """These are the copies that the vendor's library makes for UB, where its manual describes those for the cube.

    So every matrix starts one matrix stride from the tensors' starts, a row stride below 64 counts as 1, and each
    further 255 rows start as if the rows were dense.
    """
    band, gap = BLOCK_BYTES // element_bytes, max(params.dst_nz_n_stride // BLOCK_BYTES - 1, 0)
    columns, rows = range(0, params.d_value, band), range(0, params.n_value, _MOST_ROWS_AT_ONCE)
    for _, column, row in product(range(params.nd_num), columns, rows):
        yield PlainCopy(
            dst_start=params.dst_nz_matrix_stride + column * params.dst_nz_c0_stride + row * band,
            src_start=params.src_nd_matrix_stride + row * params.d_value + column,
            bursts=min(params.n_value - row, _MOST_ROWS_AT_ONCE),
            length=min(params.d_value - column, band) * element_bytes,
            dst_pitch=(1 + gap) * BLOCK_BYTES,
            src_pitch=params.src_d_value * element_bytes,
        )


def copies_from_nz(params: Nz2NdParamsFull, element_bytes: int) -> Iterator[PlainCopy]:
    if element_bytes == 1:
        raise unsupported("data_copy with Nz2NdParamsFull takes no 8-bit type")
    columns, rows = range(0, params.d_value, _FRACTAL), range(0, params.n_value, _MOST_ROWS_AT_ONCE)
    for matrix, column, row in product(range(params.nd_num), columns, rows):
        yield PlainCopy(
            dst_start=matrix * params.dst_nd_matrix_stride + row * params.dst_d_stride + column,
            src_start=(matrix * params.src_nd_matrix_stride * _FRACTAL + row) * _FRACTAL + column * params.src_n_stride,
            bursts=min(params.n_value - row, _MOST_ROWS_AT_ONCE),
            length=min(params.d_value - column, _FRACTAL) * element_bytes,
            dst_pitch=params.dst_d_stride * element_bytes,
            src_pitch=_FRACTAL * element_bytes,
        )
