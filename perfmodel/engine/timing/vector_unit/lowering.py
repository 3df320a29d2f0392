"""From a traced function to what the scheduler runs: blocks of timed operations, shared between trips."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from perfmodel.engine.timing.vector_unit.banks import ADDRESS_PERIOD, Reservation, reservation_of
from perfmodel.engine.timing.vector_unit.blocks import BasicBlock, HardwareLoop, MicroOp, PlacedBlock
from perfmodel.engine.timing.vector_unit.opcodes import LOAD, PREDICATE, STORE, OpTiming, decode, timed_mode
from perfmodel.engine.timing.vector_unit.registers import RegisterPressure, allocate_registers
from perfmodel.engine.timing.vector_unit.shortening import ShortenedTrips
from perfmodel.engine.timing.vector_unit.unrolling import with_compiled_loops
from perfmodel.model.device.vector_unit import VectorUnit
from perfmodel.model.vector.ir import Body, Instruction, Loop, Step

_PATTERNED_MODES = ("strided", "indexed")
"""The banks that these accesses use depend on a stride or on indices as well as on their offset."""


class LoweredFunction(NamedTuple):
    body: tuple[PlacedBlock | HardwareLoop, ...]
    register_names: int
    assumed: frozenset[str]
    pressure: RegisterPressure


def lower(body: Body, addresses: Sequence[int], unit: VectorUnit) -> LoweredFunction:
    lowering = _Lowering(addresses, unit)
    nodes = lowering.sequence(with_compiled_loops(body, unit.window))
    vectors, masks = (
        frozenset(number for name, number in lowering.registers.items() if name.startswith(prefix)) for prefix in "vp"
    )
    pressure = allocate_registers(nodes, vectors, masks, unit)
    return LoweredFunction(nodes, len(lowering.registers), frozenset(lowering.assumed), pressure)


class _TemplateAccess(NamedTuple):
    position: int
    base: int
    is_store: bool
    mode: str


@dataclass
class _BlockTemplate:
    """A straight run of instructions, lowered once, and its placed block for each set of addresses so far."""

    identity: tuple[tuple[Instruction, ...], tuple[str, ...]]
    block: BasicBlock = field(default_factory=lambda: BasicBlock([]))
    accesses: list[_TemplateAccess] = field(default_factory=list)
    by_offset: list[int] = field(default_factory=list)
    """The positions of the accesses whose timing depends on their offset."""
    by_pattern: list[int] = field(default_factory=list)
    """The positions of those whose timing also depends on their stride or their indices."""
    placements: dict[tuple[Any, ...], PlacedBlock] = field(default_factory=dict)


class _Lowering:
    """Equal blocks and loops come out as the same object, so each is lowered and analysed only once."""

    def __init__(self, addresses: Sequence[int], unit: VectorUnit) -> None:
        self.registers: dict[str, int] = {}
        self.assumed: set[str] = set()
        self._addresses = addresses
        self._unit = unit
        self._templates: dict[tuple[Any, ...], _BlockTemplate] = {}
        self._latest = _BlockTemplate(((), ()))
        self._loops: dict[tuple[Any, ...], HardwareLoop] = {}

    def sequence(self, body: Body) -> tuple[PlacedBlock | HardwareLoop, ...]:
        if Loop not in map(type, body):
            return self._straight(body)
        nodes: list[PlacedBlock | HardwareLoop] = []
        steps: list[Step] = []
        for node in body:
            if isinstance(node, Step):
                steps.append(node)
                continue
            nodes += self._straight(steps)
            trips = tuple(map(self.sequence, node.trips))
            laps = node.trips.laps if isinstance(node.trips, ShortenedTrips) else ()
            nodes.append(self._loops.setdefault((trips, laps), HardwareLoop(trips, laps)))
            steps = []
        return *nodes, *self._straight(steps)

    def _straight(self, steps: Body) -> tuple[PlacedBlock, ...]:
        if not steps:
            return ()
        instructions, values, sites = zip(*steps, strict=True)
        template, identity = self._latest, (instructions, sites)
        if template.identity != identity:  # Most trips repeat the last one, and comparing is cheaper than hashing.
            template = self._latest = self._templates.get(identity) or self._new_template(instructions, sites)
        key = tuple([values[position][0] % ADDRESS_PERIOD for position in template.by_offset])
        if template.by_pattern:
            key += tuple([values[position][1:] for position in template.by_pattern])
        placed = template.placements.get(key)
        if placed is None:
            reservations = tuple([self._reservation(access, values[access.position]) for access in template.accesses])
            placed = template.placements[key] = PlacedBlock(template.block, reservations)
        return (placed,)

    def _reservation(self, access: _TemplateAccess, values: tuple[int, ...]) -> Reservation:
        details = values[1:] if access.mode in _PATTERNED_MODES else ()
        address = (access.base + values[0]) % ADDRESS_PERIOD
        return reservation_of(access.is_store, access.mode, address, details, self._unit.accesses)

    def _new_template(self, instructions: tuple[Instruction, ...], sites: tuple[str, ...]) -> _BlockTemplate:
        template = self._templates[instructions, sites] = _BlockTemplate((instructions, sites))
        for position, (instruction, site) in enumerate(zip(instructions, sites, strict=True)):
            mode = timed_mode(instruction)
            operations = [
                MicroOp._make((*fields, len(template.accesses), mode, instruction.opcode, site, 0, 0))
                for fields in self._operations(instruction)
            ]
            template.block.operations += operations
            if instruction.pointer is not None and (kinds := {each.kind for each in operations} & {LOAD, STORE}):
                base = self._addresses[instruction.pointer]
                template.accesses.append(_TemplateAccess(position, base, STORE in kinds, mode))
                if LOAD in kinds or mode in _PATTERNED_MODES:
                    template.by_offset.append(position)
                if mode in _PATTERNED_MODES:
                    template.by_pattern.append(position)
        return template

    def _operations(self, instruction: Instruction) -> list[tuple[Any, ...]]:
        """The timing, the sources and the results of each of the instruction's micro-operations."""
        stages, assumed = decode(instruction, self._unit)
        if assumed:
            self.assumed.add(assumed)
        sources = self._numbers(instruction.src + ((instruction.mask,) if instruction.mask else ()))
        results = self._numbers(instruction.dst)
        if len(stages) == 1 == len(stages[0]):
            return [(*stages[0][0], sources, results)]
        operations, reads, beside_reads = [], sources, sources[:1]
        for number, (*beside, last) in enumerate(stages, 1):
            writes = results if number == len(stages) else self._temporary(last, "path")
            operations += [(*timing, beside_reads, self._temporary(timing, "beside")) for timing in beside]
            operations.append((*last, reads, writes))
            reads = beside_reads = writes
        return operations

    def _temporary(self, timing: OpTiming, role: str) -> tuple[int, ...]:
        """The register that holds a result inside a sequence."""
        return () if timing.kind == STORE else self._numbers((f"{'p' if timing.kind == PREDICATE else 'v'}.{role}",))

    def _numbers(self, names: tuple[str, ...]) -> tuple[int, ...]:
        """Numbers the registers. Those that link unaligned accesses are left out, since they never delay one."""
        names = tuple(name for name in dict.fromkeys(names) if not name.startswith("u"))
        return tuple([self.registers.setdefault(name, len(self.registers)) for name in names])
