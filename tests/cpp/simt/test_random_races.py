"""Random accesses by random threads have a race exactly if comparing every pair of them finds one."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pytest
from cpp.simt.threaded import findings_of, thread_kernel
from hypothesis import given, settings
from hypothesis import strategies as st

STEPS, THREADS, CORES = 4, 64, 2
READ, WRITE, ATOMIC = 1, 2, 3
NOTHING, SHUFFLE, BARRIER = range(3)

# `x` has what comes before each step, and then for each step, core and thread its kind, size, offset and value.
BODY = f"""for (int step = 0; step < {STEPS}; step++) {{
    if (x[step] == {SHUFFLE}) asc_shfl(t, 0);
    if (x[step] == {BARRIER}) asc_syncthreads();
    __gm__ int* own = x + {STEPS} + 4 * ((step * {CORES} + blockIdx.x) * {THREADS} + t);
    __gm__ char* place = (__gm__ char*)y + own[2];
    if (own[0] == {ATOMIC}) asc_atomic_exch((__gm__ int*)place, own[3]);
    else if (own[1] == 1) use(own[0], place, own[3]);
    else if (own[1] == 4) use(own[0], (__gm__ int*)place, own[3]);
}}"""
USE = f"""void keep(int value) {{ int kept[1]; kept[0] = value; }}
template <typename T> void use(int kind, T* place, int value) {{
    if (kind == {READ}) keep(*place); else *place = value;
}}"""


class Use(NamedTuple):
    step: int
    core: int
    thread: int
    kind: int
    size: int
    offset: int


@st.composite
def uses(draw):
    kind = draw(st.sampled_from([READ, READ, WRITE, ATOMIC]))
    size = 4 if kind == ATOMIC else draw(st.sampled_from([1, 4]))
    core, thread = draw(st.sampled_from([0, 0, 0, 0, 1])), draw(st.sampled_from([0, 1, 31, 32, 63]))
    return Use(draw(st.integers(0, STEPS - 1)), core, thread, kind, size, size * draw(st.integers(0, 8 // size - 1)))


def races(a, b, between):
    overlap = a.offset < b.offset + b.size and b.offset < a.offset + a.size
    if not overlap or (a.kind == b.kind and a.kind != WRITE):
        return False
    strongest = max(between[min(a.step, b.step) + 1 : max(a.step, b.step) + 1], default=NOTHING)
    in_one_warp = a.thread // 32 == b.thread // 32
    is_ordered = a.thread == b.thread or strongest == BARRIER or (strongest == SHUFFLE and in_one_warp)
    return a.core != b.core or not is_ordered


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return thread_kernel(tmp_path_factory.mktemp("races"), BODY, threads=THREADS, before=USE)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(uses(), min_size=2, max_size=5, unique_by=lambda use: use[:3]),
    st.lists(st.sampled_from([NOTHING, SHUFFLE, BARRIER]), min_size=STEPS, max_size=STEPS),
)
def test_races_are_those_of_all_pairs(kernel, program, between):
    readers = {(use.core, use.thread) for use in program if use.kind == READ}
    # The pairs know nothing of the excuses for atomics: a read before one, and a ticket that is drawn last.
    program = [use for use in program if use.kind != ATOMIC or (use.core, use.thread) not in readers]
    atomic_core = next((use.core for use in program if use.kind == ATOMIC), 0)
    program = [use for use in program if use.kind != ATOMIC or use.core == atomic_core]
    table = np.zeros((STEPS, CORES, THREADS, 4), np.int32)
    for number, use in enumerate(program, 1):
        table[use[:3]] = *use[3:], number * 0x01010101
    found = findings_of(kernel, np.append(np.int32(between), table), np.zeros(2, np.int32), cores=CORES)
    expected = any(races(a, b, between) for a, b in combinations(program, 2))
    assert {(each.kind, each.severity) for each in found} == ({("race", "fault")} if expected else set())
