"""What the `for` statements around a generator can carry from one pass to the next, from their bytecode."""

from __future__ import annotations

import dis
import inspect
from collections.abc import Iterator, Sequence
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any, NamedTuple

from perfmodel.engine.callees import callee_path, value_at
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
        variables = frame.f_locals
        if getattr(value_at(statement.callee, variables, frame), "__code__", None) is not generator.f_code:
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
    *before, get_iterator = (each for each in instructions[:at] if each.opname != "EXTENDED_ARG")
    callee = callee_path(before) if get_iterator.opname == "GET_ITER" and not get_iterator.is_jump_target else ()
    # Inner functions may read the variables that they share at any time.
    live = {*_read_first(instructions, at), *code.co_cellvars, *code.co_freevars}
    return _ForStatement(callee, tuple(sorted(live))) if callee else None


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
