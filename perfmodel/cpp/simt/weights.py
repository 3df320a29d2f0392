"""How many of the device's instructions one of LLVM's, or one call of the SIMT library, is taken to be.

The library's sizes are estimated from the vendor's source. The rest assume a machine with 32-bit registers.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from perfmodel.cpp.ir.control_flow import callee_of
from perfmodel.cpp.ir.parser import LlvmInstruction, LlvmOperand
from perfmodel.cpp.ir.types import Type
from perfmodel.model.thread_calls import InstructionKind


class Weight(NamedTuple):
    instructions: int
    kind: InstructionKind = InstructionKind.PLAIN


FREE = Weight(0)
LARGE_ANGLE = 71476.0625
"""Above it, the vendor's sine and cosine reduce their argument in 64-bit integers."""
TRIGONOMETRIC = ("sinf", "cosf", "tanf")

_SPECIAL = 4
"""A float division, a root, an exponential or a logarithm, for which a warp has a quarter of the lanes."""
_DIVISIONS = {"udiv", "sdiv", "urem", "srem"}
_NO_INSTRUCTION = {"phi", "alloca", "bitcast", "addrspacecast", "ptrtoint", "inttoptr", "zext", "freeze", "fneg"}
_NO_INSTRUCTION |= {"extractvalue", "insertvalue", "extractelement", "insertelement", "shufflevector"}
_NO_INSTRUCTION |= {"load", "store", "br", "switch", "ret", "unreachable"}
"""Accesses to UB and GM are counted as they happen, and branches by whether the compiler keeps them."""
_WIDE = {"mul": 4, "shl": 4, "lshr": 4, "ashr": 4, "sext": 1, "sitofp": 16, "uitofp": 16, "fptosi": 16, "fptoui": 16}
_HALVES = {"shl": (32,), "lshr": (32,), "and": (0xFFFFFFFF, 0xFFFFFFFF << 32)}
_BOOKKEEPING = re.compile(
    r"@(__pm_(keep|word|text|pointer|build|\w+_atomic|block_)|__ubsan|llvm\.(lifetime|dbg|assume|expect|mem|fabs|\w*trap))"
)

_SIZES = {
    0: "atomically add_atomically",
    1: "convert larger smaller lane shuffle_within __mulhi __umulhi __popc __clz __brev __ffs __byte_perm __mul24 "
    "__umul24 __fma __isnan __isinf __isfinite __saturatef asc_ballot",
    3: "UintDiv",
    _SPECIAL: "expf sqrtf",
    6: "reduced",
    8: "logf log2f log10f log1pf expm1f rsqrtf modff frexpf nextafterf ilogbf",
    14: "powf exp2f exp10f tanhf atanhf coshf scalbnf ldexpf scalblnf",
    24: "sinf cosf sinpif cospif sincospif sinhf asinhf acoshf hypotf rhypotf norm3df rnorm3df norm4df rnorm4df logbf",
    40: "tanf tanpif erff asinf acosf cbrtf rcbrtf erfinvf erfcinvf",
    60: "fmodf remainderf remquof erfcf erfcxf normcdff normcdfinvf cyl_bessel_i0f cyl_bessel_i1f",
    80: "atanf atan2f j0f j1f y0f y1f",
    150: "tgammaf lgammaf jnf ynf",
}
LIBRARY: Mapping[str, int] = {name: size for size, names in _SIZES.items() for name in names.split()}
"""Functions of our headers and of the C library, whose code here says nothing about the device's."""
_WIDE_LIBRARY = {"UintDiv": 14, "__mul64hi": 10, "__umul64hi": 10}


def words_of(of: Type) -> int:
    """The registers that a value takes. A condition has a predicate register instead."""
    return sum(
        1 if each.address_space else 2 if each.kind == "pointer" or each.bits > 32 else int(each.bits > 1)
        for _, each in of.scalars
    )


def library_function(instruction: LlvmInstruction) -> str:
    """The name in C of what an instruction calls, such as `sinf` for `llvm.sin.f32`."""
    callee = "@fmodf" if instruction.opcode == "frem" else callee_of(instruction)
    return callee.split(".")[1] + "f" if callee.startswith("@llvm.") else callee[1:].removeprefix("__pm_")


def is_library(function: str) -> bool:
    return function in LIBRARY or function in _WIDE_LIBRARY


def library_weight(function: str, *, is_wide: bool) -> Weight:
    if function in _WIDE_LIBRARY and (is_wide or function not in LIBRARY):
        return Weight(_WIDE_LIBRARY[function], InstructionKind.WIDE)
    return Weight(LIBRARY[function])


def takes_a_half(instruction: LlvmInstruction) -> bool:
    """Whether it only picks or moves one of the two registers of a 64-bit integer."""
    if instruction.type.bits != 64 or instruction.opcode not in _HALVES:
        return False
    amount = instruction.operands[1].value
    return type(amount) is int and amount % (1 << 64) in _HALVES[instruction.opcode]


def weight_of(instruction: LlvmInstruction) -> Weight:
    """Of an instruction by itself. A call of one of the kernel's own functions is not asked about."""
    opcode, operands = instruction.opcode, instruction.operands
    if opcode in _NO_INSTRUCTION or takes_a_half(instruction) or _BOOKKEEPING.match(callee_of(instruction)):
        return FREE
    if (function := library_function(instruction)) in LIBRARY:
        return Weight(LIBRARY[function])
    if opcode == "getelementptr":
        return _address(instruction)
    if opcode == "trunc":
        return Weight(int(1 < instruction.type.bits < 32))
    values = [each.type for each in operands[opcode == "call" :]]
    is_own_primitive = callee_of(instruction).startswith("@__pm_")
    is_wide = not is_own_primitive and any(of.kind == "int" and of.bits > 32 for of in (instruction.type, *values))
    if opcode in _DIVISIONS:
        return _division(opcode, operands[1], is_wide=is_wide)
    if is_wide and opcode in ("mul", "shl", "lshr", "ashr") and type(operands[1].value) is int:
        return Weight(2, InstructionKind.WIDE)
    if is_wide:
        return Weight(_WIDE.get(function[:-1] or opcode, 2), InstructionKind.WIDE)
    elements = words_of(instruction.type) if instruction.type.kind == "vector" else 1
    return Weight(elements * (_SPECIAL if opcode == "fdiv" and type(operands[1].value) is str else 1))


def _address(instruction: LlvmInstruction) -> Weight:
    """A constant offset is part of the access. An address in GM has 64 bits."""
    indices = sum(type(index.value) is str for index in instruction.operands[1:])
    base = instruction.operands[0]
    is_short = base.type.address_space or not str(base.value).startswith("%")
    return Weight(indices + (0 if is_short or not indices else 1))


def _division(opcode: str, divisor: LlvmOperand, *, is_wide: bool) -> Weight:
    if type(divisor.value) is not int:
        return Weight(5 if is_wide else 1, InstructionKind.DIVISION)
    # The compiler shifts, or multiplies by the reciprocal.
    is_power, is_signed, is_remainder = divisor.value.bit_count() == 1, opcode[0] == "s", opcode.endswith("rem")
    steps = 1 + 2 * is_signed if is_power else (6 if is_wide else 2) + is_signed + is_remainder
    return Weight(2 * steps, InstructionKind.WIDE) if is_wide else Weight(steps)
