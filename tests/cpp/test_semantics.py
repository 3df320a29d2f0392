"""The language's meaning, against g++."""

import random
import re

import pytest
from cpp.support import KERNELS, load, native_output, needs_compiler, results

pytestmark = needs_compiler

PROGRAM = (KERNELS / "semantics.cpp").read_text()
CASES = re.findall(r"^CASE\((\w+)\)", PROGRAM, re.MULTILINE)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    head = "#include <cstdio>\n#define GM\n#define CASE(name) void name(Out out, int n)\n"
    runs = "".join(
        f"{{ int64_t a[200]; std::fill(a, a + 200, -12345); {name}(Out{{a}}, 3);"
        'for (auto v : a) printf("%ld ", v); puts(""); }'
        for name in CASES
    )
    lines = native_output(tmp_path_factory.mktemp("native"), f"{head}{PROGRAM}\nint main() {{ {runs} }}")
    return dict(zip(CASES, lines, strict=True))


@pytest.mark.parametrize("name", CASES)
def test_program_gives_what_the_compiler_gives(name, expected, tmp_path):
    entry = f"__global__ void run(__gm__ int64_t* out, int n) {{ {name}(Out{{out}}, n); }}"
    kernel = load(tmp_path, PROGRAM + entry, defines={"GM": "__gm__", "CASE(name)": "void name(Out out, int n)"})
    assert results(kernel, 200, 3) == expected[name]


INTEGERS = {f"{sign}int{bits}_t": (bits, not sign) for bits in (8, 16, 32, 64) for sign in ("", "u")}


def random_integer(rng, depth):
    """An expression without undefined behaviour: divisors are positive, and shift counts are in range."""
    if depth == 0:
        constant = rng.choice(["3", "255", "0x80000000", "65535u", "2147483647", "1L << 40", "077", "'a'", "true"])
        return f"v{rng.randrange(len(INTEGERS))}" if rng.random() < 0.75 else f"({constant})"
    a, b, choice = random_integer(rng, depth - 1), random_integer(rng, rng.randrange(depth)), rng.random()
    if choice < 0.5:
        return f"({a} {rng.choice(['+', '-', '*', '&', '|', '^', '+', '-', '*', '<', '>=', '==', '&&', '||'])} {b})"
    if choice < 0.62:
        return f"({a} {rng.choice('/%')} (({b} & 63) + 1))"
    if choice < 0.72:
        return f"({a} {rng.choice(['<<', '>>'])} ({b} & 31))"
    if choice < 0.8:
        return f"({rng.choice('-~!+')}{a})"
    if choice < 0.86:
        return f"({b} ? {a} : {random_integer(rng, 0)})"
    if choice < 0.9:
        return f"int64_t((float(int32_t({a})) * 0.37f + int16_t({b})) / {rng.choice(['3', '0.7f', '1.1'])})"
    return f"({rng.choice(list(INTEGERS))}){a}"


@pytest.mark.parametrize("seed", range(3))
def test_random_expressions_give_what_the_compiler_gives(seed, tmp_path):
    rng = random.Random(seed)
    lines = [random_integer(rng, rng.randint(1, 4)) for _ in range(300)]
    body = "".join(f"out[{index}] = {line};\n" for index, line in enumerate(lines))
    parameters = ", ".join(f"{name} v{index}" for index, name in enumerate(INTEGERS))
    rows = [
        [
            rng.choice([0, 1, (1 << bits) - 1, rng.getrandbits(bits)]) - (signed << bits - 1)
            for bits, signed in INTEGERS.values()
        ]
        for _ in range(4)
    ]
    calls = "".join(
        f'f(out, {", ".join(f"{value % 2**64}UL" for value in row)});for (auto v : out) printf("%ld ", v); puts("");'
        for row in rows
    )
    program = f"void f(int64_t* out, {parameters}) {{ {body} }} int main() {{ int64_t out[300]; {calls} }}"
    expected = native_output(tmp_path, f"#include <cstdint>\n#include <cstdio>\n{program}")
    kernel = load(tmp_path, f"__global__ void f(__gm__ int64_t* out, {parameters}) {{ {body} }}")
    for row, wanted in zip(rows, expected, strict=True):
        found = results(kernel, 300, *row)
        assert [line for line, a, b in zip(lines, found, wanted, strict=True) if a != b] == []
