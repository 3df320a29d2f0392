"""Machine code for N-dimensional loads: five nested loops, which move the bytes and then their tags."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import NamedTuple

from perfmodel.engine.native.builder import Function, Value
from perfmodel.engine.native.compiler import MachineCode, compile_function, new_function
from perfmodel.engine.native.context import Word
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.engine.replay.history import tag_unwritten
from perfmodel.engine.replay.routines import ArrayWord
from perfmodel.model.nd_loads import MOST_AXES, NdAxis, NdLoad
from perfmodel.model.program import Copy

_BLOCK_BYTES = 32


class _Header(NamedTuple):
    """The words before those of the axes."""

    array: int
    address: int
    pads_with_constant: int
    padding_bits: int
    gapless_bytes: int
    """The bytes that it writes to UB if they are one range, and otherwise zero."""
    unwritten_note: int


class _Row(NamedTuple):
    """One run of the innermost loop."""

    gm_offset: Value
    ub_offset: Value
    is_outside: Value
    """It lies in the padding of an outer loop. `gm_offset` is then that of the nearest row."""


def encode_nd_load(copy: Copy, load: NdLoad, gm: GlobalMemory) -> tuple[MachineCode, list[int]]:
    """The routine and its arguments."""
    written, note = load.in_ub(), gm.unwritten_note(copy)
    header = _Header(
        array=gm.description(copy.array, for_writing=False),
        address=copy.address,
        pads_with_constant=load.padding_bits is not None,
        padding_bits=load.padding_bits or 0,
        gapless_bytes=written.length if written.length == load.ub_span else 0,
        unwritten_note=note,
    )
    axes = _fewest_axes(load.axes)
    axes += [NdAxis(1, 0, 0)] * (MOST_AXES - len(axes))
    return _routine(load.element_bytes, bool(note)), [*header, *(word for axis in axes for word in axis)]


def _fewest_axes(axes: tuple[NdAxis, ...]) -> list[NdAxis]:
    """The same load with longer rows. UB is filled in the order of its addresses, which suits the host's cache."""
    joined: list[NdAxis] = []
    for axis in sorted(axes, key=lambda axis: axis.ub_pitch):
        inner = joined[-1] if joined and joined[-1].padded_size == joined[-1].size else None
        if inner and axis == NdAxis(axis.size, inner.size * inner.gm_pitch, inner.size * inner.ub_pitch):
            joined[-1] = inner._replace(size=inner.size * axis.size)
        else:
            joined.append(axis)
    return joined


@cache
def _routine(element_bytes: int, reads_undefined: bool) -> MachineCode:
    code = new_function("nd_load")
    _Writer(code, element_bytes).write(reads_undefined)
    return compile_function(code)


class _Writer:
    def __init__(self, code: Function, element_bytes: int) -> None:
        self._code, self._element_bytes, self._kind = code, element_bytes, f"u{8 * element_bytes}"
        words = (code.arguments.word(index) for index in range(len(_Header._fields) + MOST_AXES * len(NdAxis._fields)))
        array, self._address, pads_with_constant, self._padding, self._gapless, self._note = (
            next(words) for _ in _Header._fields
        )
        self._array, self._pads_with_constant = array.to("ptr"), pads_with_constant.differs(0)
        self._inner, *self._outer = ([next(words) for _ in NdAxis._fields] for _ in range(MOST_AXES))

    def write(self, reads_undefined: bool) -> None:
        code, array = self._code, self._array
        data, tags = array.word(ArrayWord.DATA), code.context.word(Word.TAGS)
        is_tainted = array.word(ArrayWord.TAINTED).differs(0) & data.differs(0)
        constant = code.variable("i64")
        with code.loop(2) as plane:
            is_data = plane.equals(0)
            target = is_data.choose(code.context.word(Word.UB), tags)
            source = is_data.choose(data, is_tainted.choose(array.word(ArrayWord.TAGS), 0))
            constant.store(is_data.choose(self._padding, 0))
            is_wanted = is_data.choose(data, tags).differs(0)
            is_one_fill = source.equals(0) & self._gapless.differs(0)
            with code.when(is_wanted & is_one_fill):
                (target.to("ptr") + self._address).fill(code.constant("u8", 0), self._gapless)
            with code.when(is_wanted & ~is_one_fill):
                self._move(target.to("ptr"), source, constant)
        if reads_undefined:
            with code.when(tags.differs(0)):
                self._tag_unwritten(tags.to("ptr"))

    @contextmanager
    def _rows(self) -> Iterator[_Row]:
        code = self._code
        row = _Row(code.context.word(Word.NEXT_OPERAND).to("ptr").word(0), self._address, code.constant("bool", False))
        with ExitStack() as loops:
            for size, gm_pitch, ub_pitch, left, right in reversed(self._outer):
                trip = loops.enter_context(code.loop(left + size + right))
                nearest = (trip - left).max(0).min(size - 1)
                is_outside = row.is_outside | nearest.differs(trip - left)
                row = _Row(row.gm_offset + nearest * gm_pitch, row.ub_offset + trip * ub_pitch, is_outside)
            yield row

    def _move(self, target: Value, source: Value, constant: Value) -> None:
        """Without a source, every element is the constant."""
        code, (size, gm_pitch, ub_pitch, left, right) = self._code, self._inner
        with self._rows() as row:
            is_constant = source.equals(0) | row.is_outside & self._pads_with_constant
            first = is_constant.choose(constant, source.to("ptr") + row.gm_offset)
            pitch, start = is_constant.choose(0, gm_pitch), target + row.ub_offset
            with code.loop(left + right) as index:
                is_left = index < left
                nearest = first + is_left.choose(0, (size - 1) * pitch)
                padding = self._pads_with_constant.choose(constant, nearest).load(self._kind)
                (start + is_left.choose(index, index + size) * ub_pitch).store(padding)
            self._move_row(start + left * ub_pitch, ub_pitch, first, pitch, size)

    def _move_row(self, target: Value, target_pitch: Value, source: Value, source_pitch: Value, size: Value) -> None:
        code, element, kind = self._code, self._element_bytes, self._kind
        length = size * element
        is_long = target_pitch.equals(element) & (length >= _BLOCK_BYTES)
        is_plain, is_broadcast = is_long & source_pitch.equals(element), is_long & source_pitch.equals(0)
        with code.when(is_plain):
            target.copy_from(source, length)
        with code.when(is_broadcast):
            block = source.load(kind).splat(_BLOCK_BYTES // element)
            with code.loop(length / _BLOCK_BYTES) as index:
                (target + index * _BLOCK_BYTES).store(block)
            (target + (length - _BLOCK_BYTES)).store(block)
        with code.when(~(is_plain | is_broadcast)), code.loop(size) as index:
            (target + index * target_pitch).store((source + index * source_pitch).load(kind))

    def _tag_unwritten(self, tags: Value) -> None:
        code, (size, gm_pitch, ub_pitch, left, right) = self._code, self._inner
        history, element = self._array.word(ArrayWord.HISTORY).to("ptr"), size.like(self._element_bytes)
        with self._rows() as row, code.loop(left + size + right) as trip:
            nearest = (trip - left).max(0).min(size - 1)
            is_padding = row.is_outside | nearest.differs(trip - left)
            with code.when(~(is_padding & self._pads_with_constant)):
                read, written = row.gm_offset + nearest * gm_pitch, row.ub_offset + trip * ub_pitch
                tag_unwritten(history + read, tags + written, element, self._note.to("ptr"))
