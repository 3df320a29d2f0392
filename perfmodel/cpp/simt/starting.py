"""Where a kernel starts threads: the primitives that do so, and which functions belong to the threads."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from perfmodel.cpp.ir import types
from perfmodel.cpp.ir.control_flow import callee_of, names_in
from perfmodel.cpp.ir.module import LlvmFunction, Module
from perfmodel.cpp.ir.parser import LlvmInstruction, LlvmOperand
from perfmodel.cpp.lowering.primitives import call_language
from perfmodel.cpp.lowering.reach import Reach, instructions_of
from perfmodel.cpp.lowering.writer import FunctionWriter, ShadowedScalar

RUN_THREADS, RUN_GRID = "@__pm_run_threads", "@__pm_run_grid"
"""Each takes the function that a thread starts in, the user's function, and the one argument of the first."""
DEFAULT_LAUNCH_BOUND = 1024


class Division(NamedTuple):
    """The functions that a kernel reaches, by who runs them. Some are run by both."""

    scalar: set[str]
    threads: set[str]
    entries: dict[str, str]
    """Those that threads start in, each with the user's function that it calls."""


def divided(reach: Reach, roots: Iterable[str]) -> Division:
    entries: dict[str, str] = {}
    for function in reach.functions.values():
        starts = (each for each in instructions_of(function) if callee_of(each) in (RUN_THREADS, RUN_GRID))
        entries |= {each.operands[1].value: each.operands[2].value for each in starts}
    if not entries:
        return Division(set(reach.functions), set(), {})
    return Division(reach.called_from([*roots, *_pointed_to(reach)]), reach.called_from(entries), entries)


def _pointed_to(reach: Reach) -> set[str]:
    """The functions that may be called through a pointer, which only the scalar unit does."""
    called, pointed_to = set(), set()
    for instruction in (each for function in reach.functions.values() for each in instructions_of(function)):
        callee = callee_of(instruction)
        skipped = 3 if callee in (RUN_THREADS, RUN_GRID) else int(bool(callee))
        called |= {
            reach.callee(instruction),
            *(name for each in instruction.operands[:skipped] for name in names_in(each)),
        }
        pointed_to |= {name for each in instruction.operands[skipped:] for name in names_in(each)}
    return pointed_to | reach.functions.keys() - called


def grid_start(start: LlvmFunction, entry: LlvmFunction) -> LlvmFunction:
    """What each core runs in a launch of a grid. `start` loads the launch's arguments and calls the entry."""
    functions = [LlvmOperand(types.pointer(), name) for name in (RUN_GRID, start.name, entry.name)]
    block = [LlvmInstruction("call", types.VOID, (*functions, *start.parameters)), LlvmInstruction("ret")]
    return LlvmFunction("@__pm_start_grid", types.VOID, start.parameters, False, entry.debug, {"%entry": block})


def exported_name(function: str) -> str:
    return f'@"threads.{function[1:].strip(chr(34))}"'


def launch_bound(module: Module, function: str) -> int:
    bounds = module.annotations(function).get("pm.launch_bounds")
    return bounds[0] if bounds else DEFAULT_LAUNCH_BOUND


def _start(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    unit, (primitive, entry, function, argument, *sizes) = code.unit, instruction.operands
    symbol, threads = exported_name(entry.value), [code.scalar(size) for size in sizes]
    unit.declarations[symbol] = f"declare void {symbol}(ptr, i64)"
    debug = unit.reach.functions[function.value].debug if function.value in unit.reach.functions else ""
    name, bound = unit.info.frame(debug).function if debug else "threads", launch_bound(unit.module, function.value)
    call_language(code, f"threads.prepare({name!r}, {bound}, {{*}})", threads)
    words: list[str | int] = [code.site(), f"ptrtoint (ptr {symbol} to i64)", code.scalar(argument).text]
    number = code.support(primitive.value.removeprefix("@__pm_"), *words, *(size.text for size in threads))
    call_language(code, f"threads.issue({name!r}, {{*}})", [ShadowedScalar("i64", number), *threads])


def _only_in_threads(what: str) -> Callable[[FunctionWriter, LlvmInstruction], None]:
    def refuse(code: FunctionWriter, instruction: LlvmInstruction) -> None:
        code.unsupported(f"{what} outside a SIMT function")
        code.define(instruction, [ShadowedScalar("i64", "0")])

    return refuse


HANDLERS: dict[str, Callable[[FunctionWriter, LlvmInstruction], None]] = {
    RUN_THREADS[1:]: _start,
    RUN_GRID[1:]: _start,
    "__pm_barrier": _only_in_threads("a barrier of threads"),
    "__pm_warp": _only_in_threads("a warp operation"),
    "__pm_fence": _only_in_threads("a fence of threads"),
    "__pm_begin_atomic": _only_in_threads("an atomic operation of threads"),
    "__pm_end_atomic": _only_in_threads("an atomic operation of threads"),
}
