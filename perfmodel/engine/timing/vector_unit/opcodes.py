"""From an instruction to the hardware operations that carry it out, with their timing."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from perfmodel.model.device.vector_unit import OpcodeGroup, VectorUnit
from perfmodel.model.vector.ir import Instruction

KINDS = range(6)
COMPUTE, PREDICATE, LOAD, STORE, BARRIER, RENAME = KINDS

_PUBLISHED_ACCESSES = frozenset(["VLDS", "VSTS", "VSLDB", "VSSTB", "VSTUS", "VSTAS", "PSTU"])
_HALVES = ("f16", "bf16")
_WIDE = ("i64", "u64")


class OpTiming(NamedTuple):
    kind: int
    pipeline: int = 0
    """An index into the unit's pipelines."""
    ports: int = 1
    interval: int = 1
    latency: int = 0
    """The cycles until it completes or, for a barrier, until it lets accesses pass."""
    slow_bypass: bool = False
    """It takes its operands from the slow bypass."""
    result_delay: int = 0
    """From its start until its result is on the fast bypass."""
    slow_result_delay: int = 0


class Decoded(NamedTuple):
    chain: tuple[OpTiming, ...]
    """One entry, or several dependent ones for an operation done in software."""
    assumed: str
    """The opcode to warn of if the timing is assumed, and otherwise empty."""


def decode(instruction: Instruction, unit: VectorUnit) -> Decoded:
    opcode = instruction.opcode
    if not opcode:
        return Decoded((OpTiming(RENAME),), "")
    if opcode == "MEMBAR":
        cycles = getattr(unit.barriers, instruction.mode, unit.barriers.all)
        return Decoded((OpTiming(BARRIER, latency=cycles),), "MEMBAR" * (instruction.mode == "store_store"))
    if instruction.pointer is not None:
        timing = access_timing(_writes_memory(instruction), instruction.mode, unit)
        return Decoded((timing,), "" if opcode in _PUBLISHED_ACCESSES else opcode)
    if opcode == "VDUP" and not instruction.src:
        opcode = "VBR"  # Duplicating a scalar moves nothing between lanes, so it is timed as a broadcast.
    return _decode_operation(opcode, instruction.dtype, instruction.source_dtype or instruction.dtype, unit)


def _writes_memory(access: Instruction) -> bool:
    """Unaligned accesses in both directions write a carry register, so for them the opcode decides."""
    return access.opcode.startswith(("VST", "PST")) or not access.dst


def access_timing(is_store: bool, mode: str, unit: VectorUnit) -> OpTiming:
    extra = unit.accesses.indexed_extra_latency if mode == "indexed" else 0
    if is_store:
        return OpTiming(STORE, latency=extra, slow_bypass=True)
    delay = unit.forwarding.load_to_use + extra
    return OpTiming(LOAD, result_delay=delay, slow_result_delay=delay + unit.forwarding.slow_bypass)


@lru_cache(maxsize=1024)
def _decode_operation(opcode: str, dtype: str, source_dtype: str, unit: VectorUnit) -> Decoded:
    name = opcode
    if opcode in ("VDIV", "VCVT") and (_is_integer(dtype) or _is_integer(source_dtype)):
        name += "_INTEGER"
    groups = [_group_of(part, unit) for part in unit.sequences.get(name, [name])]
    chain = tuple(_timing(group, dtype, source_dtype, unit) for group in groups)
    if chain[0].kind == COMPUTE and (dtype in _WIDE or source_dtype in _WIDE):
        return Decoded(chain * unit.wide_steps, f"{opcode}.{dtype if dtype in _WIDE else source_dtype}")
    if name not in unit.sequences and not groups[0].assumed:
        return Decoded(chain, "")
    return Decoded(chain, opcode if name == opcode else f"{opcode}.{dtype}")


def _is_integer(dtype: str) -> bool:
    return dtype.startswith(("i", "u"))


def _group_of(opcode: str, unit: VectorUnit) -> OpcodeGroup:
    named = (group for group in unit.opcodes.values() if opcode in group.names.split())
    return next(named, unit.opcodes["default"])


def _timing(group: OpcodeGroup, dtype: str, source_dtype: str, unit: VectorUnit) -> OpTiming:
    pipeline, forwarding = unit.pipelines[group.pipeline], unit.forwarding
    interval, latency = pipeline.interval, group.latency
    if dtype in _HALVES and source_dtype in _HALVES:
        interval = pipeline.half_interval or interval
        latency += pipeline.half_extra_latency
    elif _is_integer(source_dtype):
        interval = pipeline.integer_interval or interval
    fast = group.to_dependent or max(latency - forwarding.lead, forwarding.minimum)
    slow = fast + forwarding.slow_bypass
    return OpTiming(
        kind=PREDICATE if group.pipeline == "predicate" else COMPUTE,
        pipeline=list(unit.pipelines).index(group.pipeline),
        ports=min(pipeline.ports, unit.execution_ports),
        interval=interval,
        latency=latency,
        slow_bypass=pipeline.slow_bypass,
        result_delay=slow if pipeline.slow_bypass else fast,
        slow_result_delay=slow,
    )
