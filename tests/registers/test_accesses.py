"""Loads and stores. Stores go to random memory, which is compared whole."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from registers.harness import (
    launch,
    loaded,
    loaded_mask,
    packed,
    random_bytes,
    random_masks,
    result_of,
    store_whole,
)
from registers.oracle import active, assert_same

from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

LOADS = {
    "NORM": (32, lambda memory: memory),
    "BRC": (0, lambda memory: memory[:1].repeat(256)),
    "UNPACK": (32, lambda memory: np.kron(memory, [1, 0])),
    "UNPACK4": (32, lambda memory: np.kron(memory, [1, 0, 0, 0])),
    "US": (32, lambda memory: memory.repeat(2)),
    "DS": (32, lambda memory: memory[::2]),
    "BLK": (32, lambda memory: np.tile(memory[: 32 // memory.itemsize], 8)),
    "E2B": (16, lambda memory: memory[:8].repeat(32 // memory.itemsize)),
    "DINTLV": (32, lambda memory: memory[::2]),
}
"""The least alignment, and the leading lanes of the register."""


def parts_of(dist):
    kind, _, bits = dist.name.removeprefix("DIST_").partition("_B")
    return kind, int(bits or 16) // 8


@pytest.mark.parametrize("dist", reg.LoadDist, ids=lambda dist: dist.name)
def test_load_distributions(rng, dist):
    kind, size = parts_of(dist)
    alignment, formula = LOADS[kind]
    step = 8 if kind == "E2B" else max(alignment // size, 1)
    memory, out = random_bytes(rng, 1024).view(f"u{size}"), np.zeros((4, 2, 256), np.uint8)

    def body(out, memory):
        cursor = reg.Cursor(memory)
        for row in reg.loop(4):
            results = [reg.RegTensor(memory.dtype) for _ in range(1 + (kind == "DINTLV"))]
            if row < 3:
                reg.load_align(*results, cursor, dist=dist, step=step)
            else:
                reg.load_align(*results, memory, dist=dist, offset=reg.create_addr_reg(memory.dtype, 1, step, 2, step))
            for at, result in enumerate(results):
                store_whole(out + 512 * row + 256 * at, result)

    launch(body, [out, memory], outputs=[0])
    for row in range(4):
        for at in range(1 + (kind == "DINTLV")):
            assert_same(out[row, at], formula(memory[row * step + at :])[: 256 // size].astype(memory.dtype))


@pytest.mark.parametrize("dist", reg.StoreDist, ids=lambda dist: dist.name)
def test_store_distributions(rng, dist):
    kind, size = parts_of(dist)
    ratio, pitch = {"PACK": 2, "PACK4": 4}.get(kind, 1), 544 + size * (kind == "FIRST_ELEMENT")
    memory, sources, masks = random_bytes(rng, 4608), random_bytes(rng, 8, 2, 256), random_masks(rng)
    expected = memory.copy()
    for row, (a, b) in enumerate(sources.view(f"u{size}")):
        place = expected[32 + row * pitch :][:512].view(f"u{size // ratio}")
        if kind == "FIRST_ELEMENT":
            place[0] = a[0]
        elif kind == "INTLV":
            place[0::2], place[1::2] = a, b
        else:
            np.copyto(place[: len(a)], a.astype(place.dtype), where=active(masks[row], size))

    def body(memory, sources, masks):
        cursor = reg.Cursor(memory + 32)
        for row in reg.loop(8):
            registers = [loaded(sources + 512 * row + 256 * at, "f16") for at in range(1 + (kind == "INTLV"))]
            reg.store_align(cursor, *registers, loaded_mask(masks + 32 * row), dist=dist, step=pitch)

    launch(body, [memory, sources, packed(masks)], outputs=[0])
    assert_same(memory, expected)


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8"])
@pytest.mark.parametrize(("stride", "advances"), [(0, True), (1, False), (3, True), (5, False)])
def test_block_strides(rng, dtype, stride, advances):
    source, memory, out = random_bytes(rng, 256, 32), random_bytes(rng, 256, 32), np.zeros((4, 8, 32), np.uint8)
    masks, size = random_masks(rng, 4) & (rng.random((4, 8)) < 0.7).repeat(32, axis=1), int(dtype[1])
    expected, fetched = memory.copy(), out.copy()
    for row in range(4):
        for block, on in enumerate(active(masks[row], size).reshape(8, -1)):
            fetched[row, block] = source[41 * row + stride * block] * on.any()
            np.copyto(expected[41 * row + (stride + 1) * block], fetched[row, block], where=on.repeat(size))

    def body(out, memory, source, masks):
        reader, writer = (reg.Cursor(source), reg.Cursor(memory)) if advances else (source, memory)
        for row in reg.loop(4):
            mask, repeat_stride = loaded_mask(masks + 32 * row), 41 if advances else 41 * row
            lanes = result_of(reg.load_blocks, source.dtype, reader, stride, mask, repeat_stride)
            store_whole(out + 256 * row, lanes)
            reg.store_blocks(writer, lanes, stride + 1, mask, repeat_stride)

    launch(body, [out, memory.view(dtype), source.view(dtype), packed(masks)], outputs=[0, 1])
    assert_same(out, fetched)
    assert_same(memory, expected)


def test_inactive_blocks_may_lie_outside_ub(rng):
    memory = random_bytes(rng, 64)
    expected = np.tile(memory[:32], 2)

    def body(memory):
        mask = reg.create_mask("u8", reg.MaskPattern.VL32)
        reg.store_blocks(memory + 32, result_of(reg.load_blocks, "u8", memory, 65535, mask), 65535, mask)

    launch(body, [memory], outputs=[0])
    assert_same(memory, expected)


@given(
    size=st.sampled_from([1, 2, 4, 8]),
    first=st.integers(0, 40),
    place=st.integers(0, 40),
    counts=st.lists(st.integers(0, 256), min_size=1, max_size=6),
)
def test_unaligned_streams(size, first, place, counts):
    rng, counts = np.random.default_rng(0), [count // size for count in counts]
    source, memory = random_bytes(rng, 2, 2304).view(f"u{size}")
    expected = memory.copy()
    expected[place:][: sum(counts)] = source[first:][: sum(counts)]

    def body(memory, source):
        reader, writer = reg.Cursor(source + first), reg.Cursor(memory + place)
        incoming, outgoing, lanes = reg.UnalignRegForLoad(), reg.UnalignRegForStore(), reg.RegTensor(source.dtype)
        reg.load_unalign_pre(incoming, reader)
        for trip in reg.loop(len(counts)):
            reg.load_unalign(lanes, incoming, reader, counts[trip])
            reg.store_unalign(writer, lanes, outgoing, counts[trip])
        reg.store_unalign_post(writer, outgoing)

    launch(body, [memory, source], outputs=[0])
    assert_same(memory, expected)


def test_load_and_store_at_any_element(rng):
    source, memory = random_bytes(rng, 2, 1024).view(np.uint16)
    expected = memory.copy()
    expected[3:131], expected[201:206] = source[7:135], source[7:12]

    def body(memory, source):
        lanes = result_of(reg.load, "u16", source + 7)
        reg.store(memory + 3, lanes)
        reg.store(memory + 201, lanes, 5)

    launch(body, [memory, source], outputs=[0])
    assert_same(memory, expected)


def test_mask_loads_and_stores(rng):
    source, memory = random_bytes(rng, 128), random_bytes(rng, 256)
    bits, expected = np.unpackbits(source, bitorder="little"), memory.copy()
    expected[:32], expected[32:64] = packed(bits[128:256].repeat(2)), packed(bits[256:768:2])
    expected[80:96] = packed(bits[:256:2])
    expected[112:160] = np.tile(packed(bits[:256:2]), 3)
    expected[168:208] = np.tile(packed(bits[:256:4]), 5)

    def body(memory, source):
        reader, writer = reg.Cursor(source), reg.Cursor(memory)
        plain = result_of(reg.load_mask, reg.MaskReg, reader, step=16)
        reg.store_mask(writer, result_of(reg.load_mask, reg.MaskReg, reader, reg.MaskDist.DIST_US, 16), step=32)
        reg.store_mask(writer, result_of(reg.load_mask, reg.MaskReg, reader, reg.MaskDist.DIST_DS), step=48)
        reg.store_mask(writer, plain, reg.MaskDist.DIST_PACK)
        for start, trips in ((memory.reinterpret_cast("f16") + 56, 3), (memory + 42, 5)):
            cursor, carry = reg.Cursor(start), reg.UnalignReg()
            for _ in reg.loop(trips):
                reg.store_unalign(cursor, plain, carry)
            reg.store_unalign_post(cursor, carry)

    launch(body, [memory.view(np.uint32), source.view(np.uint32)], outputs=[0])
    assert_same(memory, expected)


@pytest.mark.parametrize(("size", "index_size"), [(1, 2), (2, 2), (2, 4), (4, 4), (8, 4), (8, 8)])
def test_gather_and_scatter(rng, size, index_size):
    lane = max(size, index_size)
    source, memory = random_bytes(rng, 2, 1024 * size).view(f"i{size}")
    masks, out = random_masks(rng, 4), np.zeros((4, 256), np.uint8)
    on, places = active(masks, lane), rng.permutation(1024)[: 1024 // lane].reshape(4, -1)
    index = np.full((4, 256 // index_size), 60000, f"u{index_size}")
    index[:, : 256 // lane][on] = places[on]
    expected = memory.copy()
    expected[places[on]] = source[places[on]]

    def body(out, memory, source, index, masks):
        for row in reg.loop(4):
            mask, indices = loaded_mask(masks + 32 * row), loaded(index + row * 256 // index_size)
            lanes = result_of(reg.gather, "i16" if size == 1 else source.dtype, source, indices, mask)
            store_whole(out + 256 * row, lanes)
            reg.scatter(memory, lanes.view(memory.dtype), indices, mask)

    launch(body, [out, memory, source, index, packed(masks)], outputs=[0, 1])
    assert_same(out, np.where(on, source.view(f"u{size}")[places], 0).astype(f"u{lane}"))
    assert_same(memory, expected)


def test_the_base_of_a_gather_may_be_inside_a_block():
    source, out, places = np.arange(128, dtype=np.int32), np.zeros(64, np.int32), np.arange(64, dtype=np.uint32)[::-1]

    def body(out, source, index):
        store_whole(out, result_of(reg.gather, "i32", source + 3, loaded(index), reg.create_mask("i32")))

    launch(body, [out, source, places.copy()], outputs=[0])
    assert_same(out, source[3 + places])


def test_gather_blocks(rng):
    source, out, blocks = random_bytes(rng, 40, 32), np.zeros((8, 32), np.uint8), rng.integers(0, 40, 64)
    blocks[0], blocks[3], mask = 39, 99999, np.arange(256) != 12

    def body(out, source, index, mask):
        store_whole(out, result_of(reg.gather_b, "f16", source, loaded(index), loaded_mask(mask)))

    launch(body, [out, source, (32 * blocks).astype(np.uint32), packed(mask)], outputs=[0])
    assert_same(out, source[blocks[:8] % 40] * active(mask, 4)[:8, None])


@pytest.mark.parametrize("size", [1, 2, 4])
def test_squeezed_stores_append(rng, size):
    source, memory = random_bytes(rng, 2, 8, 256).view(f"u{size}")
    masks = random_masks(rng)
    masks[4, 8:] = masks[0, 0] = False
    kept, expected = source[active(masks, size)], memory.flatten()
    expected[3:][: len(kept)] = kept

    def body(memory, source, masks):
        carry = reg.UnalignReg()
        reg.clear_spr()
        for row in reg.loop(8):
            lanes, mask = loaded(source + row * 256 // size), loaded_mask(masks + 32 * row)
            reg.squeeze(lanes, lanes, mask, reg.GatherMaskMode.STORE_REG)
            reg.store_unalign(memory + 3, lanes, carry)
        reg.store_unalign_post(memory + 3, carry)

    launch(body, [memory, source, packed(masks)], outputs=[0])
    assert_same(memory, expected)


def test_older_names(rng):
    source, memory = rng.integers(0, 99, (2, 128)).astype(np.float32)
    expected = memory.copy()
    expected[:8], expected[65] = source[:64].reshape(8, 8).max(axis=1), source[:64].sum(where=source[:64] > 50)

    def body(memory, source):
        every, cursor, carry = reg.create_mask("f32"), reg.Cursor(memory + 65), reg.UnalignReg()
        lanes = result_of(reg.data_copy, "f32", source)
        maxima = result_of(reg.reduce_max_with_data_block, "f32", lanes, every)
        reg.data_copy(memory, maxima, reg.create_predicate("f32", reg.Counter(8)))
        large = result_of(reg.compare_scalar, reg.MaskReg, lanes, 50, every, ac.CMPMODE.GT)
        reg.data_copy_unalign(cursor, result_of(reg.reduce_sum, "f32", lanes, large), carry, 1)
        reg.data_copy_unalign_post(cursor, carry)

    launch(body, [memory, source], outputs=[0])
    assert_same(memory, expected)
