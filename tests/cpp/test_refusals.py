"""What does not compile or is not modelled is named, and what is merely untidy is accepted."""

import json
import re

import pytest
from cpp.support import load, results

import perfmodel as pm
from perfmodel.cli import main

ENTRY = "__global__ void k(__gm__ int64_t* out) { %s }\n"


def test_all_that_is_unsupported_comes_in_one_list_and_unreached_code_is_ignored(tmp_path, capsys):
    text = """using namespace AscendC;
    void never(LocalTensor<float> t) { Cosh(t, t); }
    void helper(LocalTensor<float> t) { Lgamma(t, t, 64); }
    __global__ void k(GM_ADDR x) {
        LocalTensor<float> t(TPosition::VECCALC, 0, 64);
        if (GetProgramCounter()) helper(t);
        if constexpr (sizeof(int) == 2) Sinh(t, t);
        PipeBarrier<PIPE_FIX>();
    }"""
    with pytest.raises(pm.KernelError) as error:
        load(tmp_path, text)
    found = {int(f.locations[0].rpartition(":")[2]): f.message for f in error.value.findings if f.kind == "unsupported"}
    assert sorted(found) == [3, 6, 8]
    assert "Lgamma" in found[3] and "GetProgramCounter" in found[6] and "PIPE_FIX" in found[8]
    assert main(["check", str(tmp_path / "kernel.cpp"), "--json"]) == 1
    assert len(json.loads(capsys.readouterr().out)["findings"]) == 3


def test_check_says_whether_a_file_compiles(tmp_path, capsys):
    (path := tmp_path / "kernel.cpp").write_text(ENTRY % "*out = sizeof(DTYPE_X);")
    assert main(["check", str(path), "-D", "DTYPE_X=half"]) == 0
    assert capsys.readouterr().out.startswith("k(out) compiles for 950pr")
    assert main(["check", str(path)]) == 2
    assert "-D DTYPE_X=" in capsys.readouterr().err


def test_an_unsupported_call_under_one_tiling_key_can_be_left_out(tmp_path):
    text = ENTRY % "if (TILING_KEY_IS(1)) *out = AscendC::GetProgramCounter(); else *out = 5;"
    with pytest.raises(pm.KernelError, match="-D TILING_KEY_VAR="):
        load(tmp_path, text)
    assert results(load(tmp_path, text, defines={"TILING_KEY_VAR": 2}), 1) == [5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ENTRY % "*out = 1 +;", r"kernel.cpp:1:\d+: error: expected expression"),
        (ENTRY % 'static_assert(sizeof(half) == 4, "wide");', "wide"),
        ("int f(long); int f(float);" + ENTRY % "f(1);", "ambiguous"),
        ('#include "kernel.cpp"\n', "nested too deeply"),
        ("template <int N> int f() { return f<N + 1>(); }" + ENTRY % "f<0>();", "maximum depth"),
        ("constexpr int f(int n) { while (n) {} return 0; }" + ENTRY % "constexpr int x = f(1);", "limit"),
        (ENTRY % ("(" * 999 + ")" * 999), "nesting level"),
        ("#error not for this chip\n", "not for this chip"),
        ("#if ORIG_DTYPE_X == DT_FLOAT\n#endif\n" + ENTRY % "", "kernel.cpp:1: this condition needs DTYPE_X"),
        ("", "no __global__"),
        (ENTRY % "" + (ENTRY % "").replace(" k(", " j("), "several kernels: k, j"),
        ("template <typename T, int N>" + ENTRY % "", "as in 'k<T, N>'"),
        ('#include "atvoss/util/dag.h"\n', "cannot find 'atvoss/util/dag.h'.*opbase"),
    ],
    ids=lambda value: value[:12],
)
def test_unusable_source_is_bad_input(tmp_path, text, message):
    with pytest.raises(pm.InputError, match=message):
        load(tmp_path, text)


def test_a_misspelt_entry_gets_a_suggestion(tmp_path):
    with pytest.raises(pm.InputError, match="Did you mean 'kernel'"):
        load(tmp_path, "__global__ void kernel() {}", entry="kernal")


def test_a_missing_include_names_the_folder_to_add(tmp_path):
    (tmp_path / "common").mkdir()
    (tmp_path / "common/sizes.h").write_text("constexpr int SIZE = 9;")
    text = '#include "sizes.h"\n' + ENTRY % "*out = SIZE;"
    with pytest.raises(
        pm.InputError, match=re.escape(f"kernel.cpp:1: cannot find 'sizes.h'; add -I {tmp_path}/common")
    ):
        load(tmp_path, text)
    assert results(load(tmp_path, text, include_dirs=[tmp_path / "common"]), 1) == [9]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
def test_source_as_editors_save_it(tmp_path, encoding):
    text = "#define N \\\r\n -1'000 // 每个核\r\n/* 搬运\r\n数据 */\r\n" + ENTRY % "*out = -N;\r\n out[1] = 0;"
    (tmp_path / "核.cpp").write_bytes(text.encode(encoding))
    kernel = pm.load_source(tmp_path / "核.cpp")
    assert results(kernel, 2) == [1000, 0]
    with pytest.raises(pm.KernelError, match=r"核\.cpp:6"):
        results(kernel, 1)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("*out = 1 / (*out + 12345);", "divided by zero"),
        ("struct S { static int f() { return f() + 1; } }; *out = S::f();", "calls itself"),
        ("AscendC::Trap();", "Trap"),
    ],
)
def test_scalar_faults_point_at_the_source(tmp_path, body, message):
    with pytest.raises(pm.KernelError, match=rf"{message}[\s\S]*kernel.cpp:1"):
        results(load(tmp_path, ENTRY % body), 1)


def test_includes_of_sibling_operators_resolve_as_in_a_built_library(tmp_path):
    files = {
        "norm/first/op_kernel/arch35/k.cpp": '#include "../../second/two.h"\n' + ENTRY % "*out = TWO + THREE;",
        "quant/second/op_kernel/two.h": '#include "../inc/three.h"\n#define TWO 2\n',
        "common/inc/op_kernel/three.h": "#define THREE 3\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert results(pm.load_source(tmp_path / next(iter(files))), 1) == [5]
