"""The source in `report.html`, and the steady state of a long run."""

import runpy
from html import escape

import pytest
from analysis.kernels import streamed

import perfmodel as pm
from perfmodel.report.analysis.activity import slowest
from perfmodel.report.views.listing import listing_html
from perfmodel.report.views.paths import ShortPaths

KERNEL = """\ufeffimport numpy as np
from perfmodel import ascendc as ac
DATA = "{folder}/x.npy"  # a / b / c, and </td><script>alert(1)</script> & more
def kernel(y):
    tile = ac.LocalTensor(ac.float32, ac.TPosition.VECCALC, 0, 8192)
    ac.duplicate(tile, 1.0, 8192)
    ac.data_copy(ac.GlobalTensor(y), tile, 8192)
ARGUMENT = np.zeros(8192, np.float32)
"""


@pytest.fixture(scope="module")
def racy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("listing")
    (path := folder / "my kernels" / "a&b.py").parent.mkdir()
    path.write_text(KERNEL.format(folder=folder), "utf-8", newline="\r\n")
    module = runpy.run_path(str(path))
    with pytest.raises(pm.KernelError) as raised:
        pm.launch(module["kernel"], module["ARGUMENT"])
    raised.value.run.parameters = {"weights": folder / "my data" / "w.npy"}
    return folder, raised.value.run


def test_the_report_has_times_and_findings_beside_the_lines_and_no_folders(racy):
    folder, run = racy
    page = run.save(folder / "out")[0].read_text("utf-8")
    assert folder.name not in page and "my kernels" not in page and "my data" not in page
    assert "<script" not in page and escape("a / b / c, and </td><script>alert(1)</script> & more") in page
    rows = page.partition('<table class="source">')[2].partition("</table>")[0].splitlines()
    (copy,) = (row for row in rows if "ac.data_copy(" in row)
    assert "<td>7<td>" in copy and "<b>fault</b> race" in copy and "a&amp;b.py:" in page
    assert f">{run.lines.set_index('op').at['data_copy', 'critical_us']:.2f}<" in copy


def test_namesakes_keep_the_folder_that_tells_them_apart(racy):
    short = ShortPaths(racy[1], ["/project/a/util.h:1", "/project/b/util.h:2"])
    assert short("at /project/a/util.h:1 and /project/b/util.h:2") == "at a/util.h:1 and b/util.h:2"


def test_a_kernel_without_a_file_has_a_summary_and_no_listing():
    namespace = {}
    exec(compile(KERNEL[1:].replace("    ac.data_copy", "    # "), "<typed>", "exec"), namespace)
    run = pm.launch(namespace["kernel"], namespace["ARGUMENT"])
    assert "<typed>:6  duplicate" in repr(run) and "No source" in listing_html(run, ShortPaths(run))


def test_a_long_run_also_shows_a_few_trips_from_its_middle():
    run = streamed(tiles=400)
    whole, stretch = pm.plots.timeline(run).axes
    (start, end), loads = stretch.get_xlim(), slowest(run.timeline).tracks[1].start
    assert whole.get_xlim() == pytest.approx((0, run.task_us)) and start < run.task_us / 2 < end + 1
    assert 3 <= sum(start <= run.device.microseconds(load) <= end for load in loads) <= 5
    assert len(pm.plots.timeline(run, end_us=5).axes) == len(pm.plots.timeline(streamed(tiles=8)).axes) == 1
