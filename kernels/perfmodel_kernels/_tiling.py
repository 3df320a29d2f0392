"""Deals a matrix out to cores and cuts each core's part into tiles. A flat array is a matrix of one row."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import perfmodel as pm
from perfmodel import ascendc as ac

LANES = 64
"""f32 elements in a register. Strips and default tiles are whole registers wide."""
MOST_BUFFERS = 8
"""More slots in a queue would only make its tiles smaller."""

_BLOCK_ELEMENTS = 16
"""A row of a tile takes a multiple of this, at most."""
_SPARE_UB_BYTES = 5 << 10
"""For padding and a kernel's small buffers."""
_BYTES_PER_LAUNCHED_CORE = 400
"""What a core streams in the time it takes to launch one more."""
_ROW_OVERHEAD = 64
"""The cost of starting a row's bursts and loops, in elements."""
_SMALL_TILE_BYTES, _USUAL_TILE_BYTES, _LARGE_TILE_BYTES = 16 << 10, 72 << 10, 128 << 10
_ENOUGH_TILES = 4


class Tiling(NamedTuple):
    """The cores form a grid: `bands` of rows, as even as can be, by `strips` of columns, the last narrower."""

    rows: int
    cols: int
    bands: int
    strips: int
    strip_cols: int
    tile_rows: int
    tile_cols: int
    buffers: int
    bypass_l2: bool

    @property
    def cores(self) -> int:
        return self.bands * self.strips

    def row_tiles(self) -> Iterator[tuple[int, int]]:
        """This core's `(first row, rows)`."""
        band, (height, taller) = ac.get_block_idx() // self.strips, divmod(self.rows, self.bands)
        if band < taller:
            return _cut(band * (height + 1), height + 1, self.tile_rows)
        return _cut(band * height + taller, height, self.tile_rows)

    def column_tiles(self) -> Iterator[tuple[int, int]]:
        """This core's `(first column, width)`."""
        strip, (whole_strips, rest) = ac.get_block_idx() % self.strips, divmod(self.cols, self.strip_cols)
        return _cut(strip * self.strip_cols, self.strip_cols if strip < whole_strips else rest, self.tile_cols)


def _cut(first: int, length: int, step: int) -> Iterator[tuple[int, int]]:
    # Counting from zero leaves only addresses to differ between cores, so one run of the kernel serves many.
    for offset in range(0, length, step):
        yield first + offset, min(step, length - offset)


def round_up(number: int, multiple: int) -> int:
    return ac.ceil_div(number, multiple) * multiple


def ub_pitch(width: int, dtype: ac.DType) -> int:
    """Elements from one row of a tile to the next: each burst takes whole 32-byte blocks of UB."""
    return round_up(width, 32 // dtype.size)


def check_buffers(device: pm.Device, buffers: int, input_queues: int) -> None:
    """For a kernel with one output queue, and `buffers` slots in every queue."""
    if device.sync.queues.value == "mutexes":
        most, reason = device.sync.mutex_ids // (input_queues + 1), f"its slots share {device.sync.mutex_ids} mutexes"
    else:
        most, reason = device.sync.event_ids // input_queues, f"its input slots share {device.sync.event_ids} flags"
    if buffers > min(most, MOST_BUFFERS):
        limit = f"{most}: {reason}" if most < MOST_BUFFERS else MOST_BUFFERS
        raise pm.InputError(f"buffers is {buffers}, and this kernel allows {limit}")


def plan_tiling(
    device: pm.Device,
    rows: int,
    cols: int,
    *,
    element_bytes: int,
    tile: int | None,
    buffers: int,
    cores: int | None,
    bypass_l2: bool,
    input_queues: int = 1,
    row_bytes: int = 0,
    reduces_rows: bool = False,
    most_tile_rows: int = 1024,
) -> Tiling:
    """Fills in `tile` and `cores` where they are None.

    `element_bytes` is what one element takes in all operands together, and `row_bytes` what a row takes besides.
    With `reduces_rows`, a row that fits in a tile stays whole, and cores share a row only if each has no other.
    """
    check_buffers(device, buffers, input_queues)
    if cores is None:
        worthwhile = math.isqrt(rows * cols * element_bytes // _BYTES_PER_LAUNCHED_CORE)
        cores = min(max(worthwhile, 1), device.chip.cores)
    cores, room = pm.checked_cores(cores, device), (device.chip.ub_bytes - _SPARE_UB_BYTES) // buffers
    fitting_cols = max((room - row_bytes) // element_bytes // LANES, 1) * LANES
    stays_whole = reduces_rows and cols <= (tile or fitting_cols)
    most_strips = 1 if stays_whole else max(cores // rows, 1) if reduces_rows else cores
    bands, strip_cols = _grid(rows, cols, cores, most_strips)
    band_rows, padded_cols = ac.ceil_div(rows, bands), round_up(strip_cols, _BLOCK_ELEMENTS)
    if tile is None:
        wanted = _tile_bytes(band_rows, padded_cols * element_bytes) // element_bytes
        tile = min(max(round_up(wanted, LANES), padded_cols if stays_whole else 0), fitting_cols)
        if tile < strip_cols:  # tiles of even width, since a short last one overlaps less
            tile = round_up(ac.ceil_div(strip_cols, ac.ceil_div(strip_cols, tile)), LANES)
    fitting_rows = room // (padded_cols * element_bytes + row_bytes)
    tile_rows = max(min(tile // padded_cols, band_rows, fitting_rows, most_tile_rows), 1)
    strips = ac.ceil_div(cols, strip_cols)
    return Tiling(rows, cols, bands, strips, strip_cols, tile_rows, min(tile, strip_cols), buffers, bypass_l2)


def _tile_bytes(rows: int, row_bytes: int) -> int:
    """For a core with this share.

    The pipes overlap only between tiles, so a small share is halved. A large one gets large tiles, which keep more
    bytes on their way from memory.
    """
    half = ac.ceil_div(rows, 2) * row_bytes if rows > 1 else row_bytes // 2
    usual = min(max(half, _SMALL_TILE_BYTES), _USUAL_TILE_BYTES)
    return min(max(usual, rows * row_bytes // _ENOUGH_TILES), _LARGE_TILE_BYTES)


def _grid(rows: int, cols: int, cores: int, most_strips: int) -> tuple[int, int]:
    """The bands and the strip width that leave the busiest core least to do."""
    grids = [
        (min(cores // strips, rows), min(round_up(ac.ceil_div(cols, strips), LANES), cols))
        for strips in range(1, most_strips + 1)
    ]
    return min(grids, key=lambda grid: ac.ceil_div(rows, grid[0]) * (grid[1] + _ROW_OVERHEAD))
