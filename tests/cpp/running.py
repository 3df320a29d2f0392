"""Runs small kernels whose first argument is an array of results."""

import numpy as np
import pytest
from cpp.support import load

import perfmodel as pm

HEAD = '#include "kernel_operator.h"\nusing namespace AscendC;\n#line 1\n'


def kernel_of(folder, text):
    return load(folder, HEAD + text)


def scalar_kernel(folder, body, before=""):
    """`before` and the body share line 1, unless they hold line breaks."""
    return kernel_of(folder, f"{before} __global__ void k(__gm__ int64_t* out, int n) {{ {body} }}")


def outputs(kernel, count, *args, **options):
    out = np.full(count, -1, np.int64)
    return out, pm.launch(kernel, out, *args, **options)


def first_fault(kernel, *args, **options):
    with pytest.raises(pm.KernelError) as raised:
        pm.launch(kernel, *args, **options)
    return raised.value.findings[0]


def lines_of(finding):
    return [int(place.rpartition(":")[2]) for place in finding.locations]


def complaints(findings):
    return [finding for finding in findings if finding.severity != "advice" and finding.kind != "assumed_timing"]
