"""What the vendor's compiler is documented to refuse in a vector function, besides its rules for loops."""

from __future__ import annotations

import re
from collections.abc import Iterator

from perfmodel.cpp.ir.control_flow import ControlFlow, NaturalLoop, callee_of
from perfmodel.cpp.ir.debug_info import DebugInfo, Subprogram
from perfmodel.cpp.ir.module import LlvmFunction, Module, annotated_functions, decoded
from perfmodel.cpp.ir.parser import LlvmInstruction
from perfmodel.cpp.lowering.sites import is_vendors
from perfmodel.model.errors import Finding

CARRY_REGISTERS = 4
"""For unaligned loads, and as many again for unaligned stores."""

_SCOPE_VARIABLE = re.compile(r'!DILocalVariable\(name: "__pm_scope", scope: (!\d+)')
_REGISTER_MEMBER = "@_ZN2pm8Register"
_UNALIGNED = re.compile(r"3Reg\d+(Load|Store|DataCopy)UnAlignI")


def broken_constraints(ir: str, info: DebugInfo) -> list[Finding]:
    entries, callees = (annotated_functions(ir, f"pm.vector_{kind}") for kind in ("function", "callee"))
    scopes = set(_SCOPE_VARIABLE.findall(ir))
    holders = {info.function_of(scope) for scope in scopes}
    if not entries and not callees and not scopes:
        return []
    module, findings = Module(ir), []
    names = {decoded(name[1:]): name for name in module.function_names}
    for described in info.functions():
        is_whole = described.symbol in entries or described.symbol in callees
        if (is_whole or described.reference in holders) and not is_vendors(info.frame(described.reference)):
            code = _VectorCode(module.function(names[described.symbol]), info, None if is_whole else scopes)
            findings += [*code.carry_registers(), *code.calls_of(entries)]
            findings += _parameters(described, code.function) if described.symbol in entries else ()
    return list(dict.fromkeys(findings))


def _refused(message: str, *places: str) -> Finding:
    return Finding("device_compiler", f"{message}: the vendor's compiler refuses this", places)


def _doubted(message: str, place: str) -> Finding:
    return Finding("device_compiler", message, (place,), "warning")


def _parameters(described: Subprogram, function: LlvmFunction) -> Iterator[Finding]:
    """Only a UB pointer has an address space of its own, so a plain pointer is a reference or points elsewhere."""
    plain = {parameter.value[1:] for parameter in function.parameters if not parameter.type.address_space}
    for name, kind in described.parameters:
        if kind.kind == "pointer" and name in plain and name != "this":
            message = f"'{name}' is a reference or a pointer outside UB, and a __simd_vf__ function takes only numbers"
            yield _doubted(f"{message} and __ubuf__ pointers; pass the value", described.location)


class _VectorCode:
    """A vector function, or the vector scopes of an ordinary one, as clang wrote it before any optimising."""

    def __init__(self, function: LlvmFunction, info: DebugInfo, scopes: set[str] | None) -> None:
        self.function, self._info, self._scopes = function, info, scopes
        self._flow = ControlFlow(function)

    def carry_registers(self) -> Iterator[Finding]:
        """Those that one loop uses are all alive at once."""
        for loop in self._flow.loops.values():
            used: dict[str, dict[str, str]] = {"loads": {}, "stores": {}}
            for call in (
                each for label in self._flow.order if label in loop.blocks for each in self.function.blocks[label]
            ):
                if _UNALIGNED.search(callee_of(call)) and self._is_vector_code(call):
                    for position, operand in enumerate(call.operands[2:4]):
                        if self._is_carry_register(operand.value) and self._is_declared_outside(operand.value, loop):
                            used["stores" if position else "loads"].setdefault(
                                operand.value, self._place(call.location)
                            )
            for direction, places in used.items():
                if len(places) > CARRY_REGISTERS:
                    message = f"this is a fifth register for unaligned {direction} in one loop"
                    yield _refused(message, list(places.values())[CARRY_REGISTERS])

    def _is_carry_register(self, value: object) -> bool:
        variable = self._info.node(self.function.variables.get(str(value), ""))
        return "type" in variable and self._info.type(variable["type"]).name == "Register<'u'>"

    def _is_declared_outside(self, variable: str, loop: NaturalLoop) -> bool:
        calls = (
            each
            for label in loop.blocks
            for each in self.function.blocks[label]
            if callee_of(each).startswith(_REGISTER_MEMBER)
        )
        return not any(call.operands[1].value == variable for call in calls if len(call.operands) > 1)

    def calls_of(self, vector_functions: set[str]) -> Iterator[Finding]:
        for call in (each for block in self.function.blocks.values() for each in block):
            if decoded(callee_of(call)[1:]) in vector_functions and self._scopes is None:
                message = "a vector function calls a __simd_vf__ function, and may call only __simd_callee__ ones"
                yield _doubted(message, self._place(call.location))

    def _is_vector_code(self, instruction: LlvmInstruction) -> bool:
        reference = instruction.location
        while self._scopes is not None and reference not in self._scopes:
            if not (reference := self._info.node(reference).get("scope", "")):
                return False
        return True

    def _place(self, location: str) -> str:
        return str(self._info.frame(location))
