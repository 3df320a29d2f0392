"""Moves tiles between GM and UB through queues, so that loads, arithmetic and stores overlap."""

from __future__ import annotations

from collections.abc import Iterator

from perfmodel import ascendc as ac
from perfmodel_kernels._tiling import Tiling, ub_pitch


class Matrix:
    """An array in GM whose rows are `pitch` elements apart."""

    def __init__(self, address: ac.GlobalAddress, pitch: int, bypass_l2: bool = False) -> None:
        self.gm, self.pitch, self.dtype = ac.GlobalTensor(address), pitch, address.dtype
        if bypass_l2:
            self.gm.set_l2_cache_hint(ac.CacheMode.CACHE_MODE_DISABLE)

    def load(self, tile: ac.LocalTensor, row: int, rows: int, column: int, width: int) -> None:
        params = ac.DataCopyExtParams(*self._bursts(rows, width), src_stride=(self.pitch - width) * self.dtype.size)
        ac.data_copy_pad(tile, self.gm[row * self.pitch + column :], params)

    def store(self, tile: ac.LocalTensor, row: int, rows: int, column: int, width: int) -> None:
        params = ac.DataCopyExtParams(*self._bursts(rows, width), dst_stride=(self.pitch - width) * self.dtype.size)
        ac.data_copy_pad(self.gm[row * self.pitch + column :], tile, params)

    def _bursts(self, rows: int, width: int) -> tuple[int, int]:
        """Their number and bytes. Rows with no gap in GM or in UB go as one."""
        if self.pitch == width == ub_pitch(width, self.dtype):
            return 1, rows * width * self.dtype.size
        return rows, width * self.dtype.size


class Reader(ac.TQue):
    """The queue that brings an input's tiles in. Free each after its last use."""

    def __init__(self, address: ac.GlobalAddress, tiling: Tiling, pitch: int | None = None) -> None:
        super().__init__(ac.TPosition.VECIN, 1)
        self.matrix = Matrix(address, pitch or tiling.cols, tiling.bypass_l2)

    def fetch(self, row: int, rows: int, column: int, width: int) -> ac.LocalTensor:
        tile = self.alloc_tensor(self.matrix.dtype)
        self.matrix.load(tile, row, rows, column, width)
        self.enque(tile)
        return self.deque(tile.dtype)


class Writer(ac.TQue):
    """The queue that takes an output's tiles out."""

    def __init__(self, address: ac.GlobalAddress, tiling: Tiling) -> None:
        super().__init__(ac.TPosition.VECOUT, 1)
        self.matrix = Matrix(address, tiling.cols)

    def blank(self) -> ac.LocalTensor:
        return self.alloc_tensor(self.matrix.dtype)

    def send(self, tile: ac.LocalTensor, row: int, rows: int, column: int, width: int) -> None:
        self.enque(tile)
        tile = self.deque(tile.dtype)
        self.matrix.store(tile, row, rows, column, width)
        self.free_tensor(tile)


def hand_over(event: ac.HardEvent) -> None:
    """Makes one pipe wait for another, where no queue does."""
    flag = ac.get_tpipe_ptr().fetch_event_id(event)
    ac.set_flag(event, flag)
    ac.wait_flag(event, flag)


def tile_bytes(tiling: Tiling, dtype: ac.DType) -> int:
    return tiling.tile_rows * ub_pitch(tiling.tile_cols, dtype) * dtype.size


def open_pipe(tiling: Tiling, *queues: Reader | Writer) -> ac.TPipe:
    """Gives each queue its slots."""
    pipe = ac.TPipe()
    for queue in queues:
        pipe.init_buffer(queue, tiling.buffers, tile_bytes(tiling, queue.matrix.dtype))
    return pipe


def tiles(tiling: Tiling) -> Iterator[tuple[int, int, int, int]]:
    """This core's `(row, rows, column, width)`."""
    for row, rows in tiling.row_tiles():
        for column, width in tiling.column_tiles():
            yield row, rows, column, width
