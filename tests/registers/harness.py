"""Runs register-level calls through `pm.launch`, and makes their inputs."""

import numpy as np
import pytest
from registers import oracle

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

_TILE_ROWS = 32


def random_lanes(rng, name, rows=8):
    """Registers of random bits, moderate numbers and special values, a third of each."""
    shape = (rows, 256 // oracle.size_of(name))
    bits = random_bytes(rng, rows, 256).view(oracle.TYPES[name])
    moderate = rng.normal(0, 8, shape) if name in oracle.FLOATS else rng.integers(-70, 70, shape)
    choices = [bits, moderate.astype(bits.dtype), rng.choice(oracle.special_values(name), shape)]
    return np.choose(rng.integers(0, 3, shape), [oracle.bits_of(choice) for choice in choices]).view(bits.dtype)


def random_bytes(rng, *shape):
    return rng.integers(0, 256, shape, np.uint8)


def random_masks(rng, rows=8):
    """Every bit is random, as in a mask made at any width. The first mask is full and the second empty."""
    masks = rng.random((rows, 256)) < rng.uniform(0.3, 1, (rows, 1))
    masks[0], masks[1] = True, False
    return masks


def full_masks(rows):
    return np.ones((rows, 256), bool)


def every_pattern(name):
    size = oracle.size_of(name)
    return np.arange(256**size, dtype=f"u{size}").view(oracle.TYPES[name]).reshape(-1, 256 // size)


def packed(masks):
    return np.packbits(masks, axis=-1, bitorder="little")


def unpacked(result):
    """The masks in a result of `evaluate`."""
    return np.unpackbits(result[:, :32], axis=-1, bitorder="little").astype(bool)


def launch(body, arrays, *, outputs=(), control=None, rounds=1, filled=None, data=True):
    """Copies `arrays` to UB, calls the vector function `body` on them, and copies those at `outputs` back.

    Each array is split into `rounds` equal parts. `filled` gives, by position, how many bytes to copy in.
    """
    function = ac.vector_function(body)
    types = [array.dtype for array in arrays]
    sizes = [array.nbytes // rounds for array in arrays]

    def kernel(*addresses):
        for bit, value in (control or {}).items():
            ac.set_ctrl_spr(bit, bit, value)
        starts = np.cumsum([0, *sizes]).tolist()
        tensors = [ac.LocalTensor(ac.uint8, ac.TPosition.VECCALC, starts[at], size) for at, size in enumerate(sizes)]
        memories = [ac.GlobalTensor() for _ in sizes]
        for memory, address in zip(memories, addresses, strict=True):
            memory.set_global_buffer(address)
        for part in range(rounds):
            for at, size in enumerate(sizes):
                if count := (filled or {}).get(at, size):
                    ac.data_copy(tensors[at], memories[at][part * size :], count)
            ac.pipe_barrier(ac.PipeID.PIPE_ALL)
            function(*(tensor.reinterpret_cast(dtype) for tensor, dtype in zip(tensors, types, strict=True)))
            ac.pipe_barrier(ac.PipeID.PIPE_ALL)
            for at in outputs:
                ac.data_copy(memories[at][part * sizes[at] :], tensors[at], sizes[at])
            ac.pipe_barrier(ac.PipeID.PIPE_ALL)

    return pm.launch(kernel, *(array.reshape(-1).view(np.uint8) for array in arrays), data=data)


def loaded(pointer, dtype=None):
    register = reg.RegTensor(dtype or pointer.dtype)
    reg.load_align(register, pointer)
    return register


def loaded_mask(pointer):
    mask = reg.MaskReg()
    reg.load_mask(mask, pointer)
    return mask


def store_whole(pointer, register):
    if isinstance(register, reg.MaskReg):
        reg.store_mask(pointer, register)
    else:
        reg.store_align(pointer, register.view(ac.uint8), reg.create_mask(ac.uint8))


def result_of(call, dtype, *operands, old=None, **options):
    """The destination of `call`, which first holds `old`."""
    dst = reg.MaskReg() if dtype is reg.MaskReg else reg.RegTensor(dtype)
    if old is not None:
        dst.assign(old)
    call(dst, *operands, **options)
    return dst


def evaluate(calls, inputs, masks, control=None):
    """For each `call(*registers, mask)`, the bytes of the register it returns, with a row for each row of inputs."""
    rows = min(len(masks), _TILE_ROWS, 1 << (512 // len(calls)).bit_length() - 1)
    results = np.zeros((len(masks), len(calls), 256), np.uint8)

    def body(out, mask_bits, *sources):
        for row in reg.loop(rows):
            mask = loaded_mask(mask_bits + 32 * row)
            registers = [loaded(source + row * 256 // source.dtype.size) for source in sources]
            for at, call in enumerate(calls):
                store_whole(out + 256 * (row * len(calls) + at), call(*registers, mask))

    launch(body, [results, packed(masks), *inputs], outputs=[0], control=control, rounds=len(masks) // rows)
    return [results[:, at].copy() for at in range(len(calls))]


def check(cases, inputs, masks, control=None):
    """Each case is a name, a call, the expected lanes and optionally a tolerance in ulps."""
    results = evaluate([case[1] for case in cases], inputs, masks, control)
    for (name, _, expected, *ulps), result in zip(cases, results, strict=True):
        oracle.assert_same(unpacked(result) if expected.dtype == bool else result, expected, name, *ulps)


def refusal(body, dtype=np.float32):
    """The first finding of a faulty vector function of one 1 KiB tensor."""
    with pytest.raises(pm.KernelError) as raised:
        launch(body, [np.zeros(1024, np.uint8).view(dtype)], outputs=[0])
    return raised.value.findings[0]
