"""Reductions of blocks or pairs on a chip that works by repeats, which gives no result for one that is masked off."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.instructions import instruction, operand
from perfmodel.ascendc.tensor_ops.operands import Strides
from perfmodel.ascendc.tensor_ops.repeats import BITS, TOTAL, Repeats, lanes_of, repeat_masks
from perfmodel.model.intervals import Span, merged


def reduce_active(
    name: str,
    kind: str,
    dst: LocalTensor,
    src: LocalTensor,
    results: int,
    pitch: int,
    strides: Strides,
    repeats: Repeats,
) -> bool:
    """Returns False, and does nothing, if each of a repeat's `results` has an active lane."""
    runs = _active_results(repeats, repeats.times - 1, lanes_of(src.dtype), results)
    if runs == [(0, results)] or not repeats.times:
        return False
    dst.check_span(name, ((repeats.times - 1) * pitch + runs[-1][1]) * dst.dtype.size, aligned=False)
    _reduce.issue(name, (name, kind, dst, src, results, pitch, *strides, *repeats))
    return True


@lru_cache(maxsize=4096)
def _active_results(repeats: Repeats, repeat: int, lanes: int, results: int) -> list[Span]:
    count = min(repeats.value - repeat * lanes * (repeats.kind == TOTAL), lanes)
    bits, width = repeats.value if repeats.kind == BITS else (1 << count) - 1, lanes // results
    return merged((at, at + 1) for at in range(results) if bits >> at * width & (1 << width) - 1)


@vector_function
def _reduce(name: str, kind: str, dst: Pointer, src: Pointer, results: int, pitch: int, *layout: Any) -> None:
    strides, repeats, lanes = Strides(*layout[:2]), Repeats(*layout[2:]), lanes_of(src.dtype)
    data, result, run = (reg.RegTensor(src.dtype) for _ in range(3))
    instruction(name, src.dtype, repeats.times, None, operand(src, repeats, *strides))
    for repeat, (mask,) in repeat_masks(repeats, src.dtype.size):
        strides.load(data, src, repeat, mask)
        if 2 * results == lanes:
            reg.pair_reduce_elem(result, data, mask)
        else:
            reg.reduce_data_block(result, data, mask, reg.ReduceType(kind))
        for start, end in _active_results(repeats, repeat * (repeats.kind == TOTAL), lanes, results):
            if start:
                reg.squeeze(run, result, reg.move_mask(src.dtype, (1 << end) - (1 << start)))
            reg.store(dst + repeat * pitch + start, run if start else result, end - start)
