"""The two forms of an element-wise call: Level 2 by count, and Level 0 by mask, repeats and strides."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from perfmodel.ascendc import reg
from perfmodel.ascendc.core import field_value, scalar_core, unsupported
from perfmodel.ascendc.functions import VectorFunction
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.dtypes import UNSIGNED, DType
from perfmodel.source import here
from perfmodel.vector.ir import BLOCK_BYTES, REGISTER_BYTES

Mask = int | Sequence[int]

_WIDENING = {
    (1, 2): reg.LoadDist.DIST_UNPACK_B8,
    (2, 4): reg.LoadDist.DIST_UNPACK_B16,
    (4, 8): reg.LoadDist.DIST_UNPACK_B32,
    (1, 4): reg.LoadDist.DIST_UNPACK4_B8,
}
_NARROWING = {
    (1, 2): reg.StoreDist.DIST_PACK_B16,
    (2, 4): reg.StoreDist.DIST_PACK_B32,
    (4, 8): reg.StoreDist.DIST_PACK_B64,
    (1, 4): reg.StoreDist.DIST_PACK4_B32,
}


@dataclass(slots=True)
class BinaryRepeatParams:
    """Strides in 32-byte blocks: between the blocks of one repeat, and between repeats."""

    dst_blk_stride: int = 1
    src0_blk_stride: int = 1
    src1_blk_stride: int = 1
    dst_rep_stride: int = 8
    src0_rep_stride: int = 8
    src1_rep_stride: int = 8

    def strides(self) -> tuple[tuple[int, int], ...]:
        return _checked_strides(self, "dst", "src0", "src1")


@dataclass(slots=True)
class UnaryRepeatParams:
    """Strides in 32-byte blocks: between the blocks of one repeat, and between repeats."""

    dst_blk_stride: int = 1
    src_blk_stride: int = 1
    dst_rep_stride: int = 8
    src_rep_stride: int = 8

    def strides(self) -> tuple[tuple[int, int], ...]:
        return _checked_strides(self, "dst", "src")


def _checked_strides(params: Any, *operands: str) -> tuple[tuple[int, int], ...]:
    block_bits = 8 if len(operands) == 3 else 16
    return tuple(
        (
            field_value(f"{name}_blk_stride", getattr(params, f"{name}_blk_stride"), block_bits),
            field_value(f"{name}_rep_stride", getattr(params, f"{name}_rep_stride"), 8),
        )
        for name in operands
    )


class Repeats(NamedTuple):
    """Which lanes a Level-0 call works on."""

    times: int
    lanes: int | None = None
    """The first so many in every repeat."""
    bits: int | None = None
    """A bit for each lane, in every repeat."""
    total: int | None = None
    """In counter mode: so many elements in all."""


def resolve_repeats(name: str, mask: Mask, repeat_times: int, is_set_mask: bool, lanes: int) -> Repeats:
    """Applies the core's mask mode and stored mask to a Level-0 call's arguments."""
    core, times = scalar_core(), field_value("repeat_times", repeat_times, 8)
    words = [field_value("mask", word, 64) for word in (mask if isinstance(mask, Sequence) else [mask])]
    is_bit_mask = isinstance(mask, Sequence)
    if core.counter_mode_site is not None:
        total = (words[0] if is_set_mask else core.vector_mask) & 0xFFFFFFFF
        repeats = Repeats(-(-total // lanes), total=total)
        if times > max(repeats.times, 1) or repeats.times >= 1 << 16:
            message = (
                f"{name} runs in counter mode, so its mask means {total:,} elements in all and its {times} repeats "
                "are ignored; call set_mask_norm first"
            )
            core.warn("mask_mode", message, here(), core.counter_mode_site)
        return repeats
    if is_set_mask and not is_bit_mask:
        return Repeats(times, lanes=min(words[0], lanes))
    if is_set_mask:
        core.vector_mask = sum(word << 64 * index for index, word in enumerate(words[:2]))
    return Repeats(times, bits=core.vector_mask)


def repeat_masks(repeats: Repeats, dtype: DType) -> Any:
    """Inside a vector function: the hardware loop of a Level-0 call, as `(repeat, mask)`."""
    remaining = reg.Counter(repeats.total or 0)
    if repeats.bits is not None:
        mask = reg.move_mask(dtype, repeats.bits)
    elif repeats.lanes is not None:
        mask = reg.update_mask(dtype, reg.Counter(repeats.lanes))
    for repeat in reg.loop(repeats.times):
        yield repeat, mask if repeats.total is None else reg.update_mask(dtype, remaining)


def check_types(name: str, form: str, tensors: Sequence[Pointer]) -> None:
    """That the device accepts this call. Mixed types are listed there as `source>result`."""
    for tensor in tensors:
        if not isinstance(tensor, LocalTensor):
            raise TypeError(f"{name} takes LocalTensors, not {type(tensor).__name__}")
    device, result = scalar_core().setup.device, tensors[0].dtype.name
    accepted = device.calls.get(name, {}).get(form)
    level = "Level 0" if form == "level0" else "Level 2"
    if not accepted:
        raise unsupported(f"{name} ({level}) does not exist on device {device.name}")
    sources = {tensor.dtype.name for tensor in tensors[1:]} or {result}
    signature = result if sources == {result} else f"{' and '.join(sorted(sources))}>{result}"
    if signature not in accepted:
        raise unsupported(f"{name} ({level}) on {device.name} takes {', '.join(accepted)}, not {signature}")


class Elementwise:
    """A call defined by what it does to one register of each operand.

    `compute(dst, *sources, *settings, mask)` sees every element in a lane of the widest type, narrower ones in
    the lane's low bytes. Scalars among the settings are marked `RunTime`; the rest must be hashable constants.
    """

    def __init__(self, name: str, compute: Callable[..., None], *, reads_dst: bool = False) -> None:
        self.name, self._compute, self._reads_dst = name, compute, reads_dst
        self._by_count = VectorFunction(self._level2)
        self._by_repeats = VectorFunction(self._level0)

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (id(self),), False

    def __call__(
        self,
        tensors: Sequence[LocalTensor],
        settings: Sequence[Any],
        amount: Mask | None,
        repeat_times: int | None = None,
        repeat_params: BinaryRepeatParams | UnaryRepeatParams | None = None,
        is_set_mask: bool = True,
    ) -> None:
        """`amount` is the count, or with `repeat_times`, the mask."""
        if amount is None:
            raise TypeError(f"{self.name} needs a count, or a mask with repeat_times and repeat_params")
        check_types(self.name, "level2" if repeat_times is None else "level0", tensors)
        if repeat_times is None:
            count = field_value("count", amount, 31)
            for tensor in tensors:
                tensor.check_span(self.name, _bytes_of(tensor.dtype, count))
            if count:
                self._by_count.issue(self.name, (count, len(tensors), *tensors, *settings))
            return
        widest = max(tensor.dtype.size for tensor in tensors)
        repeats = resolve_repeats(self.name, amount, repeat_times, is_set_mask, REGISTER_BYTES // widest)
        params = repeat_params or (BinaryRepeatParams() if len(tensors) == 3 else UnaryRepeatParams())
        strides = params.strides()
        if len(strides) != max(len(tensors), 2):
            raise TypeError(f"{self.name} does not take {type(params).__name__}")
        if strides[0][0] == 0:
            raise unsupported(f"{self.name} with a dst block stride of 0 is undefined")
        for tensor, (block_stride, repeat_stride) in zip(tensors, strides, strict=False):
            tensor.check_span(self.name, _reach(repeats, tensor.dtype.size, widest, block_stride, repeat_stride))
        if repeats.times:
            self._by_repeats.issue(self.name, (repeats, strides, len(tensors), *tensors, *settings))

    def _level2(self, count: int, operands: int, *rest: Any) -> None:
        pointers, settings = rest[:operands], rest[operands:]
        widest = max(pointer.dtype.size for pointer in pointers)
        lanes, remaining = REGISTER_BYTES // widest, reg.Counter(count)
        registers = [reg.RegTensor(pointer.dtype) for pointer in pointers]
        inputs = [*range(1, operands), *[0] * self._reads_dst]
        for trip in reg.loop(-(-count // lanes)):
            mask = reg.update_mask(UNSIGNED[widest], remaining)
            places = [p.reinterpret_cast(UNSIGNED[1]) + _bytes_of(p.dtype, trip * lanes) for p in pointers]
            for operand in inputs:
                dist = _WIDENING.get(_widths(pointers[operand].dtype, widest), reg.LoadDist.DIST_NORM)
                reg.load_align(registers[operand], places[operand], dist=dist)
            self._compute(*registers, *settings, mask)
            packing = _NARROWING.get(_widths(pointers[0].dtype, widest), reg.StoreDist.DIST_NORM)
            reg.store_align(places[0], registers[0], mask, dist=packing)

    def _level0(self, repeats: Repeats, strides: tuple[tuple[int, int], ...], operands: int, *rest: Any) -> None:
        pointers, settings = rest[:operands], rest[operands:]
        widest = max(pointer.dtype.size for pointer in pointers)
        registers = [reg.RegTensor(pointer.dtype) for pointer in pointers]
        for repeat, mask in repeat_masks(repeats, UNSIGNED[widest]):
            masks = {widest: mask}
            for size in (size for size in (4, 2, 1) if min(p.dtype.size for p in pointers) <= size < widest):
                masks[size] = reg.MaskReg()
                reg.mask_pack(masks[size], masks[2 * size])
            reg.local_mem_bar(reg.MemType.VEC_STORE, reg.MemType.VEC_LOAD)
            for operand in (*range(1, operands), *[0] * self._reads_dst):
                register, (block_stride, repeat_stride) = registers[operand], strides[operand]
                size = register.dtype.size
                reg.load_blocks(register, pointers[operand], block_stride, masks[size], repeat * repeat_stride)
                for narrow in sorted(masks)[sorted(masks).index(size) : -1]:
                    reg.unpack(register.view(UNSIGNED[2 * narrow]), register.view(UNSIGNED[narrow]))
            self._compute(*registers, *settings, mask)
            result = registers[0]
            for size in (size for size in sorted(masks, reverse=True)[1:] if size >= result.dtype.size):
                reg.pack(result.view(UNSIGNED[size]), result.view(UNSIGNED[2 * size]))
            reg.store_blocks(pointers[0], result, strides[0][0], masks[result.dtype.size], repeat * strides[0][1])


def _bytes_of(dtype: DType, count: int) -> int:
    return (count + 1) // 2 if dtype.name == "i4x2" else count * dtype.size


def _widths(dtype: DType, widest: int) -> tuple[int, int]:
    return (1, 4) if dtype.name == "i4x2" else (dtype.size, widest)


def _reach(repeats: Repeats, size: int, widest: int, block_stride: int, repeat_stride: int) -> int:
    """How many bytes from an operand's start its active lanes extend."""
    lanes = REGISTER_BYTES // widest

    def end(repeat: int, active: int) -> int:
        block, byte = divmod(active * size - 1, BLOCK_BYTES)
        last = (block * block_stride * BLOCK_BYTES + byte + 1) if block_stride or not block else BLOCK_BYTES
        return repeat * repeat_stride * BLOCK_BYTES + last if active and repeat >= 0 else 0

    if repeats.total is not None:
        return max(end(repeats.times - 1, (repeats.total - 1) % lanes + 1), end(repeats.times - 2, lanes))
    bits = (repeats.bits or 0) & (1 << lanes) - 1
    return end(repeats.times - 1, operator.index(bits.bit_length() if repeats.lanes is None else repeats.lanes))
