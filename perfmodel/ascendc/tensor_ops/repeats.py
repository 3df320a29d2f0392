"""Which lanes a call works on: Level 2's count, and Level 0's mask, repeats and mask mode."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import field_value
from perfmodel.engine.record.core import Core
from perfmodel.engine.record.modes import FULL_MASK
from perfmodel.engine.source import here
from perfmodel.model.dtypes import FOUR_BIT_PAIRS, UNSIGNED, DType
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES

MaskArgument = int | Sequence[int]
"""A lane count, or a bit for each lane in 64-bit words, the low word first."""

LANES, BITS, TOTAL = "lanes", "bits", "total"
_WORDS = (list, tuple, np.ndarray)


class Repeats(NamedTuple):
    """How many registers a call works on, and which of their lanes.

    It goes to a vector function as three plain arguments, because those are the quickest to look up a trace by.
    """

    times: int
    kind: str
    value: int
    """By `kind`: the leading `LANES` of each repeat, the `BITS` of its lanes, or the `TOTAL` of elements."""


def counted(total: int, lanes: int) -> Repeats:
    return Repeats(-(-total // lanes), TOTAL, total)


def mask_value(core: Core, name: str, mask: MaskArgument, is_set_mask: bool) -> int:
    if not is_set_mask:
        return core.modes.vector_mask
    if not isinstance(mask, _WORDS):
        return field_value("mask", mask, 32)
    if len(mask) not in (1, 2):
        raise TypeError(f"the bit mask of {name} is one or two 64-bit words, not {len(mask)}")
    return mask_word(mask[0]) | (mask_word(mask[1]) << 64 if len(mask) == 2 else 0)


def mask_word(word: int) -> int:
    """A negative word, such as ~0, stands for its two's complement."""
    return field_value("mask", word, 64, -1 << 63) % (1 << 64)


def leading_lanes(count: int, dtype: DType | None) -> int:
    """The stored mask for a number of lanes. For a whole register of 64-bit lanes, the library sets every bit."""
    return FULL_MASK if dtype and dtype.size == 8 and count == REGISTER_BYTES // 8 else (1 << min(count, 128)) - 1


def is_bit_mask(mask: MaskArgument | None) -> bool:
    return isinstance(mask, _WORDS)


def count_or_mask(
    name: str, count: MaskArgument | None, mask: MaskArgument | None, repeat_times: Any, has_strides: bool = False
) -> MaskArgument:
    """The argument that is Level 2's count or Level 0's mask. A call must not mix the arguments of both forms."""
    if repeat_times is None and (mask is not None or has_strides):
        raise TypeError(f"{name} needs a repeat count with its {'strides' if mask is None else 'mask'}")
    if count is not None and mask is not None:
        raise TypeError(f"{name} takes a count or a mask, not both")
    amount = count if mask is None else mask
    if amount is None:
        raise TypeError(f"{name} needs a count, or a mask with a repeat count and strides")
    return amount


def store_bit_mask(core: Core, name: str, mask: MaskArgument) -> None:
    """Most calls store a bit mask only in normal mode. Those that also do in counter mode call this."""
    if is_bit_mask(mask):
        core.modes.vector_mask = mask_value(core, name, mask, True)


def warn_of_ignored_stored_mask(core: Core, name: str, mask: MaskArgument, lanes: int) -> None:
    """For a call that uses its mask argument on the device although `is_set_mask` is false."""
    given, stored = mask_value(core, name, mask, True), core.modes.vector_mask
    if core.modes.counter_mode_site is not None:
        differing = (given ^ stored) & 0xFFFFFFFF
    else:
        differing = ((given if is_bit_mask(mask) else leading_lanes(given, None)) ^ stored) & (1 << lanes) - 1
    if differing:
        message = (
            f"{name} ignores is_set_mask=False on this device, so it uses its mask argument, {mask}, "
            "and not the stored mask; pass the real mask"
        )
        core.warn("ignored_argument", message, here())


def count_of(core: Core, count: Any) -> int:
    """Level 2's count. A chip that works by repeats passes it through the stored mask, which it then resets."""
    if core.by_repeats:
        core.modes.reset_mask()
    return field_value("count", count, 31)


def reset_stored_mask(core: Core) -> None:
    """For a call that has no mask, and that a chip which works by repeats must therefore give a full one."""
    if core.by_repeats:
        core.modes.vector_mask = FULL_MASK


def resolve_repeats(
    core: Core, name: str, mask: MaskArgument, repeat_times: int, is_set_mask: bool, lanes: int, repeat_bits: int = 8
) -> Repeats:
    """Applies the core's mask mode and stored mask to a Level-0 call's arguments."""
    times = field_value("repeat_times", repeat_times, repeat_bits)
    value = mask_value(core, name, mask, is_set_mask)
    # The library passes a stored count, or a bit mask for more than 128 lanes, through its reserved UB.
    is_passed = (lanes > 128 and isinstance(mask, _WORDS)) if core.modes.counter_mode_site is None else not is_set_mask
    if is_passed and not core.by_repeats:
        core.ub.scratch_users[here()] = name
    if core.modes.counter_mode_site is not None:
        repeats = counted(value & 0xFFFFFFFF, lanes)
        if times > max(repeats.times, 1) or repeats.times >= 1 << 16:
            message = (
                f"{name} runs in counter mode, so its mask means {repeats.value:,} elements in all and its {times} "
                "repeats are ignored; call set_mask_norm first"
            )
            core.warn("mask_mode", message, here(), core.modes.counter_mode_site)
        return repeats
    if is_set_mask and not isinstance(mask, _WORDS):
        if core.by_repeats:
            core.modes.vector_mask = leading_lanes(value, None)
        return Repeats(times, LANES, min(value, lanes))
    core.modes.vector_mask = value
    return Repeats(times, BITS, value & (1 << lanes) - 1)


def repeat_masks(repeats: Repeats, size: int, halvings: int = 0) -> Iterator[tuple[int, list[reg.MaskReg]]]:
    """Runs the hardware loop of a call on lanes of `size` bytes, and yields each repeat's number and masks.

    The first mask is for those lanes. Each of the `halvings` further ones is for lanes half as wide.
    """

    def packed(mask: reg.MaskReg) -> list[reg.MaskReg]:
        masks = [mask]
        for _ in range(halvings):
            masks.append(reg.MaskReg())
            reg.mask_pack(masks[-1], masks[-2])
        return masks

    counter, dtype = reg.Counter(repeats.value), UNSIGNED[size]
    if repeats.kind == TOTAL:
        for repeat in reg.loop(repeats.times):
            yield repeat, packed(reg.update_mask(dtype, counter))
        return
    masks = packed(reg.update_mask(dtype, counter) if repeats.kind == LANES else _bit_mask(repeats.value, size))
    for repeat in reg.loop(repeats.times):
        yield repeat, masks


def _bit_mask(bits: int, size: int) -> reg.MaskReg:
    mask = reg.move_mask(UNSIGNED[min(size, 4)], bits)
    if size == 8:
        reg.mask_unpack(mask, mask)
    return mask


def element_bits(dtype: DType) -> int:
    """The bits of what a count counts, which for 4-bit numbers is one of them and not a pair."""
    return 4 if dtype in FOUR_BIT_PAIRS else 8 * dtype.size


def mask_bytes(dtype: DType) -> int:
    """The lane width of a type's masks. 64-bit elements lie in a pair of registers, a word in each."""
    return min(dtype.size, 4)


def lanes_of(dtype: DType) -> int:
    return REGISTER_BYTES // mask_bytes(dtype)


@lru_cache(maxsize=4096)
def extent(repeats: Repeats, lanes: int, bits: int, block_stride: int, repeat_stride: int) -> int:
    """How many bytes from an operand's start its active elements, of `bits` each, extend."""

    def end(repeat: int, active: int) -> int:
        if not active or repeat < 0:
            return 0
        block, byte = divmod((active * bits - 1) // 8, BLOCK_BYTES)
        last = block * block_stride * BLOCK_BYTES + byte + 1 if block_stride or not block else BLOCK_BYTES
        return repeat * repeat_stride * BLOCK_BYTES + last

    times, kind, value = repeats
    if kind == TOTAL:
        return max(end(times - 1, (value - 1) % lanes + 1), end(times - 2, lanes))
    return end(times - 1, value if kind == LANES else value.bit_length())
