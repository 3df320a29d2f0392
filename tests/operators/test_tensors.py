"""Tensors of every type, from their description to the bytes that a kernel sees."""

import ml_dtypes
import numpy as np
import pytest

from perfmodel.api.operators import arrays
from perfmodel.cpp.operators.calls import TensorSpec, packed, unpacked
from perfmodel.cpp.operators.tensor_types import TENSOR_TYPES, tensor_type

KERNEL_TYPES = [each for each in TENSOR_TYPES if each.cpp_name != "unknown"]


@pytest.mark.parametrize("of_type", KERNEL_TYPES, ids=str)
@pytest.mark.parametrize("shape", [(), (0, 8), (3, 16)])
def test_seeded_values_survive_the_trip_through_memory(of_type, shape):
    tensor = TensorSpec(of_type, shape)
    values = arrays.seeded_values("x", tensor, 0)
    in_memory = arrays.stored(values, tensor)
    assert in_memory.nbytes == tensor.nbytes
    assert unpacked(in_memory, tensor).tobytes() == values.tobytes()


def test_small_elements_fill_a_byte_from_its_lowest_bits():
    values = np.array([1, -2, 7, -8], ml_dtypes.int4)
    assert packed(values, tensor_type("i4")).tolist() == [0xE1, 0x87]


def test_a_write_to_a_large_seeded_tensor_changes_only_its_own_place():
    tensor = TensorSpec(tensor_type("i32"), (1 << 26,), range=(1, 9))
    written, fresh = (arrays.seeded_values("x", tensor, 0) for _ in range(2))
    written[5] = 0
    assert np.flatnonzero(written != fresh).tolist() == [5]
    assert (fresh.min(), fresh.max()) == (1, 9)
