"""From a traced function to what the scheduler runs: blocks of timed operations, shared between trips."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from perfmodel.device.vector_unit import VectorUnit
from perfmodel.timing.vector_unit.banks import ADDRESS_PERIOD, Claim, claim_of
from perfmodel.timing.vector_unit.blocks import Block, Operation, Piece, Repeat
from perfmodel.timing.vector_unit.opcodes import LOAD, STORE, decode, writes_memory
from perfmodel.timing.vector_unit.registers import allocate_registers
from perfmodel.vector.ir import Body, Instruction, Loop, Step


class Function(NamedTuple):
    body: tuple[Piece | Repeat, ...]
    register_names: int
    assumed: frozenset[str]
    live_vectors: int
    """The most vector registers that are live at once."""
    live_masks: int
    spills: int


def lower(body: Body, addresses: Sequence[int], unit: VectorUnit) -> Function:
    lowering = _Lowering(addresses, unit)
    nodes = lowering.sequence(body)
    vectors, masks = (
        frozenset(number for name, number in lowering.registers.items() if name.startswith(prefix))
        for prefix in "vp"
    )
    pressure = allocate_registers(nodes, vectors, masks, unit)
    return Function(nodes, len(lowering.registers), frozenset(lowering.assumed), *pressure)


@dataclass
class _Shape:
    """A run of instructions, and the pieces that it has given at different addresses."""

    instructions: tuple[Instruction, ...]
    block: Block
    accesses: list[tuple[int, int, bool, str]]
    """Position, base address, whether it stores, and mode."""
    detailed: list[int]
    """Positions of the accesses whose further values matter."""
    pieces: dict[tuple[Any, ...], Piece] = field(default_factory=dict)


class _Lowering:
    """Equal pieces and loops come out as the same object, which makes repetition cheap to spot."""

    def __init__(self, addresses: Sequence[int], unit: VectorUnit) -> None:
        self.registers: dict[str, int] = {}
        self.assumed: set[str] = set()
        self._addresses = addresses
        self._unit = unit
        self._shapes: dict[tuple[Instruction, ...], _Shape] = {}
        self._latest: _Shape | None = None
        self._repeats: dict[tuple[tuple[Piece | Repeat, ...], ...], Repeat] = {}

    def sequence(self, body: Body) -> tuple[Piece | Repeat, ...]:
        if Loop not in map(type, body):
            return (self._piece(body),) if body else ()
        nodes: list[Piece | Repeat] = []
        for is_loop, run in groupby(body, lambda node: isinstance(node, Loop)):
            if is_loop:
                nodes += [self._repeat(loop) for loop in run if isinstance(loop, Loop)]
            else:
                nodes.append(self._piece(list(run)))
        return tuple(nodes)

    def _repeat(self, loop: Loop) -> Repeat:
        trips = tuple(map(self.sequence, loop.trips))
        return self._repeats.setdefault(trips, Repeat(trips))

    def _piece(self, steps: Sequence[Step | Loop]) -> Piece:
        instructions, values, sites = zip(*steps, strict=True)
        shape = self._latest
        if shape is None or shape.instructions != instructions:  # Comparing is much cheaper than hashing.
            shape = self._latest = self._shapes.get(instructions) or self._new_shape(instructions, sites)
        key: list[Any] = [values[access[0]][0] % ADDRESS_PERIOD for access in shape.accesses]
        if shape.detailed:
            key += [values[position][1:] for position in shape.detailed]
        piece = shape.pieces.get(tuple(key))
        if piece is None:
            claims = tuple(self._claim(values[position], *access) for position, *access in shape.accesses)
            piece = shape.pieces[tuple(key)] = Piece(shape.block, claims)
        return piece

    def _claim(self, values: tuple[int, ...], base: int, is_store: bool, mode: str) -> Claim:
        details = tuple(values[1:]) if mode in ("strided", "indexed") else ()
        return claim_of(is_store, mode, (base + values[0]) % ADDRESS_PERIOD, details, self._unit.accesses)

    def _new_shape(self, instructions: tuple[Instruction, ...], sites: tuple[str, ...]) -> _Shape:
        shape = self._shapes[instructions] = _Shape(instructions, Block([]), [], [])
        for position, (instruction, site) in enumerate(zip(instructions, sites, strict=True)):
            chain, assumed = decode(instruction, self._unit)
            if assumed:
                self.assumed.add(assumed)
            access = len(shape.accesses)
            if instruction.pointer is not None and chain[0].kind in (LOAD, STORE):
                base = self._addresses[instruction.pointer]
                shape.accesses.append((position, base, writes_memory(instruction), instruction.mode))
                if instruction.mode in ("strided", "indexed"):
                    shape.detailed.append(position)
            reads = self._numbers(instruction.src + ((instruction.mask,) if instruction.mask else ()))
            writes = self._numbers(instruction.dst)
            for timing in chain:
                operation = Operation(
                    *timing, reads, writes, access, instruction.mode, instruction.opcode, site
                )
                shape.block.operations.append(operation)
                reads = writes
        return shape

    def _numbers(self, names: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(dict.fromkeys([self.registers.setdefault(name, len(self.registers)) for name in names]))
