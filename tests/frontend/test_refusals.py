"""What cannot be translated is named, and what is merely untidy is accepted."""

import re

import pytest
from frontend.support import load, results

import perfmodel as pm
from perfmodel.cli import main

ENTRY = "__global__ void k(__gm__ int64_t* out) { %s }\n"


def test_all_refusals_come_in_one_list_and_unreached_code_is_ignored(tmp_path):
    text = """void never() { NeverCalled(new int); }
    void helper() { AscendC::Mmad(1); }
    __global__ void k(GM_ADDR x) {
        Unknown<float> thing;
        thing.Use();
        if (Missing(x)) {
            helper();
        }
        if constexpr (sizeof(int) == 2) { Discarded(); }
        goto end;
    }"""
    with pytest.raises(pm.KernelError) as error:
        load(tmp_path, text)
    found = {(f.kind, f.message.split("'")[1], f.locations[0].rpartition("/")[2]) for f in error.value.findings}
    names = {"AscendC::Mmad": 2, "Unknown": 4, "Missing": 6, "goto": 10}
    assert found == {("unsupported", name, f"kernel.cpp:{line}") for name, line in names.items()}
    assert main(["translate", str(tmp_path / "kernel.cpp")]) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ENTRY % "DTYPE_X x;", "-D DTYPE_X="),
        (ENTRY % 'static_assert(sizeof(half) == 4, "wide");', "wide"),
        ("struct A { virtual int f() { return 1; } };" + ENTRY % "A a; a.f();", "virtual"),
        ("int f(long); int f(float);" + ENTRY % "f(1);", "ambiguous"),
        ("int f();" + ENTRY % "f();", "definition is not in the source"),
        ("template <typename T> int f(T... x) { return 1; }" + ENTRY % "f(1);", "kernel.cpp:1"),
        (ENTRY % "*out = 1 +;", "';'"),
        ("struct A { virtual void f() {} }; struct B : A { void f() {} };" + ENTRY % "B b; b.f();", "virtual"),
        ("struct A { int v; }; struct B { int v; }; struct C : A, B {};" + ENTRY % "C c;", "two bases"),
        ("struct A { A() {} A(const A&) {} }; struct B { A a; };" + ENTRY % "B b; B c = b;", "copying B"),
        ("struct __attribute__((packed)) A { char a; int b; };" + ENTRY % "*out = sizeof(A);", "'packed'"),
        (ENTRY % "if (TILING_KEY_IS(1)) Missing();", "-D TILING_KEY_VAR="),
    ],
)
def test_refusal_names_its_cause(tmp_path, text, message):
    with pytest.raises(pm.KernelError, match=re.escape(message)):
        load(tmp_path, text)


DOUBLING = "#define M0 1\n" + "".join(f"#define M{n + 1} M{n} + M{n}\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DOUBLING + ENTRY % "*out = M40;", "limit"),
        ('#include "kernel.cpp"\n', "limit"),
        ("template <int N> int f() { return f<N + 1>(); }" + ENTRY % "f<0>();", "limit"),
        ("template <int N> struct S { static const int v = S<N + 1>::v; };" + ENTRY % "*out = S<0>::v;", "limit"),
        ("constexpr int f(int n) { while (n) {} return 0; }" + ENTRY % "*out = f(1);", "limit"),
        ("constexpr int f(int n) { return f(n + 1); }" + ENTRY % "*out = f(1);", "limit"),
        (ENTRY % ("(" * 999 + ")" * 999), "limit"),
        (ENTRY % "{", "never closed"),
        ("#error not for this chip\n", "not for this chip"),
        ("", "no __global__"),
        (ENTRY % "" + (ENTRY % "").replace(" k(", " j("), "several kernels: k, j"),
    ],
    ids=lambda value: value[:12],
)
def test_unusable_source_is_bad_input(tmp_path, text, message):
    with pytest.raises(pm.InputError, match=message):
        load(tmp_path, text)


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


def test_an_endless_loop_is_a_fault(tmp_path):
    with pytest.raises(pm.KernelError, match="wraps after 255"):
        results(load(tmp_path, ENTRY % "for (uint8_t i = 0; i < 300; i++) {}"), 1)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("*out = 1 / (*out + 12345);", "divided by zero"),
        ("struct S { static int f() { return f() + 1; } }; *out = S::f();", "calls itself"),
        ("for (uint32_t at = 0; at < *out * -1000000; at += 1 << 30) {}", "wraps"),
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


def test_a_32_bit_counter_that_steps_over_its_top_is_a_fault(tmp_path):
    text = "__global__ void k(__gm__ int64_t* out, uint32_t end) { for (uint32_t i = 0; i < end; i += 1u << 30) {} }"
    results(load(tmp_path, text), 1, 3 << 30)
    with pytest.raises(pm.KernelError, match="wraps after 4,294,967,295"):
        results(load(tmp_path, text), 1, (3 << 30) + 1)


def test_a_condition_divides_as_c_does_or_is_refused(tmp_path):
    text = "#define N -7\n#if %s\n" + ENTRY.replace("%s", "out[0] = 1;") + "#endif\n"
    assert results(load(tmp_path, text % "N / 2 == -3"), 1) == results(load(tmp_path, text % "7 % 4 == 3"), 1) == [1]
    with pytest.raises(pm.InputError, match=r"kernel.cpp:2: '%' beside"):
        load(tmp_path, text % "N % 2 == -1")
