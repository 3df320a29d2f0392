"""The functions that a kernel's entry can reach, and the calling contexts of each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from perfmodel.cpp.ir.constant_values import ConstantValues
from perfmodel.cpp.ir.control_flow import callee_of, names_in
from perfmodel.cpp.ir.module import LlvmFunction, Module
from perfmodel.cpp.ir.parser import LlvmInstruction
from perfmodel.cpp.protocol import CONTEXT_SHIFT

_INITIALISER = "@__cxx_global_var_init"
_MOST_CONTEXTS = 1 << 62 - CONTEXT_SHIFT


def instructions_of(function: LlvmFunction) -> Iterator[LlvmInstruction]:
    return (instruction for block in function.blocks.values() for instruction in block)


def _mentioned(function: LlvmFunction) -> list[str]:
    operands = (operand for instruction in instructions_of(function) for operand in instruction.operands)
    return [name for operand in operands for name in names_in(operand) if name[0] == "@"]


class Reach:
    def __init__(self, module: Module, start: LlvmFunction) -> None:
        self._module, self._seen = module, {start.name}
        self.functions = {start.name: start}
        self._add(_mentioned(start))
        self.initialisers = self._needed_initialisers()
        """Those of the globals that the kernel uses. The host's own may need what a kernel cannot have."""
        self.first_context: dict[int, int] = {}
        """By the `id` of a call. One that closes a cycle has none."""
        self.calling: set[str] = {"@__pm_call"}
        """The functions that lead to a call of the kernel language."""
        self.callees_first: list[str] = []
        self._number_contexts()
        self.constant_values = ConstantValues(self.functions, self.callee)

    @property
    def names(self) -> set[str]:
        """Of all the functions and globals that it mentions."""
        return self._seen

    def callee(self, instruction: LlvmInstruction) -> str:
        return self._module.resolved(name) if (name := callee_of(instruction)) else ""

    def called_from(self, names: Iterable[str]) -> set[str]:
        """These functions, and all that they call."""
        found, pending = set(), list(names)
        while pending:
            if (name := pending.pop()) in self.functions and name not in found:
                found.add(name)
                pending += map(self.callee, instructions_of(self.functions[name]))
        return found

    def _add(self, pending: list[str]) -> None:
        while pending:
            if (name := pending.pop()) in self._seen:
                continue
            self._seen.add(name)
            if (target := self._module.resolved(name)) != name:
                pending.append(target)
            elif self._module.defines(name):
                self.functions[name] = self._module.function(name)
                pending += _mentioned(self.functions[name])
            elif not name.startswith("@.str") and (variable := self._module.variable(name)) and variable.initial:
                pending += names_in(variable.initial)

    def _needed_initialisers(self) -> list[str]:
        module = self._module
        names = [name for name in module.function_names if name.startswith(_INITIALISER)]
        changed = {
            name: {each for each in _mentioned(module.function(name)) if module.is_writable(each)} for name in names
        }
        while needed := [name for name in names if name not in self._seen and changed[name] & self._seen]:
            self._add(needed)
        return [name for name in names if name in self._seen]

    def _number_contexts(self) -> None:
        calls = {
            name: [(each, callee) for each in instructions_of(function) if (callee := self.callee(each))]
            for name, function in self.functions.items()
        }
        finished = self._callees_first({name: [callee for _, callee in own] for name, own in calls.items()})
        self.callees_first = finished
        rank, contexts = {name: position for position, name in enumerate(finished)}, dict.fromkeys(finished, 1)
        for name in reversed(finished):
            for call, callee in calls[name]:
                if rank.get(callee, len(rank)) < rank[name] and contexts[callee] + contexts[name] < _MOST_CONTEXTS:
                    self.first_context[id(call)] = contexts[callee]
                    contexts[callee] += contexts[name]
        for name in finished:
            if any(callee in self.calling for _, callee in calls[name]):
                self.calling.add(name)

    @staticmethod
    def _callees_first(callees: dict[str, list[str]]) -> list[str]:
        finished, entered = [], set()
        path = [("", iter(callees))]
        while path:
            callee = next(path[-1][1], None)
            if callee is None:
                finished.append(path.pop()[0])
            elif callee in callees and callee not in entered:
                entered.add(callee)
                path.append((callee, iter(callees[callee])))
        return finished[:-1]
