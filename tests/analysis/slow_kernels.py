"""Kernels that are written in a slow way, or with a setting that mends it. Both ways give the same values."""

import numpy as np

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

F32 = ac.float32


def tiled(x, y, compute, tiles, tile, gap, rows, by_row):
    """Loads a tile of each half of `x`. In UB, each of its `rows` is followed by `pad` elements."""
    rows, pad = rows
    x_gm, y_gm, size = ac.GlobalTensor(x), ac.GlobalTensor(y), (tile + rows * pad) * 4
    pipe, spare, work = ac.TPipe(), ac.TBuf(), ac.TBuf()
    left, right, results = (
        ac.TQue(ac.TPosition.VECIN, 1),
        ac.TQue(ac.TPosition.VECIN, 1),
        ac.TQue(ac.TPosition.VECOUT, 1),
    )
    pipe.init_buffer(left, 2, size)
    if gap:
        pipe.init_buffer(spare, gap)
    pipe.init_buffer(right, 2, tile * 4)
    pipe.init_buffer(results, 2, tile * 4)
    pipe.init_buffer(work, tile * 4)
    width = tile // rows
    for index in range(tiles):
        a, b = left.alloc_tensor(F32), right.alloc_tensor(F32)
        for row in range(rows if by_row else 0):
            ac.data_copy(a[row * (width + pad) :], x_gm[index * tile + row * width :], width)
        if not by_row:
            shape = ac.DataCopyParams(rows, width // 8, 0, pad // 8) if pad else tile
            ac.data_copy(a, x_gm[index * tile :], shape)
        ac.data_copy(b, x_gm[(tiles + index) * tile :], tile)
        left.enque(a)
        right.enque(b)
        a, b, out = left.deque(F32), right.deque(F32), results.alloc_tensor(F32)
        compute(out, a, b, work.get(F32), tile)
        left.free_tensor(a)
        right.free_tensor(b)
        results.enque(out)
        out = results.deque(F32)
        ac.data_copy(y_gm[index * tile :], out, tile)
        results.free_tensor(out)


def run(compute, tiles=8, tile=4096, gap=0, rows=(1, 0), by_row=False, **options):
    x = np.random.default_rng(0).random(2 * tiles * tile, np.float32)
    y = np.zeros(tiles * tile, np.float32)
    found = pm.launch(tiled, x, y, compute, tiles, tile, gap, rows, by_row, **options)
    found.outputs = {"y": y}
    return found


def add(out, a, b, work, count):
    ac.add(out, a, b, count)


def add_often(out, a, b, work, count):
    for _ in range(24):
        ac.add(out, a, b, count)


@ac.vector_function
def add_halves(out, a, b, half):
    parts, mask = [reg.RegTensor(F32) for _ in range(4)], reg.create_mask(F32)
    for trip in reg.loop(half // 64):
        for part, source in zip(parts, (a, b, a + half, b + half), strict=True):
            reg.load_align(part, source + trip * 64)
        for target, other in ((0, 1), (2, 3), (0, 2)):
            reg.add(parts[target], parts[target], parts[other], mask)
        reg.store_align(out + trip * 64, parts[0], mask)


def add_halves_often(out, a, b, work, count):
    ac.duplicate(out, 0.0, count)
    for _ in range(24):
        add_halves(out, a, b, count // 2)


def add_by_repeats(out, a, b, work, count):
    ac.add(out, a, b, 64, count // 64, ac.BinaryRepeatParams(1, 1, 1, 8, 8, 8))


def add_in_pieces(out, a, b, work, count):
    for start in range(0, count, 64):
        ac.add(out[start:], a[start:], b[start:], 64)


def add_by_element(out, a, b, work, count):
    for index in range(count):
        out.set_value(index, a.get_value(index) + b.get_value(index))


def running_sum(out, a, b, work, count):
    out.set_value(0, 0.0)
    for index in range(1, count):
        out.set_value(index, out.get_value(index - 1) + a.get_value(index))


def add_a_row_by_repeats(out, a, b, work, count):
    ac.add(out, a, b, 64, count // 64, ac.BinaryRepeatParams(1, 1, 1, 8, 8, 0))


@ac.vector_function
def add_a_row(out, a, b, work, count):
    row, value, mask = reg.RegTensor(F32), reg.RegTensor(F32), reg.create_mask(F32)
    reg.load_align(row, b)
    for trip in reg.loop(count // 64):
        reg.load_align(value, a + trip * 64)
        reg.add(value, value, row, mask)
        reg.store_align(out + trip * 64, value, mask)


def sum_by_repeats(out, a, b, work, count):
    ac.muls(out, b, 1.0, count)
    ac.add(out, a, out, 64, count // 64, ac.BinaryRepeatParams(1, 1, 1, 0, 8, 0))


def shifted_sum_by_repeats(out, a, b, work, count):
    ac.muls(out, b, 1.0, count)
    ac.add(out[64:], a, out, 64, count // 64 - 1, ac.BinaryRepeatParams(1, 1, 1, 8, 8, 8))


@ac.vector_function
def accumulate(out, a, count):
    total, value, mask = reg.RegTensor(F32), reg.RegTensor(F32), reg.create_mask(F32)
    reg.load_align(total, out)
    for trip in reg.loop(count // 64):
        reg.load_align(value, a + trip * 64)
        reg.add(total, value, total, mask)
    reg.store_align(out, total, mask)


def sum_in_a_register(out, a, b, work, count):
    ac.muls(out, b, 1.0, count)
    accumulate(out, a, count)


def chain(out, a, b, work, count):
    ac.mul(work, a, b, count)
    ac.adds(work, work, 1.0, count)
    ac.mul(work, work, a, count)
    ac.sub(work, work, b, count)
    ac.muls(work, work, 0.5, count)
    ac.mul(work, work, work, count)
    ac.adds(work, work, 2.0, count)
    ac.add(out, work, a, count)


@ac.vector_function
def fused_chain(out, a, b, work, count):
    left, right, value, remaining = reg.RegTensor(F32), reg.RegTensor(F32), reg.RegTensor(F32), reg.Counter(count)
    for trip in reg.loop(count // 64):
        mask = reg.update_mask(F32, remaining)
        reg.load_align(left, a + trip * 64)
        reg.load_align(right, b + trip * 64)
        reg.mul(value, left, right, mask)
        reg.adds(value, value, 1.0, mask)
        reg.mul(value, value, left, mask)
        reg.sub(value, value, right, mask)
        reg.muls(value, value, 0.5, mask)
        reg.mul(value, value, value, mask)
        reg.adds(value, value, 2.0, mask)
        reg.add(value, value, left, mask)
        reg.store_align(out + trip * 64, value, mask)


def shifted_chain(out, a, b, work, count):
    """Each call reads a row that the one before writes in a later trip."""
    ac.duplicate(work, 0.0, count)
    ac.duplicate(out, 0.0, count - 2048)
    for _ in range(8):
        ac.add(work, a, b, count - 64)
        ac.add(a, work[64:], b, count - 64)
    ac.add(out, a, b, count)


def polynomial(unroll):
    @ac.vector_function
    def horner(out, a, b, work, count):
        value, result, mask = reg.RegTensor(F32), reg.RegTensor(F32), reg.create_mask(F32)
        for trip in reg.loop(count // 64, unroll=unroll):
            reg.load_align(value, a + trip * 64)
            reg.muls(result, value, 0.5, mask)
            for _ in range(24):
                reg.mul(result, result, value, mask)
                reg.adds(result, result, 0.25, mask)
            reg.store_align(out + trip * 64, result, mask)

    return horner


def by_columns(stride):
    """The tile has 8 rows of 64 blocks, and each repeat takes a block of every row."""

    def columns(out, a, b, work, count):
        for _ in range(8):
            ac.adds(out, a, 1.0, 64, 64, ac.UnaryRepeatParams(1, stride, 8, 1))

    return columns


def transposed(pitch):
    """The tile has 64 rows of 64 elements, which lie `pitch` elements apart."""

    @ac.vector_function
    def transpose(out, a, b, work, count):
        index, value, mask = reg.RegTensor(ac.int32), reg.RegTensor(F32), reg.create_mask(F32)
        reg.arange(index, 0)
        reg.muls(index, index, pitch, mask)
        for column in reg.loop(64):
            reg.gather(value, a + column, index.view(ac.uint32), mask)
            reg.store_align(out + column * 64, value, mask)

    return transpose


def scaled_rows(out, a, b, work, count):
    """A row's sum is not element-wise, so a larger tile needs a loop over its rows."""
    for start in range(0, count, 64):
        ac.whole_reduce_sum(work, a[start:], 64, 1, 1, 1, 8)
        ac.add(out[start:], a[start:], b[start:], 64)
