"""Published vector functions, rebuilt from their JSON programs as the IR that tracing gives."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from perfmodel.engine.timing.vector_unit import Explanation, explain_function, time_function
from perfmodel.engine.timing.vector_unit.banks import ACCESS_BYTES, indexed_passes
from perfmodel.model.device.chip import Device
from perfmodel.model.device.loading import DEFAULT_DEVICE, load_device
from perfmodel.model.errors import InputError, unknown_name
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES, Body, Instruction, Loop, LoopForm, Step
from perfmodel.model.whole_numbers import whole_number
from perfmodel.studies.validation.fields import text

SPANS = ("vf_execute", "tile_op", "back_to_back", "vec_pipe_busy")
MOST_STEPS = 2_000_000
"""The most instructions and loop trips that a program may execute."""
DEEPEST_NESTING = 16

_BARRIERS = ("store_load", "load_store", "store_store", "all")
_MODES = ("norm", "strided", "unaligned", "indexed", *ACCESS_BYTES)
_MODE_OF_OPCODE = {
    **dict.fromkeys(["VSLDB", "VSSTB"], "strided"),
    **dict.fromkeys(["VGATHER2", "VGATHERB", "VSCATTER"], "indexed"),
    **dict.fromkeys(["VLDAS", "VLDUS", "VSTUS", "VSTAS"], "unaligned"),
    **dict.fromkeys(["PLDS", "PSTS", "PSTU"], "mask"),
}
_ACCESS_OPCODES = ("VLDS", "VSTS", *_MODE_OF_OPCODE)
_DTYPE = re.compile(r"[a-z]+\d\w*|mask|any")
_BUFFER_PITCH = 16384
"""Buffers of unknown address are placed as an allocator would place equal, round sizes: in the same bank."""


def predict(case: Mapping[str, Any], device: Device) -> float:
    """The cycles of a case, from its program, span and buffer addresses alone."""
    if not isinstance(case, Mapping):
        raise InputError(f"a case must be an object, not {case!r:.60}")
    span = case.get("span")
    if span not in SPANS:
        raise unknown_name("span", span, SPANS)
    builder = _TraceBuilder(case.get("buffers"), constant_trips=span == "tile_op")
    time = time_function(*builder.build(case.get("program")), device.vector)
    return time.cycles - time.overlap if span == "back_to_back" else time.cycles


def explain_vector_function(
    program: Sequence[Mapping[str, Any]],
    buffers: Mapping[str, int] | None = None,
    *,
    device: str | os.PathLike[str] | Device = DEFAULT_DEVICE,
) -> Explanation:
    """The cycles of a program of vector instructions, and what limits them. `buffers` gives UB addresses by name."""
    return explain_function(*build_program(program, buffers), load_device(device).vector)


def build_program(
    nodes: Sequence[Mapping[str, Any]], buffers: Mapping[str, int] | None = None
) -> tuple[Body, tuple[int, ...]]:
    """A program's IR and the UB addresses of its pointers. `buffers` gives addresses by name, where known."""
    return _TraceBuilder(buffers, constant_trips=False).build(nodes)


class _ParsedStep(NamedTuple):
    step: Step
    """For an access, its values still lack the offset."""
    address: tuple[int, int] | None = None
    """The offset and its step per trip. Without them, each access starts `advance` bytes behind the last one."""
    advance: int = 0


class _ParsedLoop(NamedTuple):
    times: int
    form: LoopForm | None
    """None if the body is written out, with no loop."""
    body: list[_ParsedStep | _ParsedLoop]


class _TraceBuilder:
    def __init__(self, buffers: Any, constant_trips: bool) -> None:
        if not isinstance(buffers, Mapping | None):
            raise InputError(f"buffers must give an address for each name, not {buffers!r:.60}")
        self._buffers = {
            name: whole_number(f"the address of {name}", at, least=0) for name, at in (buffers or {}).items()
        }
        self._constant_trips = constant_trips
        self._pointers: dict[str, int] = {}
        self._registers: dict[str, str] = {}
        self._cursors: Counter[tuple[int | None, bool]] = Counter()

    def build(self, nodes: Any) -> tuple[Body, tuple[int, ...]]:
        parsed = self._parse(nodes, "program", 0)
        if (size := _size(parsed)) > MOST_STEPS:
            raise InputError(f"the program executes more than the limit of {MOST_STEPS:,} steps: {size:,}")
        addresses = (self._buffers.get(name, index * _BUFFER_PITCH) for name, index in self._pointers.items())
        return self._execute(parsed, 0), tuple(addresses)

    def _parse(self, nodes: Any, path: str, depth: int) -> list[_ParsedStep | _ParsedLoop]:
        if not isinstance(nodes, list | tuple):
            raise InputError(f"{path} must be a list of nodes, not {nodes!r:.60}")
        if depth > DEEPEST_NESTING:
            raise InputError(f"the program nests deeper than the limit of {DEEPEST_NESTING}")
        parsed: list[_ParsedStep | _ParsedLoop] = []
        for index, node in enumerate(nodes):
            site = f"{path}[{index}]"
            if not isinstance(node, Mapping) or not node.keys() & {"loop", "repeat", "barrier", "op"}:
                raise InputError(f"{site} must have one of loop, repeat, barrier and op: {node!r:.60}")
            if "op" in node:
                parsed += self._instruction(node, site)
            elif "barrier" in node:
                if node["barrier"] not in _BARRIERS:
                    raise unknown_name(f"barrier at {site}", node["barrier"], _BARRIERS)
                barrier = Instruction("barrier", "MEMBAR", "", mode=node["barrier"])
                parsed.append(_ParsedStep(Step(barrier, (), site)))
            else:
                key = "loop" if "loop" in node else "repeat"
                count = whole_number(f"{site}.{key}", node[key], least=0)
                form = LoopForm(whole_number(f"{site}.unroll", node.get("unroll", 1)), self._constant_trips)
                body = self._parse(node.get("body"), f"{site}.body", depth + 1)
                parsed.append(_ParsedLoop(count, form if key == "loop" else None, body))
        return parsed

    def _instruction(self, node: Mapping[str, Any], site: str) -> list[_ParsedStep]:
        opcode = text(node["op"], f"{site}.op").upper()
        source_dtype, _, dtype = text(node.get("t", "f32"), f"{site}.t").rpartition(">")
        if not all(map(_DTYPE.fullmatch, (source_dtype or dtype, dtype))):
            raise InputError(f"{site}.t must be a type such as f32, or a cast such as f32>f16, not {node['t']!r:.60}")
        makes_mask = opcode.startswith(("P", "VCMP")) or opcode == "MOVVP"
        carries = _MODE_OF_OPCODE.get(opcode) == "unaligned"
        src = self._names(node.get("src", []), f"{site}.src", "v", carries)
        dst = self._names(node.get("dst", []), f"{site}.dst", "p" if makes_mask else "v", carries)
        mask = self._names([node["mask"]], f"{site}.mask", "p")[0] if node.get("mask") else None
        instruction = Instruction(opcode.lower(), opcode, dtype, dst, src, mask, source_dtype or None)
        if "buf" in node or opcode in _ACCESS_OPCODES:
            return [self._access(instruction, node, site)]
        if not (node.get("merge") and dst):
            return [_ParsedStep(Step(instruction, (_lanes(dtype),) if opcode == "PLT" else (), site))]
        if opcode in ("VMOV", "VDUP"):  # These can keep inactive lanes; the others need a move after them.
            return [_ParsedStep(Step(instruction._replace(src=src + dst), (), site))]
        result = self._names([site], site, "v")
        move = Instruction("vmov", "VMOV", dtype, dst, result + dst, mask)
        return [_ParsedStep(Step(part, (), site)) for part in (instruction._replace(dst=result), move)]

    def _access(self, instruction: Instruction, node: Mapping[str, Any], site: str) -> _ParsedStep:
        pointer = self._pointers.setdefault(text(node.get("buf"), f"{site}.buf"), len(self._pointers))
        implied = "strided" if "block_stride" in node else "indexed" if "index" in node else "norm"
        mode = _MODE_OF_OPCODE.get(instruction.opcode) or node.get("mode", implied)
        if mode not in _MODES:
            raise unknown_name(f"mode at {site}", mode, _MODES)
        element = REGISTER_BYTES // _lanes(instruction.dtype)
        advance = max(ACCESS_BYTES.get(mode, REGISTER_BYTES), element)
        details: tuple[int, ...] = ()
        if mode == "strided":
            details = (whole_number(f"{site}.block_stride", node.get("block_stride", 1), least=0),)
            advance = BLOCK_BYTES if details[0] > 1 else advance  # The next access fills the gaps.
        elif mode == "indexed":
            elements = _index_pattern(node.get("index"), _lanes(instruction.dtype), site)
            details = tuple(indexed_passes(np.array([elements]) * element).tolist()) if elements else ()
            advance = 0
        address = None
        if "addr" in node:
            if not isinstance(node["addr"], list | tuple) or len(node["addr"]) not in (1, 2):
                raise InputError(f"{site}.addr must be [offset] or [offset, step], not {node['addr']!r:.60}")
            offset, step = [*node["addr"], 0][:2]
            address = whole_number(f"{site}.addr", offset, least=0), whole_number(f"{site}.addr", step, least=None)
        access = instruction._replace(mode=mode, pointer=pointer, post_update=bool(node.get("post")))
        return _ParsedStep(Step(access, details, site), address, advance)

    def _names(self, names: Any, what: str, register_class: str, carries: bool = False) -> tuple[str, ...]:
        """The IR's names, which start with the register's class. A register's first use decides that."""
        if not isinstance(names, list | tuple):
            raise InputError(f"{what} must be a list of register names, not {names!r:.60}")
        for name in names:
            prefix = "u" if text(name, what).startswith("u") and carries else register_class
            self._registers.setdefault(name, f"{prefix}{len(self._registers)}")
        return tuple(self._registers[name] for name in names)

    def _execute(self, nodes: list[_ParsedStep | _ParsedLoop], trip: int) -> list[Step | Loop]:
        executed: list[Step | Loop] = []
        for node in nodes:
            if isinstance(node, _ParsedStep):
                executed.append(self._step(node, trip))
            elif node.form is None:
                for _ in range(node.times):
                    executed += self._execute(node.body, trip)
            else:
                executed.append(Loop([self._execute(node.body, index) for index in range(node.times)], node.form))
        return executed

    def _step(self, statement: _ParsedStep, trip: int) -> Step:
        instruction, details, site = statement.step
        if instruction.pointer is None:
            return statement.step
        if statement.address:
            offset = statement.address[0] + trip * statement.address[1]
        else:
            stream = instruction.pointer, bool(instruction.dst)
            offset = self._cursors[stream]
            self._cursors[stream] += statement.advance
        return Step(instruction, (offset, *details), site)


def _index_pattern(pattern: Any, lanes: int, site: str) -> Sequence[int]:
    """The elements that a gather or scatter touches, from a list or a description. It is empty if they are unknown."""
    if isinstance(pattern, list | tuple):
        return [whole_number(f"{site}.index", index, 0, 1 << 32) for index in pattern[:lanes]]
    words = "" if pattern is None else text(pattern, f"{site}.index").lower()
    numbers = [int(number) for number in re.findall(r"\d{1,9}", words)]
    if numbers and re.search(r"stride|every|step|apart", words):
        return [lane * numbers[0] for lane in range(lanes)]
    if re.search(r"contiguous|consecutive|sequential|revers", words):
        return range(lanes)
    if re.search(r"same|broadcast|constant", words):
        return numbers[:1] or [0]
    return numbers if re.search(r"alternat|element", words) else []


def _lanes(dtype: str) -> int:
    bits = re.fullmatch(r"[a-z]+(16|32|64)", dtype)
    return REGISTER_BYTES * 8 // (int(bits[1]) if bits else 8)


def _size(nodes: list[_ParsedStep | _ParsedLoop]) -> int:
    return sum(1 if isinstance(node, _ParsedStep) else node.times * (1 + _size(node.body)) for node in nodes)
