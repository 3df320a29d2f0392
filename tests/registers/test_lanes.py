"""Moving, choosing, counting and reducing lanes."""

import numpy as np
import pytest
from registers import oracle
from registers.harness import check, full_masks, random_lanes, random_masks, result_of
from registers.oracle import TYPES, active, bits_of, exact, padded, size_of, zeroed

from perfmodel.ascendc import reg

MERGING = reg.MaskMergeMode.MERGING


def one_of_two(call, which):
    def run(a, b, mask):
        results = reg.RegTensor(a.dtype), reg.RegTensor(a.dtype)
        call(*results, a, b)
        return results[which]

    return run


@pytest.mark.parametrize("dtype", TYPES)
def test_moves(rng, dtype):
    inputs, masks = [random_lanes(rng, dtype) for _ in range(2)], random_masks(rng)
    a, b = map(bits_of, inputs)
    on, three = active(masks, a.itemsize), bits_of(np.full(a.shape, 3, TYPES[dtype]))
    mixed, joined = np.stack([a, b], axis=-1).reshape(8, 2, -1), np.concatenate([a, b], axis=1)

    def duplicate(scalar, *mode):
        return lambda a, b, mask: result_of(reg.duplicate, dtype, scalar or a, mask, *mode, old=b)

    cases = [
        ("move", lambda a, b, mask: result_of(reg.move, dtype, a), a),
        ("merging move", lambda a, b, mask: result_of(reg.move, dtype, a, mask, old=b), np.where(on, a, b)),
        ("select", lambda a, b, mask: result_of(reg.select, dtype, a, b, mask), np.where(on, a, b)),
        ("fill", lambda a, b, mask: result_of(reg.duplicate, dtype, 3), three),
        ("duplicate", duplicate(3), np.where(on, three, 0)),
        ("merging duplicate", duplicate(3, MERGING), np.where(on, three, b)),
        ("duplicate lane", duplicate(None), np.where(on, a[:, :1], 0)),
        ("merging duplicate lane", duplicate(None, MERGING), np.where(on, a[:, :1], b)),
        *(("interleave", one_of_two(reg.interleave, at), mixed[:, at]) for at in (0, 1)),
        *(("deinterleave", one_of_two(reg.deinterleave, at), joined[:, at::2]) for at in (0, 1)),
    ]
    check(cases, inputs, masks)


@pytest.mark.parametrize("dtype", ["u8", "i8", "u16", "i16", "f16", "u32", "i32", "f32"])
def test_squeeze_and_gather(rng, dtype):
    lanes, index, masks = random_lanes(rng, dtype), random_lanes(rng, f"u{8 * size_of(dtype)}"), random_masks(rng)
    a, on = bits_of(lanes), active(masks, lanes.itemsize)
    squeezed = np.concatenate([padded(row[None, kept], len(row)) for row, kept in zip(a, on, strict=True)])
    gathered = np.take_along_axis(a, index.astype(int) % a.shape[1], 1)
    cases = [
        ("squeeze", lambda a, index, mask: result_of(reg.squeeze, dtype, a, mask), squeezed),
        ("gather", lambda a, index, mask: result_of(reg.gather, dtype, a, index), gathered),
    ]
    if dtype[0] != "f":
        before = (np.cumsum(on, axis=1) - on).astype(a.dtype)
        cases.append(("unsqueeze", lambda a, index, mask: result_of(reg.unsqueeze, dtype, mask), before))
    check(cases, [lanes, index], masks)


@pytest.mark.parametrize(("narrow", "wide"), [(f"{s}{bits}", f"{s}{2 * bits}") for s in "iu" for bits in (8, 16, 32)])
def test_pack_and_unpack(rng, narrow, wide):
    a, b = random_lanes(rng, narrow), random_lanes(rng, wide)
    halves, unsigned, cases = bits_of(b.astype(a.dtype)), f"u{narrow[1:]}", []
    for at, part in enumerate(reg.HighLowPart):
        cases += [
            (
                "pack",
                lambda a, b, mask, part=part: result_of(reg.pack, unsigned, b, part),
                np.roll(padded(halves, a.shape[1]), at * b.shape[1], axis=1),
            ),
            (
                "unpack",
                lambda a, b, mask, part=part: result_of(reg.unpack, wide, a, part),
                np.split(a, 2, axis=1)[at].astype(b.dtype),
            ),
        ]
    check(cases, [a, b], full_masks(8))


def test_histograms(rng):
    lanes, old, masks = random_lanes(rng, "u8"), random_lanes(rng, "u16"), random_masks(rng)
    counts = np.array([np.bincount(row[on], minlength=256) for row, on in zip(lanes, masks, strict=True)])

    def case(bins, kind):
        totals = counts if kind is reg.HistogramsType.FREQUENCY else np.cumsum(counts, axis=1)
        expected = (old + np.split(totals, 2, axis=1)[bins.value]).astype(np.uint16)
        return kind, lambda a, old, mask: result_of(reg.histograms, "u16", a, mask, bins, kind, old=old), expected

    check([case(bins, kind) for bins in reg.HistogramsBinType for kind in reg.HistogramsType], [lanes, old], masks)


def reducer(call, dtype, *kind):
    return lambda a, mask: result_of(call, dtype, a, mask, *kind)


def extremes(lanes, masks, dtype, largest, results):
    lowest, highest = (-np.inf, np.inf) if dtype[0] == "f" else oracle.limits(dtype)
    numbers = exact(lanes)
    numbers[~active(masks, 256 // lanes.shape[1])] = lowest if largest else highest
    return oracle.tree(numbers, oracle.maximum if largest else oracle.minimum, results).astype(lanes.dtype)


def extreme_with_index(lanes, masks, dtype, largest):
    best = extremes(lanes, masks, dtype, largest, 1)
    matches = ((bits_of(lanes) == bits_of(best)) | (lanes != lanes)) & active(masks, 256 // lanes.shape[1])
    index = matches.argmax(axis=1)[:, None].astype(bits_of(lanes).dtype).view(lanes.dtype)
    return padded(np.concatenate([best, index], axis=1), lanes.shape[1])


@pytest.mark.parametrize(
    ("dtype", "saturate"),
    [("f16", True), *((dtype, False) for dtype in ["f16", "f32", "i16", "u16", "i32", "u32", "i64", "u64"])],
)
def test_reductions(rng, dtype, saturate):
    lanes, masks = random_lanes(rng, dtype, 32), random_masks(rng, 32)
    count, total = lanes.shape[1], {"i16": "i32", "u16": "u32"}.get(dtype, dtype)
    if dtype[0] == "f":
        lanes[8:] = rng.normal(0, 100, (24, count))
        lanes[8:12] = rng.choice([0.0, -0.0], (4, count))

    def add(a, b):
        if dtype[0] == "f":
            return exact(oracle.round_to(a + b, dtype, saturate=saturate))
        return exact(oracle.fit_integers(a + b, total))

    def sums(results):
        return padded(
            oracle.tree(exact(zeroed(lanes, masks)), add, results).astype(TYPES[total]), 256 // size_of(total)
        )

    cases = [("sum", reducer(reg.reduce, total), sums(1))]
    if size_of(dtype) < 8:
        cases.append(("block sum", reducer(reg.reduce_data_block, total), sums(8)))
    if dtype[0] == "f":
        cases.append(("pair sum", reducer(reg.pair_reduce_elem, dtype), sums(count // 2)))
        assert (sums(1)[12:, 0] != np.cumsum(zeroed(lanes, masks), axis=1)[12:, -1]).any(), "the order must matter"
    for kind, largest in ((reg.ReduceType.MAX, True), (reg.ReduceType.MIN, False)):
        cases.append((kind, reducer(reg.reduce, dtype, kind), extreme_with_index(lanes, masks, dtype, largest)))
        if size_of(dtype) < 8:
            by_block = padded(extremes(lanes, masks, dtype, largest, 8), count)
            cases.append((f"block {kind}", reducer(reg.reduce_data_block, dtype, kind), by_block))
    check(cases, [lanes], masks, {48: not saturate})
