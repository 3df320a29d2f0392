"""What the vendor's compiler refuses in the loops of a vector function, or may not turn into a hardware loop."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from perfmodel.ascendc.reg.registers import DEEPEST_LOOPS
from perfmodel.cpp.ir.control_flow import ControlFlow
from perfmodel.cpp.ir.counters import changing_values, counter_of
from perfmodel.cpp.ir.debug_info import DebugInfo
from perfmodel.cpp.ir.module import LlvmFunction
from perfmodel.cpp.ir.parser import LlvmInstruction
from perfmodel.cpp.lowering.sites import is_own
from perfmodel.model.errors import Finding

_FLOAT_OPCODES = ("fadd", "fsub", "fmul", "fdiv", "sitofp", "uitofp", "fptosi", "fptoui")


class BrokenRule(NamedTuple):
    location: str
    finding: Finding


def _software_loop(cause: str, cure: str) -> Finding:
    message = f"{cause}, so the vendor's compiler may make a slower software loop than the one that is timed; {cure}"
    return Finding("device_compiler", message, severity="warning")


def broken_rules(function: LlvmFunction, flow: ControlFlow, header: str, info: DebugInfo) -> Iterator[BrokenRule]:
    """An empty location stands for the loop's own."""
    loop = flow.loops[header]
    blocks = [label for label in flow.order if label in loop.blocks]
    inner = {label for first, other in flow.loops.items() if first in loop.blocks - {header} for label in other.blocks}
    own = [each for label in blocks if label not in inner for each in function.blocks[label]]
    users = [each for each in own if each.location and not is_own(info.frames(each.location)[0])]
    branches = [each for each in users if len(each.labels) > 1 and each.opcode != "phi" and _is_decided_late(each, own)]
    for branch in branches:
        leaves = any(
            label not in loop.blocks and function.blocks[label][-1].opcode != "unreachable" for label in branch.labels
        )
        if leaves and branch.opcode == "br" and any(label.startswith("%if.") for label in branch.labels):
            message = "the vendor's compiler rejects leaving a vector function's loop early, as break does"
            yield BrokenRule(branch.location, Finding("device_compiler", message))
            return
    counter, changing = counter_of(function, header, loop), changing_values(function, header, blocks)
    standard = "write it as for (uint16_t i = 0; i < trips; i++)"
    if counter and any(type(each.value) is str and each.value in changing for each in (counter.bound, counter.step)):
        message = "a vector function's loop changes its own bound or step, which the vendor's compiler leaves undefined"
        yield BrokenRule("", Finding("device_compiler", message, severity="warning"))
    elif _nest_depth(flow, header) > DEEPEST_LOOPS:
        yield BrokenRule("", _software_loop(f"loops nest more than {DEEPEST_LOOPS} deep", "merge two of them"))
    elif not header.startswith("%for.cond"):
        yield BrokenRule("", _software_loop("a vector function has a while loop", standard))
    elif counter and (counter.phi.type.bits, counter.start.value, counter.step.value) != (16, 0, 1):
        yield BrokenRule("", _software_loop("a loop does not count from 0 by 1 in 16 bits", standard))
    elif choice := next((each for each in branches if each.labels[0].startswith(("%if.", "%cond.", "%sw."))), None):
        yield BrokenRule(choice.location, _software_loop("a loop holds a branch", "use if constexpr, a mask or Select"))
    if floats := next((each for each in users if each.opcode in _FLOAT_OPCODES and each.result in changing), None):
        message = (
            "the vendor's compiler has no scalar float arithmetic that changes from trip to trip in a vector function"
        )
        yield BrokenRule(
            floats.location, Finding("device_compiler", f"{message}; do it in registers", severity="warning")
        )


def _nest_depth(flow: ControlFlow, header: str) -> int:
    """How deep loops nest from this one inwards."""
    inside = [flow.loops[label] for label in flow.loops[header].blocks if label in flow.loops]
    return max(sum(label in loop.blocks for loop in inside) for label in flow.loops[header].blocks)


def _is_decided_late(branch: LlvmInstruction, instructions: list[LlvmInstruction]) -> bool:
    """False if the condition is worked out from constants alone."""
    defined, pending = {each.result: each for each in instructions}, [branch.operands[0].value]
    while pending:
        if type(value := pending.pop()) is str:
            if value not in defined or defined[value].opcode in ("phi", "load", "call"):
                return True
            pending += [operand.value for operand in defined[value].operands]
    return False
