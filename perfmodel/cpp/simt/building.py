"""Makes the machine code of a kernel's threads. Far more of it runs than of scalar code, so it is optimised."""

from __future__ import annotations

from dataclasses import replace

from perfmodel.cpp.lowering.functions import own_name
from perfmodel.cpp.lowering.reach import Reach, instructions_of
from perfmodel.cpp.lowering.sites import ThreadCode
from perfmodel.cpp.lowering.writer import ModuleWriter
from perfmodel.cpp.simt.registers import registers_for
from perfmodel.cpp.simt.starting import Division, exported_name, launch_bound
from perfmodel.cpp.simt.thread_functions import ThreadInstrumenter, ThreadModule, makes_lanes_meet
from perfmodel.engine.native.compiler import object_code

_STACK_BYTES_OF_A_VALUE = 8
_PASSES = ("always_inliner", "sroa", "sccp", "simplify_cfg", "aggressive_dce", "global_dead_code_eliminate")


def _guarded(name: str, result: str, words: int, condition: str, target: str) -> str:
    """In place of the support code's `name`: a test, and a call of `target` only in the rare case that it holds."""
    parameters = ", ".join(["ptr %core", *(f"i64 %{chr(ord('a') + index)}" for index in range(words))])
    call = f"call {result} @pm_thread_{target}({parameters})"
    rare, usual = (f"{call}\nret void", "ret void") if result == "void" else (f"%r = {call}\nret i64 %r", "ret i64 0")
    return (
        f"define internal {result} @pm_{name}({parameters}) alwaysinline nounwind {{\n%is_rare = {condition}\n"
        f"br i1 %is_rare, label %rare, label %usual\nrare:\n{rare}\nusual:\n{usual}\n}}"
    )


def _inlined_support() -> dict[str, str]:
    """By name, as `ModuleWriter.declarations` has them. Values that lose bits are not followed in threads."""
    return {
        "pm_steer": _guarded("steer", "void", 2, "icmp ne i64 %b, 0", "steer"),
        "pm_bound": _guarded("bound", "void", 2, "icmp ne i64 %b, 0", "steer"),
        "pm_count": _guarded("count", "void", 2, "icmp ne i64 %b, 0", "steer"),
        "pm_check_divisor": _guarded("check_divisor", "i64", 3, "icmp ne i64 %b, 0", "check_divisor"),
        "pm_check_shift": _guarded("check_shift", "i64", 4, "icmp uge i64 %b, %c", "check_shift"),
        "pm_check_counter": _guarded("check_counter", "void", 4, "icmp slt i64 %c, %b", "check_counter"),
        "pm_narrow": "define internal i64 @pm_narrow(ptr %core, i64 %a, i64 %b, i64 %c) alwaysinline {\nret i64 0\n}",
        "rare cases": "declare void @pm_thread_steer(ptr, i64, i64) cold nounwind\n"
        "declare i64 @pm_thread_check_divisor(ptr, i64, i64, i64) cold nounwind\n"
        "declare i64 @pm_thread_check_shift(ptr, i64, i64, i64, i64) cold nounwind\n"
        "declare void @pm_thread_check_counter(ptr, i64, i64, i64, i64) cold nounwind",
    }


def build_thread_code(unit: ModuleWriter, division: Division, *, is_grid: bool) -> ThreadCode:
    reach, own = unit.reach, replace(unit, declarations=_inlined_support())
    module = ThreadModule(own, _meeting_functions(reach, division.threads))
    bounds = sorted((launch_bound(unit.module, function), entry) for entry, function in division.entries.items())
    registers = {name: registers_for(bound) for bound, entry in bounds for name in reach.called_from([entry])}
    parts = [
        ThreadInstrumenter(module, each, registers[name]).text()
        for name, each in reach.functions.items()
        if name in division.threads
    ]
    for entry in division.entries:
        call = f"call void {own_name(entry)}(ptr %core, i64 %argument)"
        parts.append(f"define void {exported_name(entry)}(ptr %core, i64 %argument) nounwind {{\n{call}\nret void\n}}")
    code = object_code("\n".join([*parts, *own.declarations.values()]), _PASSES, effort=1)
    return ThreadCode(
        code,
        _STACK_BYTES_OF_A_VALUE * max(part.count("\n") for part in parts),
        module.weights,
        module.access_sites,
        module.has_barriers,
        is_grid,
    )


def _meeting_functions(reach: Reach, names: set[str]) -> set[str]:
    callees = {name: set(map(reach.callee, instructions_of(reach.functions[name]))) for name in names}
    found = {name for name in names if any(map(makes_lanes_meet, instructions_of(reach.functions[name])))}
    while callers := {name for name in names - found if callees[name] & found}:
        found |= callers
    return found
