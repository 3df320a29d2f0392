"""The functions and globals of a module of LLVM IR. Each is parsed only when it is asked for."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from perfmodel.cpp.ir.parser import LlvmInstruction, LlvmOperand, Parser, unescaped
from perfmodel.cpp.ir.types import Type

NAME = r'(?:"[^"]*"|[-\w.$]+)'
DEFINITION = re.compile(rf"^(define [^@\n]*(@{NAME})\(.*)\n((?:(?:[^}}\n].*)?\n)*)}}$", re.MULTILINE)
"""Its groups are a function's heading, its name and its body."""

_VARIABLE = re.compile(rf"#dbg_(?:declare|value)\(\w+ (%{NAME}), (!\d+),")
_TYPE = re.compile(rf"^(%{NAME}) = type (.*)$", re.MULTILINE)
_GLOBAL = re.compile(rf"^(@{NAME}) = (.*)$", re.MULTILINE)
_LABEL = re.compile(rf"({NAME}):")
_STATEMENT = re.compile(rf"  (?:(%{NAME}) = )?(.*?)((?:, ![\w.]+ !\d+)*)")
_ATTACHMENT = re.compile(r"!(dbg|llvm\.loop) (!\d+)")
_ACCESS = re.compile(r"(?:load|store) (volatile )?.*, align (\d+)$")
_IN_UB = re.compile(r'^[a-z_ ]*addrspace\(6\) |, section "ub"')
_SWITCH_CASES = re.compile(r"\[\n.*?\n  \]", re.DOTALL)
_MANGLED_PART = re.compile(r"St|[KVROL]|(\d+)")
_ANNOTATION = re.compile(rf"\{{ ptr @({NAME}), ptr (@{NAME}),")


def decoded(name: str) -> str:
    """A name or a string without its quotes and escapes."""
    return unescaped(name[1:-1]).decode(errors="surrogateescape") if name.startswith('"') else name


def readable(symbol: str) -> str:
    """The qualified name in a mangled symbol, up to its first template arguments."""
    is_nested, parts = symbol.startswith("_ZN"), []
    position = 3 if is_nested else 2
    while symbol.startswith("_Z") and (part := _MANGLED_PART.match(symbol, position)):
        position = part.end() + int(part[1] or 0)
        parts += [symbol[part.end() : position]] if part[1] else ["std"] * (part[0] == "St")
        if part[1] and not is_nested:
            break
    return "::".join(parts) or ("operator new" if symbol.startswith(("_Znw", "_Zna")) else symbol)


def annotated_functions(text: str, annotation: str) -> set[str]:
    """The symbols of the functions that have `__attribute__((annotate(...)))` with this text."""
    entries = _ANNOTATION.findall(text.partition("\n@llvm.global.annotations = ")[2].partition("\n")[0])
    strings = re.findall(rf'^(@{NAME}) = .* c"{re.escape(annotation)}\\00"', text, re.MULTILINE)
    return {decoded(function) for function, string in entries if string in strings}


class Global(NamedTuple):
    type: Type
    initial: LlvmOperand | None
    """None if it is only declared."""
    is_constant: bool
    debug: str
    section: str


@dataclass(eq=False)
class LlvmFunction:
    name: str
    result: Type
    parameters: list[LlvmOperand]
    is_variadic: bool
    debug: str
    blocks: dict[str, list[LlvmInstruction]] = field(default_factory=dict)
    """The first is the entry."""
    variables: dict[str, str] = field(default_factory=dict)
    """The debug node of the variable that an allocation or a value stands for."""


class Module:
    """Functions and globals go by their names in the text, `@` included."""

    def __init__(self, text: str) -> None:
        head = text.partition("\ndefine ")[0]
        self._type_texts, self._global_texts = dict(_TYPE.findall(head)), dict(_GLOBAL.findall(head))
        self._definitions = {name: (heading, body) for heading, name, body in DEFINITION.findall(text)}
        self._types: dict[str, Type] = {}
        self._globals: dict[str, Global] = {}
        self._instructions: dict[str, LlvmInstruction] = {}

    def parser(self, line: str) -> Parser:
        return Parser(line, self._named_type)

    def _named_type(self, name: str) -> Type:
        if name not in self._types:
            self._types[name] = self.parser(self._type_texts[name]).type()
        return self._types[name]

    def resolved(self, name: str) -> str:
        """What an alias stands for. Any other name stands for itself."""
        text = self._global_texts.get(name, "").partition('"')[0]
        return self.resolved(self._global_texts[name].rpartition(" ")[2]) if "alias " in text else name

    @property
    def function_names(self) -> list[str]:
        return list(self._definitions)

    @property
    def global_names(self) -> list[str]:
        return list(self._global_texts)

    def is_writable(self, name: str) -> bool:
        """Whether the module defines a variable of this name that is not constant."""
        variable = self.variable(name)
        return bool(variable and variable.initial and not variable.is_constant)

    def ub_alignment(self, name: str) -> int | None:
        """None unless it is a variable in UB."""
        text = self._global_texts.get(name, "")
        return int(re.findall(r", align (\d+)", f", align 1{text}")[-1]) if _IN_UB.search(text) else None

    def annotations(self, function: str) -> dict[str, list[int]]:
        """The texts of its `annotate` attributes, each with the numbers that follow it."""

        def contents(name: object) -> Any:
            variable = self.variable(name) if type(name) is str else None
            return variable.initial.value if variable and variable.initial else None

        entries = (entry.value for entry in contents("@llvm.global.annotations") or ())
        return {
            contents(text.value).rstrip(b"\0").decode(): [number.value for number in contents(numbers.value) or ()]
            for target, text, _, _, numbers in entries
            if target.value == function
        }

    def defines(self, name: str) -> bool:
        return name in self._definitions

    def variable(self, name: str) -> Global | None:
        if name not in self._globals and (text := self._global_texts.get(name)):
            parser = self.parser(text)
            is_constant, held = parser.skip_to("global", "constant") == "constant", parser.type()
            initial = None if text.startswith(("external ", "extern_weak ")) else parser.value(held)
            debug, section = _attached(text.rpartition('"')[2]).get("dbg", ""), text.partition(', section "')[2]
            self._globals[name] = Global(held, initial, is_constant, debug, section.partition('"')[0])
        return self._globals.get(name)

    def function(self, name: str) -> LlvmFunction:
        heading, body = self._definitions[name]
        function = LlvmFunction(name, *self.parser(heading).heading(), _attached(heading).get("dbg", ""))
        function.variables = dict(_VARIABLE.findall(body)[::-1])
        block: list[LlvmInstruction] = []
        for line in _SWITCH_CASES.sub(lambda cases: cases[0].replace("\n", " "), body).splitlines():
            if label := _LABEL.match(line):
                block = function.blocks[f"%{label[1]}"] = []
            elif line and not line.startswith("    #"):
                block.append(self._instruction(line))
        return function

    def _instruction(self, line: str) -> LlvmInstruction:
        statement = _STATEMENT.fullmatch(line)
        assert statement is not None
        result, text, attached = statement[1] or "", statement[2], _attached(statement[3])
        parsed = self._instructions.get(text)
        if parsed is None:
            parsed = self.parser(text).instruction()
            if access := _ACCESS.match(text):
                parsed = parsed._replace(alignment=int(access[2]), is_volatile=bool(access[1]))
            self._instructions[text] = parsed
        return LlvmInstruction(*parsed[:5], result, attached.get("dbg", ""), attached.get("llvm.loop", ""), *parsed[8:])


def _attached(text: str) -> dict[str, str]:
    return dict(_ATTACHMENT.findall(text))
