"""Instruments one function: its blocks, its loops and its calls.

It takes the core and then every scalar of its parameters, each with its shadow unless it is a pointer.
"""

from __future__ import annotations

from collections.abc import Iterable

from perfmodel.cpp.ir.control_flow import ControlFlow
from perfmodel.cpp.ir.module import LlvmFunction
from perfmodel.cpp.ir.parser import LlvmInstruction, LlvmOperand
from perfmodel.cpp.ir.types import Type
from perfmodel.cpp.lowering import accesses, arithmetic
from perfmodel.cpp.lowering.array_bounds import loads_behind_checks
from perfmodel.cpp.lowering.external_calls import call_external
from perfmodel.cpp.lowering.hardware_loops import HardwareLoops
from perfmodel.cpp.lowering.scope_edges import enter_scope, leave_scope
from perfmodel.cpp.lowering.scope_regions import ENTERS, LEAVES, ScopeRegions
from perfmodel.cpp.lowering.waiting_loops import waiting_loops
from perfmodel.cpp.lowering.writer import FunctionWriter, ModuleWriter, ShadowedScalar, UnsupportedCode
from perfmodel.cpp.protocol import CONTEXT_SHIFT, EVENT_BITS, Problem

_HANDLERS = arithmetic.HANDLERS | accesses.HANDLERS
_IN_SOURCE = {"asm": "inline assembly", "atomicrmw": "an atomic operation", "cmpxchg": "an atomic operation"}


def own_name(name: str) -> str:
    """Kept apart from the names of the support code and the C library."""
    return f'@"kernel.{name[1:].strip(chr(34))}"'


def _type_name(of: Type) -> str:
    return of.name if of.kind == "float" and 16 < of.bits <= 64 else f"i{of.bits}"


def _word_types(types: Iterable[Type]) -> list[str]:
    scalars = [scalar for of in types for _, scalar in of.scalars]
    return [name for of in scalars for name in [_type_name(of), "i64"][: 1 if of.kind == "pointer" else 2]]


def _result_type(of: Type) -> str:
    return f"{{{', '.join(_word_types([of]))}}}" if of.scalars else "void"


def signature(unit: ModuleWriter, result: Type, parameters: Iterable[LlvmOperand]) -> int:
    """A number that a call through a pointer has in common with the functions that it may call."""
    text = f"{_result_type(result)} {_word_types(parameter.type for parameter in parameters)}"
    return unit.signatures.setdefault(text, len(unit.signatures))


class Instrumenter(FunctionWriter):
    def __init__(self, unit: ModuleWriter, function: LlvmFunction) -> None:
        super().__init__(unit, function)
        self._flow = ControlFlow(function)
        self._regions = ScopeRegions(function, self._flow)
        self._loops = HardwareLoops(self, self._flow, self._regions)
        self._labels = {label: f"%b{number}" for number, label in enumerate(self._flow.order)}
        self._last_labels: dict[str, str] = {}
        self._phis: list[tuple[int, LlvmInstruction, str]] = []
        self._has_variables = False
        if not self.runs_in_threads:
            self.marks_outside = {id(each) for pair in loads_behind_checks(function) for each in pair}

    def text(self) -> str:
        function = self.function
        names = [self.name() for _ in _word_types(parameter.type for parameter in function.parameters)]
        self._start(iter(names))
        self.unit.source.waiting_loops |= waiting_loops(function, self._flow, self.unit.info)
        for label in self._flow.order:
            self._block(label)
        for position, phi, label in self._phis:
            self.lines[position] = self._phi(phi, label)
        types = _word_types(parameter.type for parameter in function.parameters)
        parameters = ", ".join(["ptr %core", *map(" ".join, zip(types, names, strict=True))])
        heading = f"define internal {_result_type(function.result)} {own_name(function.name)}({parameters}) nounwind {{"
        prologue = [f"%scratch = alloca [{self.scratch_words} x i64]", "%shadow = getelementptr i64, ptr %core, i64 1"]
        prologue += ["%outside = alloca i64", "store i64 0, ptr %outside"] if self.marks_outside else []
        return "\n".join([heading, "start:", *prologue, "%context = load i64, ptr %core", *self.lines, "}"])

    def _gathered(self, of: Type, words: Iterable[str]) -> list[ShadowedScalar]:
        take = iter(words).__next__
        return [
            ShadowedScalar(_type_name(each), take(), "" if each.kind == "pointer" else take()) for _, each in of.scalars
        ]

    def _spread(self, operand: LlvmOperand) -> list[str]:
        words = []
        for (_, of), scalar in zip(operand.type.scalars, self.scalars(operand), strict=True):
            words += [str(scalar)] if of.kind == "pointer" else [str(scalar), f"i64 {scalar.shadow or 0}"]
        return words

    def _start(self, words: Iterable[str]) -> None:
        self.lines.append(f"%variables = add i64 0, {self.support('enter', self.site())}")
        for parameter in self.function.parameters:
            self.values[parameter.value] = given = self._gathered(parameter.type, words)
            if parameter.by_value:
                own = accesses.new_variable(self, parameter.value, size := parameter.by_value.size)
                self.support("copy", self.site(), own.text, given[0].text, size, result="void")
                self.values[parameter.value], self._has_variables = [own], True
        for label in self._flow.order:
            for allocation in (each for each in self.function.blocks[label] if each.opcode == "alloca"):
                if allocation.result not in self._regions.moved:
                    self._has_variables = True
                    if not allocation.operands:
                        accesses.allocate(self, allocation)
        self.lines.append("br label %b0")

    def _block(self, label: str) -> None:
        block, self.region = self.function.blocks[label], self._regions.at_start[label]
        self.start_block(self._labels[label][1:])
        phis = [instruction for instruction in block if instruction.opcode == "phi"]
        for phi in phis:
            self.define(phi, self._gathered(phi.type, iter(self.name, "")))
            self._phis.append((len(self.lines), phi, label))
            self.lines.append("")
        self._loops.mark(label)
        for instruction in block[len(phis) :]:
            self.location = instruction.location or self.location
            if id(instruction) in self.unit.counters and not self.runs_in_threads:
                self.support("count_work", str(self.unit.counters[id(instruction)]), result="void")
            try:
                self._instruction(instruction, label)
                self._loops.check_counter(instruction.result)
            except UnsupportedCode as error:
                self.unsupported(str(error))
                self.define(
                    instruction, [ShadowedScalar(_type_name(of), "undef") for _, of in instruction.type.scalars]
                )
                self.lines += ["unreachable"] if instruction is block[-1] else []
        self._last_labels[label] = self.block

    def _phi(self, phi: LlvmInstruction, label: str) -> str:
        columns = []
        for operand, origin in zip(phi.operands, phi.labels, strict=True):
            if origin in self._flow.predecessors[label]:
                self.region = self._regions.at_end[origin]
                columns.append(
                    [f"[{word.partition(' ')[2]}, {self._last_labels[origin]}]" for word in self._spread(operand)]
                )
        own = [word for each in self.values[phi.result] for word in (each.text, each.shadow) if word]
        rows = zip(own, _word_types([phi.type]), *columns, strict=True)
        return "\n".join(f"{name} = phi {of} {', '.join(incoming)}" for name, of, *incoming in rows)

    def _instruction(self, instruction: LlvmInstruction, label: str) -> None:
        opcode = instruction.opcode
        if handler := _HANDLERS.get(opcode):
            handler(self, instruction)
        elif opcode == "call":
            self._call(instruction)
        elif opcode in ("br", "switch"):
            self._branch(instruction, label)
        elif opcode == "ret":
            self._return(instruction)
        elif opcode == "unreachable":
            self.fail(Problem.UNREACHABLE, self.site())
            self.lines.append("unreachable")
        elif opcode == "alloca":
            if instruction.operands:
                accesses.allocate(self, instruction)
        elif opcode != "asm" or instruction.detail != '""' or instruction.result:
            raise UnsupportedCode(_IN_SOURCE.get(opcode, f"LLVM's {opcode} instruction"))

    def _branch(self, instruction: LlvmInstruction, label: str) -> None:
        first, *others = (f"label {self._labels[target]}" for target in instruction.labels)
        if not instruction.operands:
            self.lines.append(f"br {first}")
            return
        condition, *cases = map(self.scalar, instruction.operands)
        self.steer(condition, use="bound" if label in self._flow.loops else "steer")
        if instruction.opcode == "br":
            self.lines.append(f"br {condition}, {first}, {others[0]}")
        else:
            table = " ".join(f"{case}, {target}" for case, target in zip(cases, others, strict=True))
            self.lines.append(f"switch {condition}, {first} [{table}]")

    def _return(self, instruction: LlvmInstruction) -> None:
        of, value = _result_type(self.function.result), "undef"
        for index, word in enumerate(word for operand in instruction.operands for word in self._spread(operand)):
            value = self.emit(f"insertvalue {of} {value}, {word}, {index}")
        if self._has_variables:
            self.support("leave", "%variables", result="void")
        self.lines.append("ret void" if of == "void" else f"ret {of} {value}")

    def _call(self, instruction: LlvmInstruction) -> None:
        reach = self.unit.reach
        callee = reach.callee(instruction)
        if callee in ENTERS or callee in LEAVES:
            region = self._regions.edges.get(id(instruction))
            if region and callee in ENTERS:
                enter_scope(self, region, is_function=callee == ENTERS[1])
            elif region:
                leave_scope(self, region)
        elif not callee or callee in reach.functions:
            self._call_own(instruction, callee)
        else:
            call_external(self, instruction, callee)

    def _call_own(self, instruction: LlvmInstruction, callee: str) -> None:
        unit, (pointer, *arguments) = self.unit, instruction.operands
        if callee and unit.reach.functions[callee].is_variadic:
            del arguments[len(unit.reach.functions[callee].parameters) :]
        if self.region:
            unit.called_in_scopes.add(callee)
        called_as = signature(unit, instruction.type, arguments)
        if not callee:
            address = self.support("function", self.site(), self.scalar(pointer).text, called_as, "ptr @functions")
            target = self.emit(f"inttoptr i64 {address} to ptr")
        elif called_as == signature(unit, (function := unit.reach.functions[callee]).result, function.parameters):
            target = own_name(callee)
        else:
            raise UnsupportedCode("a call of a function through a pointer of another type")
        words, context = ["ptr %core", *(word for argument in arguments for word in self._spread(argument))], "0"
        if first := unit.reach.first_context.get(id(instruction)):
            unit.source.callers.setdefault(callee, []).append((first, self.site() >> EVENT_BITS))
            context = self.emit(f"add i64 %context, {first << CONTEXT_SHIFT}")
        of = _result_type(instruction.type)
        self.lines.append(f"store i64 {context}, ptr %core")
        call = f"call {of} {target}({', '.join(words)})"
        if of == "void":
            self.lines.append(call)
        else:
            result, count = self.emit(call), len(_word_types([instruction.type]))
            parts = [self.emit(f"extractvalue {of} {result}, {index}") for index in range(count)]
            self.define(instruction, self._gathered(instruction.type, parts))
        self.lines.append("store i64 %context, ptr %core")
