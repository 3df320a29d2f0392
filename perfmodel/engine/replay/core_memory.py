"""The UB of some cores, and the replay of their commands on real bytes."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from perfmodel.engine.native.context import BUFFER_TAGS, POISON, UNALLOCATED, Word
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.engine.replay.routines import HEADER_WORDS, routine
from perfmodel.engine.vector.compiled import compiled, rolled
from perfmodel.model.dtypes import Array, DType
from perfmodel.model.errors import Finding, KernelError
from perfmodel.model.program import Buffer, Call, Command, Copy, Filler, Padding, ScalarAccess, describe_address

OVERREAD_BYTES = 512
"""How far a register load may run past the usable UB, into the part that the library reserves."""

_NO_PADDING = Padding(0, 0, 1, 0)
_compiling = threading.Lock()


class Script(NamedTuple):
    """Commands as words for the command loop."""

    words: Array
    commands: list[Command]
    reach_words: int


def write_script(commands: Sequence[Command], gm: GlobalMemory, *, tracking: bool) -> Script:
    # A script holds bare addresses of cached code. Two threads filling one cache entry would free one's code.
    with _compiling:
        _command_loop()
        return _write_script(commands, gm, tracking)


def _write_script(commands: Sequence[Command], gm: GlobalMemory, tracking: bool) -> Script:
    words, reach_words = [0], 0
    listed: list[Command] = []
    known = gm.encoded[tracking]
    for command in commands:
        if type(command) is Copy or type(command) is Call or type(command) is ScalarAccess:
            encoded = known.get(command)
            if encoded is None:
                encoded = known[command] = _encode(command, gm, tracking)
            if encoded:
                words += encoded
                reach_words += encoded[3]
                listed.append(command)
    words[0] = len(listed)
    return Script(np.array(words, np.int64), listed, reach_words)


def _encode(command: Copy | Call | ScalarAccess, gm: GlobalMemory, tracking: bool) -> list[int]:
    reach_words = 0
    if isinstance(command, Call):
        binding, trace = command.binding, command.binding.trace
        places = [word for pair in zip(binding.addresses, binding.limits, strict=True) for word in pair]
        address, operands = compiled(trace, tracking).address, len(trace.scalars)
        arguments = [rolled(trace).immediates.ctypes.data, *places]
        reach_words = binding.reach_words
    elif isinstance(command, Copy):
        stores, padding = command.writes_gm, command.padding or _NO_PADDING
        is_broadcast = command.burst_bytes == padding.element_bytes < command.ub_pitch and not padding.left
        filler = gm.filler_tag(Filler(command.site, is_broadcast)) if padding.value is None else 0
        address, operands = routine("copy", command.atomic).address, 1
        arguments = [
            *(gm.description(command.array, for_writing=stores), stores, command.address),
            *(command.bursts, command.burst_bytes, command.gm_pitch, command.ub_pitch),
            *(
                padding.left,
                padding.right,
                padding.element_bytes - 1,
                padding.value or 0,
                filler,
                command.stale_bytes,
            ),
        ]
    elif command.array is None and not command.writes:
        return []
    else:
        # A read of GM only steps over its operand, so it writes nothing.
        array = 0 if command.array is None else gm.description(command.array, for_writing=command.writes)
        address, operands = routine("write_scalar").address, bool(array) + command.writes
        arguments = [array, command.address, command.size * command.writes]
    return [address, HEADER_WORDS + len(arguments), operands, reach_words, *arguments]


@cache
def _command_loop() -> Any:
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(routine("command_loop").address)


class CoreMemory:
    """A row of UB for each core. With `tracking`, every byte has a tag that says whether it is defined.

    Cores that `share` take turns in one UB.
    """

    def __init__(self, ub_bytes: int, *, tracking: bool, cores: int = 1, share: bool = False) -> None:
        shape = (1 if share else cores, ub_bytes + 2 * OVERREAD_BYTES)
        self.ub = _aligned(shape, POISON)
        self.tags = _aligned(shape, UNALLOCATED) if tracking else None
        self._context = np.zeros(len(Word), np.int64)
        self._context[Word.UB_END] = ub_bytes + OVERREAD_BYTES
        self._context_address = self._context.ctypes.data
        self._use(np.zeros(cores, np.int64) if share else np.arange(cores))
        self._labelled, self._has_run = 0, False
        self._reaches: list[Array] = []

    def _use(self, rows: Array) -> None:
        self._rows, offsets = rows, rows * self.ub.strides[0]
        tags = 0 * offsets if self.tags is None else self.tags.ctypes.data + offsets
        self._places = np.column_stack([self.ub.ctypes.data + offsets, tags])
        self._context[Word.CORES], self._context[Word.PLACES] = len(rows), self._places.ctypes.data

    def keep(self, positions: Sequence[int]) -> None:
        """Goes on with only these of its cores."""
        self._use(self._rows[positions])

    def elements(self, address: int, dtype: DType) -> list[Any]:
        """For each core, a Python int or a NumPy scalar of a float type."""
        values = self.ub[self._rows, address : address + dtype.size].view(dtype.dtype).ravel()
        return list(values if dtype.is_float else values.tolist())

    def holds_undefined(self, address: int, size: int) -> bool:
        return self.tags is not None and bool(self.tags[self._rows, address : address + size].any())

    def label(self, buffers: Sequence[Buffer]) -> None:
        """Marks the unwritten bytes of new buffers with their buffer, so that a finding can name it."""
        if self.tags is not None:
            for index in range(self._labelled, len(buffers)):
                tags = self.tags[:, buffers[index].address : buffers[index].end]
                unwritten = tags == UNALLOCATED if self._has_run else slice(None)
                tags[unwritten] = BUFFER_TAGS[index] if index < len(BUFFER_TAGS) else UNALLOCATED
        self._labelled, self._has_run = len(buffers), True

    def run(self, script: Script, operands: Array, buffers: Sequence[Buffer]) -> int:
        """Replays a script with a row of operands for each core, and says how many operands it took."""
        self.label(buffers)
        context, first = self._context, operands.ctypes.data
        context[Word.NEXT_OPERAND] = first
        if script.reach_words:
            self._reaches.append(np.zeros(script.reach_words * len(self._rows), np.int64))
            context[Word.NEXT_REACH] = self._reaches[-1].ctypes.data
        _command_loop()(self._context_address, script.words.ctypes.data)
        if context[Word.BAD_POINTER]:
            finding, context[Word.BAD_POINTER] = self._index_fault(script, buffers), 0
            raise KernelError([finding])
        return int(context[Word.NEXT_OPERAND] - first) // 8

    def whole_reach(self) -> list[Array]:
        """Where indices have led so far, as one array, or none if there were no indices."""
        return [np.concatenate(self._reaches)] if self._reaches else []

    @property
    def divided_by_zero(self) -> bool:
        return bool(self._context[Word.DIVIDED_BY_ZERO])

    def _index_fault(self, script: Script, buffers: Sequence[Buffer]) -> Finding:
        call = script.commands[self._context[Word.COMMANDS_DONE]]
        assert isinstance(call, Call)
        pointer = int(self._context[Word.BAD_POINTER]) - 1
        trace = call.binding.trace
        step = next(trace.steps[access.position] for access in trace.indexed if access.pointer == pointer)
        start = call.binding.addresses[pointer] + step.values[0]
        elements = (call.binding.limits[pointer] - start) // step.instruction.options[-1]
        name, index = step.instruction.name, int(self._context[Word.BAD_INDEX]) % (1 << 64)
        tensor = f"{describe_address(buffers, start)}, which has {elements:,} elements"
        if name == "gather_b" and index % 32:
            message = f"gather_b offset {index:,} needs to be a multiple of 32 B"
            return Finding("misaligned", message, tuple(filter(None, (step.site, call.site))))
        if name.endswith("squeezed"):
            message = f"the squeezed elements reach index {index:,}, outside {tensor}; make room for them all"
        else:
            message = f"{name} index {index:,} is outside {tensor}; mask or clamp the indices"
        return Finding("out_of_bounds", message, tuple(filter(None, (step.site, call.site))))


def _aligned(shape: tuple[int, int], byte: int) -> Array:
    """Aligned to a host cache line, so that registers never straddle two."""
    size = shape[0] * shape[1]
    memory = np.full(size + 64, byte, np.uint8)
    skip = -memory.ctypes.data % 64
    return memory[skip : skip + size].reshape(shape)
