"""Sets a range of GM to one value, by copies from the part of UB that lies behind all buffers."""

from __future__ import annotations

import operator
from typing import Any

from perfmodel.ascendc.allocation import get_tpipe_ptr, pop_stack_buffer
from perfmodel.ascendc.copies import data_copy_pad
from perfmodel.ascendc.copy_params import DataCopyExtParams
from perfmodel.ascendc.enums import HardEvent, PipeID
from perfmodel.ascendc.global_tensor import GlobalTensor
from perfmodel.ascendc.sync import pipe_barrier, set_flag, wait_flag
from perfmodel.ascendc.tensor_ops.fills import duplicate
from perfmodel.engine.checks.ub_bounds import no_stack_buffer
from perfmodel.engine.source import here
from perfmodel.model.errors import KernelError
from perfmodel.model.vector.ir import BLOCK_BYTES, REGISTER_BYTES

_MOST_REPEATS = 255


def fill(dst: GlobalTensor, size: int, value: Any) -> None:
    """Sets `size` elements to `value`. A later call that writes the UB behind the buffers must first wait for MTE3."""
    _fill(dst, size, value, _MOST_REPEATS * REGISTER_BYTES)
    pipe_barrier(PipeID.PIPE_MTE3)


def init_output(dst: GlobalTensor, size: int, value: Any = 0) -> None:
    """Like `fill`, in smaller pieces and with no barrier behind them."""
    _fill(dst, size, value, _MOST_REPEATS * BLOCK_BYTES)


init_global_memory = fill


def _fill(dst: GlobalTensor, size: int, value: Any, most_bytes: int) -> None:
    dst.checked_origin()
    pipe, source, size = get_tpipe_ptr(), pop_stack_buffer(dst.dtype), operator.index(size)
    piece = min(source.get_size(), most_bytes // dst.dtype.size)
    if not piece:
        raise KernelError([no_stack_buffer(here(), "fault")])
    duplicate(source, value, piece)
    event = pipe.fetch_event_id(HardEvent.V_MTE3)
    set_flag(HardEvent.V_MTE3, event)
    wait_flag(HardEvent.V_MTE3, event)
    for first in range(0, size, piece):
        data_copy_pad(dst[first:], source, DataCopyExtParams(1, min(piece, size - first) * dst.dtype.size))
