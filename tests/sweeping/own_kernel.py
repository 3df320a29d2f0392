"""A user's file: a small kernel, and a workload whose points can be made to misbehave."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import NamedTuple

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg


class Tiling(NamedTuple):
    per_core: int
    tile: int
    factor: float


@ac.vector_function
def multiply(dst, src, factor, count):
    value, mask = reg.RegTensor(ac.float32), reg.create_mask(ac.float32)
    for vector in reg.loop(count // 64):
        reg.load_align(value, src + vector * 64)
        reg.muls(value, value, factor, mask)
        reg.store_align(dst + vector * 64, value, mask)


def kernel(x, y, tiling):
    per_core, tile, factor = tiling
    first = ac.get_block_idx() * per_core
    x_gm, y_gm = ac.GlobalTensor(x + first), ac.GlobalTensor(y + first)
    pipe, loaded, scaled = ac.TPipe(), ac.TQue(ac.TPosition.VECIN, 1), ac.TQue(ac.TPosition.VECOUT, 1)
    pipe.init_buffer(loaded, 2, tile * 4)
    pipe.init_buffer(scaled, 2, tile * 4)
    for offset in range(0, per_core, tile):
        src = loaded.alloc_tensor(ac.float32)
        ac.data_copy(src, x_gm[offset:], tile)
        loaded.enque(src)
        src, dst = loaded.deque(ac.float32), scaled.alloc_tensor(ac.float32)
        multiply(dst, src, factor, tile)
        scaled.enque(dst)
        loaded.free_tensor(src)
        dst = scaled.deque(ac.float32)
        ac.data_copy(y_gm[offset:], dst, tile)
        scaled.free_tensor(dst)


def misbehave(act, marker):
    if act == "die" or act == "die once" and not Path(marker).exists():
        Path(marker).touch()
        os._exit(3)
    if act == "hang":
        Path(marker).touch()
        time.sleep(60)
    if act == "raise":
        raise ZeroDivisionError("by design")
    if act == "exit":
        raise SystemExit(4)
    if act == "exit quietly":
        raise SystemExit(0)
    if act == "starve":
        bytearray(1 << 60)
    if act == "print":
        print("chatter")


@pm.workload(tuning={"tile": [256, 1024, 32768]})
def double(
    device: pm.Device,
    count: pm.Count = 65536,
    tile: pm.Count = 512,
    cores: pm.Count = 2,
    wrong_from: int = 1 << 30,
    act: str = "",
    act_from: int = 0,
    marker: str = "",
) -> pm.Job:
    misbehave(act if tile >= act_from else "", marker)
    if count % (cores * tile):
        raise pm.InputError("the tiles must divide the count")
    tiling = Tiling(count // cores, tile, 3.0 if tile >= wrong_from else 2.0)
    args = pm.Input("x", (count,), ac.float32), pm.Output("y", (count,), ac.float32), tiling
    return pm.Job(kernel, args, cores=cores, reference=lambda x: 2 * x)
