"""These fail if a score gets worse. After a change that improves one, lower its limit."""

from statistics import fmean

import pytest

import perfmodel as pm
from perfmodel.studies.validation.case_files import CaseFile, read_cases
from perfmodel.studies.validation.scoring import validate

NOT_SET_UP = {"id", "family", "source", "provenance", "grade", "notes", "work", "l2", "measured", "roofline_us"}


@pytest.fixture(scope="module")
def kernels(shared):
    file = read_cases(shared / "reference" / "kernel_cases.json")
    return file, validate(file)


def test_vector_functions(shared):
    scores = validate(read_cases(shared / "reference" / "vf_cases.json"))
    assert all(outcome.predicted for outcome in scores.outcomes)
    assert scores.score <= 0.022
    assert max(map(fmean, scores.families.values())) < 0.05


def test_a_vector_prediction_needs_only_the_program_and_its_set_up(shared):
    cases = read_cases(shared / "reference" / "vf_cases.json").cases[::10]
    bare = [{name: case.get(name) for name in ("program", "span", "buffers")} for case in cases]
    with_all, with_little = ([o.predicted for o in validate(CaseFile("vector", c)).outcomes] for c in (cases, bare))
    assert with_all == with_little


def test_kernels(kernels):
    _, scores = kernels
    assert all(outcome.predicted for outcome in scores.outcomes)
    assert scores.score <= 0.03
    assert max(map(fmean, scores.families.values())) < 0.05
    assert scores.pipe_score < 0.12


def test_a_prediction_needs_no_label_prose_or_measurement(kernels):
    file, scores = kernels
    for case, outcome in list(zip(file.cases, scores.outcomes, strict=True))[3::4]:
        bare = {name: value for name, value in case.items() if name not in NOT_SET_UP}
        assert validate(CaseFile("kernel", [bare])).outcomes[0].predicted == outcome.predicted


ADD = {"op": "add", "count": 8192 * 8192, "dtype": "f16"}


@pytest.mark.parametrize(
    ("case", "kernel", "parameters", "limit"),
    [
        ("add_950_2", "binary", {**ADD, "tile": 4096, "buffers": 1}, 0.05),
        ("add_950_4", "binary", {**ADD, "tile": 20480}, 0.05),
        ("add_950_5", "binary", {**ADD, "tile": 20480, "bypass_l2": True}, 0.05),
        ("gelu_950_1", "gelu", {"rows": 8192, "cols": 8192, "tile": 8192, "approximate": "tanh"}, 0.05),
    ],
)
def test_built_in_kernels_agree_with_their_published_cases(kernels, case, kernel, parameters, limit):
    measured = next(outcome.measured for outcome in kernels[1].outcomes if outcome.id == case)
    run = pm.run(kernel, data=False, **{"l2_start": "empty", **parameters})
    assert run.task_us == pytest.approx(measured, rel=limit)
