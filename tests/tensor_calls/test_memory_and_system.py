import numpy as np
import pytest
from tensor_calls.harness import ALL, on_ub, refused

import perfmodel as pm
from perfmodel import ascendc as ac


def through_pool(pool, dst, src, factor):
    loaded, scaled = ac.TQue(ac.TPosition.VECIN), ac.TQue(ac.TPosition.VECOUT)
    pool.init_buffer(loaded, 1, 256)
    pool.init_buffer(scaled, 1, 256)
    tile = loaded.alloc_tensor(ac.float32)
    ac.data_copy(tile, src, 64)
    loaded.enque(tile)
    tile, result = loaded.deque(ac.float32), scaled.alloc_tensor(ac.float32)
    ac.muls(result, tile, factor, 64)
    scaled.enque(result)
    loaded.free_tensor(tile)
    result = scaled.deque(ac.float32)
    ac.data_copy(dst, result, 64)
    scaled.free_tensor(result)
    pool.reset()
    return tile.address, result.address


def test_pools_share_ub_one_after_the_other():
    places = []

    def kernel(x, y):
        pipe, before, after, first, second = ac.TPipe(), ac.TBuf(), ac.TBuf(), ac.TBufPool(), ac.TBufPool()
        pipe.init_buffer(before, 64)
        pipe.init_buf_pool(first, 1000)
        pipe.init_buf_pool(second, 512, first)
        pipe.init_buffer(after, 32)
        places.append(through_pool(first, ac.GlobalTensor(y), ac.GlobalTensor(x), 2.0))
        places.append(through_pool(second, ac.GlobalTensor(y + 64), ac.GlobalTensor(x), 3.0))
        places.append(after.get(ac.uint8).address)

    pm.launch(kernel, np.ones(64, np.float32), y := np.zeros(128, np.float32))
    assert y.tolist() == [2] * 64 + [3] * 64
    assert places == [(64, 320), (64, 320), 1088]


@pytest.mark.parametrize(
    ("kind", "words", "pool_bytes", "slots"),
    [
        ("ub_overflow", "512 of 256 B", 256, 2),
        ("ub_overflow", "KiB of UB", 300_000, 1),
        ("queue_misuse", "buf_id_size is 4", 4096, 5),
        ("queue_misuse", "before init_buf_pool", None, 1),
    ],
)
def test_a_pool_has_limits(kind, words, pool_bytes, slots):
    def body(_):
        pipe, pool = ac.TPipe(), ac.TBufPool()
        if pool_bytes:
            pipe.init_buf_pool(pool, pool_bytes)
        pool.init_buffer(ac.TQue(ac.TPosition.VECIN), slots, 256)

    refused(kind, words, body, np.zeros(32, np.uint8))


def test_the_allocator_hands_out_whole_blocks_and_tensors_keep_their_length():
    seen = []

    def kernel():
        allocator = ac.LocalMemAllocator()
        first, second = allocator.alloc(ac.half, 17), allocator.alloc(ac.float32, 8)
        seen.extend([first.get_size(), first[16:].get_size(), second.address, allocator.get_cur_addr()])

    pm.launch(kernel)
    assert seen == [17, 1, 64, 96]


def test_the_control_register_and_the_mask_state_can_be_reset():
    seen = []

    def body(values):
        ac.set_ctrl_spr(59, 60, 0b01)
        seen.append(ac.get_ctrl_spr(59, 60))
        ac.reset_ctrl_spr(59, 60)
        seen.append(ac.get_ctrl_spr(59, 60))
        ac.set_mask_count()
        ac.set_vector_mask(3)
        ac.init_soc_state()
        ac.duplicate(values, 1, 0, 1, 1, 8, is_set_mask=False)

    on_ub(body, values := np.zeros(64, np.int32))
    assert (seen, values.sum()) == ([0b01, 0b10], 64)


@pytest.mark.parametrize("data", [True, False])
def test_a_reduced_value_can_scale_a_tensor_on_every_core(data):
    def kernel(x):
        row, memory = ac.GlobalTensor(x + 512 * ac.get_block_idx()), ac.LocalMemAllocator()
        values, total = memory.alloc(ac.float32, 512), memory.alloc(ac.float32, 8)
        ac.data_copy(values, row, 512)
        ac.pipe_barrier(ALL)
        ac.reduce_sum(total, values, total, 512)
        ac.muls(values, values, 1 / total.get_value(0), 512)
        ac.pipe_barrier(ALL)
        ac.data_copy(row, values, 512)

    x = np.repeat(np.float32([1, 2, 4]), 512)
    assert pm.launch(kernel, x, cores=3, data=data).task_us > 0
    assert (x == 1 / 512).all() == data


@pytest.mark.parametrize("call", [ac.fill, ac.init_output])
@pytest.mark.parametrize("count", [0, 5, 40_001])
def test_filling_global_memory(call, count):
    def kernel(y):
        ac.TPipe()
        call(ac.GlobalTensor(y + 1 + count * ac.get_block_idx()), count, 2.5)

    y = np.zeros(3 * count + 2, np.float16)
    pm.launch(kernel, y, cores=3)
    assert y.tolist() == [0, *[2.5] * 3 * count, 0]


def test_a_buffer_made_after_a_fill_takes_its_bytes_and_needs_a_flag():
    def kernel(x, y):
        pipe, buffer = ac.TPipe(), ac.TBuf()
        ac.fill(ac.GlobalTensor(y), 64, 0)
        pipe.init_buffer(buffer, 256)
        ac.data_copy(buffer.get(ac.float32), ac.GlobalTensor(x), 64)

    with pytest.raises(pm.KernelError, match=r"race.* MTE2 write of .buffer. in data_copy"):
        pm.launch(kernel, np.ones(64, np.float32), np.ones(64, np.float32))
