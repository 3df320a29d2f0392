"""Making and combining masks."""

from __future__ import annotations

from functools import cache, partial
from typing import Protocol

from perfmodel.ascendc.arguments import field_value, unsupported
from perfmodel.ascendc.enums import CMPMODE
from perfmodel.ascendc.reg.emit import common_type, emit, of_class
from perfmodel.ascendc.reg.enums import HighLowPart, MaskPattern, RegTrait
from perfmodel.ascendc.reg.registers import Counter, MaskReg, RegTensor, declared, mask_lane_size
from perfmodel.ascendc.tracing import offset_field, tracing
from perfmodel.engine.vector.table.masks import first_lanes
from perfmodel.model.dtypes import UNSIGNED, DType, as_dtype, uint8
from perfmodel.model.vector.ir import REGISTER_BYTES

_masks = partial(of_class, MaskReg)


class _Logic(Protocol):
    def __call__(self, dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None: ...


def create_mask(dtype: DType, pattern: MaskPattern = MaskPattern.ALL, trait: RegTrait = RegTrait.ONE) -> MaskReg:
    dtype, mask = _lane_type(dtype, trait), MaskReg(declared("p"))
    emit("create_mask", dtype, (mask,), part=_pattern_bits(pattern.name, dtype.size))
    return mask


@cache
def _pattern_bits(name: str, size: int) -> int:
    lanes = REGISTER_BYTES // size
    if name in ("M3", "M4"):
        return sum(1 << lane * size for lane in range(0, lanes, int(name[1])))
    counts = {"ALL": lanes, "ALLF": 0, "H": lanes // 2, "Q": lanes // 4}
    return first_lanes(counts[name] if name in counts else int(name.removeprefix("VL")), size)


def _lane_type(dtype: DType, trait: RegTrait) -> DType:
    dtype = as_dtype(dtype)
    return dtype if trait is RegTrait.ONE else UNSIGNED[mask_lane_size(dtype, trait)]


def update_mask(dtype: DType, counter: Counter, trait: RegTrait = RegTrait.ONE) -> MaskReg:
    """The first `counter` lanes. Lowers the counter by a register's worth, stopping at zero."""
    if isinstance(counter, int) or not hasattr(counter, "value"):
        raise TypeError("update_mask lowers its counter, so it needs a reg.Counter(n), not a plain number")
    dtype, mask = _lane_type(dtype, trait), MaskReg(declared("p"))
    remaining = offset_field("the counter of update_mask", counter.value, 32)
    count = int(min(remaining, REGISTER_BYTES // dtype.size))
    counter.value = remaining - count
    emit("update_mask", dtype, (mask,), values=(count,))
    return mask


def mask_gen_with_reg_tensor(dst: MaskReg, src: RegTensor, offset: int = 0) -> None:
    """A mask from piece `offset` of a register. A piece has a bit for each 16-bit or 32-bit lane."""
    dtype = common_type("mask_gen_with_reg_tensor", src)
    if dtype.size not in (2, 4):
        raise unsupported(f"reg.mask_gen_with_reg_tensor takes 16-bit and 32-bit types, not {dtype}")
    emit("mask_from_register", dtype, _masks(dst), (src,), part=field_value("offset", offset, 3 + dtype.size // 2))


def move_mask(dtype: DType, bits: int | None = None) -> MaskReg:
    """The mask that `set_vector_mask` stored, or the given one: a bit for each 16-bit or 32-bit lane."""
    dtype, mask, recorder = as_dtype(dtype), MaskReg(declared("p")), tracing()
    if dtype.size not in (2, 4):
        raise unsupported(f"reg.move_mask takes 16-bit and 32-bit types, not {dtype}")
    if bits is None:
        bits, recorder.reads_vector_mask = recorder.core.modes.vector_mask, True
    lane = (1 << dtype.size) - 1
    spread = sum(lane << index * dtype.size for index in range(REGISTER_BYTES // dtype.size) if bits >> index & 1)
    words = [spread >> shift & (1 << 64) - 1 for shift in range(0, 256, 64)]
    emit("move_mask", dtype, (mask,), values=tuple(word - (word >> 63 << 64) for word in words))
    return mask


def compare(dst: MaskReg, src0: RegTensor, src1: RegTensor, mask: MaskReg, mode: CMPMODE = CMPMODE.EQ) -> None:
    emit("compare", common_type("compare", src0, src1), _masks(dst), (src0, src1), mask, mode=mode.value)


def compares(dst: MaskReg, src: RegTensor, scalar: float, mask: MaskReg, mode: CMPMODE = CMPMODE.EQ) -> None:
    emit("compares", common_type("compares", src), _masks(dst), (src,), mask, scalar=scalar, mode=mode.value)


def _logic(name: str) -> _Logic:
    def call(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None:
        emit(name, uint8, _masks(dst), _masks(src0, src1), mask)

    call.__name__ = call.__qualname__ = name
    return call


mask_and, mask_or, mask_xor, mask_select = map(_logic, ("mask_and", "mask_or", "mask_xor", "mask_select"))


def mask_not(dst: MaskReg, src: MaskReg, mask: MaskReg) -> None:
    emit("mask_not", uint8, _masks(dst), _masks(src), mask)


def mask_move(dst: MaskReg, src: MaskReg, mask: MaskReg | None = None) -> None:
    emit("mask_move", uint8, _masks(dst), _masks(src), mask)


def mask_pack(dst: MaskReg, src: MaskReg, part: HighLowPart = HighLowPart.LOWEST) -> None:
    emit("mask_pack", uint8, _masks(dst), _masks(src), part=part.value)


def mask_unpack(dst: MaskReg, src: MaskReg, part: HighLowPart = HighLowPart.LOWEST) -> None:
    emit("mask_unpack", uint8, _masks(dst), _masks(src), part=part.value)


def mask_interleave(dst0: MaskReg, dst1: MaskReg, src0: MaskReg, src1: MaskReg, dtype: DType) -> None:
    emit("mask_interleave", as_dtype(dtype), _masks(dst0, dst1), _masks(src0, src1))


def mask_deinterleave(dst0: MaskReg, dst1: MaskReg, src0: MaskReg, src1: MaskReg, dtype: DType) -> None:
    emit("mask_deinterleave", as_dtype(dtype), _masks(dst0, dst1), _masks(src0, src1))
