"""Scalars that come first or lie in a tensor, and the precision algorithms of both levels."""

import operator

import numpy as np
import pytest
from tensor_calls.harness import assert_same, numpy_type, on_ub, refused
from tensor_calls.layouts import seeded, signatures

from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

COUNT, AT = 150, 3
OPERATIONS = {
    "adds": np.add,
    "subs": np.subtract,
    "muls": np.multiply,
    "divs": lambda a, b: a // b if a.dtype.kind in "iu" else a / b,
    "maxs": np.maximum,
    "mins": np.minimum,
    "ands": np.bitwise_and,
    "ors": np.bitwise_or,
}


def small_numbers(dtype):
    return seeded(dtype).integers(1, 12, (2, 256)).astype(numpy_type(dtype))


def operands(form, src, scalars, value):
    """The two sources and the keywords of a call in one of the further forms."""
    if form == "number first":
        return (value, src), {}
    return ((scalars[AT], src), {"scalar_tensor_index": 0}) if form == "tensor first" else ((src, scalars[AT]), {})


def ordered(form, src, value):
    return (value, src) if form.endswith("first") else (src, value)


FORMS = pytest.mark.parametrize("form", ["number first", "tensor first", "tensor second"])


@FORMS
@pytest.mark.parametrize(
    ("name", "dtype", "level"),
    [
        (name, dtype, level)
        for name in OPERATIONS
        for level, dtypes in (("level2", ("f32", "i64", "u8", "bf16")), ("level0", ("f16", "u16")))
        for dtype, _ in signatures(name, level)
        if dtype in dtypes
    ],
)
def test_arithmetic(name, dtype, level, form):
    src, scalars = small_numbers(dtype)
    layout, count = ((COUNT,), COUNT) if level == "level2" else ((128, 2, ac.UnaryRepeatParams()), 256)

    def body(dst, src, tensor):
        sources, options = operands(form, src, tensor, scalars[AT])
        getattr(ac, name)(dst, *sources, *layout, **options)

    on_ub(body, dst := np.zeros_like(src), src, scalars)
    assert_same(dst[:count], OPERATIONS[name](*ordered(form, src[:count], scalars[AT])))
    assert not dst[count:].any()


@FORMS
@pytest.mark.parametrize("dtype", ["f16", "i64"])
@pytest.mark.parametrize("mode", [ac.CMPMODE.LT, ac.CMPMODE.GE, ac.CMPMODE.NE])
def test_comparing_and_selecting(dtype, form, mode):
    src, scalars = small_numbers(dtype)

    def body(dst, bits, src, tensor):
        sources, options = operands(form, src, tensor, scalars[AT])
        ac.compares(bits, *sources, mode, 256, **options)
        options.setdefault("scalar_tensor_index", 1)
        ac.select(dst, bits, *sources, ac.SelMode.VSEL_TENSOR_SCALAR_MODE, 256, **options)

    on_ub(body, dst := np.zeros_like(src), np.zeros(32, np.uint8), src, scalars)
    pair = ordered(form, src, scalars[AT])
    assert_same(dst, np.where(getattr(operator, mode.value)(*pair), *pair))


def test_a_scalar_that_the_call_itself_overwrites_is_a_race():
    refused("race", "muls", lambda t: ac.muls(t, t, t[1], 256), np.ones(256, np.float32))
    on_ub(lambda t: ac.muls(t, t, t[255], 248), values := np.full(256, 3, np.float32))
    assert values.tolist() == [9] * 248 + [3] * 8


def test_duplicating_an_element_and_shifting_by_a_tensor():
    def body(dst, src, counts):
        ac.duplicate(dst, src, COUNT)
        ac.shift_left(dst, dst, counts, COUNT)

    counts = np.arange(COUNT, dtype=np.int32) % 20
    on_ub(body, dst := np.zeros(COUNT, np.uint32), np.arange(5, 13, dtype=np.uint32), counts)
    assert (dst == 5 << counts).all()


TINY = np.float32(2.0**-140)


@pytest.mark.parametrize(
    ("name", "algorithms", "source", "kept", "flushed"),
    [
        ("div", ac.DivAlgo, TINY, TINY, 0),
        ("sqrt", ac.SqrtAlgo, TINY, 2.0**-70, 0),
        ("rsqrt", ac.RsqrtAlgo, TINY, 2.0**70, np.inf),
        ("reciprocal", ac.ReciprocalAlgo, 2.0**127, 2.0**-127, 0),
        ("exp", ac.ExpAlgo, -100, np.exp(-100), 0),
        ("ln", ac.LnAlgo, TINY, -140 * np.log(2), -np.inf),
    ],
)
def test_which_algorithms_keep_subnormals(name, algorithms, source, kept, flushed):
    for algo in algorithms:

        def body(dst, src, ones, algo=algo):
            getattr(ac, name)(dst, src, *[ones] * (name == "div"), 8, algo=algo)

        on_ub(body, dst := np.ones(8, np.float32), np.full(8, source, np.float32), np.ones(8, np.float32))
        keeps = algo.name.endswith("FTZ_FALSE") or algo.name == "FAST_INVERSE"
        assert dst[0] == np.float32(kept if keeps else flushed), algo


def in_registers(compute, values):
    """Applies `compute(register, mask)` to one register of `values`, in place."""

    @ac.vector_function
    def body(tensor):
        data, every = reg.RegTensor(tensor.dtype), reg.create_mask(tensor.dtype)
        reg.load_align(data, tensor)
        compute(data, every)
        reg.store_align(tensor, data, every)

    on_ub(body, values)
    return values


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("div", {"precision_mode": True}, np.nan),
        ("div", {"precision_mode": True, "algo": ac.DivAlgo.PRECISION_1ULP_FTZ_FALSE}, np.nan),
        ("div", {"precision_mode": True, "algo": ac.DivAlgo.PRECISION_0ULP_FTZ_FALSE}, 1),
        ("div", {"algo": ac.DivAlgo.PRECISION_1ULP_FTZ_FALSE}, 1),
        ("sqrt", {"precision_mode": True}, 2.0**-70),
        ("sqrt", {"algo": ac.SqrtAlgo.FAST_INVERSE}, 0),
        ("log2", {"algo": ac.Log2Algo.PRECISION_1ULP_FTZ_FALSE}, -140),
        ("log2", {"algo": ac.Log2Algo.INTRINSIC}, -np.inf),
    ],
)
def test_algorithms_at_register_level(name, options, expected):
    def compute(data, every):
        getattr(reg, name)(data, *[data] * (1 + (name == "div")), every, **options)

    np.testing.assert_allclose(in_registers(compute, np.full(64, TINY)), expected, rtol=2e-7)


def test_the_exact_algorithms_take_only_f32():
    algo = ac.DivAlgo.PRECISION_0ULP_FTZ_TRUE
    refused("unsupported", "takes f32", lambda t: ac.div(t, t, t, 8, algo=algo), np.ones(16, np.float16))


def test_truncating_without_a_mode_rounds_to_even():
    values = np.arange(64, dtype=np.float32) / 2
    rounded = in_registers(lambda data, every: reg.truncate(data, data, every, ac.RoundMode.CAST_NONE), values.copy())
    assert (rounded == np.rint(values)).all()


def test_duplicating_the_highest_lane():
    def compute(data, every):
        reg.duplicate(data, data, every, pos=reg.HighLowPart.HIGHEST)

    assert (in_registers(compute, np.arange(64, dtype=np.int32)) == 63).all()


def test_a_cast_to_e8m0_overwrites_its_source_with_the_exponents():
    def compute(data, every):
        reg.cast(reg.RegTensor(ac.float8_e8m0), data, every, reg.CastTrait(reg.RegLayout.ZERO))

    assert (in_registers(compute, np.full(128, -4, numpy_type("bf16"))).view(np.uint16) == 127 + 2).all()
