"""clang's checks of array indices. A bad index that only feeds a load marks the value, and any other is a fault."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from perfmodel.cpp.ir.control_flow import names_in
from perfmodel.cpp.ir.module import LlvmFunction
from perfmodel.cpp.ir.parser import LlvmInstruction
from perfmodel.cpp.lowering.writer import FunctionWriter
from perfmodel.cpp.protocol import Problem

CHECKS = ("__ubsan_handle_out_of_bounds", "__ubsan_handle_out_of_bounds_abort")


def loads_behind_checks(function: LlvmFunction) -> Iterator[tuple[LlvmInstruction, LlvmInstruction]]:
    """Each call that reports a bad index, with the load that is all that the kernel does with that element."""
    blocks, uses = function.blocks, Counter[str]()
    for block in blocks.values():
        call = block[-2] if len(block) > 1 else block[-1]
        if call.opcode != "call" or call.operands[0].value != f"@{CHECKS[0]}" or len(block[-1].labels) != 1:
            continue
        if not uses:
            operands = (operand for others in blocks.values() for each in others for operand in each.operands)
            uses.update(name for operand in operands for name in names_in(operand))
        if load := _only_load(call, blocks[block[-1].labels[0]], uses):
            yield call, load


def _only_load(call: LlvmInstruction, block: Sequence[LlvmInstruction], uses: Counter[str]) -> LlvmInstruction | None:
    """After its check, clang widens the index, takes the element's address and those of members, and then loads."""
    is_widened = block[0].opcode in ("sext", "zext")
    index = block[0].result if is_widened else call.operands[2].value
    address, *rest = block[is_widened:]
    if address.opcode != "getelementptr" or type(index) is not str or address.operands[-1].value != index:
        return None
    for each in rest:
        if uses[address.result] != 1 or not each.operands or each.operands[0].value != address.result:
            break
        if each.opcode == "load" and each.type.kind in ("int", "float"):
            return each
        if each.opcode != "getelementptr":
            break
        address = each
    return None


def index_outside(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    """The call points to descriptions of the array's type and of the index's."""
    _, data, index = instruction.operands

    def members(name: str) -> list[object]:
        variable = code.unit.module.variable(name)
        assert variable is not None and variable.initial is not None
        return [member.value for member in variable.initial.value]

    array, (_, form, _) = (members(str(name)) for name in members(data.value)[1:])
    assert isinstance(form, int) and isinstance(array[2], bytes)
    bits = min(1 << (form >> 1), 64)
    value = code.resized(code.as_bits(code.scalar(index), bits), bits, 64, signed=bool(form & 1))
    site = code.site(array[2].rstrip(b"\0").decode(errors="replace"))
    if id(instruction) in code.marks_outside:
        code.lines.append(f"store i64 {code.support('read_outside', site, value, 0)}, ptr %outside")
    else:
        code.fail(Problem.OUTSIDE_ARRAY, site, value)
