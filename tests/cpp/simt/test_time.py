"""What threads are counted to do, and the time that follows from it."""

from dataclasses import replace

import numpy as np
import pytest
from cpp.simt.threaded import grid_kernel, ints, thread_kernel

import perfmodel as pm
from perfmodel.model.thread_calls import InstructionKind, ThreadCall, ThreadCount


def counts_of(run):
    (call,) = (command for command in run.programs[0].commands if type(command) is ThreadCall)
    return call.work.counts.sum(axis=(0, 1))


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """Runs the case that `y[0]` chooses, with the number `n` from `y[1]`."""
    bodies = {
        "strides": "for (int i = 0; i < 100; i++) { y[2 + t] = x[t * n]; s[t * n] = 0; }",
        "sides": """int v = x[t];
            if (x[t + 64]) for (int i = 0; i < 500; i++) v = v * 3 + i;
            else for (int i = 0; i < 500; i++) v = v * 5 - i;
            y[2 + t] = v;""",
        "rare side": "for (int i = 0; i < 320; i++) if ((i + t * n) % 32 == 0) y[2 + t] = x[t] / (i + 1);",
        "cache": """for (int pass = 0; pass < 4; pass++) for (int i = t; i < n; i += blockDim.x) sum += x[32 * i];
            y[2 + t] = sum;""",
        "hoisted": """for (int i = 0; i < 100; i++) { int unused = t / (i + 1);
            y[2 + t] = (t + 7) / n + (i + t) / n + (i + t) / n + (i + t) % n + i / 8; }""",
        "angles": "y[2 + t] = 100 * (sinf(t * 1.0f * n) + cosf(t * 1.0f * n));",
        "table": "for (unsigned i = blockIdx.x * 256 + t; i < 1 << 16; i += 8 * 256) sum += x[i * n / 16 % (1 << 18)];"
        "y[2 + blockIdx.x * 256 + t] = sum;",
        "atomics": "for (int i = 0; i < 50; i++) asc_atomic_add(y + 32 + t * n, 1);",
    }
    chosen = " ".join(f"if (which == {number}) {{ {body} }}" for number, body in enumerate(bodies.values()))
    body = f"__ubuf__ int s[1100]; int sum = 0, which = y[0], n = y[1]; {chosen}"
    kernel = grid_kernel(tmp_path_factory.mktemp("cases"), body)

    def run(name, n, x=None, threads=32, **options):
        y = np.zeros(4096, np.int32)
        y[:2] = list(bodies).index(name), n
        return pm.launch(kernel, ints(1 << 16) if x is None else x, y, threads=threads, **options)

    return run


@pytest.mark.parametrize(
    ("stride", "lines", "passes"), [(0, 1, 1), (1, 1, 1), (2, 2, 1), (32, 32, 16), (16, 16, 8), (34, 32, 1)]
)
def test_lines_of_gm_and_passes_over_ub(cases, stride, lines, passes):
    """A line has 128 B. UB has 32 subbanks of 8 B, and lanes that want one word share it. Two loads choose the case."""
    counts = counts_of(cases("strides", stride))
    assert counts[[ThreadCount.GM_INSTRUCTIONS, ThreadCount.UB_INSTRUCTIONS]].tolist() == [202, 100]
    assert counts[[ThreadCount.LOADED_LINES, ThreadCount.STORED_LINES]].tolist() == [100 * lines + 2, 200]
    assert counts[[ThreadCount.DISTINCT_LINES_READ, ThreadCount.UB_PASSES]].tolist() == [lines + 1, 100 * passes]


def test_a_warp_runs_both_sides_of_a_branch_that_parts_it(cases):
    by_warp, by_lane = (counts_of(cases("sides", 0, side % 2, 64)) for side in (ints(128) // 32, ints(128)))
    assert by_lane[ThreadCount.THREAD_INSTRUCTIONS] == by_warp[ThreadCount.THREAD_INSTRUCTIONS]
    assert by_lane[ThreadCount.WARP_INSTRUCTIONS] / by_warp[ThreadCount.WARP_INSTRUCTIONS] == pytest.approx(2, abs=0.03)


def test_a_warp_runs_a_rare_side_in_every_trip_in_which_any_lane_takes_it(cases):
    together, apart = (counts_of(cases("rare side", n))[InstructionKind.DIVISION] for n in (0, 1))
    assert (together, apart) == (10, pytest.approx(310, abs=10))


def test_the_data_cache_has_the_ub_that_the_kernel_leaves(cases):
    """It has 1,024 lines at most and 256 at least. Most of a working set of twice its size is missed in each pass."""
    roomy, cramped = (cases("cache", 512, threads=256, dynamic_ub_bytes=size) for size in (0, 210 * 1024))
    assert counts_of(roomy)[ThreadCount.MISSED_LINES] == 1 + 512
    assert 2.5 * 512 < counts_of(cramped)[ThreadCount.MISSED_LINES] < 4 * 512
    assert cramped.task_us > roomy.task_us


def test_scattered_reads_of_a_table_that_exceeds_l2_go_to_hbm_again(cases):
    x, device = ints(1 << 18), pm.load_device("950pr")
    small = replace(device, memory=replace(device.memory, l2_bytes=x.nbytes // 8))
    in_order, scattered, fitting = (
        cases("table", n, x, 256, cores=8, device=each, l2_start="empty").usage.hbm_bytes / x.nbytes
        for n, each in ((64, small), (40503, small), (40503, device))
    )
    assert (in_order, fitting) == pytest.approx((1, 1), abs=0.05)
    assert scattered > 3


def test_only_the_divisions_that_a_compiler_keeps_are_counted(cases):
    """One stands before the loop. In it, one serves two quotients and a remainder."""
    assert counts_of(cases("hoisted", 3))[InstructionKind.DIVISION] == 1 + 100


def test_a_warp_pays_once_for_the_large_angles_of_its_lanes(cases):
    assert [counts_of(cases("angles", n))[InstructionKind.LARGE_ANGLE] for n in (1, 3000)] == [0, 1]


def test_atomic_operations_of_all_cores_on_one_word_contend(cases):
    one_word, own_lines = (cases("atomics", n, cores=8) for n in (0, 32))
    assert counts_of(one_word)[ThreadCount.CONTENDED_ATOMICS] == 8 * 50 * 32
    assert (one_word.functions.limit[0], own_lines.functions.limit[0]) == ("contention", "gm")
    assert "bound by contention" in str(one_word)


def test_values_that_exceed_the_registers_of_the_launch_bound_are_spilled(tmp_path):
    names = [f"v{number}" for number in range(20)]
    updates = " ".join(f"{name} = {name} * 3 + i;" for name in names)
    body = f"int {', '.join(f'{name} = x[t]' for name in names)}; for (int i = 0; i < x[1]; i++) {{ {updates} }}"
    kernels = (thread_kernel(tmp_path, f"{body} y[t] = {' ^ '.join(names)};", bound=bound) for bound in (2048, 1024))
    tight, roomy = (pm.launch(kernel, ints(64) * 9, ints(64)) for kernel in kernels)
    assert (tight.functions.spills[0] > 0, roomy.functions.spills[0], tight.task_us > roomy.task_us) == (True, 0, True)


def test_a_coalesced_copy_is_bound_by_hbm_and_a_strided_one_is_slower(tmp_path):
    body = """for (int i = blockIdx.x * 1024 + t; i < 1 << 20; i += 64 * 1024)
        ((float4*)y)[i] = ((float4*)x)[x[0] ? i % 1024 * 1024 + i / 1024 : i];"""
    kernel = grid_kernel(tmp_path, body, "float", "float")
    x = np.zeros(1 << 22, np.float32)
    plain, strided = (pm.launch(kernel, x + is_strided, x.copy(), cores=64, threads=1024) for is_strided in (0, 1))
    least_us = 2 * x.nbytes / 1.6e6
    assert (plain.bound, plain.functions.limit[0], least_us < plain.task_us < 1.5 * least_us) == ("hbm", "hbm", True)
    assert strided.task_us > plain.task_us and strided.functions.limit[0] in ("l2", "gm")


def test_every_view_of_a_run_has_the_call(tmp_path):
    run = pm.launch(thread_kernel(tmp_path, "y[blockIdx.x * 64 + t] = x[t];"), ints(64), ints(128), cores=2)
    run.save(tmp_path / "run")
    assert run.functions[["function", "calls"]].to_numpy().tolist() == [["f", 2]]
    assert run.lines.busy_us.max() > 0
