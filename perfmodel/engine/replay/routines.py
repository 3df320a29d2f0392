"""Machine code that is the same for every kernel: the command loop, copies and scalar writes.

A command is a run of words: its routine's address, its length, how many operands it takes, and then its arguments.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from functools import cache, partial
from typing import NamedTuple

from perfmodel.engine.native.builder import Function, Value
from perfmodel.engine.native.compiler import MachineCode, compile_function, new_function
from perfmodel.engine.native.context import COMPUTED, STALE, Word
from perfmodel.engine.native.conversions import narrow, widen
from perfmodel.engine.replay.history import note_atomic, note_store, tag_unwritten
from perfmodel.model.dtypes import as_dtype

HEADER_WORDS = 3


class ArrayWord(IntEnum):
    """The words that describe one GM array."""

    DATA = 0
    """Null in a run without data."""
    TAGS = 1
    TAINTED = 2
    """The highest tag stored to it so far. While that is zero its tags are left untouched."""
    TAINTED_AT = 3
    """The offset of the burst that stored that tag."""
    HISTORY = 4
    """Null unless the array is watched: see `history`."""


def _command_loop(code: Function) -> None:
    """Arguments: how many commands, then the commands. Stops after one whose index went out of bounds."""
    position = code.variable("ptr")
    operands = code.context + 8 * Word.NEXT_OPERAND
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
            position.store(command + command.word(1) * 8)


def _core_loop(code: Function) -> None:
    """Runs cores in the UB of its own context, until other threads and it have taken them all.

    Arguments: how many cores have been taken, how many there are, and then each core's context and script.
    """
    command_loop = code.constant("i64", routine("command_loop").address).to("ptr")
    with code.loop(count := code.arguments.word(1)):
        taken = code.arguments.count_up()
        with code.when(taken >= count):
            code.leave()
        context, script = ((code.arguments + taken * 16).word(index).to("ptr") for index in (2, 3))
        (context + 8 * Word.PLACES).store(code.context.word(Word.PLACES))
        code.call(command_loop, script, context)


class CopyArguments(NamedTuple):
    """The words that follow a copy's header."""

    array: int
    """The address of its `ArrayWord`s."""
    stores: int
    address: int
    bursts: int
    size: int
    gm_pitch: int
    ub_pitch: int
    left: int
    right: int
    """Bytes of padding."""
    element_mask: int
    """The element size less one."""
    padding_bits: int
    filler_tag: int
    stale_bytes: int
    unwritten_note: int
    """For a copy that reads an array which starts undefined: the address of a word to set if it finds it so."""


def _copy(code: Function, atomic: tuple[str, str] | None = None, is_watched: bool = False) -> None:
    """Only with `is_watched` does it keep or consult the array's history, which takes time to compile and to run."""
    array, stores, address, bursts, size, gm_pitch, ub_pitch, left, right, element, value, filler, stale, note = (
        code.arguments.word(index) for index in range(len(CopyArguments._fields))
    )
    array, byte = array.to("ptr"), code.constant("u8", 0)
    data, gm_tags = array.word(ArrayWord.DATA), array.word(ArrayWord.TAGS).to("ptr")
    history = array.word(ArrayWord.HISTORY).to("ptr")
    ub, tags = code.context.word(Word.UB).to("ptr"), code.context.word(Word.TAGS)
    first = code.context.word(Word.NEXT_OPERAND).to("ptr").word(0)
    with code.loop(bursts) as burst:
        offset, slot = first + burst * gm_pitch, address + burst * ub_pitch
        in_gm, in_ub, tags_in_ub = data.to("ptr") + offset, ub + (slot + left), tags.to("ptr") + (slot + left)
        with code.when(stores.differs(0)):
            if atomic:
                with code.when(tags.differs(0)):
                    with code.when(note.differs(0)):
                        tag_unwritten(history + offset, gm_tags + offset, size, note.to("ptr"))
                    _merge_tags(gm_tags + offset, tags_in_ub, size)
                    _note_tags(array, gm_tags + offset, size, offset)
                _combine(in_gm, in_ub, history + offset, size, *atomic)
            else:
                with code.when(data.differs(0)):
                    if is_watched:
                        note_store(history + offset, in_gm, in_ub, size)
                    in_gm.copy_from(in_ub, size)
                with code.when(tags.differs(0)):
                    _note_tags(array, tags_in_ub, size, offset)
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
                if is_watched:
                    with code.when(note.differs(0)):
                        tag_unwritten(history + offset, tags_in_ub, size, note.to("ptr"))


def _note_tags(array: Value, tags: Value, size: Value, offset: Value) -> None:
    highest = _highest(tags, size).to("u64")
    with array.code.when(highest > array.word(ArrayWord.TAINTED)):
        (array + 8 * ArrayWord.TAINTED).store(highest)
        (array + 8 * ArrayWord.TAINTED_AT).store(offset)


def _merge_tags(target: Value, source: Value, size: Value) -> None:
    """The result of an atomic store is computed from what GM held and from what UB holds."""
    with target.code.loop(size) as index:
        tag = (target + index).load("u8").max((source + index).load("u8"))
        with target.code.when(tag.differs(0)):
            (target + index).store(tag | COMPUTED)


def _combine(target: Value, source: Value, history: Value, size: Value, operation: str, name: str) -> None:
    """An atomic store. Cores that make them never run at once, so plain loads and stores do."""
    dtype, code = as_dtype(name), target.code
    kind = f"u{8 * dtype.size}" if dtype.is_float else name
    with code.loop(size >> dtype.size.bit_length() - 1) as index:
        offset, was_rounded = index * dtype.size, code.constant("bool", False)
        old, new = ((place + offset).load(kind, 1) for place in (target, source))
        if dtype.is_float:
            old, new = widen(old, name), widen(new, name)
        result = old + new if operation == "add" else old.max(new) if operation == "max" else old.min(new)
        if dtype.is_float:
            result = narrow(result, name)
        if dtype.is_float and operation == "add":
            total = widen(result, name)
            was_rounded = ~((total - old).equals(new) & (total - new).equals(old)).lane(0)
        note_atomic(history + offset, dtype.size, was_zero=old.equals(0).lane(0), was_rounded=was_rounded)
        (target + offset).store(result)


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
        data, tags, tainted, _, history = (array.to("ptr").word(word) for word in ArrayWord)
        offset = operands.word(0)
        with code.when(history.differs(0)):
            note_store(history.to("ptr") + offset, data.to("ptr") + offset, operands + 8, size)
        write(data, tags, tainted, offset, operands + 8)


WRITERS: dict[str, Callable[..., None]] = {
    "command_loop": _command_loop,
    "core_loop": _core_loop,
    "copy": _copy,
    "watched_copy": partial(_copy, is_watched=True),
    "write_scalar": _write_scalar,
}


@cache
def routine(name: str, atomic: tuple[str, str] | None = None) -> MachineCode:
    """`atomic` makes a copy combine its bytes with those in GM."""
    code = new_function(name)
    (partial(WRITERS[name], atomic=atomic) if atomic else WRITERS[name])(code)
    return compile_function(code)
