"""What the `for` statements around a generator can carry from one pass to the next, from their bytecode."""

from __future__ import annotations

import dis
import inspect
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from types import CodeType, FrameType
from typing import Any, NamedTuple

from perfmodel.engine.record.global_reads import Identity, Opaque

_NO_FALL_THROUGH = ("JUMP_FORWARD", "JUMP_BACKWARD", "RETURN_", "RAISE_VARARGS", "RERAISE")


class _ForStatement(NamedTuple):
    callee: tuple[str, ...]
    """The dotted name of the function whose result it iterates over."""
    live: tuple[str, ...]
    """The variables that a pass may read before it assigns them."""


def live_values(generator: FrameType) -> Iterator[Any]:
    """Those of the statement that iterates over a running generator, and of the next one out if that yields too.

    Raises `Opaque` unless each iterates over the generator itself. A wrapper such as `zip` has state of its own.
    """
    while generator.f_code.co_flags & inspect.CO_GENERATOR:
        frame = generator.f_back
        statement = frame and _for_statement(Identity(frame.f_code), frame.f_lasti)
        if frame is None or statement is None:
            raise Opaque("no plain for statement runs the loop")
        variables, (name, *attributes) = frame.f_locals, statement.callee
        callee = variables[name] if name in variables else frame.f_globals.get(name)
        for attribute in attributes:
            callee = getattr(callee, attribute, None)
        if getattr(callee, "__code__", None) is not generator.f_code:
            raise Opaque("the loop is wrapped in another iterator")
        yield from map(variables.get, statement.live)
        generator = frame


@lru_cache(maxsize=1024)
def _for_statement(identity: Identity, offset: int) -> _ForStatement | None:
    code = identity.target
    assert isinstance(code, CodeType)
    instructions = list(dis.get_instructions(code))
    at = max(place for place, instruction in enumerate(instructions) if instruction.offset <= offset)
    if instructions[at].opname != "FOR_ITER" or any(each.opname == "PUSH_EXC_INFO" for each in instructions):
        return None
    callee = _callee([each for each in instructions[:at] if each.opname != "EXTENDED_ARG"])
    # Inner functions may read the variables that they share at any time.
    live = {*_read_first(instructions, at), *code.co_cellvars, *code.co_freevars}
    return _ForStatement(callee, tuple(sorted(live))) if callee else None


def _callee(before: Sequence[dis.Instruction]) -> tuple[str, ...]:
    """`("a", "b")` if the instructions end by iterating over `a.b(...)`, and otherwise nothing."""
    if len(before) < 2 or before[-1].opname != "GET_ITER" or not before[-2].opname.startswith("CALL"):
        return ()
    start = _start(before[-2])
    if None in start or any(each.is_jump_target for each in before[-1:]):
        return ()
    named = [each for each in before if _start(each) == start and each.opname not in ("PUSH_NULL", "KW_NAMES")]
    path = [each.argval for each in takewhile(lambda each: each.opname.startswith("LOAD_"), named)]
    calls = sum(each.opname.startswith("CALL") or "SUBSCR" in each.opname for each in named)
    return tuple(path) if calls == 1 and all(isinstance(name, str) for name in path) else ()


def _start(instruction: dis.Instruction) -> tuple[int | None, int | None]:
    """Where the expression that it belongs to starts in the source."""
    return (instruction.positions.lineno, instruction.positions.col_offset) if instruction.positions else (None, None)


def _read_first(instructions: Sequence[dis.Instruction], top: int) -> set[str]:
    """Follows every path from the top of a loop until it comes back or leaves, with the variables assigned on it."""
    places = {instruction.offset: place for place, instruction in enumerate(instructions)}
    end, live = places[instructions[top].argval], set[str]()
    assigned_at: dict[int, frozenset[str]] = {}
    paths = [(top + 1, frozenset[str]())]
    while paths:
        at, assigned = paths.pop()
        if not top < at < end or (at in assigned_at and assigned_at[at] <= assigned):
            continue
        assigned = assigned_at[at] = assigned & assigned_at.get(at, assigned)
        instruction = instructions[at]
        if instruction.opcode in dis.haslocal:
            names = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
            stores = instruction.opname.count("STORE_FAST")
            assigned = assigned.union(names[:stores])
            live.update(set(names[stores:]) - assigned)
        if instruction.opcode in dis.hasjrel:
            paths.append((places[instruction.argval], assigned))
        if not instruction.opname.startswith(_NO_FALL_THROUGH):
            paths.append((at + 1, assigned))
    return live
