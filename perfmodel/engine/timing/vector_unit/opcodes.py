"""From an instruction to the hardware operations that carry it out, with their timing."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from perfmodel.engine.timing.vector_unit.expansion import WIDE_TYPES, is_integer, stages_of
from perfmodel.model.device.sequences import SequenceTerm
from perfmodel.model.device.vector_unit import OpcodeGroup, VectorUnit
from perfmodel.model.vector.ir import Instruction

KINDS = range(6)
COMPUTE, PREDICATE, LOAD, STORE, BARRIER, RENAME = KINDS

_PUBLISHED_ACCESSES = frozenset(["VLDS", "VSTS", "VSLDB", "VSSTB", "VSTUS", "VSTAS", "PSTU"])
_ONCE_FOR_AN_UNALIGNED_RUN = ("VLDAS", "VSTAS")
_HALVES = ("f16", "bf16")


class OpTiming(NamedTuple):
    kind: int
    pipeline: int = 0
    """An index into the unit's pipelines."""
    ports: int = 1
    interval: int = 1
    """The cycles until its pipeline takes the next or, for a barrier, until it lets stores pass."""
    latency: int = 0
    """The cycles until it completes or, for a barrier, until it lets loads pass."""
    slow_bypass: bool = False
    """It takes its operands from the slow bypass."""
    result_delay: int = 0
    """From its start until its result is on the fast bypass."""
    slow_result_delay: int = 0
    dispatch_wait: int = 0
    """Cycles for which it holds up dispatch."""


class Decoded(NamedTuple):
    stages: tuple[tuple[OpTiming, ...], ...]
    """One operation, or for an instruction done in software, the stages of its sequence."""
    assumed: str
    """The opcode to warn of if the timing is assumed, and otherwise empty."""


@lru_cache(maxsize=4096)
def decode(instruction: Instruction, unit: VectorUnit) -> Decoded:
    opcode, dtype, source = instruction.opcode, instruction.dtype, instruction.source_dtype or instruction.dtype
    if not opcode:
        return Decoded(((OpTiming(RENAME),),), "")
    if opcode == "MEMBAR":
        loads, stores = unit.barriers.cycles_of(instruction.mode)
        timing = OpTiming(BARRIER, interval=stores, latency=loads)
        return Decoded(((timing,),), "MEMBAR" * (instruction.mode == "store_store"))
    if opcode == "VDUP" and (not instruction.src or instruction.name == "merge_scalar"):
        opcode = "VBR"  # Duplicating a scalar moves nothing between lanes, so it is timed as a broadcast.

    def timing_of(term: SequenceTerm) -> OpTiming:
        if term.opcode == opcode and instruction.pointer is not None:
            wait = unit.front_end.unaligned_cycles if opcode in _ONCE_FOR_AN_UNALIGNED_RUN else 0
            timing = access_timing(_writes_memory(instruction), timed_mode(instruction), unit)
            return timing._replace(dispatch_wait=wait)
        return _operation_timing(term.opcode, term.dtype or dtype, term.dtype or source, unit)

    if stages := stages_of(opcode, instruction, unit):
        typed = source if source in WIDE_TYPES else dtype
        name = f"{opcode}.{typed}" if typed in WIDE_TYPES or is_integer(typed) else opcode
        return Decoded(tuple(tuple(map(timing_of, stage)) for stage in stages), name)
    is_published = opcode in _PUBLISHED_ACCESSES or (
        instruction.pointer is None and not _group_of(opcode, unit).assumed
    )
    return Decoded(((timing_of(SequenceTerm(opcode)),),), "" if is_published else opcode)


def _writes_memory(access: Instruction) -> bool:
    """Unaligned accesses in both directions write a carry register, so for them the opcode decides."""
    return access.opcode.startswith(("VST", "PST")) or not access.dst


def timed_mode(instruction: Instruction) -> str:
    """Data decides where a squeezed store goes, but its bytes lie together like those of any unaligned one."""
    return "unaligned" if instruction.opcode in ("VSTUR", "VSTAR") else instruction.mode


def access_timing(is_store: bool, mode: str, unit: VectorUnit) -> OpTiming:
    extra = unit.accesses.indexed_extra_latency if mode == "indexed" else 0
    if is_store:
        return OpTiming(STORE, latency=extra, slow_bypass=True)
    delay = unit.forwarding.load_to_use + extra
    return OpTiming(LOAD, result_delay=delay, slow_result_delay=delay + unit.forwarding.slow_bypass)


def _group_of(opcode: str, unit: VectorUnit) -> OpcodeGroup:
    named = (group for group in unit.opcodes.values() if opcode in group.names.split())
    return next(named, unit.opcodes["default"])


@lru_cache(maxsize=1024)
def _operation_timing(opcode: str, dtype: str, source_dtype: str, unit: VectorUnit) -> OpTiming:
    if opcode == "VCVT" and (others := {dtype, source_dtype} - {"f32", *_HALVES}):
        opcode += "_INTEGER" if any(map(is_integer, others)) else "_SMALL"
    group = _group_of(opcode, unit)
    pipeline, forwarding = unit.pipelines[group.pipeline], unit.forwarding
    interval, latency = pipeline.interval, group.latency
    if dtype in _HALVES and source_dtype in _HALVES:
        interval = pipeline.half_interval or interval
        latency += pipeline.half_extra_latency
    elif is_integer(source_dtype):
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
