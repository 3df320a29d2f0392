"""Machine code for a rolled-up vector function.

Its arguments are 64-bit words: the address of its immediates, then each pointer's address and its tensor's end.
It reads run-time scalars from the core's operands. Plain accesses are checked against their tensors before the code
runs, and the code itself checks the indices of gathers and scatters.
"""

from __future__ import annotations

from functools import lru_cache

from perfmodel.engine.native.builder import Function, Value
from perfmodel.engine.native.compiler import MachineCode, Target, compile_function, new_function
from perfmodel.engine.native.context import Word
from perfmodel.engine.vector.rolling import RolledCode, RolledLoop
from perfmodel.engine.vector.table import TABLE, pairs
from perfmodel.engine.vector.table.row import InstructionInputs, Meaning
from perfmodel.model.vector.ir import Instruction


@lru_cache(maxsize=1024)
def machine_code(rolled: RolledCode, tracking: bool) -> MachineCode:
    """Keyed by content alone, so that redefining a function can never bring back stale code."""
    return compile_function(write_function(rolled, tracking))


def write_function(rolled: RolledCode, tracking: bool, target: Target | None = None) -> Function:
    generator = _CodeGenerator(new_function("vector_function", target), tracking)
    generator.write(rolled)
    return generator.code


class _CodeGenerator:
    def __init__(self, code: Function, tracking: bool) -> None:
        self.code, self.tracking = code, tracking
        self.ub = code.context.word(Word.UB).to("ptr")
        self.tags = code.context.word(Word.TAGS).to("ptr")
        self.immediates = code.variable("ptr")
        self.immediates.store(code.arguments.word(0).to("ptr"))
        self.variables: dict[tuple[str, bool], Value] = {}
        self.spread_over: dict[str, int] = {}
        """For each register, the lane size within which all bytes are known to have one tag, or 0.

        Arithmetic marks a whole lane as undefined if any of its bytes is. Knowing that this was done saves code.
        """
        self.possible_bits: dict[str, Value | None] = {}
        """For each register, what `TableRow.possible_bits` gave."""

    def write(self, rolled: RolledCode) -> None:
        for node in rolled:
            if isinstance(node, RolledLoop):
                self._forget(node.body)
                with self.code.loop(self._next_immediate()):
                    self.write(node.body)
                self._forget(node.body)
            else:
                self._instruction(node)

    def _forget(self, body: RolledCode) -> None:
        """Forgets what is known of the registers that a loop writes, since their values may come from any trip."""
        for node in body:
            if isinstance(node, RolledLoop):
                self._forget(node.body)
            else:
                self.spread_over.update(dict.fromkeys(node.dst, 0))
                self.possible_bits.update(dict.fromkeys(node.dst))

    def _next_immediate(self) -> Value:
        position = self.immediates.load("ptr")
        self.immediates.store(position + 8)
        return position.load("i64")

    def _variable(self, register: str, of_tags: bool) -> Value:
        if (register, of_tags) not in self.variables:
            self.variables[register, of_tags] = self.code.variable("u32", 64)
        return self.variables[register, of_tags]

    def _read(self, register: str, of_tags: bool = False) -> Value:
        return self._variable(register, of_tags).load("u32", 64).view("u8")

    def _instruction(self, instruction: Instruction) -> None:
        row, arguments = TABLE[instruction.name], self.code.arguments
        mask = self._read(instruction.mask) if instruction.mask else None
        x = InstructionInputs(self.code, instruction, [self._read(register) for register in instruction.src], mask)
        x.values = [self._next_immediate() for _ in range(x.settings.operands)]
        if x.settings.argument >= 0:
            x.scalar = self.code.context.word(Word.NEXT_OPERAND).to("ptr").word(x.settings.argument)
        elif x.values:
            x.scalar = x.values[0]
        if instruction.pointer is not None:
            x.base, x.limit = (arguments.word(2 * instruction.pointer + word) for word in (1, 2))
        x.memory = self.ub
        results = {False: _run(row.values, x)}
        if self.tracking:
            results[True] = self._tags(x)
        for of_tags, values in results.items():
            for register, value in zip(instruction.dst, values, strict=True):
                self._variable(register, of_tags).store(value.view("u32"))

    def _tags(self, x: InstructionInputs) -> list[Value]:
        instruction = x.instruction
        row = TABLE[instruction.name]
        x.on_tags, x.memory = True, self.tags
        x.sources = [self._read(register, of_tags=True) for register in instruction.src]
        x.mask_tags = self._read(instruction.mask, of_tags=True) if instruction.mask else None
        x.spread_over = [self.spread_over.get(register, 0) for register in instruction.src]
        keeps_spread = row.lanewise and row.tags is None and min(x.spread_over) >= x.dtype.size
        is_spread = (row.spreads_tags or keeps_spread) and not x.settings.pairs
        self.spread_over.update(dict.fromkeys(instruction.dst, x.dtype.size if is_spread else 0))
        x.possible_bits = [None if x.settings.pairs else self.possible_bits.get(name) for name in instruction.src]
        possible = row.possible_bits(x) if row.possible_bits and not x.settings.pairs else None
        self.possible_bits.update(dict.fromkeys(instruction.dst, possible))
        return _run(row.tags or row.values, x)


def _run(meaning: Meaning, x: InstructionInputs) -> list[Value]:
    results = meaning(pairs.doubled(x) if x.settings.pairs else x)
    listed = [results] if isinstance(results, Value) else list(results)
    return pairs.split(listed, x.instruction) if x.settings.pairs else listed
