"""Ways to hand out UB besides a `TPipe`'s own buffers."""

from __future__ import annotations

import operator
from enum import Enum
from typing import Any

from perfmodel.ascendc.allocation import BufferSource
from perfmodel.ascendc.arguments import unsupported
from perfmodel.ascendc.enums import TPosition
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.engine.record.core import current
from perfmodel.model.dtypes import DType

Hardware = Enum("Hardware", "GM UB L1 L0A L0B L0C BIAS FIXBUF", start=0)


class TBufPool(BufferSource):
    """A part of UB from `init_buf_pool`. After `reset`, its own or a sharing pool's buffers can take its place."""

    def __init__(self, pos: TPosition = TPosition.VECCALC, buf_id_size: int = 4) -> None:
        self.position, self._most_slots = pos, operator.index(buf_id_size)


class LocalMemAllocator:
    """Hands out tensors from the start of UB upwards, in kernels that have no `TPipe`."""

    def __init__(self, hard: Hardware = Hardware.UB) -> None:
        if hard is not Hardware.UB:
            raise unsupported(f"a vector core allocates only UB, not {hard}")
        self._top = current().ub.static_bytes

    def alloc(self, *args: Any, **keywords: Any) -> LocalTensor:
        """`alloc(pos, data_type, tile_size)` as in pyasc, or `alloc(dtype, tile_size)`, which pads to whole blocks."""
        is_pyasc = "data_type" in keywords or bool(args) and isinstance(args[0], TPosition)
        return (self._alloc_exactly if is_pyasc else self._alloc_blocks)(*args, **keywords)

    def _alloc_exactly(self, pos: TPosition, data_type: DType, tile_size: int) -> LocalTensor:
        """The vendor's allocator does not pad, so a size that is not whole blocks misaligns the next tensor."""
        tensor = LocalTensor(data_type, pos, self._top, tile_size)
        self._top += operator.index(tile_size) * tensor.dtype.size
        return tensor

    def _alloc_blocks(self, dtype: DType, tile_size: int, pos: TPosition = TPosition.VECCALC) -> LocalTensor:
        tensor = self._alloc_exactly(pos, dtype, tile_size)
        self._top = tensor.limit
        return tensor

    def get_cur_addr(self) -> int:
        return self._top

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self._top,), True
