"""Which sequence of instructions the vendor's library uses for an operation that the hardware lacks."""

from __future__ import annotations

from perfmodel.engine.vector.table.row import InstructionSettings
from perfmodel.model.device.sequences import SequenceTerm, Stages
from perfmodel.model.device.vector_unit import VectorUnit
from perfmodel.model.vector.ir import Instruction

WIDE_TYPES = ("i64", "u64", "complex64", "f64")

_WHOLE_IN_ONE_REGISTER = ("VCVT", "VMOV", "VINTLV", "VDINTLV", "VPACK", "VUNPACK")
"""On 64-bit lanes in one register, these are a single instruction."""


def is_integer(dtype: str) -> bool:
    return dtype.startswith(("i", "u"))


def stages_of(opcode: str, instruction: Instruction, unit: VectorUnit) -> Stages | None:
    """None if the hardware has the instruction."""
    source = instruction.source_dtype or instruction.dtype
    if instruction.dtype in WIDE_TYPES or source in WIDE_TYPES:
        return _wide_stages(opcode, instruction, unit)
    names = f"{opcode}_{source.upper()}", f"{opcode}_INTEGER" if is_integer(source) else "", opcode
    return next(filter(None, map(unit.stages.get, names)), None)


def _wide_stages(opcode: str, instruction: Instruction, unit: VectorUnit) -> Stages | None:
    in_two_registers = InstructionSettings(*instruction.options).pairs
    stages = unit.stages.get(f"{opcode}_{instruction.dtype.upper()}") or unit.stages.get(f"{opcode}_WIDE")
    if not stages:
        is_arithmetic = opcode.startswith("V") and instruction.pointer is None
        return ((SequenceTerm(opcode),),) * unit.wide_steps if is_arithmetic else None
    if in_two_registers:
        return stages
    return None if opcode in _WHOLE_IN_ONE_REGISTER else _in_one_register(stages, instruction)


def _in_one_register(stages: Stages, instruction: Instruction) -> Stages:
    """The library first splits each operand into low and high words, and afterwards joins those of the result."""
    has_narrow_index = instruction.mode == "indexed" and instruction.source_dtype not in WIDE_TYPES
    operands = sum(name.startswith("v") for name in instruction.src) - has_narrow_index
    split = (SequenceTerm("PPACK"),) * bool(instruction.mask) + (SequenceTerm("VDINTLV"),) * operands
    join = tuple(SequenceTerm("VINTLV" if name.startswith("v") else "PUNPACK") for name in instruction.dst[:1])
    return tuple(filter(None, (split, *stages, join)))
