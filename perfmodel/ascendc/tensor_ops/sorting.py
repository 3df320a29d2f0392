"""Calls that sort by descending score. They work on 8-byte records of a score and its index; ties keep their order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import also_named, field_value, unsupported
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer, misaligned
from perfmodel.ascendc.reg.addressing import emit_access, save_special, take
from perfmodel.ascendc.reg.emit import emit
from perfmodel.ascendc.tensor_ops.accepted import check_local, check_types
from perfmodel.ascendc.tensor_ops.instructions import barrier, instruction
from perfmodel.ascendc.tensor_ops.results import get_mrg_sort_result
from perfmodel.ascendc.tensor_ops.ub_copy import copy_within_ub
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here
from perfmodel.engine.vector.table.sorting import RECORD_BYTES, RECORDS
from perfmodel.model.dtypes import DType, uint8, uint32
from perfmodel.model.special_registers import SpecialRegister
from perfmodel.model.vector.ir import REGISTER_BYTES

_LISTS = 4


class MrgSortSrcList:
    """Up to four sorted lists: `(dtype, src1, src2, src3, src4)`. The type may be left out."""

    __slots__ = ("dtype", "src1", "src2", "src3", "src4")

    def __init__(self, *arguments: Any, dtype: DType | None = None, **lists: LocalTensor | None) -> None:
        if arguments and isinstance(arguments[0], DType):
            dtype, arguments = arguments[0], arguments[1:]
        self.dtype = dtype
        self._assign(*arguments, **lists)

    def _assign(self, src1: Any = None, src2: Any = None, src3: Any = None, src4: Any = None) -> None:
        self.src1, self.src2, self.src3, self.src4 = src1, src2, src3, src4


@dataclass(slots=True)
class MrgSort4Info:
    """The lengths count records, and `valid_bit` has a bit for each list in use."""

    element_lengths: Sequence[int] = (0, 0, 0, 0)
    if_exhausted_suspension: bool = False
    valid_bit: int = 0b1111
    repeat_times: int = 1


def sort32(dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, repeat_time: int) -> None:
    """Each repeat turns 32 scores and their u32 indices into 32 sorted records."""
    if times := _checked_repeats("sort32", dst, src0, src1, repeat_time):
        _sort32.issue("sort32", (dst.reinterpret_cast(uint32), src0, src1, times))


@also_named(src="sorted_records")
def extract(dst_value: LocalTensor, dst_index: LocalTensor, src: LocalTensor, repeat_time: int) -> None:
    """Each repeat splits 32 records into scores and u32 indices."""
    if times := _checked_repeats("extract", src, dst_value, dst_index, repeat_time):
        _extract.issue("extract", (dst_value, dst_index, src.reinterpret_cast(uint32), times * RECORDS))


def _checked_repeats(name: str, records: LocalTensor, scores: LocalTensor, indices: LocalTensor, repeats: int) -> int:
    check_types(scalar_core(), name, "level0", records, scores)
    check_local(name, indices)
    if indices.dtype is not uint32:
        raise unsupported(f"{name} takes its indices as u32, not {indices.dtype}")
    times = field_value("repeat_time", repeats, 8)
    for tensor, size in (records, RECORD_BYTES), (scores, scores.dtype.size), (indices, uint32.size):
        tensor.check_span(name, times * RECORDS * size)
    return times


@vector_function
def _sort32(dst: Pointer, scores: Pointer, indices: Pointer, times: int) -> None:
    score, index, records = reg.RegTensor(scores.dtype), reg.RegTensor(uint32), reg.RegTensor(uint32)
    dist = reg.LoadDist.DIST_UNPACK_B16 if scores.dtype.size == 2 else reg.LoadDist.DIST_NORM
    full = reg.create_mask(uint32)
    instruction("sort32", uint32, times)
    for repeat in reg.loop(times):
        reg.load_align(score, scores + repeat * RECORDS, dist=dist)
        reg.load_align(index, indices + repeat * RECORDS)
        emit("sort32", scores.dtype, (records,), (score, index))
        reg.store_align(dst + 2 * repeat * RECORDS, records, full)


@vector_function
def _extract(scores: Pointer, indices: Pointer, records: Pointer, count: int) -> None:
    score, index, remaining, lanes = reg.RegTensor(uint32), reg.RegTensor(uint32), reg.Counter(count), 2 * RECORDS
    dist = reg.StoreDist.DIST_PACK_B32 if scores.dtype.size == 2 else reg.StoreDist.DIST_NORM
    instruction("gather_mask", scores.dtype, count // RECORDS)
    barrier()
    instruction("gather_mask", uint32, count // RECORDS)
    for trip in reg.loop(-(-count // lanes)):
        mask = reg.update_mask(uint32, remaining)
        reg.load_align(score, index, records + 2 * trip * lanes, dist=reg.LoadDist.DIST_DINTLV_B32)
        reg.store_align(scores + trip * lanes, score.view(scores.dtype), mask, dist=dist)
        reg.store_align(indices + trip * lanes, index, mask)


@also_named(sort_list="src")
def mrg_sort(dst: LocalTensor, sort_list: MrgSortSrcList, *arguments: Any, **named: Any) -> None:
    """Merges two to four sorted lists of records. Repeats take the next four lists, which must lie end to end.

    The further arguments are `params`, a `MrgSort4Info`, or those of `_merge_and_count`.
    """
    if len(arguments) + len(named) == 1:
        _mrg_sort(dst, sort_list, *arguments, **named)
    else:
        _merge_and_count(dst, sort_list, *arguments, **named)


def _merge_and_count(
    dst: LocalTensor,
    src: MrgSortSrcList,
    element_count_list: Sequence[int],
    sorted_num: list[int],
    valid_bit: int,
    repeat_time: int,
    is_exhausted_suspension: bool = False,
) -> None:
    """The library writes `sorted_num` only when a merge is suspended."""
    _mrg_sort(dst, src, MrgSort4Info(element_count_list, is_exhausted_suspension, valid_bit, repeat_time))
    if is_exhausted_suspension:
        sorted_num[:] = get_mrg_sort_result()


def _mrg_sort(dst: LocalTensor, src: MrgSortSrcList, params: MrgSort4Info) -> None:
    if src.dtype not in (None, dst.dtype):
        raise unsupported(f"mrg_sort into {dst.dtype} cannot take a MrgSortSrcList of {src.dtype}")
    if params.valid_bit not in (0b11, 0b111, 0b1111):
        raise unsupported(f"mrg_sort takes a valid_bit of 3, 7 or 15, not {params.valid_bit}")
    lists: list[Any] = [src.src1, src.src2, src.src3, src.src4][: int(params.valid_bit).bit_length()]
    check_types(scalar_core(), "mrg_sort", "level0", dst, *lists)
    sizes = [RECORD_BYTES * field_value("element_lengths", params.element_lengths[at], 12) for at in range(len(lists))]
    times = field_value("repeat_times", params.repeat_times, 8)
    end_to_end = [(lists[0].address + at * sizes[0], sizes[0]) for at in range(_LISTS)]
    if times > 1 and [(each.address, size) for each, size in zip(lists, sizes, strict=True)] != end_to_end:
        raise unsupported("mrg_sort repeats only over four lists of one length that lie end to end")
    if times > 1 and params.if_exhausted_suspension:
        raise unsupported("mrg_sort cannot both repeat and stop when a list is used up")
    _merge_lists("mrg_sort", dst, lists, sizes, times, suspends=bool(params.if_exhausted_suspension))


def _merge_lists(
    name: str,
    dst: LocalTensor,
    lists: Sequence[LocalTensor],
    sizes: Sequence[int],
    times: int,
    *,
    suspends: bool = False,
) -> None:
    if not times * (sum(sizes) or suspends):
        return
    # A suspended merge checks its stores as it runs, since its data decides their length.
    dst.check_span(name, min(sizes) if suspends else times * sum(sizes))
    used = [(each, size) for each, size in zip(lists, sizes, strict=True) if size or suspends]
    for each, size in used:
        if each.address % RECORD_BYTES:
            raise misaligned(name, each.address, each.allocation.start, RECORD_BYTES)
        each.check_span(name, (times - 1) * sum(sizes) + size, aligned=False)
    in_bytes = [item for each, size in used for item in (each.reinterpret_cast(uint8), size)]
    _merge.issue(name, (dst.dtype, dst.reinterpret_cast(uint8), times, int(suspends), *in_bytes))


@vector_function
def _merge(dtype: DType, dst: Pointer, times: int, suspends: int, *lists_and_sizes: Any) -> None:
    lists, sizes = lists_and_sizes[::2], lists_and_sizes[1::2]
    places, merged, windows = reg.UnalignReg(), reg.RegTensor(uint8), [reg.RegTensor(uint8) for _ in lists]
    instruction("mrg_sort", uint32, -(-times * sum(sizes) // REGISTER_BYTES))
    for repeat in reg.loop(times):
        start, remaining = repeat * sum(sizes), reg.Counter(sum(sizes))
        emit("clear", uint8, (places,))
        for trip in reg.loop(-(-sum(sizes) // REGISTER_BYTES)):
            for number, (window, each, size) in enumerate(zip(windows, lists, sizes, strict=True)):
                place = take("mrg_sort", each + start, RECORD_BYTES)
                emit_access("load_window", (window,), (places,), None, place, "norm", 1, size, number)
            emit("merge_windows", dtype, (merged, places), (places, *windows), values=sizes, part=suspends)
            mask = reg.update_mask(uint8, remaining)
            if suspends:
                emit("merged_mask", uint8, (mask,), (places,), mask, values=(trip * REGISTER_BYTES,))
            reg.store_align(dst + start + trip * REGISTER_BYTES, merged, mask)
    if suspends:
        save_special(SpecialRegister.MERGED_BYTES, places)


def sort(
    dst: LocalTensor,
    concat: LocalTensor,
    index: LocalTensor,
    tmp: LocalTensor,
    repeat_time: int,
    is_full_sort: bool | None = None,
) -> None:
    """`sort32`, and then merges until there is one list, of which `tmp` is left with a copy."""
    sort32(dst, concat, index, repeat_time)
    check_local("sort", tmp)
    records, run = dst.reinterpret_cast(uint8), REGISTER_BYTES
    spare, total = tmp.reinterpret_cast(uint8), int(repeat_time) * REGISTER_BYTES
    if is_full_sort is None and run < total:
        message = "sort merges all repeats here, but pyasc does so only with is_full_sort=True; pass True or False"
        scalar_core().warn("ignored_argument", message, here())
    if is_full_sort is not None and not is_full_sort:
        return
    _copy_between_barriers(spare, records, total)
    while run < total:
        groups, rest = divmod(total, _LISTS * run)
        for start, size, times in (0, _LISTS * run, groups), (total - rest, rest, 1):
            firsts = range(0, size, run)
            lists, sizes = [spare + start + at for at in firsts], [min(run, size - at) for at in firsts]
            _merge_lists("sort", (records + start).reinterpret_cast(dst.dtype), lists, sizes, times)
        _copy_between_barriers(spare, records, total)
        run *= _LISTS


def _copy_between_barriers(dst: LocalTensor, src: LocalTensor, size: int) -> None:
    barriers = scalar_core().vector_barriers
    barriers.add("sort", here())
    copy_within_ub(dst, src, 1, size, size, size)
    barriers.add("sort", here())
