"""What the folder decides about its kernel: the entry, the macros, the template arguments and the options."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import perfmodel as pm
from perfmodel.cpp.operators.architectures import ASCEND_950
from perfmodel.cpp.operators.folder import OperatorFolder
from perfmodel.cpp.operators.options import kernel_options


def source_for(operator, inputs, **attributes):
    call = operator.call(inputs, attributes)
    return operator.kernel(call, operator.tiling(call).key).source


def options_of(folder, text):
    (folder / "op_host").mkdir(exist_ok=True)
    (folder / "op_host/CMakeLists.txt").write_bytes(text.encode())
    return kernel_options(OperatorFolder(folder, ASCEND_950), "Mine")


def test_only_the_tensors_that_are_present_give_macros(library):
    operator = pm.Operator(library / "math/scale_add")
    source = source_for(operator, {"x": "f16:64"})
    defines = dict(source.defines)
    assert source.path.endswith("scale_add_apt.cpp") and source.entry == "scale_add"
    assert (defines["DTYPE_X"], defines["ORIG_DTYPE_Y"], defines["FORMAT_X"]) == ("half", "DT_FLOAT16", "FORMAT_ND")
    assert defines["SLOTS"] == "2" and "DTYPE_BIAS" not in defines
    assert dict(source_for(operator, {"x": "f32:64", "bias": "f32:64"}).defines)["DTYPE_BIAS"] == "float"


def test_template_arguments_come_back_out_of_the_key(library):
    operator = pm.Operator(library / "math/running_total")

    @given(st.sampled_from([2, 3, 4, 5, 8]), st.booleans())
    def check(rows, negates):
        source = source_for(operator, {"x": f"f32:{rows}x8"}, sign="minus" if negates else "none")
        assert source.entry == f"running_total<float, {rows}, {str(negates).lower()}>"

    check()
    # The type takes the low 8 bits, and 8 is the sixth of the choices 2, 3, 4, 5, 16 and 8.
    assert operator.tiling(operator.call({"x": "f16:8x16"}, {"sign": "minus"})).key == 1 | 5 << 8 | 1 << 12


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ("f32:16x8", r"\(T=float, rows=16, negates=false\), and no ASCENDC_TPL_ARGS_SEL builds"),
        ("f16:3x16", "no ASCENDC_TPL_ARGS_SEL builds"),
        ("f32:7x8", "rows = 7 is not among its declared values"),
    ],
)
def test_a_template_key_without_a_kernel_is_a_fault(library, x, message):
    with pytest.raises(pm.KernelError, match=message):
        source_for(pm.Operator(library / "math/running_total"), {"x": x})


def test_a_plain_key_without_a_kernel_is_a_fault(edited):
    folder = edited("math/scale_add/op_host/scale_add_tiling.cpp", "bias ? 20 : 10", "20")
    with pytest.raises(pm.KernelError, match="chose the key 20, and its kernel is only built for 10"):
        source_for(pm.Operator(folder), {"x": "f32:64"})


@pytest.mark.parametrize(
    ("text", "switched_off"),
    [
        ("", []),
        ("add_kernel_sources(AUTO_SYNC false)", ["auto_sync"]),
        ("\ufeffADD_KERNEL_SOURCES(\r\n  AUTO_SYNC FALSE # (why)\r\n  COMPUTE_UNITS ascend950)\r\n", ["auto_sync"]),
        ("add_kernel_sources(COMPUTE_UNITS ascend910b AUTO_SYNC false)", []),
        ("# add_kernel_sources(AUTO_SYNC false)\n#[[\nadd_kernel_sources(AUTO_SYNC false)\n]]", []),
        ("add_ops_compile_options(OP_NAME Mine OPTIONS -O2 --cce-auto-sync=off)", ["auto_sync"]),
        ("add_ops_compile_options(OP_NAME Other OPTIONS --cce-auto-sync=off)", []),
        ("add_ops_compile_options(ALL COMPUTE_UNIT Ascend950PR_9599 OPTIONS --cce-auto-sync=off)", ["auto_sync"]),
        ('set(FLAGS "-g --cce-auto-sync=off")\nadd_kernel_sources(OPTIONS ${FLAGS})', ["auto_sync"]),
        ("add_kernel_sources(OPTIONS --cce-disable-asc-reserved-ubuf)", ["asc_reserved_ubuf"]),
    ],
)
def test_options_come_from_the_build_files(tmp_path, text, switched_off):
    assert options_of(tmp_path, text).switched_off == switched_off


def test_the_librarys_table_gives_options_by_chip(library):
    options = kernel_options(OperatorFolder(library / "cache/store_rows", ASCEND_950), "StoreRows")
    assert options.switched_off == ["auto_sync"]
    assert options.defines == {"ROWS_ARE_WHOLE_BLOCKS": "1"}
