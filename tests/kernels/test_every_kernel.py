"""What holds for all the built-in kernels: any shape, any tiling, timing-only runs and the command line."""

import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import perfmodel as pm
from perfmodel.api.workloads.catalog import built_in_names, find_workload
from perfmodel.cli import main
from perfmodel.engine.record import lockstep

FLOATS = ("f32", "f16", "bf16")


def flat(rows, cols):
    return {"count": rows * cols}


def matrix(rows, cols):
    return {"rows": rows, "cols": cols}


def streams(rows, cols):
    return {"tokens": max(rows // 4, 1), "d": cols}


SHAPES = {
    "binary": (flat, FLOATS, [{"op": "sub"}, {"op": "fused_mul_add", "form": "level0"}]),
    "log": (flat, FLOATS[:2], [{"base": "e"}, {"base": 2}, {"base": 10}]),
    "col_expand_expdif": (matrix, FLOATS[:2], [{"broadcast": "src1"}, {"broadcast": "src0"}]),
    "softmax": (matrix, FLOATS, [{}]),
    "rms_norm": (matrix, FLOATS, [{}, {"elementwise_affine": False, "eps": 0.5}]),
    "swiglu": (matrix, FLOATS, [{}]),
    "gelu": (matrix, FLOATS, [{"approximate": "none"}, {"approximate": "tanh"}]),
    "hc_post_fused": (streams, FLOATS, [{}]),
}
"""For each kernel: its size parameters for a matrix, its types, and its variants."""
TYPED = [(name, dtype) for name, (_, dtypes, _) in SHAPES.items() for dtype in dtypes]


def sizes(name, rows, cols):
    return SHAPES[name][0](rows, cols)


def assert_clean(run):
    assert run.verified
    assert not run.reported


def test_no_kernel_is_left_out():
    assert {*SHAPES, "hc_post"} == set(built_in_names())


@pytest.mark.parametrize(("name", "dtype"), TYPED)
@settings(max_examples=12)
@given(
    shape=st.tuples(st.integers(1, 70), st.integers(1, 140)) | st.tuples(st.integers(1, 9), st.integers(1, 3000)),
    tile=st.none() | st.integers(30, 1500),
    buffers=st.integers(1, 3),
    cores=st.none() | st.integers(1, 64),
    data=st.data(),
)
def test_random_shapes_and_tilings(name, dtype, shape, tile, buffers, cores, data):
    variant = data.draw(st.sampled_from(SHAPES[name][2]))
    run = pm.run(name, **sizes(name, *shape), **variant, dtype=dtype, tile=tile, buffers=buffers, cores=cores)
    assert_clean(run)
    assert run.cores <= (cores or 64)


@pytest.mark.parametrize(("name", "dtype"), TYPED)
@pytest.mark.parametrize("shape", [(1, 1), (20_001, 3), (1, 300_007)], ids=str)
def test_extreme_shapes(name, dtype, shape):
    assert_clean(pm.run(name, **sizes(name, *shape), dtype=dtype, cores=3))


@pytest.mark.parametrize("name", SHAPES)
def test_tiles_of_one_element(name):
    assert_clean(pm.run(name, **sizes(name, 3, 5), tile=1))


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("shape", [(1, 3), (77, 1001), (4096, 4096)], ids=str)
def test_command_line(name, shape, capsys):
    arguments = [f"{key}={value}" for key, value in sizes(name, *shape).items()]
    assert main(["run", name, *arguments, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["verified"] is True


@pytest.mark.parametrize("name", SHAPES)
def test_timing_only_gives_the_same_time(name):
    with_data, without = (pm.run(name, **sizes(name, 77, 1001), data=data) for data in (True, False))
    assert without.task_us == with_data.task_us
    assert not without.outputs


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("shape", [(1001, 777), (20, 100_003)], ids=str)
def test_a_few_runs_of_the_kernel_serve_all_cores(name, shape, monkeypatch):
    monkeypatch.setattr(lockstep.sys, "gettrace", lambda: None)  # coverage would pass for a debugger
    for variant in SHAPES[name][2]:
        run = pm.run(name, **sizes(name, *shape), **variant, cores=64, data=False)
        assert run.cores >= 20
        assert len(run.programs) <= 4


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("shape", [(4, 1 << 20), (1024, 4096)], ids=str)
@pytest.mark.parametrize("cores", [None, 48])
def test_large_jobs_use_all_the_cores_they_may(name, shape, cores):
    assert pm.run(name, **sizes(name, *shape), cores=cores, data=False).cores == (cores or 64)


@pytest.mark.parametrize("name", SHAPES)
def test_a_second_buffer_overlaps_the_pipes(name):
    single, double = (pm.run(name, **sizes(name, 64, 2048), tile=2048, cores=1, buffers=n, data=False) for n in (1, 2))
    assert double.task_us < 0.9 * single.task_us


@pytest.mark.parametrize("name", SHAPES)
def test_bypass_marks_loads_only(name):
    accesses = pm.run(name, **sizes(name, 8, 256), bypass_l2=True, data=False).accesses
    assert accesses.bypass_l2[~accesses.writes].any()
    assert not accesses.bypass_l2[accesses.writes].any()


@pytest.mark.parametrize("name", SHAPES)
def test_tuning_candidates_leave_the_result_right(name):
    tuning = find_workload(name).tuning
    for values in product(*((candidates[0], candidates[-1]) for candidates in tuning.values())):
        assert pm.run(name, **sizes(name, 16, 600), **dict(zip(tuning, values, strict=True))).verified


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("bad", [{"buffers": 9}, {"cores": 65}, {"tile": 0}], ids=str)
def test_impossible_tilings_are_refused(name, bad):
    with pytest.raises(pm.InputError, match=next(iter(bad))):
        pm.run(name, **bad)


@pytest.mark.parametrize("name", SHAPES)
def test_a_tile_beyond_ub_is_a_fault(name):
    with pytest.raises(pm.KernelError) as error:
        pm.run(name, **sizes(name, 1, 100_000), tile=100_000, cores=1, data=False)
    assert error.value.findings[0].kind == "ub_overflow"


@pytest.mark.parametrize("name", ["softmax", "rms_norm", "swiglu", "gelu", "hc_post_fused"])
def test_float_kernels_refuse_integers(name):
    with pytest.raises(pm.InputError, match="dtype must be f32, bf16 or f16"):
        pm.run(name, dtype=np.int32)
