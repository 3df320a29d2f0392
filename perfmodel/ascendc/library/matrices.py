"""What the library's calls on matrices share: scratch memory, and moving rows through registers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.allocation import get_tpipe_ptr, pop_stack_buffer
from perfmodel.ascendc.arguments import field_value
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.reg import MaskReg, RegTensor
from perfmodel.ascendc.tensor_ops.accepted import check_local
from perfmodel.ascendc.tensor_ops.repeats import lanes_of, mask_bytes
from perfmodel.engine.record.core import current
from perfmodel.engine.source import here
from perfmodel.model.dtypes import UNSIGNED, DType
from perfmodel.model.vector.ir import BLOCK_BYTES


def sizes(name: str, shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(field_value(name, size, 32) for size in shape)


def scratch(name: str, temp_buffer: LocalTensor | None, dtype: DType, elements: int) -> LocalTensor:
    """The caller's scratch tensor or, without one, the stack buffer: the UB behind the TPipe's buffers."""
    if temp_buffer is None:
        get_tpipe_ptr()  # This names the cause if there is none.
    tensor = pop_stack_buffer(dtype) if temp_buffer is None else temp_buffer
    check_local(name, tensor)
    role = "the stack buffer" if temp_buffer is None else "temp_buffer"
    tensor.check_span(f"the scratch memory of {name} ({role})", elements * dtype.size)
    return tensor.reinterpret_cast(dtype)


def warn_of_assumed_timing() -> None:
    message = "this library call is timed as the model's own register-level code for it, not as the vendor's"
    current().warn("assumed_timing", message, here())


def block_elements(dtype: DType) -> int:
    return BLOCK_BYTES // dtype.size


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def first_lanes(dtype: DType, count: int) -> MaskReg:
    return reg.update_mask(UNSIGNED[mask_bytes(dtype)], reg.Counter(count))


def registers_of(dtype: DType, count: int, *, constant: bool = False) -> Iterator[tuple[int, int, MaskReg]]:
    """A hardware loop over `count` elements. Each trip gets its first element's index, its length and its mask."""
    lanes, remaining = lanes_of(dtype), reg.Counter(count)
    for trip in reg.loop(-(-count // lanes), constant=constant):
        yield trip * lanes, min(lanes, count - trip * lanes), reg.update_mask(UNSIGNED[mask_bytes(dtype)], remaining)


def load_element(dst: RegTensor, address: Pointer) -> None:
    """One element, in every lane."""
    reg.load_align(dst, address, dist=reg.LoadDist[f"DIST_BRC_B{8 * dst.dtype.size}"])


def load_element_per_block(dst: RegTensor, address: Pointer) -> None:
    """Eight elements, each filling one block of the register."""
    reg.load_align(dst, address, dist=reg.LoadDist[f"DIST_E2B_B{8 * dst.dtype.size}"])


class Appender:
    """Stores runs of elements one behind the other, from any element address."""

    def __init__(self, start: Pointer) -> None:
        self.cursor, self.carry = reg.Cursor(start), reg.UnalignReg()

    def append(self, src: RegTensor, count: int = 1) -> None:
        reg.store_unalign(self.cursor, src, self.carry, count)


@contextmanager
def appending(start: Pointer) -> Iterator[Appender]:
    appender = Appender(start)
    yield appender
    reg.store_unalign_post(appender.cursor, appender.carry)
