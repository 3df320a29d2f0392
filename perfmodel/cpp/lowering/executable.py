"""The steps from clang's IR to machine code."""

from __future__ import annotations

from pathlib import Path

from perfmodel.cpp.ir import types
from perfmodel.cpp.ir.debug_info import DebugInfo, Subprogram
from perfmodel.cpp.ir.module import LlvmFunction, Module, decoded
from perfmodel.cpp.ir.parser import LlvmInstruction, LlvmOperand
from perfmodel.cpp.lowering.constants import Constants
from perfmodel.cpp.lowering.functions import Instrumenter, own_name, signature
from perfmodel.cpp.lowering.preparation import prepared
from perfmodel.cpp.lowering.reach import Reach
from perfmodel.cpp.lowering.sites import ARGUMENT_BYTES, ENTRY, EntryParameter, Executable, SourceMap
from perfmodel.cpp.lowering.ub_variables import UbLayout
from perfmodel.cpp.lowering.work_counters import WorkCounters
from perfmodel.cpp.lowering.writer import ModuleWriter
from perfmodel.cpp.simt.building import build_thread_code
from perfmodel.cpp.simt.starting import divided, grid_start
from perfmodel.engine.native.compiler import object_code
from perfmodel.model.errors import Finding, InputError

_START = "@__pm_start"
_STACK_BYTES_OF_A_VALUE = 32


def build_executable(ir_text: str, symbol: str) -> Executable:
    """Raises `InputError` if the IR is invalid or passes a limit."""
    text, unset = prepared(ir_text)
    module, info, source = Module(text), DebugInfo(text), SourceMap()
    name = next((name for name in module.function_names if decoded(name[1:]) == symbol), None)
    if name is None:
        raise InputError(f"the compiler left out {symbol}; mark the entry __global__")
    entry = module.function(name)
    start, parameters = _start(entry, Subprogram(info, entry.debug, symbol))
    reach, is_grid = Reach(module, start), "pm.grid" in module.annotations(name)
    if is_grid:
        start = grid_start(start, entry)
        reach.functions[start.name] = start
    ub = UbLayout(module, info, reach.names, entry.debug)
    constants, division = Constants(module, info, source, ub), divided(reach, [start.name, *reach.initialisers])
    counters = WorkCounters(module, info, reach, division.scalar, start.name)
    unit = ModuleWriter(module, info, reach, source, constants, unset, counters.before)
    parts = [
        Instrumenter(unit, function).text() for name, function in reach.functions.items() if name in division.scalar
    ]
    threads = build_thread_code(unit, division, is_grid=is_grid) if division.entries else None
    for callers in source.callers.values():
        callers.sort()
    parts += [_function_table(unit), _entry(reach, start.name), *unit.declarations.values()]
    return Executable(
        machine_code=object_code("\n".join(parts)),
        largest_frame=_STACK_BYTES_OF_A_VALUE * max(part.count("\n") for part in parts),
        source=source,
        parameters=parameters,
        image=bytes(constants.image),
        variables=constants.variables,
        gm_tables=constants.gm_tables,
        unsupported=unit.unsupported,
        findings=_loop_findings(unit),
        ub_variables=ub.variables,
        static_ub_bytes=ub.static_bytes,
        threads=threads,
        work=counters.table(),
    )


def build_files() -> list[Path]:
    room = Path(__file__).parents[1]
    return [room / "protocol.py", *room.glob("ir/*.py"), *room.glob("lowering/*.py"), *room.glob("simt/*.py")]


def _start(entry: LlvmFunction, described: Subprogram) -> tuple[LlvmFunction, list[EntryParameter]]:
    """A function that loads the launch's arguments and calls the entry. The ABI passes a small struct in pieces."""
    arguments, byte = LlvmOperand(types.pointer(), "%arguments"), types.integer(8)
    remaining, parameters, block = list(entry.parameters), [], []
    passed: list[LlvmOperand] = []
    for position, (name, declared) in enumerate(described.parameters):
        is_struct = declared.kind == "struct"
        in_pieces = is_struct and bool(remaining) and ".coerce" in remaining[0].value
        count = 0 if is_struct and not declared.fields else 2 if in_pieces and ".coerce0" in remaining[0].value else 1
        kind = (
            declared.name if declared.kind == "float" else "pointer" if is_struct and not in_pieces else declared.kind
        )
        parameters.append(EntryParameter(name, kind, declared.size))
        for piece in range(count):
            parameter, place = remaining.pop(0), f"%place{len(passed)}"
            offset = LlvmOperand(types.integer(64), position * ARGUMENT_BYTES + 8 * piece)
            block.append(LlvmInstruction("getelementptr", arguments.type, (arguments, offset), byte, result=place))
            passed.append(parameter._replace(value=f"%argument{len(passed)}"))
            block.append(
                LlvmInstruction("load", parameter.type, (LlvmOperand(arguments.type, place),), result=passed[-1].value)
            )
    block += [
        LlvmInstruction("call", entry.result, (LlvmOperand(arguments.type, entry.name), *passed)),
        LlvmInstruction("ret"),
    ]
    return LlvmFunction(_START, types.VOID, [arguments], False, "", {"%entry": block}), parameters


def _loop_findings(unit: ModuleWriter) -> list[tuple[int, Finding]]:
    callees = unit.reach.called_from(unit.called_in_scopes)
    found = unit.loop_findings
    return [(word, each) for word, each, in_scope in found if in_scope or unit.source.site(word).function in callees]


def _function_table(unit: ModuleWriter) -> str:
    """What `pm_function` looks function pointers up in."""
    functions = [unit.reach.functions[name] for name in unit.constants.pointed_to]
    words = [f"i64 {len(functions)}"]
    for function in functions:
        words.append(f"i64 {signature(unit, function.result, function.parameters)}")
        words.append(f"i64 ptrtoint (ptr {own_name(function.name)} to i64)")
    return f"@functions = private global [{len(words)} x i64] [{', '.join(words)}]"


def _entry(reach: Reach, start: str) -> str:
    calls = [f"call void {own_name(name)}(ptr %core)" for name in reach.initialisers]
    calls.append(f"call void {own_name(start)}(ptr %core, i64 %arguments)")
    return "\n".join([f"define void @{ENTRY}(ptr %core, i64 %arguments) nounwind {{", *calls, "ret void", "}"])
