"""`perfmodel check` on operators' folders."""

import json

import pytest

import perfmodel as pm
from perfmodel.api.operators.inference import typed_calls
from perfmodel.cli import main
from perfmodel.cpp.operators.kernel_build import built_keys
from perfmodel.cpp.operators.template_keys import TemplateKeys

TOTALS = "math/running_total/op_kernel/arch35/totals.cpp"


def checked(capsys, *words):
    status = main(["check", *map(str, words), "--workers", "0", "--json"])
    return status, json.loads(capsys.readouterr().out)


def test_the_keys_of_a_template_are_those_selected_for_its_types(library):
    operator = pm.Operator(library / "math/running_total")
    entries = [
        {operator.kernel(call, key).source.entry for key in built_keys(operator.folder, operator.options, call)}
        for call in typed_calls(operator.definition)
    ]
    floats = {f"running_total<float, {rows}, {negates}>" for rows in (2, 3, 4, 5, 8) for negates in ("false", "true")}
    assert entries == [floats, {"running_total<half, 2, false>"}]


def test_a_missing_comma_and_an_undefined_choice_do_no_harm():
    keys = TemplateKeys.read(
        "ASCENDC_TPL_ARGS_DECL(Op, ASCENDC_TPL_BOOL_DECL(a, 0, 1) ASCENDC_TPL_BOOL_DECL(b, 0, 1));"
        "ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_BOOL_SEL(a, 0, 1, UNDEFINED) ASCENDC_TPL_BOOL_SEL(b, 1))"
    )
    assert keys.built(set()) == [2, 3]


def test_an_operator_needs_neither_shapes_nor_its_tiling(library, capsys):
    status, report = checked(capsys, library / "math/scale_add", "--no-host", "--kernels", 1)
    assert (status, report["can_run"]) == (0, True)
    assert report["operators"][0]["kernels"][0].endswith("and all keys")


def test_what_only_one_kernel_reaches_is_found_and_ranked(edited, capsys):
    lacking = "if constexpr (sizeof(T) == 2) GetProgramCounter();\n    SyncAll();"
    folder = edited(TOTALS, "SyncAll();", lacking)
    status, report = checked(capsys, folder, "--no-host", "--kernels", 2)
    assert (status, report["counts"]["unsupported"]) == (1, 1)
    assert report["causes"] == [
        {"status": "unsupported", "cause": "AscendC::GetProgramCounter is not modelled", "operators": [str(folder)]}
    ]
    assert "totals.cpp:23" in report["operators"][0]["reason"]


def test_a_kernel_that_does_not_compile_is_an_error_of_its_operator(edited, capsys):
    folder = edited(TOTALS, "SyncAll();", "SyncEverything();")
    assert main(["check", str(folder), "--no-host", "--workers", "0"]) == 1
    text = capsys.readouterr().out
    assert "undeclared identifier 'SyncEverything'" in text and "FAILED: 1 error" in text


def test_an_operator_whose_keys_select_no_kernel_is_not_called_supported(edited, capsys):
    folder = edited("math/running_total/op_kernel/arch35/keys.h", "1, 2, 5, 16, 8)", "1, 9, 12, 16)")
    status, report = checked(capsys, folder, "--no-host")
    assert (status, report["counts"]["error"]) == (1, 1)
    assert "no kernel to compile" in report["operators"][0]["reason"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["common"], "there is no operator in"),
        (["math", "-D", "X"], "are for a C++ file"),
        (["math", "--kernels", "0"], "kernels must be"),
        (["math", TOTALS], "one C++ file, or any number of folders"),
        ([TOTALS, "--no-host"], "are for operators' folders"),
        (["maths"], "there is no file or folder maths"),
    ],
)
def test_bad_input_is_named(library, monkeypatch, capsys, words, message):
    monkeypatch.chdir(library)
    assert main(["check", *words]) == 2
    assert message in capsys.readouterr().err
