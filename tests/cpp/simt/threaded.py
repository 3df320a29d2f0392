"""Runs small SIMT kernels. Each has the arrays `x` and `y`, and the body of its thread function starts on line 1."""

import numpy as np
from cpp.running import complaints, kernel_of, lines_of
from cpp.support import load

import perfmodel as pm


def thread_kernel(folder, body, threads=64, x="int", y="int", before="", bound=2048):
    """The body knows its thread as `t`. The kernel, which starts the threads, is on line 100."""
    parameters = f"__gm__ {x}* x, __gm__ {y}* y"
    return kernel_of(
        folder,
        f"{before} __simt_vf__ LAUNCH_BOUND({bound}) inline void f({parameters}) {{ int t = threadIdx.x; {body} }}\n"
        f"#line 100\n__global__ __vector__ void k({parameters}) {{ asc_vf_call<f>(dim3({threads}), x, y); }}",
    )


def grid_kernel(folder, body, x="int", y="int", before=""):
    head = '#include "simt_api/asc_simt.h"\n#line 1\n'
    return load(folder, f"{head}{before} __global__ void k({x}* x, {y}* y) {{ int t = threadIdx.x; {body} }}")


def result(kernel, x, like, **options):
    """What a clean run leaves in `y`."""
    y = np.zeros_like(like)
    assert complaints(pm.launch(kernel, x, y, **options).findings) == []
    return y


def findings_of(kernel, *args, **options):
    try:
        return complaints(pm.launch(kernel, *args, **options).findings)
    except pm.KernelError as error:
        return complaints(error.findings)


def verdict(kernel, *args, **options):
    """The kind, the severity and the lines of each finding."""
    return [(each.kind, each.severity, lines_of(each)) for each in findings_of(kernel, *args, **options)]


def ints(count):
    return np.arange(count, dtype=np.int32)
