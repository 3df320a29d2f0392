"""`perfmodel test`, on operators that are built and run."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest

import perfmodel as pm
from perfmodel.cli import main

LIBRARY = Path(__file__).parent / "library"
SCALE_ADD = LIBRARY / "math/scale_add"
GOLDEN = "def golden(x, bias, scale, **kwargs):\n    return x * scale + (0 if bias is None else bias)\n"


def write_table(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    with open(file, "w", newline="") as stream:
        writer = csv.DictWriter(stream, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
    return file


def case(name, size=1000, **cells):
    tensors = {"input_shapes": ((size,), None), "input_dtypes": "float32", "output_shapes": ((size,),)}
    return {"testcase_name": name, **tensors, "output_dtypes": "float32", "attributes": {"scale": 2.0}} | cells


def write_assets(operator, rows, **files):
    write_table(operator / "tests/st/arch35/ttk_kernel_st.csv", rows)
    (operator / "tests/assets").mkdir()
    for name, text in files.items():
        (operator / f"tests/assets/{name}.py").write_text(textwrap.dedent(text))


def outcomes(results):
    return {each.name: each.status for each in results.cases}


@pytest.fixture
def own(tmp_path):
    """The keywords for a test with the user's own table and golden."""

    def files(rows, golden=GOLDEN):
        (tmp_path / "golden.py").write_text(textwrap.dedent(golden))
        return {"table": write_table(tmp_path / "cases.csv", rows), "golden": tmp_path / "golden.py"}

    return files


def flags(files):
    return [word for name, path in files.items() for word in (f"--{name}", str(path))]


def test_a_library_is_tested_to_the_end_whatever_is_broken_in_it(tmp_path, capfd):
    library = shutil.copytree(LIBRARY, tmp_path / "library")
    odd_name = 'a<b>&"c\x1b]'
    rows = [case("plain"), case(odd_name, 7), case("plain"), case("off", is_enabled=False), case("huge", 2**30)]
    rows += [case("other_chip", soc_series=("Ascend310P",)), case("torn", input_shapes="((3,")]
    rows += [case("refused", input_shapes=((8,), (9,))), case("off_by_one", attributes={"scale": 2.0, "extra": 1})]
    golden = "def golden(x, bias, scale, extra=0):\n    print('noise')\n    return x * scale + extra"
    write_assets(library / "math/scale_add", rows, golden=golden)
    write_assets(library / "math/running_total", [case("first"), case("second")])
    with open(library / "math/running_total/op_host/running_total_def.cpp", "a") as file:
        file.write("this does not compile")

    assert main(["test", str(library), "--json", "--junit", str(tmp_path / "new/junit.xml"), "--workers", "2"]) == 1
    report = json.loads(capfd.readouterr().out)
    found = {each["name"]: each for each in report["cases"]}
    assert {name: each["status"] for name, each in found.items()} == {
        **dict.fromkeys(("plain", odd_name, "plain (ttk_kernel_st.csv:4)"), "passed"),
        **dict.fromkeys(("off", "huge", "other_chip"), "skipped"),
        **dict.fromkeys(("torn", "first", "second"), "error"),
        "refused": "refused",
        "off_by_one": "wrong",
    }
    assert (found["plain"]["operator"], found["plain"]["reason"]) == ("scale_add", None) and found["plain"][
        "task_us"
    ] > 0
    assert "bias has 9 elements" in found["refused"]["reason"] and "running_total_def.cpp" in found["first"]["reason"]
    assert report["without_cases"] == ["cache/store_rows", "math/add_to_each"]
    assert (report["causes"][0]["operators"], report["causes"][0]["cases"]) == (["math/running_total"], 2)
    xml = ElementTree.parse(tmp_path / "new/junit.xml").getroot()
    assert [xml.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["11", "2", "3", "3"]
    assert 'a<b>&"c\\x1b]' in [element.get("name") for element in xml.iter("testcase")]


def test_a_mistake_in_a_copy_of_the_tiling_is_caught_at_once(edited, own):
    tiling, files = "math/scale_add/op_host/scale_add_tiling.cpp", own([case("plain")])
    right, wrong = "set_elements(elements - 0)", "set_elements(elements - 1)"
    assert pm.run_tests(edited(tiling, "set_elements(elements)", right), **files, workers=0).passed
    results = pm.run_tests(edited(tiling, right, wrong), **files, workers=0)
    assert outcomes(results) == {"plain": "fault"} and "'y'" in results.cases[0].reason
    assert pm.run_tests(edited(tiling, wrong, right), **files, workers=0).passed


def is_isolated(process):
    return "suites.isolation" in " ".join(process.cmdline())


def test_a_golden_that_fails_in_any_way_costs_only_its_own_case(own):
    golden = """
        import ctypes, os, sys, time
        def golden(x, bias, scale, testcase_name):
            {"exits": sys.exit, "dies": lambda: os._exit(0), "crashes": lambda: ctypes.string_at(0),
             "hangs": lambda: time.sleep(99), "asks": input, "imports": lambda: __import__("a_missing_framework"),
            }.get(testcase_name, list)()
            return x * scale
    """
    reasons = {"exits": "called exit", "dies": "exit status 0", "crashes": "Segmentation", "hangs": "limit of 3 s"}
    reasons |= {"asks": "EOFError", "imports": "needs a_missing_framework"}
    results = pm.run_tests(SCALE_ADD, **own(list(map(case, [*reasons, "last"])), golden), timeout=3, workers=0)
    assert outcomes(results) == dict.fromkeys(reasons, "error") | {"last": "passed"}
    assert all(reasons[each.name] in each.reason and "its golden" in each.reason for each in results.cases[:-1])
    assert not any(map(is_isolated, psutil.Process().children()))


def test_a_golden_that_would_use_up_the_memory_is_stopped_first(own, monkeypatch):
    def machine_of_one_gib():
        used = sum(child.memory_info().rss for child in psutil.Process().children() if is_isolated(child))
        return SimpleNamespace(total=2**30, available=2**30 - used)

    monkeypatch.setattr(psutil, "virtual_memory", machine_of_one_gib)
    golden = """
        import time
        def golden(x, bias, scale, testcase_name):
            if testcase_name == "greedy":
                hoard = b"x" * 2**30
                time.sleep(99)
            return x * scale
    """
    results = pm.run_tests(SCALE_ADD, **own([case("greedy"), case("last")], golden), workers=0)
    assert outcomes(results) == {"greedy": "error", "last": "passed"}
    assert re.match(r"its golden was stopped at [\d.]+ GiB, as this machine was running out", results.cases[0].reason)


def test_a_cube_kernel_is_unsupported_and_not_broken(edited, own):
    kernel = "math/scale_add/op_kernel/scale_add_apt.cpp"
    folder = edited(kernel, "TPipe pipe;", "TPipe pipe; Mmad(y, x, bias, MmadParams{});")
    (result,) = pm.run_tests(folder, **own([case("plain")]), workers=0).cases
    assert (result.status, result.causes) == ("unsupported", ("the cube unit is not modelled",))


def test_lists_values_in_attributes_input_functions_and_outputs_in_place(tmp_path, own):
    lists = {"input_shapes": (((8,), (2, 8)), (2,)), "output_shapes": (((8,), (2, 8)),), "op_name": "AddToEach"}
    lists |= {"input_dtypes": "int32", "output_dtypes": "int32", "attributes": {"amounts": [5, -7]}}
    rows = [case("apart", **lists), case("in_place", **lists, output_inplace_indexes=(0, 1))]
    rows += [case("too_small", **lists, output_inplace_indexes=(1, 0))]
    stores = {"input_shapes": ((9, 16), (4, 16), (4,)), "output_shapes": ((9, 16),), "op_name": "store_rows"}
    rows += [case("rows", **stores, input_dtypes=("bf16", "bf16", "int64"), output_dtypes="bf16")]
    also_data = rows[-1] | {"output_shapes": ((9, 16), (4, 16)), "output_inplace_indexes": (0, 1)}
    rows += [also_data | {"testcase_name": name} for name in ("data_kept", "data_doubled")]
    golden = """
        import numpy as np
        __golden__ = {"kernel": {"add_to_each": "add", "store_rows": "store"}}
        __input__ = {"kernel": {"store_rows": "distinct_slots"}}
        def add(x, amounts, **kwargs):
            return [x[0] + 5, x[1] - 7]
        def distinct_slots(cache, data, slots, **kwargs):
            return cache, data, np.random.permutation(len(cache))[: len(slots)]
        def store(cache, data, slots, **kwargs):
            cache[slots] = data
            further = {"data_kept": [data], "data_doubled": [data + data]}
            return [cache, *further.get(kwargs["testcase_name"], ())]
    """
    results = pm.run_tests(LIBRARY, **own(rows, golden))
    passed = dict.fromkeys(("rows", "apart", "in_place", "data_kept"), "passed")
    assert outcomes(results) == passed | {"too_small": "error", "data_doubled": "wrong"}


def test_the_golden_gets_the_shapes_that_the_input_function_returns(own):
    golden = """
        __input__ = {"kernel": {"scale_add": "reshaped"}}
        SHAPES = {"scalar": (), "rows": (10, 100)}
        def reshaped(x, bias, testcase_name, **kwargs):
            return x.reshape(SHAPES[testcase_name]), bias
        def golden(x, bias, scale, testcase_name):
            assert x.shape == SHAPES[testcase_name]
            return x * scale
    """
    results = pm.run_tests(SCALE_ADD, **own([case("scalar", 1), case("rows")], golden), workers=0)
    assert outcomes(results) == {"scalar": "passed", "rows": "passed"}


def test_an_output_of_the_wrong_size_is_mended_if_the_golden_and_the_inference_agree(own):
    rows = [case(name, output_shapes=((size,),)) for name, size in (("small", 500), ("large", 2000))]
    golden = "def golden(x, bias, scale, short=0): return x[short:] * scale"
    results = pm.run_tests(SCALE_ADD, **own([*rows, case("short", attributes={"short": 1})], golden), workers=0)
    assert outcomes(results) == {"small": "passed", "large": "passed", "short": "error"}
    assert "table_shape" in results.cases[0].warnings and "(999,)" in results.cases[2].reason


def test_listed_integers_with_a_floating_point_type_get_that_of_the_definition(own):
    tensors = {"input_shapes": (((8,),), (1,)), "output_shapes": (((8,),),), "output_dtypes": "int32"}
    tensors |= {"input_dtypes": ("int32", "float16")}
    given = {"whole": {"amounts": [5]}, "suffix": {"amounts_in__": [5]}, "fraction": {"amounts": [0.5]}, "random": {}}
    rows = [case(name, **tensors, attributes=attributes) for name, attributes in given.items()]
    golden = "def golden(x, amounts, **kwargs): return [x[0] + 5]"
    results = pm.run_tests(LIBRARY / "math/add_to_each", **own(rows, golden), workers=0)
    assert outcomes(results) == {"whole": "passed", "suffix": "passed", "fraction": "refused", "random": "refused"}
    assert "table_type" in results.cases[0].warnings


def test_an_output_whose_shape_the_kernel_finds_out_is_compared_in_that_shape(edited, own):
    kernel, start = "math/scale_add/op_kernel/scale_add_apt.cpp", "GET_TILING_DATA(data, tiling);"
    edited("math/scale_add/op_host/scale_add_def.cpp", 'Output("y")', 'Output("y").OutputShapeDependOnCompute()')
    edited(kernel, "GM_ADDR workspace", "GM_ADDR shapes, GM_ADDR workspace")
    writes_half = """
        GlobalTensor<uint64_t> words;
        words.SetGlobalBuffer((__gm__ uint64_t*)shapes);
        words.SetValue(0, 0x80000001);
        words.SetValue(1, data.elements / 2);
        DataCacheCleanAndInvalid<uint64_t, CacheLine::ENTIRE_DATA_CACHE>(words);
    """
    rows = [case("half", 16, attributes={"kept": 8}), case("more", 16, attributes={"kept": 9})]
    golden = "def golden(x, bias, scale, kept): return x[:kept] * scale"
    results = pm.run_tests(edited(kernel, start, start + writes_half), **own(rows, golden), workers=0)
    assert outcomes(results) == {"half": "passed", "more": "wrong"} and "the shape (8,)" in results.cases[1].reason


def test_a_case_may_bring_its_own_files_and_without_any_golden_it_has_not_passed(tmp_path):
    np.arange(8, dtype=np.float32).tofile(tmp_path / "x.bin")
    np.save(tmp_path / "y.npy", np.arange(0, 16, 2, dtype=np.float32))
    rows = [case("files", 8, manual_input_binaries=("x.bin",), manual_golden_binaries=("y.npy",)), case("none")]
    results = pm.run_tests(SCALE_ADD, table=write_table(tmp_path / "cases.csv", rows), workers=0)
    assert outcomes(results) == {"files": "passed", "none": "error"}
    assert "--golden" in results.cases[1].reason and results.table().task_us.notna().all()


def test_cases_are_chosen_by_name_and_a_test_in_which_nothing_ran_fails(own, capsys):
    files = own([case(name, is_enabled=0) for name in ("a1", "a2", "b[1]", "c")])
    assert list(outcomes(pm.run_tests(SCALE_ADD, **files, cases=["a*", "b[1]"], skip="a2"))) == ["a1", "b[1]"]
    assert main(["test", str(SCALE_ADD), *flags(files)]) == 1
    assert "nothing ran: 4 skipped" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--case", "plian"], "no case is called"),
        (["--operator", "scale_ad"], "Did you mean 'scale_add'"),
        (["--golden", "absent.py"], "no golden"),
        (["--table", "absent.csv"], "no table"),
        (["--timeout", "0"], "above zero"),
        (["--junit", "."], "is a folder"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(own, capsys, words, message):
    assert main(["test", str(SCALE_ADD), *flags(own([case("plain")])), *words]) == 2
    assert message in capsys.readouterr().err


def test_an_operator_without_cases_is_bad_input():
    with pytest.raises(pm.InputError, match="--table"):
        pm.run_tests(SCALE_ADD)


def test_an_interruption_keeps_what_finished_and_leaves_no_process(own, tmp_path):
    golden = f"""
        import os, pathlib, time
        def golden(x, bias, scale):
            if len(x) == 2000:
                pathlib.Path({str(tmp_path / "new")!r}).write_text(str(os.getpid()))
                os.rename({str(tmp_path / "new")!r}, {str(tmp_path / "pid")!r})
                time.sleep(99)
            return x * scale
    """
    words = [*flags(own([case("quick"), case("slow", 2000)], golden)), "--workers", "1", "--junit", tmp_path / "j.xml"]
    command = [sys.executable, "-m", "perfmodel", "test", SCALE_ADD, "--json", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as test:
        while not (tmp_path / "pid").exists() and test.poll() is None:
            time.sleep(0.05)
        golden_process = psutil.Process(int((tmp_path / "pid").read_text()))
        os.kill(test.pid, signal.SIGINT)
        report = json.loads(test.stdout.read())
    assert (test.returncode, report["interrupted"], report["passed"]) == (130, True, False)
    assert [(each["name"], each["status"]) for each in report["cases"]] == [("quick", "passed")]
    assert ElementTree.parse(tmp_path / "j.xml").getroot().get("errors") == "1"
    deadline = time.monotonic() + 10
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline:
            if golden_process.status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(golden_process.pid)
            time.sleep(0.05)


def test_on_a_cluster_each_test_sees_the_latest_golden(own, tmp_path, capsys):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**settings, local_directory=tmp_path) as cluster:
        for golden, status in ((GOLDEN, 0), (GOLDEN.replace("x * scale", "x / scale"), 1)):
            files = own([case("one"), case("two")], golden)
            assert main(["test", str(SCALE_ADD), *flags(files), "--scheduler", cluster.scheduler_address]) == status
    printed = capsys.readouterr()
    assert "ok: 2 passed" in printed.out and "FAILED: 2 wrong" in printed.out and "lost" not in printed.err


def test_the_manuals_table_and_golden_pass(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/operator-tests.md").read_text(encoding="utf-8")
    (tmp_path / "cases.csv").write_text(re.findall(r"```csv\n(.*?)```", manual, re.DOTALL)[0])
    (tmp_path / "golden.py").write_text(re.findall(r"```python\n(__golden__.*?)```", manual, re.DOTALL)[0])
    results = pm.run_tests(SCALE_ADD, table=tmp_path / "cases.csv", golden=tmp_path / "golden.py", workers=0)
    assert outcomes(results) == {"small": "passed", "with_bias": "passed"}
