"""What threads are counted to do, and the time that follows from it."""

import numpy as np
import pytest
from cpp.simt.threaded import grid_kernel, ints, thread_kernel

import perfmodel as pm
from perfmodel.model.thread_calls import ThreadCall, ThreadCount


def counts_of(run):
    (call,) = (command for command in run.programs[0].commands if type(command) is ThreadCall)
    return call.work.counts.sum(axis=0)


@pytest.mark.parametrize(
    ("stride", "lines", "passes"), [(0, 1, 1), (1, 1, 1), (2, 2, 1), (32, 32, 16), (16, 16, 8), (34, 32, 1)]
)
def test_lines_of_gm_and_passes_over_ub(tmp_path, stride, lines, passes):
    """A line has 128 B. UB has 32 subbanks of 8 B, and lanes that want one word share it."""
    body = f"""__ubuf__ int s[1100];
        for (int trip = 0; trip < 100; trip++) {{ keep(s[t * {stride}]); y[t] = x[t * {stride}]; }}"""
    kernel = thread_kernel(tmp_path, body, threads=32, before="void keep(int) {}")
    counts = counts_of(pm.launch(kernel, ints(1100), ints(32)))
    assert counts[[ThreadCount.GM_INSTRUCTIONS, ThreadCount.UB_INSTRUCTIONS]].tolist() == [200, 100]
    assert counts[[ThreadCount.LOADED_LINES, ThreadCount.STORED_LINES]].tolist() == [100 * lines, 100]
    assert counts[[ThreadCount.DISTINCT_LINES_READ, ThreadCount.UB_PASSES]].tolist() == [lines, 100 * passes]


def test_a_warp_runs_both_sides_of_a_branch_that_parts_it(tmp_path):
    body = """int v = x[t];
        if (x[t + 64]) for (int i = 0; i < 500; i++) v = v * 3 + i; else for (int i = 0; i < 500; i++) v = v * 5 - i;
        y[t] = v;"""
    kernel = thread_kernel(tmp_path, body)
    by_warp, by_lane = (counts_of(pm.launch(kernel, side % 2, ints(64))) for side in (ints(128) // 32, ints(128)))
    assert by_lane[ThreadCount.THREAD_INSTRUCTIONS] == by_warp[ThreadCount.THREAD_INSTRUCTIONS]
    assert by_lane[ThreadCount.WARP_INSTRUCTIONS] / by_warp[ThreadCount.WARP_INSTRUCTIONS] == pytest.approx(2, abs=0.01)


def test_a_coalesced_copy_is_bound_by_hbm_and_a_strided_one_is_slower(tmp_path):
    body = "int i = blockIdx.x * 1024 + t; ((float4*)y)[i] = ((float4*)x)[INDEX];"
    x = np.zeros(1 << 22, np.float32)
    plain, strided = (
        pm.launch(
            grid_kernel(tmp_path, body.replace("INDEX", index), "float", "float"), x, x.copy(), cores=1024, threads=1024
        )
        for index in ("i", "t * 1024 + blockIdx.x")
    )
    least_us = 2 * x.nbytes / 1.6e6
    assert (plain.bound, least_us < plain.task_us < 1.5 * least_us) == ("hbm", True)
    assert strided.task_us > 1.5 * plain.task_us
    assert ("4.0 lines" in plain.functions.chain[0], strided.functions.limit[0]) == (True, "gm")
    assert any("assumed figures for SIMT threads" in finding.message for finding in plain.findings)


def test_every_view_of_a_run_has_the_call(tmp_path):
    run = pm.launch(thread_kernel(tmp_path, "y[blockIdx.x * 64 + t] = x[t];"), ints(64), ints(128), cores=2)
    run.save(tmp_path / "run")
    assert run.functions[["function", "calls"]].to_numpy().tolist() == [["f", 2]]
    assert run.lines.busy_us.max() > 0
