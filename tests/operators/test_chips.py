"""Operators that are built for other chips than the default one."""

import numpy as np
import pytest

import perfmodel as pm

FOLDER = "math/scale_add/"
TABLE = """input_shapes,input_dtypes,output_shapes,output_dtypes
"((100,), None)",float16,"((100,),)",float16
"((100,), None)",float32,"((100,),)",float32
"""
LAYOUTS = """input_shapes,input_ori_shapes,input_formats,input_ori_formats,input_dtypes,output_shapes,output_dtypes
"((1, 2, 4, 4), None)","((1, 2, 4, 4), None)",NCHW,NCHW,float16,"((1, 2, 4, 4),)",float16
"((2, 1, 16, 16), None)","((16, 32), None)",FRACTAL_NZ,ND,float16,"((2, 1, 16, 16),)",float16
"""


@pytest.fixture
def only_910b(edited):
    edited(f"{FOLDER}CMakeLists.txt", "elsewhere.cpp", "scale_add_apt.cpp")
    return edited(f"{FOLDER}op_host/scale_add_def.cpp", 'AICore().AddConfig("ascend950", config);', "")


def test_an_operator_runs_on_the_chip_that_it_is_built_for(only_910b):
    x = np.arange(100, dtype=np.float16)
    run = pm.run(only_910b, inputs={"x": x}, scale=2.0)
    assert (run.device.name, run.outputs["y"].tolist()) == ("910b", (2 * x).tolist())
    assert [each.message for each in run.reported] == ["ScaleAdd has no build for 950pr, so it ran on 910b"]
    with pytest.raises(pm.InputError, match="no build for 950dt; it is built for ascend910b, so use the device 910b"):
        pm.run(only_910b, inputs={"x": x}, device="950dt")

    (only_910b / "tests/st/arch35").mkdir(parents=True)
    (only_910b / "tests/st/arch35/cases.csv").write_text(TABLE)
    (golden := only_910b / "golden.py").write_text("def golden(x, bias, scale, **_):\n    return x * scale\n")
    assert [case.status for case in pm.run_tests(only_910b, golden=golden, workers=1).cases] == ["passed", "skipped"]


def test_a_borrowed_row_is_skipped_only_for_a_layout_that_the_definition_lacks(only_910b, edited):
    (only_910b / "tests/st/arch35").mkdir(parents=True)
    (only_910b / "tests/st/arch35/cases.csv").write_text(LAYOUTS)
    (golden := only_910b / "golden.py").write_text("def golden(x, bias, scale, **_):\n    return x * scale\n")
    plain, tiled = pm.run_tests(only_910b, golden=golden, workers=1).cases
    assert (plain.status, tiled.status) == ("passed", "skipped")
    assert "definition lacks the format FRACTAL_NZ for x" in tiled.reason

    formats = 'Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_'
    edited(f"{FOLDER}op_host/scale_add_def.cpp", f"{formats}ND", f"{formats}FRACTAL_NZ")
    assert pm.run_tests(only_910b, golden=golden, workers=1).cases[1].status == "passed"


def test_a_fault_comes_with_the_error_that_its_tiling_logged_and_ignored(edited):
    tiling, declaration = f"{FOLDER}op_host/scale_add_tiling.cpp", "ScaleAddTiling tiling;"
    edited(tiling, declaration, f'REPORT_INNER_ERR_MSG("E19999", "x is too long");\n    {declaration}')
    folder = edited(tiling, "set_elements(elements)", "set_elements(elements > 64 ? 64 : elements)")
    assert not pm.run(folder, x="f32:64").reported
    with pytest.raises(pm.KernelError, match=r"logged an error: x is too long at .*scale_add_tiling\.cpp:\d+"):
        pm.run(folder, x="f32:72")


def test_a_copy_may_round_the_end_of_a_tensor_up_to_a_block(edited):
    store = "DataCopy(results[start], ys, count / 8 * 8 + 8); //"
    edited(f"{FOLDER}op_kernel/scale_add_apt.cpp", "DataCopyPad(results[start], ys,", store)
    padded = "DataCopyPad(tile, source, DataCopyExtParams{1, uint32_t(count * sizeof(T)), 0, 0, 0}, "
    rounded = "DataCopy(tile, source, count / 8 * 8 + 8); //"
    folder, x = edited(f"{FOLDER}op_kernel/scale_add_apt.cpp", padded, rounded), np.arange(20, dtype=np.float32)
    run = pm.run(folder, inputs={"x": x}, scale=2.0)
    assert run.outputs["y"].tolist() == (2 * x).tolist()
    assert [(each.kind, each.severity) for each in run.reported] == [("out_of_bounds", "warning")] * 2
    with pytest.raises(pm.KernelError, match="8 elements past the end of 'y'"):
        pm.run(folder, inputs={"x": x}, y="f32:16")
    with pytest.raises(pm.KernelError, match="8 elements past the end of 'x'"):
        pm.run(folder, inputs={"x": x[:16]})
