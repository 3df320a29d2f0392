"""Wild addresses, strides and indices end in a finding or a result, never in a crash, a hang or a stray write."""

import random
from contextlib import suppress

import numpy as np
import pytest
from checks.support import scratch

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

WILD = [-(2**63), -(2**31), -4096, -33, -8, -1, 1, 7, 255, 256, 4095, 65_535, 65_536, 253_952, 2**31, 2**40, 2**64]
GUARD, SIZE = 256, 2048


def number(rng, tame):
    return rng.choice(WILD) if rng.random() < 0.06 else rng.choice(tame)


@ac.vector_function
def accesses(dst, src, kind, load_at, store_at, stride, lanes, first_index):
    value, index = reg.RegTensor(ac.float32), reg.RegTensor(ac.int32)
    mask = reg.update_mask(ac.float32, reg.Counter(lanes))
    if kind == 0:
        reg.load_align(value, src + load_at)
        reg.store_align(dst + store_at, value, mask)
    elif kind == 1:
        reg.load_blocks(value, src + load_at, stride, mask)
        reg.store_blocks(dst + store_at, value, stride, mask)
    elif kind == 2:
        reg.arange(index, first_index)
        reg.gather(value, src + load_at, index.view(ac.uint32), mask)
        reg.scatter(dst + store_at, value, index.view(ac.uint32), mask)
    elif kind == 3:
        reg.load_align(index, src + load_at)
        reg.gather(value, src, index.view(ac.uint32), mask)
        reg.scatter(dst + store_at, value, index.view(ac.uint32), mask)
    else:
        reg.load(value, src + load_at + 1)
        reg.store(dst + store_at + 3, value, lanes)


def wild_kernel(x, y, seed):
    rng = random.Random(seed)
    tensors = scratch(512, 512, 60_000)

    def local():
        return rng.choice(tensors)[number(rng, [0, 8, 64, 448]) :]

    def remote():
        return ac.GlobalTensor(rng.choice([x, y]) + number(rng, [0, 3]))[number(rng, [0, 5, 1024]) :]

    def small():
        return number(rng, [0, 1, 2, 8])

    def copy():
        pair = rng.choice([(local(), remote()), (remote(), local())])
        if rng.random() < 0.5:
            padding = ac.DataCopyPadExtParams(ac.float32, rng.random() < 0.5, small(), small(), 1.0)
            bursts = ac.DataCopyExtParams(small(), number(rng, [4, 20, 64]), small(), small())
            ac.data_copy_pad(*pair, bursts, padding, rng.choice(list(ac.PaddingMode)))
        else:
            ac.data_copy(*pair, rng.choice([number(rng, [8, 64]), ac.DataCopyParams(*(small() for _ in range(4)))]))

    def registers():
        places = (number(rng, [0, 8, 64]) for _ in range(2))
        accesses(local(), local(), rng.randrange(5), *places, small(), number(rng, [0, 5, 64]), number(rng, [0, 400]))

    actions = [
        copy,
        copy,
        registers,
        registers,
        lambda: ac.add(local(), local(), local(), number(rng, [0, 9, 64])),
        lambda: ac.add(
            local(), local(), local(), small(), small(), ac.BinaryRepeatParams(*(small() for _ in range(6)))
        ),
        lambda: rng.choice([local, remote])().set_value(small(), 1.5),
        lambda: rng.choice([local, remote])().get_value(small()),
        lambda: rng.choice([ac.set_flag, ac.wait_flag])(rng.choice(list(ac.HardEvent)), number(rng, [0])),
    ]
    for _ in range(8):
        # Going on after a refusal lets later, legal calls reach the machine code.
        with suppress(pm.KernelError):
            rng.choice(actions)()


@pytest.mark.parametrize("first_seed", range(0, 600, 100))
def test_nothing_outside_the_arrays_changes(first_seed):
    completed = 0
    for seed in range(first_seed, first_seed + 100):
        memory = np.full(3 * GUARD + 2 * SIZE, 7.0, np.float32)
        x, y = memory[GUARD:][:SIZE], memory[2 * GUARD + SIZE :][:SIZE]
        x[:] = np.random.default_rng(seed).integers(0, 600, SIZE, np.uint32).view(np.float32)
        try:
            pm.launch(wild_kernel, x, y, seed, cores=1 + seed % 2, data=seed % 5 > 0)
            completed += 1
        except pm.KernelError as error:
            assert all(finding.message for finding in error.findings)
            completed += error.run is not None
        assert (np.concatenate([memory[:GUARD], memory[GUARD + SIZE :][:GUARD], memory[-GUARD:]]) == 7).all()
    assert completed > 20
