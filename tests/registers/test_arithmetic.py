import math
import operator

import numpy as np
import pytest
from registers import oracle
from registers.harness import check, evaluate, every_pattern, full_masks, random_lanes, random_masks, result_of
from registers.oracle import FIVE_ROUNDINGS, INTEGERS, TYPES, active, bits_of, exact, zeroed

from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

MERGING = reg.MaskMergeMode.MERGING
RELATIONS = ("eq", "ne", "lt", "le", "gt", "ge")
BOTH_FORMS = {"add": operator.add, "mul": operator.mul, "max": oracle.maximum, "min": oracle.minimum}


def unary(name, **options):
    return lambda a, *others: result_of(getattr(reg, name), a.dtype, a, others[-1], **options)


def binary(name, **options):
    return lambda a, b, old, mask: result_of(getattr(reg, name), a.dtype, a, b, mask, old=old, **options)


def with_scalar(name, scalar):
    return lambda a, b, old, mask: result_of(getattr(reg, name), a.dtype, a, scalar, mask, old=old)


def merging_cases(fit, a, b, old, masks):
    for name in ("add", "max", "min"):
        results = bits_of(fit(BOTH_FORMS[name](exact(a), exact(b))))
        merged = np.where(active(masks, a.itemsize), results, bits_of(old)).view(a.dtype)
        yield f"merging {name}", binary(name, mode=MERGING), merged


@pytest.mark.parametrize(("dtype", "saturate"), [("f32", True), ("bf16", True), ("f16", False), ("f16", True)])
def test_float_arithmetic(rng, dtype, saturate):
    inputs, masks = [random_lanes(rng, dtype, 16) for _ in range(3)], random_masks(rng, 16)
    specials = oracle.special_values(dtype)
    inputs[0][2:].flat[: len(specials) ** 2] = np.repeat(specials, len(specials))
    inputs[1][2:].flat[: len(specials) ** 2] = np.tile(specials, len(specials))
    masks[2:8] = True
    a, b, c = map(exact, inputs)
    k = np.full_like(a, float(TYPES[dtype](-1.3)))

    def fit(numbers):
        return oracle.round_to(numbers, dtype, saturate=saturate and dtype == "f16")

    expected = [
        ("sub", binary("sub"), a - b),
        ("mul_add_dst", binary("mul_add_dst"), oracle.multiply_add(a, b, c)),
        ("mul_dst_add", binary("mul_dst_add"), oracle.multiply_add(c, a, b)),
    ]
    for name, formula in BOTH_FORMS.items():
        expected.append((name, binary(name), formula(a, b)))
        if (name, dtype) != ("mul", "bf16"):
            expected.append((f"{name}s", with_scalar(f"{name}s", -1.3), formula(a, k)))
    if dtype != "bf16":
        normal_a, normal_b = (exact(oracle.flushed(lanes)) for lanes in inputs[:2])
        expected += [
            ("axpy", with_scalar("axpy", -1.3), oracle.multiply_add(a, k, c)),
            ("abs_sub", binary("abs_sub"), np.abs(a - b)),
            ("prelu", binary("prelu"), np.where(a > 0, a, a * b)),
            ("leaky_relu", with_scalar("leaky_relu", -1.3), np.where(a > 0, a, a * k)),
            ("div", binary("div"), exact(oracle.flushed(fit(normal_a / normal_b)))),
            ("precise div", binary("div", precise=True), a / b),
        ]
    cases = [(name, call, zeroed(fit(numbers), masks)) for name, call, numbers in expected]
    check([*cases, *merging_cases(fit, *inputs, masks)], inputs, masks, {48: not saturate})


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32"])
def test_multiply_add_rounds_once(rng, dtype):
    """Products that lie halfway between two numbers, where an addend far below the last place decides."""
    digits, shape = {"f16": 11, "bf16": 8, "f32": 24}[dtype], (8, 256 // oracle.size_of(dtype))
    a = (rng.integers(2 ** (digits - 2), 2 ** (digits - 2) * 1.3, shape) * 2 + 1) * 2.0 ** (14 - digits)
    b = rng.choice([1.5, -1.5], shape)
    c = rng.choice([1, -1], shape) * 2.0 ** (-24 if dtype == "f16" else -80)
    once = oracle.round_to(oracle.multiply_add(a, b, c), dtype)
    twice = oracle.round_to(exact(oracle.round_to(a * b, dtype)) + c, dtype)
    assert (once != twice).mean() > 0.3
    inputs = [lanes.astype(TYPES[dtype]) for lanes in (a, b, c)]
    cases = [
        ("mul_add_dst", binary("mul_add_dst"), once),
        ("mul_dst_add", lambda a, b, c, mask: result_of(reg.mul_dst_add, dtype, b, c, mask, old=a), once),
    ]
    check(cases, inputs, full_masks(8))


@pytest.mark.parametrize(("dtype", "saturate"), [("f16", False), ("f16", True), ("bf16", False), ("f32", False)])
def test_unary_floats(rng, dtype, saturate):
    """16-bit types on all their 65,536 inputs."""
    if dtype == "f32":
        lanes, masks = random_lanes(rng, dtype, 512), random_masks(rng, 512)
        lanes[256:384] = rng.uniform(-110, 95, (128, 64))
        lanes[384:] = 1 + rng.normal(0, 0.01, (128, 64))
    else:
        lanes, masks = every_pattern(dtype), full_masks(512)
    a = exact(lanes)

    def fit(numbers):
        return zeroed(oracle.round_to(numbers, dtype, saturate=saturate), masks)

    cases = [
        (
            mode,
            unary("truncate", round_mode=ac.RoundMode(mode)),
            zeroed(oracle.whole(a, mode).astype(lanes.dtype), masks),
        )
        for mode in FIVE_ROUNDINGS
    ]
    if dtype != "bf16":
        cases += [
            ("neg", unary("neg"), zeroed(-lanes, masks)),
            ("abs", unary("abs"), zeroed(np.abs(lanes), masks)),
            ("relu", unary("relu"), fit(oracle.maximum(a, np.zeros_like(a)))),
        ]
        normal = exact(oracle.flushed(lanes))
        for name in ("exp", "log", "sqrt"):
            formula, ulps = getattr(np, name), int(name != "sqrt")
            cases.append((name, unary(name), oracle.flushed(fit(formula(normal))), ulps))
            cases.append((f"precise {name}", unary(name, precise=True), fit(formula(a)), ulps))
        for base in (2, 10):
            scaled = np.log(a if dtype == "f16" else normal).astype(np.float32) * np.float32(1 / math.log(base))
            cases.append((f"log{base}", unary(f"log{base}"), fit(exact(scaled)), 1))
    check(cases, [lanes], masks, {48: not saturate})


def test_exp_and_log_are_nearly_always_correctly_rounded(rng):
    lanes = rng.uniform(0, 80, (512, 64)).astype(np.float32)
    results = evaluate([unary("exp"), unary("log")], [lanes], full_masks(512))
    for result, formula in zip(results, (np.exp, np.log), strict=True):
        assert (result.view(np.float32) != formula(exact(lanes)).astype(np.float32)).mean() < 1e-3


def test_float_saturation_needs_the_global_control_bit():
    lanes = np.full((1, 128), 60000, np.float16)
    check([("add", binary("add"), lanes + lanes)], [lanes] * 3, full_masks(1), {48: 0, 60: 0})


def integer_formulas(dtype, a, b, c):
    """Name, call, exact result, and whether it can saturate."""
    bits, signed = 8 * oracle.size_of(dtype), dtype[0] == "i"
    k = np.full_like(a, 77)
    yield "sub", binary("sub"), a - b, True
    for name, formula in BOTH_FORMS.items():
        if name != "mul" or bits > 8:
            yield name, binary(name), formula(a, b), True
            yield f"{name}s", with_scalar(f"{name}s", 77), formula(a, k), True
    for name, formula in {"and_": operator.and_, "or_": operator.or_, "xor": operator.xor}.items():
        yield name, binary(name), formula(a, b), False
    yield "not", unary("not_"), ~a, False
    for name, formula in {"shift_left": operator.lshift, "shift_right": operator.rshift}.items():
        yield name, binary(name), formula(a, np.minimum(b % 2**bits, 99)), False
        for count in (0, 3, bits, 256):
            yield f"{name}s {count}", with_scalar(f"{name}s", count), formula(a, count), False
    if signed:
        yield "neg", unary("neg"), -a, False
        yield "abs", unary("abs"), abs(a), False
    if signed and bits >= 32:
        yield "relu", unary("relu"), np.maximum(a, 0), False
    if bits > 8:
        yield "mul_add_dst", binary("mul_add_dst"), a * b + c, True
        yield "div", binary("div"), oracle.quotient(a, b), False
    if bits == 64:
        yield "axpy", with_scalar("axpy", 77), a * k + c, False
    if dtype == "i64":
        yield "abs_sub", binary("abs_sub"), abs(exact(oracle.fit_integers(a - b, dtype))), False


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_arithmetic(rng, dtype, saturate):
    inputs, masks = [random_lanes(rng, dtype) for _ in range(3)], random_masks(rng)
    clamps = saturate and oracle.size_of(dtype) < 8
    cases = [
        (name, call, zeroed(oracle.fit_integers(numbers, dtype, clamps), masks))
        for name, call, numbers, can_saturate in integer_formulas(dtype, *map(exact, inputs))
        if can_saturate or not saturate
    ]
    cases += merging_cases(lambda numbers: oracle.fit_integers(numbers, dtype, clamps), *inputs, masks)
    check(cases, inputs, masks, {53: saturate})


@pytest.mark.parametrize("dtype", ["i32", "u32"])
def test_long_products_and_carries(rng, dtype):
    inputs, masks = [random_lanes(rng, dtype) for _ in range(3)], random_masks(rng)
    a, b = (exact(bits_of(lanes)) for lanes in inputs[:2])
    product, carry_in = exact(inputs[0]) * exact(inputs[1]), (inputs[2] > 7).astype(int)

    def words(which):
        def call(a, b, c, mask):
            results = reg.RegTensor(dtype), reg.RegTensor(dtype)
            reg.mull(*results, a, b, mask)
            return results[which]

        return call

    def carrying(name, which):
        def call(a, b, c, mask):
            results = reg.RegTensor(dtype), reg.MaskReg()
            carry = result_of(reg.compares, reg.MaskReg, c, 7, reg.create_mask(dtype), ac.CMPMODE.GT)
            getattr(reg, name)(*results[::-1], a, b, *[carry] * name.endswith("_c"), mask)
            return results[which]

        return call

    cases = [("mull", words(at), zeroed(oracle.fit_integers(product >> 32 * at, dtype), masks)) for at in (0, 1)]
    sums = {
        "add_carry_out": a + b,
        "add_c": a + b + carry_in,
        "sub_carry_out": 2**32 + a - b,
        "sub_c": 2**32 + a - b - (1 - carry_in),
    }
    for name, total in sums.items():
        carries = np.zeros_like(masks)
        carries[:, ::4] = (total >= 2**32) & active(masks, 4)
        cases.append((name, carrying(name, 0), zeroed(oracle.fit_integers(total, dtype), masks)))
        cases.append((f"carry of {name}", carrying(name, 1), carries))
    check(cases, inputs, masks)


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", *INTEGERS])
def test_compare(rng, dtype):
    inputs, masks = [random_lanes(rng, dtype) for _ in range(2)], random_masks(rng)
    a, b = map(exact, inputs)

    def case(relation, scalar):
        def call(a, b, mask):
            compare, other = (reg.compare, b) if scalar is None else (reg.compares, scalar)
            return result_of(compare, reg.MaskReg, a, other, mask, ac.CMPMODE(relation))

        size, expected = oracle.size_of(dtype), np.zeros_like(masks)
        expected[:, ::size] = getattr(operator, relation)(a, b if scalar is None else scalar) & active(masks, size)
        return f"{relation} {scalar}", call, expected

    check([case(relation, scalar) for relation in RELATIONS for scalar in (None, 1)], inputs, masks)


@pytest.mark.parametrize("dtype", ["i8", "i16", "i32", "i64", "f16", "f32"])
def test_arange(dtype):
    start, steps = 2000.5 if dtype[0] == "f" else oracle.limits(dtype)[1] - 9, np.arange(256 // oracle.size_of(dtype))
    if dtype[0] == "f":
        expected = oracle.round_to(float(TYPES[dtype](start)) + steps, dtype)
    else:
        expected = oracle.fit_integers(start + steps.astype(object), dtype)
    falling = reg.IndexOrder.DECREASE_ORDER
    cases = [
        ("rising", lambda mask: result_of(reg.arange, dtype, start), expected[None]),
        ("falling", lambda mask: result_of(reg.arange, dtype, start, falling), expected[None, ::-1]),
    ]
    check(cases, [], full_masks(1))
