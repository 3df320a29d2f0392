"""Compares exp and log on all 2 ** 32 inputs: fused against unfused, and against NumPy's f64. Takes minutes."""

import ctypes

import numpy as np

from perfmodel.engine.native import elementary
from perfmodel.engine.native.compiler import compile_function, new_function

_BATCH = 1 << 16


def compiled(formula, fuses):
    code = new_function("formula")
    code.fuses = fuses
    with code.loop(_BATCH // 16) as part:
        (code.context + part * 64).store(formula((code.arguments + part * 64).load("f32", 16)))
    machine_code, results = compile_function(code), np.empty(_BATCH, np.float32)
    prototype = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)

    def run(numbers):
        prototype(machine_code.address)(results.ctypes.data, numbers.ctypes.data)
        return results

    return run


def compare(name):
    fused, unfused = (compiled(getattr(elementary, name), fuses) for fuses in (True, False))
    offsets, differing, misrounded, worst = np.arange(_BATCH, dtype=np.uint32), 0, 0, 0
    for first in range(0, 1 << 32, _BATCH):
        numbers = (offsets + np.uint32(first)).view(np.float32)
        results, rounded = fused(numbers), getattr(np, name)(numbers, dtype=np.float64).astype(np.float32)
        is_number = ~np.isnan(rounded)
        assert np.array_equal(np.isnan(results), ~is_number)
        differing += np.count_nonzero((results != unfused(numbers)) & is_number)
        ulps = np.abs(results.view(np.int32) - rounded.view(np.int32)) * is_number
        misrounded, worst = misrounded + np.count_nonzero(ulps), max(worst, ulps.max())
    print(f"{name}: {differing} depend on fusing; {misrounded:,} are not correctly rounded, by at most {worst} ulp")


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        compare("exp")
        compare("log")
