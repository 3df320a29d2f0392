"""An operator's golden.py, as a run uses it."""

import json
import textwrap
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

import perfmodel as pm
from perfmodel.api.operators.goldens.comparison import FinishedCall, _judged, golden_of_arrays
from perfmodel.api.operators.goldens.standards import standard_for
from perfmodel.cli import main
from perfmodel.cpp.operators.calls import TensorSpec
from perfmodel.cpp.operators.tensor_types import tensor_type


@pytest.fixture(scope="module")
def scale_add(request):
    return pm.Operator(request.path.parent / "library/math/scale_add")


@pytest.fixture
def run_with(scale_add, tmp_path):
    """Runs y = 2x against a golden with this text."""

    def run(text, x="f32:8x64", **keywords):
        (tmp_path / "golden.py").write_text("import numpy as np\n" + textwrap.dedent(text))
        try:
            return pm.run(scale_add, x=x, scale=2, golden=tmp_path / "golden.py", **keywords)
        except pm.KernelError as error:
            return error.run

    return run


def spec(body):
    return f"__spec__ = {{'scale_add': 'Spec'}}\nclass Spec:\n{textwrap.indent(textwrap.dedent(body), '    ')}"


FORMS = {
    "registered": "__golden__ = {'kernel': {'scale_add': 'f'}}\ndef f(x, bias, *, scale): return [x * FACTOR]",
    "plain": "def golden(x, bias=None, scale=1): return x * FACTOR",
    "by name": "def scale_add_golden(x, bias, **kwargs): return {'y': x * FACTOR}",
    "spec": spec("def golden(x, bias, **kwargs): return (x * FACTOR,)"),
    "spec by convention": "class ScaleAddTestSpec:\n    golden = staticmethod(lambda x, bias: x.ravel() * FACTOR)",
    "class": spec(
        """
        class golden:
            def __init__(self, scale): self.factor = scale / 2 * FACTOR
            def __call__(self, first): return first * self.factor
        """
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_golden_passes_the_right_values_and_fails_others(run_with, form):
    assert run_with(FORMS[form].replace("FACTOR", "2")).verified is True
    wrong = run_with(FORMS[form].replace("FACTOR", "3"))
    assert wrong.verified is False and "scale_add_apt.cpp" in str(wrong.faults[0])


def test_a_golden_gets_the_kits_keywords_and_may_change_its_inputs(run_with):
    text = """
        def golden(x, bias, scale, **kwargs):
            assert (x.dtype, bias, scale) == (np.float16, None, 2)
            assert kwargs["input_dtypes"] == ("float16", None) and kwargs["output_ori_shapes"] == ((2, 16),)
            assert kwargs["input_formats"] == ("ND", None) and kwargs["short_soc_version"] == "Ascend950"
            from ttk.utilities.dtypes import numpy_bfloat16
            assert np.dtype(numpy_bfloat16()).name == "bfloat16"
            x *= scale
            return x
    """
    x = np.ones((2, 16), np.float16)
    assert run_with(text, x=x).verified and (x == 1).all()


@pytest.mark.parametrize(
    ("tolerance", "error", "passes"),
    [
        ({}, 5e-4, True),
        ({}, 3e-3, False),
        ({"standard": "mix_tolerance", "rtol": 5e-3, "max_abs_error_limit": 1}, 3e-3, True),
        ({"standard": "binary_equal"}, 0, True),
        ({"standard": "binary_equal"}, 1e-6, False),
        ({"standard": "stat_rel_err"}, 1e-4, True),
        ({"standard": "stat_rel_err"}, 5e-4, False),
        ({"standard": "stat_rel_err", "threshold": 1e-3}, 5e-4, True),
    ],
)
def test_a_specs_tolerance_replaces_the_default(run_with, tolerance, error, passes):
    text = spec(f"tolerance = {{'float32': {tolerance}}}\ndef golden(x, bias): return x * (2 + 2 * {error})")
    assert run_with(text).verified is passes
    assert run_with(text, rule="exact").verified is (error == 0)


def test_an_input_of_one_element_converts_to_a_number(run_with):
    assert run_with("def golden(x, bias): return float(x) + int(x * 2) / 2 + 0 * x.sum()", x="f32:[1.5]").verified


def test_an_output_that_the_golden_leaves_out_need_not_be_written(edited, tmp_path):
    line = 'Attr("scale")'
    spare = 'Output("spare").ParamType(REQUIRED).Follow("x");'
    edited("math/scale_add/op_host/scale_add_def.cpp", line, spare + line)
    folder = edited(
        "math/scale_add/op_kernel/scale_add_apt.cpp", "GM_ADDR workspace", "GM_ADDR spare, GM_ADDR workspace"
    )
    keywords = {"x": "f16:64", "y": "f16:64", "spare": "f16:64", "scale": 2, "golden": tmp_path / "golden.py"}
    keywords["golden"].write_text("def golden(x, bias): return 2 * x, None")
    assert pm.run(folder, **keywords).verdicts["y"].passed
    keywords["golden"].write_text("def golden(x, bias): return 2 * x, 0 * x")
    with pytest.raises(pm.KernelError, match=r"never writes the required output 'spare'.*return None"):
        pm.run(folder, **keywords)


def test_a_golden_may_be_written_for_wider_inputs(run_with):
    assert run_with("def golden(x, bias): return x * 60000 / 30000", x="f16:8x64").verified
    assert run_with("def golden(x, bias): return {4: x * 2}[x.itemsize]", x="f16:8x64").verified
    checked = "tolerance = {'float32': {'standard': 'cross_check'}}\ndef golden(x, bias): return x * x.itemsize / 4"
    assert run_with(spec(checked)).verified


def test_a_spec_may_prepare_or_make_the_comparison(run_with):
    backwards = "def golden(x, bias): return 2 * x[::-1]\n"
    assert run_with(spec(backwards)).verified is False
    assert run_with(spec(backwards + "def pre_compare(y, wanted): return y[::-1], wanted")).verified
    compare = "def compare(y, wanted): return {'pass': (y[::STEP] == wanted).all(), 'error_info': 'not so'}"
    assert run_with(spec(backwards + compare.replace("STEP", "-1"))).verified
    assert "not so" in run_with(spec(backwards + compare.replace("STEP", "1"))).faults[0].message


@pytest.mark.parametrize(
    "text", ["import a_missing_framework", "def golden(x, bias):\n    import a_missing_framework.nn"]
)
def test_a_run_stands_if_its_golden_needs_a_missing_package(run_with, text):
    run = run_with(text)
    assert run.verified is None and not run.faults and "needs a_missing_framework" in str(run.reported[-1])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return 1 / 0", r"ZeroDivisionError.*golden.py:2"),
        ("raise SystemExit(0)", r"called exit\(0\)"),
        ("return x[0]", r"\(64,\), and the output is f32:8x64"),
        ("pass", "no array"),
        ("return 'x'", "arrays of numbers"),
    ],
)
def test_a_broken_golden_is_named(run_with, body, words):
    with pytest.raises(pm.InputError, match=words):
        run_with(f"def golden(x, bias): {body}")


def test_the_command_takes_a_golden_and_keeps_its_printing_out_of_json(library, tmp_path, capsys):
    (file := tmp_path / "mine.py").write_text("def golden(x, bias, scale):\n    print('hello')\n    return x * scale")
    assert main(["run", str(library / "math/scale_add"), "x=f32:8x64", "--golden", str(file), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["verified"] is True


@pytest.mark.parametrize(
    ("actual", "near", "far"),
    [
        (np.float64(1e200), 1.0001e200, 1.1e200),
        (np.complex64(1000), 1000 + 0.5j, 1000 + 5j),
        (np.True_, 1, 0),
        (ml_dtypes.int4(-3), -3, -2),
        (ml_dtypes.float4_e2m1fn(1.5), 1.5, 2.0),
        (ml_dtypes.float8_e8m0fnu(4), 4.0, 8.0),
        (ml_dtypes.float8_e4m3fn(2), 2.25, 4.0),
    ],
)
def test_outputs_of_every_type_are_compared_by_value(actual, near, far, monkeypatch):
    monkeypatch.setattr("perfmodel.api.operators.goldens.comparison.located", lambda *_: pm.Finding("mismatch", ""))
    tensor = TensorSpec(tensor_type(actual.dtype), (4,))
    for expected, passes in ((near, True), (far, False)):
        run = SimpleNamespace(outputs={"y": np.full(4, actual)}, verdicts={}, unchecked=[])
        call = SimpleNamespace(definition=SimpleNamespace(outputs=()))
        golden_of_arrays({"y": np.full(4, expected)})(FinishedCall(run, call, {"y": (tensor, tensor)}), None)
        assert run.verified is passes


@pytest.mark.parametrize(("actual", "expected", "passes"), [(0, 0x80, True), (0x80, 0, False), (0x08, 0x88, False)])
def test_hifloat8_may_have_zero_for_nan_but_no_other_sign(actual, expected, passes, monkeypatch):
    monkeypatch.setattr("perfmodel.api.operators.goldens.comparison.located", lambda *_: pm.Finding("mismatch", ""))
    tensor, run = TensorSpec(tensor_type("hif8"), (4,)), SimpleNamespace(verdicts={})
    findings = _judged(run, "y", *np.uint8([[actual] * 4, [expected] * 4]), standard_for(tensor.type, {}), tensor)
    assert (not list(findings)) is passes
