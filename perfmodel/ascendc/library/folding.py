"""Reduces an axis of a matrix by folding: combining one half with the other until a single register is left.

The axis is first folded down to a power of two. Each later pass combines up to 16 registers as a binary tree. Which
registers meet in a pass depends on the shape, as it does in the vendor's code, and decides how a sum is rounded.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.library.elementwise import narrow
from perfmodel.ascendc.library.matrices import appending, block_elements, first_lanes, registers_of
from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.ascendc.reg import MaskReg, RegTensor
from perfmodel.ascendc.tensor_ops.operands import register_for
from perfmodel.ascendc.tensor_ops.repeats import lanes_of
from perfmodel.model.dtypes import DType, bfloat16, float16, float32, uint8
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES

_BLOCKS = REGISTER_BYTES // BLOCK_BYTES
_COMBINE = {"sum": reg.add, "max": reg.max, "min": reg.min}


class FoldPlan(NamedTuple):
    """The first fold combines the last `excess` items of an axis with the first, and leaves a power of two."""

    kept: int
    excess: int

    @classmethod
    def of(cls, length: int, in_place: bool) -> FoldPlan:
        """A move to the scratch memory always folds, so it halves a length that is a power of two already."""
        kept = 1 << (length if in_place else length - 1).bit_length() - 1
        return cls(kept, length - kept)


def widens_to_reduce(dtype: DType) -> bool:
    """No instruction reduces a register of these types."""
    return dtype is bfloat16 or dtype.size == 1


class MatrixFold:
    """Loads, combines and stores the registers of a matrix whose rows may or may not start on a block."""

    def __init__(self, kind: str, dtype: DType, cols: int) -> None:
        self.kind, self.dtype, self.lanes = reg.ReduceType(kind), dtype, lanes_of(dtype)
        self.combine, self.every_lane = _COMBINE[kind], reg.create_mask(uint8)
        self.aligned = cols % block_elements(dtype) == 0
        self.fan_in = 8 if dtype.size == 8 else 16

    def tree(self, addresses: Sequence[Pointer], mask: MaskReg) -> RegTensor:
        """Combines the registers at a power of two of addresses, each time the first half with the second."""
        parts = [register_for(self.dtype) for _ in addresses]
        for part, address in zip(parts, addresses, strict=True):
            (reg.load_align if self.aligned else reg.load)(part, address)
        while half := len(parts) // 2:
            for first, second in zip(parts[:half], parts[half:], strict=True):
                self.combine(first, first, second, mask)
            del parts[half:]
        return parts[0]

    def fold(self, dst: Pointer, addresses: Sequence[Pointer], count: int, mask: MaskReg) -> None:
        result = self.tree(addresses, mask)
        if self.aligned:
            reg.store_align(dst, result, mask)
        else:
            reg.store(dst, result, count)

    def fold_runs(self, dst: Pointer, sources: Sequence[Pointer], length: int) -> None:
        """Combines runs of `length` consecutive elements. With one source, it copies."""
        for start, count, mask in registers_of(self.dtype, length):
            self.fold(dst + start, [source + start for source in sources], count, mask)

    def registers_by_row(self, rows: int, cols: int) -> Iterator[tuple[int, int, int, MaskReg]]:
        """Two nested loops over a matrix. Each trip gets its row, and what `registers_of` gives within that row."""
        if self.aligned:
            for start, count, mask in registers_of(self.dtype, cols):
                for row in reg.loop(rows):
                    yield row, start, count, mask
        else:
            for row in reg.loop(rows):
                for start, count, mask in registers_of(self.dtype, cols):
                    yield row, start, count, mask

    def fold_rows(self, dst: Pointer, sources: Sequence[Pointer], rows: int, cols: int) -> None:
        """Like `fold_runs`, for runs of whole rows."""
        if self.aligned and cols <= self.lanes:
            self.fold_runs(dst, sources, rows * cols)
            return
        for row, start, count, mask in self.registers_by_row(rows, cols):
            offset = row * cols + start
            self.fold(dst + offset, [source + offset for source in sources], count, mask)

    def passes(self, items: int) -> Iterator[int]:
        """How many items each pass leaves, until fewer than `fan_in` remain."""
        while items >= self.fan_in:
            items //= self.fan_in
            yield items
            reg.local_mem_bar()

    def left_after_passes(self, items: int) -> int:
        return 1 << (items.bit_length() - 1) % (self.fan_in.bit_length() - 1)

    def operands(self, result: int, results: int, neighbours: bool) -> range:
        """The items that a pass combines into one result: its neighbours, or those a whole pass's output apart."""
        if neighbours and self.aligned and self.dtype.size < 8:
            return range(result * self.fan_in, (result + 1) * self.fan_in)
        return range(result, results * self.fan_in, results)

    def across_lanes(self, data: RegTensor, mask: MaskReg) -> RegTensor:
        """Reduces the active lanes into lane 0."""
        if not widens_to_reduce(self.dtype):
            reg.reduce(data, data, mask, self.kind)
            return data
        # Only maxima and minima come here, so copies of lane 0 can stand in for the inactive lanes.
        wide, filler = float32 if self.dtype is bfloat16 else float16, RegTensor(self.dtype)
        reg.duplicate(filler, data, self.every_lane)
        reg.select(data, data, filler, mask)
        even, odd = RegTensor(wide), RegTensor(wide)
        reg.cast(even, data, self.every_lane, reg.CastTrait(reg.RegLayout.ZERO))
        reg.cast(odd, data, self.every_lane, reg.CastTrait(reg.RegLayout.ONE))
        self.combine(even, even, odd, self.every_lane)
        reg.reduce(even, even, self.every_lane, self.kind)
        narrow(data, even, self.every_lane)
        return data


@vector_function
def reduce_rows(kind: str, dst: Pointer, src: Pointer, work: Pointer, rows: int, cols: int, in_place: int) -> None:
    """One result for each row. `work` takes the partial results; it is the source if `in_place`."""
    dtype, lanes = src.dtype, lanes_of(src.dtype)
    if cols == 1 and dtype.size < 8:
        MatrixFold(kind, dtype, lanes).fold_runs(dst, [src], rows)
        return
    folding, pitch, registers = MatrixFold(kind, dtype, cols), cols, 1
    if folding.aligned and cols < lanes // 2 and dtype.size < 8 and not widens_to_reduce(dtype):
        _reduce_a_row_per_block(folding, dst, src, rows, cols)
        return
    if cols <= lanes and not folding.aligned:
        _reduce_packed_rows(folding, dst, src, rows, cols)
        return
    if cols > lanes:
        plan = FoldPlan.of(cols, bool(in_place))
        if in_place:
            _fold_rows_in_place(folding, src, rows, cols, plan)
        else:
            _fold_rows_to_scratch(folding, work, src, rows, cols, plan)
            pitch = plan.kept
        for results in folding.passes(plan.kept // lanes):
            for row in reg.loop(rows):
                for result in reg.loop(results):
                    start = work + row * pitch
                    addresses = [start + item * lanes for item in folding.operands(result, results, neighbours=True)]
                    folding.fold(start + result * lanes, addresses, lanes, folding.every_lane)
        registers = folding.left_after_passes(plan.kept // lanes)
    mask = first_lanes(dtype, cols)
    with appending(dst) as output:
        for row in reg.loop(rows):
            total = folding.tree([work + row * pitch + item * lanes for item in range(registers)], mask)
            output.append(folding.across_lanes(total, mask))


def _reduce_a_row_per_block(folding: MatrixFold, dst: Pointer, src: Pointer, rows: int, cols: int) -> None:
    """Takes eight short rows at a time, so the results that it writes are rounded up to a multiple of eight."""
    block, total, part = block_elements(src.dtype), RegTensor(src.dtype), RegTensor(src.dtype)
    with appending(dst) as output:
        for start, _, mask in registers_of(src.dtype, rows * block):
            first_row = src + start // block * cols
            if cols == block:
                reg.load_align(total, first_row)
            else:
                reg.load_blocks(total, first_row, cols // block, mask)
            for column in range(block, cols, block):
                reg.load_blocks(part, first_row + column, cols // block, mask)
                folding.combine(total, part, total, mask)
            reg.reduce_data_block(total, total, mask, folding.kind)
            output.append(total, _BLOCKS)


def _reduce_packed_rows(folding: MatrixFold, dst: Pointer, src: Pointer, rows: int, cols: int) -> None:
    """Rows that fit in a register and start anywhere are read as one run of unaligned loads."""
    data, carry, cursor = register_for(src.dtype), reg.UnalignReg(), reg.Cursor(src)
    mask = first_lanes(src.dtype, cols)
    reg.load_unalign_pre(carry, src)
    with appending(dst) as output:
        for _ in reg.loop(rows):
            reg.load_unalign(data, carry, cursor, cols)
            output.append(folding.across_lanes(data, mask))


def _fold_rows_in_place(folding: MatrixFold, matrix: Pointer, rows: int, cols: int, plan: FoldPlan) -> None:
    if plan.excess:
        for row, start, count, mask in folding.registers_by_row(rows, plan.excess):
            address = matrix + row * cols + start
            folding.fold(address, [address, address + plan.kept], count, mask)
        reg.local_mem_bar()


def _fold_rows_to_scratch(
    folding: MatrixFold, work: Pointer, src: Pointer, rows: int, cols: int, plan: FoldPlan
) -> None:
    """Whole registers of the excess meet their counterparts. What is left of it goes onto the row's first register."""
    leftover = plan.excess % folding.lanes
    paired = plan.excess - leftover
    for row in reg.loop(rows):
        source, target = src + row * cols, work + row * plan.kept
        folding.fold_runs(target, [source, source + plan.kept], paired)
        folding.fold_runs(target + paired, [source + paired], plan.kept - paired)
    reg.local_mem_bar()
    if leftover:
        mask = first_lanes(folding.dtype, leftover)
        for row in reg.loop(rows):
            target = work + row * plan.kept
            folding.fold(target, [target, src + (row + 1) * cols - leftover], leftover, mask)
        reg.local_mem_bar()


@vector_function
def reduce_columns(kind: str, dst: Pointer, src: Pointer, work: Pointer, rows: int, cols: int, in_place: int) -> None:
    """One result for each column. `work` takes the partial results; it is the source if `in_place`."""
    folding = MatrixFold(kind, src.dtype, cols)
    kept, excess = FoldPlan.of(rows, bool(in_place))
    if not in_place:
        folding.fold_rows(work + excess * cols, [src + excess * cols], kept - excess, cols)
    if excess:
        folding.fold_rows(work, [src, src + kept * cols], excess, cols)
        reg.local_mem_bar()
    if folding.aligned and cols <= folding.lanes // 2 and src.dtype.size < 8:
        # Several narrow rows fit in a register, so each pass halves the matrix as one long run.
        while kept > 2:
            kept //= 2
            folding.fold_runs(work, [work, work + kept * cols], kept * cols)
            reg.local_mem_bar()
    for results in folding.passes(kept):
        for result, start, count, mask in folding.registers_by_row(results, cols):
            items = folding.operands(result, results, neighbours=cols <= folding.lanes)
            folding.fold(work + result * cols + start, [work + item * cols + start for item in items], count, mask)
    folding.fold_runs(dst, [work + row * cols for row in range(folding.left_after_passes(kept))], cols)
