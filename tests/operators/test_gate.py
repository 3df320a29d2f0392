"""`perfmodel test` against an earlier version, on listed shapes, and as a search over shapes."""

import json
import shutil
from xml.etree import ElementTree

import pytest

import perfmodel as pm
from perfmodel.cli import main
from perfmodel.studies.suites.listed import combinations

KERNEL, TILING = "math/scale_add/op_kernel/scale_add_apt.cpp", "math/scale_add/op_host/scale_add_tiling.cpp"
MULS = "Muls(ys, xs, (T)tiling.scale, count);"
SHAPES = ["x=f32:1000,f32:2000000", "scale=2"]


def gate(capsys, new, old, *words):
    status = main(["test", str(new), *SHAPES, "--against", str(old), "--workers=1", "--json", *words])
    return status, json.loads(capsys.readouterr().out)["cases"]


def test_an_unchanged_copy_passes_and_a_slower_tiling_does_not(library, edited, tmp_path, capsys):
    old, new = library / "math/scale_add", edited(TILING, "ubBytes / 64", "ubBytes / 64")
    status, cases = gate(capsys, new, old, "--max-slowdown=0")
    assert (status, [(case["slowdown"], case["warnings"]) for case in cases]) == (0, [(0, ["old_as_golden"])] * 2)

    edited(TILING, "ubBytes / 64", "ubBytes / 4096 / 8 * 8")
    files = f"--junit={tmp_path}/junit.xml", f"--markdown={tmp_path}/summary.md"
    status, (_, large) = gate(capsys, new, old, "--max-slowdown=5%", *files)
    assert (status, large["status"], large["too_slow"]) == (1, "passed", True)
    assert large["old_task_us"] == pytest.approx(pm.run(old, x="f32:2000000", data=False).task_us)
    assert "too_slow" in [each.get("type") for each in ElementTree.parse(tmp_path / "junit.xml").iter("failure")]
    assert "| too slow |" in (tmp_path / "summary.md").read_text()


def test_the_line_that_costs_more_is_named_after_lines_have_moved(library, edited):
    edited(KERNEL, "using namespace AscendC;", "using namespace AscendC;\n\n// Two more lines.")
    new = edited(KERNEL, MULS, f"for (int i = 0; i < (1 | 98); i++) {MULS} // `<b>`")
    results = pm.run_tests(new, shapes={"x": "f32:200000"}, against=library / "math/scale_add", workers=1)
    (case,) = results.cases
    number = next(at for at, line in enumerate((new.parents[1] / KERNEL).read_text().split("\n"), 1) if MULS in line)
    assert (results.passed, case.lines[0].source) == (True, f"op_kernel/scale_add_apt.cpp:{number}")
    assert sum(line.new_us - line.old_us for line in case.lines) == pytest.approx(case.task_us - case.old_task_us, 0.05)
    assert not any("removed" in line.source for line in case.lines)
    assert r"` for (int i = 0; i < (1 \| 98); i++)" in results.to_markdown()


def test_a_broken_tiling_is_wrong_against_the_earlier_outputs(library, edited, capsys):
    new = edited(TILING, "tiling.set_tile(", "tiling.set_scale(3), tiling.set_tile(")
    status, cases = gate(capsys, new, library / "math/scale_add", "--max-slowdown=5")
    assert (status, [case["status"] for case in cases]) == (1, ["wrong"] * 2)


def test_a_gate_that_compared_nothing_has_not_passed(library, tmp_path):
    (golden := tmp_path / "golden.py").write_text("def golden(x, bias, scale, **_):\n    return x * scale\n")
    results = pm.run_tests(library / "math/scale_add", shapes={"x": "f32:8"}, golden=golden, against=tmp_path)
    assert (results.counts["passed"], results.passed) == (1, False)
    with pytest.raises(pm.InputError, match="needs the earlier version"):
        pm.run_tests(library / "math/scale_add", max_slowdown=5)


def test_lists_of_one_length_go_together():
    assert [tuple(each.values()) for each in combinations({"a": [1, 2], "b": [3, 4], "c": [5], "d": [6, 7, 8]})] == [
        (a, b, 5, d) for a, b in ((1, 3), (2, 4)) for d in (6, 7, 8)
    ]


def test_a_search_finds_the_smallest_tail_that_fails(edited, tmp_path):
    folder = edited(KERNEL, MULS, "Muls(ys, xs, (T)tiling.scale, count > 20 ? count / 8 * 8 : count);")
    (golden := tmp_path / "golden.py").write_text("def golden(x, bias, scale, **_):\n    return x * scale\n")
    results = pm.run_tests(folder, shapes={"x": "f32:256"}, golden=golden, search=True, max_mib=0.01, workers=1)
    failing = [case.name for case in results.cases if case.is_failure and "undefined_output" in case.causes]
    (axis,) = results.axes
    assert failing[0] == "x=f32:31"
    assert {31, 63, 255} <= set(axis.failing)
    assert {17, 32, 256} <= set(axis.passing)


def test_compare_fails_on_a_slower_or_faulty_second_run(tmp_path):
    fast, slow, faulty = (str(tmp_path / name) for name in ("fast", "slow", "faulty"))
    pm.run("binary", count=2**16, data=False).save(fast)
    for folder in slow, faulty:
        shutil.copytree(fast, folder)
    table, record = tmp_path / "slow/OpBasicInfo.csv", tmp_path / "faulty/run.json"
    time = pm.compare(fast, fast)["run"]["Task Duration(us)"]
    table.write_text(f"Op Name,Task Duration(us)\nbinary,{time * 1.1}\n")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"findings": [{"severity": "fault"}]}))
    pairs = (fast, fast, "0"), (slow, fast, "5"), (fast, slow, "11"), (fast, slow, "9"), (fast, faulty, "5")
    assert [main(["compare", old, new, "--max-slowdown", limit]) for old, new, limit in pairs] == [0, 0, 0, 1, 1]
    assert main(["compare", fast, slow, "--max-slowdown", "much"]) == 2
