"""Estimates the registers that a thread needs beyond those which its function's launch bound leaves it."""

from __future__ import annotations

from perfmodel.cpp.ir.control_flow import ControlFlow, callee_of, names_in
from perfmodel.cpp.ir.parser import LlvmInstruction
from perfmodel.cpp.simt.device_code import DeviceCode
from perfmodel.cpp.simt.weights import TRIGONOMETRIC, library_function, words_of

_REGISTERS_OF_A_CORE, _MOST_REGISTERS = 32768, 127
_REGISTERS_OF_A_SINE = 40
"""The vendor's manual gives 48 for a short loop around `sincosf`."""
_RENAMINGS = {"bitcast", "addrspacecast", "zext", "sext", "trunc", "freeze", "alloca", "getelementptr"}


def registers_for(launch_bound: int) -> int:
    return min(_REGISTERS_OF_A_CORE >> (launch_bound - 1).bit_length(), _MOST_REGISTERS)


def spilled_words(code: DeviceCode, flow: ControlFlow, registers: int) -> dict[str, int]:
    """For the block of each loop that has the most live values, how many words too many those are.

    Values that are the same for all threads do not count, and nor do addresses, which are cheap to work out again.
    """
    blocks: dict[str, list[LlvmInstruction]] = {label: [] for label in flow.order}
    held: dict[str, frozenset[str]] = {}
    """For each value that differs between threads, the values whose registers hold it."""

    def inputs(instruction: LlvmInstruction) -> set[str]:
        names = (code.values.first_name(name) for operand in instruction.operands for name in names_in(operand))
        return {holder for name in names for holder in held.get(name, ())}

    for each, label in code.used:
        blocks[label].append(each)
        is_own = each.opcode == "phi" or any("@threadIdx" in names_in(operand) for operand in each.operands)
        if each.result and (is_own or inputs(each) or "ThreadIdx" in callee_of(each)):
            held[each.result] = frozenset(inputs(each) if each.opcode in _RENAMINGS else [each.result])

    live_in: dict[str, set[str]] = {label: set() for label in flow.order}
    needs = dict.fromkeys(flow.order, 0)
    # Each pass carries the live values around one more level of loops.
    for _ in range(1 + max(map(len, flow.loops_around.values()))):
        for label in reversed(flow.order):
            live = set[str]().union(*(live_in[successor] for successor in flow.successors[label]))
            for phi in (each for to in flow.successors[label] for each in blocks[to] if each.opcode == "phi"):
                live |= inputs(phi._replace(operands=(phi.operands[phi.labels.index(label)],)))
            for each in reversed(blocks[label]):
                live.discard(each.result)
                live |= set() if each.opcode == "phi" else inputs(each)
                words = sum(words_of(code.values.definitions[name].type) for name in live)
                needs[label] = max(
                    needs[label], words + _REGISTERS_OF_A_SINE * (library_function(each) in TRIGONOMETRIC)
                )
            live_in[label] = live
    fullest = {tuple(flow.loops_around[label]): label for label in sorted(flow.order, key=needs.__getitem__)}
    return {label: needs[label] - registers for label in fullest.values() if needs[label] > registers}
