from contextlib import contextmanager

import numpy as np
import pytest
from tensor_calls.harness import refused

import perfmodel as pm
from perfmodel import ascendc as ac

LOAD, COMPUTE, STORE = ac.PipeID.PIPE_MTE2, ac.PipeID.PIPE_V, ac.PipeID.PIPE_MTE3
TILE, TILES = 2048, 8


@contextmanager
def holding(mutex, pipe, skipped):
    if pipe is not skipped:
        ac.Mutex.lock(mutex, pipe)
    yield
    if pipe is not skipped:
        ac.Mutex.unlock(mutex, pipe)


def doubled(buffers, skipped=None, meets=False):
    def kernel(x):
        gm, memory = ac.GlobalTensor(x + ac.get_block_idx() * TILE * TILES), ac.LocalMemAllocator()
        slots = [(memory.alloc(ac.float32, TILE), ac.alloc_mutex_id()) for _ in range(buffers)]
        for index in range(TILES):
            tile, mutex = slots[index % buffers]
            with holding(mutex, LOAD, skipped):
                ac.data_copy(tile, gm[index * TILE :], TILE)
            if meets:
                ac.sync_all()
            with holding(mutex, COMPUTE, skipped):
                ac.muls(tile, tile, 2.0, TILE)
            with holding(mutex, STORE, skipped):
                ac.data_copy(gm[index * TILE :], tile, TILE)

    x = np.arange(2 * TILE * TILES, dtype=np.float32)
    run = pm.launch(kernel, x, cores=2)
    assert (x == 2 * np.arange(x.size)).all()
    return run


def test_two_locked_buffers_overlap_their_work():
    assert doubled(2).task_us < 0.8 * doubled(1).task_us


def test_a_lock_passes_across_sync_all():
    assert doubled(2, meets=True).task_us > doubled(2).task_us


@pytest.mark.parametrize("pipe", [LOAD, COMPUTE, STORE])
def test_a_pipe_that_skips_the_lock_races(pipe):
    with pytest.raises(pm.KernelError, match="race"):
        doubled(2, skipped=pipe)


@pytest.mark.parametrize(
    ("kind", "words", "body"),
    [
        ("deadlock", "locked again", lambda _: [ac.Mutex.lock(0, pipe) for pipe in (LOAD, STORE)]),
        ("queue_misuse", "does not hold", lambda _: (ac.Mutex.lock(0, LOAD), ac.Mutex.unlock(0, STORE))),
        ("field_overflow", "0 to 27", lambda _: ac.Mutex.lock(28, LOAD)),
        ("queue_misuse", "all 28", lambda _: [ac.alloc_mutex_id() for _ in range(29)]),
    ],
)
def test_misuse(kind, words, body):
    refused(kind, words, body, np.zeros(32, np.uint8))
