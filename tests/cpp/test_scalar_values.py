"""Values that the machine code works out by itself and not with the processor's own instructions."""

import ml_dtypes
import numpy as np
import pytest
from cpp.running import kernel_of, outputs, scalar_kernel

import perfmodel as pm

CONVERTING = """__global__ void k(T* all, float* wide, float* x, T* narrow, int count) {
    for (int i = 0; i < 65536; i++) wide[i] = all[i];
    for (int i = 0; i < count; i++) narrow[i] = T(x[i]);
}"""


@pytest.mark.parametrize(("name", "dtype"), [("half", np.float16), ("bfloat16_t", ml_dtypes.bfloat16)])
def test_16_bit_floats_convert_as_numpy_does(tmp_path, name, dtype):
    every = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    with np.errstate(all="ignore"):
        exact = every.astype(np.float32)
        ties = (exact[:-1] / 2 + exact[1:] / 2).view(np.uint32)
        random = np.random.default_rng(0).integers(0, 1 << 32, 1 << 16, np.uint32)
        x = np.concatenate([ties - 1, ties, ties + 1, random]).view(np.float32)
        expected = x.astype(dtype)
    wide, narrow = np.zeros_like(exact), np.zeros_like(expected)
    pm.launch(kernel_of(tmp_path, f"using T = {name};" + CONVERTING), every, wide, x, narrow, len(x))
    for found, wanted in ((wide, exact), (narrow.astype(np.float32), expected.astype(np.float32))):
        np.testing.assert_array_equal(found, wanted)
        assert np.array_equal(np.signbit(found), np.signbit(wanted))


def test_vector_types_and_strings_work(tmp_path):
    before = "typedef int Four __attribute__((vector_size(16))); Four twice(Four v) { return v + v; }"
    body = """Four v = twice(Four{1, 2, 3, n}); v[n & 3] = 9; out[0] = v[n - 2] + v[1];
        char text[] = "abc"; text[n - 3] = 0; out[1] = __builtin_strlen(text);
        out[2] = __builtin_strcmp(text, "ab"); out[3] = __builtin_memcmp(text, "abc", n - 2) < 0;"""
    assert outputs(scalar_kernel(tmp_path, body, before), 4, 5)[0].tolist() == [19, 2, 0, 1]


@pytest.mark.parametrize("name", ["pow", "floor", "sqrt", "abs"])
def test_a_kernel_may_have_the_name_of_a_maths_function(tmp_path, name):
    body = "out[0] = (int64_t)pow(2.0f, 3.0f) + (int64_t)std::sqrt(16.0f);"
    path = tmp_path / "kernel.cpp"
    path.write_text(
        f'#include "kernel_operator.h"\nextern "C" __global__ void {name}(__gm__ int64_t* out) {{ {body} }}'
    )
    assert outputs(pm.load_source(path, entry=name), 1)[0].tolist() == [12]
