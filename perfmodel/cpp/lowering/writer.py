"""Writes the instrumented IR. In it a value is a list of scalars, a pointer an i64, and a 16-bit float its bits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Literal, NamedTuple

from perfmodel.cpp.ir.debug_info import DebugInfo
from perfmodel.cpp.ir.module import LlvmFunction, Module
from perfmodel.cpp.ir.parser import LlvmInstruction, LlvmOperand
from perfmodel.cpp.ir.types import Type
from perfmodel.cpp.lowering.constants import Constants
from perfmodel.cpp.lowering.reach import Reach
from perfmodel.cpp.lowering.scope_regions import ScopeRegion
from perfmodel.cpp.lowering.sites import Site, SourceMap, SourceVariable
from perfmodel.cpp.protocol import EVENT_BITS, SITE_BITS, Problem
from perfmodel.model.errors import Finding, InputError


class UnsupportedCode(Exception):
    """The instruction at hand has no translation. The message says what it is, in a kernel author's words."""


class ShadowedScalar(NamedTuple):
    type: str
    text: str
    shadow: str = ""
    """An i64 that is not zero if the value is unset, unknown or wrapped. Empty if it never is, as for a pointer."""
    pointer: str = ""
    """For an integer that was made from a pointer: that pointer, which still knows its tensor."""
    operand: int = 0
    """For an argument of a call in a vector scope: which of that scope's operands it is, from 1."""

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


def scalar_type(of: Type) -> str:
    if of.kind == "float" and of.bits > 64:
        raise UnsupportedCode("arithmetic on long double")
    return of.name if of.kind == "float" and of.bits > 16 else f"i{of.bits}"


@dataclass
class ModuleWriter:
    module: Module
    info: DebugInfo
    reach: Reach
    source: SourceMap
    constants: Constants
    unset: list[SourceVariable]
    """By the number in the name of the bytes that each is first filled from."""
    counters: dict[int, int]
    """The counter of scalar work that goes before an instruction, by that instruction's `id`."""
    declarations: dict[str, str] = field(default_factory=dict)
    signatures: dict[str, int] = field(default_factory=dict)
    unsupported: list[int] = field(default_factory=list)
    """The words of sites whose text says what is."""
    loop_findings: list[tuple[int, Finding, bool]] = field(default_factory=list)
    """Each with its site, and whether that is in a scope. It applies also if its function is called from one."""
    called_in_scopes: set[str] = field(default_factory=set)


class FunctionWriter:
    runs_in_threads = False

    def __init__(self, unit: ModuleWriter, function: LlvmFunction) -> None:
        self.unit, self.function = unit, function
        self.lines: list[str] = []
        self.values: dict[str, list[ShadowedScalar]] = {}
        self.region: ScopeRegion | None = None
        self.exported: dict[str, tuple[ScopeRegion, list[ShadowedScalar]]] = {}
        """What stands for a scope's value after that scope, which may have been skipped."""
        self.unset_places: dict[str, tuple[int, int]] = {}
        self.marks_outside: set[int] = set()
        """The ids of the index checks that leave a mark in `%outside`, and of the loads that take it from there."""
        self.stack: list[str] = []
        self.logged: list[tuple[str, ShadowedScalar]] = []
        """The expressions and the arguments of the call of the kernel language that is being put together."""
        self.location = self.block = ""
        self.scratch_words = 1
        self._names = 0
        self._plain_sites: dict[str, int] = {}

    def name(self) -> str:
        self._names += 1
        return f"%v{self._names}"

    def start_block(self, label: str) -> None:
        self.block = f"%{label}"
        self.lines.append(f"{label}:")

    def emit(self, text: str) -> str:
        """An instruction with a result, whose name is returned."""
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def site(self, text: str = "", kinds: str = "", result: str = "") -> int:
        """The word that stands for the current line in the log."""
        if not text and self.location in self._plain_sites:
            return self._plain_sites[self.location]
        info, sites = self.unit.info, self.unit.source.sites
        frames = info.frames(self.location) if self.location else ()
        if self.function.debug and not (frames and frames[-1].line):
            frames = (*frames[:-1], info.frame(self.function.debug))
        if len(sites) >> SITE_BITS:
            raise InputError(f"the kernel passes the limit of {1 << SITE_BITS:,} checked places in its code")
        sites.append(Site(frames, self.function.name, text, kinds, result))
        word = len(sites) - 1 << EVENT_BITS
        return word if text else self._plain_sites.setdefault(self.location, word)

    def call(self, function: str, result: str, arguments: Sequence[ShadowedScalar | str]) -> str:
        """A call of a function from outside the module. Each argument is given with its type."""
        typed = list(map(str, arguments))
        if function not in self.unit.declarations:
            parameters = ", ".join(argument.partition(" ")[0] for argument in typed)
            self.unit.declarations[function] = f"declare {result} @{function}({parameters}) nounwind"
        text = f"call {result} @{function}({', '.join(typed)})"
        if result != "void":
            return self.emit(text)
        self.lines.append(text)
        return ""

    def support(self, function: str, *words: str | int, result: str = "i64") -> str:
        """A call of the support code, which takes the core and then i64 words, or pointers that are given as such."""
        typed = [word if str(word).startswith("ptr ") else f"i64 {word or 0}" for word in words]
        return self.call(f"pm_{function}", result, ["ptr %core", *map(str, typed)])

    def fail(self, problem: Problem, site: int, detail: str | int = 0) -> None:
        self.support("fail", site, problem.value, detail, result="void")

    def unsupported(self, what: str) -> None:
        self.unit.unsupported.append(site := self.site(what))
        self.fail(Problem.UNSUPPORTED, site)

    def scalars(self, operand: LlvmOperand) -> list[ShadowedScalar]:
        value = operand.value
        if type(value) is str and value[0] == "%":
            region, outside = self.exported.get(value) or (self.region, [])
            if region is not self.region:
                return outside
            if self.region and value in self.region.inputs:
                return [scalar._replace(pointer="") for scalar in self.values[value]]
            return self.values[value]
        parts = zip(operand.type.scalars, self.unit.constants.scalars(operand), strict=True)
        return [constant(of, bits) for (_, of), bits in parts]

    def scalar(self, operand: LlvmOperand) -> ShadowedScalar:
        return self.scalars(operand)[0]

    def define(self, instruction: LlvmInstruction, scalars: Iterable[ShadowedScalar]) -> None:
        self.values[instruction.result] = list(scalars)

    def shadow_of(self, scalars: Iterable[ShadowedScalar]) -> str:
        """The shadow of a result. Of several marks the highest is kept, so that it still says where it came from."""
        shadows = dict.fromkeys(scalar.shadow for scalar in scalars if scalar.shadow)
        return (
            reduce(lambda a, b: self.call("llvm.umax.i64", "i64", [f"i64 {a}", f"i64 {b}"]), shadows) if shadows else ""
        )

    def steer(self, *scalars: ShadowedScalar, use: Literal["steer", "bound", "count"] = "steer") -> None:
        """Checks values that decide a branch or an address, a loop's trips, or an argument of a call."""
        if shadow := self.shadow_of(scalars):
            self.support(use, self.site(), shadow, result="void")

    def resized(self, text: str, bits: int, to: int, *, signed: bool = False) -> str:
        opcode = "trunc" if to < bits else "sext" if signed else "zext"
        return text if bits == to else self.emit(f"{opcode} i{bits} {text} to i{to}")

    def as_bits(self, scalar: ShadowedScalar, bits: int = 64, *, signed: bool = False) -> str:
        own = width_of(scalar.type)
        text = scalar.text if scalar.type[0] == "i" else self.emit(f"bitcast {scalar} to i{own}")
        return self.resized(text, own, bits, signed=signed)

    def from_bits(self, text: str, of: str, bits: int = 64) -> str:
        text = self.resized(text, bits, width_of(of))
        return text if of[0] == "i" else self.emit(f"bitcast i{width_of(of)} {text} to {of}")

    def put_words(self, words: Sequence[str], first: int = 0) -> str:
        """Puts words in the function's scratch array, and returns a pointer to the first."""
        self.scratch_words = max(self.scratch_words, first + len(words) + 1)
        for index, word in enumerate(words, first):
            self.lines.append(f"store i64 {word or 0}, {self.scratch(index)}")
        return self.scratch(first)

    def scratch(self, index: int) -> str:
        return f"ptr {self.emit(f'getelementptr i64, ptr %scratch, i64 {index}') if index else '%scratch'}"


def width_of(name: str) -> int:
    return 32 if name == "float" else 64 if name == "double" else int(name[1:])


def constant(of: Type, bits: int) -> ShadowedScalar:
    name = scalar_type(of)
    return ShadowedScalar(name, str(bits) if name[0] == "i" else f"bitcast (i{of.bits} {bits} to {name})")
