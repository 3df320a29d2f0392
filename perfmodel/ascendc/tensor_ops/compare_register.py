"""The compare register: 128 bits that `compare` sets and `select` reads when they are given no tensor for them.

The 950 has no such hardware. Its library keeps the bits in a variable, which is why these calls stall the scalar unit
there. On a chip that works by repeats, each is one instruction.
"""

from __future__ import annotations

import perfmodel.ascendc.reg as reg
from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.enums import CMPMODE
from perfmodel.ascendc.functions import vector_function
from perfmodel.ascendc.local_tensor import LocalTensor, Pointer
from perfmodel.ascendc.special_registers import tensor_of, tensor_to_read
from perfmodel.ascendc.tensor_ops.accepted import check_local, check_types
from perfmodel.ascendc.tensor_ops.choices import issue_comparison, issue_selection
from perfmodel.ascendc.tensor_ops.instructions import instruction
from perfmodel.ascendc.tensor_ops.params import BinaryRepeatParams, SelMode, strides_of
from perfmodel.ascendc.tensor_ops.reductions import wait_for_vector_pipe
from perfmodel.ascendc.tensor_ops.repeats import LANES, TOTAL, MaskArgument, Repeats, lanes_of, resolve_repeats
from perfmodel.engine.record.core import scalar_core
from perfmodel.engine.source import here
from perfmodel.model.dtypes import float16, float32, uint8, uint32
from perfmodel.model.pipes import ALL_PIPES, V
from perfmodel.model.program import Barrier
from perfmodel.model.special_registers import SpecialRegister

_BYTES = 16


def compare_into_register(
    src0: LocalTensor,
    src1: LocalTensor,
    cmp_mode: CMPMODE,
    mask: MaskArgument,
    repeat_params: BinaryRepeatParams,
    is_set_mask: bool = True,
) -> None:
    """Compares one repeat. All other bits become 0."""
    name, core, bits = "compare", scalar_core(), tensor_of(SpecialRegister.COMPARISON, uint8)
    check_types(core, name, "level0", src0, src1)
    if src0.dtype not in (float16, float32):
        raise unsupported(f"compare without a dst takes f16 or f32, not {src0.dtype}")
    lanes = lanes_of(src0.dtype)
    repeats = resolve_repeats(core, name, mask, 1, is_set_mask, lanes)
    if repeats.kind == TOTAL:
        repeats = Repeats(1, LANES, min(repeats.value, lanes))
    _clear.issue(name, (bits,))
    core.vector_barriers.add(name, here())
    issue_comparison(name, bits, (src0, src1), src1, cmp_mode, repeats, strides_of(name, repeat_params, 2)[2:])
    if not core.by_repeats:
        core.ub.scratch_users[here()] = name
        wait_for_vector_pipe(core, name)


def select_by_register(
    dst: LocalTensor,
    src0: LocalTensor,
    src1: LocalTensor,
    repeat_times: int,
    repeat_params: BinaryRepeatParams,
    sel_mode: SelMode = SelMode.VSEL_TENSOR_SCALAR_MODE,
) -> None:
    """Selects under the stored mask. `sel_mode` says what the register holds.

    With `VSEL_CMPMASK_SPR` it is the bits for every repeat, and with `VSEL_TENSOR_TENSOR_MODE` their address.
    Otherwise it is the scalar; the two tensors are then the bits and the other source.
    """
    if sel_mode is SelMode.VSEL_TENSOR_SCALAR_MODE:
        scalar = tensor_to_read("select", SpecialRegister.COMPARISON, dst.dtype)
        select_under_stored_mask(dst, src0, src1, scalar, repeat_times, repeat_params, scalar_at=1)
    elif sel_mode is SelMode.VSEL_TENSOR_TENSOR_MODE:
        bits = LocalTensor.at_address(uint8, int(address_of_bits().get_value(0)))
        select_under_stored_mask(dst, bits, src0, src1, repeat_times, repeat_params)
    else:
        bits = tensor_to_read("select", SpecialRegister.COMPARISON, uint8)
        select_under_stored_mask(dst, bits, src0, src1, repeat_times, repeat_params, reuses=True)


def address_of_bits() -> LocalTensor:
    return tensor_to_read("select", SpecialRegister.COMPARISON, uint32)


def select_under_stored_mask(
    dst: LocalTensor,
    bits: LocalTensor,
    src0: LocalTensor,
    src1: LocalTensor,
    repeat_times: int,
    repeat_params: BinaryRepeatParams,
    *,
    scalar_at: int | None = None,
    reuses: bool = False,
) -> None:
    name, core = "select", scalar_core()
    check_types(core, name, "level0", dst, src0, src1)
    check_local(name, bits)
    repeats = resolve_repeats(core, name, 0, repeat_times, False, lanes_of(dst.dtype))
    issue_selection(dst, bits, [src0, src1], scalar_at, repeats, strides_of(name, repeat_params, 2), reuses=reuses)


def get_cmp_mask(dst: LocalTensor) -> None:
    """Stores the register's 16 bytes, between two barriers."""
    check_local("get_cmp_mask", dst)
    _copy_between_barriers("get_cmp_mask", dst, tensor_to_read("get_cmp_mask", SpecialRegister.COMPARISON, uint8))


def set_cmp_mask(src: LocalTensor) -> None:
    """Loads the register from 16 bytes, between two barriers."""
    check_local("set_cmp_mask", src)
    _copy_between_barriers("set_cmp_mask", tensor_of(SpecialRegister.COMPARISON, uint8), src)


def _copy_between_barriers(name: str, dst: LocalTensor, src: LocalTensor) -> None:
    core = scalar_core()
    fence = Barrier(V if core.by_repeats else ALL_PIPES, here(), name, is_implied=True)
    for tensor in dst, src:
        tensor.check_span(name, _BYTES, aligned=False)
    core.issue(fence)
    _copy.issue(name, (dst.reinterpret_cast(uint8), src.reinterpret_cast(uint8)))
    core.issue(fence)


@vector_function
def _clear(dst: Pointer) -> None:
    instruction("set_cmp_mask", uint8, 1)
    zeros = reg.RegTensor(uint8)
    reg.duplicate(zeros, 0)
    reg.store(dst, zeros, _BYTES)


@vector_function
def _copy(dst: Pointer, src: Pointer) -> None:
    instruction("set_cmp_mask", uint8, 1)
    data = reg.RegTensor(uint8)
    reg.load(data, src)
    reg.store(dst, data, _BYTES)
