"""Cases that run from their source. The repositories are made here, from the operators and programs of other tests."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from validation.cases import json_of

import perfmodel as pm
from perfmodel.cli import main
from perfmodel.studies.validation.checkouts import Checkouts

TESTS = Path(__file__).parents[1]
DEVICES = {"small": {"extends": "950pr", "vector_cores": 56, "hbm_tb_s": 1.4, "l2_mib": 112}, "x": {"extends": "990"}}
OPERATOR = {
    "id": "scale",
    "repo": "someone/library",
    "operator": "math/scale_add",
    "inputs": {"x": "f32:4096x1000"},
    "attributes": {"scale": 2.0},
    "device": "small",
    "l2_start": "empty",
    "code_start": "warm",
    "measured": {"task_us": 20.0},
}
PROGRAM = {"repo": "someone/programs", "program": "sample/scale.asc", "measured": {"task_us": 2.0}}


@pytest.fixture
def validated(tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("PERFMODEL_SOURCES", raising=False)

    def validate(cases, *words):
        path = tmp_path / "cases.json"
        path.write_text(json.dumps({"schema": "operator_cases/1", "devices": DEVICES, "cases": cases}))
        return json_of(
            capsys, "validate", path, *(words or ["--workers", 0]), "--sources", TESTS / "operators", TESTS / "programs"
        )

    return validate


def test_an_operator_has_the_time_of_a_users_run_on_that_card(validated):
    (case,) = validated([OPERATOR])["cases"]
    options = {"device": "950pr_957b", "l2_start": "empty", "code_start": "warm", "data": False}
    run = pm.run(TESTS / "operators/library/math/scale_add", x="f32:4096x1000", scale=2.0, **options)
    assert case["predicted"] == pytest.approx(run.task_us, rel=1e-3)


def test_the_measured_launch_of_a_program_starts_in_the_state_that_the_case_gives(validated):
    cases = [PROGRAM | {"launch": 1, "l2_start": start} for start in ("inputs", "empty")] + [PROGRAM | {"launch": 2}]
    warm, cold, absent = validated(cases)["cases"]
    second = pm.run_program(TESTS / "programs/sample/scale.asc", l2_start="empty").launches[1]
    assert warm["predicted"] == pytest.approx(second.task_us) and cold["predicted"] > warm["predicted"]
    assert "has no launch 2" in absent["reason"]


def test_cases_that_cannot_run_are_counted_and_say_why(validated):
    changes = {
        "no checkout of someone/other": {"repo": "someone/other", "operator": "a/b"},
        "must lie inside": {"operator": "../library/math/scale_add"},
        "unknown input of ScaleAdd 'z'": {"inputs": {"z": "f32:4"}},
        "values of x must be": {"values": {"x": [1, 2]}},
        "unknown l2_start": {"l2_start": "hot"},
        "no device 990": {"device": "x"},
    }
    report = validated([OPERATOR | change for change in changes.values()])
    assert all(words in case["reason"] for words, case in zip(changes, report["cases"], strict=True))
    assert (report["counts"]["cannot_run"], report["counts"]["lack_device"], report["score"]) == (5, 1, None)


def test_filters_choose_cases_and_name_a_near_miss(validated, tmp_path, capsys):
    cases = [OPERATOR | {"id": name, "family": name[0], "device": "x"} for name in ("a1", "a2", "b1")]
    assert [case["id"] for case in validated(cases, "--family", "a", "--case", "*1")["cases"]] == ["a1"]
    assert main(["validate", str(tmp_path / "cases.json"), "--case", "b11", "--sources", str(TESTS)]) == 2
    assert "Did you mean 'b1'" in capsys.readouterr().err
    assert main(["validate", str(tmp_path / "cases.json")]) == 2
    assert "--sources" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_an_earlier_commit_comes_from_the_history_and_leaves_the_checkout_alone(tmp_path):
    (checkout := tmp_path / "renamed").mkdir()

    def git(*words):
        command = ["git", "-C", checkout, "-c", "user.name=a", "-c", "user.email=a@example.org", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    git("init")
    commits = []
    for text in ("old", "new"):
        (checkout / "kernel.cpp").write_text(text)
        git("add", ".")
        git("commit", "--no-gpg-sign", "-m", text)
        commits.append(git("rev-parse", "HEAD"))
    old, new = (Checkouts([tmp_path]).locate("someone/ops", commit, "kernel.cpp")[1] for commit in commits)
    assert (old.read_text(), new) == ("old", checkout / "kernel.cpp")
    assert (new.read_text(), git("status", "--porcelain")) == ("new", "")
    with pytest.raises(pm.InputError, match="not in the git history"):
        Checkouts([checkout]).locate("someone/ops", "0123456789", "kernel.cpp")
