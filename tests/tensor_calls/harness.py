"""Runs a few calls on tensors that start and end as NumPy arrays."""

import numpy as np
import pytest

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.model.dtypes import as_dtype

ALL = ac.PipeID.PIPE_ALL


def numpy_type(name):
    return as_dtype(name).dtype


def on_ub(body, *arrays, **options):
    """Calls `body` with a UB tensor for each array, then copies all of them back in place."""
    sizes = [-(-array.nbytes // 32) * 32 for array in arrays]
    starts = [sum(sizes[:index]) for index in range(len(sizes))]
    image = np.zeros(sum(sizes), np.uint8)
    for array, start in zip(arrays, starts, strict=True):
        image[start : start + array.nbytes] = array.reshape(-1).view(np.uint8)

    def kernel(memory):
        gm = ac.GlobalTensor(memory)
        spaces = [ac.LocalTensor(ac.uint8, ac.TPosition.VECCALC, *place) for place in zip(starts, sizes, strict=True)]
        for space, start, size in zip(spaces, starts, sizes, strict=True):
            ac.data_copy(space, gm[start:], size)
        ac.pipe_barrier(ALL)
        body(*[space.reinterpret_cast(array.dtype) for space, array in zip(spaces, arrays, strict=True)])
        ac.pipe_barrier(ALL)
        for space, start, size in zip(spaces, starts, sizes, strict=True):
            ac.data_copy(gm[start:], space, size)

    run = pm.launch(kernel, image, **options)
    for array, start in zip(arrays, starts, strict=True):
        array.reshape(-1).view(np.uint8)[:] = image[start : start + array.nbytes]
    return run


def refused(kind, words, body, *arrays, **options):
    with pytest.raises(pm.KernelError, match=words) as caught:
        on_ub(body, *arrays, **options)
    assert [finding.kind for finding in caught.value.findings] == [kind]
    assert any("tensor_calls/test_" in place for place in caught.value.findings[0].locations)


def is_float(dtype):
    return "float" in np.dtype(dtype).name


def random_values(rng, dtype, count):
    """Integers of the whole range; floats of middling size with some special values among them."""
    if not is_float(dtype):
        values = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype).copy()
        values[::3] = rng.integers(1, 100, values[::3].size)
        return values
    values = rng.standard_normal(count) * 2.0 ** rng.integers(-3, 5, count)
    special = rng.random(count) < 0.04
    values[special] = rng.choice([0.0, -0.0, np.inf, -np.inf, np.nan, 1.0], special.sum())
    with np.errstate(all="ignore"):
        return values.astype(np.float32).astype(dtype)


def ulps(actual, expected):
    """Distances in representable values. NaNs equal each other, and the two zeros are one apart."""
    assert actual.dtype == expected.dtype
    if not is_float(actual.dtype):
        return (actual != expected) * 2**40

    def rank(values):
        bits = values.view(f"i{values.itemsize}").astype(np.int64)
        return np.where(bits < 0, -1 - (bits & (1 << 8 * values.itemsize - 1) - 1), bits)

    nans = np.isnan(actual.astype(np.float32)), np.isnan(expected.astype(np.float32))
    return np.where(nans[0] | nans[1], (nans[0] != nans[1]) * 2**40, np.abs(rank(actual) - rank(expected)))


def assert_same(actual, expected, max_ulp=0):
    wrong = np.flatnonzero(ulps(actual.ravel(), expected.ravel()) > np.ravel(max_ulp))
    assert not wrong.size, f"at {wrong[:8]}: {actual.ravel()[wrong[:8]]}, expected {expected.ravel()[wrong[:8]]}"
