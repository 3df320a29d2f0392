"""Bad scalar code is a finding at its line, and sound code that looks like it is none."""

import time

import numpy as np
import pytest
from cpp.running import first_fault, kernel_of, lines_of, outputs, scalar_kernel

import perfmodel as pm

HELPERS = """struct Pair { int first, second; }; struct Table { int rows[4]; int after; }; \
int* dead() { int gone[2] = {1, 2}; return gone; } int deep(int n) { return deep(n + 1) + 1; } \
int at(int* p, int i) { return p[i]; } const int FIXED[2] = {1, 2};"""
FAULTS = [
    ("int a[4] = {}; out[0] = a[n];", "out_of_bounds", "index 5 is outside an array of type 'int[4]'"),
    ("Table t{}; t.rows[n - 1] = 1;", "out_of_bounds", "index 4"),
    ("int a[4] = {}; out[0] = a[-n];", "out_of_bounds", "index -5"),
    ("Table t{}; int copy[1] = {t.rows[n - 1]}; if (copy[0] & 1) out[0] = 1;", "out_of_bounds", "index 4"),
    ("Table t{}; t.rows[n - 1] += 1;", "out_of_bounds", "index 4"),
    ("Pair a[4] = {}; out[0] = a[n].second;", "out_of_bounds", "index 5"),
    ("int a[4] = {}; at(a, 100 * n);", "out_of_bounds", "element 500 goes outside 'a'"),
    ("int a[4] = {}; __builtin_memcpy((int*)out, a + 3, n);", "out_of_bounds", "outside 'a'"),
    (
        "int a[4] = {}; LocalTensor<int> u(TPosition::VECCALC, 0, 8); u(0) = at(a, n); out[0] = u(0);",
        "undefined_output",
        "read outside a variable",
    ),
    ("int a[4] = {}; int* p = a; p[7] = 1;", "out_of_bounds", "element 7 goes outside 'a', which has 4 elements"),
    ("int a[4] = {}, b[4] = {}; out[0] = at(a, n) + b[0];", "out_of_bounds", "outside 'a'"),
    ("int a[4]; __builtin_memset(a, 0, 4 * n);", "out_of_bounds", "outside 'a'"),
    ("int a[n]; a[0] = 0; out[0] = at(a, n);", "out_of_bounds", "outside 'a'"),
    ("Pair* p = nullptr; out[0] = p->second;", "out_of_bounds", "null pointer"),
    ("out[0] = *dead();", "out_of_bounds", "no longer exists"),
    ("out[0] = *(int*)(int64_t(n) << 40);", "out_of_bounds", "pointer"),
    ("out[n] = 1;", "out_of_bounds", "past the end of 'out'"),
    ("out[0] = out[n * 429496730];", "out_of_bounds", "wrapped in 32 bits"),
    ("LocalTensor<int> u(TPosition::VECCALC, 0, 8); u.SetValue(n + 3, 1);", "out_of_bounds", "'u'"),
    ("LocalTensor<int> u; out[0] = u.GetValue(0);", "out_of_bounds", "null pointer"),
    ("LocalTensor<int> u(TPosition::VECCALC, 0, 8); out[0] = u(n);", "undefined_output", "'u'"),
    ("*(int*)FIXED = n;", "read_only", "'FIXED'"),
    ("void (*f)() = nullptr; f();", "out_of_bounds", "null pointer"),
    ("out[0] = 7 / (n - 5);", "exception", "divided by zero"),
    ("int zero = 0; out[0] = 7u % zero;", "exception", "divided by zero"),
    ("int a[1] = {7 / (n - 5)}; if (a[n - 5] + 1 > 0) out[0] = 1;", "exception", "divided by zero"),
    ("int a[2] = {1, 7 / (n - 5)}; __builtin_memcpy((void*)out, a, n + 3);", "exception", "divided by zero"),
    ("out[0] = __int128(n) / (n - 5);", "exception", "divided by zero"),
    ("out[0] = 1 << 7 * n;", "exception", "shifted by 35"),
    ("__builtin_trap();", "exception", "traps"),
    ("if (n) __builtin_unreachable();", "exception", "undefined"),
    ("out[0] = deep(0);", "runaway", "calls itself"),
    ("char big[1 << 30]; big[n] = 0;", "runaway", "does not fit"),
    ("for (uint8_t i = 0; i < 60 * n; i++) {}", "runaway", "'i' wraps after 255"),
]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """One kernel with a fault on each line, since compiling is what takes the time."""
    functions = "".join(
        f"\nvoid f{at}(__gm__ int64_t* out, int n) {{ {body} }}" for at, (body, *_) in enumerate(FAULTS)
    )
    calls = "".join(f"if (which == {at}) f{at}(out, 5);" for at in range(len(FAULTS)))
    text = f"{HELPERS}{functions}\n__global__ void k(__gm__ int64_t* out, int which) {{ {calls} }}"
    return kernel_of(tmp_path_factory.mktemp("faults"), text)


@pytest.mark.parametrize("which", range(len(FAULTS)), ids=[body for body, *_ in FAULTS])
def test_a_fault_names_its_cause_and_its_line(faulty, which):
    finding, (_, kind, words) = first_fault(faulty, np.zeros(2, np.int64), which), FAULTS[which]
    assert finding.kind == kind and words in finding.message
    assert (1 if "deep" in FAULTS[which][0] else which + 2) in lines_of(finding)


def test_a_load_out_of_bounds_whose_value_is_never_used_is_a_warning(tmp_path):
    body = """Table t{{1, 2, 3, 4}, 9}; int copy[8]; LocalTensor<int> u(TPosition::VECCALC, 0, 8);
        for (int i = 0; i < n; i++) copy[i] = t.rows[i];
        for (int i = 0; i < n; i++) u.SetValue(i, at((int*)&t, i));
        out[0] = copy[3]; out[1] = u.GetValue(4);"""
    out, run = outputs(scalar_kernel(tmp_path, body, HELPERS), 2, 8)
    in_array, in_variable = (each.message for each in run.findings if each.kind == "out_of_bounds")
    assert out.tolist() == [4, 9] and "index 4 is outside" in in_array and "byte 20 goes outside 't'" in in_variable


def test_a_fault_in_a_helper_has_its_chain_of_calls(tmp_path):
    text = """int inner(int d) { return 1 / d; }
        int outer(int d) { return inner(d); }
        __global__ void k(__gm__ int64_t* out, int n) {
            out[0] = outer(1);
            out[0] = outer(n);
        }"""
    assert lines_of(first_fault(kernel_of(tmp_path, text), np.zeros(1, np.int64), 0)) == [1, 2, 5]


def test_the_lowest_integer_divided_by_minus_one_wraps_and_an_unused_quotient_is_no_fault(tmp_path):
    body = "out[0] = INT32_MIN / n; out[1] = INT64_MIN % n; out[2] = int(1e20f * n); "
    kernel = scalar_kernel(tmp_path, body + "int kept[2] = {1 / (n + 1), 1}; out[2] *= kept[-n];")
    assert outputs(kernel, 3, -1)[0].tolist() == [-(2**31), 0, -(2**31)]


@pytest.mark.parametrize(
    "loop", ["while (n) {}", "again: if (n) goto again;", "for (;;) PipeBarrier<PIPE_ALL>();", "while (out[0] < n) {}"]
)
def test_an_endless_loop_is_stopped(tmp_path, loop):
    kernel, start = scalar_kernel(tmp_path, f"\n{loop}"), time.process_time()
    finding = first_fault(kernel, np.zeros(1, np.int64), 1, cores=2, max_commands=1000)
    assert (finding.kind, lines_of(finding)) == ("runaway", [2]) and time.process_time() - start < 9


UNSET = """struct Pair { int first, second; }; struct Flags { unsigned low : 3, high : 5; char tail; }; \
struct Op { int rows, tile; int Tile() { return tile; } }; int first(Pair p) { return p.first; } \
int second(Pair p) { return p.second; } Pair half_set() { Pair p; p.first = 1; return p; } \
int maybe(int n) { if (n > 9) return 1; } int ignores(int) { return 1; } struct Mixed { float a, b; }; \
float front(Mixed m) { return m.a; }"""
USES = {
    "int x; if (n > 9) x = 1; out[0] = x + 1;": "'x'",
    "int x; if (x > 0) out[0] = 1;": "'x'",
    "int a[4]; a[0] = 1; out[0] = a[n - 3];": "'a[2]'",
    "Op op; op.rows = 1; out[0] = op.Tile();": "'tile'",
    "Pair p; p.first = 1; out[0] = second(p);": "'p.second'",
    "out[0] = half_set().second;": "'p.second'",
    "out[0] = maybe(n);": "no return statement",
    "for (int i = 0; i < 2; i++) { int x; if (!i) x = 1; out[0] = x; }": "'x'",
    "Pair p; p.first = 1; Pair q = p; out[0] = first(q) + half_set().first;": None,
    "Flags f; f.high = 3; out[0] = f.high;": None,
    "Mixed m; m.a = 1; out[0] = front(m);": None,
    "int x; int y = x; out[0] = ignores(y) + (n > 9 ? x : 1);": None,
    "union { char c; int64_t l; } u; u.c = 1; auto v = u; out[0] = v.c;": None,
}


def test_an_unset_value_is_reported_where_it_is_used_and_not_where_it_is_copied(tmp_path):
    functions = "".join(f"\nvoid f{at}(__gm__ int64_t* out, int n) {{ {body} }}" for at, body in enumerate(USES))
    calls = "".join(f"f{at}(out, n);" for at in range(len(USES)))
    _, run = outputs(scalar_kernel(tmp_path, calls, f"{UNSET}{functions}\n"), 1, 5)
    found = {lines_of(each)[0] - 2: each.message for each in run.findings if each.kind == "uninitialized"}
    assert sorted(found) == [at for at, name in enumerate(USES.values()) if name]
    assert all(name in found[at] for at, name in enumerate(USES.values()) if name)


def test_a_count_that_wrapped_in_a_narrow_variable_is_named(tmp_path):
    body = """LocalTensor<float> u(TPosition::VECCALC, 0, 1024); uint8_t hash = n * 77; out[0] = hash; \
        Duplicate(u, 1.0f, hash % 8 + 1);
        uint8_t count = n;
        Duplicate(u, 1.0f, count);"""
    kernel = scalar_kernel(tmp_path, body)
    assert not outputs(kernel, 1, 200)[1].findings
    finding = first_fault(kernel, np.zeros(1, np.int64), 300)
    assert (finding.kind, lines_of(finding)) == ("field_overflow", [2, 3])
    assert "300 wraps to 44 in 'count'" in finding.message


def test_a_loops_bound_that_wrapped_is_a_warning(tmp_path):
    kernel = scalar_kernel(tmp_path, "uint8_t tiles = n; for (int i = 0; i < tiles; i++) out[0] = i;")
    out, run = outputs(kernel, 1, 300)
    assert out[0] == 43 and any("300 wraps to 44 in 'tiles'" in finding.message for finding in run.findings)


def test_a_fault_in_the_standard_library_is_at_the_users_line(tmp_path):
    kernel = scalar_kernel(tmp_path, "int a[4]; std::fill_n(a, n, 1);", "#include <algorithm>\n")
    assert lines_of(first_fault(kernel, np.zeros(1, np.int64), 5)) == [2]


def test_what_cannot_run_here_is_listed_before_the_launch(tmp_path):
    body = 'asm volatile("nop");\n__atomic_fetch_add(out, 1, 0);\nsystem("ls");\nout[0] = (long double)n / 3;'
    body += "\nextern int elsewhere; out[0] = elsewhere;"
    with pytest.raises(pm.KernelError) as raised:
        scalar_kernel(tmp_path, body, 'extern "C" int system(const char*);')
    assert [(each.kind, *lines_of(each)) for each in raised.value.findings] == [("unsupported", n) for n in range(1, 6)]


def test_printf_prints_core_by_core(tmp_path, capsys):
    body = (
        'const char* words[] = {"no", "yes"}; printf("%d:%s %5.2f %lx%%|", (int)GetBlockIdx(), words[n], 0.5f, 255L);'
    )
    outputs(scalar_kernel(tmp_path, body), 1, 1, cores=2)
    assert capsys.readouterr().out == "0:yes  0.50 ff%|1:yes  0.50 ff%|"


def test_a_vector_function_prints_at_every_call(tmp_path, capsys):
    before = '__simd_vf__ inline void show(int i, float x) { printf("%d %.1f|", i, x); printf("."); }'
    body = "for (int i = 0; i < 3; i++) asc_vf_call<show>(i / 2, 0.5f * i + GetBlockIdx());"
    outputs(scalar_kernel(tmp_path, body, before), 1, 1, cores=2)
    assert capsys.readouterr().out == "0 0.0|.0 0.5|.1 1.0|.0 1.0|.0 1.5|.1 2.0|."


def test_globals_and_statics_start_afresh_on_every_core_and_launch(tmp_path):
    before = "int seed() { return 7; } int total = seed(); int next() { static int calls; return ++calls; }"
    kernel = scalar_kernel(tmp_path, "next(); total += next(); out[64 * GetBlockIdx()] = total;", before)
    assert [outputs(kernel, 128, 0, cores=2)[0][::64].tolist() for _ in range(2)] == [[9, 9]] * 2


def test_half_and_bfloat16_convert_to_each_other(tmp_path):
    before = """template <typename T> T given(half h) { T t; t = h; return t; }
        half back(bfloat16_t b) { return b; }"""
    body = """half h = 258 + n; bfloat16_t b = n ? h : half(0); out[0] = b; out[1] = given<bfloat16_t>(h);
        out[2] = given<int>(h); out[3] = back(b); out[4] = static_cast<bfloat16_t>(h);"""
    assert outputs(scalar_kernel(tmp_path, body, before), 5, 1)[0].tolist() == [260, 260, 259, 260, 260]
