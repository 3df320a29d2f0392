"""From a traced function to what the scheduler runs: blocks of timed operations, shared between trips."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from perfmodel.engine.timing.vector_unit.banks import ADDRESS_PERIOD, Claim, claim_of
from perfmodel.engine.timing.vector_unit.blocks import Block, Operation, Piece, Repeat
from perfmodel.engine.timing.vector_unit.hoisting import hoist_invariants
from perfmodel.engine.timing.vector_unit.opcodes import LOAD, STORE, decode
from perfmodel.engine.timing.vector_unit.registers import Pressure, allocate_registers
from perfmodel.model.device.vector_unit import VectorUnit
from perfmodel.model.vector.ir import Body, Instruction, Loop, Step

_DETAILED_MODES = ("strided", "indexed")
"""Accesses whose banks depend on more than their offset."""


class Function(NamedTuple):
    body: tuple[Piece | Repeat, ...]
    register_names: int
    assumed: frozenset[str]
    pressure: Pressure


def lower(body: Body, addresses: Sequence[int], unit: VectorUnit) -> Function:
    lowering = _Lowering(addresses, unit)
    nodes = lowering.sequence(body)
    vectors, masks = (
        frozenset(number for name, number in lowering.registers.items() if name.startswith(prefix)) for prefix in "vp"
    )
    pressure = allocate_registers(nodes, vectors, masks, unit)
    return Function(nodes, len(lowering.registers), frozenset(lowering.assumed), pressure)


class _Access(NamedTuple):
    position: int
    base: int
    is_store: bool
    mode: str


@dataclass
class _Shape:
    """A run of instructions, and the pieces that it has given at different addresses."""

    identity: tuple[tuple[Instruction, ...], tuple[str, ...]]
    block: Block = field(default_factory=lambda: Block([]))
    accesses: list[_Access] = field(default_factory=list)
    placed: list[int] = field(default_factory=list)
    """Positions of the accesses whose offset matters."""
    detailed: list[int] = field(default_factory=list)
    """Positions of those whose further values matter too."""
    pieces: dict[tuple[Any, ...], Piece] = field(default_factory=dict)


class _Lowering:
    """Equal pieces and loops come out as the same object, which makes repetition cheap to spot."""

    def __init__(self, addresses: Sequence[int], unit: VectorUnit) -> None:
        self.registers: dict[str, int] = {}
        self.assumed: set[str] = set()
        self._addresses = addresses
        self._unit = unit
        self._shapes: dict[tuple[Any, ...], _Shape] = {}
        self._latest = _Shape(((), ()))
        self._repeats: dict[tuple[tuple[Piece | Repeat, ...], ...], Repeat] = {}

    def sequence(self, body: Body) -> tuple[Piece | Repeat, ...]:
        if Loop not in map(type, body):
            return self._straight(body)
        nodes: list[Piece | Repeat] = []
        steps: list[Step] = []
        for node in body:
            if isinstance(node, Step):
                steps.append(node)
                continue
            hoisted, loop = hoist_invariants(node)
            nodes += self._straight(steps + hoisted)
            trips = tuple(map(self.sequence, loop.trips))
            nodes.append(self._repeats.setdefault(trips, Repeat(trips)))
            steps = []
        return *nodes, *self._straight(steps)

    def _straight(self, steps: Body) -> tuple[Piece, ...]:
        if not steps:
            return ()
        instructions, values, sites = zip(*steps, strict=True)
        shape, identity = self._latest, (instructions, sites)
        if shape.identity != identity:  # Comparing is much cheaper than hashing.
            shape = self._latest = self._shapes.get(identity) or self._new_shape(instructions, sites)
        key = tuple([values[position][0] % ADDRESS_PERIOD for position in shape.placed])
        if shape.detailed:
            key += tuple([values[position][1:] for position in shape.detailed])
        piece = shape.pieces.get(key)
        if piece is None:
            claims = tuple([self._claim(access, values[access.position]) for access in shape.accesses])
            piece = shape.pieces[key] = Piece(shape.block, claims)
        return (piece,)

    def _claim(self, access: _Access, values: tuple[int, ...]) -> Claim:
        details = values[1:] if access.mode in _DETAILED_MODES else ()
        address = (access.base + values[0]) % ADDRESS_PERIOD
        return claim_of(access.is_store, access.mode, address, details, self._unit.accesses)

    def _new_shape(self, instructions: tuple[Instruction, ...], sites: tuple[str, ...]) -> _Shape:
        shape = self._shapes[instructions, sites] = _Shape((instructions, sites))
        for position, (instruction, site) in enumerate(zip(instructions, sites, strict=True)):
            mode = instruction.mode
            for fields in self._chain(instruction):
                operation = Operation._make((*fields, len(shape.accesses), mode, instruction.opcode, site, 0, 0))
                shape.block.operations.append(operation)
            if instruction.pointer is not None and operation.kind in (LOAD, STORE):
                base = self._addresses[instruction.pointer]
                shape.accesses.append(_Access(position, base, operation.kind == STORE, mode))
                if operation.kind == LOAD or mode in _DETAILED_MODES:
                    shape.placed.append(position)
                if mode in _DETAILED_MODES:
                    shape.detailed.append(position)
        return shape

    def _chain(self, instruction: Instruction) -> list[tuple[Any, ...]]:
        """The leading fields of the instruction's operations. Each after the first reads the one before."""
        (first, *rest), assumed = decode(instruction, self._unit)
        if assumed:
            self.assumed.add(assumed)
        reads = self._numbers(instruction.src + ((instruction.mask,) if instruction.mask else ()))
        writes = self._numbers(instruction.dst)
        return [(*first, reads, writes), *((*timing, writes, writes) for timing in rest)]

    def _numbers(self, names: tuple[str, ...]) -> tuple[int, ...]:
        """Carry registers are left out: accesses start in order anyway, and unaligned ones at full rate."""
        names = tuple(name for name in dict.fromkeys(names) if not name.startswith("u"))
        return tuple([self.registers.setdefault(name, len(self.registers)) for name in names])
