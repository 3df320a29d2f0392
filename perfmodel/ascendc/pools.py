"""Ways to hand out UB besides a `TPipe`'s own buffers."""

from __future__ import annotations

import operator
from typing import Any

from perfmodel.ascendc.allocation import Arena
from perfmodel.ascendc.enums import TPosition
from perfmodel.ascendc.local_tensor import LocalTensor
from perfmodel.model.dtypes import DType


class TBufPool(Arena):
    """A stretch of UB from `init_buf_pool`. After `reset`, its own or a sharing pool's buffers can take its place."""

    def __init__(self, pos: TPosition = TPosition.VECCALC, buf_id_size: int = 4) -> None:
        super().__init__(operator.index(buf_id_size))
        self.position = pos


class LocalMemAllocator:
    """Hands out tensors from address 0 upwards, in kernels that have no `TPipe`."""

    def __init__(self) -> None:
        self._top = 0

    def alloc(self, dtype: DType, tile_size: int, pos: TPosition = TPosition.VECCALC) -> LocalTensor:
        tensor = LocalTensor(dtype, pos, self._top, tile_size)
        self._top = tensor.limit
        return tensor

    def get_cur_addr(self) -> int:
        return self._top

    def __fingerprint__(self) -> tuple[tuple[Any, ...], bool]:
        return (self._top,), True
