"""What a fresh process finds of the vector functions that an earlier one compiled."""

import os
import subprocess
import sys

from cpp.support import KERNELS

WITHOUT_COMPILER = "from perfmodel.engine.native import compiler; compiler.object_code = lambda *_: exit('compiled')"


def is_verified(workload, before="pass", **variables):
    code = f"import perfmodel as pm; {before}; print(pm.run({workload}).verified)"
    ended = subprocess.run([sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout == "True\n"


def test_a_second_run_of_cpp_compiles_nothing():
    workload = f"{f'{KERNELS}/scale/workload.py:scale'!r}, per_core=4096"
    assert is_verified(workload)
    assert is_verified(workload, before=WITHOUT_COMPILER)


def test_a_python_kernel_needs_no_cache(tmp_path):
    assert is_verified("'softmax', rows=8", PERFMODEL_CACHE=str(tmp_path / "cache"))
    assert not (tmp_path / "cache").exists()
