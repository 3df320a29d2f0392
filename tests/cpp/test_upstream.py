"""The vendor's files, unmodified, against the built-in kernels that were written from their description."""

import ml_dtypes
import numpy as np
import pytest
from cpp.support import load

import perfmodel as pm

HC_POST = """#include "hc_post_bfloat16.h"
__global__ void hc_post(GM_ADDR x, GM_ADDR residual, GM_ADDR post, GM_ADDR comb, GM_ADDR y, GM_ADDR tiling) {
    GET_TILING_DATA_WITH_STRUCT(HcPostTilingData, data, tiling);
    AscendC::TPipe pipe;
    HcPostRegBase::HcPostRegBaseBfloat16<bfloat16_t, float> op;
    op.Init(x, residual, post, comb, y, nullptr, &data, &pipe);
    op.Process();
}"""

LOG = """#include "log_3510_impl.h"
using namespace AscendC;
__global__ void logarithm(__gm__ ELEMENT* x, __gm__ ELEMENT* y, uint32_t count, float factor) {
    GlobalTensor<ELEMENT> from, to; from.SetGlobalBuffer(x); to.SetGlobalBuffer(y);
    LocalTensor<ELEMENT> src(TPosition::VECIN, 0, count), dst(TPosition::VECOUT, 32768, count);
    DataCopy(src, from, count);
    PipeBarrier<PIPE_ALL>();
    auto in = (__ubuf__ ELEMENT*)src.GetPhyAddr(), out = (__ubuf__ ELEMENT*)dst.GetPhyAddr();
    if (factor == 1) LogImpl<ELEMENT>(out, in, count); else asc_vf_call<LogXImpl<ELEMENT>>(out, in, count, factor);
    PipeBarrier<PIPE_ALL>();
    DataCopy(to, dst, count);
}"""


def outcome(run):
    try:
        return run()
    except pm.KernelError as error:
        return error.run or error


@pytest.mark.parametrize(("d", "tile"), [(1024, 1024), (2304, 1024), (1056, 1024), (1032, 1032)])
def test_hc_post_has_the_same_bits_time_and_defects(shared, tmp_path, d, tile):
    kernel, rng = load(tmp_path, HC_POST, include_dirs=[shared / "upstream"]), np.random.default_rng(0)
    shapes = {"x": (11, d), "residual": (11, 4, d), "post": (11, 4), "comb": (11, 4, 4)}
    inputs = {
        name: rng.normal(size=shape).astype(ml_dtypes.bfloat16 if d in shape else np.float32)
        for name, shape in shapes.items()
    }
    tiling = {"usedCoreNum": 4, "hcParam": 4, "dParam": d, "batchOneCore": 3, "batchOneCoreTail": 2, "frontCore": 3}
    tiling |= {"dSplitTime": d // tile, "dOnceDealing": tile, "dLastDealing": d % tile}
    y = np.zeros_like(inputs["residual"])
    translated = outcome(lambda: pm.launch(kernel, *inputs.values(), y, tiling, cores=4))
    built_in = outcome(lambda: pm.run("hc_post", inputs=inputs, tile=tile, cores=4, verify=False, allow_defects=True))
    faults = [{f.kind for f in run.findings if f.severity == "fault"} for run in (translated, built_in)]
    assert faults[0] == faults[1] and bool(faults[0]) == (d % 64 != 0)
    if not faults[0]:
        assert y.tobytes() == built_in.outputs["y"].tobytes()
        assert translated.task_us == pytest.approx(built_in.task_us, rel=0.03)


@pytest.mark.parametrize("base", ["e", 2, 10])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_log_has_the_same_bits(shared, tmp_path, base, dtype):
    kernel = load(tmp_path, LOG, include_dirs=[shared / "upstream"], defines={"ELEMENT": dtype})
    x = np.geomspace(1e-3, 6e4, 2000).astype(dtype)
    y, factor = np.zeros_like(x), {"e": 1, 2: 1 / np.log(2), 10: dtype(1 / np.log(10))}[base]
    pm.launch(kernel, x, y, len(x), factor)
    assert y.tobytes() == pm.run("log", inputs={"src": x}, base=base).outputs["dst"].tobytes()
