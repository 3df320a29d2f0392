"""The order of the keys in a file means nothing."""

import json

import pytest
from validation.cases import add_case, json_of, written

import perfmodel as pm
from perfmodel.model.device import load_device, loading


def backwards(value):
    if isinstance(value, dict):
        return {key: backwards(value[key]) for key in reversed(value)}
    return list(map(backwards, value)) if isinstance(value, list) else value


@pytest.mark.parametrize(
    ("span", "measured", "scored"),
    [
        ("task", {"task_us": 10.0, "aiv_us": 8.0, "mte2_us": 7.0}, 10.0),
        ("back_to_back", {"launch_period_us": 12.0, "task_us": 10.0}, 12.0),
        ("task", {"duration": 11.0, "mte2_us": 7.0}, 11.0),
        ("task", {"mte2_us": 7.0, "vec_us": 1.0}, None),
    ],
)
def test_a_case_is_scored_on_the_figure_of_its_span(span, measured, scored, tmp_path, capsys):
    case = add_case(span=span, measured=measured)
    first, second = (json_of(capsys, "validate", written(tmp_path, [each])) for each in (case, backwards(case)))
    assert first == second and first["cases"][0]["measured"] == scored


def test_a_saved_run(tmp_path, capsys):
    pm.run("hc_post", tokens=2, d=64).save(tmp_path)
    before = json_of(capsys, "compare", tmp_path, tmp_path)
    for path in (tmp_path / "run.json", tmp_path / ".perfmodel.json"):
        path.write_text(json.dumps(backwards(json.loads(path.read_text()))))
    assert json_of(capsys, "compare", tmp_path, tmp_path) == before


def test_a_device_file(monkeypatch):
    usual = pm.run("softmax", rows=8, data=False)
    parse = loading.tomllib.loads
    monkeypatch.setattr(loading.tomllib, "loads", lambda text: backwards(parse(text)))
    run = pm.run("softmax", rows=8, data=False, device=load_device(loading.FILES / "950pr.toml"))
    assert run.device is not usual.device and run.findings == usual.findings and run.events.equals(usual.events)
