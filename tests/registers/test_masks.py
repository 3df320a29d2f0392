import numpy as np
import pytest
from registers.harness import check, full_masks, launch, random_lanes, random_masks, result_of
from registers.oracle import size_of

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

WIDTHS = ("u8", "f16", "f32", "i64")


def mask_of(lanes, size):
    mask = np.zeros((1, 256), bool)
    mask[0, ::size] = lanes
    return mask


@pytest.mark.parametrize(
    ("dtype", "trait"), [*((dtype, reg.RegTraitNumOne) for dtype in WIDTHS), ("i64", reg.RegTraitNumTwo)]
)
def test_patterns_and_counters(dtype, trait):
    size = size_of(dtype) // trait.value
    lane = np.arange(256 // size)
    patterns = {
        "ALL": lane >= 0,
        "ALLF": lane < 0,
        "H": lane < len(lane) // 2,
        "Q": lane < len(lane) // 4,
        "M3": lane % 3 == 0,
        "M4": lane % 4 == 0,
        **{f"VL{count}": lane < count for count in (1, 2, 3, 4, 8, 16, 32, 64, 128)},
    }
    cases = [
        (name, lambda _, name=name: reg.create_mask(dtype, reg.MaskPattern[name], trait), mask_of(lanes, size))
        for name, lanes in patterns.items()
    ]
    counter = reg.Counter(len(lane) + 5)
    for count in (len(lane), 5, 0):
        cases.append((count, lambda _: reg.update_mask(dtype, counter, trait), mask_of(lane < count, size)))
    check(cases, [], full_masks(1))
    assert counter.value == 0


def test_logic_and_shuffles(rng):
    a, b, masks = (rng.permutation(random_masks(rng)) for _ in range(3))

    def on_masks(call):
        def run(a, b, mask):
            every = reg.create_mask("u8")
            return call(*(result_of(reg.compares, reg.MaskReg, bits, 1, every) for bits in (a, b)), mask)

        return run

    def binary(call):
        return on_masks(lambda a, b, mask: result_of(call, reg.MaskReg, a, b, mask))

    def unary(call, *options):
        return on_masks(lambda a, b, mask: result_of(call, reg.MaskReg, a, *(options or [mask])))

    def shuffle(call, dtype, which):
        def run(a, b, mask):
            results = reg.MaskReg(), reg.MaskReg()
            call(*results, a, b, dtype)
            return results[which]

        return on_masks(run)

    cases = [
        ("and", binary(reg.mask_and), a & b & masks),
        ("or", binary(reg.mask_or), (a | b) & masks),
        ("xor", binary(reg.mask_xor), (a ^ b) & masks),
        ("select", binary(reg.mask_select), np.where(masks, a, b)),
        ("not", unary(reg.mask_not), ~a & masks),
        ("move", unary(reg.mask_move), a & masks),
        ("plain move", unary(reg.mask_move, None), a),
    ]
    for at, part in enumerate(reg.HighLowPart):
        gathered, spread = np.zeros_like(a), np.zeros_like(a)
        gathered[:, 128 * at : 128 * at + 128], spread[:, ::2] = a[:, ::2], a[:, 128 * at : 128 * at + 128]
        cases += [("pack", unary(reg.mask_pack, part), gathered), ("unpack", unary(reg.mask_unpack, part), spread)]
        for dtype in WIDTHS[:3]:
            lanes = [bits.reshape(8, -1, size_of(dtype)) for bits in (a, b)]
            mixed, picked = np.stack(lanes, axis=2).reshape(8, 2, 256), np.concatenate(lanes, axis=1)[:, at::2]
            cases.append(("interleave", shuffle(reg.mask_interleave, dtype, at), mixed[:, at]))
            cases.append(("deinterleave", shuffle(reg.mask_deinterleave, dtype, at), picked.reshape(8, 256)))
    check(cases, [a.astype(np.uint8), b.astype(np.uint8)], masks)


@pytest.mark.parametrize("dtype", ["u16", "f32"])
def test_mask_from_a_register(rng, dtype):
    lanes, size = random_lanes(rng, dtype), size_of(dtype)
    pieces = np.unpackbits(lanes.view(np.uint8), axis=1, bitorder="little").astype(bool).reshape(8, 8 * size, -1)

    def case(at):
        expected = pieces[:, at].repeat(size, axis=1)
        return at, lambda a, mask: result_of(reg.mask_gen_with_reg_tensor, reg.MaskReg, a, at), expected

    check([case(0), case(5), case(8 * size - 1)], [lanes], full_masks(8))


@pytest.mark.parametrize("dtype", ["f16", "f32"])
def test_move_mask_follows_the_mask_state(dtype):
    @ac.vector_function
    def copy_mask(out):
        reg.store_mask(out, reg.move_mask(dtype))

    def kernel(address, high, low):
        memory, tensor = ac.GlobalTensor(), ac.LocalTensor(ac.uint8, ac.TPosition.VECOUT, 0, 32)
        memory.set_global_buffer(address)
        ac.set_vector_mask(high, low)
        copy_mask(tensor)
        ac.pipe_barrier(ac.PipeID.PIPE_ALL)
        ac.data_copy(memory, tensor, 32)

    for high, low in ((0x8000_0000_0000_0011, 0xF123_4567_89AB_CDEF), (0, 5)):
        out, size = np.zeros(32, np.uint8), size_of(dtype)
        pm.launch(kernel, out, high, low)
        expected = [(high << 64 | low) >> bit // size & 1 for bit in range(256)]
        assert np.unpackbits(out, bitorder="little").tolist() == expected


def test_a_wide_mask_selects_the_even_narrow_lanes():
    out = np.zeros(128, np.float16)
    launch(
        lambda out: reg.store_align(out, result_of(reg.duplicate, "f16", 1), reg.create_mask("f32")), [out], outputs=[0]
    )
    assert out.tolist() == [1, 0] * 64
