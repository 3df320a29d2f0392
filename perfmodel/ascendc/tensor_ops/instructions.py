"""Says, while a call is traced, which instructions it is on a chip that works by repeats.

The trace gives the call's values on every chip. These instructions give its time, and its barriers, on such a chip.
"""

from __future__ import annotations

from perfmodel.ascendc.local_tensor import Pointer
from perfmodel.ascendc.tensor_ops.repeats import BITS, Repeats, element_bits
from perfmodel.ascendc.tracing import tracing
from perfmodel.model.dtypes import DType
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES
from perfmodel.model.vector.repeats import BARRIER, RepeatInstruction, RepeatOperand


def operand(pointer: Pointer, repeats: Repeats, *strides: int, lanes: int = 0) -> RepeatOperand:
    """`strides` are those of blocks and of repeats. Without them, or for Level 2's, the elements lie end to end."""
    bits = element_bits(pointer.dtype)
    lanes = lanes or 8 * REGISTER_BYTES // bits
    active = min(repeats.value.bit_length() if repeats.kind == BITS else repeats.value, lanes)
    block_stride, repeat_stride = strides or (1, lanes * bits // 8 // BLOCK_BYTES)
    assert pointer.argument is not None
    return RepeatOperand(pointer.argument, -(-active * bits // (8 * BLOCK_BYTES)), abs(block_stride), repeat_stride)


def instruction(
    operation: str, dtype: DType, repeats: int, dst: RepeatOperand | None = None, *sources: RepeatOperand
) -> None:
    tracing().by_repeats.append(RepeatInstruction(operation, dtype.size == 2, repeats, dst, sources))


def barrier() -> None:
    tracing().by_repeats.append(BARRIER)
