"""Parses one line of LLVM IR: an instruction, a function's heading, a global or a type."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from perfmodel.cpp.ir import types
from perfmodel.cpp.ir.types import NAMED, VOID, Type

_TOKEN = re.compile(r'[%@!$c]?"[^"]*"|[%@!#$]?[-+\w.$]+|\S')
_ESCAPE = re.compile(rb"\\(\\|[0-9A-Fa-f]{2})")
_INTEGER_TYPE = re.compile(r"i\d+")
_CLOSING = {"[": "]", "{": "}", "<": ">", "(": ")"}
_WORDS = {"true": 1, "false": 0, "null": 0, "zeroinitializer": 0, "undef": None, "poison": None}

BINARY = {"add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"}
BINARY |= {"fadd", "fsub", "fmul", "fdiv", "frem"}
CASTS = {"trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"}
CASTS |= {"ptrtoint", "inttoptr", "bitcast", "addrspacecast"}
_OPERAND_LISTS = {"fneg", "freeze", "select", "store", "ret", "extractelement", "insertelement", "shufflevector"}


class LlvmOperand(NamedTuple):
    type: Type
    value: Any
    """A name with its `%` or `@`; an int, which for a float is its bits and for an aggregate is zero; None if
    undefined; bytes; a list of operands; or an `LlvmInstruction`, for a constant expression."""
    by_value: Type | None = None
    """For a pointer argument: the type that the callee gets a copy of."""


class LlvmInstruction(NamedTuple):
    opcode: str
    type: Type = VOID
    """Of the result."""
    operands: tuple[LlvmOperand, ...] = ()
    """A call's start with the callee."""
    detail: Any = None
    """A comparison's predicate, the type that is allocated or indexed, or the indices into an aggregate."""
    labels: tuple[str, ...] = ()
    """The blocks that a branch goes to, or that a phi's operands come from."""
    result: str = ""
    location: str = ""
    loop: str = ""
    """On the branch that closes a loop of the source: that loop's metadata."""
    alignment: int = 1
    is_volatile: bool = False
    """These two are for a load or a store."""


def unescaped(quoted: str) -> bytes:
    return _ESCAPE.sub(lambda match: b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)]), quoted.encode())


class Parser:
    def __init__(self, line: str, named_type: Callable[[str], Type]) -> None:
        self._tokens, self._named_type = ["", *_TOKEN.findall(line)[::-1]], named_type

    def take(self) -> str:
        token: str = self._tokens.pop()
        return token

    def accept(self, token: str) -> bool:
        return self._tokens[-1] == token and bool(self._tokens.pop())

    def skip_to(self, *tokens: str) -> str:
        while (token := self.take()) not in tokens:
            pass
        return token

    def _skip_word(self) -> None:
        """An attribute or a flag, with its arguments."""
        if self.take() == "align" and self._tokens[-1] != "(":
            self.take()
        elif self.accept("("):
            depth = 1
            while depth:
                depth += 1 if self.skip_to("(", ")") == "(" else -1

    def _at_type(self) -> bool:
        token = self._tokens[-1]
        return token in NAMED or token == "ptr" or token[0] in "%[{<" or bool(_INTEGER_TYPE.fullmatch(token))

    def type(self) -> Type:
        """The next type, after any flags and attributes."""
        while not self._at_type():
            self._skip_word()
        token = self.take()
        if token == "ptr":
            if not self.accept("addrspace"):
                return types.pointer()
            return types.pointer(int(self._list(self.take(), self.take)[0]))
        if token[0] == "i":
            return types.integer(int(token[1:]))
        if token in NAMED:
            return NAMED[token]
        if token[0] == "%":
            return self._named_type(token)
        if token == "{" or self.accept("{"):
            made = types.struct(self._list("{", self.type), packed=token == "<")
        else:
            count, _ = int(self.take()), self.take()
            made = (types.array if token == "[" else types.vector)(self.type(), count)
        if token != "{":
            self.take()
        return made

    def _list(self, opening: str, item: Callable[[], Any]) -> list[Any]:
        items = []
        while not self.accept(_CLOSING[opening]):
            items.append(item())
            self.accept(",")
        return items

    def operand(self) -> LlvmOperand:
        return self.value(self.type())

    def value(self, of: Type) -> LlvmOperand:
        by_value = None
        while True:
            token = self._tokens[-1]
            if token[0] in "%@":
                return LlvmOperand(of, self.take(), by_value)
            if token in _WORDS:
                return LlvmOperand(of, _WORDS[self.take()])
            if token[0] in "-0123456789":
                return LlvmOperand(of, _number(self.take(), of))
            if token.startswith('c"'):
                return LlvmOperand(of, unescaped(self.take()[2:-1]))
            if token in _CLOSING:
                is_packed = self.take() == "<" and self.accept("{")
                parts = self._list("{" if is_packed else token, self.operand)
                if is_packed:
                    self.take()
                return LlvmOperand(of, parts)
            if token == "getelementptr" or token in CASTS or token in BINARY:
                return LlvmOperand(of, self._constant_expression(), by_value)
            if self.accept("splat"):
                return LlvmOperand(of, self._list(self.take(), self.operand) * of.count)
            if self.accept("byval"):
                (by_value,) = self._list(self.take(), self.type)
            else:
                self._skip_word()

    def _constant_expression(self) -> LlvmInstruction:
        opcode = self.take()
        while not self.accept("("):
            if self.accept("inrange"):
                self.skip_to(")")
            else:
                self.take()
        if opcode in BINARY:
            operands = tuple(self._list("(", self.operand))
            return LlvmInstruction(opcode, operands[0].type, operands)
        expression = self._instruction(opcode)
        self.take()
        return expression

    def _operands(self) -> tuple[LlvmOperand, ...]:
        operands = [self.operand()]
        while self.accept(",") and self._at_type():
            operands.append(self.operand())
        return tuple(operands)

    def instruction(self) -> LlvmInstruction:
        """What follows the result's name. Of an opcode that kernels have no use for, only the name is kept."""
        opcode = self.take()
        return self._instruction(self.take() if opcode in ("tail", "musttail", "notail") else opcode)

    def _instruction(self, opcode: str) -> LlvmInstruction:
        if opcode == "call":
            return self._call()
        if opcode in CASTS:
            return LlvmInstruction(opcode, operands=(self.operand(),), type=self.type())
        if opcode in BINARY or opcode in ("icmp", "fcmp"):
            predicate = None
            while not self._at_type():
                predicate = self.take()
            left = self.operand()
            self.take()
            truth = types.vector(types.integer(1), left.type.count) if left.type.count else types.integer(1)
            return LlvmInstruction(
                opcode, left.type if opcode in BINARY else truth, (left, self.value(left.type)), predicate
            )
        if opcode in ("load", "getelementptr", "alloca"):
            held = self.type()
            operands = self._operands() if self.accept(",") and self._at_type() else ()
            result = held if opcode == "load" else types.pointer() if opcode == "alloca" else operands[0].type
            return LlvmInstruction(opcode, result, operands, held)
        if opcode in _OPERAND_LISTS:
            operands = () if self.accept("void") else self._operands()
            return LlvmInstruction(opcode, _result_type(opcode, operands), operands)
        if opcode in ("extractvalue", "insertvalue"):
            operands = self._operands()
            indices = tuple(int(token) for token in reversed(self._tokens) if token.isdigit())
            result = operands[0].type
            for index in indices if opcode == "extractvalue" else ():
                result = result.part(index)[1]
            return LlvmInstruction(opcode, result, operands, indices)
        if opcode == "phi":
            return self._phi()
        return self._branch(opcode) if opcode in ("br", "switch") else LlvmInstruction(opcode)

    def _call(self) -> LlvmInstruction:
        result = self.type()
        if self.accept("("):
            self.skip_to(")")
        if self.accept("asm"):
            return LlvmInstruction("asm", result, detail=next(token for token in self._tokens[::-1] if token[0] == '"'))
        callee = self.value(types.pointer())
        if "metadata" in self._tokens:
            return LlvmInstruction("call", result, (callee,))
        return LlvmInstruction("call", result, (callee, *self._list(self.take(), self.operand)))

    def _phi(self) -> LlvmInstruction:
        held, operands, labels = self.type(), [], []
        while self.accept("["):
            operands.append(self.value(held))
            labels += self._list("[", self.take)[-1:]
            self.accept(",")
        return LlvmInstruction("phi", held, tuple(operands), labels=tuple(labels))

    def _branch(self, opcode: str) -> LlvmInstruction:
        """The operands are the condition and then any cases. The first label is a switch's default."""
        operands = []
        while self._tokens[-1]:
            if not (self.accept(",") or self.accept("[") or self.accept("]")):
                operands.append(self.operand())
        labels = tuple(operand.value for operand in operands if operand.type.name == "label")
        return LlvmInstruction(
            opcode, VOID, tuple(each for each in operands if each.type.name != "label"), labels=labels
        )

    def heading(self) -> tuple[Type, list[LlvmOperand], bool]:
        """A definition's result type, its parameters, and whether it takes more than those."""
        result, is_variadic = self.type(), "..." in self._tokens
        self.skip_to("(")
        parameters = self._list("(", lambda: None if self.accept("...") else self.operand())
        return result, [parameter for parameter in parameters if parameter], is_variadic


def _result_type(opcode: str, operands: tuple[LlvmOperand, ...]) -> Type:
    if opcode in ("store", "ret"):
        return VOID
    first = operands[0].type
    if opcode == "shufflevector":
        return types.vector(first.parts[0], operands[2].type.count)
    return operands[1].type if opcode == "select" else first.parts[0] if opcode == "extractelement" else first


def _number(token: str, of: Type) -> int:
    """LLVM writes a float as a double, and narrower and wider types as their bits behind a letter."""
    if of.kind != "float":
        return int(token)
    if token[:3] in ("0xH", "0xR", "0xK", "0xL"):
        return int(token[3:], 16)
    double = int(token, 16) if token.startswith("0x") else int.from_bytes(struct.pack("<d", float(token)), "little")
    if of.name == "double":
        return double
    if double >> 52 & 0x7FF == 0x7FF:
        return double >> 63 << 31 | 0xFF << 23 | double >> 29 & (1 << 23) - 1
    return int.from_bytes(struct.pack("<f", *struct.unpack("<d", double.to_bytes(8, "little"))), "little")
