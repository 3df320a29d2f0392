import ml_dtypes
import numpy as np
import pytest
from tensor_calls import oracle
from tensor_calls.harness import assert_same, is_float, numpy_type, on_ub, random_values, refused
from tensor_calls.layouts import Layout, cases, seeded, signatures

from perfmodel import ascendc as ac

FIVE = ("rint", "round", "floor", "ceil", "trunc")
NONE, RINT = ac.RoundMode.CAST_NONE, ac.RoundMode.CAST_RINT


def modes_of(source, result):
    if result in ("e4m3", "e5m2"):
        return ("rint",)
    if (source, result) == ("f32", "f16"):
        return (*FIVE, "odd")
    rounds = source in ("f32", "f16", "bf16") and (result != "f32" or source == "f32")
    return FIVE if rounds or (source, result) in [("i16", "f16"), ("i32", "f32"), ("i64", "f32")] else ("none",)


def kinds(run):
    return [finding.kind for finding in run.findings]


CASES = [
    (source, result, form, mode)
    for _, source, result, form in cases(["cast"])
    if "i4x2" not in (source, result) and (source, result) != ("i32", "f16")
    for mode in modes_of(source, result)[: None if form == "count" else 1]
]


@pytest.mark.parametrize(("source", "result", "form", "mode"), CASES)
def test_each_cast_form_and_rounding(source, result, form, mode):
    rng, source, result = seeded(source, result, form, mode), numpy_type(source), numpy_type(result)
    layout = Layout.random(rng, form, 256 // max(source.itemsize, result.itemsize), 2)
    dst = random_values(rng, result, layout.length(0, result.itemsize))
    src = random_values(rng, source, layout.length(1, source.itemsize))
    if is_float(source):
        src[::5] = (rng.integers(-40, 40, src[::5].size) / 2).astype(source)
        src[1::7] = (src[1::7].astype(np.float32) * 4096).astype(source)
    elif source.itemsize == 8:
        src >>= 12
    expected = dst.copy()
    values = src[layout.positions(1, source.itemsize)]
    expected[layout.positions(0, result.itemsize)] = oracle.cast(values, result, mode.replace("none", "rint"))
    run = on_ub(lambda dst, src: layout.call(ac.cast, dst, src, ac.RoundMode(mode)), dst, src)
    assert_same(dst, expected)
    assert "round_mode" not in kinds(run)


@pytest.mark.parametrize(
    ("source", "result"),
    [pair for pair in signatures("cast", "level2") if pair[0] in ("f16", "bf16") and pair[1] != "i4x2"],
)
def test_casts_of_every_16_bit_float(source, result):
    mode = modes_of(source, result)[0]
    for src in np.arange(1 << 16, dtype=np.uint16).view(numpy_type(source)).reshape(2, -1):
        dst = np.zeros(src.size, numpy_type(result))
        on_ub(lambda dst, src: ac.cast(dst, src, ac.RoundMode(mode), 1 << 15), dst, src)
        assert_same(dst, oracle.cast(src, dst.dtype, mode.replace("none", "rint")))


def unpacked(pairs):
    return (np.stack([pairs << 4, pairs], 1).view(np.int8) >> 4).ravel()


@pytest.mark.parametrize("level0", [False, True])
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.int16])
def test_casts_from_4_bit_integers(dtype, level0):
    pairs, dst = np.arange(256, dtype=np.uint8), np.ones(512, dtype)
    amount = (128, 3, ac.UnaryRepeatParams(1, 1, 8, 2)) if level0 else (384,)
    on_ub(lambda dst, src: ac.cast(dst, src.reinterpret_cast(ac.int4x2), NONE, *amount), dst, pairs)
    assert dst.tolist() == unpacked(pairs)[:384].tolist() + [1] * 128


@pytest.mark.parametrize("level0", [False, True])
@pytest.mark.parametrize(("dtype", "mode"), [(np.float16, RINT), (np.int16, NONE)])
def test_casts_to_4_bit_integers(dtype, mode, level0):
    src, pairs = seeded().uniform(-10, 10, 256).astype(dtype), np.full(160, 0x11, np.uint8)
    amount = (128, 2, ac.UnaryRepeatParams(1, 1, 2, 8)) if level0 else (256,)
    on_ub(lambda dst, src: ac.cast(dst.reinterpret_cast(ac.int4x2), src, mode, *amount), pairs, src)
    assert unpacked(pairs).tolist() == np.clip(np.rint(src), -8, 7).tolist() + [1] * 64


def test_i32_to_f16_applies_the_dequantisation_scale():
    src, dst = np.arange(-5000, 5000, 100, np.int32), np.zeros(100, np.float16)

    def body(dst, src):
        ac.set_deq_scale(0.1)
        ac.cast(dst, src, NONE, 100)

    on_ub(body, dst, src)
    assert_same(dst, (src.astype(np.float32) * np.float32(np.float16(0.1))).astype(np.float16))
    refused("unsupported", "set_deq_scale", lambda dst, src: ac.cast(dst, src, NONE, 100), dst, src)


@pytest.mark.parametrize(
    ("bits", "expected"),
    [({}, np.inf), ({48: 0}, 65504), ({60: 0}, 65504)],
    ids=["ieee", "global saturation", "the call's own saturation"],
)
def test_saturation_control(bits, expected):
    def body(dst, src):
        for bit, value in bits.items():
            ac.set_ctrl_spr(bit, bit, value)
        ac.cast(dst, src, RINT, 1)

    on_ub(body, dst := np.zeros(1, np.float16), np.float32([1e9]))
    assert dst[0] == expected


def test_narrowing_in_place():
    values = np.arange(1000, dtype=np.float32)
    on_ub(lambda tensor: ac.cast(tensor.reinterpret_cast(ac.half), tensor, RINT, 1000), values)
    assert values.view(np.float16)[:1000].tolist() == list(range(1000))


@pytest.mark.parametrize(
    ("source", "result", "mode"),
    [
        *(("f32", result, NONE) for result in ("bf16", "f32", "i32", "e4m3")),
        *((source, result, RINT) for source, result in (("f16", "f32"), ("i8", "f16"), ("i32", "i64"))),
        ("f32", "bf16", ac.RoundMode.CAST_ODD),
        ("f32", "e5m2", ac.RoundMode.CAST_FLOOR),
        ("i32", "f16", ac.RoundMode.UNKNOWN),
    ],
)
def test_a_mode_that_the_vendor_lacks_is_a_fault(source, result, mode):
    dst, src = np.zeros(8, numpy_type(result)), np.ones(8, numpy_type(source))
    refused("round_mode", "leaves dst unwritten", lambda dst, src: ac.cast(dst, src, mode, 8), dst, src)
    level0 = 8, 1, ac.UnaryRepeatParams()
    refused("round_mode", "leaves dst unwritten", lambda dst, src: ac.cast(dst, src, mode, *level0), dst, src)


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32"])
@pytest.mark.parametrize("mode", FIVE)
def test_truncate(dtype, mode):
    values = np.arange(1 << 16, dtype=np.uint16).view(numpy_type(dtype))
    values = random_values(seeded(), np.float32, 300) if dtype == "f32" else values
    expected = oracle.cast(values, values.dtype, mode)
    on_ub(lambda tensor: ac.truncate(tensor, tensor, values.size, ac.RoundMode(mode)), values)
    assert_same(values, expected)
