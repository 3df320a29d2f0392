import numpy as np
import pytest
from tensor_calls import oracle
from tensor_calls.harness import assert_same, is_float, numpy_type, on_ub, random_values
from tensor_calls.layouts import LEVEL0_FORMS, Layout, cases, seeded, signatures

from perfmodel import ascendc as ac

FORMULAS = oracle.BINARY | oracle.WITH_SCALAR | oracle.UNARY
L300_BINARY = [
    (name, *types, form)
    for name in oracle.BINARY
    for level, forms in (("level2", ["count"]), ("level0", ["bits"]))
    for types in signatures(name, level, "l300")
    for form in forms
]


def check(name, source, result, form, device="950pr"):
    rng, source, result = seeded(name, source, result, form, device), numpy_type(source), numpy_type(result)
    dtypes = [result, source, source][: 3 if name in oracle.BINARY else 2]
    layout = Layout.random(rng, form, 256 // max(source.itemsize, result.itemsize), len(dtypes))
    arrays = [random_values(rng, dtype, layout.length(index, dtype.itemsize)) for index, dtype in enumerate(dtypes)]
    if name == "div" and not is_float(source):
        arrays[2][np.isin(arrays[2], [0, -1])] = 7
    scalar = [source.type(-1.3 if is_float(source) else 5)] if name in oracle.WITH_SCALAR else []
    places = [layout.positions(index, dtype.itemsize) for index, dtype in enumerate(dtypes)]
    operands = [array[place] for array, place in zip(arrays, places, strict=True)]
    expected = [array.copy() for array in arrays]
    expected[0][places[0]] = FORMULAS[name](*operands, *(np.full_like(operands[1], value) for value in scalar))
    allowed = np.zeros(arrays[0].size)
    allowed[places[0]] = name in oracle.WITHIN_ONE_ULP

    def body(*tensors):
        ac.set_deq_scale(oracle.DEQ_SCALE)
        layout.call(getattr(ac, name), *tensors, *scalar)

    on_ub(body, *arrays, device=device)
    assert_same(arrays[0], expected[0], allowed)
    for array, before in zip(arrays[1:], expected[1:], strict=True):
        assert array.tobytes() == before.tobytes()


@pytest.mark.parametrize(("name", "source", "result", "form"), cases(FORMULAS, every_form=oracle.BINARY))
def test_each_call_type_and_form(name, source, result, form):
    check(name, source, result, form)


@pytest.mark.parametrize(("name", "source", "result", "form"), L300_BINARY)
def test_binary_calls_on_l300(name, source, result, form):
    check(name, source, result, form, "l300")


@pytest.mark.parametrize("name", oracle.UNARY)
def test_unary_calls_on_every_f16(name):
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    expected = oracle.UNARY[name](None, values)
    on_ub(lambda tensor: getattr(ac, name)(tensor, tensor, 1 << 16), values)
    assert_same(values, expected, name in oracle.WITHIN_ONE_ULP)


@pytest.mark.parametrize("form", LEVEL0_FORMS)
def test_a_repeat_sees_the_stores_of_earlier_ones(form):
    rng = seeded(form)
    layout = Layout.random(rng, form, 64, 3)
    layout.block_strides, layout.repeat_strides = [1, 1, 1], [0, 0, 8]
    total, rows = np.zeros(64, np.int32), rng.integers(0, 1000, layout.active.shape, np.int32)
    on_ub(lambda total, rows: layout.call(ac.add, total, total, rows), total, rows)
    assert_same(total, (rows * layout.active).sum(0, np.int32))


def test_a_bit_mask_replaces_the_stored_mask_and_a_lane_count_does_not():
    results = np.zeros((3, 64), np.float32)

    def body(dst):
        ac.adds(dst, dst, 1.0, [0b101, 0], 1, ac.UnaryRepeatParams())
        ac.adds(dst[64], dst[64], 1.0, 10, 1, ac.UnaryRepeatParams())
        ac.adds(dst[128], dst[128], 1.0, 0, 1, ac.UnaryRepeatParams(), False)

    on_ub(body, results)
    assert [np.flatnonzero(row).tolist() for row in results] == [[0, 2], list(range(10)), [0, 2]]


def test_level_2_ignores_the_mask_state_and_mode():
    def body(dst):
        ac.set_mask_count()
        ac.set_vector_mask(3, ac.float32, ac.MaskMode.COUNTER)
        ac.adds(dst, dst, 1.0, 70, False)

    on_ub(body, values := np.zeros(128, np.float32))
    assert values.tolist() == [1] * 70 + [0] * 58


def test_a_negative_mask_word_is_its_twos_complement():
    on_ub(lambda t: ac.adds(t, t, 1.0, [~1, 0], 1, ac.UnaryRepeatParams()), values := np.zeros(128, np.float16))
    assert np.flatnonzero(values).tolist() == list(range(1, 64))


def test_level_0_is_slower_than_level_2():
    forms = [(64, 100, ac.BinaryRepeatParams()), (6400,)]
    arrays = [np.ones(6400, np.float32) for _ in range(3)]
    level0, level2 = (on_ub(lambda *tensors, form=form: ac.add(*tensors, *form), *arrays).task_us for form in forms)
    assert level0 > level2


def test_pyasc_keywords():
    def body(dst, src):
        ac.add(dst=dst, src0=src, src1=src, count=8)
        ac.mul(dst[8:], src, src, mask=8, repeat_times=1, repeat_params=ac.BinaryRepeatParams(dst_blk_stride=1))
        ac.muls(dst=dst[16:], src=src, scalar=5, count=8, is_set_mask=True)

    on_ub(body, values := np.zeros(24, np.float32), np.full(8, 3, np.float32))
    assert values.tolist() == [6] * 8 + [9] * 8 + [15] * 8


def test_multiply_adds_round_once():
    a = np.full(8, 1 + 2.0**-12, np.float32)
    first, second, minus_one = np.full(8, -1, np.float32), a.copy(), np.full(8, -1, np.float32)

    def body(first, second, a, minus_one):
        ac.mul_add_dst(first, a, a, 8)
        ac.fused_mul_add(second, a, minus_one, 8)

    on_ub(body, first, second, a, minus_one)
    assert first.tolist() == second.tolist() == [2.0**-11 + 2.0**-24] * 8


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_byte_products_saturate_with_control_bit_53(dtype):
    a, b = (random_values(seeded(name), dtype, 255) for name in "ab")
    expected = np.clip(a.astype(int) * b, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)

    def body(a, b):
        ac.set_ctrl_spr(53, 53, 1)
        ac.mul(a, a, b, 255)

    on_ub(body, a, b, device="l300")
    assert_same(a, expected)
