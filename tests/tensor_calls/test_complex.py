"""Complex numbers, at both levels and in both register forms, against NumPy."""

import operator

import numpy as np
import pytest
from tensor_calls.harness import on_ub, refused

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg

TYPES = {ac.complex64: (np.float32, 1e-6), ac.complex32: (np.float16, 4e-3)}
OPERATIONS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
COUNT = 150


def parts(dtype, seed, count=COUNT):
    return np.random.default_rng(seed).uniform(-4, 4, (count, 2)).astype(TYPES[dtype][0])


def numbers(array):
    return array.astype(float) @ [1, 1j]


def computed(dtype, body, *sources):
    result = np.zeros_like(sources[0])
    on_ub(lambda *tensors: body(*(tensor.reinterpret_cast(dtype) for tensor in tensors)), result, *sources)
    return result


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("dtype", TYPES)
def test_tensor_calls(dtype, name):
    a, b, close = parts(dtype, 1), parts(dtype, 2), {"rtol": TYPES[dtype][1], "atol": TYPES[dtype][1] / 10}
    both = computed(dtype, lambda *tensors: getattr(ac, name)(*tensors, COUNT), a, b)
    np.testing.assert_allclose(numbers(both), OPERATIONS[name](numbers(a), numbers(b)), **close)
    with_scalar = computed(dtype, lambda *tensors: getattr(ac, f"{name}s")(*tensors, 1.5 - 2j, COUNT), a)
    np.testing.assert_allclose(numbers(with_scalar), OPERATIONS[name](numbers(a), 1.5 - 2j), **close)


@pytest.mark.parametrize("trait", [reg.RegTraitNumOne, reg.RegTraitNumTwo])
@pytest.mark.parametrize("dtype", TYPES)
def test_registers_leave_inactive_elements_alone(dtype, trait):
    @ac.vector_function
    def scaled_square(dst, src):
        value, mask = reg.RegTensor(dtype, trait), reg.update_mask(dtype, reg.Counter(20), trait)
        reg.load_align(value, src)
        reg.mul(value, value, value, mask)
        reg.muls(value, value, 2j, mask)
        reg.store_align(dst, value, mask)

    a = parts(dtype, 3)
    result = numbers(computed(dtype, scaled_square, a))
    np.testing.assert_allclose(result[:20], 2j * numbers(a)[:20] ** 2, rtol=TYPES[dtype][1])
    assert not result[20:].any()


@pytest.mark.parametrize("dtype", TYPES)
def test_magnitudes_and_fills(dtype):
    a, sizes = parts(dtype, 4), np.zeros(COUNT, TYPES[dtype][0])
    on_ub(lambda dst, src: ac.abs(dst, src.reinterpret_cast(dtype), COUNT), sizes, a)
    np.testing.assert_allclose(sizes, abs(numbers(a)), rtol=TYPES[dtype][1])
    assert (numbers(computed(dtype, lambda dst, _: ac.duplicate(dst, 3 - 0.5j, COUNT), a)) == 3 - 0.5j).all()


@pytest.mark.parametrize("algo", [None, ac.DivAlgo.INTRINSIC, ac.DivAlgo.PRECISION_0ULP_FTZ_TRUE])
def test_division_neither_overflows_nor_hides_a_zero(algo):
    a, b = np.float32([[1e30, 1e30], [1, -2]]), np.float32([[2e30, 2e30], [0, 0]])
    result = computed(ac.complex64, lambda *tensors: ac.div(*tensors, 2, algo=algo), a, b)
    np.testing.assert_allclose(result, [[0.5, 0], [np.inf, -np.inf]], rtol=1e-6)


def test_a_cast_converts_both_parts():
    def body(dst, src):
        ac.cast(dst.reinterpret_cast(ac.complex32), src.reinterpret_cast(ac.complex64), ac.RoundMode.CAST_RINT, COUNT)

    a, narrow = parts(ac.complex64, 5), np.zeros((COUNT, 2), np.float16)
    on_ub(body, narrow, a)
    assert (narrow == a.astype(np.float16)).all()


def test_a_complex_array_is_global_memory():
    x = np.complex64([1 + 2j, 0])
    pm.launch(lambda x: ac.GlobalTensor(x).set_value(1, ac.GlobalTensor(x).get_value(0) * 1j), x)
    assert x[1] == -2 + 1j


def test_calls_that_the_device_lacks_are_refused():
    def body(tensor):
        ac.exp(tensor.reinterpret_cast(ac.complex64), tensor.reinterpret_cast(ac.complex64), 4)

    refused("unsupported", "not complex64", body, parts(ac.complex64, 6))


@pytest.mark.parametrize("dtype", TYPES)
def test_select_takes_whole_numbers(dtype):
    a, b, bits = parts(dtype, 7), parts(dtype, 8), np.random.default_rng(9).integers(0, 256, 32, np.uint8)
    chosen = np.zeros_like(a)

    def body(dst, bits, first, second):
        dst, first, second = (tensor.reinterpret_cast(dtype) for tensor in (dst, first, second))
        ac.select(dst, bits, first, second, ac.SelMode.VSEL_TENSOR_TENSOR_MODE, COUNT)

    on_ub(body, chosen, bits, a, b)
    assert (chosen == np.where(np.unpackbits(bits, bitorder="little")[:COUNT, None], a, b)).all()
