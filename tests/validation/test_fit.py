from pathlib import Path

import pytest
from validation.cases import add_case, json_of, written

from perfmodel.cli import main
from perfmodel.model.device import load_device
from perfmodel.studies.validation.case_files import CaseFile
from perfmodel.studies.validation.figures import with_figures
from perfmodel.studies.validation.scoring import validate

TRUTH = {"memory.hbm_rate": 800.0, "copies.load_miss_latency": 600.0}


@pytest.fixture
def cases(tmp_path):
    """As measured on a device with other figures: each family shows one of them."""
    cases = [add_case(32768, n, family="wide") for n in (8, 16)]
    cases += [add_case(2048, n, family="narrow", cores=1, buffers=1) for n in (8, 16)]
    outcomes = validate(CaseFile("kernel", cases), with_figures(load_device(), TRUTH)).outcomes
    return written(tmp_path, [c | {"measured": {"task_us": o.predicted}} for c, o in zip(cases, outcomes, strict=True)])


def test_a_fit_recovers_a_device_and_writes_its_file(cases, tmp_path, capsys):
    out = tmp_path / "mine.toml"
    report = json_of(capsys, "fit", cases, "--figures", ",".join(TRUTH), "--out", out, "--cross-validate")
    device = load_device(out)
    assert {key: device.figures[key].value for key in TRUTH} == pytest.approx(TRUTH, rel=0.02)
    score = json_of(capsys, "validate", cases, "--device", out)["score"]
    assert device.accuracy.kernel_error == pytest.approx(sum(report["left_out"].values()) / 2, abs=1e-4)
    assert score < 0.01
    assert min(report["left_out"].values()) > 0.05


def test_whole_number_figures_are_fitted_to_vector_functions(tmp_path, capsys):
    program = [
        {"op": "VSTS", "src": ["v"], "buf": "a"},
        {"barrier": "store_load"},
        {"op": "VLDS", "dst": ["v"], "buf": "a"},
    ]
    case = {"span": "vf_execute", "program": [{"repeat": 10, "body": program}]}
    slower = with_figures(load_device(), {"vector.barriers.store_load": 17})
    case["cycles"] = validate(CaseFile("vector", [case]), slower).outcomes[0].predicted
    report = json_of(capsys, "fit", written(tmp_path, [case], "vf_cases/1"), "--figures", "vector.barriers.store_load")
    assert report["figures"]["vector.barriers.store_load"]["fitted"] == 17


def test_a_fit_overwrites_nothing_and_names_an_unknown_figure(cases, tmp_path, capsys):
    (tmp_path / "mine.toml").write_text("kept")
    assert main(["fit", cases, "--out", str(tmp_path / "mine.toml")]) == 2
    assert (tmp_path / "mine.toml").read_text() == "kept"
    assert main(["fit", cases, "--figures", "memory.hbm_rat"]) == 2
    assert "Did you mean 'memory.hbm_rate'" in capsys.readouterr().err


def test_a_perfect_fit_of_a_few_cases_does_not_claim_a_perfect_model(cases, tmp_path, capsys):
    report = json_of(capsys, "fit", cases, "--figures", ",".join(TRUTH), "--out", tmp_path / "mine.toml")
    assert report["score"] < 0.01
    assert load_device(tmp_path / "mine.toml").accuracy == load_device().accuracy


def test_a_figure_returns_to_its_prior_when_the_family_that_sets_it_is_left_out(cases, tmp_path, capsys):
    (device := tmp_path / "mine.toml").write_text(
        'extends = "950pr"\n# A note.\n[memory]\nhbm_rate = { value = 810, basis = "fitted", prior = 1000 }\n'
        "[copies]\nload_miss_latency = 590\n[accuracy]\nkernel_error = 0.9\n"
    )
    (other := tmp_path / "other.toml").write_text("memory.hbm_rate = 500\n")
    words = ["--device", device, "--figures", ",".join(TRUTH), "--cross-validate", "--update", device, other]
    report = json_of(capsys, "fit", cases, *words)
    assert report["files"][0]["left_out_figures"]["wide"]["memory.hbm_rate"] == pytest.approx(1000, rel=0.03)
    updated = load_device(device)
    assert other.read_text() == "memory.hbm_rate = 500\n"
    assert updated.memory.hbm_rate == pytest.approx(800, rel=0.02) and "# A note." in device.read_text()
    assert updated.accuracy.kernel_error == pytest.approx(report["files"][0]["left_out"]["score"], abs=1e-4)


def test_a_family_is_left_out_of_every_file_that_has_its_measurements(cases, tmp_path, capsys):
    (copy := tmp_path / "copy.json").write_text(Path(cases).read_text().replace('"wide"', '"the same"'))
    report = json_of(capsys, "fit", cases, copy, "--figures", ",".join(TRUTH), "--cross-validate")
    assert report["score"] < 0.01 and report["left_out"]["wide"] > 0.05
