"""Marks the trips of loops. Every loop counts its steps, and one in a vector scope is logged as a hardware loop."""

from __future__ import annotations

from perfmodel.cpp.ir.control_flow import ControlFlow, NaturalLoop
from perfmodel.cpp.ir.counters import LoopCounter, counter_of
from perfmodel.cpp.lowering.loop_rules import broken_rules
from perfmodel.cpp.lowering.scope_regions import ScopeRegions
from perfmodel.cpp.lowering.sites import is_own
from perfmodel.cpp.lowering.writer import FunctionWriter
from perfmodel.cpp.protocol import EVENT_BITS
from perfmodel.model.vector.ir import UNROLL_ANY, LoopForm


def _hint(items: list[str]) -> tuple[str, str]:
    """The name and the value in a node such as `!{!"llvm.loop.unroll.count", i32 4}`."""
    return items[0].strip('!"'), items[-1].rpartition(" ")[2]


class HardwareLoops:
    def __init__(self, code: FunctionWriter, flow: ControlFlow, regions: ScopeRegions) -> None:
        self._code = code
        self._headers: dict[str, tuple[int, bool]] = {}
        self._ended_at: dict[str, dict[int, None]] = {}
        self._counters: dict[str, LoopCounter] = {}
        """By the name of their next value."""
        info = code.unit.info
        for header, loop in flow.loops.items():
            starts = [node for node in info.items(loop.closing.loop) if info.node(node)[""] == "DILocation"]
            code.location = starts[0] if starts else loop.closing.location
            site, is_marked = code.site("loop"), bool(loop.closing.loop) and self._has_calls(loop)
            self._headers[header] = site, is_marked
            for _, target in flow.exits(loop) if is_marked else ():
                self._ended_at.setdefault(target, {})[site] = None
            if counter := counter_of(code.function, header, loop):
                self._counters[counter.following] = counter
            if is_marked:
                code.unit.source.loop_forms[site >> EVENT_BITS] = self._form(loop, counter)
            if is_marked and starts and not is_own(info.frames(starts[0])[0]):
                for location, finding in broken_rules(code.function, flow, header, info):
                    code.location = location or starts[0]
                    code.unit.loop_findings.append((code.site(), finding, regions.at_start[header] is not None))
        code.location = ""

    def _form(self, loop: NaturalLoop, counter: LoopCounter | None) -> LoopForm:
        """Clang turns every spelling of the pragma into the same few hints in the loop's metadata."""
        unit, function = self._code.unit, self._code.function
        limits = (counter.start, counter.step, counter.bound) if counter else ()
        is_constant = bool(limits) and unit.reach.constant_values.is_constant(function, *limits)
        hints = dict(map(_hint, map(unit.info.items, unit.info.items(loop.closing.loop))))
        if count := hints.get("llvm.loop.unroll.count"):
            return LoopForm(int(count), is_constant)
        unrolls = "llvm.loop.unroll.enable" in hints or (is_constant and "llvm.loop.unroll.full" in hints)
        return LoopForm(UNROLL_ANY if unrolls else 1, is_constant)

    def _has_calls(self, loop: NaturalLoop) -> bool:
        reach, blocks = self._code.unit.reach, self._code.function.blocks
        return any(reach.callee(each) in reach.calling for label in loop.blocks for each in blocks[label])

    def mark(self, label: str) -> None:
        """Writes what belongs at the start of a block."""
        for site in self._ended_at.get(label, ()):
            self._code.support("end_loop", site, result="void")
        if label in self._headers:
            site, is_marked = self._headers[label]
            self._code.support("trip", site, int(is_marked), result="void")

    def check_counter(self, name: str) -> None:
        """Follows the instruction that defines `name`. A counter that wraps below its bound would start over."""
        code, counter = self._code, self._counters.get(name)
        if counter is None or counter.phi.type.bits >= 64:
            return
        now, following = (code.values[each][0] for each in (counter.phi.result, name))
        words = [code.as_bits(each, signed=counter.is_signed) for each in (now, following)]
        variable = code.unit.info.text(code.function.variables.get(counter.phi.result, ""), "name")
        site = code.site(f"{counter.phi.type.bits - counter.is_signed} {variable}")
        code.support("check_counter", site, *words, code.as_bits(code.scalar(counter.step), signed=True), result="void")
