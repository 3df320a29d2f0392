"""A small, correct, double-buffered kernel."""

from perfmodel import ascendc as ac


def scale(x: ac.GlobalAddress, y: ac.GlobalAddress, per_core: int, tile: int) -> None:
    first = ac.get_block_idx() * per_core
    x_gm, y_gm = ac.GlobalTensor(x + first, per_core), ac.GlobalTensor(y + first, per_core)
    pipe = ac.TPipe()
    inbox, outbox = ac.TQue(ac.TPosition.VECIN, 1), ac.TQue(ac.TPosition.VECOUT, 1)
    pipe.init_buffer(inbox, 2, tile * 4)
    pipe.init_buffer(outbox, 2, tile * 4)
    for offset in range(0, per_core, tile):
        src = inbox.alloc_tensor(ac.float32)
        ac.data_copy(src, x_gm[offset:], tile)
        inbox.enque(src)
        src, dst = inbox.deque(ac.float32), outbox.alloc_tensor(ac.float32)
        ac.muls(dst, src, 2.0, tile)
        inbox.free_tensor(src)
        outbox.enque(dst)
        dst = outbox.deque(ac.float32)
        ac.data_copy(y_gm[offset:], dst, tile)
        outbox.free_tensor(dst)
