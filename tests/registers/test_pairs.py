"""The two-register form: 64 elements of 64 bits, under masks of 32-bit lanes."""

import numpy as np
import pytest
from registers import oracle
from registers.harness import launch, loaded, loaded_mask, packed, random_lanes, random_masks, result_of, store_whole
from registers.oracle import active, assert_same, exact

from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

TWO = reg.RegTraitNumTwo


def pair_of(call, dtype, *operands, old=None):
    dst = reg.RegTensor(dtype, TWO)
    if old is not None:
        dst.assign(old)
    call(dst, *operands)
    return dst


@pytest.mark.parametrize("dtype", ["i64", "u64"])
def test_operations(rng, dtype):
    inputs, mask = [random_lanes(rng, dtype, 2).ravel() for _ in range(2)], random_masks(rng)[2]
    (a, b), on = map(exact, inputs), active(mask, 4)
    quotients, best = oracle.quotient(a, b), max(a[on])

    def binary(call, *mode):
        return lambda a, b, mask: pair_of(call, dtype, a, b, mask, *mode, old=b)

    def shuffle(call):
        return lambda a, b, mask: pair_of(lambda dst: call(reg.RegTensor(dtype, TWO), dst, a, b), dtype)

    def larger(a, b, mask):
        return pair_of(reg.select, dtype, a, b, result_of(reg.compare, reg.MaskReg, a, b, mask, ac.CMPMODE.GT))

    cases = [
        (binary(reg.sub), (a - b) * on),
        (binary(reg.mul_add_dst), (a * b + b) * on),
        (binary(reg.div), np.where(quotients > oracle.limits(dtype)[1], -1, quotients) * on),
        (binary(reg.add, reg.MaskMergeMode.MERGING), a * on + b),
        (larger, np.where(on & (a > b), a, b)),
        (lambda a, b, mask: pair_of(reg.adds, dtype, a, 2**40 + 1, mask), (a + 2**40 + 1) * on),
        (lambda a, b, mask: pair_of(reg.shift_rights, dtype, a, 35, mask), (a >> 35) * on),
        (lambda a, b, mask: pair_of(reg.duplicate, dtype, a, mask), a[:1] * on),
        (lambda a, b, mask: pair_of(reg.arange, "i64", 2**32 - 9), 2**32 - 9 + np.arange(64, dtype=object)),
        (lambda a, b, mask: pair_of(reg.reduce, dtype, a, mask), [sum(a[on])] + [0] * 63),
        (
            lambda a, b, mask: pair_of(reg.reduce, dtype, a, mask, reg.ReduceType.MAX),
            [best, int(np.argmax(on & (a == best)))] + [0] * 62,
        ),
        (shuffle(reg.interleave), np.stack([a, b], axis=1).ravel()[64:]),
        (shuffle(reg.deinterleave), np.concatenate([a, b])[1::2]),
    ]
    out = np.zeros((len(cases), 64), oracle.TYPES[dtype])

    def body(out, a, b, mask):
        operands = pair_of(reg.load_align, dtype, a), pair_of(reg.load_align, dtype, b), loaded_mask(mask)
        for at, (call, _) in enumerate(cases):
            reg.store_align(out + 64 * at, call(*operands), reg.create_mask(dtype, trait=TWO))

    launch(body, [out, *inputs, packed(mask)], outputs=[0])
    assert_same(out, oracle.fit_integers(np.array([expected for _, expected in cases], object), dtype))


def test_words_and_casts(rng):
    wide, narrow, mask = random_lanes(rng, "i64", 2).ravel(), random_lanes(rng, "i32", 1)[0], random_masks(rng)[2]
    on, out, widened = active(mask, 4), np.zeros((3, 256), np.uint8), np.zeros(64, np.int64)

    def body(out, widened, wide, narrow, mask):
        pair, mask = pair_of(reg.load_align, "i64", wide), loaded_mask(mask)
        for at, register in enumerate([*pair.reg, result_of(reg.cast, "i32", pair, mask)]):
            store_whole(out + 256 * at, register)
        reg.store_align(widened, pair_of(reg.cast, "i64", loaded(narrow), mask), reg.create_mask("i32"))

    launch(body, [out, widened, wide, narrow, packed(mask)], outputs=[0, 1])
    assert_same(out, np.array([wide, wide >> 32, wide.clip(-(2**31), 2**31 - 1) * on]).astype(np.int32))
    assert_same(widened, narrow.astype(np.int64) * on)


def test_accesses(rng):
    source, memory = random_lanes(rng, "u64", 8).ravel(), random_lanes(rng, "u64", 12).reshape(3, 128)
    mask, index = random_masks(rng)[2], rng.permutation(128)[:64].astype(np.uint32)
    on, expected = active(mask, 4), memory.copy()
    expected[0, :64][on], expected[1, 3:53] = source[index[on]], source[5:55]
    expected[2, index[on]] = source[index[on]]

    def body(memory, source, index, mask):
        mask, index = loaded_mask(mask), loaded(index)
        gathered = pair_of(reg.gather, "u64", source, index, mask)
        reg.store_align(memory, gathered, mask)
        reg.store(memory + 131, pair_of(reg.load, "u64", source + 5), 50)
        reg.scatter(memory + 256, gathered, index, mask)

    launch(body, [memory, source, index, packed(mask)], outputs=[0])
    assert_same(memory, expected)
