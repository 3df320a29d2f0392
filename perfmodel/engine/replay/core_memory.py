"""The UB of some cores, and the replay of their commands on real bytes."""

from __future__ import annotations

import ctypes
import threading
from array import array as packed
from collections.abc import Callable, Sequence
from functools import cache
from itertools import compress
from operator import countOf
from typing import Any, NamedTuple

import numpy as np

from perfmodel.engine.native.compiler import MachineCode
from perfmodel.engine.native.context import BUFFER_TAGS, POISON, RAGGED_TAGS, UNALLOCATED, Word
from perfmodel.engine.replay.global_memory import GlobalMemory
from perfmodel.engine.replay.nd_loads import encode_nd_load
from perfmodel.engine.replay.routines import HEADER_WORDS, CopyArguments, routine
from perfmodel.engine.vector.compiled import compiled
from perfmodel.model.dtypes import Array, DType
from perfmodel.model.errors import Finding, KernelError
from perfmodel.model.program import (
    Buffer,
    CacheFlush,
    Call,
    Command,
    Copy,
    Filler,
    IndexLogs,
    Padding,
    ScalarAccess,
    SyncAll,
    describe_address,
    operand_count,
)
from perfmodel.model.special_registers import BYTES_BEHIND_UB, OVERREAD_BYTES

_NO_PADDING = Padding(0, 0, 1, 0)
_REPLAYED = frozenset([Copy, Call, ScalarAccess, CacheFlush])
_compiling = threading.Lock()


class Script(NamedTuple):
    """Commands as words for the command loop."""

    words: Array
    commands: list[Command]
    log_lengths: list[int]
    """For each call that gathers or scatters."""
    sync_alls: int
    has_data: bool


def write_script(commands: Sequence[Command], gm: GlobalMemory, *, tracking: bool) -> Script:
    # A script holds bare addresses of cached code. Two threads filling one cache entry would free one's code.
    with _compiling:
        known, listed, parts = gm.encoded[tracking], list[Command](), list[bytes]()
        for command in compress(commands, map(_REPLAYED.__contains__, map(type, commands))):
            encoded = known.get(command)
            if encoded is None:
                encoded = known[command] = packed("q", _encode(command, gm, tracking)).tobytes()
            if encoded:
                parts.append(encoded)
                listed.append(command)
    words = np.frombuffer(b"".join([packed("q", [len(listed)]), *parts]), np.int64)
    log_lengths = [c.binding.trace.log_words for c in listed if type(c) is Call and c.binding.trace.indexed]
    return Script(words, listed, log_lengths, countOf(map(type, commands), SyncAll), gm.has_data)


def _encode(command: Command, gm: GlobalMemory, tracking: bool) -> list[int]:
    arguments: Sequence[int]
    if isinstance(command, Call):
        binding, trace = command.binding, command.binding.trace
        places = [word for pair in zip(binding.addresses, binding.limits, strict=True) for word in pair]
        code, immediates = compiled(trace, tracking)
        arguments = [immediates.ctypes.data, *places]
    elif isinstance(command, Copy) and command.nd:
        code, arguments = encode_nd_load(command, command.nd, gm)
    elif isinstance(command, Copy):
        code, arguments = _copy_routine(command, gm), _copy_arguments(command, gm)
    elif isinstance(command, ScalarAccess) and command.writes and not command.atomic:
        array = 0 if command.array is None else gm.description(command.array, for_writing=True)
        code, arguments = routine("write_scalar"), [array, command.address, command.size]
    elif not isinstance(command, ScalarAccess | CacheFlush) or command.array is None:
        return []
    else:
        # A read, a flush or an atomic operation only steps over its operands, so it is a write of no bytes.
        code, arguments = routine("write_scalar"), [0, 0, 0]
    return [code.address, HEADER_WORDS + len(arguments), operand_count(command), *arguments]


def _copy_routine(copy: Copy, gm: GlobalMemory) -> MachineCode:
    """Every atomic store that moves real bytes is watched."""
    return routine("watched_copy", copy.atomic) if gm.watches(copy) else routine("copy")


def _copy_arguments(copy: Copy, gm: GlobalMemory) -> CopyArguments:
    padding = copy.padding or _NO_PADDING
    is_broadcast = copy.burst_bytes == padding.element_bytes < copy.ub_pitch and not padding.left
    return CopyArguments(
        array=gm.description(copy.array, for_writing=copy.writes_gm),
        stores=copy.writes_gm,
        address=copy.address,
        bursts=copy.bursts,
        size=copy.burst_bytes,
        gm_pitch=copy.gm_pitch,
        ub_pitch=copy.ub_pitch,
        left=padding.left,
        right=padding.right,
        element_mask=padding.element_bytes - 1,
        padding_bits=padding.value or 0,
        filler_tag=gm.filler_tag(Filler(copy.site, is_broadcast)) if padding.value is None else 0,
        stale_bytes=copy.stale_bytes,
        unwritten_note=gm.unwritten_note(copy) if copy.atomic or not copy.writes_gm else 0,
    )


@cache
def entry_point(name: str) -> Callable[[int, int], None]:
    """A routine as a function of the addresses of its context and its arguments. It releases the interpreter lock."""
    with _compiling:
        return ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(routine(name).address)


class CoreMemory:
    """A row of UB for each core. With `tracking`, every byte has a tag that says whether it is defined."""

    def __init__(self, ub_bytes: int, *, tracking: bool, cores: int = 1) -> None:
        shape = (cores, ub_bytes + BYTES_BEHIND_UB)
        self.ub = _aligned(shape, POISON)
        self.tags = _aligned(shape, UNALLOCATED) if tracking else None
        self.context = np.zeros(len(Word), np.int64)
        self.context[Word.UB_END] = ub_bytes + OVERREAD_BYTES
        self._context_address = self.context.ctypes.data
        self._use(np.arange(cores))
        self._labelled, self._has_run = 0, False
        self.index_logs: IndexLogs = {}

    def _use(self, rows: Array) -> None:
        self._rows, offsets = rows, rows * self.ub.strides[0]
        tags = 0 * offsets if self.tags is None else self.tags.ctypes.data + offsets
        self.places = np.column_stack([self.ub.ctypes.data + offsets, tags])
        self.context[Word.CORES], self.context[Word.PLACES] = len(rows), self.places.ctypes.data

    def part(self, positions: Sequence[int]) -> CoreMemory:
        """These of its cores, to go on apart from the others. Their bytes stay where they are."""
        part = object.__new__(CoreMemory)
        vars(part).update(vars(self))
        part.context, part.index_logs = self.context.copy(), self.index_logs.copy()
        part._context_address = part.context.ctypes.data
        part.keep(positions)
        return part

    def copy(self) -> CoreMemory:
        """Its cores with bytes of their own. It must have tags."""
        assert self.tags is not None
        copy = CoreMemory(self.ub.shape[1] - BYTES_BEHIND_UB, tracking=True, cores=len(self._rows))
        assert copy.tags is not None
        copy.ub[:], copy.tags[:] = self.ub[self._rows], self.tags[self._rows]
        copy._labelled, copy._has_run = self._labelled, self._has_run
        return copy

    def keep(self, positions: Sequence[int]) -> None:
        """Goes on with only these of its cores."""
        self._use(self._rows[positions])

    def elements(self, address: int, dtype: DType) -> list[Any]:
        """For each core, a Python int or a NumPy scalar of a float type."""
        values = self.ub[self._rows, address : address + dtype.size].view(dtype.dtype).ravel()
        return list(values if dtype.is_float else values.tolist())

    def holds_undefined(self, address: int, size: int) -> bool:
        return self.tags is not None and bool(self.tags[self._rows, address : address + size].max() >= RAGGED_TAGS.stop)

    def label(self, buffers: Sequence[Buffer]) -> None:
        """Marks the unwritten bytes of new buffers with their buffer, so that a finding can name it."""
        if self.tags is not None:
            for index in range(self._labelled, len(buffers)):
                tags = self.tags[:, buffers[index].address : buffers[index].end]
                unwritten = tags == UNALLOCATED if self._has_run else slice(None)
                tags[unwritten] = BUFFER_TAGS[index] if index < len(BUFFER_TAGS) else UNALLOCATED
        self._labelled, self._has_run = len(buffers), True

    def run(self, script: Script, operands: Array, buffers: Sequence[Buffer]) -> int:
        """Replays a script with a row of operands for each core, and says how many operands it took.

        A `sync_all` can only be its last command, since the other cores must catch up there.
        """
        self.label(buffers)
        context, first = self.context, operands.ctypes.data
        context[Word.NEXT_OPERAND], context[Word.HAS_DATA] = first, script.has_data
        if script.log_lengths:
            logs = np.full((len(self._rows), sum(script.log_lengths)), -1, np.int32)
            context[Word.NEXT_LOG_ENTRY] = logs.ctypes.data
        entry_point("command_loop")(self._context_address, script.words.ctypes.data)
        if script.log_lengths:
            for of_call in np.split(logs, np.cumsum(script.log_lengths[:-1]), axis=1):
                self.index_logs[len(self.index_logs)] = {of_core.tobytes() for of_core in of_call}
        if context[Word.BAD_POINTER]:
            finding, context[Word.BAD_POINTER] = self._index_fault(script, buffers), 0
            raise KernelError([finding])
        context[Word.PHASE] += script.sync_alls
        return int(context[Word.NEXT_OPERAND] - first) // 8

    def finished_logs(self, script: Script) -> int:
        """After an index fault, how many of the script's calls had completed their logs."""
        done = script.commands[: self.context[Word.COMMANDS_DONE]]
        return sum(type(command) is Call and bool(command.binding.trace.indexed) for command in done)

    def _index_fault(self, script: Script, buffers: Sequence[Buffer]) -> Finding:
        call = script.commands[self.context[Word.COMMANDS_DONE]]
        assert isinstance(call, Call)
        pointer = abs(int(self.context[Word.BAD_POINTER])) - 1
        if self.context[Word.BAD_POINTER] < 0:
            return _store_overrun(call, pointer, int(self.context[Word.BAD_INDEX]), buffers)
        trace = call.binding.trace
        step = next(trace.steps[access.position] for access in trace.indexed if access.pointer == pointer)
        start = call.binding.addresses[pointer] + step.values[0]
        elements = (call.binding.limits[pointer] - start) // step.instruction.options[-1]
        name, index = step.instruction.name, int(self.context[Word.BAD_INDEX]) % (1 << 64)
        tensor = f"{describe_address(buffers, start)}, which has {elements:,} elements"
        if name == "gather_b" and index % 32:
            message = f"gather_b offset {index:,} needs to be a multiple of 32 B"
            return Finding("misaligned", message, tuple(filter(None, (step.site, call.site))))
        if name.endswith("squeezed") and self.context[Word.BAD_INDEX] < 0:
            message = (
                "a squeezed store appends behind the count in AR, which this kernel has not cleared; call clear_spr"
            )
        elif name.endswith("squeezed"):
            message = f"the squeezed elements reach index {index:,}, outside {tensor}; make room for them all"
        else:
            message = f"{name} index {index:,} is outside {tensor}; mask or clamp the indices"
        return Finding("out_of_bounds", message, tuple(filter(None, (step.site, call.site))))


def _store_overrun(call: Call, pointer: int, end: int, buffers: Sequence[Buffer]) -> Finding:
    """The finding for a guarded store whose active lanes reach up to `end`, beyond their tensor."""
    trace, base, limit = call.binding.trace, call.binding.addresses[pointer], call.binding.limits[pointer]
    stores = (access for access in trace.accesses if access.guarded and access.pointer == pointer)
    store = next(access for access in stores if access.extent[0] < end - base <= access.extent[1])
    message = (
        f"the mask of a store in {call.name} selects a lane that ends {end - limit:,} B past the end of its tensor in "
        f"{describe_address(buffers, limit - 1)}; combine that mask with one for the tensor's length"
    )
    return Finding("out_of_bounds", message, tuple(filter(None, (trace.steps[store.position].site, call.site))))


def _aligned(shape: tuple[int, int], byte: int) -> Array:
    """Aligned to a host cache line, so that registers never straddle two."""
    size = shape[0] * shape[1]
    memory = np.full(size + 64, byte, np.uint8)
    skip = -memory.ctypes.data % 64
    return memory[skip : skip + size].reshape(shape)
