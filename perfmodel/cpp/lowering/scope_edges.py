"""The code at the start and the end of a vector scope, which lets the support code skip a scope that it has seen."""

from __future__ import annotations

from perfmodel.cpp.ir.control_flow import callee_of, names_in
from perfmodel.cpp.lowering.accesses import allocate
from perfmodel.cpp.lowering.scope_regions import ScopeRegion
from perfmodel.cpp.lowering.sites import VECTOR_FUNCTION
from perfmodel.cpp.lowering.writer import FunctionWriter, ShadowedScalar, scalar_type

_MOST_OPERANDS = 255


def _words(code: FunctionWriter, scalars: list[ShadowedScalar]) -> list[str]:
    return [word for scalar in scalars for word in (code.as_bits(scalar), scalar.shadow)]


def _is_skippable(region: ScopeRegion) -> bool:
    operands = (*region.inputs.values(), *region.outputs.values())
    return region.ends == 1 and all(of.bits <= 64 for operand in operands for _, of in operand.type.scalars)


def _find_operands(code: FunctionWriter, region: ScopeRegion) -> list[str]:
    """The inputs that the scope does nothing with but hand their bits to calls, as data."""
    origins = {name: name for name, operand in region.inputs.items() if operand.type.kind in ("int", "float")}
    steering: set[str | None] = set()
    for instruction in region.instructions:
        used = [
            origins[each.value] for each in instruction.operands if type(each.value) is str and each.value in origins
        ]
        keeps_bits = instruction.opcode in ("bitcast", "zext") and instruction.type.kind == "int"
        if used and keeps_bits and instruction.result not in region.outputs:
            origins[instruction.result] = used[0]
        elif callee_of(instruction) != "@__pm_word" or code.unit.constants.string(instruction.operands[1]) != "data":
            steering.update(used)
    # A phi can use a value that is defined further down.
    phis = (each for each in region.instructions if each.opcode == "phi")
    steering.update(origins.get(name) for phi in phis for operand in phi.operands for name in names_in(operand))
    operands = [name for name in region.inputs if name in origins and name not in steering][:_MOST_OPERANDS]
    region.operands = {name: operands.index(origin) + 1 for name, origin in origins.items() if origin in operands}
    return operands


def enter_scope(code: FunctionWriter, region: ScopeRegion, *, is_function: bool) -> None:
    """The outputs come back in the scratch array, where the inputs were."""
    is_skippable, number = _is_skippable(region), region.number
    inputs = region.inputs if is_skippable else {}
    operands = [code.scalar(inputs[name]) for name in _find_operands(code, region)] if is_skippable else []
    others = [scalar for name, each in inputs.items() if name not in region.operands for scalar in code.scalars(each)]
    words = [word for word in (*_words(code, others), *(operand.shadow for operand in operands)) if word]
    site, scratch = (
        code.site(VECTOR_FUNCTION if is_function else ""),
        code.put_words([*words, *map(code.as_bits, operands)]),
    )
    skips = code.support("enter_scope", site, int(is_skippable), scratch, len(words), len(operands))
    if is_skippable:
        code.lines.append(f"br i1 {code.resized(skips, 64, 1)}, label %after{number}, label %scope{number}")
        code.start_block(f"scope{number}")
    code.region = region
    if region.allocations:
        code.lines.append(f"%variables{number} = add i64 0, {code.support('enter', code.site())}")
    for allocation in region.allocations:
        allocate(code, allocation)


def leave_scope(code: FunctionWriter, region: ScopeRegion) -> None:
    outputs = region.outputs if _is_skippable(region) else {}
    if region.allocations:
        code.support("leave", f"%variables{region.number}", result="void")
    words = _words(code, [scalar for operand in outputs.values() for scalar in code.scalars(operand)])
    code.support("leave_scope", code.put_words(words), len(words), result="void")
    code.region = None
    if _is_skippable(region):
        code.lines.append(f"br label %after{region.number}")
        code.start_block(f"after{region.number}")
    loads = (code.emit(f"load i64, {code.scratch(index)}") for index in range(len(words)))
    for name, operand in outputs.items():
        types = [(scalar_type(of), of.kind == "pointer") for _, of in operand.type.scalars]
        parts = [(each, is_pointer, code.from_bits(next(loads), each), next(loads)) for each, is_pointer in types]
        reloaded = [
            ShadowedScalar(each, text, "" if is_pointer else shadow) for each, is_pointer, text, shadow in parts
        ]
        code.exported[name] = region, reloaded
