"""A kernel's loops are unrolled and written out as those of a published case are, from Python and from C++."""

import numpy as np
import pytest
from cpp.running import kernel_of

import perfmodel as pm
from perfmodel import ascendc as ac
from perfmodel.ascendc import reg
from perfmodel.studies.validation.vector_cases import predict

TRIPS, TERMS = 48, 12


def op(opcode, dst, *src, **fields):
    return {"op": opcode, "dst": dst.split(), "src": list(src), **fields}


def published(trips=TRIPS, span="vf_execute", rows=0, **form):
    """The cycles that `validate` gives a polynomial, or with `rows`, a copy of that many rows."""
    terms = [op("VMUL", "y", "y", "x", mask="p"), op("VADDS", "y", "y", mask="p")] * (0 if rows else TERMS)
    body = [op("VLDS", "x", buf="a"), op("VMULS", "y", "x", mask="p"), *terms, op("VSTS", "", "y", buf="a", mask="p")]
    loop = {"loop": trips, "body": body, **form}
    program = [op("PSET", "p"), {"loop": rows, "body": [loop]} if rows else loop]
    return predict({"span": span, "program": program}, pm.load_device("950pr"))


SOURCE = """using namespace Reg; using Ub = __ubuf__ float*;
template <int TERMS> void trip(Ub p, MaskReg& all) {
    RegTensor<float> x, y; LoadAlign(x, p); Muls(y, x, 0.5f, all);
    _Pragma("unroll") for (uint16_t term = 0; term < TERMS; term++) { Mul(y, y, x, all); Adds(y, y, 0.25f, all); }
    StoreAlign(p, y, all);
}
uint16_t registers_for(int count) { return count % 64 ? count / 64 + 1 : count / 64; }
"""
LOOPS = {
    "plain": ("", "48", {}),
    "counted": ("#pragma unroll 4", "n", {"unroll": 4}),
    "remainder": ("#pragma unroll(5)", "n", {"unroll": 5}),
    "gcc": ("#pragma GCC unroll 3", "n", {"unroll": 3}),
    "clang": ("#pragma clang loop unroll_count(2)", "n", {"unroll": 2}),
    "whole": ("#pragma unroll", "48", {"unroll": 48}),
    "chosen": ("#pragma unroll", "n", {"unroll": 4}),  # Eight trips of 27 instructions would be too long.
    "full_of_unknown": ("#pragma clang loop unroll(full)", "n", {}),
    "refused": ("#pragma nounroll", "48", {}),
}
ROWS = {"literal": ("1", "n"), "argument": ("n", "1"), "computed": ("registers_for(n)", "50"), "late": ("n", "n / 48")}
"""The inner loop's count, and what its function gets as `n`."""


@pytest.fixture(scope="module")
def compiled_cycles(tmp_path_factory):
    def function(name, loops):
        return f"__simd_vf__ void {name}(Ub p, uint16_t n) {{ MaskReg all = CreateMask<float>();\n{loops} }}\n"

    text, calls = SOURCE, [f"asc_vf_call<{name}>(p, n);" for name in LOOPS]
    for name, (pragma, count, _) in LOOPS.items():
        text += function(name, f"{pragma}\nfor (uint16_t i = 0; i < {count}; i++) trip<{TERMS}>(p + 64 * i, all);")
    for name, (count, argument) in ROWS.items():
        inner = f"for (uint16_t i = 0; i < {count}; i++) trip<0>(p + 64 * row, all);"
        text += function(name, f"for (uint16_t row = 0; row < 20; row++) {inner}")
        calls.append(f"asc_vf_call<{name}>(p, {argument});")
    text += f"""__global__ void k(uint16_t n) {{
        LocalTensor<float> t(TPosition::VECIN, 0, 64 * 48); Duplicate(t, 1.0f, 64 * 48);
        auto p = (Ub)t.GetPhyAddr(); {" ".join(calls)} }}"""
    functions = pm.launch(kernel_of(tmp_path_factory.mktemp("loops"), text), TRIPS).functions
    return dict(zip(functions["function"], functions["cycles"], strict=True))


@pytest.mark.parametrize("name", LOOPS)
def test_each_spelling_of_the_pragma(compiled_cycles, name):
    assert compiled_cycles[name] == published(**LOOPS[name][2])


@pytest.mark.parametrize("name", ROWS)
def test_a_loop_of_one_trip_goes_only_if_the_compiler_knows_its_count(compiled_cycles, name):
    assert compiled_cycles[name] == published(1, "vf_execute" if name == "late" else "tile_op", rows=20)


def test_both_gain():
    assert max(published(unroll=4), published(unroll=TRIPS)) < 0.9 * published()
    assert published(1, "tile_op", rows=20) < 0.6 * published(1, rows=20)


@ac.vector_function
def polynomial(p, unroll, constant):
    x, y, every_lane = reg.RegTensor(ac.float32), reg.RegTensor(ac.float32), reg.create_mask(ac.float32)
    for i in reg.loop(TRIPS, unroll=unroll, constant=constant):
        reg.load_align(x, p + 64 * i)
        reg.muls(y, x, 0.5, every_lane)
        for _ in range(TERMS):
            reg.mul(y, y, x, every_lane)
            reg.adds(y, y, 0.25, every_lane)
        reg.store_align(p + 64 * i, y, every_lane)


def python_cycles(unroll, constant=False):
    def kernel():
        tensor = ac.LocalTensor(ac.float32, ac.TPosition.VECIN, 0, 64 * TRIPS)
        ac.duplicate(tensor, np.float32(1), 64 * TRIPS)
        polynomial(tensor, unroll, constant)

    return pm.launch(kernel).functions.set_index("function").cycles["polynomial"]


@pytest.mark.parametrize(("unroll", "constant", "factor"), [(1, False, 1), (5, False, 5), (True, True, TRIPS)])
def test_python_loops(unroll, constant, factor):
    assert python_cycles(unroll, constant) == published(unroll=factor)


def test_a_factor_must_be_positive():
    with pytest.raises(pm.InputError, match="unroll must be a whole number, 1 or more"):
        python_cycles(0)
