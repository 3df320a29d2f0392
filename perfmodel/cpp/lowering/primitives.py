"""Turns the primitives of `headers/primitives.h` into one logging call for each call of the kernel language."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial

from perfmodel.cpp.ir.control_flow import names_in
from perfmodel.cpp.ir.parser import LlvmInstruction
from perfmodel.cpp.lowering.sites import ArgumentKind, SourceEnum
from perfmodel.cpp.lowering.writer import FunctionWriter, ShadowedScalar, UnsupportedCode

_PLACEHOLDER = re.compile(r"\{(\d+|\*)\}")
_IS_USED = "=IS_USED"
"""In a form, a keyword that says whether the kernel uses the result. If not, the core does not wait for it."""
_BARE_NAME = re.compile(r"[\w.]+")
_WORD_FORMS = {
    "int": "{}",
    "unsigned": "unsigned({})",
    "bool": "bool({})",
    "object": "python_object({})",
    "vector": "vector_register({})",
    "mask": "mask_register({})",
    "carry": "carry_register({})",
}
"""The functions are those of `runtime.arguments`."""
_POINTER_KINDS = {
    "ub": ArgumentKind.UB_POINTER,
    "gm": ArgumentKind.GM_POINTER,
    "string": ArgumentKind.STRING,
    "name": ArgumentKind.NAME,
}
_IN_VECTOR_CALLS = {ArgumentKind.WORD, ArgumentKind.UB_POINTER, ArgumentKind.DATA}


def _literal(code: FunctionWriter, instruction: LlvmInstruction) -> str:
    text = code.unit.constants.string(instruction.operands[1])
    if text is None:
        raise UnsupportedCode("a call whose Python form is not a constant")
    return text


def _logged(code: FunctionWriter, kind: ArgumentKind, value: ShadowedScalar) -> str:
    code.logged.append((kind, value))
    return f"a{len(code.logged) - 1}"


def _word(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    kind, operand = _literal(code, instruction), instruction.operands[2]
    special = {"data": ArgumentKind.DATA, "offset": ArgumentKind.OFFSET}.get(kind)
    value = code.scalar(operand)
    if number := value.text if value.text.isdigit() and not value.shadow else "":
        text = number if kind in ("data", "unsigned") else str(int(number) - (int(number) >> 63 << 64))
    else:
        operand_number = code.region.operands.get(operand.value, 0) if code.region and type(operand.value) is str else 0
        text = _logged(code, special or ArgumentKind.WORD, value._replace(operand=operand_number))
    if kind.startswith("enum"):
        code.stack.append(f"enums[{_enum_number(code, instruction, kind)}][{text}]")
    else:
        code.stack.append(text if special or (number and kind == "unsigned") else _WORD_FORMS[kind].format(text))


def _enum_number(code: FunctionWriter, instruction: LlvmInstruction, kind: str) -> int:
    info, enums = code.unit.info, code.unit.source.enums
    enum = SourceEnum(kind.partition(" ")[2], info.template_types(info.function_of(instruction.location))["T"])
    if enum not in enums:
        enums.append(enum)
    return enums.index(enum)


def _pointer(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    kind, operand = _POINTER_KINDS[_literal(code, instruction)], instruction.operands[2]
    text = code.unit.constants.string(operand) if kind is ArgumentKind.STRING else None
    code.stack.append(_logged(code, kind, code.scalar(operand)) if text is None else repr(text))


def _build(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    form, count = _literal(code, instruction), instruction.operands[2].value
    if type(count) is not int or count > len(code.stack):
        raise UnsupportedCode("a call whose arguments are passed by a function that is not PM_INLINE")
    first = len(code.stack) - count
    operands, code.stack[first:] = code.stack[first:], []
    form = f"{form}({{*}})" if _BARE_NAME.fullmatch(form) else form
    code.stack.append(_PLACEHOLDER.sub(lambda m: ", ".join(operands) if m[1] == "*" else operands[int(m[1])], form))


def _call(code: FunctionWriter, instruction: LlvmInstruction, result: str = "") -> None:
    result = result or _literal(code, instruction)
    stack, logged, code.stack, code.logged = code.stack, code.logged, [], []
    if len(stack) != 1:
        raise UnsupportedCode("a call that is made while the arguments of another are being passed")
    if _IS_USED in stack[0]:
        later = (each for block in code.function.blocks.values() for each in block)
        is_used = any(instruction.result in names_in(operand) for each in later for operand in each.operands)
        stack[0], result = stack[0].replace(_IS_USED, f"={is_used}"), result if is_used else "none"
    kinds, words = "".join(kind for kind, _ in logged), []
    for kind, value in logged:
        words += [value.text, value.shadow] if kind == ArgumentKind.DATA else [value.text]
    code.steer(*(value for kind, value in logged if kind == ArgumentKind.WORD), use="count")
    code.steer(*(value for kind, value in logged if kind == ArgumentKind.OFFSET))
    name = f"@kinds.{kinds}"
    code.unit.declarations[name] = f'{name} = private constant [{len(kinds) + 1} x i8] c"{kinds}\\00"'
    fits_a_scope = result == "none" and _IN_VECTOR_CALLS.issuperset(kinds) and kinds.count(ArgumentKind.DATA) <= 8
    function = "vector_call" if fits_a_scope else "call"
    numbers = bytes(value.operand for kind, value in logged if kind == ArgumentKind.DATA)
    operands = [int.from_bytes(numbers, "little")] if function == "vector_call" else []
    code.support(
        function, code.site(stack[0], kinds, result), f"ptr {name}", code.put_words(words), *operands, result="void"
    )
    if result in ("tensor", "object"):
        answer = code.support(f"new_{result}")
    else:
        answer = "0" if result == "none" else code.support("answer", code.site())
    code.define(instruction, [ShadowedScalar("i64", answer)])


def call_language(code: FunctionWriter, form: str, words: Sequence[ShadowedScalar]) -> None:
    """A call that no header spells out. `{*}` in the form stands for the words."""
    arguments = [_logged(code, ArgumentKind.WORD, word) for word in words]
    code.stack.append(form.replace("{*}", ", ".join(arguments)))
    _call(code, LlvmInstruction("call"), "none")


def _query(function: str, code: FunctionWriter, instruction: LlvmInstruction) -> None:
    code.define(instruction, [ShadowedScalar("i64", code.support(function, code.site()))])


def _await_stores(code: FunctionWriter) -> None:
    if not code.runs_in_threads:
        code.support("await_stores", result="void")


def _loop_trip(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    code.define(
        instruction, [ShadowedScalar("i64", code.support("loop_trip", code.scalar(instruction.operands[1]).text))]
    )


def _copy_tiling(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    if not code.runs_in_threads:
        code.support("copy_tiling", code.scalar(instruction.operands[1]).text, result="void")


HANDLERS: dict[str, Callable[[FunctionWriter, LlvmInstruction], None]] = {
    "__pm_word": _word,
    "__pm_pointer": _pointer,
    "__pm_text": lambda code, instruction: code.stack.append(_literal(code, instruction)),
    "__pm_build": _build,
    "__pm_call": _call,
    "__pm_call_for_tensor": partial(_call, result="tensor"),
    "__pm_await_stores": lambda code, instruction: _await_stores(code),
    "__pm_loop_trip": _loop_trip,
    "__pm_copy_tiling": _copy_tiling,
    "__pm_unsupported": lambda code, instruction: code.unsupported(_literal(code, instruction)),
    **{f"__pm_{name}": partial(_query, name) for name in ("new_register", "block_index", "block_count", "tiling_key")},
}
