"""Finds the loops of a Python kernel that wait: those that read the same places again until a value lets them end."""

from __future__ import annotations

import ast
import linecache
import sys
import traceback
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from perfmodel.engine.authorship import is_users_frame

_Loop = ast.While | ast.For
_NEVER_FLUSH = {"get_value", "GlobalTensor", "get_block_idx", "get_block_num", "range"}


class WaitingLoop(NamedTuple):
    is_bounded: bool
    """It counts its trips, and so may give up."""
    may_flush: bool


def waiting_loop_here() -> WaitingLoop | None:
    """The loop whose end the current call decides, if it waits. Code whose source cannot be read has none."""
    # The kernel runs in a greenlet, whose stack holds no frames of the host program.
    for frame, line in traceback.walk_stack(sys._getframe(1)):
        if is_users_frame(frame):
            source = "".join(linecache.getlines(frame.f_code.co_filename, frame.f_globals))
            if loop := _deciding_lines(source).get(line):
                return loop
    return None


@lru_cache(maxsize=32)
def _deciding_lines(source: str) -> dict[int, WaitingLoop]:
    try:
        tree = ast.parse(source)
    except SyntaxError:  # The file has been edited since it was imported.
        return {}
    lines: dict[int, WaitingLoop] = {}
    for node in ast.walk(tree):
        for block in (field for _, field in ast.iter_fields(node) if isinstance(field, list)):
            for position, statement in enumerate(block):
                if isinstance(statement, _Loop):
                    lines.update(_lines_of_loop(statement, block[max(position - 2, 0) : position]))
    return lines


def _lines_of_loop(loop: _Loop, before: list[ast.stmt]) -> Iterator[tuple[int, WaitingLoop]]:
    sources = list(_assignments(loop.body, []))
    counters = {name for name, _ in sources if name in _depended_on({name}, sources) and not _is_reset(name, loop)}
    counters |= _names([loop.target]) if isinstance(loop, ast.For) else set()
    moving = counters | {name for name, _ in sources if counters & _depended_on({name}, sources, with_tests=False)}
    inside = [*loop.body, *([loop.test] if isinstance(loop, ast.While) else [])]
    calls = [node for part in inside for node in ast.walk(part) if isinstance(node, ast.Call)]
    if _names(calls) & moving:
        return
    tests = [*_exit_tests(loop.body, []), *([loop.test] if isinstance(loop, ast.While) else [])]
    tests = [part for test in tests for part in (test.values if isinstance(test, ast.BoolOp) else [test])]
    tests = [test for test in tests if not _names([test]) & moving]
    deciding = _names(tests) | _depended_on(_names(tests), sources)
    assigned = deciding & {name for name, _ in sources}
    parts = [part for name, own in (*sources, *_assignments(before, [])) if name in assigned for part in own]
    called = {ast.unparse(call.func).rpartition(".")[2] for call in calls}
    found = WaitingLoop(is_bounded=bool(counters), may_flush=bool(called - _NEVER_FLUSH))
    for call in (node for part in (*tests, *parts) for node in ast.walk(part) if isinstance(node, ast.Call)):
        yield from ((line, found) for line in range(call.lineno, (call.end_lineno or call.lineno) + 1))


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    """Variables and attributes, as they are written."""
    return {
        ast.unparse(each) for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute)
    }


def _targets(node: ast.AST) -> set[str]:
    stored = (each for each in ast.walk(node) if isinstance(getattr(each, "ctx", None), ast.Store))
    return {ast.unparse(each.value if isinstance(each, ast.Subscript) else each) for each in stored} - {"_"}


def _assignments(block: Iterable[ast.AST], tests: list[ast.AST]) -> Iterator[tuple[str, list[ast.AST]]]:
    """Each assigned name with what it is computed from: its value first, and then the tests around it."""
    for node in block:
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
            value = node if isinstance(node, ast.AugAssign) else node.value
            yield from ((name, [value, *tests]) for name in _targets(node) - _targets(node.value))
        elif isinstance(node, ast.stmt):
            yield from _assignments(
                ast.iter_child_nodes(node), [*tests, node.test] if isinstance(node, ast.If) else tests
            )


def _depended_on(names: set[str], sources: list[tuple[str, list[ast.AST]]], *, with_tests: bool = True) -> set[str]:
    found: set[str] = set()
    while names:
        names = (
            _names(part for name, own in sources if name in names for part in own[: None if with_tests else 1]) - found
        )
        found |= names
    return found


def _is_reset(name: str, loop: _Loop) -> bool:
    """Whether each trip starts the variable afresh, as it does a sum over all the flags."""
    first = next(statement for statement in loop.body if name in _targets(statement))
    return isinstance(first, ast.Assign | ast.AnnAssign) and name not in _names(filter(None, [first.value]))


def _exit_tests(block: Iterable[ast.AST], tests: list[ast.expr]) -> Iterator[ast.expr]:
    for node in block:
        if isinstance(node, ast.Break | ast.Return):
            yield from tests
        elif isinstance(node, ast.stmt) and not isinstance(node, _Loop | ast.FunctionDef):
            yield from _exit_tests(
                ast.iter_child_nodes(node), [*tests, node.test] if isinstance(node, ast.If) else tests
            )
