import numpy as np
import pytest
from registers import oracle
from registers.harness import check, every_pattern, full_masks, random_lanes, random_masks, refusal, result_of
from registers.oracle import FIVE_ROUNDINGS, FLOATS, TYPES, active, bits_of, exact, size_of

from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

EXACT = ("unknown",)
TARGETS = {
    "f32": {
        "f16": (*FIVE_ROUNDINGS, "odd"),
        **dict.fromkeys(["bf16", "i16", "i32", "i64"], FIVE_ROUNDINGS),
        **dict.fromkeys(["e4m3", "e5m2"], ("rint",)),
    },
    "f16": {"f32": EXACT, **dict.fromkeys(["bf16", "i8", "u8", "i16", "i32"], FIVE_ROUNDINGS)},
    "bf16": {"f32": EXACT, "f16": FIVE_ROUNDINGS, "i32": FIVE_ROUNDINGS},
    "e4m3": {"f32": EXACT},
    "e5m2": {"f32": EXACT},
    "i8": dict.fromkeys(["f16", "i16", "i32"], EXACT),
    "u8": dict.fromkeys(["f16", "u16", "u32"], EXACT),
    "i16": {"f16": FIVE_ROUNDINGS, **dict.fromkeys(["f32", "u8", "i32", "u32"], EXACT)},
    "u16": dict.fromkeys(["u8", "u32"], EXACT),
    "i32": {"f32": FIVE_ROUNDINGS, **dict.fromkeys(["u8", "i16", "u16", "i64"], EXACT)},
    "u32": dict.fromkeys(["u8", "i16", "u16"], EXACT),
    "i64": {"f32": FIVE_ROUNDINGS, "i32": EXACT},
}
PAIRS = [(source, result) for source in TARGETS for result in TARGETS[source]]


def converted(lanes, source, result, rounding, saturate, keep_nan=False):
    numbers, rounding = exact(lanes), rounding.replace("unknown", "rint")
    if result in FLOATS:
        if source not in FLOATS:
            numbers = np.frompyfunc(oracle.sticky if size_of(source) == 8 else float, 1, 1)(numbers).astype(float)
        can_saturate = source in ("f32", "bf16") and result != "f32"
        return oracle.round_to(numbers, result, rounding, saturate and can_saturate, keep_nan)
    if source in FLOATS:
        return oracle.float_to_integers(numbers, result, rounding, saturate or (source, result) == ("f16", "i16"))
    return oracle.fit_integers(numbers, result, saturate or size_of(source) < size_of(result))


def laid_out(results, source_size, layout, masks):
    """`results` has an element for every source lane."""
    size = results.itemsize
    bits = np.where(active(masks, source_size), bits_of(results), 0)
    if size >= source_size:
        return np.ascontiguousarray(bits[:, layout :: size // source_size]).view(results.dtype)
    spread = np.zeros((len(bits), 256 // size), bits.dtype)
    spread[:, layout :: source_size // size] = bits
    return spread.view(results.dtype)


def caster(result, layout=0, rounding="unknown", saturate=False, source=None):
    sat_mode = reg.SatMode.SAT if saturate else reg.SatMode.NO_SAT
    trait = reg.CastTrait(reg.RegLayout(layout), sat_mode, round_mode=ac.RoundMode(rounding))
    return lambda a, mask: result_of(reg.cast, result, a.view(source or a.dtype), mask, trait)


def hard_cases(rng, source, result):
    """Ties of the result's format and their neighbours, from its subnormals to beyond its range."""
    lanes = random_lanes(rng, source, 32)
    shape = lanes[16:].shape
    if source == "f32":
        low, high = {"f16": (-27, 17), "bf16": (-136, 127), "e4m3": (-11, 10), "e5m2": (-19, 17)}.get(result, (-2, 66))
        dropped = rng.choice([0, 12, 15, 19, 20], shape).astype(np.uint32)
        numbers = (rng.uniform(-2, 2, shape) * 2.0 ** rng.integers(low, high, shape)).astype(np.float32)
        lanes[16:] = ((bits_of(numbers) >> dropped << dropped) + rng.integers(-1, 2, shape)).astype("u4").view("f4")
        edges = [
            65504,
            65519.996,
            65520,
            448,
            464,
            464.001,
            57344,
            61440,
            32767.5,
            2**31 - 128,
            2**31,
            2**63,
            0.49999997,
        ]
        lanes[0, : 2 * len(edges)] = [sign * edge for edge in edges for sign in (1, -1)]
    elif size_of(source) >= 4:
        ties = rng.integers(-(2**25), 2**25, shape) << rng.integers(0, 8 * size_of(source) - 26, shape)
        lanes[16:] = ties + rng.integers(-1, 2, shape)
    return lanes


@pytest.mark.parametrize(("source", "result"), PAIRS)
def test_every_rounding_layout_and_saturation(rng, source, result):
    lanes, masks = hard_cases(rng, source, result), random_masks(rng, 32)
    ratio = max(size_of(source), size_of(result)) // min(size_of(source), size_of(result))
    cases = []
    for rounding in TARGETS[source][result]:
        for saturate in (False, True):
            results = converted(lanes, source, result, rounding, saturate)
            for layout in range(ratio):
                expected = laid_out(results, size_of(source), layout, masks)
                cases.append((f"{rounding} {saturate} {layout}", caster(result, layout, rounding, saturate), expected))
    check(cases, [lanes], masks, {60: 0})


@pytest.mark.parametrize("source", [source for source in TARGETS if size_of(source) <= 2])
def test_every_input_of_narrow_types(source):
    lanes = every_pattern(source)
    masks, cases = full_masks(len(lanes)), []
    for result, roundings in TARGETS[source].items():
        for at, rounding in enumerate(roundings):
            results = converted(lanes, source, result, rounding, at % 2)
            for layout in range(max(size_of(result) // size_of(source), 1)):
                expected = laid_out(results, size_of(source), layout, masks)
                cases.append((f"{result} {rounding}", caster(result, layout, rounding, at % 2), expected))
    check(cases, [lanes], masks, {60: 0})


@pytest.mark.parametrize("result", ["f16", "bf16", "e4m3", "e5m2"])
def test_oracle_rounds_as_numpy_and_ml_dtypes_do(rng, result):
    lanes = hard_cases(rng, "f32", result)
    oracle.assert_same(oracle.round_to(exact(lanes), result), lanes.astype(TYPES[result]))


@pytest.mark.parametrize("setting", range(16))
def test_control_bits_choose_saturation(rng, setting):
    control = {bit: setting >> at & 1 for at, bit in enumerate((48, 50, 59, 60))}
    lanes, masks, cases = random_lanes(rng, "f32", 2), full_masks(2), []
    for result in ("f16", "e4m3", "i16"):
        for asked in (False, True):
            saturate = not control[48 if result in FLOATS else 59] if control[60] else asked
            results = converted(lanes, "f32", result, "rint", saturate, control[50] and result == "e4m3")
            cases.append((f"{result} {asked}", caster(result, 0, "none", asked), laid_out(results, 4, 0, masks)))
    check(cases, [lanes], masks, control)


def test_from_four_bit_integers(rng):
    lanes, masks = random_lanes(rng, "u8"), random_masks(rng)
    nibbles = (np.stack([lanes & 15, lanes >> 4], axis=-1).astype(int) + 8) % 16 - 8
    nibbles = np.where(masks[..., None], nibbles, 0)
    cases = [
        (result, caster(result, at, source="i4x2"), nibbles[:, at::4].reshape(8, 128).astype(TYPES[result]))
        for result in ("f16", "bf16", "i16")
        for at in range(4)
    ]
    check(cases, [lanes], masks)


@pytest.mark.parametrize("source", ["f16", "i16"])
def test_to_four_bit_integers(rng, source):
    lanes, masks, cases = random_lanes(rng, source), random_masks(rng), []
    for at, rounding in enumerate(2 * FIVE_ROUNDINGS):
        saturate, layout = at >= 5, at % 4
        if source == "f16":
            nibbles = oracle.float_to_integers(exact(lanes), "i4", rounding, saturate)
        else:
            nibbles = oracle.fit_integers(exact(lanes), "i4", saturate)
        pairs = bits_of(nibbles[:, ::2]) & 15 | bits_of(nibbles[:, 1::2]) << 4
        cases.append((rounding, caster("i4x2", layout, rounding, saturate), laid_out(pairs, 4, layout, masks)))
    check(cases, [lanes], masks, {60: 0})


def test_exponent_only_format(rng):
    codes, numbers, masks = random_lanes(rng, "u8"), random_lanes(rng, "bf16"), random_masks(rng)
    powers = np.select([codes == 0, codes == 255], [0, np.nan], 2.0 ** (codes.astype(int) - 127)).astype(numbers.dtype)
    check([("widen", caster("bf16", 1, source="e8m0"), laid_out(powers, 1, 1, masks))], [codes], masks)
    exponents = (bits_of(numbers) >> 7 & 255).astype(np.uint8)
    check([("narrow", caster("e8m0", 1), laid_out(exponents, 2, 1, masks))], [numbers], masks)


def test_merging_keeps_inactive_lanes(rng):
    lanes, old, masks = random_lanes(rng, "f32"), random_lanes(rng, "i32"), random_masks(rng)
    trait = reg.CastTrait(mrg_mode=reg.MaskMergeMode.MERGING, round_mode=ac.RoundMode.CAST_ROUND)
    expected = np.where(active(masks, 4), converted(lanes, "f32", "i32", "round", True), old)

    def call(a, old, mask):
        return result_of(reg.cast, "i32", a, mask, trait, old=old)

    check([("merging", call, expected)], [lanes, old], masks)


@pytest.mark.parametrize(("source", "layout"), [("f32", 0), ("f32", 1), ("f16", 0), ("f16", 1)])
def test_exp_sub(rng, source, layout):
    a, b, masks = random_lanes(rng, source, 32), random_lanes(rng, source, 32), random_masks(rng, 32)
    results = oracle.flushed(oracle.round_to(np.exp(exact(a.astype(np.float32) - b.astype(np.float32))), "f32"))
    expected = laid_out(results, size_of(source), layout * (source == "f16"), masks)

    def call(a, b, mask):
        return result_of(reg.exp_sub, "f32", a, b, mask, reg.RegLayout(layout))

    check([("exp_sub", call, expected, 1)], [a, b], masks)


@pytest.mark.parametrize(("layout", "saturate"), [(0, False), (1, True)])
def test_muls_cast(rng, layout, saturate):
    lanes, masks = hard_cases(rng, "f32", "f16"), random_masks(rng, 32)
    results = oracle.round_to(exact(lanes * np.float32(1.5)), "f16", "round", saturate)

    def call(a, mask):
        return result_of(reg.muls_cast, "f16", a, 1.5, mask, reg.RegLayout(layout))

    check([("muls_cast", call, laid_out(results, 4, layout, masks))], [lanes], masks, {48: not saturate})


@pytest.mark.parametrize("source", TYPES)
def test_other_pairs_are_refused(source):
    for result in TYPES.keys() - TARGETS.get(source, {}).keys():
        call = caster(result)
        finding = refusal(lambda _, call=call: call(reg.RegTensor(source), reg.create_mask(source)))
        assert finding.kind == "unsupported"
        assert f"from {source} to {result}" in finding.message
