"""Rows for work that must grow no faster than the job, and for what `tune` saves."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measuring import Row, milliseconds

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel.engine.record.trace_cache import traces

F32, SIZE = ac.float32, 16_384
FEW, ROUNDS = 500, 2


def rows(x, y, lengths, count, work):
    """Row i has `lengths[i]` elements."""
    src, dst = (ac.LocalTensor(F32, ac.TPosition.VECCALC, 4 * SIZE * number, SIZE) for number in range(2))
    for tensor in src, dst:
        ac.data_copy(tensor, ac.GlobalTensor(x), SIZE)
    ac.pipe_barrier(ac.PipeID.PIPE_ALL)
    for row in range(count):
        work(x, y, dst, src, ac.GlobalTensor(lengths).get_value(row))
    ac.pipe_barrier(ac.PipeID.PIPE_ALL)
    ac.data_copy(ac.GlobalTensor(y), dst, SIZE)


def copied_and_doubled(x, y, dst, src, length):
    row = ac.DataCopyExtParams(1, 4 * length)
    ac.data_copy_pad(src, ac.GlobalTensor(x), row)
    ac.pipe_barrier(ac.PipeID.PIPE_ALL)
    ac.muls(dst, src, 2.0, length)
    ac.pipe_barrier(ac.PipeID.PIPE_ALL)
    ac.data_copy_pad(ac.GlobalTensor(y), dst, row)


@ac.vector_function
def double(dst, src, length):
    remaining, data = reg.Counter(length), reg.RegTensor(F32)
    for trip in reg.loop(ac.ceil_div(length, 64)):
        mask = reg.update_mask(F32, remaining)
        reg.load_align(data, src + 64 * trip)
        reg.muls(data, data, 2.0, mask)
        reg.store_align(dst + 64 * trip, data, mask)


def doubled_in_registers(x, y, dst, src, length):
    double(dst, src, length)


def scaled_slice(x, y, dst, src, number):
    ac.muls(dst[8 * (number % 2048) :], src[8 * (number // 2048) :], src.get_value(number), 8)


def many_lengths() -> Iterator[Row]:
    """Ten times the rows on one core, with lengths 1, 2, 3 and so on, and nothing traced before"""
    x, y, lengths = np.ones(SIZE, np.float32), np.zeros(SIZE, np.float32), np.arange(1, SIZE, dtype=np.int32)
    compiled = pm.load_source(Path(__file__).with_name("ragged_rows.cpp"))

    def first_run(kernel, work, count):
        traces.clear()
        return milliseconds(partial(pm.launch, kernel, x, y, lengths, count, work))

    for label, *kernel in (
        ("Copies and a call", rows, copied_and_doubled),
        ("A vector function", rows, doubled_in_registers),
        ("Slices scaled by a get_value each", rows, scaled_slice),
        ("A call in C++", compiled, 0),
        ("A vector scope in C++", compiled, 1),
    ):
        times = [(first_run(*kernel, 10 * FEW), first_run(*kernel, FEW)) for _ in range(ROUNDS)]
        many, few = map(min, zip(*times, strict=True))
        yield Row(f"{label}, {10 * FEW:,} rows", many, f"{FEW:,}", few, 12, 10)


def tuning() -> Iterator[Row]:
    """`tune` of hc_post_fused at 4,096 tokens and d=4096, once each"""
    pm.run("hc_post_fused", tokens=64)
    for device in ("950pr", "950dt"):
        found: list[pm.Tuning] = []

        def tune(*, exhaustive, device=device, found=found):
            found.append(pm.tune("hc_post_fused", device=device, exhaustive=exhaustive))

        pruned, in_full = (milliseconds(partial(tune, exhaustive=each)) for each in (False, True))
        assert found[0].task_us <= found[1].task_us * (1 + found[1].margin)
        yield Row(f"On the {device}", pruned, "exhaustive", in_full, 0.3, 0.1)
