"""Machine code that is the same for every kernel: the command loop, copies and scalar writes.

A command is a run of words: its routine's address, its length, how many operands it takes, how many words of
reach it records, then arguments.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from functools import cache, partial

from perfmodel.engine.native.builder import Function, Value
from perfmodel.engine.native.compiler import MachineCode, compile_function, new_function
from perfmodel.engine.native.context import STALE, Word
from perfmodel.engine.native.conversions import narrow, widen
from perfmodel.model.dtypes import as_dtype

HEADER_WORDS = 4


class ArrayWord(IntEnum):
    """The words that describe one GM array."""

    DATA = 0
    """Null in a run without data."""
    TAGS = 1
    TAINTED = 2
    """The highest tag stored to it so far. While that is zero its tags are left untouched."""
    TAINTED_AT = 3
    """The offset of the burst that stored that tag."""


def _command_loop(code: Function) -> None:
    """Arguments: how many commands, then the commands. Stops after one whose index went out of bounds."""
    position = code.variable("ptr")
    operands, reach = code.context + 8 * Word.NEXT_OPERAND, code.context + 8 * Word.NEXT_REACH
    with code.loop(code.context.word(Word.CORES)) as core:
        (code.context + 8 * Word.UB).store((code.context.word(Word.PLACES).to("ptr") + core * 16).load("i64", 2))
        position.store(code.arguments + 8)
        with code.loop(code.arguments.word(0)) as done:
            command = position.load("ptr")
            code.call(command.word(0).to("ptr"), command + 8 * HEADER_WORDS)
            with code.when(code.context.word(Word.BAD_POINTER).differs(0)):
                (code.context + 8 * Word.COMMANDS_DONE).store(done)
                code.leave()
            operands.store(operands.load("i64") + command.word(2) * 8)
            reach.store(reach.load("i64") + command.word(3) * 8)
            position.store(command + command.word(1) * 8)


def _copy(code: Function, atomic: tuple[str, str] | None = None) -> None:
    """Arguments: the array's description, whether it stores, UB address, bursts, burst bytes, GM pitch, UB pitch,
    padding bytes to the left and right, element size less one, the padding element's bits, the filler's tag, and
    the stale bytes behind a load."""
    array, stores, address, bursts, size, gm_pitch, ub_pitch, left, right, element, value, filler, stale = (
        code.arguments.word(index) for index in range(13)
    )
    array, byte = array.to("ptr"), code.constant("u8", 0)
    data, gm_tags = array.word(ArrayWord.DATA), array.word(ArrayWord.TAGS).to("ptr")
    ub, tags = code.context.word(Word.UB).to("ptr"), code.context.word(Word.TAGS)
    first = code.context.word(Word.NEXT_OPERAND).to("ptr").word(0)
    with code.loop(bursts) as burst:
        offset, slot = first + burst * gm_pitch, address + burst * ub_pitch
        in_gm, in_ub, tags_in_ub = data.to("ptr") + offset, ub + (slot + left), tags.to("ptr") + (slot + left)
        with code.when(stores.differs(0)):
            with code.when(data.differs(0)):
                if atomic:
                    _combine(in_gm, in_ub, size, *atomic)
                else:
                    in_gm.copy_from(in_ub, size)
            with code.when(tags.differs(0)):
                highest = _highest(tags_in_ub, size).to("u64")
                with code.when(highest > array.word(ArrayWord.TAINTED)):
                    (array + 8 * ArrayWord.TAINTED).store(highest)
                    (array + 8 * ArrayWord.TAINTED_AT).store(offset)
                with code.when(array.word(ArrayWord.TAINTED).differs(0) & data.differs(0)):
                    (gm_tags + offset).copy_from(tags_in_ub, size)
        with code.when(stores.equals(0)):
            with code.when(data.differs(0)):
                in_ub.copy_from(in_gm, size)
            with code.loop(left + right) as index:
                place = slot + (index < left).choose(index, index + size)
                given = (value >> (index & element) * 8).to("u8")
                (ub + place).store(filler.equals(0).choose(given, (in_ub + (index & element)).load("u8")))
                with code.when(tags.differs(0)):
                    (tags.to("ptr") + place).store(filler.to("u8"))
            with code.when(tags.differs(0)):
                tags_in_ub.fill(byte, size)
                with code.when(stale.differs(0)):
                    (tags_in_ub + size).fill(code.constant("u8", STALE), stale)
                with code.when(array.word(ArrayWord.TAINTED).differs(0) & data.differs(0)):
                    tags_in_ub.copy_from(gm_tags + offset, size)


def _combine(target: Value, source: Value, size: Value, operation: str, name: str) -> None:
    """An atomic store. Cores that make them never run at once, so plain loads and stores do."""
    dtype = as_dtype(name)
    kind = f"u{8 * dtype.size}" if dtype.is_float else name
    with target.code.loop(size >> dtype.size.bit_length() - 1) as index:
        old, new = ((place + index * dtype.size).load(kind, 1) for place in (target, source))
        if dtype.is_float:
            old, new = widen(old, name), widen(new, name)
        result = old + new if operation == "add" else old.max(new) if operation == "max" else old.min(new)
        (target + index * dtype.size).store(narrow(result, name) if dtype.is_float else result)


def _highest(place: Value, size: Value) -> Value:
    code = place.code
    found = code.variable("u8", 64)
    found.store(code.constant("u8", 0, 64))
    lanes = code.vector("u8", range(64))
    with code.loop(size + 63 >> 6) as block:
        inside = lanes < (size - block * 64).min(64).to("u8")
        found.store(found.load("u8", 64).max(inside.choose((place + block * 64).load("u8", 64), 0)))
    return found.load("u8", 64).fold("umax")


def _write_scalar(code: Function) -> None:
    """Arguments: the array's description (null for UB), the UB address, and the size."""
    array, address, size = (code.arguments.word(index) for index in range(3))
    operands = code.context.word(Word.NEXT_OPERAND).to("ptr")

    def write(data: Value, tags: Value, has_tags: Value, offset: Value, bits: Value) -> None:
        with code.when(data.differs(0)):
            (data.to("ptr") + offset).copy_from(bits, size)
            with code.when(has_tags.differs(0)):
                (tags.to("ptr") + offset).fill(code.constant("u8", 0), size)

    with code.when(array.equals(0)):
        tags = code.context.word(Word.TAGS)
        write(code.context.word(Word.UB), tags, tags, address, operands)
    with code.when(array.differs(0)):
        data, tags, tainted, _ = (array.to("ptr").word(word) for word in ArrayWord)
        write(data, tags, tainted, operands.word(0), operands + 8)


WRITERS: dict[str, Callable[[Function], None]] = {
    "command_loop": _command_loop,
    "copy": _copy,
    "write_scalar": _write_scalar,
}


@cache
def routine(name: str, atomic: tuple[str, str] | None = None) -> MachineCode:
    code = new_function(name)
    (partial(_copy, atomic=atomic) if atomic else WRITERS[name])(code)
    return compile_function(code)
