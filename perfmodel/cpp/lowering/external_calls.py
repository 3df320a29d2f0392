"""Calls of functions that the module does not define. Only those listed here are let through."""

from __future__ import annotations

import re
from collections.abc import Callable

from perfmodel.cpp.ir.module import decoded, readable
from perfmodel.cpp.ir.parser import LlvmInstruction
from perfmodel.cpp.lowering import accesses, array_bounds, primitives
from perfmodel.cpp.lowering.casts import rounded, saturated, widened
from perfmodel.cpp.lowering.writer import FunctionWriter, ShadowedScalar, UnsupportedCode, constant, scalar_type
from perfmodel.cpp.protocol import Problem
from perfmodel.cpp.simt import starting

_TYPE_SUFFIXES = re.compile(r"(\.(v\d+)?(i|f|bf|p)\d+)+$")
_MATHS = re.compile(
    r"(a?(sin|cos|tan)h?|atan2|cbrt|ceil|copysign|erfc?|exp(2|m1)?|fabs|fdim|floor|fma|fmax|fmin|fmod|hypot|ilogb|[jy]n|ldexp"
    r"|l{0,2}(rint|round)|log(10|1p|2|b)?|nearbyint|nextafter|pow|remainder|scalbn|sqrt|[lt]gamma|trunc)(?P<single>f?)"
)
"""The C library's functions on numbers alone."""
_MATHS_NAMES = {"minnum": "fmin", "maxnum": "fmax", "fmuladd": "fma", "roundeven": "nearbyint"}
_ON_INTEGERS = re.compile(
    r"llvm\.(abs|[su](max|min)|ct(lz|tz|pop)|bswap|bitreverse|fsh[lr]|[su](add|sub)\.sat|[su](add|sub|mul)\.with\.overflow)"
)
_WITHOUT_EFFECT = re.compile(
    r"llvm\.(lifetime|dbg|invariant|experimental\.noalias|assume|prefetch|var\.annotation|is\.constant|donothing).*"
    r"|__cxa_atexit|__pm_keep|_Zd[la]Pvm?"
)


def call_external(code: FunctionWriter, instruction: LlvmInstruction, symbol: str) -> None:
    symbol = decoded(symbol[1:])
    name = _TYPE_SUFFIXES.sub("", symbol)
    bare = name.removeprefix("llvm.")
    if handler := _HANDLERS.get(name):
        handler(code, instruction)
    elif _WITHOUT_EFFECT.fullmatch(name):
        code.define(instruction, [constant(of, 0) for _, of in instruction.type.scalars])
    elif any(operand.type.kind not in ("int", "float") for operand in instruction.operands[1:]):
        raise UnsupportedCode(readable(symbol))
    elif _ON_INTEGERS.fullmatch(name):
        _on_integers(code, instruction, symbol)
    elif (maths := _MATHS.fullmatch(_MATHS_NAMES.get(bare, bare))) and instruction.type.kind in ("int", "float"):
        _maths(code, instruction, maths[1])
    else:
        raise UnsupportedCode(readable(symbol))


def _on_integers(code: FunctionWriter, instruction: LlvmInstruction, symbol: str) -> None:
    # An i1 argument would make the result undefined at the edge of the range.
    arguments = [
        ShadowedScalar("i1", "0") if each.type.bits == 1 else code.scalar(each) for each in instruction.operands[1:]
    ]
    types, shadow = [of.name for _, of in instruction.type.scalars], code.shadow_of(arguments)
    if instruction.type.kind == "int":
        code.define(instruction, [ShadowedScalar(types[0], code.call(symbol, types[0], arguments), shadow)])
        return
    pair = f"{{{', '.join(types)}}}"
    result = code.call(symbol, pair, arguments)
    parts = (code.emit(f"extractvalue {pair} {result}, {index}") for index in range(2))
    code.define(instruction, [ShadowedScalar(name, part, shadow) for name, part in zip(types, parts, strict=True)])


def _maths(code: FunctionWriter, instruction: LlvmInstruction, function: str) -> None:
    arguments = [widened(code, code.scalar(operand), operand.type) for operand in instruction.operands[1:]]
    own, to = next((each.type for each in arguments if each.type in ("float", "double")), ""), instruction.type
    if not own:
        raise UnsupportedCode(f"{function} of an integer")
    result = own if to.kind == "float" else to.name
    text = code.call(function + "f" * (own == "float"), result, arguments)
    text = rounded(code, ShadowedScalar(own, text), to) if to.kind == "float" else text
    code.define(instruction, [ShadowedScalar(scalar_type(to), text, code.shadow_of(arguments))])


def _to_integer(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    callee, operand = instruction.operands
    of, to, opcode = operand.type.scalars[0][1], instruction.type.scalars[0][1], callee.value.split(".")[1]
    values = code.scalars(operand)
    code.define(
        instruction, [ShadowedScalar(to.name, saturated(code, each, of, to, opcode), each.shadow) for each in values]
    )


def _float_class(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    _, operand, classes = instruction.operands
    value = widened(code, code.scalar(operand), operand.type)
    function = f"llvm.is.fpclass.f{32 if value.type == 'float' else 64}"
    code.define(
        instruction, [ShadowedScalar("i1", code.call(function, "i1", [value, code.scalar(classes)]), value.shadow)]
    )


def _first_argument(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    code.define(instruction, code.scalars(instruction.operands[1]))


def _save_stack(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    code.define(instruction, [ShadowedScalar("i64", code.support("enter", code.site()))])


def _restore_stack(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    code.support("leave", code.scalar(instruction.operands[1]).text, result="void")


def _compare(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    first, second, *length = map(code.scalar, instruction.operands[1:])
    code.steer(*length)
    size, are_strings = length[0].text if length else -1, "str" in instruction.operands[0].value
    order = code.support("compare", code.site(), first.text, second.text, size, int(are_strings))
    code.define(instruction, [ShadowedScalar("i32", code.resized(order, 64, 32))])


def _string_length(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    text = code.scalar(instruction.operands[1]).text
    code.define(instruction, [ShadowedScalar("i64", code.support("string_length", code.site(), text))])


def _variable_arguments(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    raise UnsupportedCode("va_list")


def _trap(code: FunctionWriter, instruction: LlvmInstruction) -> None:
    code.fail(Problem.TRAP, code.site())


_HANDLERS: dict[str, Callable[[FunctionWriter, LlvmInstruction], None]] = {
    **primitives.HANDLERS,
    **starting.HANDLERS,
    **dict.fromkeys(("llvm.memcpy", "llvm.memcpy.inline", "llvm.memmove", "memcpy", "memmove"), accesses.copy),
    **dict.fromkeys(("llvm.memset", "llvm.memset.inline", "memset"), accesses.fill),
    **dict.fromkeys(("llvm.fptosi.sat", "llvm.fptoui.sat"), _to_integer),
    **dict.fromkeys(("llvm.expect", "llvm.threadlocal.address", "llvm.ptr.annotation"), _first_argument),
    **dict.fromkeys(("llvm.trap", "llvm.debugtrap", "llvm.ubsantrap", "abort", "__assert_fail"), _trap),
    **dict.fromkeys(array_bounds.CHECKS, array_bounds.index_outside),
    **dict.fromkeys(("memcmp", "bcmp", "strcmp", "strncmp"), _compare),
    **dict.fromkeys(("llvm.va_start", "llvm.va_copy", "llvm.va_end"), _variable_arguments),
    "strlen": _string_length,
    "llvm.is.fpclass": _float_class,
    "llvm.stacksave": _save_stack,
    "llvm.stackrestore": _restore_stack,
}
