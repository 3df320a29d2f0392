"""Calls that count active lanes: squeezing, the stores that append its result, and histograms."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from weakref import WeakKeyDictionary

from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.reg.addressing import AccessTarget, Address, emit_access, restore_special, save_special, take
from perfmodel.ascendc.reg.emit import common_type, emit
from perfmodel.ascendc.reg.enums import GatherMaskMode, HistogramsBinType, HistogramsType, SpecialPurposeReg
from perfmodel.ascendc.reg.registers import MaskReg, RegTensor, UnalignReg
from perfmodel.ascendc.tracing import Tracing, tracing
from perfmodel.engine.record.vector_recorder import Cell
from perfmodel.model.dtypes import uint8
from perfmodel.model.special_registers import SpecialRegister


@dataclass
class _Appending:
    """The state of the AR register, which counts the bytes that squeezed stores have appended, in one trace."""

    register: UnalignReg = field(default_factory=UnalignReg)
    awaits_store: bool = False
    open_stores: dict[Cell, AccessTarget] = field(default_factory=dict)
    """Where each squeezed store that is not yet closed began, by its carry register."""


_appending: WeakKeyDictionary[Tracing, _Appending] = WeakKeyDictionary()


def clear_spr(register: SpecialPurposeReg = SpecialPurposeReg.AR) -> None:
    """Zeroes AR, the count of bytes that squeezed stores have appended."""
    state = _state(is_read=False)
    if state.open_stores:
        raise unsupported(f"{register.name} is cleared under an open store; call store_unalign_post first")
    state.awaits_store = False
    emit("clear", uint8, (state.register,))


def _state(*, is_read: bool = True) -> _Appending:
    recorder = tracing()
    recorder.needs_this_trip()
    if recorder not in _appending:
        _appending[recorder] = state = _Appending()
        recorder.at_end.append(partial(save_special, SpecialRegister.AR, state.register))
        if is_read:
            restore_special(SpecialRegister.AR, state.register)
    return _appending[recorder]


def squeeze(dst: RegTensor, src: RegTensor, mask: MaskReg, store: GatherMaskMode = GatherMaskMode.NO_STORE_REG) -> None:
    """The active lanes, moved to the front in order. `STORE_REG` counts them for the next `store_unalign`."""
    counter: tuple[UnalignReg, ...] = ()
    if store is GatherMaskMode.STORE_REG:
        state = _state()
        if state.awaits_store:
            raise unsupported("a squeeze with STORE_REG and store_unalign must alternate")
        counter, state.awaits_store = (state.register,), True
    emit("squeeze", common_type("squeeze", dst, src), (dst, *counter), (src, *counter), mask)


def store_squeezed(base: Address, src: RegTensor, carry: UnalignReg) -> None:
    if tracing() not in _appending or not _state().awaits_store:
        raise unsupported("store_unalign needs a count, unless it follows a squeeze with STORE_REG")
    state, place = _state(), take("store_unalign", base, src.dtype.size)
    if carry.cell not in state.open_stores:
        emit("clear", uint8, (carry,))
    if state.open_stores.setdefault(carry.cell, place) != place:
        raise unsupported("a squeezed store changes its pointer while open; call store_unalign_post first")
    state.awaits_store = False
    updated = (state.register, carry)
    emit_access("store_squeezed", updated, (*updated, src), None, place, "indexed", src.dtype.size)


def flush_squeezed(place: AccessTarget, carry: UnalignReg) -> bool:
    """Closes the squeezed store that uses `carry`, and says whether there was one."""
    state = _appending.get(tracing())
    if state is None or state.open_stores.pop(carry.cell, None) is None:
        return False
    updated = (state.register, carry)
    emit_access("flush_squeezed", updated, updated, None, place, "indexed", 1)
    return True


def unsqueeze(dst: RegTensor, mask: MaskReg) -> None:
    """Lane i is the number of active lanes before it."""
    emit("unsqueeze", common_type("unsqueeze", dst), (dst,), (), mask)


def histograms(
    dst: RegTensor,
    src: RegTensor,
    mask: MaskReg,
    bins: HistogramsBinType = HistogramsBinType.BIN0,
    kind: HistogramsType = HistogramsType.FREQUENCY,
) -> None:
    """Adds to lane i the number of active bytes that equal i, or are at most i. `BIN1` starts at 128."""
    if common_type("histograms", src) is not uint8:
        raise unsupported(f"reg.histograms counts u8, not {src.dtype}")
    dtype = common_type("histograms", dst)
    emit("histograms", dtype, (dst,), (dst, src), mask, source_dtype=uint8, mode=kind.value, part=bins.value)
