"""The summary's costliest lines, and what C++ users read in findings and advice."""

import subprocess
import sys

import numpy as np
import pytest
from analysis.kernels import empty, ordered_by_hand, streamed
from cpp.running import first_fault

import perfmodel as pm

SOURCE = """__aicore__ inline void Grow(const LocalTensor<float>& data, int count) {
    Exp(data, data,  // The costly one.
        count);
}
__global__ void k(__gm__ float* x, __gm__ float* y, int tiles, int count) {
    TPipe pipe; TBuf<> work; pipe.InitBuffer(work, 45056);
    GlobalTensor<float> in, out; in.SetGlobalBuffer(x); out.SetGlobalBuffer(y);
    LocalTensor<float> data = work.Get<float>();
    for (int tile = 0; tile < tiles; tile++) {
        DataCopy(data, in[tile * 4096], 4096);
        PipeBarrier<PIPE_ALL>();
        Grow(data, 64);
        for (int pass = 0; pass < 8; pass++) Grow(data, count);
        PipeBarrier<PIPE_ALL>();
        DataCopy(out[tile * 4096], data, 4096);
        if (count == 64) DataCopy(out[tile * 4096], data, 4096);
        PipeBarrier<PIPE_ALL>();
    }
}"""


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    path = tmp_path_factory.mktemp("costliest") / "kernel.cpp"
    path.write_text('#include "kernel_operator.h"\nusing namespace AscendC;\n' + SOURCE)
    return lambda count: (pm.load_source(path), *np.zeros((2, 8 * 4096), np.float32), 8, count)


def test_they_are_the_top_of_the_table_of_lines():
    run = streamed(passes=8)
    top, row = run.costliest_lines[0], run.lines.iloc[0]
    assert (top.source, top.op, top.text) == (row["source"], "exp", "ac.exp(dst, dst, tile)")
    assert top.critical_us == pytest.approx(row["critical_us"]) == pytest.approx(top.share * run.task_us)
    assert f"{top.critical_us:.2f} us {top.share:4.0%}  kernels.py:" in repr(run) and top.text in repr(run)
    assert run.to_dict()["costliest_lines"][0] == top._asdict()
    assert pm.launch(empty).costliest_lines == []


def test_a_summary_needs_no_pandas():
    code = "import sys, perfmodel as pm; assert 'costliest' in repr(pm.run('binary', data=False)); print(*sys.modules)"
    assert "pandas" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_a_line_of_cpp_is_quoted_whole_with_its_costliest_caller(launch):
    top = pm.launch(*launch(4096)).costliest_lines[0]
    assert (top.op, top.text) == ("Exp", "Exp(data, data, count);")
    assert top.source.endswith("kernel.cpp:4") and top.called_from.endswith("kernel.cpp:15")


def test_doubling_a_buffer_costs_all_of_it_in_the_terms_of_cpp(launch):
    (found,) = (each for each in pm.launch(*launch(4096)).advice if each.kind == "more_buffers")
    assert "in place of PipeBarrier<PIPE_ALL>(), for 44.0 KiB more UB" in found.message


def test_a_small_cost_is_given_in_bytes():
    assert any("for 32 B more UB" in each.message for each in ordered_by_hand(tile=8).advice)


def test_faults_name_calls_as_cpp_does(launch):
    assert "Exp reaches" in first_fault(*launch(20000)).message
    assert "add PipeBarrier<PIPE_MTE3>() between them" in first_fault(*launch(64)).message
