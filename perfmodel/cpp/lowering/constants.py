"""Constants, and the globals that every core gets its own copy of."""

from __future__ import annotations

from perfmodel.cpp.ir.debug_info import DebugInfo
from perfmodel.cpp.ir.module import Module
from perfmodel.cpp.ir.parser import LlvmInstruction, LlvmOperand
from perfmodel.cpp.ir.types import Type
from perfmodel.cpp.lowering.sites import SourceMap, SourceVariable
from perfmodel.cpp.lowering.ub_variables import UbLayout
from perfmodel.cpp.protocol import GM_SECTION, PointerKind, pointer_to, split_pointer
from perfmodel.cpp.simt.protocol import BUILT_INS
from perfmodel.model.errors import InputError

MOST_GLOBAL_BYTES = 1 << 22


class Constants:
    def __init__(self, module: Module, info: DebugInfo, source: SourceMap, ub: UbLayout) -> None:
        self._module, self._info, self._source, self._ub = module, info, source, ub
        self._addresses = {f"@{name}": pointer_to(PointerKind.THREAD, index) for index, name in enumerate(BUILT_INS)}
        self._addresses = {name: word for name, word in self._addresses.items() if not module.is_writable(name)}
        self._addresses |= ub.pointers
        self._undefined: dict[int, str] = {}
        self.image = bytearray()
        self.variables: list[tuple[int, int, bool, int]] = []
        """As `LaunchWord.VARIABLES` describes them."""
        self.gm_tables: list[int] = []
        """The positions in `variables` of the constant arrays that lie in GM."""
        self.pointed_to: list[str] = []
        """The functions whose addresses are taken."""

    def string(self, operand: LlvmOperand) -> str | None:
        """The text, if the operand points to a constant C string."""
        variable = self._module.variable(operand.value) if type(operand.value) is str else None
        if not (variable and variable.is_constant and variable.initial):
            return None
        value = variable.initial.value
        return value.partition(b"\0")[0].decode(errors="replace") if type(value) is bytes else None if value else ""

    def scalars(self, operand: LlvmOperand) -> list[int]:
        """The bits of each number and pointer in a constant. Undefined ones are zero."""
        value = operand.value
        if type(value) is list:
            return [bits for part in value for bits in self.scalars(part)]
        if type(value) is bytes:
            return list(value)
        if type(value) is str:
            return [self._address(self._module.resolved(value))]
        if type(value) is LlvmInstruction:
            return [self._evaluated(value) % (1 << operand.type.bits)]
        return [value % (1 << operand.type.bits)] if value else [0] * len(operand.type.scalars)

    def loaded(self, address: int, size: int) -> int | None:
        """The bits at an address, if they lie in a constant global."""
        kind, number, offset = split_pointer(address)
        if kind != PointerKind.PRIVATE or number >= len(self.variables):
            return None
        start, length, is_constant, _ = self.variables[number]
        if not (is_constant and 0 <= offset <= length - size):
            return None
        return int.from_bytes(self.image[start + offset : start + offset + size], "little")

    def undefined_at(self, address: int) -> str | None:
        """The symbol, if the address is in a global that is only declared."""
        kind, number, _ = split_pointer(address)
        return self._undefined.get(number) if kind == PointerKind.PRIVATE else None

    def _evaluated(self, expression: LlvmInstruction) -> int:
        first, *others = (self.scalars(operand)[0] for operand in expression.operands)
        if expression.opcode == "getelementptr":
            return first + element_offset(expression)[0]
        if expression.opcode == "inttoptr" and expression.type.address_space:
            return pointer_to(PointerKind.UB, 0) + first
        if expression.opcode == "ptrtoint":
            return self._ub.as_integer(first)
        return {"add": first + sum(others), "sub": first - sum(others), "xor": first ^ sum(others)}.get(
            expression.opcode, first
        )

    def _address(self, name: str) -> int:
        if name in self._addresses:
            return self._addresses[name]
        variable = self._module.variable(name)
        if variable is None:
            self.pointed_to += [name] if self._module.defines(name) else []
            address = pointer_to(PointerKind.FUNCTION, len(self.pointed_to) - 1) if self._module.defines(name) else 0
            return self._addresses.setdefault(name, address)
        start, size = len(self.image), variable.type.size if variable.initial else 0
        if start + size > MOST_GLOBAL_BYTES:
            raise InputError(f"the kernel's globals pass the limit of {MOST_GLOBAL_BYTES >> 20} MiB, at {name[1:]}")
        self._addresses[name] = pointer_to(PointerKind.PRIVATE, len(self.variables))
        if variable.initial is None:
            self._undefined[len(self.variables)] = name[1:]
        elif variable.is_constant and variable.section == GM_SECTION:
            self.gm_tables.append(len(self.variables))
        node = self._info.node(variable.debug).get("var", "")
        described = self._info.type(self._info.node(node).get("type", "null"))
        self._source.variables.append(SourceVariable(self._info.text(node, "name") or name[1:], described))
        self.variables.append((start, size, variable.is_constant, len(self._source.variables) - 1))
        self.image += bytes(size)
        if variable.initial and variable.initial.value:
            for (offset, scalar), bits in zip(variable.type.scalars, self.scalars(variable.initial), strict=True):
                self.image[start + offset : start + offset + scalar.size] = bits.to_bytes(scalar.size, "little")
        return self._addresses[name]


def element_offset(instruction: LlvmInstruction) -> tuple[int, list[tuple[LlvmOperand, int]]]:
    """What a `getelementptr` adds to its pointer: a constant, and each other index with its scale."""
    constant, scaled = 0, []
    indexed: Type | None = None
    for index in instruction.operands[1:]:
        if indexed is not None and indexed.kind == "struct":
            offset, indexed = indexed.part(index.value)
            constant += offset
            continue
        indexed = instruction.detail if indexed is None else indexed.parts[0]
        assert indexed is not None
        if type(index.value) is int:
            constant += index.value * indexed.size
        else:
            scaled.append((index, indexed.size))
    return constant, scaled
