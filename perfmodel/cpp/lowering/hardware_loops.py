"""Marks the trips of loops. Every loop counts its steps, and one in a vector scope is logged as a hardware loop."""

from __future__ import annotations

from perfmodel.cpp.ir.control_flow import ControlFlow, NaturalLoop
from perfmodel.cpp.lowering.scope_regions import ScopeRegions
from perfmodel.cpp.lowering.writer import FunctionWriter


class HardwareLoops:
    def __init__(self, code: FunctionWriter, flow: ControlFlow, regions: ScopeRegions) -> None:
        self._code = code
        self._headers: dict[str, tuple[int, bool]] = {}
        self._ended_at: dict[str, dict[int, None]] = {}
        for header, loop in flow.loops.items():
            starts = code.unit.info.items(loop.closing.loop)[1:2]
            is_located = starts and code.unit.info.node(starts[0])[""] == "DILocation"
            code.location = starts[0] if is_located else loop.closing.location
            site, is_marked = code.site("loop"), bool(loop.closing.loop) and self._has_calls(loop)
            self._headers[header] = site, is_marked
            for _, target in flow.exits(loop) if is_marked else ():
                self._ended_at.setdefault(target, {})[site] = None
        code.location = ""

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
