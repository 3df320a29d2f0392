"""Finds the values that an optimising compiler knows, once it has inlined the kernel's functions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property

from perfmodel.cpp.ir.module import LlvmFunction
from perfmodel.cpp.ir.parser import BINARY, CASTS, LlvmInstruction, LlvmOperand

_PURE = {*BINARY, *CASTS, "icmp", "fcmp", "select", "freeze", "br", "switch", "phi", "ret", "unreachable"}
_MOST_VALUES = 200
"""A value that rests on more than these counts as unknown."""

_Value = tuple[str, LlvmOperand]
"""An operand, after the name of its function."""


class ConstantValues:
    def __init__(self, functions: Mapping[str, LlvmFunction], callee_of: Callable[[LlvmInstruction], str]) -> None:
        self._functions, self._callee_of = functions, callee_of
        self._definitions: dict[str, dict[str, LlvmInstruction]] = {}

    def is_constant(self, function: LlvmFunction, *operands: LlvmOperand) -> bool:
        """Whether they are worked out from literals alone. A parameter must be so in every call."""
        pending = [(function.name, operand) for operand in operands]
        seen: set[tuple[str, str]] = set()
        while pending:
            owner, operand = pending.pop()
            if type(operand.value) is int:
                continue
            if type(operand.value) is not str or len(seen) > _MOST_VALUES:
                return False
            if (owner, operand.value) not in seen:
                seen.add((owner, operand.value))
                if (sources := self._sources(owner, operand.value)) is None:
                    return False
                pending += sources
        return True

    def _sources(self, owner: str, name: str) -> list[_Value] | None:
        """The values that decide this one, or None if memory or the course of the kernel has a say."""
        parameters = [parameter.value for parameter in self._functions[owner].parameters]
        if name in parameters:
            at, calls = 1 + parameters.index(name), self._calls.get(owner, [])
            return [(caller, call.operands[at]) for caller, call in calls if at < len(call.operands)] or None
        if owner not in self._definitions:
            self._definitions[owner] = {each.result: each for each in self._instructions(owner)}
        definition = self._definitions[owner].get(name)
        if definition and definition.opcode == "call" and self._only_computes(self._callee_of(definition)):
            return [(owner, operand) for operand in definition.operands[1:]]
        if definition and definition.opcode in _PURE and definition.opcode != "phi":
            return [(owner, operand) for operand in definition.operands]
        return None

    def _only_computes(self, name: str) -> bool:
        """Whether a function, with all that it calls, works on its arguments alone."""
        pending, seen = [name], set()
        while pending:
            if (name := pending.pop()) not in self._functions:
                return False
            if name not in seen:
                seen.add(name)
                pending += [self._callee_of(each) for each in self._instructions(name) if each.opcode not in _PURE]
        return True

    def _instructions(self, name: str) -> list[LlvmInstruction]:
        return [each for block in self._functions[name].blocks.values() for each in block]

    @cached_property
    def _calls(self) -> dict[str, list[tuple[str, LlvmInstruction]]]:
        """By callee: each call, after its caller."""
        calls: dict[str, list[tuple[str, LlvmInstruction]]] = {}
        for caller in self._functions:
            for each in self._instructions(caller):
                if callee := self._callee_of(each):
                    calls.setdefault(callee, []).append((caller, each))
        return calls
