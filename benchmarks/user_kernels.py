"""Kernels of the kinds that users write, including those that suit the engine least."""

from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

F32 = ac.float32


def streamed(x, y, count, tile, compute):
    """Tiles go to the cores in turn, through double buffers."""
    pipe, x_gm, y_gm = ac.TPipe(), ac.GlobalTensor(x), ac.GlobalTensor(y)
    inbox, outbox = ac.TQue(ac.TPosition.VECIN, 1), ac.TQue(ac.TPosition.VECOUT, 1)
    pipe.init_buffer(inbox, 2, 4 * tile)
    pipe.init_buffer(outbox, 2, 4 * tile)
    for first in range(ac.get_block_idx() * tile, count, ac.get_block_num() * tile):
        src = inbox.alloc_tensor(F32)
        ac.data_copy(src, x_gm[first:], tile)
        inbox.enque(src)
        src, dst = inbox.deque(F32), outbox.alloc_tensor(F32)
        compute(dst, src, tile)
        inbox.free_tensor(src)
        outbox.enque(dst)
        dst = outbox.deque(F32)
        ac.data_copy(y_gm[first:], dst, tile)
        outbox.free_tensor(dst)


def rearranged(x, y, side, row_stride, column_stride):
    """Element [i, j] of the square `y` comes from x[i * row_stride + j * column_stride], by N-dimensional loads."""
    pipe, queue, tile = ac.TPipe(), ac.TQueBind(ac.TPosition.VECIN, ac.TPosition.VECOUT, 1), 128
    pipe.init_buffer(queue, 2, 4 * tile * tile)
    loops = ac.NdDmaParams(ac.NdDmaLoopInfo([column_stride, row_stride], [1, tile], [tile, tile]))
    rows = ac.DataCopyExtParams(tile, 4 * tile, 0, 4 * (side - tile))
    for number in range(ac.get_block_idx(), (side // tile) ** 2, ac.get_block_num()):
        row, column = number // (side // tile) * tile, number % (side // tile) * tile
        square = queue.alloc_tensor(F32)
        ac.data_copy(square, ac.GlobalTensor(x)[row * row_stride + column * column_stride :], loops)
        queue.enque(square)
        square = queue.deque(F32)
        ac.data_copy_pad(ac.GlobalTensor(y)[row * side + column :], square, rows)
        queue.free_tensor(square)


def double(dst, src, count):
    ac.muls(dst, src, 2.0, count)


def scale_by_first(dst, src, count):
    ac.muls(dst, src, src.get_value(0), count)


def double_by_element(dst, src, count):
    for index in range(count):
        dst.set_value(index, 2 * src.get_value(index))


@ac.vector_function
def polynomial(dst, src, count, signs):
    """Each value of `signs` gives other instructions, and so needs a compilation of its own."""
    x, total, mask = reg.RegTensor(F32), reg.RegTensor(F32), reg.create_mask(F32)
    for trip in reg.loop(count // 64):
        reg.load_align(x, src + 64 * trip)
        reg.muls(total, x, 0.5, mask)
        for bit in range(10):
            (reg.sub if signs >> bit & 1 else reg.add)(total, total, x, mask)
        reg.store_align(dst + 64 * trip, total, mask)
