"""A launch with more blocks than cores, which take turns."""

import pytest

import perfmodel as pm

SOURCE = """#include "kernel_operator.h"
#include "acl/acl.h"
#include <cstdlib>
using namespace AscendC;
int started = 0;
__simt_vf__ inline void number(__ubuf__ int* row, int more) { row[threadIdx.x] = blockIdx.x + gridDim.x + more; }
__global__ __vector__ void mark(__gm__ int* y, bool meets) {
    TPipe pipe;
    TQue<TPosition::VECOUT, 1> queue;
    pipe.InitBuffer(queue, 1, 32);
    LocalTensor<int> row = queue.AllocTensor<int>();
    asc_vf_call<number>(dim3(8), (__ubuf__ int*)row.GetPhyAddr(), started++);
    queue.EnQue(row), row = queue.DeQue<int>();
    GlobalTensor<int> out;
    out.SetGlobalBuffer(y + 8 * GetBlockIdx());
    DataCopy(out, row, 8), queue.FreeTensor(row);
    if (meets) SyncAll();
}
int main(int count, char**) {
    int *y, seen[8 * 200];
    aclInit(nullptr), aclrtSetDevice(0), aclrtMalloc((void**)&y, sizeof seen, ACL_MEM_MALLOC_HUGE_FIRST);
    for (int blocks : {64, 64, 200}) mark<<<blocks, 0, nullptr>>>(y, count > 1);
    aclrtSynchronizeDevice(), aclrtMemcpy(seen, sizeof seen, y, sizeof seen, ACL_MEMCPY_DEVICE_TO_HOST);
    for (int i = 0; i < 8 * 200; i++) if (seen[i] != i / 8 + 200) return 1;
}
"""


def test_each_block_starts_afresh_and_none_can_wait_for_all(tmp_path):
    (path := tmp_path / "blocks.asc").write_text(SOURCE)
    run = pm.run_program(path)
    _, once, in_turns = run.launches
    assert (run.exit_status, in_turns.cores, in_turns.findings) == (0, 64, [])
    assert in_turns.usage.stored_bytes == 200 * 32 and in_turns.functions.calls.tolist() == [200]
    assert in_turns.timeline.cycles > once.timeline.cycles
    with pytest.raises(pm.KernelError, match="SyncAll waits for all 200 blocks"):
        pm.run_program(path, ["meet"])
