"""Seeded random programs give what g++ gives. They mix what the instrumenter treats differently."""

import random

import pytest
from cpp.running import outputs, scalar_kernel
from cpp.support import native_output, needs_compiler

INTEGERS = [f"{sign}int{bits}_t" for bits in (8, 16, 32, 64) for sign in ("", "u")]
RESULTS = 64
PRELUDE = """
struct Small { int16_t a; int8_t b; int32_t c; };
struct Floats { float x, y, z; };
struct Large { int64_t v[5]; Small s; unsigned low : 3, middle : 11; int high : 7; };
struct Figure { virtual int64_t area(int k) const { return k; } };
struct Square : Figure { int side = 3; int64_t area(int k) const override { return side * k + 1; } };
const int TABLE[2][4] = {{3, 1, 4, 1}, {5, 9, 2, 6}};
int64_t total = 11, *alias = &total;
Small shuffled(Small s) { return {int16_t(s.c), int8_t(s.a), s.b * 3}; }
Floats turned(Floats f) { return {f.y, f.z * 0.5f, f.x + 1}; }
Large grown(Large l, int k) { l.v[k & 3] += l.s.c; l.middle += k; return l; }
int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
int64_t twice(int64_t v) { return 2 * v; }
int64_t negated(int64_t v) { return -v; }
template <typename T> void exchange(T& a, T& b) { T c = a; a = b; b = c; }
"""
LOCALS = """Small s{1, 2, 3}; Floats f{1.5f, -2, 0.1f}; Large l{}; Figure plain; Square square; int32_t a[8] = {n};
_Float16 h = 0.3f; int64_t (*functions[])(int64_t) = {twice, negated};"""


class Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def place(self):
        choices = [
            "s.a",
            "s.b",
            "s.c",
            "l.low",
            "l.middle",
            "l.high",
            "l.s.c",
            "total",
            "*alias",
            "a[v0 & 7]",
            "l.v[v1 & 3]",
        ]
        return self.rng.choice(choices + [f"v{number}" for number in range(2, len(INTEGERS))])

    def value(self, depth):
        rng = self.rng
        if depth == 0:
            return f"({rng.choice([self.place(), self.place(), 'v0', 'v1', '0x80000000', '255', '-7', '(1L << 40)'])})"
        a, b = self.value(depth - 1), self.value(rng.randrange(depth))
        return rng.choice(
            [
                *(f"({a} {operator} {b})" for operator in ("+", "-", "*", "&", "|", "^", "<", "==", "&&")),
                f"({a} {rng.choice('/%')} (({b} & 63) + 1))",
                f"({a} {rng.choice(['<<', '>>'])} ({b} & 31))",
                f"({b} ? {a} : ~{a})",
                f"({rng.choice(INTEGERS)}){a}",
                f"int64_t(__int128({a}) * 1000003 * {b} / 77777 >> 3)",
                f"int64_t(f.x * int16_t({a}) / 0.7)",
                f"int64_t(64 * float(_Float16(int8_t({a}) / 7.0f)))",
                f"TABLE[{a} & 1][{b} & 3]",
                f"fibonacci({a} & 7)",
                f"functions[{a} & 1]({b})",
                f"({a} & 1 ? &plain : (Figure*)&square)->area({b})",
                f"([&](auto k) {{ return k + {b}; }})({a})",
                f"__builtin_popcountll({a})",
                f"((uint8_t*)&l.v)[{a} & 31]",
            ]
        )

    def statement(self, depth):
        rng, value = self.rng, self.value(self.rng.randint(1, 3))
        simple = [
            *[f"{self.place()} {rng.choice(['=', '+=', '^=', '*='])} {value};"] * 4,
            *[f"out[{rng.randrange(RESULTS)}] += {value};"] * 4,
            "s = shuffled(s); exchange(s, l.s);",
            "f = turned(f); h = h * _Float16(0.75f); h = h + _Float16(f.z); total += 1000 * float(h);",
            f"l = grown(l, {value});",
            "__builtin_memmove(a + 1, a, 20);",
        ]
        if depth == 0 or rng.random() < 0.6:
            return rng.choice(simple)
        jump = rng.choice(["break", "continue"])
        one, other = (" ".join(self.statement(depth - 1) for _ in range(3)) for _ in range(2))
        return rng.choice(
            [
                f"if ({value}) {{ {one} }} else {{ {other} }}",
                f"for (int i = 0; i < 4; i++) {{ v0 += i; {one} if ({value} & 1) {jump}; {other} }}",
                f"switch ({value} & 3) {{ case 0: {one} case 2: {other} break; default: v1++; }}",
            ]
        )

    def program(self):
        variables = "".join(
            f"{name} v{number} = n * {self.rng.getrandbits(40)};" for number, name in enumerate(INTEGERS)
        )
        return variables + LOCALS + "\n".join(self.statement(2) for _ in range(25))


@needs_compiler
@pytest.mark.parametrize("seed", range(4))
def test_a_random_program_gives_what_gcc_gives(seed, tmp_path):
    body = Generator(seed).program()
    text = f"""#include <cstdint>\n#include <cstdio>\n{PRELUDE} void k(int64_t* out, int n) {{ {body} }}
        int main() {{
            int64_t out[{RESULTS}];
            for (auto& v : out) v = -1;
            k(out, 5);
            for (long v : out) printf("%ld ", v);
        }}"""
    out, run = outputs(scalar_kernel(tmp_path, body, PRELUDE), RESULTS, 5)
    assert [out.tolist()] == native_output(tmp_path, text)
    assert "uninitialized" not in {finding.kind for finding in run.findings}
