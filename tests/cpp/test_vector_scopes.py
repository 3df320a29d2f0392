"""A vector scope is skipped only if running it would change nothing, and its loops are hardware loops."""

import numpy as np
import pytest
from cpp.running import complaints, kernel_of, lines_of

import perfmodel as pm

KERNEL = """using namespace Reg; using Floats = RegTensor<float>;
struct State { int at; float step; __ubuf__ float* to; }; using Ub = __ubuf__ float*;
void add(Ub from, float step, Ub to) {
    Floats r; MaskReg all = CreateMask<float>(); LoadAlign(r, from); Adds(r, r, step, all); StoreAlign(to, r, all);
}
%s
__global__ void k(__gm__ float* x, __gm__ float* y, uint16_t trips) {
    TPipe pipe; TBuf<> one, other; GlobalTensor<float> in, out;
    pipe.InitBuffer(one, 2048); pipe.InitBuffer(other, 2048);
    in.SetGlobalBuffer(x + 512 * GetBlockIdx()); out.SetGlobalBuffer(y + 512 * GetBlockIdx());
    auto a = one.Get<float>(), b = other.Get<float>();
    DataCopy(a, in, 512); PipeBarrier<PIPE_ALL>();
    auto from = (__ubuf__ float*)a.GetPhyAddr(), to = (__ubuf__ float*)b.GetPhyAddr();
    %s
    PipeBarrier<PIPE_ALL>(); DataCopy(out, b, 512);
}"""
X = np.arange(3 * 512, dtype=np.float32).reshape(3, 8, 64)
ROWS, CORES = np.arange(8).reshape(8, 1), np.arange(3).reshape(3, 1, 1)
EIGHT_TIMES, HARDWARE_LOOP = "for (long i = 0; i < 8; i++)", "for (uint16_t i = 0; i < trips; i++)"
CASES = {
    "members change between calls": (
        "void row(State& s, Ub p) { __VEC_SCOPE__ { add(p + s.at, s.step, s.to + s.at); } }",
        "State s{0, 0, to};" + EIGHT_TIMES + "{ s.at = 64 * i; s.step = i % 2; row(s, from); }",
        X + ROWS % 2,
    ),
    "a skipped scope still moves outer pointers": (
        "void row(State& s, Ub& p) { __VEC_SCOPE__ { add(p, 1, s.to); p += 64; s.to += 64; } }",
        "State s{0, 0, to};" + EIGHT_TIMES + "row(s, from);",
        X + 1,
    ),
    "a skipped scope still sets outer values": (
        "",
        EIGHT_TIMES + "__VEC_SCOPE__ { add(from, 1, to); from += 64; to += 64; }",
        X + 1,
    ),
    "calls in a scope change only its copy of a counter or a pointer": (
        "",
        "uint32_t count = 64;"
        + EIGHT_TIMES
        + """{
            __VEC_SCOPE__ {
                Floats r; MaskReg mask = UpdateMask<float>(count);
                LoadAlign<float, PostLiteral::POST_MODE_UPDATE>(r, from, 64); StoreAlign(to, r, mask);
            }
            from += count; to += count;
        }""",
        X,
    ),
    "a scalar differs by core and by call": (
        "__simd_vf__ void row(Ub p, Ub q, float k) { add(p, k, q); }",
        EIGHT_TIMES + "asc_vf_call<row>(from + 64 * i, to + 64 * i, a.GetValue(64 * i));",
        X + X[:, :, :1],
    ),
    "VF_CALL opens a scope for a plain function": (
        "",
        EIGHT_TIMES + "VF_CALL<add>(from + 64 * i, i + GetBlockIdx(), to + 64 * i);",
        X + ROWS + CORES,
    ),
    "VF_CALL takes a function that has a scope, or is one": (
        """void scoped(Ub p, Ub q) { __VEC_SCOPE__ { add(p, 1, q); } }
        __simd_vf__ void marked(Ub p) { add(p, 2, p); }""",
        EIGHT_TIMES + "{ VF_CALL<scoped>(from + 64 * i, to + 64 * i); VF_CALL<marked>(to + 64 * i); }",
        X + 3,
    ),
    "a scalar is only handed on, or also steers": (
        """__simd_vf__ void row(Ub p, Ub q, float k, float steers) {
            Floats r; MaskReg all = CreateMask<float>(); LoadAlign(r, p); Adds(r, r, k, all); Muls(r, r, steers, all);
            if (steers > 1) Adds(r, r, 1.0f, all);
            StoreAlign(q, r, all);
        }""",
        EIGHT_TIMES + "asc_vf_call<row>(from + 64 * i, to + 64 * i, i + GetBlockIdx(), 1 + i % 2);",
        (X + ROWS + CORES) * (1 + ROWS % 2) + ROWS % 2,
    ),
    "a trait is a member of a class template": (
        """template <typename T> struct Rows {
            void row(Ub p, Ub q) { __VEC_SCOPE__ {
                Floats r; RegTensor<int32_t> whole; MaskReg all = CreateMask<float>();
                LoadAlign(r, p); Muls(r, r, 0.5f, all); convert<T>(whole, r, all); StoreAlign(q, r, all);
            } }
            template <typename U> void convert(RegTensor<int32_t>& whole, Floats& r, MaskReg& all) {
                if constexpr (sizeof(U) == 4) Cast<int32_t, float, DOWN>(whole, r, all);
                Cast<float, int32_t, DOWN>(r, whole, all);
            }
            static constexpr CastTrait DOWN = {
                RegLayout::ZERO, SatMode::NO_SAT, MaskMergeMode::ZEROING, RoundMode::CAST_FLOOR};
        };""",
        EIGHT_TIMES + "Rows<float>().row(from + 64 * i, to + 64 * i);",
        X // 2,
    ),
    "a scalar differs by trip": (
        "const float K[8] = {0, 1, 2, 3, 4, 5, 6, 7};",
        f"__VEC_SCOPE__ {HARDWARE_LOOP} add(from + 64 * i, K[i], to + 64 * i);",
        X + ROWS,
    ),
    "the scope asks which core it is on": (
        "",
        f"__VEC_SCOPE__ {HARDWARE_LOOP} add(from + 64 * i, GetBlockIdx(), to + 64 * i);",
        X + CORES,
    ),
    "it returns early": (
        "void row(Ub p, int odd) { __VEC_SCOPE__ { if (odd) return; add(p, 1, p); } }",
        "Adds(b, a, 0.0f, 512);" + EIGHT_TIMES + "row(to + 64 * i, i % 2);",
        X + 1 - ROWS % 2,
    ),
    "tensors are taken inside it": (
        "",
        EIGHT_TIMES + "__VEC_SCOPE__ add((Ub)one.Get<float>().GetPhyAddr() + 64 * i, 1, to + 64 * i);",
        X + 1,
    ),
    "addresses are bare numbers": ("", EIGHT_TIMES + "__VEC_SCOPE__ add(Ub(256 * i), 1, Ub(2048) + 64 * i);", X + 1),
}


@pytest.mark.parametrize("name", CASES)
def test_scope_gives_its_formula(tmp_path, name):
    before, body, expected = CASES[name]
    kernel = kernel_of(tmp_path, KERNEL % (before, body))
    for _ in range(2):
        pm.launch(kernel, X, y := np.zeros_like(X), 8, cores=3)
        np.testing.assert_array_equal(y, expected)


def test_a_scope_that_vf_call_opens_is_timed_like_a_written_one(tmp_path):
    def durations(call):
        run = pm.launch(kernel_of(tmp_path, KERNEL % ("", f"{call} Adds(b, a, 1.0f, 512);")), X, X.copy(), 8)
        return run.events.query("op in ('k', 'VF_CALL')").eval("end - start").tolist()

    assert durations("VF_CALL<add>(from, 1, to);") == durations("__VEC_SCOPE__ { add(from, 1, to); }") != []


def looped(folder, loop, extra=""):
    row = "Floats r; add(from + 64 * i, 1, to + 64 * i);"
    return kernel_of(folder, KERNEL % ("", f"__VEC_SCOPE__ {{ {loop} {{ {row}\n{extra} }} }}"))


def test_a_loop_takes_the_time_of_the_same_hardware_loop_in_python(tmp_path):
    ac, reg = pm.ascendc, pm.ascendc.reg

    @ac.vector_function
    def rows(source, target):
        for i in reg.loop(8):
            r, everything = reg.RegTensor(ac.float32), reg.create_mask(ac.float32)
            reg.load_align(r, source + 64 * i)
            reg.adds(r, r, 1, everything)
            reg.store_align(target + 64 * i, r, everything)

    def in_python():
        rows(*(ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, address, 512) for address in (0, 2048)))

    compiled = pm.launch(looped(tmp_path, HARDWARE_LOOP), X, X.copy(), 8)
    durations = [
        run.events.query("op in ('k', 'rows')").eval("end - start").item() for run in (compiled, pm.launch(in_python))
    ]
    assert durations[0] == pytest.approx(durations[1]) and not complaints(compiled.findings)


@pytest.mark.parametrize(
    ("loop", "extra", "words"),
    [
        ("for (uint32_t i = 0; i < trips; i++)", "", "in 16 bits"),
        ("uint16_t i = 0; while (i < trips)", "i++;", "while loop"),
        (HARDWARE_LOOP, "if (i == 3) Duplicate(r, 0.0f);", "holds a branch"),
        (HARDWARE_LOOP, "trips += i == 9;", "changes its own bound"),
        (HARDWARE_LOOP, "Duplicate(r, 0.5f * i);", "float arithmetic"),
        (
            "".join(f"for (uint16_t {n} = 0; {n} < 1; {n}++)" for n in "pqst") + "for (uint16_t i = 0; i < 8; i++)",
            "",
            "nest",
        ),
    ],
)
def test_a_loop_that_the_vendors_compiler_degrades_runs_with_a_warning(tmp_path, loop, extra, words):
    run = pm.launch(looped(tmp_path, loop, extra), X, y := np.zeros_like(X), 8, cores=3)
    assert np.array_equal(y, X + 1) and [words in each.message for each in complaints(run.findings)] == [True]


def test_a_break_in_a_hardware_loop_is_refused(tmp_path):
    with pytest.raises(pm.KernelError, match="break") as raised:
        looped(tmp_path, HARDWARE_LOOP, "if (i == 7) break;")
    assert lines_of(raised.value.findings[0]) == [15]
