"""A workload file runs with the modules that are beside it now."""

import os
import py_compile
import sys
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType

import pytest

import perfmodel as pm

WORKLOAD = """
import perfmodel as pm
from perfmodel import ascendc as ac
{at_top}

def kernel(y, value):
    ac.GlobalTensor(y).set_value(0, value)

@pm.workload
def constant(device, wanted: int = 0):
    {in_function}
    return pm.Job(kernel, (pm.Output("y", (1,), ac.int32), value()), reference=lambda: [wanted])
"""
ADD_PATH = "import os, sys; sys.path.append(os.path.dirname(__file__) + '/lib')"
LAYOUTS = {
    "module": ("op_impl.py", "from op_impl import value", ""),
    "package": ("op_impl/__init__.py", "import op_impl; value = lambda: op_impl.value()", ""),
    "plain folder": ("op_impl/inner.py", "import op_impl.inner; value = lambda: op_impl.inner.value()", ""),
    "late import": ("op_impl.py", "", "from op_impl import value"),
    "enclosing package": ("op_impl.py", "from ops.add.op_impl import value", ""),
    "added path": ("lib/op_impl.py", f"{ADD_PATH}; from op_impl import value", ""),
}


def written(folder, value, layout="module"):
    """Every version has one size and one time, and the first leaves its bytecode behind."""
    name, at_top, in_function = LAYOUTS[layout]
    is_new = not (path := folder / name).exists()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"def value():\n    return {value}\n")
    os.utime(path, (1e9, 1e9))
    if is_new:
        py_compile.compile(path)
    (folder / "workload.py").write_text(WORKLOAD.format(at_top=at_top, in_function=in_function))
    return str(folder / "workload.py")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_another_folder_and_an_edit_both_count(layout, tmp_path, monkeypatch):
    for name, value in (("old", 1), ("new", 2), ("old", 3)):
        monkeypatch.setattr(sys, "path", [str(tmp_path / name), *sys.path])
        paths = list(sys.path)
        assert pm.run(written(tmp_path / name / "ops/add", value, layout), wanted=value).verified
        assert sys.path == paths and not {"op_impl", "ops"} & sys.modules.keys()


def test_the_callers_module_of_that_name_is_neither_used_nor_lost(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "op_impl", own := ModuleType("op_impl"))
    assert pm.run(written(tmp_path, 4, "late import"), wanted=4).verified
    assert sys.modules["op_impl"] is own


def test_a_neighbour_hides_no_installed_package(tmp_path):
    for name in ("numpy", "json", "perfmodel"):
        (tmp_path / f"{name}.py").write_text("raise RuntimeError")
    path = written(tmp_path, "__import__('numpy').int32(__import__('json').loads('5'))")
    assert pm.run(path, wanted=5).verified


@pytest.mark.parametrize(
    ("start", "layout"), [("fork", "late import"), ("threads", "late import"), ("spawn", "plain folder")]
)
def test_a_sweeps_workers_run_the_edited_code(start, layout, tmp_path, request):
    if start == "spawn":
        request.getfixturevalue("spawning")
    pm.run(written(tmp_path, 1, layout), wanted=1)
    with ThreadPoolExecutor(2) as pool:
        where = {"executor": pool} if start == "threads" else {"workers": 1}
        table = pm.sweep(written(tmp_path, 2, layout), wanted=[1, 2], data=True, **where)
    assert table.verified.tolist() == [False, True]
