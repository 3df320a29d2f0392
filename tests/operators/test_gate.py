"""`perfmodel test` against an earlier version, on listed shapes, and as a search over shapes."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import perfmodel as pm
from perfmodel.cli import main
from perfmodel.studies.suites.earlier import EarlierVersion
from perfmodel.studies.suites.listed import combinations

LIBRARY = Path(__file__).parent / "library"
OLD = LIBRARY / "math/scale_add"
MULS = "Muls(ys, xs, (T)tiling.scale, count);"
TAIL_LOST = "Muls(ys, xs, (T)tiling.scale, count > 20 && count < 32 ? count / 8 * 8 : count);"
REPEATED = "for (int i = 0; i < (tiling.elements == 20480 ? 1 | 98 : 0); i++) Duplicate(ys, (T)0, count); // `<b>`"


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    """One changed copy serves all the tests, so that it is compiled once. Each change shows at its own size of x."""
    copy = shutil.copytree(LIBRARY, tmp_path_factory.mktemp("gate") / "new library")
    kernel, tiling = "math/scale_add/op_kernel/scale_add_apt.cpp", "math/scale_add/op_host/scale_add_tiling.cpp"
    for file, before, after in (
        ("math/splitting/op_host/splitting.cpp", "(elements, cores)", "(elements, elements == 409600 ? 1 : cores)"),
        (tiling, "tiling.set_tile(", "if (elements == 7008) tiling.set_scale(3);\n    tiling.set_tile("),
        (tiling, "const Shares", 'REFUSE_IF(elements == 7040, "not %ld", elements);\n    const Shares'),
        (kernel, MULS, f"{REPEATED}\n        {TAIL_LOST}"),
    ):
        text = (copy / file).read_text()
        assert before in text
        (copy / file).write_text(text.replace(before, after))
    (copy / kernel).rename(copy / "math/scale_add/op_kernel/moved.h")
    (copy / kernel).write_text('#include "moved.h"\n')
    (copy / "math/scale_add/tests/assets").mkdir(parents=True)
    (copy / "math/scale_add/tests/assets/golden.py").write_text("import a_package_that_is_missing\n__input__ = {}\n")
    return copy / "math/scale_add"


@pytest.fixture
def golden(tmp_path):
    file = tmp_path / "golden.py"
    file.write_text("def golden(x, bias, scale, **_):\n    return x * scale + (0 if bias is None else bias)\n")
    return file


def test_the_gate_fails_only_the_cases_that_a_change_has_harmed(new, tmp_path, capsys):
    (link := tmp_path / "link").symlink_to(new)
    shapes = "x=f32:1024,f32:409600,f32:20480,f32:7008,f32:7040"
    files = f"--junit={tmp_path}/junit.xml", f"--markdown={tmp_path}/summary.md"
    options = "--against", str(OLD), "--max-slowdown=5%", "--sources", str(new.parents[1]), "--workers=0", "--json"
    assert main(["test", str(link), shapes, "scale=2", *options, *files]) == 1
    cases = json.loads(capsys.readouterr().out)["cases"]
    verdicts = [("passed", False), ("passed", True), ("passed", True), ("wrong", False), ("refused", False)]
    assert [(case["status"], case["too_slow"]) for case in cases] == verdicts
    kept, slower_tiling, slower_kernel, wrong, _ = cases
    assert (kept["name"], kept["warnings"]) == ("x=f32:1024 scale=2.0", ["old_as_golden"])
    assert "against the earlier version" in wrong["reason"]
    assert slower_tiling["old_task_us"] == pytest.approx(pm.run(OLD, x="f32:409600", data=False).task_us)

    added, *others = lines = slower_kernel["lines"]
    text = (new / "op_kernel/moved.h").read_text().split("\n")
    assert text[int(added["source"].removeprefix("op_kernel/moved.h:")) - 1].strip() == REPEATED
    assert (added["old_calls"], added["new_calls"]) == (0, 99 * 64)
    assert not any("earlier" in line["source"] for line in (*others, *slower_tiling["lines"]))
    change = slower_kernel["task_us"] - slower_kernel["old_task_us"]
    assert sum(line["new_us"] - line["old_us"] for line in lines) == pytest.approx(change, 0.02)

    assert "too_slow" in [each.get("type") for each in ElementTree.parse(tmp_path / "junit.xml").iter("failure")]
    assert "| too slow |" in (summary := (tmp_path / "summary.md").read_text())
    assert r"` for (int i = 0; i < (tiling.elements == 20480 ? 1 \| 98" in summary


def test_a_gate_that_compared_nothing_has_not_passed(golden, tmp_path):
    results = pm.run_tests(OLD, shapes={"x": "f32:8"}, golden=golden, against=LIBRARY / "cache", workers=0)
    assert (results.counts["passed"], results.passed) == (1, False)
    assert "no such operator" in str(results)
    with pytest.raises(pm.InputError, match="no operator in"):
        pm.run_tests(OLD, against=tmp_path)
    with pytest.raises(pm.InputError, match="needs the earlier version"):
        pm.run_tests(OLD, max_slowdown=5)


def test_the_earlier_version_is_found_where_it_was_and_gets_its_own_sources(tmp_path):
    operators = "new/csrc/a/moved", "new/csrc/a/kept", "new/csrc/b/kept", "old/csrc/b/moved", "old/csrc/a/kept", "kept"
    shared = (
        "new/csrc/common/inc",
        "old/csrc/common/inc",
        "new/base/x",
        "old/base/x",
        "new/submodule/x",
        "old/submodule",
    )
    for folder in (*shared, *(f"{each}/{part}" for each in operators for part in ("op_host", "op_kernel"))):
        (tmp_path / folder).mkdir(parents=True)
    new, old = tmp_path / "new", tmp_path / "old"
    version = EarlierVersion(new / "csrc", old / "csrc", [new, new / "base", new / "submodule"])
    assert version.of(new / "csrc/a/moved") == (old / "csrc/b/moved", (old, old / "base", new / "submodule"), False)
    assert version.of(new / "csrc/b/kept") == "it has no such operator"
    kept = new / "csrc/a/kept"
    assert EarlierVersion(kept, tmp_path / "kept", []).of(kept) == (tmp_path / "kept", (new / "csrc",), True)


def test_lists_of_one_length_go_together():
    assert [tuple(each.values()) for each in combinations({"a": [1, 2], "b": [3, 4], "c": [5], "d": [6, 7, 8]})] == [
        (a, b, 5, d) for a, b in ((1, 3), (2, 4)) for d in (6, 7, 8)
    ]


def test_a_search_without_a_start_finds_the_smallest_tail_that_fails(new, tmp_path):
    """The golden takes only f32 vectors, and no length of 63, so the fault at that length does not count."""
    contract = "assert x.dtype == 'float32' and x.ndim == 1 and len(x) != 63"
    (golden := tmp_path / "golden.py").write_text(f"def golden(x, bias, scale, **_):\n {contract}\n return x * scale")
    results = pm.run_tests(new, golden=golden, search=True, max_mib=0.003, workers=0)
    assert next(case.name for case in results.cases if case.is_failure) == "x=f32:21"
    (axis,) = results.axes
    assert {31, 127, 255} <= set(axis.failing)
    assert {17, 32, 256} <= set(axis.passing)
    assert [case.status for case in results.cases if case.name == "x=f32:63"] == ["skipped"]


def test_a_search_parts_equal_sizes_only_where_the_golden_does(golden):
    shapes = {"x": "f32:4x4", "bias": "f32:4x4"}
    results = pm.run_tests(OLD, shapes=shapes, golden=golden, search=True, max_mib=0.0004, workers=0)
    assert [axis.axis for axis in results.axes] == ["axis 0 of x", "axis 1 of x"]
    assert {"x=f32:3x4 bias=f32:3x4", "x=f32:4x3 bias=f32:4x3"} <= {case.name for case in results.cases}


def test_compare_fails_on_a_slower_or_faulty_second_run(tmp_path):
    fast, slow, faulty = (str(tmp_path / name) for name in ("fast", "slow", "faulty"))
    for name, time, findings in ("fast", 20, []), ("slow", 21, []), ("faulty", 20, [{"severity": "fault"}]):
        (tmp_path / name).mkdir()
        (tmp_path / name / "OpBasicInfo.csv").write_text(f"Op Name,Task Duration(us)\nbinary,{time}\n")
        record = {"format": 1, "device": "950pr", "parameters": {}, "bound": "launch", "findings": findings}
        (tmp_path / name / "run.json").write_text(json.dumps(record))
    pairs = (fast, fast, "0"), (slow, fast, "5"), (fast, slow, "5"), (fast, slow, "4.9"), (fast, faulty, "5")
    assert [main(["compare", old, new, "--max-slowdown", limit]) for old, new, limit in pairs] == [0, 0, 0, 1, 1]
    assert {main(["compare", fast, slow, "--max-slowdown", limit]) for limit in ("much", "-1", "nan")} == {2}
