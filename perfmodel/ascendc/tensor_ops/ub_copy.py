"""Copies from UB to UB, which run on the vector pipe."""

from __future__ import annotations

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.tensor_ops.instructions import instruction
from perfmodel.model.dtypes import uint8
from perfmodel.model.vector.ir import REGISTER_BYTES


def copy_within_ub(dst: LocalTensor, src: LocalTensor, bursts: int, size: int, dst_pitch: int, src_pitch: int) -> None:
    if bursts and size:
        dst.check_span("data_copy", (bursts - 1) * dst_pitch + size)
        src.check_span("data_copy", (bursts - 1) * src_pitch + size)
        tensors = dst.reinterpret_cast(uint8), src.reinterpret_cast(uint8)
        _copy.issue("data_copy", (*tensors, bursts, size, dst_pitch, src_pitch))


@vector_function
def _copy(dst: Pointer, src: Pointer, bursts: int, size: int, dst_pitch: int, src_pitch: int) -> None:
    data = reg.RegTensor(uint8)
    instruction("data_copy", uint8, bursts * -(-size // REGISTER_BYTES))
    for burst in reg.loop(bursts):
        remaining = reg.Counter(size)
        for part in reg.loop(-(-size // REGISTER_BYTES)):
            mask = reg.update_mask(uint8, remaining)
            reg.load_align(data, src + burst * src_pitch + part * REGISTER_BYTES)
            reg.store_align(dst + burst * dst_pitch + part * REGISTER_BYTES, data, mask)
