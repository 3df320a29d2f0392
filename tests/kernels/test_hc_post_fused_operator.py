"""The operator in Ascend C, against the built-in kernel that it was written from."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import perfmodel as pm
from perfmodel.cli import main
from perfmodel.model.dtypes import as_dtype

FOLDER = Path(__file__).resolve().parents[2] / "kernels/hc_post_fused"


@pytest.mark.parametrize(
    ("tokens", "d", "hc", "dtype", "coef_dtype"),
    [
        (8, 4096, 4, "bf16", "f32"),
        (1, 7168, 4, "bf16", "f32"),
        (300, 4112, 4, "bf16", "f32"),
        (900, 23, 4, "bf16", "f32"),
        (33, 520, 4, "f16", "f16"),
        (70, 1536, 8, "f32", "bf16"),
    ],
)
def test_it_gives_the_built_in_kernels_bits_and_time(tokens, d, hc, dtype, coef_dtype):
    random = np.random.default_rng(0)
    shapes = {"x": (d,), "residual": (hc, d), "post": (hc,), "comb": (hc, hc)}
    inputs = {
        name: random.normal(size=(tokens, *shape)).astype(as_dtype(each).dtype)
        for (name, shape), each in zip(shapes.items(), (dtype, dtype, coef_dtype, coef_dtype), strict=True)
    }
    operator, built_in = (pm.run(each, inputs=inputs) for each in (FOLDER, "hc_post_fused"))
    assert operator.verified and not operator.reported
    assert operator.outputs["y"].tobytes() == built_in.outputs["y"].tobytes()
    assert operator.cores == built_in.cores
    assert operator.task_us == pytest.approx(built_in.task_us, rel=0.05)


def test_its_tiling_refuses_shapes_that_do_not_fit_together():
    with pytest.raises(pm.InputError, match=r"residual must be \[hc, d\]"):
        pm.run(FOLDER, x="bf16:8x64", residual="bf16:8x4x32", post="f32:8x4", comb="f32:8x4x4")


def test_its_cases_pass_and_catch_a_mistake_in_its_tiling(tmp_path, capsys):
    assert main(["test", str(FOLDER), "--workers", "1"]) == 0
    copy = shutil.copytree(FOLDER, tmp_path / FOLDER.name)
    tiling = next(copy.glob("op_host/arch35/*.cpp"))
    right = "DivideUp(problem.columns, tiling.stripColumns)"
    tiling.write_text(tiling.read_text().replace(right, "problem.columns / tiling.stripColumns"))
    assert main(["test", str(copy), "--workers", "1"]) == 1
    assert "never written" in capsys.readouterr().out
