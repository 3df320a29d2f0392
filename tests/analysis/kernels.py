"""Kernels whose settings decide what limits them."""

import numpy as np

import perfmodel as pm
from perfmodel import ascendc as ac


def stream(x, y, tiles, tile, buffers, passes, stores, bypass, barrier):
    first = ac.get_block_idx() * tiles * tile
    x_gm, y_gm = ac.GlobalTensor(x + first), ac.GlobalTensor(y + first)
    if bypass:
        x_gm.set_l2_cache_hint(ac.CacheMode.CACHE_MODE_DISABLE)
    pipe = ac.TPipe()
    inbox, outbox = ac.TQue(ac.TPosition.VECIN, 1), ac.TQue(ac.TPosition.VECOUT, 1)
    pipe.init_buffer(inbox, buffers, tile * 4)
    pipe.init_buffer(outbox, buffers, tile * 4)
    for index in range(tiles):
        src = inbox.alloc_tensor(ac.float32)
        ac.data_copy(src, x_gm[index * tile :], tile)
        inbox.enque(src)
        src, dst = inbox.deque(ac.float32), outbox.alloc_tensor(ac.float32)
        ac.muls(dst, src, 2.0, tile)
        for _ in range(passes):
            ac.exp(dst, dst, tile)
        inbox.free_tensor(src)
        outbox.enque(dst)
        dst = outbox.deque(ac.float32)
        if stores:
            ac.data_copy(y_gm[index * tile :], dst, tile)
        outbox.free_tensor(dst)
        if barrier == "pipes":
            ac.pipe_barrier(ac.PipeID.PIPE_ALL)
        elif barrier == "cores":
            ac.sync_all()


def streamed(cores=1, tiles=32, tile=4096, buffers=2, passes=0, stores=True, bypass=False, barrier=None, **options):
    x, y = (np.empty(cores * tiles * tile, np.float32) for _ in range(2))
    settings = (tiles, tile, buffers, passes, stores, bypass, barrier)
    return pm.launch(stream, x, y, *settings, cores=cores, data=False, **options)


def by_hand(x, y, tiles, tile, buffers, barriers):
    """In place in UB, with flags or with a barrier after every step."""
    first = ac.get_block_idx() * tiles * tile
    x_gm, y_gm = ac.GlobalTensor(x + first), ac.GlobalTensor(y + first)
    pipe, work = ac.TPipe(), ac.TBuf()
    pipe.init_buffer(work, buffers * tile * 4)

    def order(event, half):
        if barriers:
            ac.pipe_barrier(ac.PipeID.PIPE_ALL)
        else:
            ac.set_flag(event, half)
            ac.wait_flag(event, half)

    for index in range(tiles):
        half = index % buffers
        data = work.get(ac.float32)[half * tile :]
        if index >= buffers and not barriers:
            ac.wait_flag(ac.HardEvent.MTE3_MTE2, half)
        ac.data_copy(data, x_gm[index * tile :], tile)
        order(ac.HardEvent.MTE2_V, half)
        ac.exp(data, data, tile)
        order(ac.HardEvent.V_MTE3, half)
        ac.data_copy(y_gm[index * tile :], data, tile)
        if barriers:
            ac.pipe_barrier(ac.PipeID.PIPE_ALL)
        elif index + buffers < tiles:
            ac.set_flag(ac.HardEvent.MTE3_MTE2, half)


def ordered_by_hand(cores=1, tile=4096, buffers=1, barriers=False, in_place=False):
    x, y = (np.empty(cores * 32 * tile, np.float32) for _ in range(2))
    return pm.launch(by_hand, x, x if in_place else y, 32, tile, buffers, barriers, cores=cores, data=False)


def locked(x, y, tiles, tile, buffers):
    """At fixed UB addresses, with a mutex for each."""
    x_gm, y_gm = ac.GlobalTensor(x), ac.GlobalTensor(y)
    halves = [ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, half * tile * 4, tile) for half in range(buffers)]
    for index in range(tiles):
        half = index % buffers
        ac.Mutex.lock(half, ac.PipeID.PIPE_MTE2)
        ac.data_copy(halves[half], x_gm[index * tile :], tile)
        ac.Mutex.unlock(half, ac.PipeID.PIPE_MTE2)
        ac.Mutex.lock(half, ac.PipeID.PIPE_MTE3)
        ac.data_copy(y_gm[index * tile :], halves[half], tile)
        ac.Mutex.unlock(half, ac.PipeID.PIPE_MTE3)


def load(x, copies, size, stride):
    pipe, buffer = ac.TPipe(), ac.TBuf()
    pipe.init_buffer(buffer, copies * size * 4)
    source, target = ac.GlobalTensor(x + ac.get_block_idx() * stride), buffer.get(ac.float32)
    for index in range(copies):
        ac.data_copy(target[index * size :], source[index * size :], size)


def loaded(cores, copies, size, shared=False):
    x = np.zeros(cores * copies * size, np.float32)
    return pm.launch(load, x, copies, size, 0 if shared else copies * size, cores=cores)


def count(y, length):
    target = ac.GlobalTensor(y + ac.get_block_idx() * length)
    for index in range(length):
        target.set_value(index, index)


def counted(cores, length):
    return pm.launch(count, np.zeros(cores * length, np.int32), length, cores=cores)


def empty():
    pass
