"""Writes LLVM IR as text, through values that act like NumPy vectors.

Element kinds are `u8`, `i32` (signed), `f32`, `bool`, `ptr` and so on; the kind picks signed or unsigned
instructions. Text is several times quicker to produce than llvmlite's object model.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

Operand: TypeAlias = "Value | int | float"

_LLVM_NAMES = {"f16": "half", "f32": "float", "f64": "double", "bool": "i1", "ptr": "ptr"}


def bits_in(kind: str) -> int:
    return 1 if kind == "bool" else int(kind[1:])


def llvm_type(kind: str, lanes: int) -> str:
    element = _LLVM_NAMES.get(kind) or f"i{kind[1:]}"
    return f"<{lanes} x {element}>" if lanes else element


class Value:
    """A scalar (`lanes` is 0) or a vector in the function being written."""

    __slots__ = ("code", "kind", "lanes", "ref", "type")

    def __init__(self, code: Function, kind: str, lanes: int, ref: str) -> None:
        self.code, self.kind, self.lanes, self.ref = code, kind, lanes, ref
        self.type = llvm_type(kind, lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.ref}"

    @property
    def is_float(self) -> bool:
        return self.kind[0] == "f"

    @property
    def is_signed(self) -> bool:
        return self.kind[0] == "i"

    @property
    def bits(self) -> int:
        return bits_in(self.kind)

    def like(self, other: Operand) -> Value:
        """`other` with this value's shape."""
        if not isinstance(other, Value):
            return self.code.constant(self.kind, other, self.lanes)
        return other if other.lanes == self.lanes else other.splat(self.lanes)

    def _pick(self, for_float: str, for_signed: str, for_unsigned: str) -> str:
        return for_float if self.is_float else for_signed if self.is_signed else for_unsigned

    def _binary(self, name: str, other: Operand) -> Value:
        return self.code.value(self.kind, self.lanes, f"{name} {self}, {self.like(other).ref}")

    def __add__(self, other: Operand) -> Value:
        if self.kind == "ptr":
            offset = other if isinstance(other, Value) else f"i64 {other}"
            return self.code.value("ptr", 0, f"getelementptr i8, {self}, {offset}")
        return self._binary(self._pick("fadd", "add", "add"), other)

    def __sub__(self, other: Operand) -> Value:
        return self._binary(self._pick("fsub", "sub", "sub"), other)

    def __rsub__(self, other: Operand) -> Value:
        return self.like(other) - self

    def __mul__(self, other: Operand) -> Value:
        return self._binary(self._pick("fmul", "mul", "mul"), other)

    def __truediv__(self, other: Operand) -> Value:
        return self._binary(self._pick("fdiv", "sdiv", "udiv"), other)

    def __and__(self, other: Operand) -> Value:
        return self._binary("and", other)

    def __or__(self, other: Operand) -> Value:
        return self._binary("or", other)

    def __xor__(self, other: Operand) -> Value:
        return self._binary("xor", other)

    def __invert__(self) -> Value:
        return self ^ -1

    def __neg__(self) -> Value:
        return self.code.value(self.kind, self.lanes, f"fneg {self}") if self.is_float else 0 - self

    def __lshift__(self, other: Operand) -> Value:
        return self._binary("shl", other)

    def __rlshift__(self, other: Operand) -> Value:
        return self.like(other) << self

    def __rshift__(self, other: Operand) -> Value:
        return self._binary("ashr" if self.is_signed else "lshr", other)

    def compare(self, relation: str, other: Operand) -> Value:
        """`relation` is eq, ne, lt, le, gt or ge. With a NaN only `ne` holds."""
        if self.is_float:
            test = "fcmp une" if relation == "ne" else f"fcmp o{relation}"
        else:
            test = "icmp " + ("" if relation in ("eq", "ne") else "s" if self.is_signed else "u") + relation
        return self.code.value("bool", self.lanes, f"{test} {self}, {self.like(other).ref}")

    def __lt__(self, other: Operand) -> Value:
        return self.compare("lt", other)

    def __le__(self, other: Operand) -> Value:
        return self.compare("le", other)

    def __gt__(self, other: Operand) -> Value:
        return self.compare("gt", other)

    def __ge__(self, other: Operand) -> Value:
        return self.compare("ge", other)

    def equals(self, other: Operand) -> Value:
        return self.compare("eq", other)

    def differs(self, other: Operand) -> Value:
        return self.compare("ne", other)

    def is_nan(self) -> Value:
        return self.differs(self)

    def choose(self, if_true: Operand, if_false: Operand) -> Value:
        """Selects in each lane by this condition. At least one choice must be a `Value`."""
        model = if_true if isinstance(if_true, Value) else if_false
        assert isinstance(model, Value)
        text = f"select {self}, {model.like(if_true)}, {model.like(if_false)}"
        return self.code.value(model.kind, model.lanes, text)

    def intrinsic(self, name: str, *others: Operand, flags: str = "") -> Value:
        """An LLVM intrinsic whose operands and result all have this value's type."""
        operands = [str(self), *(str(self.like(other)) for other in others), *([flags] if flags else [])]
        return self.code.value(self.kind, self.lanes, self.code.declared(self.type, name, self, operands))

    def max(self, other: Operand) -> Value:
        return self.intrinsic(self._pick("maximum", "smax", "umax"), other)

    def min(self, other: Operand) -> Value:
        return self.intrinsic(self._pick("minimum", "smin", "umin"), other)

    def abs(self) -> Value:
        return self.intrinsic("fabs") if self.is_float else self.intrinsic("abs", flags="i1 false")

    def fold(self, name: str) -> Value:
        """All lanes combined to a scalar: `or`, `umax`, `umin`."""
        call = self.code.declared(llvm_type(self.kind, 0), f"vector.reduce.{name}", self, [str(self)])
        return self.code.value(self.kind, 0, call)

    def to(self, kind: str) -> Value:
        """Converts each element's value."""
        if llvm_type(kind, self.lanes) == self.type:
            return Value(self.code, kind, self.lanes, self.ref)
        if kind == "ptr":
            name = "inttoptr"
        elif kind[0] == "f":
            name = self._pick("fpext" if bits_in(kind) > self.bits else "fptrunc", "sitofp", "uitofp")
        elif self.is_float:
            name = "fptosi" if kind[0] == "i" else "fptoui"
        else:
            name = "trunc" if bits_in(kind) < self.bits else "sext" if self.is_signed else "zext"
        return self.code.value(kind, self.lanes, f"{name} {self} to {llvm_type(kind, self.lanes)}")

    def view(self, kind: str) -> Value:
        """The same bits as elements of another kind."""
        lanes = max(self.lanes, 1) * self.bits // bits_in(kind)
        lanes = 0 if lanes == 1 and not self.lanes else lanes
        if llvm_type(kind, lanes) == self.type:
            return Value(self.code, kind, lanes, self.ref)
        return self.code.value(kind, lanes, f"bitcast {self} to {llvm_type(kind, lanes)}")

    def take(self, indices: Sequence[int], following: Operand = 0) -> Value:
        """Lanes by index. Indices from `lanes` on read `following`, which is zero unless given."""
        listed = ", ".join(f"i32 {index}" for index in indices)
        text = f"shufflevector {self}, {self.like(following)}, <{len(indices)} x i32> <{listed}>"
        return self.code.value(self.kind, len(indices), text)

    def padded(self, lanes: int) -> Value:
        """With zero lanes added at the end."""
        return self.take([min(lane, self.lanes) for lane in range(lanes)])

    def lane(self, index: int) -> Value:
        return self.code.value(self.kind, 0, f"extractelement {self}, i32 {index}")

    def splat(self, lanes: int) -> Value:
        one = self.code.value(self.kind, 1, f"insertelement <1 x {self.type}> poison, {self}, i32 0")
        return one.take([0] * lanes)

    def load(self, kind: str, lanes: int = 0) -> Value:
        return self.code.value(kind, lanes, f"load {llvm_type(kind, lanes)}, {self}, align 1")

    def store(self, value: Value) -> None:
        self.code.lines.append(f"store {value}, {self}, align 1")

    def count_up(self) -> Value:
        """Adds one to the 64-bit counter that this points at, and gives its old value. Threads may share it."""
        return self.code.value("i64", 0, f"atomicrmw add {self}, i64 1 monotonic")

    def in_memory(self) -> Value:
        """A pointer to a copy on the stack, for indexing at run time."""
        place = self.code.variable(self.kind, self.lanes)
        place.store(self)
        return place

    def word(self, index: int) -> Value:
        """Element `index` of the 64-bit integers that this points at."""
        return (self + 8 * index).load("i64")

    def copy_from(self, source: Value, size: Value) -> None:
        self.code.declarations.add("declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)")
        self.code.lines.append(f"call void @llvm.memcpy.p0.p0.i64({self}, {source}, {size}, i1 false)")

    def fill(self, byte: Value, size: Value) -> None:
        self.code.declarations.add("declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)")
        self.code.lines.append(f"call void @llvm.memset.p0.i64({self}, {byte}, {size}, i1 false)")


class Function:
    """One function of two pointers, `context` and `arguments`, that returns nothing."""

    def __init__(self, name: str, *, converts_half: bool) -> None:
        self.name = name
        self.converts_half = converts_half
        self.fuses = converts_half
        """Whether the processor has a fused multiply-add. Nearly all that can convert f16 have one."""
        self.context = Value(self, "ptr", 0, "%context")
        self.arguments = Value(self, "ptr", 0, "%arguments")
        self.lines: list[str] = []
        self.declarations: set[str] = set()
        self._variables: list[str] = []

    def value(self, kind: str, lanes: int, expression: str) -> Value:
        ref = f"%v{len(self.lines)}"
        self.lines.append(f"{ref} = {expression}")
        return Value(self, kind, lanes, ref)

    def constant(self, kind: str, number: float, lanes: int = 0) -> Value:
        text = _literal(kind, number)
        return Value(self, kind, lanes, f"splat ({llvm_type(kind, 0)} {text})" if lanes else text)

    def vector(self, kind: str, numbers: Sequence[float]) -> Value:
        element = llvm_type(kind, 0)
        listed = ", ".join(f"{element} {_literal(kind, number)}" for number in numbers)
        return Value(self, kind, len(numbers), f"<{listed}>")

    def variable(self, kind: str, lanes: int = 0) -> Value:
        """A pointer to stack space. The compiler turns it back into registers where it can."""
        ref = f"%s{len(self._variables)}"
        self._variables.append(f"{ref} = alloca {llvm_type(kind, lanes)}, align {64 if lanes else 16}")
        return Value(self, "ptr", 0, ref)

    def declared(self, result: str, intrinsic: str, overload: Value, operands: list[str]) -> str:
        """The text of a call to an overloaded intrinsic."""
        element = overload.kind if overload.is_float else f"i{overload.bits}"
        name = f"@llvm.{intrinsic}.{f'v{overload.lanes}' if overload.lanes else ''}{element}"
        types = ", ".join("i1" if operand.startswith("i1 ") else overload.type for operand in operands)
        self.declarations.add(f"declare {result} {name}({types})")
        return f"call {result} {name}({', '.join(operands)})"

    def call(self, function: Value, arguments: Value, context: Value | None = None) -> None:
        self.lines.append(f"call void {function.ref}({context or self.context}, {arguments})")

    def leave(self) -> None:
        self.lines += ["ret void", f"unreachable{len(self.lines)}:"]

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        label = len(self.lines)
        self.lines += [f"br {condition}, label %then{label}, label %after{label}", f"then{label}:"]
        yield
        self.lines += [f"br label %after{label}", f"after{label}:"]

    @contextmanager
    def loop(self, trips: Value | int) -> Iterator[Value]:
        counter = self.variable("i64")
        counter.store(self.constant("i64", 0))
        label = len(self.lines)
        self.lines += [f"br label %loop{label}", f"loop{label}:"]
        index = counter.load("i64")
        self.lines += [f"br {index < trips}, label %body{label}, label %done{label}", f"body{label}:"]
        yield index
        counter.store(index + 1)
        self.lines += [f"br label %loop{label}", f"done{label}:"]

    def in_parts(self, formula: Callable[..., Value], *operands: Value, lanes: int = 16) -> Value:
        """Applies a lane-by-lane formula in a loop over a few lanes, since a long formula compiles slowly on many."""
        total = operands[0].lanes
        if total <= lanes:
            return formula(*operands)
        places = [operand.in_memory() for operand in operands]
        results = self.variable("u64", total)
        with self.loop(total // lanes) as part:
            pieces = [
                (place + part * (lanes * operand.bits // 8)).load(operand.kind, lanes)
                for place, operand in zip(places, operands, strict=True)
            ]
            result = formula(*pieces)
            (results + part * (lanes * result.bits // 8)).store(result)
        return results.load(result.kind, total)

    def text(self) -> str:
        head = f"define void @{self.name}(ptr noalias %context, ptr noalias %arguments) #0 {{"
        attributes = 'attributes #0 = { nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" }'
        lines = [head, *self._variables, *self.lines, "ret void", "}", attributes, *sorted(self.declarations)]
        return "\n".join(lines)


def _literal(kind: str, number: float) -> str:
    if kind[0] == "f":
        exact = struct.unpack("f", struct.pack("f", number))[0] if kind == "f32" else number
        return "0x" + struct.pack(">d", exact).hex()
    if kind == "bool":
        return "true" if number else "false"
    half_range = 1 << bits_in(kind) - 1
    return str((int(number) + half_range) % (2 * half_range) - half_range)
