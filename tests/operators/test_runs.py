"""Whole runs of operators, from Python and from the command line."""

import json
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import perfmodel as pm
from perfmodel.api.operators.unused_outputs import masked_outputs, switched_off_outputs
from perfmodel.cli import main

TOTALS_TILING = "math/running_total/op_host/arch35/running_total_tiling.cpp"
RNG = np.random.default_rng(0)


def kinds(run):
    return {finding.kind for finding in run.reported}


def command(capsys, *words):
    status = main(list(map(str, words)))
    printed = capsys.readouterr()
    return status, printed.out + printed.err


def test_an_operator_runs_with_and_without_its_optional_input(library):
    x, bias = RNG.standard_normal((2, 37, 129), np.float32)
    run = pm.run(library / "math/scale_add", inputs={"x": x})
    np.testing.assert_array_equal(run.outputs["y"], x * np.float32(0.1))
    assert (run.name, run.verified, run.parameters) == ("scale_add", None, {"x": "f32:37x129", "scale": 0.1})
    run = pm.run(str(library / "math/scale_add"), inputs={"x": x, "bias": bias}, scale=3)
    np.testing.assert_array_equal(run.outputs["y"], x * 3 + bias)


def test_seeded_inputs_repeat_and_keep_to_their_range(library):
    def result(**keywords):
        return pm.run(library / "math/scale_add", x="f32:1000:5..6", scale=1, **keywords).outputs["y"]

    assert 5 <= result().min() < result().max() <= 6
    assert (result() == result(seed=0)).all() and (result() != result(seed=1)).any()


def test_timing_only_gives_the_same_time(library):
    full, timed = (pm.run(library / "math/scale_add", x="f32:64x999", data=data) for data in (True, False))
    assert timed.task_us == full.task_us and not timed.outputs


def test_a_mistake_in_the_tiling_is_caught(edited):
    folder = edited("math/scale_add/op_host/scale_add_tiling.cpp", "(shares.cores)", "(shares.cores - 1)")
    with pytest.raises(pm.KernelError, match="elements of output 'y' are never written"):
        pm.run(folder, x="f32:4096")
    filled = pm.run(folder, x="f32:4096:1..1", y="f32:4096:-7..-7", scale=2, verify=False).outputs["y"]
    assert (filled[0], filled[-1]) == (2, -7)
    with pytest.raises(pm.KernelError, match=r"out_of_bounds.*give its shape as y=f32:DIMxDIM"):
        pm.run(folder, x="f32:4096", y="f32:")


def test_only_an_optional_output_may_be_left_unwritten(edited):
    folder = edited("math/scale_add/op_kernel/scale_add_apt.cpp", "start < end;", "false;")
    with pytest.raises(pm.KernelError, match="never written"):
        pm.run(folder, x="f32:64", verify=False)
    edited("math/scale_add/op_host/scale_add_def.cpp", '("y").ParamType(REQUIRED)', '("y").ParamType(OPTIONAL)')
    assert "never writes the optional output 'y'" in str(pm.run(folder, x="f32:64", verify=False).reported)


def test_a_golden_of_ones_stands_for_an_optional_output_that_is_left_alone(edited, tmp_path):
    edited("math/scale_add/op_kernel/scale_add_apt.cpp", "start < end;", "false;")
    folder = edited(
        "math/scale_add/op_host/scale_add_def.cpp", '("y").ParamType(REQUIRED)', '("y").ParamType(OPTIONAL)'
    )
    for fill in (1, 2):
        (tmp_path / f"all_{fill}.py").write_text(f"def golden(x, bias, **_): return x * 0 + {fill}")
    assert not pm.run(folder, x="f32:64", golden=tmp_path / "all_1.py").faults
    with pytest.raises(pm.KernelError, match="mismatch"):
        pm.run(folder, x="f32:64", golden=tmp_path / "all_2.py")


def test_a_tiling_may_ask_for_no_cores_only_if_the_outputs_are_empty(edited):
    tiling = "math/scale_add/op_host/scale_add_tiling.cpp"
    folder = edited(tiling, "ShareAmongCores(elements, chip->cores)", "{}")
    assert "not_launched" in kinds(pm.run(folder, x="f32:0x64"))
    with pytest.raises(pm.KernelError, match="block_dim"):
        pm.run(folder, x="f32:64")


def test_the_list_of_prebuilt_kernels_may_add_types_to_the_definition(edited):
    both, only_f16 = "{ge::DT_FLOAT16, ge::DT_FLOAT}", "{ge::DT_FLOAT16}"
    folder = edited("math/scale_add/op_host/scale_add_def.cpp", both, only_f16)
    x, f32 = np.arange(64, dtype=np.float32), {"dtype": "float32", "format": "ND"}
    listed = json.dumps({"op_type": "ScaleAdd", "op_list": [{"inputs": [f32, None], "outputs": [f32]}]})
    for chip in ("ascend910b", "ascend950"):
        with pytest.raises(pm.InputError, match="refused the types x=f32"):
            pm.run(folder, x=x)
        (file := folder / "op_host/config" / chip / "scale_add_binary.json").parent.mkdir(parents=True)
        file.write_text(listed)
    assert pm.run(folder, x=x, scale=2, golden={"y": 2 * x}).verified
    assert pm.Operator(folder).call({"x": "f16:64"}).outputs["y"][0].type.name == "f16"
    with pytest.raises(pm.InputError, match="refused the types x=f32 bias=f32"):
        pm.run(folder, x=x, bias=x)
    file.write_text("[]")
    with pytest.raises(pm.InputError, match=r"scale_add_binary\.json is not"):
        pm.run(folder, x=x)


def test_a_false_attribute_turns_off_the_further_output_that_it_names():
    attributes = {"returnSums": False, "keep_peaks": True, "y_first": False, "counts": 0}
    assert switched_off_outputs(["y", "row_sums", "peaks", "counts"], attributes) == {"row_sums": "returnSums"}


def test_an_output_mask_turns_off_outputs_only_if_it_has_an_entry_for_each():
    outputs = ["dx", "dw", "db"]
    assert masked_outputs(outputs, {"outputMask": [False, True, True]}) == {"dx": "outputMask[0]"}
    assert not masked_outputs(outputs, {"output_mask": [False, False], "flips": [False] * 3})


def test_host_code_finds_its_tensors_as_the_runtime_lays_them_out(edited):
    host = "math/scale_add/op_host/scale_add_"
    optional = 'Input("first").ParamType(OPTIONAL).DataType({ge::DT_FLOAT, ge::DT_FLOAT}).FormatList({ge::FORMAT_ND});'
    edited(f"{host}def.cpp", '        Input("x")', f'{optional} Input("x")')
    edited(f"{host}def.cpp", 'config.Input("x")', f'config.{optional} config.Input("x")')
    edited(f"{host}tiling.cpp", "GetOptionalInputShape(1)", "GetInputShape(0)")
    edited(f"{host}tiling.cpp", "GetInputShape(0)->", "GetInputShape(1)->")
    unset_axis = "context->GetOutputShape(0)->SetDimNum(1); context->GetOutputShape(0)->AppendDim(64); //"
    operator = pm.Operator(edited(f"{host}infershape.cpp", "*context->GetOutputShape", unset_axis))
    call = operator.call({"x": "f32:64"})
    assert call.outputs["y"][0].shape == (1, 64)
    assert operator.tiling(call).key == 10


def test_a_template_kernel_shares_its_workspace_between_cores(library):
    x = RNG.integers(-9, 9, (5, 64)).astype(np.float32)
    run = pm.run(library / "math/running_total", x=x, sign="minus", golden={"y": -x.cumsum(0)})
    assert run.verified and "schedule_mode" not in kinds(run)


def test_sync_all_without_the_schedule_mode_is_a_warning(edited):
    run = pm.run(edited(TOTALS_TILING, "context->SetScheduleMode(1);", ""), x="f32:4x64")
    (warning,) = (finding for finding in run.reported if finding.kind == "schedule_mode")
    assert warning.severity == "warning" and "totals.cpp" in warning.locations[0]


def test_a_workspace_without_the_librarys_part_is_a_fault(edited):
    with pytest.raises(pm.KernelError, match=r"asked for 1,024 bytes of workspace, and Ascend C keeps the first"):
        pm.run(edited(TOTALS_TILING, "library + ", ""), x="f32:4x64")


def test_automatic_synchronisation_is_off_if_the_folder_says_so(edited):
    read_by_scalar = "Muls(ys, xs, (T)tiling.scale, count); ys.SetValue(0, ys.GetValue(0));"
    folder = edited(
        "math/scale_add/op_kernel/scale_add_apt.cpp", "Muls(ys, xs, (T)tiling.scale, count);", read_by_scalar
    )
    with pytest.raises(pm.KernelError, match="race"):
        pm.run(folder, x="f32:64")
    edited("math/scale_add/CMakeLists.txt", "AUTO_SYNC false", "")
    assert not pm.run(folder, x="f32:64").faults


def test_tensor_lists_and_an_input_that_the_tiling_reads(library):
    xs = [np.arange(16, dtype=np.int32).reshape(2, 8), np.arange(64, dtype=np.int32)]
    run = pm.run(library / "math/add_to_each", inputs={"x": xs}, amounts=[100, -7])
    np.testing.assert_array_equal(run.outputs["y[0]"], xs[0] + 100)
    np.testing.assert_array_equal(run.outputs["y[1]"], xs[1] - 7)
    assert pm.run(library / "math/add_to_each", x="i32:8+i32:16+i32:8", amounts="1,2,3", data=False).cores == 3


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.bool_])
def test_an_output_that_is_an_input_leaves_the_callers_array_alone(library, dtype):
    cache, rows = np.zeros((10, 64), dtype), np.ones((2, 64), dtype)
    run = pm.run(library / "cache/store_rows", cache=cache, data=rows, slots=[7, 2])
    assert run.outputs["cache"].dtype == dtype and not cache.any()
    assert np.flatnonzero(run.outputs["cache"].all(axis=1)).tolist() == [2, 7]


def test_only_inputs_shaped_like_one_that_is_updated_in_place_may_be_stored_to(edited):
    store = "DataCopy(to, buffer.Get<uint8_t>(), rowBytes);"
    also_to_data = "Duplicate(buffer.Get<uint16_t>(), uint16_t(0), rowBytes / 2); PipeBarrier<PIPE_ALL>();"
    also_to_data = f"{store} PipeBarrier<PIPE_ALL>(); {also_to_data} {store.replace('(to', '(from')}"
    folder, rows = edited("cache/store_rows/op_kernel/store_rows.cpp", store, also_to_data), np.ones((2, 64), bool)
    assert "input_updated" in kinds(pm.run(folder, cache="bool:2x64", data=rows, slots=[1, 0])) and rows.all()
    with pytest.raises(pm.KernelError, match="read_only"):
        pm.run(folder, cache="bool:3x64", data=rows, slots=[1, 0])
    edited("cache/store_rows/op_host/store_rows_def.cpp", 'Input("data")', 'Input("rowStates")')
    assert "input_updated" in kinds(pm.run(folder, cache="bool:3x64", rowStates=rows, slots=[1, 0]))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux gives it")
def test_a_huge_cache_takes_no_memory(library):
    script = f"""
import perfmodel as pm
folder = {str(library / "cache/store_rows")!r}
run = pm.run(folder, cache="bf16:4000000x4096", data="bf16:2x4096:7..7", slots=[3999999, 5])
rows = run.outputs["cache"][[5, 6, 3999999]].astype(float)
assert (rows[[0, 2]] == 7).all() and 0 < abs(rows[1]).max() <= 2
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    kibibytes = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert int(kibibytes) < 500 << 10


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"x": "f32:8y8"}, "'8y8' is not a shape"),
        ({"x": "f23:8"}, "unknown type 'f23'"),
        ({"x": "32x64"}, "write TYPE:DIMxDIM"),
        ({"x": "f32:8+f32:8"}, "x takes one tensor"),
        ({"x": "f32:8:3..1"}, "not a range"),
        ({"x": "f32:99999999999x99999999999"}, "no tensor can have the shape"),
        ({"x": "f32:8", "scal": 2}, "Did you mean 'scale'"),
        ({"x": "f32:8", "scale": "big"}, "scale must be a number"),
        ({"scale": 2}, r"(?s)ScaleAdd needs x\..*bias +f16 +f32 +optional"),
        ({"x": "f32:8", "inputs": {"x": np.zeros(9, np.float32)}}, "given as f32:8, and its values are f32:9"),
        ({"x": "f32:8", "sources": ["nowhere"]}, "nowhere does not exist"),
    ],
)
def test_bad_input_names_its_cause(library, keywords, message):
    with pytest.raises(pm.InputError, match=message):
        pm.run(library / "math/scale_add", **keywords)


def test_with_no_inputs_the_command_lists_them(library, capsys):
    status, text = command(capsys, "run", library / "math/scale_add")
    assert status == 0 and "scale  float = 0.1" in text
    listed = json.loads(command(capsys, "run", library / "math/scale_add", "--json")[1])
    assert listed["inputs"][1] == {"name": "bias", "presence": "optional", "types": ["f16", "f32"]}


def test_the_command_takes_files_and_writes_a_report(library, capsys, tmp_path):
    x = RNG.standard_normal((4, 64), np.float32)
    x.tofile(tmp_path / "x.bin")
    np.save(tmp_path / "y.npy", 2 * x)
    files = ["--input", f"x={tmp_path / 'x.bin'}", "--golden", f"y={tmp_path / 'y.npy'}", "--json"]
    run = ["run", library / "math/scale_add", "x=f32:4x64", *files, "--out", tmp_path / "out", "--sources", library]
    status, text = command(capsys, *run, "scale=2")
    assert (status, json.loads(text)["verified"]) == (0, True) and (tmp_path / "out/report.html").exists()
    status, text = command(capsys, "run", library / "math/scale_add", "x=f32:4x64", "scale=3", *files)
    assert (status, json.loads(text)["verified"]) == (1, False)


def test_refused_shapes_are_bad_input(library, capsys):
    status, text = command(capsys, "run", library / "math/running_total", "x=f32:4x64", "axes=0,1", "sign=none")
    assert status == 2 and "tiling refused" in text and "not 2 axes" in text


@pytest.mark.parametrize("workers", [0, 2])
def test_a_sweep_takes_tensors_and_lists(library, capsys, workers):
    words = ["x=f32:5x64,f32:5x128", "axes=[0],[0,1]", "--workers", workers, "--json"]
    assert main(["sweep", str(library / "math/running_total"), *map(str, words)]) == 0
    points = json.loads(capsys.readouterr().out)["points"]
    assert [point["error_kind"] for point in points] == [None, "input", None, "input"]
    assert points[2]["task_us"] == pm.run(library / "math/running_total", x="f32:5x128").task_us


def test_a_folder_named_like_a_built_in_kernel_is_chosen_by_its_tensors(library, tmp_path, monkeypatch):
    (tmp_path / "gelu").symlink_to(library / "math/scale_add")
    monkeypatch.chdir(tmp_path)
    assert pm.run("gelu", x="f32:64").name == "scale_add"
    assert pm.run("gelu", data=False).name == "gelu"
